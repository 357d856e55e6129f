"""The interface of a database source, and the SQL that all of them share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import pyarrow as pa

from landing_zone.sources.tables import Bound, Relation, RowHash, Selection, SourceTable, Span
from landing_zone.sources.values import Row, TypedRows, typed_rows
from lz_core.errors import DataError
from lz_core.schema import Column, Schema

FETCH_BYTES = 8 << 20
FIRST_FETCH_ROWS = 16
MOST_FETCH_ROWS = 16_384

Fetch = Callable[[int], Sequence[Row]]  # up to that many rows; none at the end


class MisfitError(DataError):
    """A value that its column's type cannot hold. The reason may quote it, and the place never."""

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}")
        self.place, self.reason = place, reason


@dataclass(frozen=True, slots=True)
class BoundQuery:
    sql: str
    parameters: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class ConsistentRead:
    """Rows, and the database's own totals of them, from one state of the database."""

    rows: int
    sums: Mapping[str, Decimal]
    batches: Iterator[TypedRows]


class Database(ABC):
    """A source database. Each read has a session of its own, so threads can share it."""

    product: str  # such as "teradata"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def log_on(self) -> None:
        """Open a session now, to learn whether one can be opened."""

    @abstractmethod
    def describe(self, relation: Relation) -> SourceTable:
        """Columns and keys. Only a table has keys."""

    @abstractmethod
    def cut(self, selection: Selection) -> AbstractContextManager[ConsistentRead]: ...

    def frozen(self) -> AbstractContextManager[None]:
        """Within this, every read sees one state, if the database can share one among sessions."""
        return nullcontext()

    def oldest_open_write(self, column: Column) -> Bound | None:
        """When the oldest unfinished transaction began, if the database tells."""
        return None

    def row_hash(self, selection: Selection) -> RowHash | None:
        """Of some or all of the columns, if the database has a hash that can be trusted."""
        return None

    def batches(self, selection: Selection) -> Iterator[pa.RecordBatch]:
        """The rows, with no totals. A value that does not fit its type is an error."""
        with self._rows(self._rows_statement(selection), selection) as fetch:
            for typed in fetched(fetch, selection):
                for misfit in typed.misfits.values():
                    place = f"{selection.table.relation}, column {misfit.columns[0]}"
                    raise MisfitError(place, misfit.reason)
                yield typed.rows

    def count(self, selection: Selection) -> int:
        return int(str(self._one_row([self._count], selection)[0]))

    def extremes(self, selection: Selection, column: Column) -> tuple[Any, Any]:
        """The lowest and highest value. One that does not fit the column's type is None."""
        own, compared = selection.table.column(column.name), self._compared(column)
        outputs = [self._output(f"{each}({compared})", own) for each in ("MIN", "MAX")]
        found = [[value] for value in self._one_row(outputs, selection)]
        lowest, highest = typed_rows(found, Schema((column,))).rows[0].to_pylist()
        return lowest, highest

    def aggregates(
        self, selection: Selection, outputs: Sequence[str], groups: int, most_rows: int
    ) -> Sequence[Row]:
        """The driver's own values of `outputs`, grouped by the first `groups` of them."""
        statement = self._select([*map(self._verbatim, outputs)], selection)
        if groups:
            numbers = ", ".join(str(number + 1) for number in range(groups))
            statement = replace(statement, sql=f"{statement.sql} GROUP BY {numbers}")
        with self._rows(statement, replace(selection, bulk=False)) as fetch:
            return fetch(most_rows)

    def _one_row(self, outputs: Sequence[str], selection: Selection) -> Row:
        with self._rows(self._select(outputs, selection), replace(selection, bulk=False)) as fetch:
            return fetch(1)[0]

    @abstractmethod
    def _rows(
        self, statement: BoundQuery, selection: Selection
    ) -> AbstractContextManager[Fetch]: ...

    @abstractmethod
    def _bound(self, value: Bound, parameters: dict[str, object]) -> str:
        """The value in SQL: a literal, or a marker for what is added to `parameters`."""

    _count = "COUNT(*)"

    def _quoted(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def _verbatim(self, sql: str) -> str:
        """The user's SQL, safe from whatever reads parameter markers."""
        return sql

    def _output(self, sql: str, column: Column) -> str:
        return sql

    def _compared(self, column: Column) -> str:
        return self._quoted(column.name)

    def _sum(self, column: Column) -> str:
        scale = column.type.digits[1] if column.type.is_decimal else 0
        return f"SUM(CAST({self._quoted(column.name)} AS DECIMAL(38, {scale})))"

    def _from_query(self, query: str) -> str:
        return f"(\n{self._verbatim(query)}\n) lz_query"  # a query may end in a comment

    def _rows_statement(self, selection: Selection) -> BoundQuery:
        table = selection.table
        columns = table.columns(selection.schema.names).columns
        outputs = [self._output(self._quoted(column.name), column) for column in columns]
        if selection.row_hash:
            outputs.append(f"{selection.row_hash.sql} AS lz_row_hash")
        is_whole = not (selection.spans or table.relation.where)
        if (
            table.relation.query
            and is_whole
            and outputs == [*map(self._quoted, table.schema.names)]
        ):
            # Not every query may be a derived table: ORDER BY and WITH, for two.
            return BoundQuery(self._verbatim(table.relation.query), {})
        return self._select(outputs, selection)

    def _totals_statement(self, selection: Selection, summed: Sequence[Column]) -> BoundQuery:
        return self._select([self._count, *map(self._sum, summed)], selection)

    def _select(self, outputs: Sequence[str], selection: Selection) -> BoundQuery:
        parameters: dict[str, object] = {}
        conditions = [self._condition(span, parameters) for span in selection.spans]
        if where := selection.table.relation.where:
            conditions.append(f"{self._verbatim(where)}\n")
        sql = f"SELECT {', '.join(outputs)} FROM {selection.table.sql}"
        if conditions:
            sql += " WHERE " + " AND ".join(f"({condition})" for condition in conditions)
        return BoundQuery(sql, parameters)

    def _condition(self, span: Span, parameters: dict[str, object]) -> str:
        name = self._compared(span.column)
        tests = [
            f"{name} {operator} {self._bound(value, parameters)}"
            for operator, value in ((">=", span.low), ("<", span.high))
            if value is not None
        ]
        within = " AND ".join(tests) or f"{name} IS NOT NULL"
        return f"{within} OR {name} IS NULL" if span.nulls else within


def summable(selection: Selection) -> list[Column]:
    """The columns that are exact numbers, both in the source and as they are read."""
    pairs = ((selection.table.column(each.name), each) for each in selection.schema.columns)
    return [
        pair[0]
        for pair in pairs
        if all(column.type.is_integer or column.type.is_decimal for column in pair)
    ]


def cut_of(
    totals: Row, summed: Sequence[Column], fetch: Fetch, selection: Selection
) -> ConsistentRead:
    sums = {c.name: Decimal(str(value or 0)) for c, value in zip(summed, totals[1:], strict=True)}
    finite = {name: value for name, value in sums.items() if value.is_finite()}
    return ConsistentRead(int(str(totals[0])), finite, fetched(fetch, selection))


def fetched(fetch: Fetch, selection: Selection) -> Iterator[TypedRows]:
    """Each fetch is sized by the one before, so that large objects do not fill the memory."""
    size = FIRST_FETCH_ROWS
    while rows := fetch(size):
        if selection.row_hash:
            typed = typed_rows([row[:-1] for row in rows], selection.schema)
            typed = replace(typed, hashes=pa.array([row[-1] for row in rows], pa.binary()))
        else:
            typed = typed_rows(rows, selection.schema)
        fitting = FETCH_BYTES * len(rows) // (typed.rows.nbytes or 1)
        size = max(1, min(fitting, 8 * size, MOST_FETCH_ROWS))
        yield typed
