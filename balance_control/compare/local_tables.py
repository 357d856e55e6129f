"""Two sides that DuckDB scans on this machine."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from balance_control.compare.columns import Family
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan
from balance_control.compare.results import Figure, Values
from balance_control.compare.scratch import Scratch
from balance_control.compare.totals import (
    MOST_GROUPS,
    Measure,
    Statistic,
    filter_value,
    local_condition,
)

UNIT_PLACES = 38  # as in lz_units
# DuckDB sums in 38 digits, which leaves room for a million million values of this size.
SUMMABLE_DIGITS = 26


class LocalTables:
    """The staged sides as the views left_rows and right_rows, with a column for each pair."""

    def __init__(
        self, scratch: Scratch, plan: ComparisonPlan, sides: Iterable[Which] = Which
    ) -> None:
        self._scratch = scratch
        self._plan = plan
        values = [(each, filter_value(scratch, each)) for each in plan.filters]
        for which in sides:
            tests = [local_condition(f, value, which) for f, value in values if which in f.sides]
            scratch.run(
                f"CREATE VIEW {which.word}_source AS FROM {which.word}_staged "
                f"WHERE {' AND '.join(tests) or 'true'}"
            )
            self._create_rows(which)

    def can_measure(self, measure: Measure) -> bool:
        return True

    def aggregate(
        self, which: Which, measures: Sequence[Measure], groups: Sequence[Pair] = ()
    ) -> dict[Values, tuple[Figure, ...]]:
        labels = [pair.text(pair.alias) for pair in groups]
        figures = [_aggregate(measure, which) for measure in measures]
        of_raw = {Statistic.PLACES, Statistic.PADDED} >= {each.statistic for each in measures}
        rows = self._scratch.rows(
            f"SELECT {', '.join([*labels, *figures])} "
            f"FROM {which.word}_{'source' if of_raw else 'rows'} "
            f"GROUP BY ({', '.join(pair.alias for pair in groups)}) LIMIT {MOST_GROUPS + 1}"
        )
        return {
            row[: len(groups)]: tuple(map(_figure, measures, row[len(groups) :])) for row in rows
        }

    def _create_rows(self, which: Which) -> None:
        pairs = self._plan.pairs
        values = ", ".join(f"{pair.value(which)} AS {pair.alias}" for pair in pairs)
        query = f"SELECT {values} FROM {which.word}_source"
        if any(pair.native_type is None for pair in pairs):
            # Canonical text is dear to work out, and the rows are scanned several times.
            self._scratch.keep(f"{which.word}_rows", query)
        else:
            self._scratch.run(f"CREATE VIEW {which.word}_rows AS {query}")


def _aggregate(measure: Measure, which: Which) -> str:
    pair = measure.pair
    if pair is None:
        return "count(*)"
    value, raw = pair.alias, f"CAST({pair.raw(which)} AS VARCHAR)"
    match measure.statistic:
        case Statistic.SUM if _sums_natively(pair):
            return f"CAST(sum({value}) AS VARCHAR)"
        case Statistic.SUM:
            return f"CAST(sum(lz_units({pair.text(value)})) AS VARCHAR) || 'E-{UNIT_PLACES}'"
        case Statistic.LENGTH:
            return f"sum(length({value}))"
        case Statistic.MIN | Statistic.MAX if pair.family is Family.FLOAT:
            return f"lz_float({measure.statistic}(TRY_CAST({value} AS DOUBLE)))"
        case Statistic.MIN | Statistic.MAX:
            return pair.text(f"{measure.statistic}({value})")
        case Statistic.PLACES:
            number = f"CASE WHEN contains(lower({raw}), 'e') THEN lz_number({raw}) ELSE {raw} END"
            digits = r"\d*" if pair.reads_text(which) else r"\d*[1-9]"
            return rf"max(length(regexp_extract({number}, '\.({digits})', 1)))"
        case Statistic.PADDED:
            return f"count_if(ends_with({raw}, ' '))"
    return f"count({value})"


def _sums_natively(pair: Pair) -> bool:
    whole = max(column.digits[0] for column in pair.columns)
    return pair.native_type is not None and whole + pair.scale <= SUMMABLE_DIGITS


def _figure(measure: Measure, value: Any) -> Figure:
    is_sum = measure.statistic is Statistic.SUM and value is not None
    return Decimal(value) if is_sum else value
