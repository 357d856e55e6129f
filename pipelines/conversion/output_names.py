"""The checks of a converted job's names that only its variables and its warehouse allow."""

from __future__ import annotations

import json
from collections.abc import Mapping

from converters.emit import protocol
from converters.emit.placeholders import PLACEHOLDER
from converters.name_mapping import NameMapping
from converters.own_datasets import USED_IDENTITIES, own_dataset_message, refuse_own_values
from lz_core.errors import LzError
from lz_core.names import TableName, is_own_dataset
from lz_warehouse.interface import Namespace, ObjectName, Warehouse
from lz_warehouse.targets import find_targets


def refuse_own_datasets(
    job: str, script: str, values: Mapping[str, str], names: NameMapping
) -> None:
    def filled(mark: str) -> list[str]:
        texts = json.loads(protocol.marked(script, mark) or "[]")
        return [PLACEHOLDER.sub(lambda use: values.get(use[1], ""), text) for text in texts]

    datasets = map(names.dataset, filled(protocol.CHANGES_MARK))
    refuse_own_values(job, datasets, filled(protocol.STATEMENTS_MARK))


def refuse_own_changes(job: str, files: Mapping[str, str], warehouse: Warehouse) -> None:
    """`files` have their variables' values, and may be edited or come from an earlier lz."""

    def stored_ddl(name: TableName) -> str | None:
        if name.dataset == USED_IDENTITIES.dataset:  # lz's own procedures
            return None
        state = warehouse.state(ObjectName(Namespace.ROUTINE, name))
        return state.ddl if state else None

    scripts = (text for name, text in files.items() if name.endswith(".sql"))
    for target in sorted(find_targets(scripts, stored_ddl).objects):
        dataset = target.name.dataset or ""
        if is_own_dataset(dataset) and target.name != USED_IDENTITIES:
            raise LzError(f"{job}: {own_dataset_message(dataset)}")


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
