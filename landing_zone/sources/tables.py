"""A source's table, the part of it to read, and its division into ranges."""

from __future__ import annotations

import csv
import datetime as dt
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Any

from lz_core.errors import LzError
from lz_core.schema import Column, Schema
from lz_core.types import TypeKind

Bound = int | Decimal | dt.date  # a datetime is a date


@dataclass(frozen=True, slots=True)
class Relation:
    """A table or view by its name, or a query. `query` and `where` are in the source's SQL."""

    table: str | None = None
    query: str | None = None
    where: str | None = None

    def __post_init__(self) -> None:
        if (self.table is None) == (self.query is None):
            raise LzError("give either a table or a query")
        if self.query is not None:
            object.__setattr__(self, "query", self.query.strip().rstrip(";"))

    def __str__(self) -> str:
        return self.table or "the query"


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    referred: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SourceTable:
    """A source's table, with the source's own column names and types."""

    relation: Relation
    sql: str  # what follows FROM
    schema: Schema
    primary_key: tuple[str, ...] = ()
    unique_keys: tuple[tuple[str, ...], ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()

    def __post_init__(self) -> None:
        names = [name.lower() for name in self.schema.names]
        for position, name in enumerate(names):
            if not name or name in names[:position]:
                raise LzError(
                    f"column {position + 1} of {self.relation} needs a name of its own: "
                    "give it one with AS in a query"
                )

    @property
    def key(self) -> tuple[str, ...]:
        """The primary key, or else the shortest unique key that cannot be NULL."""
        whole = (k for k in self.unique_keys if not any(self.column(n).nullable for n in k))
        return self.primary_key or min(whole, key=len, default=())

    def column(self, name: str) -> Column:
        if column := self.schema.find(name):
            return column
        raise LzError(
            f"{self.relation} has no column {name!r}; it has {', '.join(self.schema.names)}"
        )

    def columns(self, names: Iterable[str]) -> Schema:
        return Schema(tuple(dict.fromkeys(map(self.column, names))))


@dataclass(frozen=True, slots=True)
class Span:
    """The rows from `low` up to, but not including, `high`. None is no limit."""

    column: Column
    low: Bound | None = None
    high: Bound | None = None
    nulls: bool = False  # also the rows where the column is NULL

    def __str__(self) -> str:
        low = "" if self.low is None else f" from {self.low}"
        high = "" if self.high is None else f" below {self.high}"
        return f"{self.column.name}{low}{high}{' or NULL' * self.nulls}"


@dataclass(frozen=True, slots=True)
class RowHash:
    """Bytes that the source computes from a row, so that its columns need not travel."""

    sql: str
    columns: tuple[str, ...]  # any change in these changes it


@dataclass(frozen=True, slots=True)
class Selection:
    table: SourceTable
    columns: Schema | None = None  # some of the table's, perhaps with other types; None is all
    spans: Sequence[Span] = ()
    bulk: bool = False  # there are enough rows to repay the source's export protocol
    row_hash: RowHash | None = None  # to read beside the columns

    @property
    def schema(self) -> Schema:
        return self.columns or self.table.schema


def is_ordered(column: Column) -> bool:
    """Whether every database sorts the column as Python does, so that it can bound a span."""
    kind = column.type
    return kind.is_integer or kind.is_decimal or kind.kind in (TypeKind.DATE, TypeKind.TIMESTAMP)


def bound_of(text: str, column: Column) -> Bound:
    """The inverse of `str`."""
    if column.type.kind is TypeKind.TIMESTAMP:
        return dt.datetime.fromisoformat(text)
    if column.type.kind is TypeKind.DATE:
        return dt.date.fromisoformat(text)
    return int(text) if text.lstrip("-").isdigit() else Decimal(text)


def name_parts(name: str) -> tuple[str | None, str]:
    """The database or schema, if there is one, and the table. Either may be in double quotes."""
    *database, table = next(csv.reader([name], delimiter="."), None) or [""]
    return ".".join(database) or None, table


def inner_bounds(lowest: Any, highest: Any, ranges: int) -> list[Bound]:
    """Of ranges of equal width, in whole numbers, days or seconds."""
    if lowest is None or highest is None:
        return []
    lowest, highest = whole(lowest), whole(highest)
    step = (highest - lowest) // ranges
    bounds = {whole(lowest + step * number) for number in range(1, ranges)}
    return sorted(bound for bound in bounds if bound > lowest)


def spans_between(column: Column, bounds: Sequence[Bound]) -> list[Span]:
    """Every row is in exactly one: the ends are open, and the first has the NULLs."""
    return [Span(column, low, high, low is None) for low, high in pairwise([None, *bounds, None])]


def whole(bound: Any) -> Any:
    """Rounded down: each database spells and rounds a fraction in its own way."""
    if isinstance(bound, Decimal):
        return math.floor(bound)
    return bound.replace(microsecond=0) if isinstance(bound, dt.datetime) else bound
