"""What PostgreSQL needs beyond any SQLAlchemy database."""

from __future__ import annotations

import datetime as dt
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import DOMAIN
from sqlalchemy.dialects.postgresql.base import ischema_names

from landing_zone.sources.sql_database import SqlDatabase
from landing_zone.sources.sql_types import column_type, decimal_type
from landing_zone.sources.tables import Bound, Relation, RowHash, Selection, SourceTable
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

# The server's zone is kept for the user's SQL, in which it decides what a date is.
_SETTINGS = """
SELECT set_config('DateStyle', 'ISO', true), set_config('extra_float_digits', '3', true),
  set_config('IntervalStyle', 'iso_8601', true)"""
_OLDEST_TRANSACTION = """
SELECT MIN(xact_start) AT TIME ZONE 'UTC', CAST(MIN(xact_start) AS timestamp)
FROM pg_stat_activity
WHERE datname = current_database() AND backend_type = 'client backend'
  AND pid <> pg_backend_pid()"""


class PostgreSql(SqlDatabase):
    _snapshot: str | None = None

    def describe(self, relation: Relation) -> SourceTable:
        with warnings.catch_warnings():  # of types that SQLAlchemy lacks, which are read as text
            warnings.simplefilter("ignore", sa.exc.SAWarning)
            return super().describe(relation)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        with self._transaction() as session:
            session.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = 0"))
            self._snapshot = session.scalar(sa.text("SELECT pg_export_snapshot()"))
            try:
                yield
            finally:
                self._snapshot = None

    def oldest_open_write(self, column: Column) -> Bound | None:
        """Other roles' transactions are seen only by a member of pg_read_all_stats."""
        with self._transaction() as session:
            utc, local = session.execute(sa.text(_OLDEST_TRANSACTION)).one()
        if utc is None or column.type.is_number:
            return None
        began: dt.datetime = min(utc, local)
        if column.type.with_time_zone:
            began = utc.replace(tzinfo=dt.UTC)
        return began.date() if column.type.kind is TypeKind.DATE else began

    def row_hash(self, selection: Selection) -> RowHash | None:
        names = tuple(selection.schema.names)
        row = f"CAST(ROW({', '.join(map(self._quoted, names))}) AS text)"
        return RowHash(f"sha256(convert_to({row}, 'UTF8'))", names)

    def _begin(self, session: sa.Connection) -> None:
        session.execution_options(isolation_level=self._isolation, postgresql_readonly=True)
        if self._snapshot:
            session.execute(sa.text(f"SET TRANSACTION SNAPSHOT '{self._snapshot}'"))
        session.execute(sa.text(_SETTINGS))

    def _type(self, declared: Any) -> ColumnType:
        if isinstance(declared, DOMAIN):
            return self._type(declared.data_type)
        return column_type(declared) or TEXT

    def _output(self, sql: str, column: Column) -> str:
        """As text: drivers fail on `infinity`, and turn JSON's numbers into floats."""
        kind = column.type
        if kind.is_integer or kind.is_bytes or kind.kind in (TypeKind.FLOAT, TypeKind.BOOLEAN):
            return sql
        if kind.kind is TypeKind.TIMESTAMP and kind.with_time_zone:
            utc = f"CAST({sql} AT TIME ZONE 'UTC' AS text)"
            return f"CASE WHEN isfinite({sql}) THEN {utc} || 'Z' ELSE {utc} END"
        return f"CAST({_exact(sql) if kind.is_decimal else sql} AS text)"

    def _sum(self, column: Column) -> str:
        name = self._quoted(column.name)
        return f"SUM({_exact(name) if column.type.is_decimal else name})"

    def _query_schema(self, session: sa.Connection, query: str) -> Schema:
        empty = session.execute(sa.text(f"SELECT * FROM {self._from_query(query)} LIMIT 0"))
        columns = []
        for name, oid, _, _, precision, scale, _ in list(empty.cursor.description):
            type_name = session.scalar(sa.text(f"SELECT format_type({int(str(oid))}, NULL)"))
            found = self._type(ischema_names.get(type_name, sa.Text)())
            if type_name == "numeric":
                found = decimal_type(precision, scale)
            zoned = type_name.endswith("with time zone")
            columns.append(Column(name, replace(found, with_time_zone=zoned)))
        return Schema(tuple(columns))


def _exact(sql: str) -> str:
    return f"CAST({sql} AS numeric)"  # money has a currency sign
