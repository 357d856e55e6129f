"""What a comparison asks of its two tables, wherever they are: measures and filters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Protocol

from balance_control.compare.columns import Family
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import RowFilter
from balance_control.compare.results import Figure, Values
from balance_control.compare.scratch import Scratch, literal
from lz_core.errors import LzError

MOST_GROUPS = 100_000


class Statistic(StrEnum):
    ROWS = "rows"
    COUNT = "count"  # of values that are not NULL
    SUM = "sum"
    LENGTH = "length"
    MIN = "min"
    MAX = "max"
    FIELDS = "fields"  # a weighted sum of the fields of dates and times
    PLACES = "places"  # the most decimal places that any value has
    PADDED = "padded"  # how many values end in a blank


@dataclass(frozen=True, slots=True)
class Measure:
    statistic: Statistic
    pair: Pair | None = None


class Tables(Protocol):
    def can_measure(self, measure: Measure) -> bool: ...

    def aggregate(
        self, which: Which, measures: Sequence[Measure], groups: Sequence[Pair] = ()
    ) -> dict[Values, tuple[Figure, ...]]:
        """The figures of each group, of at most one group more than MOST_GROUPS."""


def filter_value(scratch: Scratch, row_filter: RowFilter) -> str:
    """The filter's value as canonical text."""
    pair, condition = row_filter.pair, row_filter.condition
    value, fits, is_number = scratch.row(
        f"SELECT text, {pair.fits('text')}, lz_is_number(text) "
        f"FROM (SELECT {pair.read('given')} AS text FROM (SELECT {literal(condition.value)} given))"
    )
    if not fits:
        typed = next(column for column in pair.columns if column.family is not Family.TEXT)
        raise LzError(f"the filter `{row_filter}` needs a value of the type {typed.type_label}")
    if pair.family is Family.TEXT and is_number and condition.operator not in ("=", "!="):
        raise LzError(
            f"the filter `{row_filter}` would order text, where 10 comes before 9: "
            f"give {pair.name} a type with --schema"
        )
    return str(value).rstrip(" ") if any(map(pair.ignores_padding, Which)) else str(value)


def local_condition(row_filter: RowFilter, value: str, which: Which) -> str:
    """A row whose value is not of the type stays in, so that no filter hides it."""
    pair, operator = row_filter.pair, row_filter.condition.operator
    text = pair.text(pair.value(which))
    own, wanted = text, literal(value)
    if operator == "!=":
        return f"{own} IS DISTINCT FROM {wanted}"
    if operator != "=" and pair.family is Family.EXACT:
        own, wanted = f"lz_units({own})", f"lz_units({wanted})"
    elif operator != "=" and pair.family is Family.FLOAT:
        own, wanted = f"nullif(TRY_CAST({own} AS DOUBLE), 'nan')", f"CAST({wanted} AS DOUBLE)"
    condition = f"{own} {operator} {wanted}"
    if pair.reads_text(which):
        return f"({condition} OR ({text} <> '' AND NOT {pair.fits(text)}))"
    return condition
