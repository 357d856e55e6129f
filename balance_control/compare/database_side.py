"""A table or query of a source database, in standard SQL that needs no function installed.

Text is never hashed, joined up, matched or ordered there: its character set, padding and
letter case follow the database's rules, not those of the comparison.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from balance_control.compare.columns import Family
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import RowFilter
from balance_control.compare.remote import Filters, RemoteSide, weighted_fields
from balance_control.compare.sides import DatabaseRows, Side
from balance_control.compare.totals import Measure, Statistic

ORDERED = (Family.EXACT, Family.DATE, Family.DATETIME)
SUM_DIGITS = 38


class DatabaseSide(RemoteSide):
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
