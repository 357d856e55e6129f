"""Count what the view `differences` holds, by cause, and pick examples."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from balance_control.compare.causes import Difference
from balance_control.compare.columns import NANOSECONDS
from balance_control.compare.local_tables import UNIT_PLACES
from balance_control.compare.options import Cause
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan
from balance_control.compare.results import (
    MASK,
    Absorbed,
    CauseCount,
    ColumnDifference,
    Example,
    RowCounts,
    UnmatchedRow,
)
from balance_control.compare.scratch import Scratch
from balance_control.compare.tables import Measure, Statistic, Tables
from balance_control.compare.text_functions import SECOND
from lz_core.wording import counted
from lz_warehouse.results import decimal_text

PAIRED = "copies_left IS NOT NULL AND copies_right IS NOT NULL"
OFFSETS_NAMED = 3


@dataclass(frozen=True, slots=True)
class Explainer:
    scratch: Scratch
    plan: ComparisonPlan
    tables: Tables

    def row_counts(self, left: int, right: int) -> RowCounts:
        changed = " OR ".join(Difference(pair).counts for pair in self.plan.values) or "false"
        counts = self.scratch.row(f"""
            SELECT sum(copies_left) FILTER (copies_right IS NULL),
                   sum(copies_right) FILTER (copies_left IS NULL),
                   count_if({PAIRED} AND ({changed})),
                   sum(coalesce(copies_left, copies_right)) FILTER (is_duplicate AND NOT ({PAIRED}))
            FROM differences""")
        return RowCounts(left, right, *(count or 0 for count in counts))

    def columns(self) -> Iterator[ColumnDifference]:
        pairs = self.plan.values
        if not (self.plan.keys and pairs):
            return
        tests = ", ".join(f"count_if({Difference(pair).counts})" for pair in pairs)
        counts = self.scratch.row(f"SELECT {tests} FROM differences WHERE {PAIRED}")
        for pair, count in zip(pairs, counts, strict=True):
            if count:
                yield ColumnDifference(pair.name, tuple(self._causes(pair)))

    def absorbed(self) -> Iterator[Absorbed]:
        for pair in self.plan.values:
            if (tolerance := pair.tolerance) is None:
                continue
            difference = Difference(pair)
            gap, places, unit = "NULL", 0, ""
            if tolerance.absolute is not None or tolerance.percent is not None:
                gap, places = difference.gap_in_units, UNIT_PLACES
            elif tolerance.seconds is not None:
                gap, places, unit = difference.gap_in_nanoseconds, NANOSECONDS, " s"
            count, examples, *sizes = self.scratch.row(f"""
                SELECT count(*), {self._examples(pair)},
                       CAST(max(lz_size(gap)) AS VARCHAR), CAST(sum(gap) AS VARCHAR)
                FROM (SELECT *, CAST({gap} AS BIGNUM) AS gap FROM differences
                      WHERE {PAIRED} AND {difference.exists} AND {difference.tolerated})""")
            largest, net = (
                size
                and (
                    MASK if pair.is_sensitive else decimal_text(Decimal(f"{size}E-{places}")) + unit
                )
                for size in sizes
            )
            shown = self._shown(pair, examples)
            yield Absorbed(pair.name, str(tolerance), count, largest, net, shown)

    def unmatched(self, which: Which) -> Iterator[UnmatchedRow]:
        pairs, side = self.plan.pairs, which.word
        order = ", ".join(f"{pair.alias}_{side}" for pair in (*self.plan.keys, *self.plan.values))
        texts = ", ".join(pair.text(f"{pair.alias}_{side}") for pair in pairs)
        for copies, is_duplicate, *values in self.scratch.rows(f"""
            SELECT copies_{side}, is_duplicate, {texts}
            FROM (FROM differences WHERE copies_{which.other.word} IS NULL
                  ORDER BY {order} LIMIT {self.plan.options.examples})
            ORDER BY {order}"""):
            shown = (pair.shown(text, which) for pair, text in zip(pairs, values, strict=True))
            yield UnmatchedRow(tuple(shown), copies, is_duplicate)

    def _causes(self, pair: Pair) -> Iterator[CauseCount]:
        difference = Difference(pair)
        rows = (
            f"(SELECT *, {difference.cause(self._last_place(pair))} AS cause FROM differences "
            f"WHERE {PAIRED} AND {difference.counts})"
        )
        for cause, count, examples in self.scratch.rows(
            f"SELECT cause, count(*) AS n, {self._examples(pair)} FROM {rows} "
            "GROUP BY cause ORDER BY n DESC, cause"
        ):
            detail = self._offsets(difference, rows) if cause == Cause.TIME_OFFSET else None
            yield CauseCount(Cause(cause), count, self._shown(pair, examples), detail)

    def _last_place(self, pair: Pair) -> int:
        """Of the coarser side. Where a type declares none, the side's values tell."""
        if not pair.family.is_number:
            return 0
        places = []
        for which, column in zip(Which, pair.columns, strict=True):
            (found,) = (
                self.tables.aggregate(which, [Measure(Statistic.PLACES, pair)])[()]
                if column.places is None
                else (column.places,)
            )
            places.append(int(found or 0))
        return min(places)

    def _offsets(self, difference: Difference, rows: str) -> str:
        offsets = self.scratch.rows(
            f"SELECT {difference.gap_in_nanoseconds} // {60 * SECOND} AS minutes, count(*) AS n "
            f"FROM {rows} WHERE cause = '{Cause.TIME_OFFSET}' GROUP BY ALL ORDER BY n DESC, minutes"
        )
        words = [
            f"{abs(minutes) // 60}:{abs(minutes) % 60:02} {'ahead' if minutes > 0 else 'behind'} "
            f"in {counted(count, 'row')}"
            for minutes, count in offsets[:OFFSETS_NAMED]
        ]
        others = ", and other offsets" if offsets[OFFSETS_NAMED:] else ""
        return f"the right is {', '.join(words)}{others}"

    def _examples(self, pair: Pair) -> str:
        """An aggregate: the keys and values of the rows with the lowest keys."""
        fields = [(key, f"{key.alias}_left") for key in self.plan.keys]
        fields += [(pair, f"{pair.alias}_{which.word}") for which in Which]
        names = ", ".join(name for _, name in fields)
        texts = ", ".join(owner.text(f"example.{name}") for owner, name in fields)
        lowest = f"min(struct_pack({names}), {max(self.plan.options.examples, 1)})"
        return f"list_transform({lowest}, lambda example: [{texts}])"

    def _shown(self, pair: Pair, rows: Sequence[Sequence[Any]] | None) -> tuple[Example, ...]:
        return tuple(
            Example(
                tuple(map(Pair.shown, self.plan.keys, key)),
                pair.shown(left, Which.LEFT),
                pair.shown(right, Which.RIGHT),
            )
            for *key, left, right in (rows or ())[: self.plan.options.examples]
        )
