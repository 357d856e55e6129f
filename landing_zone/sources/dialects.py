"""What PostgreSQL and SQLite need beyond any SQLAlchemy database, and the choice by URL."""

from __future__ import annotations

import datetime as dt
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import DOMAIN
from sqlalchemy.dialects.postgresql.base import ischema_names

from landing_zone.sources.database import Database
from landing_zone.sources.sql_database import SqlDatabase, column_type, decimal_type
from landing_zone.sources.tables import Bound, Relation, RowHash, Selection, SourceTable
from lz_core.errors import LzError
from lz_core.schema import Column, Schema
from lz_core.totals import EXACT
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
_FLOAT_DIGITS = 15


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


class Sqlite(SqlDatabase):
    def _begin(self, session: sa.Connection) -> None:
        driver: Any = session.connection.driver_connection
        driver.create_aggregate("lz_exact_sum", 1, _ExactSum)
        driver.create_function("lz_join_halves", 3, _join_halves)
        session.exec_driver_sql("BEGIN")  # the driver begins no transaction for a SELECT

    def _type(self, declared: Any) -> ColumnType | None:
        found = column_type(declared)
        if found and found.is_integer:
            return ColumnType(TypeKind.BIGINT)
        return found and replace(found, length=None, with_time_zone=False)

    def _sum(self, column: Column) -> str:
        name = self._quoted(column.name)
        precision, scale = column.type.digits if column.type.is_decimal else (0, 0)
        if precision > _FLOAT_DIGITS:
            return f"lz_exact_sum({name})"
        units = f"CAST(round({name} * 1e{scale}) AS INTEGER)" if scale else name
        return f"lz_join_halves(SUM({units} >> 32), SUM({units} & 0xFFFFFFFF), {scale})"

    def _compared(self, column: Column) -> str:
        """Timestamps are text, which sorts by time once it has one separator and one zone."""
        name = self._quoted(column.name)
        if column.type.kind is not TypeKind.TIMESTAMP:
            return name
        if column.type.with_time_zone:
            return f"datetime({name}) || '+00\\:00'"
        return f"replace({name}, 'T', ' ')"

    def _bound(self, value: Bound, parameters: dict[str, object]) -> str:
        if isinstance(value, dt.date):
            return self._verbatim(f"'{value}'")
        return str(value)

    def _query_schema(self, session: sa.Connection, query: str) -> Schema:
        """Only a view shows the declared types of a query's columns."""
        session.exec_driver_sql(f"CREATE TEMP VIEW lz_query AS {query}")
        declared = sa.inspect(session).get_columns("lz_query")
        types = {each["name"]: self._type(each["type"]) for each in declared}
        return self._completed(session, self._verbatim(query), types.get)


def _join_halves(high: int | None, low: int | None, scale: int) -> str:
    """SQLite's own sum overflows at 64 bits."""
    return f"{((high or 0) << 32) + (low or 0)}e-{scale}"


class _ExactSum:
    """A slower SQLite aggregate, for decimals that a float cannot scale exactly."""

    def __init__(self) -> None:
        self._total = Decimal(0)

    def step(self, value: object) -> None:
        if value is not None:
            with suppress(InvalidOperation):  # such a value is rejected
                self._total = EXACT.add(self._total, Decimal(str(value)))

    def finalize(self) -> str:
        return str(self._total)


def parse_url(text: str, password: str | None) -> sa.URL:
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        url = None  # the error's own text may repeat the password
    if url is None or "@" in (url.host or ""):
        raise LzError(
            "the connection's URL is not of the form dialect+driver://user:password@host/database; "
            "write an @ in the password as %40"
        )
    return url.set(password=password)


def open_url(url: sa.URL, folder: Path, isolation: str | None) -> Database:
    """A SQLite file is looked for in `folder`."""
    match url.get_backend_name():
        case "postgresql":
            return PostgreSql(url, isolation)
        case "sqlite":
            path = (folder / (url.database or "")).resolve()
            if not path.is_file():
                raise LzError(f"there is no SQLite database at {path}")
            read_only = {"mode": "ro", "uri": "true"}
            return Sqlite(sa.URL.create(url.drivername, database=path.as_uri(), query=read_only))
    return SqlDatabase(url, isolation)
