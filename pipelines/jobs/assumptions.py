"""Refuse a job that this warehouse would run to other results than Teradata's."""

from __future__ import annotations

from collections.abc import Mapping

from converters.assumed_tables import fingerprint
from lz_core.errors import LzError
from lz_core.names import TableName
from lz_warehouse.interface import Warehouse
from pipelines.scripts.warehouse_catalog import table_definition


def refuse_other_tables(job: str, assumed: Mapping[TableName, str], warehouse: Warehouse) -> None:
    """A table that is missing fails its own statement, as in Teradata."""
    for name, expected in assumed.items():
        info = warehouse.describe(name)
        if info and fingerprint(table_definition(info)) != expected:
            raise LzError(
                f"{job} was converted for another definition of {name.name} than that of {name}:"
                " convert its wrapper again with this table's DDL, or with --var for its database"
            )
