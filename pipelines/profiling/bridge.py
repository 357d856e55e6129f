"""Write a table of the ids of the rows that a join pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from lz_core.errors import LzError
from lz_core.names import TableName, identifier, string_literal
from lz_warehouse.interface import Session, Warehouse
from pipelines.models.apply import RESERVED_DATASETS
from pipelines.profiling.tables import End, TableProfile

_LABEL = "lz_bridge_format"


@dataclass(frozen=True, slots=True)
class Bridge:
    source: str  # DATASET.TABLE.COLUMN
    target: str
    into: TableName


def write_bridge(
    warehouse: Warehouse, session: Session, tables: Sequence[TableProfile], bridge: Bridge
) -> int:
    """Its number of rows. It replaces only an earlier bridge."""
    into, existing = bridge.into, warehouse.describe(bridge.into)
    if into.dataset in RESERVED_DATASETS:
        raise LzError(f"the dataset {into.dataset} is lz's own: name another")
    if existing and _LABEL not in existing.labels:
        raise LzError(f"{into} exists, and is no bridge table: drop it, or name another")
    source, target = _end(tables, bridge.source), _end(tables, bridge.target)
    left, right = source.table.subject, target.table.subject
    description = string_literal(f"The ids of the rows where {source} = {target}.")
    (count,) = session.run(f"""CREATE SCHEMA IF NOT EXISTS {identifier(into.dataset or "")};
CREATE OR REPLACE TABLE {into.sql}
OPTIONS (description = {description}, labels = [('{_LABEL}', '1')]) AS
SELECT {_ids(source.table, "s", "from")}, {_ids(target.table, "t", "to")}
FROM {left.rows} AS s JOIN {right.rows} AS t
  ON {left.text(source.column.name, "s")} = {right.text(target.column.name, "t")}
WHERE TRIM({left.text(source.column.name, "s")}) != '';
SELECT COUNT(*) FROM {into.sql}""")
    return int(count.rows[0][0])


def _end(tables: Sequence[TableProfile], name: str) -> End:
    ends = (End(table, column) for table in tables for column in table.columns)
    if end := next((end for end in ends if str(end).lower() == name.lower()), None):
        return end
    raise LzError(f"{name} is no DATASET.TABLE.COLUMN of the tables that are profiled")


def _ids(table: TableProfile, alias: str, prefix: str) -> str:
    if not (table.keys or table.subject.dates):
        raise LzError(f"{table.subject.name} has no candidate key, so its rows have no ids")
    key = table.keys[0] if table.keys else ("lz_snapshot", "lz_record")
    return ", ".join(f"{alias}.{identifier(n)} AS {identifier(f'{prefix}_{n}')}" for n in key)
