"""What a comparison found. Values are text, already masked where a column is sensitive.

Findings are its rows in the flat table that a CSV report and `to_pandas` give.
"""

from __future__ import annotations

import csv
import datetime as dt
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from balance_control.compare.options import Cause, Level
from balance_control.visible import figure_text, named_values
from lz_core.errors import require_extra
from lz_core.wording import counted

if TYPE_CHECKING:
    import pandas as pd

MASK = "(masked)"
Figure = int | Decimal | str | None  # a total; text where it is masked, or no number
Values = tuple[str | None, ...]
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class SchemaIssue(StrEnum):
    ONLY_LEFT = "only_left"
    ONLY_RIGHT = "only_right"
    TYPE = "type"
    NULLABILITY = "nullability"


@dataclass(frozen=True, slots=True)
class SchemaDifference:
    column: str
    issue: SchemaIssue
    left: str | None
    right: str | None

    @property
    def is_missing_column(self) -> bool:
        return self.issue in (SchemaIssue.ONLY_LEFT, SchemaIssue.ONLY_RIGHT)


@dataclass(frozen=True, slots=True)
class Total:
    measure: str  # rows, count, sum, length, min or max
    column: str | None
    left: int | Decimal | str | None
    right: int | Decimal | str | None
    equal: bool

    @property
    def title(self) -> str:
        return self.measure if self.column is None else f"{self.measure} of {self.column}"


@dataclass(frozen=True, slots=True)
class GroupDifference:
    group: Values
    totals: tuple[Total, ...]  # those that differ


@dataclass(frozen=True, slots=True)
class Groups:
    columns: tuple[str, ...]
    count: int
    different: int
    examples: tuple[GroupDifference, ...]


@dataclass(frozen=True, slots=True)
class Example:
    key: Values
    left: str | None
    right: str | None


@dataclass(frozen=True, slots=True)
class CauseCount:
    cause: Cause
    count: int
    examples: tuple[Example, ...]
    detail: str | None = None


@dataclass(frozen=True, slots=True)
class SourceLine:
    job: str
    file: str
    line: int  # 0 for a feed
    text: str = ""

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return place if self.file == self.job else f"{place} ({self.job})"


@dataclass(frozen=True, slots=True)
class Unmatchable:
    """A column whose values differ between any two runs."""

    column: str
    reason: str
    made_at: SourceLine

    def __str__(self) -> str:
        return f"{self.column} can never match: {self.reason} ({self.made_at})"


@dataclass(frozen=True, slots=True)
class Slices:
    column: str
    agreed: int  # by their aggregates; their rows were not compared
    fetched: int
    unfetched: int  # their aggregates differ, but there were too many
    rows: int  # in those that were fetched

    def __str__(self) -> str:
        words = [f"aggregates agree in {counted(self.agreed, 'slice')} of {self.column}"]
        if self.fetched:
            words.append(f"{counted(self.rows, 'row')} of {self.fetched:,} others were fetched")
        if self.unfetched:
            words.append(f"{self.unfetched:,} more differ and were not fetched")
        return "; ".join(words)


@dataclass(frozen=True, slots=True)
class ColumnDifference:
    name: str
    causes: tuple[CauseCount, ...]
    writers: tuple[SourceLine, ...] = ()

    @property
    def changed(self) -> int:
        return sum(cause.count for cause in self.causes)


@dataclass(frozen=True, slots=True)
class Absorbed:
    """The differences that one tolerance accepted."""

    column: str
    rule: str
    count: int
    largest: str | None = None
    net: str | None = None  # the sum of right minus left
    examples: tuple[Example, ...] = ()


@dataclass(frozen=True, slots=True)
class UnmatchedRow:
    values: Values
    copies: int
    is_duplicate: bool  # the other side has its key, or without a key the row, fewer times


@dataclass(frozen=True, slots=True)
class RowCounts:
    left: int
    right: int
    only_left: int
    only_right: int
    changed: int
    duplicate_count: int  # those of only_left and only_right that are duplicates

    @property
    def different(self) -> int:
        return self.only_left + self.only_right + self.changed

    @property
    def matched(self) -> int:
        return self.left - self.only_left - self.changed


@dataclass(frozen=True, slots=True)
class Comparison:
    name: str
    left: str
    right: str
    level: Level
    keys: tuple[str, ...]
    compared: tuple[str, ...]
    schema: tuple[SchemaDifference, ...]
    ignored: tuple[str, ...] = ()
    masked: tuple[str, ...] = ()  # under each side's name
    filters: tuple[str, ...] = ()
    business_date: dt.date | None = None
    in_warehouse: bool = False
    totals: tuple[Total, ...] = ()
    groups: Groups | None = None
    rows: RowCounts | None = None  # at the level of slices, the differences in those fetched
    slices: Slices | None = None
    columns: tuple[ColumnDifference, ...] = ()  # those that differ
    only_left: tuple[UnmatchedRow, ...] = ()
    only_right: tuple[UnmatchedRow, ...] = ()
    absorbed: tuple[Absorbed, ...] = ()
    notes: tuple[str, ...] = ()
    right_names: tuple[str, ...] = ()  # of the compared columns
    writers: tuple[SourceLine, ...] = ()  # of the right's rows, where some are missing or extra
    unmatchable: tuple[Unmatchable, ...] = ()

    def right_name(self, column: str) -> str:
        return self.right_names[self.compared.index(column)]

    @property
    def compared_every_row(self) -> bool:
        return self.level is Level.ROWS

    @property
    def equal(self) -> bool:
        """Whether the sides agree at the level that was asked for."""
        return not self._faults()

    @property
    def tolerated(self) -> int:
        return sum(each.count for each in self.absorbed)

    @property
    def proven(self) -> Level | None:
        """The deepest level at which the sides are shown to agree, if they are equal."""
        return self.level if self.equal else None

    @property
    def summary(self) -> str:
        if faults := self._faults():
            return ("at least " if self.slices else "") + ", ".join(faults)
        if self.slices:
            return "slices agree; not every row was compared"
        if self.rows is None:
            what = {Level.SCHEMA: "schemas", Level.TOTALS: "totals"}.get(self.level, "group totals")
            return f"{what} agree; rows were not compared"
        if not self.rows.left:
            return "both sides have no rows"
        within = f", {counted(self.tolerated, 'value')} within tolerance" if self.tolerated else ""
        return f"{counted(self.rows.left, 'row')} equal{within}"

    def to_pandas(self) -> pd.DataFrame:
        """One row for each finding and example: the same table as the CSV report."""
        return findings_frame(self.findings())

    def findings(self) -> Iterator[FindingRow]:
        finding = partial(FindingRow, self.name, str(self.business_date or "") or None)
        verdict = f"equal_{self.level}" if self.equal else "different"
        yield finding("verdict", cause=verdict, left=self.left, right=self.right)
        for each in self.schema:
            yield finding("schema", each.column, each.issue.value, left=each.left, right=each.right)
        for never in self.unmatchable:
            yield finding("unmatchable", never.column, never.reason, written_at=str(never.made_at))
        yield from self._total_findings(finding)
        yield from self._value_findings(finding)
        if self.rows is not None:
            for side, count, rows in (
                ("left", self.rows.only_left, self.only_left),
                ("right", self.rows.only_right, self.only_right),
            ):
                for row in rows:
                    cause = "duplicate_count" if row.is_duplicate else None
                    values = named_values(self.compared, row.values)
                    yield finding(f"only_{side}", None, cause, count, values)
                if count and not rows:
                    yield finding(f"only_{side}", rows=count)

    def _total_findings(self, finding: partial[FindingRow]) -> Iterator[FindingRow]:
        of_groups = [
            (named_values(self.groups.columns, each.group), each.totals)
            for each in (self.groups.examples if self.groups else ())
            if self.groups
        ]
        for group, totals in [(None, self.totals), *of_groups]:
            for total in totals:
                if not total.equal:
                    figures = figure_text(total.left), figure_text(total.right)
                    kind = "group" if group else "total"
                    yield finding(kind, total.column, total.measure, None, group, *figures)

    def _value_findings(self, finding: partial[FindingRow]) -> Iterator[FindingRow]:
        changed = [
            (
                finding(
                    "changed",
                    column.name,
                    each.cause.value,
                    each.count,
                    written_at="; ".join(map(str, column.writers)) or None,
                ),
                each.examples,
            )
            for column in self.columns
            for each in column.causes
        ]
        absorbed = [
            (finding("tolerated", a.column, a.rule, a.count), a.examples) for a in self.absorbed
        ]
        for counts, examples in [*changed, *absorbed]:
            if not examples:
                yield counts
            for each in examples:
                key = named_values(self.keys, each.key)
                yield counts._replace(key=key, left=each.left, right=each.right)

    def _faults(self) -> list[str]:
        missing = sum(each.is_missing_column for each in self.schema)
        counts = [(missing, "column", "on one side only")]
        if self.rows is not None:
            counts += [
                (self.rows.changed, "row", "changed"),
                (self.rows.only_left, "row", "only on the left"),
                (self.rows.only_right, "row", "only on the right"),
            ]
            if self.slices:
                counts.append((self.slices.unfetched, "slice", "different but not fetched"))
                if not any(count for count, _, _ in counts):  # as when a side changed meanwhile
                    counts.append(
                        (abs(self.rows.left - self.rows.right), "row", "on one side only")
                    )
        elif self.level is Level.SCHEMA:
            counts.append((len(self.schema) - missing, "difference", "of type or nullability"))
        else:
            counts.append((sum(not total.equal for total in self.totals), "total", "different"))
            counts.append((self.groups.different if self.groups else 0, "group", "different"))
        return [f"{counted(count, noun)} {state}" for count, noun, state in counts if count]


class FindingRow(NamedTuple):
    """One example of a difference. `rows` counts all of its kind, column and cause."""

    table: str
    business_date: str | None
    kind: str
    column: str | None = None
    cause: str | None = None
    rows: int | None = None
    key: str | None = None
    left: str | None = None
    right: str | None = None
    written_at: str | None = None


def findings_frame(rows: Iterable[FindingRow]) -> pd.DataFrame:
    require_extra("pandas", "pandas")
    import pandas as pd

    return pd.DataFrame(list(rows), columns=FindingRow._fields).astype({"rows": "Int64"})


def findings_csv(rows: Iterable[FindingRow]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(FindingRow._fields)
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run such text as a formula; an apostrophe keeps it text."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
