"""What a reader must know to judge a comparison, beyond its counts."""

from __future__ import annotations

from collections.abc import Iterator

from balance_control.compare.columns import Family
from balance_control.compare.options import Cause
from balance_control.compare.pairs import Which
from balance_control.compare.plan import ComparisonPlan
from balance_control.compare.results import Comparison
from balance_control.compare.scratch import Scratch
from balance_control.compare.tables import Measure, Statistic, Tables
from balance_control.compare.totals import column_measures
from lz_core.wording import counted

_SPELLING_OPTIONS = {
    **dict.fromkeys((Family.EXACT, Family.FLOAT), "--decimal-mark, --group-mark and --null-text"),
    **dict.fromkeys((Family.DATETIME, Family.TIMESTAMP), "--timestamp-format and --null-text"),
    Family.DATE: "--date-format and --null-text",
}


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
