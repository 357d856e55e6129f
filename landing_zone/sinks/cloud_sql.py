"""Cloud SQL for PostgreSQL, or any other PostgreSQL."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import psycopg

from landing_zone.manifest import Manifest
from landing_zone.sinks.interface import CATALOG, RECORD, SNAPSHOT, Mark, Row
from landing_zone.sinks.sql_sink import SqlSink, table_of, view_of
from landing_zone.sources.secrets import without
from lz_core.errors import LzError
from lz_core.types import ColumnType

if TYPE_CHECKING:
    import sqlalchemy as sa

_SETTINGS = "SET DateStyle = ISO; SET TimeZone = UTC; SET extra_float_digits = 3"
_TYPES = {
    "INT64": "bigint",
    "FLOAT64": "double precision",
    "BOOL": "boolean",
    "BYTES": "bytea",
    "DATE": "date",
    "TIME": "time",
    "DATETIME": "timestamp",
    "TIMESTAMP": "timestamptz",
}
_COLUMNS = """
SELECT CAST(attname AS text), format_type(atttypid, NULL) FROM pg_attribute
WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""


class CloudSql(SqlSink):
    _QUOTE, _PARAMETER = '"', "%s"
    _INTEGER, _DECIMAL, _TEXT = "bigint", "numeric", "text"

    def __init__(self, session: psycopg.Connection[Any]) -> None:
        self._session = session

    def prepare(self, feed: str, days: int) -> None:
        with self._locked():
            self._session.execute(
                f"CREATE TABLE IF NOT EXISTS {CATALOG} (snapshot text PRIMARY KEY, "
                "feed text NOT NULL, state text NOT NULL, mark text NOT NULL)"
            )

    def set_marks(self, marks: Sequence[Mark]) -> None:
        with self._locked(), self._session.cursor() as cursor:
            if select := self._view_sql(marks):
                self._replace_view(view_of(marks[0].feed), select)
            cursor.executemany(
                f"INSERT INTO {CATALOG} VALUES (%s, %s, %s, %s) ON CONFLICT (snapshot) "
                "DO UPDATE SET state = excluded.state, mark = excluded.mark",
                [(mark.snapshot, mark.feed, mark.state.value, mark.json) for mark in marks],
            )

    def remove(self, mark: Mark) -> None:
        if self._columns(table := table_of(mark)):
            self._session.execute(f"DELETE FROM {table} WHERE {SNAPSHOT} = %s", [mark.snapshot])

    def _replace_view(self, view: str, select: str) -> None:
        """Replacing keeps grants and dependent views, but can only add columns at the end."""
        try:
            with self._session.transaction():
                self._session.execute(f"CREATE OR REPLACE VIEW {view} AS {select}")
        except psycopg.errors.InvalidTableDefinition:
            self._session.execute(f"DROP VIEW {view}; CREATE VIEW {view} AS {select}")

    def _keeps_as_text(self, column_type: ColumnType) -> bool:
        return False

    def _refusal(self, value: str | bytes) -> str | None:
        has_nul = isinstance(value, str) and "\0" in value
        return "PostgreSQL's text cannot hold the character NUL" if has_nul else None

    def _create(self, manifest: Manifest) -> None:
        columns = self._definitions(manifest, (_type(c.type) for c in manifest.schema.columns))
        table = table_of(manifest)
        with self._locked():
            self._session.execute(
                f"CREATE TABLE IF NOT EXISTS {table} "
                f"({SNAPSHOT} text, {columns}, PRIMARY KEY ({SNAPSHOT}, {RECORD}));"
                "DROP TABLE IF EXISTS pg_temp.lz_batch;"
                f"CREATE TEMPORARY TABLE lz_batch (LIKE {table})"
            )

    def _insert(self, manifest: Manifest, rows: dict[int, Row]) -> None:
        """COPY is quickest, but cannot pass over the rows that an earlier attempt wrote."""
        with self._session.transaction(), self._session.cursor() as cursor:
            with cursor.copy("COPY pg_temp.lz_batch FROM STDIN") as copy:
                for record, row in rows.items():
                    copy.write_row((manifest.snapshot, manifest.business_date, record, *row))
            cursor.execute(
                f"INSERT INTO {table_of(manifest)} TABLE pg_temp.lz_batch ON CONFLICT DO NOTHING;"
                "TRUNCATE pg_temp.lz_batch"
            )

    def _query(self, sql: str, parameter: str) -> Iterator[Row]:
        with self._session.transaction(), self._session.cursor("lz_rows") as cursor:
            yield from cursor.execute(sql, [parameter])

    def _columns(self, table: str) -> dict[str, str]:
        return dict(self._session.execute(_COLUMNS, [table]).fetchall())

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Two sessions that run the same CREATE IF NOT EXISTS at once can both try to create."""
        with self._session.transaction():
            self._session.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", [CATALOG])
            yield


def _type(column_type: ColumnType) -> str:
    if column_type.is_decimal:
        return "numeric({}, {})".format(*column_type.digits)
    return _TYPES.get(column_type.bigquery_name, "text")


@contextmanager
def open_cloud_sql(url: sa.URL, schema: str | None) -> Iterator[CloudSql]:
    if url.get_backend_name() != "postgresql":
        raise LzError(f"lz publishes to Cloud SQL for PostgreSQL, not to {url.get_backend_name()}")
    how: dict[str, Any] = url.translate_connect_args(username="user", database="dbname")
    how |= {**url.query, "client_encoding": "UTF8"}
    try:
        with psycopg.connect(autocommit=True, **how) as session:
            session.execute(_SETTINGS)
            if schema:
                session.execute(
                    "SELECT set_config('search_path', quote_ident(%s), false)", [schema]
                )
                if session.execute("SELECT current_schema()").fetchone() == (None,):
                    raise LzError(f"postgresql: there is no schema {schema} that this user may use")
            yield CloudSql(session)
    except psycopg.Error as error:
        cause = str(error).strip().partition("\n")[0]
        raise LzError(without([str(url.password or "")], f"postgresql: {cause}")) from None
