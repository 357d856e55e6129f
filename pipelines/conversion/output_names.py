"""The checks of a converted job's names that only its variables and its warehouse allow."""

from __future__ import annotations

import json
from collections.abc import Mapping

from converters.emit import protocol
from converters.emit.placeholders import PLACEHOLDER
from converters.name_mapping import NameMapping
from converters.own_datasets import refuse_own_values
from lz_core.errors import LzError
from lz_core.names import TableName
from lz_warehouse.interface import Warehouse


def refuse_own_datasets(
    job: str, script: str, values: Mapping[str, str], names: NameMapping
) -> None:
    def filled(mark: str) -> list[str]:
        texts = json.loads(protocol.marked(script, mark) or "[]")
        return [PLACEHOLDER.sub(lambda use: values.get(use[1], ""), text) for text in texts]

    datasets = map(names.dataset, filled(protocol.CHANGES_MARK))
    refuse_own_values(job, datasets, filled(protocol.STATEMENTS_MARK))


def refuse_former_tables(job: str, script: str, warehouse: Warehouse) -> None:
    """`lz convert` sees no warehouse, so its output would miss such a table or start a second."""
    for current, former in json.loads(
        protocol.marked(script, protocol.FORMER_MARK) or "{}"
    ).items():
        from pipelines.conversion.warehouse_catalog import table_definition  # loads the converter

        name, stored = TableName.parse(current), warehouse.describe(TableName.parse(former))
        if stored and table_definition(stored).name.is_former and not warehouse.describe(name):
            raise LzError(
                f"{job} names {current}, which an earlier lz stored as {former}: use `lz run` or"
                f" the earlier output, or copy it: CREATE TABLE {name.sql} COPY {stored.name.sql}"
            )
