"""A side that is totalled and filtered where it lives, and its form in standard SQL."""

from __future__ import annotations

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from decimal import MAX_PREC, Context, Decimal
from typing import Any

import pyarrow as pa

from balance_control.compare.columns import Family
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import RowFilter
from balance_control.compare.results import Figure, Values
from balance_control.compare.sides import DatabaseRows, Side
from balance_control.compare.text_functions import without_exponent
from balance_control.compare.totals import Measure, Statistic
from lz_core.errors import LzError

# Teradata limits the size of a request's expressions, and the columns of its result.
FIGURES_IN_A_QUERY = 200
_DATE_WEIGHTS = {"YEAR": 372, "MONTH": 31, "DAY": 1}
_TIME_WEIGHTS = {"HOUR": 60, "MINUTE": 1}

Filters = Sequence[tuple[RowFilter, str]]  # each with its value as canonical text
ORDERED = (Family.EXACT, Family.DATE, Family.DATETIME)
SUM_DIGITS = 38


class RemoteSide(ABC):
    def __init__(self, side: Side, which: Which, filters: Filters) -> None:
        self.side, self.which = side, which
        own = [(each, value) for each, value in filters if which in each.sides]
        self._conditions = [self._condition(*each) for each in own if self._can_filter(*each)]
        self.applies_every_filter = len(self._conditions) == len(own)

    @abstractmethod
    def can_read(self, pair: Pair) -> bool:
        """Whether `value` is what this machine would compare. Other columns are only counted."""

    @abstractmethod
    def can_match(self, pair: Pair) -> bool:
        """Whether it also groups and orders those values as this machine would."""

    @abstractmethod
    def value(self, pair: Pair) -> str: ...

    @abstractmethod
    def literal(self, pair: Pair, text: str) -> str: ...

    @abstractmethod
    def batches(self, *conditions: str) -> Iterable[pa.RecordBatch]:
        """The rows that pass the conditions, and those filters that it can apply."""

    @abstractmethod
    def _figure(self, measure: Measure) -> str: ...

    @abstractmethod
    def _condition(self, row_filter: RowFilter, value: str) -> str: ...

    @abstractmethod
    def _select(self, outputs: list[str], groups: int, where: str) -> Sequence[Sequence[Any]]:
        """Aggregates, grouped by the first `groups` outputs."""

    def aggregate(
        self, measures: Sequence[Measure], labels: Sequence[str] = (), *conditions: str
    ) -> dict[Values, tuple[Figure, ...]]:
        figures: dict[Values, tuple[Figure, ...]] = {}
        for start in range(0, len(measures), FIGURES_IN_A_QUERY):
            some = measures[start : start + FIGURES_IN_A_QUERY]
            outputs = [*labels, *map(self._figure, some)]
            for row in self._select(outputs, len(labels), self.where(*conditions)):
                group = tuple(map(_text, row[: len(labels)]))
                found = map(_figure, some, row[len(labels) :])
                figures[group] = (*figures.get(group, ()), *found)
        return figures

    def where(self, *conditions: str) -> str:
        return " AND ".join(f"({each})" for each in (*self._conditions, *conditions))

    def _can_filter(self, row_filter: RowFilter, value: str) -> bool:
        return self.can_match(row_filter.pair)


def weighted_fields(value: str, family: Family) -> str:
    """A number that changes with a date or time, in SQL that every engine shares."""
    weights = {Family.DATE: _DATE_WEIGHTS, Family.TIME: _TIME_WEIGHTS}
    fields = weights.get(family, _DATE_WEIGHTS | _TIME_WEIGHTS)
    return " + ".join(f"EXTRACT({name} FROM {value}) * {n}" for name, n in fields.items())


def _figure(measure: Measure, value: Any) -> Figure:
    if measure.pair and isinstance(value, Decimal) and not value.is_finite():
        raise LzError(f"{measure.pair.name} holds {value}, which no exact number of BigQuery's can")
    if measure.statistic in (Statistic.MIN, Statistic.MAX):
        return _text(value)
    if measure.statistic is not Statistic.SUM:
        is_count = measure.statistic in (Statistic.ROWS, Statistic.COUNT)
        return None if value is None and not is_count else int(value or 0)
    if isinstance(value, str):  # in two parts
        return Context(prec=MAX_PREC).add(*map(Decimal, value.split()))
    return None if value is None else Decimal(value)


def _text(value: object) -> str | None:
    """One spelling for each value, as the canonical text has it."""
    match value:
        case None | str():
            return value
        case bool():
            return str(value).lower()
        case int() | Decimal():
            return without_exponent(str(value))
        case float():
            return str(value + 0.0)
        case bytes():
            return value.hex().upper()
        case dt.datetime() if value.utcoffset():
            return _text(value.astimezone(dt.UTC))
        case dt.datetime() | dt.time():
            text = str(value.replace(tzinfo=None))
            return text.rstrip("0") if value.microsecond else text
    return str(value)


class DatabaseSide(RemoteSide):
    """A table or query of a source database, in standard SQL that needs no function installed.

    Text is never hashed, joined up, matched or ordered there: its character set, padding and
    letter case follow the database's rules, not those of the comparison.
    """

    def __init__(self, side: Side, source: DatabaseRows, which: Which, filters: Filters) -> None:
        self._source = source
        super().__init__(side, which, filters)

    def can_read(self, pair: Pair) -> bool:
        is_plain = pair.positions[self.which] not in self._source.opaque
        return is_plain and pair.columns[self.which].family is pair.family

    def can_match(self, pair: Pair) -> bool:
        return self.can_read(pair) and pair.family in ORDERED

    def value(self, pair: Pair) -> str:
        column = self._source.values[pair.positions[self.which]]
        return f"TRIM(TRAILING ' ' FROM {column})" if pair.ignores_padding(self.which) else column

    def literal(self, pair: Pair, text: str) -> str:
        """Canonical text of these families holds no quote."""
        if pair.family is Family.EXACT:
            return f"{Decimal(text):f}"
        return f"{'TIMESTAMP' if ' ' in text else 'DATE'} '{text}'"

    def batches(self, *conditions: str) -> Iterable[pa.RecordBatch]:
        return self._source.batches(self.where(*conditions))

    def _select(self, outputs: list[str], groups: int, where: str) -> Sequence[Sequence[Any]]:
        return self._source.aggregates(outputs, groups, where)

    def _can_filter(self, row_filter: RowFilter, value: str) -> bool:
        is_clock_for_a_date = row_filter.pair.family is Family.DATE and " " in value
        return self.can_match(row_filter.pair) and not is_clock_for_a_date

    def _condition(self, row_filter: RowFilter, value: str) -> str:
        pair, operator = row_filter.pair, row_filter.condition.operator
        own, wanted = self.value(pair), self.literal(pair, value)
        if operator == "!=":
            return f"{own} <> {wanted} OR {own} IS NULL"
        return f"{own} {operator} {wanted}"

    def _figure(self, measure: Measure) -> str:
        """Teradata counts and sums in 32 bits, unless it is told to use more."""
        pair = measure.pair
        if pair is None:
            return "CAST(COUNT(*) AS BIGINT)"
        value = self.value(pair)
        match measure.statistic:
            case Statistic.COUNT:  # COUNT takes no large object
                column = self._source.values[pair.positions[self.which]]
                return _whole_sum(f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END")
            case Statistic.SUM:
                scale = pair.columns[self.which].digits[1]
                return f"SUM(CAST({value} AS DECIMAL({SUM_DIGITS}, {scale})))"
            case Statistic.LENGTH:
                return _whole_sum(f"CHARACTER_LENGTH({value})")
            case Statistic.FIELDS:
                return _whole_sum(weighted_fields(value, pair.family))
        return f"{measure.statistic.upper()}({value})"


def _whole_sum(value: str) -> str:
    return f"SUM(CAST({value} AS BIGINT))"
