"""The base of the SQL sinks: a table for each schema, and a view of the whole snapshots."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import ClassVar

from landing_zone.manifest import Manifest, schema_id_of
from landing_zone.sinks.interface import (
    BUSINESS_DATE,
    CATALOG,
    RECORD,
    SNAPSHOT,
    CopyState,
    Mark,
    Row,
    Sink,
    plain_name,
)

LONGEST_NAME = 63  # PostgreSQL cuts a longer one, without an error
SHARD = "lz_shard"
_RESERVED = (SHARD, "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid")


class SqlSink(Sink):
    """A SQL sink. A name from `plain_name` holds no quote, and every value is a parameter."""

    _QUOTE: ClassVar[str]
    _PARAMETER: ClassVar[str]  # how a statement refers to its one parameter
    _INTEGER: ClassVar[str]
    _DECIMAL: ClassVar[str]
    _TEXT: ClassVar[str]

    def marks(self, feed: str) -> list[Mark]:
        rows = self._query(f"SELECT mark FROM {CATALOG} WHERE feed = {self._PARAMETER}", feed)
        return [Mark.parse(text) for (text,) in rows]

    def _view_sql(self, marks: Sequence[Mark]) -> str | None:
        """The feed's view, for when these marks are set. None if it is to stay as it is."""
        if all(mark.state is CopyState.PARTIAL for mark in marks):
            return None
        merged = {mark.snapshot: mark for mark in (*self.marks(marks[0].feed), *marks)}
        whole = [mark for _, mark in sorted(merged.items()) if mark.state is CopyState.WHOLE]
        tables = {name: self._columns(name) for name in dict.fromkeys(map(table_of, whole))}
        return self._union(tables) if tables else None

    def _union(self, tables: dict[str, dict[str, str]]) -> str:
        types: dict[str, set[str]] = {}
        for columns in tables.values():
            for name, kind in columns.items():
                types.setdefault(name, set()).add(kind)
        selects = []
        for table, columns in tables.items():
            outputs = []
            for name, kinds in types.items():
                common, quoted = self._common_type(kinds), self._quoted(name)
                value = f"t.{quoted}" if name in columns else "NULL"
                value = value if columns.get(name) == common else f"CAST({value} AS {common})"
                outputs.append(f"{value} AS {quoted}")
            selects.append(
                f"SELECT {', '.join(outputs)} FROM {table} AS t JOIN {CATALOG} AS s "
                f"ON s.snapshot = t.{SNAPSHOT} WHERE s.state = '{CopyState.WHOLE}'"
            )
        return " UNION ALL ".join(selects)

    def _common_type(self, kinds: Collection[str]) -> str:
        if len(kinds) == 1:
            return next(iter(kinds))
        return self._DECIMAL if set(kinds) == {self._INTEGER, self._DECIMAL} else self._TEXT

    def _select(self, manifest: Manifest) -> Iterable[Row]:
        columns = ", ".join(map(self._quoted, column_names(manifest)))
        sql = f"SELECT {columns} FROM {table_of(manifest)} WHERE {SNAPSHOT} = {self._PARAMETER}"
        return self._query(sql, manifest.snapshot)

    def _definitions(self, manifest: Manifest, types: Iterable[str]) -> str:
        own = zip(map(self._quoted, column_names(manifest)), types, strict=True)
        audit = f"{BUSINESS_DATE} DATE NOT NULL, {RECORD} {self._INTEGER} NOT NULL"
        return ", ".join([audit, *map(" ".join, own)])

    def _quoted(self, name: str) -> str:
        return f"{self._QUOTE}{name}{self._QUOTE}"

    @abstractmethod
    def _query(self, sql: str, parameter: str) -> Iterator[Row]: ...

    @abstractmethod
    def _columns(self, table: str) -> dict[str, str]:
        """The table's columns in order, each with its type as CAST takes it."""


def table_of(snapshot: Manifest | Mark) -> str:
    return plain_name(f"lz_{snapshot.feed}_{schema_id_of(snapshot.snapshot)}", LONGEST_NAME)


def view_of(feed: str) -> str:
    return plain_name(f"landing_{feed}", LONGEST_NAME)


def column_names(manifest: Manifest) -> list[str]:
    return [plain_name(name, LONGEST_NAME, _RESERVED) for name in manifest.schema.names]
