"""Sides that are totalled and filtered where they live, in their own SQL."""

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
from balance_control.compare.sides import Side
from balance_control.compare.text_functions import without_exponent
from balance_control.compare.totals import Measure, Statistic
from lz_core.errors import LzError

# Teradata limits the size of a request's expressions, and the columns of its result.
FIGURES_IN_A_QUERY = 200
_DATE_WEIGHTS = {"YEAR": 372, "MONTH": 31, "DAY": 1}
_TIME_WEIGHTS = {"HOUR": 60, "MINUTE": 1}

Filters = Sequence[tuple[RowFilter, str]]  # each with its value as canonical text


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
