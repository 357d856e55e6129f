"""What each table has applied. A stored format, written in the transaction that changes the table.

The ledger is a file of its own on a laptop, so it cannot share that transaction: it gets a copy.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from balance_control.events import ControlTotal, Process, ProcessKind, Status
from balance_control.receipts import literal
from lz_core.errors import require_version
from lz_core.names import TableName, string_literal
from lz_core.totals import exact_number
from lz_warehouse.interface import TableInfo, Warehouse
from pipelines.project.models import FACTS

DATASET = "lz_models"
JOURNAL = TableName(DATASET, "applied")
FORMAT_VERSION = 1
FORMAT_LABEL, BUILD_LABEL = "lz_model_format", "lz_build"
SHREDDED = "shredded"  # shredding has its record in a manifest's state, under this key
JOURNAL_DDL = f"""CREATE SCHEMA IF NOT EXISTS {DATASET};
CREATE TABLE IF NOT EXISTS {JOURNAL.sql} (
  table_name STRING, build INT64, step INT64, business_date DATE, inputs ARRAY<STRING>,
  feed STRING, pattern STRING, key_columns ARRAY<STRING>, keeps_history BOOL,
  structure STRING, logic STRING, dimensions STRING, joined STRING,
  process_id STRING, message STRING, started_at TIMESTAMP, ended_at TIMESTAMP,
  totals ARRAY<STRUCT<measure STRING, column_name STRING, value STRING, expected STRING>>
)
CLUSTER BY table_name
OPTIONS (
  description = 'A row for each date applied to a model. It undoes earlier rows from that date on.',
  labels = [('{FORMAT_LABEL}', '{FORMAT_VERSION}')]
);
"""


@dataclass(frozen=True, slots=True)
class Definition:
    """What a table was built as."""

    feed: str | None
    pattern: str
    key: tuple[str, ...]
    keeps_history: bool
    structure: str  # a digest of what gives the table's rows their meaning
    logic: str  # a digest of what may change from one date to the next
    dimensions: str  # how far those that it refers to had come
    joined: str  # a checksum of the SELECT's latest rows, if it joins a feed to other tables

    def __str__(self) -> str:
        key = f" by {', '.join(self.key)}" if self.key else ""
        return f"{self.pattern} of {self.feed or 'a SELECT'}{key}"


@dataclass(frozen=True, slots=True)
class JournalEntry:
    table: str
    build: int  # a table that is made anew has the next number, and so has applied nothing
    step: int
    day: dt.date
    inputs: tuple[str, ...]
    definition: Definition
    process: Process


@dataclass(frozen=True, slots=True)
class Journal:
    table: TableInfo | None
    entries: Sequence[JournalEntry]  # of every build, oldest first

    @property
    def build(self) -> int:
        return int(self.table.labels.get(BUILD_LABEL, 0)) if self.table else 0

    @property
    def next_build(self) -> int:
        return 1 + max([self.build, *(entry.build for entry in self.entries)])

    @property
    def own(self) -> list[JournalEntry]:
        return [entry for entry in self.entries if entry.build == self.build]

    @property
    def applied(self) -> dict[dt.date, JournalEntry]:
        if all(entry.definition.pattern == FACTS for entry in self.own):  # no date undoes another
            return {entry.day: entry for entry in self.own}
        standing: list[JournalEntry] = []
        for entry in self.own:
            while standing and standing[-1].day >= entry.day:
                standing.pop()
            standing.append(entry)
        return {entry.day: entry for entry in standing}

    @property
    def last_step(self) -> int:
        return self.entries[-1].step if self.entries else 0


def read_journal(warehouse: Warehouse, table: TableName) -> Journal:
    entries = read_entries(warehouse, f"table_name = {string_literal(str(table))}")
    return Journal(warehouse.describe(table), entries)


def read_entries(warehouse: Warehouse, condition: str) -> list[JournalEntry]:
    journal = warehouse.describe(JOURNAL)
    if journal is None:
        return []
    require_version(JOURNAL, journal.labels.get(FORMAT_LABEL), FORMAT_VERSION)
    (found,) = warehouse.run(f"SELECT * FROM {JOURNAL.sql} WHERE {condition} ORDER BY step")
    return [_entry(*row) for row in found.rows]


def record_sql(entry: JournalEntry) -> str:
    """For the end of the transaction, where `lz_totals` has the totals."""
    table, was, process = string_literal(entry.table), entry.definition, entry.process
    digests = ", ".join(map(_text, (was.structure, was.logic, was.dimensions, was.joined)))
    return f"""ASSERT NOT EXISTS (
  SELECT 1 FROM {JOURNAL.sql} WHERE table_name = {table} AND step >= {entry.step}
) AS 'another run has applied this model meanwhile: run it again';
INSERT INTO {JOURNAL.sql}
SELECT
  {table}, {entry.build}, {entry.step}, lz_date, {literal(entry.inputs)},
  {_text(was.feed)}, {_text(was.pattern)}, {literal(was.key)}, {str(was.keeps_history).upper()},
  {digests}, {_text(process.process_id)}, {_text(process.message)},
  TIMESTAMP '{process.started_at.isoformat(sep=" ")}', CURRENT_TIMESTAMP(),
  ARRAY_AGG(
    STRUCT(measure, column_name, CAST(value AS STRING), CAST(expected AS STRING)) ORDER BY position
  )
FROM lz_totals;"""


def _text(text: str | None) -> str:
    return "CAST(NULL AS STRING)" if text is None else string_literal(text)


def _entry(
    table: str, build: int, step: int, day: dt.date, inputs: list[str], *rest: Any
) -> JournalEntry:
    feed, pattern, key, keeps_history, structure, logic, dimensions, joined, *outcome = rest
    process_id, message, started_at, ended_at, totals = outcome
    process = Process(
        ProcessKind.APPLY,
        table,
        Status.BALANCED,
        started_at,
        ended_at,
        day,
        snapshot=inputs[0] if feed else None,
        message=message,
        totals=tuple(_total(**each) for each in totals),
        process_id=process_id,
    )
    was = Definition(feed, pattern, tuple(key), keeps_history, structure, logic, dimensions, joined)
    return JournalEntry(table, build, step, day, tuple(inputs), was, process)


def _total(measure: str, column_name: str | None, value: str, expected: str | None) -> ControlTotal:
    figure, by = (None, None) if expected is None else (exact_number(expected), "input")
    return ControlTotal(measure, exact_number(value), "warehouse", column_name, figure, by)
