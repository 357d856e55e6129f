"""Explanations: the differences by cause, with examples, and the notes that a reader needs."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from balance_control.compare.columns import MICROSECONDS, NANOSECONDS, Family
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
from balance_control.compare.scratch import SECOND, Scratch
from balance_control.compare.totals import UNIT_PLACES, Measure, Statistic, Tables, column_measures
from lz_core.wording import counted
from lz_warehouse.results import decimal_text

PAIRED = "copies_left IS NOT NULL AND copies_right IS NOT NULL"
OFFSETS_NAMED = 3
_SPELLING_OPTIONS = {
    **dict.fromkeys((Family.EXACT, Family.FLOAT), "--decimal-mark, --group-mark and --null-text"),
    **dict.fromkeys((Family.DATETIME, Family.TIMESTAMP), "--timestamp-format and --null-text"),
    Family.DATE: "--date-format and --null-text",
}
# Every time zone is a whole number of quarter hours from UTC, and at most 14 hours.
ZONE_STEP = 15 * 60 * SECOND
WIDEST_ZONE = 14 * 3600 * SECOND
DAY = 24 * 3600 * SECOND
FLOAT_NOISE = 1e-15  # a float holds 15 digits for sure

Test = tuple[Cause, str]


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


class Difference:
    """A pair's two values in a row of the view `differences`."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self.left, self.right = (f"{pair.alias}_{which.word}" for which in Which)
        self.texts = (pair.text(self.left), pair.text(self.right))

    @property
    def exists(self) -> str:
        return f"{self.left} IS DISTINCT FROM {self.right}"

    @property
    def counts(self) -> str:
        """Whether the values differ beyond their tolerance."""
        if self._pair.tolerance is None:
            return self.exists
        return f"({self.exists} AND NOT {self.tolerated})"

    def cause(self, places: int) -> str:
        """`places` is the last decimal place of the coarser side, where the pair holds numbers."""
        tests = [*self._tests(places), (Cause.OTHER, "true")]
        return f"CASE {' '.join(f'WHEN {test} THEN {cause.value!r}' for cause, test in tests)} END"

    @property
    def tolerated(self) -> str:
        tests = " ".join(f"WHEN {test} THEN true" for test in self._tolerance_tests())
        return f"CASE {tests} ELSE false END" if tests else "false"

    @property
    def gap_in_units(self) -> str:
        left, right = self._numbers
        return f"(lz_units({right}) - lz_units({left}))"

    @property
    def gap_in_nanoseconds(self) -> str:
        pair, values = self._pair, (self.left, self.right)
        if pair.family is Family.TEXT:
            left, right = (f"lz_clock_nanoseconds({value})" for value in values)
        elif pair.native_type is None:
            left, right = (f"lz_nanoseconds({value})" for value in values)
        else:
            left, right = (f"CAST(TRY(epoch_us({value})) AS HUGEINT) * 1000" for value in values)
        gap = f"({right} - {left})"
        if pair.family is Family.TIME:
            return f"(({gap} + {DAY + DAY // 2}) % {DAY} - {DAY // 2})"
        return gap

    @property
    def _numbers(self) -> tuple[str, str]:
        if self._pair.family is Family.EXACT:
            return self.texts
        return f"lz_number({self.texts[0]})", f"lz_number({self.texts[1]})"

    @property
    def _null_vs_empty(self) -> str:
        return f"coalesce({self.texts[0]}, '') = coalesce({self.texts[1]}, '')"

    @property
    def _one_starts_the_other(self) -> str:
        left, right = self.texts
        return f"(starts_with({left}, {right}) OR starts_with({right}, {left}))"

    def _tests(self, places: int) -> Iterator[Test]:
        pair = self._pair
        if pair.native_type in (None, "VARCHAR", "BLOB"):
            yield Cause.NULL_VS_EMPTY, self._null_vs_empty
        if pair.family is Family.TEXT:
            yield from self._text_tests()
        elif pair.family.is_number:
            yield from self._number_tests(places)
        elif pair.family.is_temporal:
            yield from self._time_tests()
        elif pair.family is Family.BYTES:
            yield Cause.TRUNCATION, self._one_starts_the_other

    def _text_tests(self) -> Iterator[Test]:
        left, right = self.left, self.right
        yield Cause.TRAILING_BLANKS, f"rtrim({left}, ' ') = rtrim({right}, ' ')"
        yield Cause.LETTER_CASE, _same_letters(left, right)
        not_ascii = f"strlen({left}) + strlen({right}) > length({left}) + length({right})"
        normal = (f"lz_ascii_frame(nfc_normalize({value}))" for value in (left, right))
        yield (
            Cause.ENCODING,
            _in_turn(not_ascii, " = ".join(normal), f"lz_is_misdecoded({left}, {right})"),
        )
        # Text that spells numbers or times on both sides gets their causes, but is never equal.
        numeric = " AND ".join(rf"regexp_matches({v}, '^ *[-+.]?\.?\d')" for v in (left, right))
        yield Cause.NUMBER_SPELLING, _in_turn(numeric, self._same_number)
        written = ", ".join(rf"length(regexp_extract({v}, '\.(\d*)', 1))" for v in (left, right))
        places = f"least({written}, {UNIT_PLACES})"
        yield Cause.ROUNDING, _in_turn(numeric, self._within_last_place(places))
        clocks = f"{numeric} AND contains({left}, ':') AND contains({right}, ':')"
        yield Cause.TIME_OFFSET, _in_turn(clocks, self._is_zone_offset)
        unit = f"10 ** ({NANOSECONDS} - {places})"
        yield (
            Cause.ROUNDING,
            _in_turn(clocks, f"abs({self.gap_in_nanoseconds}) BETWEEN 1 AND {unit}"),
        )
        yield Cause.TRUNCATION, self._one_starts_the_other

    def _number_tests(self, places: int) -> Iterator[Test]:
        pair = self._pair
        if pair.native_type is None:
            yield Cause.NUMBER_SPELLING, self._same_number
        if any(column.family is Family.FLOAT for column in pair.columns):
            left, right = (f"TRY_CAST({value} AS DOUBLE)" for value in (self.left, self.right))
            close = f"TRY(abs({right} - {left})) <= abs({left}) * {FLOAT_NOISE}"
            yield Cause.ROUNDING, f"isfinite({left}) AND {close}"
        if pair.family is Family.FLOAT or pair.native_type is None:
            yield Cause.ROUNDING, self._within_last_place(str(min(places, UNIT_PLACES)))
        else:
            unit = f"CAST('{Decimal(1).scaleb(-places):f}' AS DECIMAL(38, {pair.scale}))"
            gap = f"TRY(abs(CAST({self.right} AS DECIMAL(38, {pair.scale})) - {self.left}))"
            yield Cause.ROUNDING, f"{gap} <= {unit}"

    def _time_tests(self) -> Iterator[Test]:
        columns = self._pair.columns
        finest = NANOSECONDS if all(each.has_nanoseconds for each in columns) else MICROSECONDS
        places = min([finest, *(each.places for each in columns if each.places is not None)])
        unit = 10 ** (NANOSECONDS - places)
        yield Cause.ROUNDING, f"abs({self.gap_in_nanoseconds}) <= {unit}"
        if any(column.family is Family.DATE for column in columns):
            yield Cause.TRUNCATION, " = ".join(f"left({text}, 10)" for text in self.texts)
        yield Cause.TIME_OFFSET, self._is_zone_offset
        yield Cause.TRUNCATION, self._one_starts_the_other

    @property
    def _same_number(self) -> str:
        quick = " = ".join(self._short_numbers)
        exact = f"lz_number({self.left}) = lz_number({self.right})"
        return f"CASE WHEN {self._are_short} THEN {quick} ELSE {exact} END"

    @property
    def _are_short(self) -> str:
        """Most numbers fit a 64-bit decimal, which is ten times faster than a BIGNUM."""
        short = r"'-?(\d{1,8}|\d{0,8}\.\d{1,9})'"
        return " AND ".join(f"regexp_full_match({text}, {short})" for text in self.texts)

    @property
    def _short_numbers(self) -> list[str]:
        return [f"CAST({text} AS DECIMAL(18, 9))" for text in self.texts]

    @property
    def _is_zone_offset(self) -> str:
        offsets = f"range({ZONE_STEP}, {WIDEST_ZONE + 1}, {ZONE_STEP})"
        return f"list_contains({offsets}, TRY_CAST(abs({self.gap_in_nanoseconds}) AS BIGINT))"

    def _within_last_place(self, places: str) -> str:
        exact = self._within(f"'1' || repeat('0', {UNIT_PLACES} - {places})")
        billionths = f"round(abs({' - '.join(self._short_numbers)}) * 1e9)"
        quick = f"{billionths} <= 10 ** (9 - {places})"
        return f"CASE WHEN {self._are_short} THEN {quick} ELSE {exact} END"

    def _within(self, units: str) -> str:
        return f"lz_size({self.gap_in_units}) <= CAST({units} AS BIGNUM)"

    def _tolerance_tests(self) -> Iterator[str]:
        tolerance = self._pair.tolerance
        if tolerance is None:
            return
        if tolerance.causes:
            yield self._same_but_for(tolerance.causes)
        if Cause.NUMBER_SPELLING in tolerance.causes:
            yield self._same_number
        if tolerance.absolute is not None:
            yield self._within(f"lz_units('{tolerance.absolute:f}')")
        if tolerance.percent is not None:
            left, right = self._numbers
            yield _in_turn(
                f"lz_is_number({left}) AND lz_is_number({right})",
                f"lz_within_percent({left}, {right}, '{tolerance.percent:f}')",
            )
        if tolerance.seconds is not None:
            yield f"abs({self.gap_in_nanoseconds}) <= {int(tolerance.seconds * SECOND)}"

    def _same_but_for(self, causes: frozenset[Cause]) -> str:
        left, right = self.texts
        if Cause.NULL_VS_EMPTY in causes:
            left, right = f"coalesce({left}, '')", f"coalesce({right}, '')"
        if Cause.TRAILING_BLANKS in causes:
            left, right = f"rtrim({left}, ' ')", f"rtrim({right}, ' ')"
        return _same_letters(left, right) if Cause.LETTER_CASE in causes else f"{left} = {right}"


def _same_letters(left: str, right: str) -> str:
    return f"(lower({left}) = lower({right}) OR upper({left}) = upper({right}))"


def _in_turn(*tests: str) -> str:
    """All the tests, each tried only where those before it hold, which AND does not promise."""
    first, *rest = tests
    return f"CASE WHEN {first} THEN {_in_turn(*rest)} END" if rest else first
