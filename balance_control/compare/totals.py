"""Totals of tables and groups: their measures and filters, and how DuckDB works them out.

Totals are exact, and they cannot see swapped values.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any, Protocol

from balance_control.compare.columns import Family
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan, RowFilter
from balance_control.compare.results import MASK, Figure, GroupDifference, Groups, Total, Values
from balance_control.compare.scratch import Scratch, literal
from lz_core.errors import LzError

MOST_GROUPS = 100_000
GROUPS_SHOWN = 20
UNIT_PLACES = 38  # as in lz_units
# DuckDB sums in 38 digits, which leaves room for a million million values of this size.
SUMMABLE_DIGITS = 26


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


def compare_totals(plan: ComparisonPlan, tables: Tables) -> tuple[Total, ...]:
    """The first total is the number of rows."""
    measures = _measures(plan, tables)
    left, right = (tables.aggregate(which, measures)[()] for which in Which)
    return tuple(map(_total, measures, left, right))


def compare_groups(plan: ComparisonPlan, tables: Tables) -> Groups:
    measures = [each for each in _measures(plan, tables) if each.pair not in plan.groups]
    names = tuple(pair.name for pair in plan.groups)
    left, right = (tables.aggregate(which, measures, plan.groups) for which in Which)
    groups = left.keys() | right.keys()
    if len(groups) > MOST_GROUPS:
        raise LzError(
            f"{', '.join(names)} makes more than {MOST_GROUPS:,} groups: "
            "group by something coarser, or use it as the key"
        )
    absent = tuple(0 if m.statistic in ("rows", "count") else None for m in measures)
    different = sorted((g for g in groups if left.get(g) != right.get(g)), key=_nulls_first)
    examples = []
    for group in different[:GROUPS_SHOWN]:
        totals = map(_total, measures, left.get(group, absent), right.get(group, absent))
        label = tuple(map(Pair.shown, plan.groups, group))
        examples.append(GroupDifference(label, tuple(each for each in totals if not each.equal)))
    return Groups(names, len(groups), len(different), tuple(examples))


def _nulls_first(group: Values) -> list[tuple[bool, str]]:
    return [(value is not None, value or "") for value in group]


def _measures(plan: ComparisonPlan, tables: Tables) -> list[Measure]:
    """Where rows are compared, only the control totals that an auditor asks for."""
    if plan.options.level.compares_values:
        summed = [pair for pair in plan.values if pair.family is Family.EXACT]
        of_columns = [Measure(Statistic.SUM, pair) for pair in summed]
    else:
        of_columns = column_measures(plan.pairs)
    return [Measure(Statistic.ROWS), *filter(tables.can_measure, of_columns)]


def column_measures(pairs: Iterable[Pair]) -> list[Measure]:
    return [Measure(each, pair) for pair in pairs for each in _statistics(pair)]


def _statistics(pair: Pair) -> Iterator[Statistic]:
    yield Statistic.COUNT
    if pair.family is Family.EXACT:
        yield Statistic.SUM
    elif pair.family is Family.TEXT:
        yield Statistic.LENGTH
    elif pair.family is Family.FLOAT or pair.family.is_temporal:
        # A sum of floats depends on the order of the rows.
        yield from (Statistic.MIN, Statistic.MAX)


def _total(measure: Measure, left: Figure, right: Figure) -> Total:
    pair = measure.pair
    if pair is None:
        return Total(measure.statistic.value, None, left, right, left == right)
    hidden = pair.is_sensitive and measure.statistic is not Statistic.COUNT
    first, second = (MASK if hidden else _shown(pair, figure) for figure in (left, right))
    return Total(measure.statistic.value, pair.name, first, second, left == right)


def _shown(pair: Pair, figure: Figure) -> Figure:
    if isinstance(figure, Decimal):
        whole, _, fraction = format(figure, "f").partition(".")
        places = max(column.places or 0 for column in pair.columns)
        return Decimal(f"{whole}.{fraction.rstrip('0').ljust(places, '0')}")
    return pair.shown(figure) if isinstance(figure, str) else figure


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
