"""Two sides that are both totalled where they live."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial

from balance_control.compare.columns import Family
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan
from balance_control.compare.remote import SUM_DIGITS, DatabaseSide, RemoteSide
from balance_control.compare.results import Figure, Values
from balance_control.compare.scratch import Scratch
from balance_control.compare.sides import Batches, DatabaseRows, WarehouseRows
from balance_control.compare.staging import stage
from balance_control.compare.totals import SUMMABLE_DIGITS, Measure, Statistic, filter_value
from balance_control.compare.warehouse_side import WarehouseSide


def remote_sides(scratch: Scratch, plan: ComparisonPlan) -> list[RemoteSide]:
    """Those of the sides that have SQL of their own."""
    filters = [(each, filter_value(scratch, each)) for each in plan.filters]
    found: list[RemoteSide] = []
    for which, side in zip(Which, plan.sides, strict=True):
        if isinstance(side.source, WarehouseRows):
            found.append(WarehouseSide(side, side.source, which, filters))
        elif isinstance(side.source, DatabaseRows):
            found.append(DatabaseSide(side, side.source, which, filters))
    return found


def fetch(scratch: Scratch, remote: RemoteSide, *conditions: str) -> None:
    """Stage a side's rows, or those that pass the conditions."""
    rows = Batches(partial(remote.batches, *conditions))
    stage(scratch, f"{remote.which.word}_staged", replace(remote.side, source=rows))


def obstacles(plan: ComparisonPlan, sides: Sequence[RemoteSide]) -> Iterator[str]:
    """Why the sides cannot be totalled where they live."""
    for side in sides:
        if not side.applies_every_filter:
            yield f"{side.side.label} would not apply the filters as they are meant"
        for pair in plan.groups:
            if not side.can_match(pair):
                yield f"{side.side.label} would not group {pair.name} as it is compared"


class RemoteTables:
    def __init__(self, plan: ComparisonPlan, sides: Sequence[RemoteSide]) -> None:
        self.plan = plan
        self.sides = sides

    def can_measure(self, measure: Measure) -> bool:
        pair = measure.pair
        if pair is None or measure.statistic is Statistic.COUNT:
            return True
        overflows = measure.statistic is Statistic.SUM and pair in self._too_large_to_sum
        return all(side.can_read(pair) for side in self.sides) and not overflows

    def aggregate(
        self, which: Which, measures: Sequence[Measure], groups: Sequence[Pair] = ()
    ) -> dict[Values, tuple[Figure, ...]]:
        side = self.sides[which]
        return side.aggregate(measures, [side.value(pair) for pair in groups])

    @cached_property
    def _too_large_to_sum(self) -> set[Pair]:
        """A database sums in 38 digits. Few wide columns hold values that could pass them."""
        found = set()
        for side in self.sides:
            wide = [
                pair
                for pair in self.plan.pairs
                if pair.family is Family.EXACT
                and side.can_read(pair)
                and sum(pair.columns[side.which].digits) > SUMMABLE_DIGITS
            ]
            if not (wide and isinstance(side, DatabaseSide)):
                continue
            extremes = [Measure(each, p) for p in wide for each in (Statistic.MIN, Statistic.MAX)]
            rows, *figures = side.aggregate([Measure(Statistic.ROWS), *extremes])[()]
            for measure, figure in zip(extremes, figures, strict=True):
                if measure.pair and figure:
                    scale = measure.pair.columns[side.which].digits[1]
                    if Decimal(figure).adjusted() + len(str(rows)) + scale >= SUM_DIGITS:
                        found.add(measure.pair)
        return found
