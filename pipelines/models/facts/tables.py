"""Facts in the warehouse: a table of texts, and one beside it for each type that a text fits."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Iterator

from lz_core.names import TableName, identifier, string_literal
from lz_warehouse.interface import Field, Session
from pipelines.models.facts.records import OUTLINE, Row
from pipelines.models.journal import BUILD_LABEL
from pipelines.temporary_rows import load_rows
from pipelines.text_types import TYPES, fits, typed
from pipelines.workspace import Workspace

FORMAT_LABEL, FORMAT_VERSION = "lz_facts_format", 1
_FIELDS = (
    *(Field(name, "STRING") for name in ("record_id", "property", "value")),
    Field("position", "INT64"),
)


def typed_tables(table: TableName) -> dict[str, TableName]:
    """The table of texts is the last, since it stands for them all."""
    others = {t: TableName(table.dataset, f"{table.name}__{t.lower()}") for t in TYPES}
    return others | {"STRING": table}


def creation(table: TableName, build: int, store: str | None) -> Iterator[str]:
    """With a `store`, the table only says where the facts are."""
    labels = f"labels = [('{FORMAT_LABEL}', '{FORMAT_VERSION}'), ('{BUILD_LABEL}', '{build}')]"
    yield f"CREATE SCHEMA IF NOT EXISTS {identifier(table.dataset or '')}"
    yield from (f"DROP TABLE IF EXISTS {t.sql}" for t in reversed(typed_tables(table).values()))
    if store:
        where = f"SELECT {string_literal(store)} AS facts_are_in_store"
        yield f"CREATE TABLE {table.sql} OPTIONS ({labels}) AS {where}"
        return
    for type_, each in typed_tables(table).items():
        yield f"""CREATE TABLE {each.sql} (
  record_id STRING NOT NULL, property STRING NOT NULL, value {type_} NOT NULL,
  time TIMESTAMP NOT NULL
) PARTITION BY DATE(time) CLUSTER BY record_id, property OPTIONS ({labels})"""


def stage(workspace: Workspace, session: Session, rows: Iterable[Row]) -> None:
    load_rows(workspace, session, "lz_facts", _FIELDS, rows)


def staged(day: dt.date) -> str:
    """The query for the staged facts, whose positions count from the start of `day`."""
    time = f"TIMESTAMP_ADD(TIMESTAMP '{day}', INTERVAL position MICROSECOND)"
    return f"SELECT record_id, property, value, {time} AS time FROM lz_facts"


def replacement(table: TableName, day: dt.date) -> Iterator[str]:
    """The statements that give a date the staged facts."""
    for type_, each in typed_tables(table).items():
        yield f"DELETE FROM {each.sql} WHERE DATE(time) = '{day}'"
        yield (
            f"INSERT INTO {each.sql} SELECT record_id, property, {typed('value', type_)}, time\n"
            f"FROM ({staged(day)}) WHERE {fits('value', type_)}"
        )


def stored_totals(table: TableName, day: dt.date) -> dict[str, str]:
    """A query for each of the figures that `split` counts."""
    facts = f"FROM {table.sql} WHERE DATE(time) = '{day}' AND property"
    return {
        "read": f"(SELECT COUNT(*) {facts} = '{OUTLINE}')",
        "inserted": f"(SELECT COUNT(*) {facts} != '{OUTLINE}')",
        "bytes": f"(SELECT IFNULL(SUM(BYTE_LENGTH(value)), 0) {facts} != '{OUTLINE}')",
    }
