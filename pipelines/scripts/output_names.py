"""The checks of a converted job's names that only its variables and its warehouse allow."""

from __future__ import annotations

import json
from collections.abc import Sequence

from converters.googlesql import protocol
from converters.name_mapping import USED_IDENTITIES, own_dataset_message
from lz_core.errors import LzError
from lz_core.names import TableName, is_own_dataset
from lz_warehouse.interface import Warehouse
from lz_warehouse.targets import find_targets, stored_procedures


def refuse_own_changes(job: str, scripts: Sequence[str], warehouse: Warehouse) -> None:
    """They have their variables' values, and may be edited or come from an earlier lz."""
    # A procedure that is only defined here can be called by any later job.
    targets = find_targets(scripts, stored_procedures(warehouse), every_procedure=True).objects
    for target in sorted(targets):
        dataset = target.name.dataset or ""
        if is_own_dataset(dataset) and target.name != USED_IDENTITIES:
            raise LzError(f"{job}: {own_dataset_message(dataset)}")


def refuse_former_tables(job: str, script: str, warehouse: Warehouse) -> None:
    """`lz convert` sees no warehouse, so its output would miss such a table or start a second."""
    for current, former in json.loads(
        protocol.marked(script, protocol.FORMER_MARK) or "{}"
    ).items():
        from pipelines.scripts.warehouse_catalog import table_definition  # loads the converter

        name, stored = TableName.parse(current), warehouse.describe(TableName.parse(former))
        if stored and table_definition(stored).name.is_former and not warehouse.describe(name):
            raise LzError(
                f"{job} names {current}, which an earlier lz stored as {former}: use `lz run` or"
                f" the earlier output, or copy it: CREATE TABLE {name.sql} COPY {stored.name.sql}"
            )
