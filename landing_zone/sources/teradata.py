"""Teradata, through the teradatasql driver."""

from __future__ import annotations

import datetime as dt
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from landing_zone.sources.database import (
    BoundQuery,
    ConsistentRead,
    Database,
    Fetch,
    cut_of,
    summable,
)
from landing_zone.sources.secrets import without
from landing_zone.sources.tables import Bound, Relation, RowHash, Selection, SourceTable, name_parts
from landing_zone.sources.teradata_dictionary import result_column, with_dictionary
from lz_core.errors import LzError, require_extra
from lz_core.schema import Column, Schema
from lz_core.types import TypeKind

# The driver's own default falls back to plain text, and checks no certificate.
SAFE_OPTIONS = {"sslmode": "VERIFY-FULL", "encryptdata": "true"}
_SAFELY_SUMMED_DIGITS = 26  # a trillion of these fit in DECIMAL(38)
# Shorter text is no longer than its hashes, and the digits of longer text may not fit a value.
_HASHED_LENGTHS = range(9, 4001)
_OVERFLOW = "[Error 2616]"
_PREAMBLE = re.compile(r"\[Version [^]]*\] \[Session \d+\] ")


class Teradata(Database):
    product = "teradata"
    _count = "CAST(COUNT(*) AS BIGINT)"  # an INTEGER in Teradata mode, which overflows

    def __init__(self, options: Mapping[str, str], secrets: Mapping[str, str]) -> None:
        """Both are the driver's connection parameters; the secrets are kept out of messages."""
        require_extra("teradatasql", "teradata")
        self._parameters = {**SAFE_OPTIONS, **options, **secrets}
        self._secrets = tuple(secrets.values())
        self._idle: list[Any] = []  # a logon is slow

    def close(self) -> None:
        while self._idle:
            self._log_off(self._idle.pop())

    def log_on(self) -> None:
        with self._cursor():
            pass

    def describe(self, relation: Relation) -> SourceTable:
        with self._cursor() as cursor:
            if relation.query:
                schema = _prepared(cursor, relation.query)
                return SourceTable(relation, self._from_query(relation.query), schema)
            database, name = name_parts(str(relation))
            database = database or cursor.execute("SELECT DATABASE").fetchone()[0].rstrip()
            sql = f"{self._quoted(database)}.{self._quoted(name)}"
            table = SourceTable(relation, sql, _prepared(cursor, f"SELECT * FROM {sql}"))
            return with_dictionary(table, lambda q: cursor.execute(q, [database, name]).fetchall())

    @contextmanager
    def cut(self, selection: Selection) -> Iterator[ConsistentRead]:
        """One request is one transaction, and its locks end before the rows travel."""
        import teradatasql

        summed = summable(selection)
        with self._cursor() as cursor:
            try:
                cursor.execute(self._request(selection, summed))
            except teradatasql.Error as error:
                if _OVERFLOW not in str(error):
                    raise
                summed = [column for column in summed if not _may_overflow(column)]
                cursor.execute(self._request(selection, summed))
            totals = cursor.fetchall()[0]
            cursor.nextset()
            yield cut_of(totals, summed, cursor.fetchmany, selection)

    def row_hash(self, selection: Selection) -> RowHash | None:
        """Of text only: a hash for each column would be as long as a number or a date is.

        HASHROW has 32 bits, and may be blind to letter case, trailing blanks, the order of its
        operands, and NULL against ''. So each value is hashed alone, as it is and in hexadecimal.
        """
        columns = selection.table.columns(selection.schema.names).columns
        names = tuple(column.name for column in columns if _is_worth_hashing(column))
        hashes = (
            f"HASHROW({name}) || HASHROW(COALESCE('1' || CHAR2HEXINT({name}), '2'))"
            for name in map(self._quoted, names)
        )
        return RowHash(" || ".join(hashes), names) if names else None

    def _request(self, selection: Selection, summed: Sequence[Column]) -> str:
        totals, rows = self._totals_statement(selection, summed), self._rows_statement(selection)
        return f"{_export(selection)}{_lock(selection)}{totals.sql};\n{rows.sql}"

    @contextmanager
    def _rows(self, statement: BoundQuery, selection: Selection) -> Iterator[Fetch]:
        with self._cursor() as cursor:
            yield cursor.execute(_export(selection) + _lock(selection) + statement.sql).fetchmany

    def _bound(self, value: Bound, parameters: dict[str, object]) -> str:
        """Literals, from which the optimiser can tell which partitions to skip."""
        if isinstance(value, dt.date):
            return f"{'TIMESTAMP' if isinstance(value, dt.datetime) else 'DATE'} '{value}'"
        return str(value) if isinstance(value, int) else f"{value:f}"

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        import teradatasql

        session = None
        try:
            with suppress(IndexError):
                session = self._idle.pop()
            session = session or teradatasql.connect(json.dumps(self._parameters))
            with session.cursor() as cursor:
                yield cursor
            self._idle.append(session)
            session = None
        except teradatasql.Error as error:
            raise LzError(self._explained(str(error))) from None
        finally:
            if session:
                self._log_off(session)

    def _log_off(self, session: Any) -> None:
        import teradatasql

        with suppress(teradatasql.Error):
            session.close()

    def _explained(self, error: str) -> str:
        """The driver follows each message and cause with a Go stack, whose lines are indented."""
        lines = (line for line in error.splitlines() if line and not line[0].isspace())
        message = "; ".join(dict.fromkeys(_PREAMBLE.sub("", line) for line in lines))
        if "x509" in message or "certificate" in message.lower():
            message += ". Give the server's CA certificate as the option sslca"
        return without(self._secrets, f"{self._parameters.get('host')}: {message}")


def _prepared(cursor: Any, query: str) -> Schema:
    cursor.execute("{fn teradata_rpo(S)}" + query)
    if not cursor.description:
        raise LzError("the query returns no rows: only a SELECT can be read")
    return Schema(tuple(map(result_column, cursor.description, cursor.columntypename)))


def _export(selection: Selection) -> str:
    """The driver falls back by itself where FastExport cannot serve, as for large objects."""
    return "{fn teradata_try_fastexport}" if selection.bulk else ""


def _lock(selection: Selection) -> str:
    """Sites' views often say LOCKING FOR ACCESS, which would read uncommitted rows."""
    table = selection.table
    return f"LOCKING {table.sql} FOR READ " if table.relation.table else ""


def _is_worth_hashing(column: Column) -> bool:
    kind = column.type
    return kind.kind in (TypeKind.CHAR, TypeKind.VARCHAR) and (kind.length or 0) in _HASHED_LENGTHS


def _may_overflow(column: Column) -> bool:
    return column.type.is_decimal and column.type.digits[0] > _SAFELY_SUMMED_DIGITS
