"""The ledger's record of comparisons, without any row's values, and of changed inputs."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from balance_control.compare.results import Comparison
from balance_control.events import ControlTotal, Process, ProcessKind, Status

BY = "comparison"


def comparison_process(found: Comparison, started_at: dt.datetime) -> Process:
    return Process(
        ProcessKind.COMPARISON,
        found.name,
        Status.EQUAL if found.equal else Status.DIFFERENT,
        started_at,
        business_date=found.business_date,
        message=found.summary,
        totals=tuple(_control_totals(found)),
    )


def _control_totals(found: Comparison) -> Iterator[ControlTotal]:
    for total in found.totals:
        left, right = total.left or 0, total.right or 0
        if isinstance(left, str) or isinstance(right, str):
            continue  # masked, or not a number
        if total.measure in ("rows", "sum"):
            yield ControlTotal(total.measure, right, found.right, total.column, left, found.left)
    if found.rows is None or not found.compared_every_row:
        return
    yield ControlTotal("rows_different", found.rows.different, BY)
    if unmatched := found.rows.only_left + found.rows.only_right:
        yield ControlTotal("rows_unmatched", unmatched, BY)
    if missing := sum(each.is_missing_column for each in found.schema):
        yield ControlTotal("columns_unmatched", missing, BY)
    for column in found.columns:
        yield ControlTotal("changed", column.changed, BY, found.right_name(column.name))
    for each in found.absorbed:
        yield ControlTotal("tolerated", each.count, BY, found.right_name(each.column))


@dataclass(frozen=True, slots=True)
class RecordedComparison:
    process: Process

    @property
    def compared_every_row(self) -> bool:
        """No lesser level records this total."""
        return bool(self._totals("rows_different"))

    @property
    def rows(self) -> int:
        return sum(int(max(each.value, each.expected or 0)) for each in self._totals("rows"))

    @property
    def own_rows(self) -> int:
        """Of the warehouse's side."""
        return sum(int(each.value) for each in self._totals("rows"))

    @property
    def tolerated(self) -> bool:
        return any(each.value for each in self._totals("tolerated"))

    @property
    def has_unmatched(self) -> bool:
        return bool(self._totals("rows_unmatched") or self._totals("columns_unmatched"))

    @property
    def changed_columns(self) -> set[str]:
        return {str(each.column).lower() for each in self._totals("changed")}

    def _totals(self, measure: str) -> list[ControlTotal]:
        return [each for each in self.process.totals if each.measure == measure]


def changed_inputs(
    history: Sequence[Process],
    feeds: Collection[str],
    tables: Collection[str],
    earlier: dt.date,
    later: dt.date,
) -> Iterator[str]:
    """The feeds, and the files loaded into the tables, that brought other rows after `earlier`."""
    good = [each for each in history if each.status.is_good and each.business_date]
    checksums = {
        each.snapshot: total.value
        for each in good
        for total in each.totals
        if each.kind is ProcessKind.LANDING and total.measure == "checksum"
    }
    brought: dict[str, dict[dt.date, set[object]]] = {}
    for each in good:
        if each.kind is ProcessKind.LANDING and each.name.lower() in feeds:
            subject = f"the feed {each.name}"
        elif each.kind is ProcessKind.LOAD and any(t in tables for t in each.name.split(", ")):
            subject = f"the load of {each.name}"
        else:
            continue
        rows = brought.setdefault(subject, {}).setdefault(each.business_date or later, set())
        rows.update(checksums.get(name, name) for name in (each.snapshot or "").split(","))
    for subject, by_date in brought.items():
        before = by_date.get(max((day for day in by_date if day <= earlier), default=earlier))
        # A checksum of 0 is that of no rows, which change nothing.
        news = (rows for day, rows in by_date.items() if earlier < day <= later and rows != {0})
        if any(rows != before for rows in news):
            yield f"{subject} brought other rows"
