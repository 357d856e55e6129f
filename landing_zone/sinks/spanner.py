"""A Spanner database of the GoogleSQL dialect."""

from __future__ import annotations

import base64
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from google.api_core.retry import Retry
from google.cloud import spanner

from landing_zone.manifest import Manifest
from landing_zone.sinks.interface import BUSINESS_DATE, CATALOG, RECORD, SHARDS, SNAPSHOT, Mark, Row
from landing_zone.sinks.sql_sink import SHARD, SqlSink, column_names, table_of, view_of
from lz_core.google_access import credentials, reaching
from lz_core.types import ColumnType

# https://cloud.google.com/spanner/quotas
LONGEST_TEXT, LONGEST_BYTES = 2_621_440, 10 << 20
_OWN_TYPES = ("INT64", "NUMERIC", "FLOAT64", "BOOL", "DATE", "TIMESTAMP")
_COLUMNS = """
SELECT column_name, spanner_type FROM information_schema.columns
WHERE table_schema = '' AND table_name = @p ORDER BY ordinal_position"""
_VIEW = """
SELECT view_definition FROM information_schema.views WHERE table_schema = '' AND table_name = @p"""
_PARAMETER_TYPE = {"p": spanner.param_types.STRING}


class Spanner(SqlSink):
    _QUOTE, _PARAMETER = "`", "@p"
    _INTEGER, _DECIMAL, _TEXT = "INT64", "NUMERIC", "STRING"

    def __init__(self, database: Any) -> None:
        self._database = database

    def prepare(self, feed: str, days: int) -> None:
        columns = (f"{name} STRING(MAX) NOT NULL" for name in ("snapshot", "feed", "state", "mark"))
        self._create_table(CATALOG, ", ".join(columns), "snapshot")

    def set_marks(self, marks: Sequence[Mark]) -> None:
        """DDL has no transaction, so the view covers old and new tables while the marks change."""
        view, arriving = view_of(marks[0].feed), [mark for mark in marks if mark.has_rows]
        self._define(view, self._view_sql(arriving))
        rows = [(mark.snapshot, mark.feed, mark.state.value, mark.json) for mark in marks]
        self._commit(CATALOG, ["snapshot", "feed", "state", "mark"], rows)
        self._define(view, self._view_sql(marks))

    def remove(self, mark: Mark) -> None:
        if self._columns(table := table_of(mark)):
            sql = f"DELETE FROM {table} WHERE {SNAPSHOT} = @p"
            self._database.execute_partitioned_dml(sql, {"p": mark.snapshot}, _PARAMETER_TYPE)

    def _keeps_as_text(self, column_type: ColumnType) -> bool:
        return _type(column_type) == "STRING(MAX)"

    def _refusal(self, value: str | bytes) -> str | None:
        most, unit = (
            (LONGEST_TEXT, "characters") if isinstance(value, str) else (LONGEST_BYTES, "bytes")
        )
        return f"a Spanner value holds at most {most:,} {unit}" if len(value) > most else None

    def _create(self, manifest: Manifest) -> None:
        own = self._definitions(manifest, (_type(c.type) for c in manifest.schema.columns))
        columns = f"{SNAPSHOT} STRING(MAX) NOT NULL, {own}, {SHARD} INT64 NOT NULL"
        self._create_table(table_of(manifest), columns, f"{SNAPSHOT}, {SHARD}, {RECORD}")

    def _insert(self, manifest: Manifest, rows: dict[int, Row]) -> None:
        names = [SNAPSHOT, BUSINESS_DATE, RECORD, SHARD, *column_names(manifest)]
        values = [
            (manifest.snapshot, manifest.business_date, record, record % SHARDS, *map(_sent, row))
            for record, row in rows.items()
        ]
        self._commit(table_of(manifest), names, values)

    def _select(self, manifest: Manifest) -> Iterator[Row]:
        for row in super()._select(manifest):
            yield [base64.b64decode(value) if isinstance(value, bytes) else value for value in row]

    def _query(self, sql: str, parameter: str) -> Iterator[Row]:
        with self._database.snapshot() as snapshot:
            yield from snapshot.execute_sql(sql, {"p": parameter}, _PARAMETER_TYPE)

    def _columns(self, table: str) -> dict[str, str]:
        columns = self._query(_COLUMNS, table)
        return {name: kind.removesuffix("(MAX)") for name, kind in columns if name != SHARD}

    def _commit(self, table: str, names: Sequence[str], rows: Sequence[Row]) -> None:
        def commit() -> None:
            with self._database.batch() as batch:
                batch.insert_or_update(table, names, rows)

        Retry()(commit)()

    def _create_table(self, table: str, columns: str, key: str) -> None:
        if not self._columns(table):
            self._alter(f"CREATE TABLE IF NOT EXISTS {table} ({columns}) PRIMARY KEY ({key})")

    def _define(self, view: str, select: str | None) -> None:
        if select and [select] not in list(self._query(_VIEW, view)):
            self._alter(f"CREATE OR REPLACE VIEW {view} SQL SECURITY INVOKER AS {select}")

    def _alter(self, statement: str) -> None:
        self._database.update_ddl([statement]).result(timeout=None)


def _type(column_type: ColumnType) -> str:
    """NUMERIC has 29 + 9 digits, and TIMESTAMP would give a zone to a time that has none."""
    name = column_type.bigquery_name
    return name if name in _OWN_TYPES else "BYTES(MAX)" if column_type.is_bytes else "STRING(MAX)"


def _sent(value: object) -> object:
    """The client takes bytes, and gives them back, in base64."""
    return base64.b64encode(value) if isinstance(value, bytes) else value


@contextmanager
def open_spanner(project: str, instance: str, database: str) -> Iterator[Spanner]:
    signed_in = credentials("SPANNER_EMULATOR_HOST")
    with reaching(f"Spanner database {instance}/{database}"):
        client = spanner.Client(project, signed_in, disable_builtin_metrics=True)
        with closing(client.instance(instance).database(database)) as opened:
            yield Spanner(opened)
