"""Totals of whole tables and of groups. They are exact, and they cannot see swapped values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal

from balance_control.compare.columns import Family
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan
from balance_control.compare.results import MASK, Figure, GroupDifference, Groups, Total, Values
from balance_control.compare.tables import MOST_GROUPS, Measure, Statistic, Tables
from lz_core.errors import LzError

GROUPS_SHOWN = 20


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
