"""Explanations: the differences by cause, with examples, and the notes that a reader needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from balance_control.compare.causes import Difference
from balance_control.compare.columns import NANOSECONDS, Family
from balance_control.compare.local_tables import UNIT_PLACES
from balance_control.compare.options import Cause
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan
from balance_control.compare.results import (
    MASK,
    Absorbed,
    CauseCount,
    ColumnDifference,
    Comparison,
    Example,
    RowCounts,
    UnmatchedRow,
)
from balance_control.compare.scratch import Scratch
from balance_control.compare.text_functions import SECOND
from balance_control.compare.totals import Measure, Statistic, Tables, column_measures
from lz_core.wording import counted
from lz_warehouse.results import decimal_text

PAIRED = "copies_left IS NOT NULL AND copies_right IS NOT NULL"
OFFSETS_NAMED = 3
_SPELLING_OPTIONS = {
    **dict.fromkeys((Family.EXACT, Family.FLOAT), "--decimal-mark, --group-mark and --null-text"),
    **dict.fromkeys((Family.DATETIME, Family.TIMESTAMP), "--timestamp-format and --null-text"),
    Family.DATE: "--date-format and --null-text",
}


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


def padding_notes(plan: ComparisonPlan, tables: Tables) -> Iterator[str]:
    """Padding that reached a typed side which does not itself declare the column CHAR."""
    for which in Which:
        pairs = [
            pair
            for pair in plan.pairs
            if pair.ignores_padding(which)
            and not (pair.columns[which].is_char or pair.columns[which].from_text_file)
        ]
        if pairs:
            counts = tables.aggregate(which, [Measure(Statistic.PADDED, p) for p in pairs])[()]
            for pair, count in zip(pairs, counts, strict=True):
                if count:
                    yield (
                        f"{pair.name}: trailing blanks in {counted(int(count), 'value')} on the "
                        f"{which.word} were ignored, because the {which.other.word} declares it "
                        f"{pair.columns[which.other].type_label}."
                    )


def unmeasured_notes(plan: ComparisonPlan, tables: Tables) -> Iterator[str]:
    measures = column_measures(plan.pairs)
    if names := {m.pair.name: None for m in measures if m.pair and not tables.can_measure(m)}:
        yield (
            f"The aggregates only counted the values of {', '.join(names)}, "
            "which the two sides cannot total alike."
        )


def misfit_notes(scratch: Scratch, plan: ComparisonPlan) -> Iterator[str]:
    for which in Which:
        pairs = [pair for pair in plan.pairs if pair.reads_text(which)]
        if not pairs:
            continue
        misfits = [f"FILTER ({p.alias} <> '' AND NOT {p.fits(p.alias)})" for p in pairs]
        figures = ", ".join(
            f"row(count(*) {only}, min({pair.alias}) {only})"
            for pair, only in zip(pairs, misfits, strict=True)
        )
        found = scratch.row(f"SELECT {figures} FROM {which.word}_rows")
        for pair, (count, example) in zip(pairs, found, strict=True):
            if count:
                typed = next(each for each in pair.columns if each.family is not Family.TEXT)
                yield (
                    f"{pair.name}: {counted(count, 'value')} on the {which.word} cannot be read as "
                    f"{typed.type_label}, such as {(pair.shown(example) or '')[:60]!r}. "
                    f"{_SPELLING_OPTIONS.get(pair.family, '--null-text')} can declare how a file "
                    "spells its values."
                )


def advice(plan: ComparisonPlan, comparison: Comparison) -> Iterator[str]:
    rows = comparison.rows
    if rows and not plan.keys and rows.only_left and rows.only_right:
        yield "Without a key, a changed row shows once on each side. --key finds the column."
    if rows and plan.keys and rows.left and rows.right and rows.only_left == rows.left:
        yield "No key of the left is on the right. Check how each side spells its keys."
    for column in comparison.columns:
        pair = next(pair for pair in plan.values if pair.name == column.name)
        causes = {each.cause for each in column.causes}
        if Cause.NUMBER_SPELLING in causes and pair.family is Family.TEXT:
            yield (
                f"{pair.name} is text on both sides, so 1.5 is not 1.50. "
                "--schema can declare it a number."
            )
        has_zones = any(each.family is Family.TIMESTAMP for each in pair.columns)
        if Cause.TIME_OFFSET in causes and has_zones and len({c.family for c in pair.columns}) > 1:
            yield (
                f"{pair.name}: timestamps without a zone were read in {pair.time_zone}. "
                "--time-zone names another."
            )
