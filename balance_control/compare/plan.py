"""Match the two sides' columns, and check the options against them before any row is read."""

from __future__ import annotations

import re
import zoneinfo
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches

from balance_control.compare.columns import Family, SideColumn
from balance_control.compare.options import Cause, CompareOptions, Filter, Level, Tolerance
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.results import MASK, SchemaDifference, SchemaIssue
from balance_control.compare.sides import Side
from lz_core.errors import LzError
from lz_core.wording import first_few

# A column's position on the left and on the right; None where that side lacks it.
Slot = tuple[int | None, int | None]


@dataclass(frozen=True, slots=True)
class RowFilter:
    condition: Filter
    pair: Pair  # a column with itself, if only one side has it
    sides: tuple[Which, ...]

    def __str__(self) -> str:
        condition = self.condition
        return str(replace(condition, value=MASK) if self.pair.is_sensitive else condition)


@dataclass(frozen=True, slots=True)
class ComparisonPlan:
    sides: tuple[Side, Side]
    options: CompareOptions
    pairs: tuple[Pair, ...]
    keys: tuple[Pair, ...]
    groups: tuple[Pair, ...]
    filters: tuple[RowFilter, ...]
    schema: tuple[SchemaDifference, ...]
    ignored: tuple[str, ...]
    masked: tuple[str, ...]
    slice_by: Pair | None

    @property
    def values(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair not in self.keys]


def plan_comparison(left: Side, right: Side, options: CompareOptions) -> ComparisonPlan:
    _check_options(options)
    _check_headers(left, right, options)
    columns = _Columns(left, right, options)
    keys = columns.shared(options.keys, "key")
    groups = columns.shared(options.group_by, "group")
    sliced = columns.shared(filter(None, [options.slice_by]), "slice")
    ignored = columns.ignored(keeping=[*keys, *groups])
    compared = [slot for slot in columns.slots if slot not in ignored]
    pairs = tuple(columns.pair(slot) for slot in compared if None not in slot)
    if not pairs:
        raise LzError(
            f"{left.label} and {right.label} have no column in common to compare: the left has "
            f"{_listed(left)} and the right has {_listed(right)}. Check the header and the "
            "delimiter, or pair columns with --map"
        )
    key_pairs = tuple(map(columns.pair, keys))
    for pair in pairs:
        if pair.tolerance is not None:
            _check_tolerance(pair, pair.tolerance, key_pairs)
    return ComparisonPlan(
        (left, right),
        options,
        pairs,
        key_pairs,
        tuple(map(columns.pair, groups)),
        tuple(map(columns.row_filter, options.filters)),
        tuple(each for slot in compared for each in _schema_differences(*columns.at(slot))),
        tuple(columns.name(slot) for slot in columns.slots if slot in ignored),
        columns.sensitive_names(),
        next(map(columns.pair, sliced), None),
    )


class _Columns:
    def __init__(self, left: Side, right: Side, options: CompareOptions) -> None:
        self._sides = (left, right)
        self._options = options
        self.slots = _match(left, right, options.mapping)
        self._sensitive = {slot for name in options.sensitive for slot in self._find_all(name)}
        self._sensitive |= {s for s in self.slots if any(c and c.is_sensitive for c in self.at(s))}
        self._tolerances: dict[Slot, Tolerance] = {}
        for tolerance in options.tolerances:
            (slot,) = self.shared([tolerance.column], "tolerance")
            if self._tolerances.setdefault(slot, tolerance) != tolerance:
                raise LzError(f"{tolerance.column} has two tolerances: join them with a comma")

    def at(self, slot: Slot) -> tuple[SideColumn | None, SideColumn | None]:
        left, right = (
            None if position is None else side.columns[position]
            for side, position in zip(self._sides, slot, strict=True)
        )
        return left, right

    def name(self, slot: Slot) -> str:
        return next(column.name for column in self.at(slot) if column)

    def shared(self, names: Iterable[str], role: str) -> list[Slot]:
        slots = list(dict.fromkeys(self._find_all(name)[0] for name in names))
        for slot in slots:
            if None in slot:
                side = self._sides[slot.index(None)]
                raise LzError(
                    f"the {role} column {self.name(slot)} is not in {side.label}, which has "
                    f"{_listed(side)}; --map pairs columns whose names differ"
                )
        return slots

    def ignored(self, keeping: list[Slot]) -> set[Slot]:
        named = {slot for name in self._options.ignore for slot in self._find_all(name)}
        for slot in named.intersection(keeping):
            raise LzError(f"{self.name(slot)} is a key or group column, so it cannot be ignored")
        audit = {s for s in self.slots if any(each and each.is_audit for each in self.at(s))}
        return named | audit.difference(keeping)

    def sensitive_names(self) -> tuple[str, ...]:
        return tuple(sorted({c.name for slot in self._sensitive for c in self.at(slot) if c}))

    def pair(self, slot: Slot) -> Pair:
        present = [
            (side.columns[position], position)
            for side, position in zip(self._sides, slot, strict=True)
            if position is not None
        ]
        (left, left_position), (right, right_position) = present[0], present[-1]
        # A side that is all NULL has no type, and must not change how the other is read.
        if left.type_name is None and not left.from_text_file:
            left = replace(right, name=left.name, declared=None, nullable=None)
        elif right.type_name is None and not right.from_text_file:
            right = replace(left, name=right.name, declared=None, nullable=None)
        return Pair(
            (left, right),
            (left_position, right_position),
            self._options.time_zone,
            self._tolerances.get(slot),
            slot in self._sensitive,
        )

    def row_filter(self, condition: Filter) -> RowFilter:
        slot = self._find_all(condition.column)[0]
        sides = tuple(which for which in Which if slot[which] is not None)
        return RowFilter(condition, self.pair(slot), sides)

    def _find_all(self, name: str) -> list[Slot]:
        """The columns that either side calls so, the left's first."""
        for form in (str, _loose):
            found = [
                slot
                for which in Which
                for slot in self.slots
                if (column := self.at(slot)[which]) and form(column.name) == form(name)
            ]
            if found:
                return found
        known = [column.name for side in self._sides for column in side.columns]
        close = get_close_matches(name.lower(), [each.lower() for each in known], 1)
        hint = f"did you mean {close[0]}?" if close else f"the left has {_listed(self._sides[0])}"
        raise LzError(f"neither side has a column named {name!r}; {hint}")


def _loose(name: str) -> str:
    """Headers lose their punctuation when they are read, and BigQuery's names have none."""
    return re.sub(r"[\W_]+", "_", name.casefold()).strip("_") or name


def _match(left: Side, right: Side, mapping: Iterable[tuple[str, str]]) -> list[Slot]:
    partners: dict[int, int] = {}
    for left_name, right_name in mapping:
        first, second = _position(left, left_name), _position(right, right_name)
        if first in partners or second in partners.values():
            raise LzError(f"{left_name}={right_name} maps a column that is already mapped")
        partners[first] = second
    for form in (str, str.casefold, _loose):
        taken = set(partners.values())
        free: dict[str, list[int]] = {}
        for position, column in enumerate(right.columns):
            if position not in taken:
                free.setdefault(form(column.name), []).append(position)
        for position, column in enumerate(left.columns):
            if position not in partners and free.get(form(column.name)):
                partners[position] = free[form(column.name)].pop(0)
    unmatched = sorted(set(range(len(right.columns))) - set(partners.values()))
    return [
        *((position, partners.get(position)) for position in range(len(left.columns))),
        *((None, position) for position in unmatched),
    ]


def _position(side: Side, name: str) -> int:
    for form in (str, _loose):
        for position, column in enumerate(side.columns):
            if form(column.name) == form(name):
                return position
    raise LzError(f"{side.label} has no column named {name!r}; it has {_listed(side)}")


def _listed(side: Side, most: int = 12) -> str:
    return first_few([repr(column.name) for column in side.columns], most)


def _schema_differences(
    left: SideColumn | None, right: SideColumn | None
) -> Iterator[SchemaDifference]:
    if left and right:
        if left.type_name and right.type_name and left.mapped_type != right.mapped_type:
            labels = left.type_label, right.type_label
            if left.type_label == right.type_label:  # one declaration, held in two ways
                labels = left.type_name, right.type_name
            yield SchemaDifference(left.name, SchemaIssue.TYPE, *labels)
        if {left.nullable, right.nullable} == {True, False}:
            words = ["nullable" if column.nullable else "NOT NULL" for column in (left, right)]
            yield SchemaDifference(left.name, SchemaIssue.NULLABILITY, *words)
    elif left:
        yield SchemaDifference(left.name, SchemaIssue.ONLY_LEFT, left.type_label, None)
    elif right:
        yield SchemaDifference(right.name, SchemaIssue.ONLY_RIGHT, None, right.type_label)


def _check_headers(left: Side, right: Side, options: CompareOptions) -> None:
    """A file without a header has a row for its names, which other messages would list."""
    if not (options.sensitive or any(c.is_sensitive for c in (*left.columns, *right.columns))):
        return
    mapped = [name for names in options.mapping for name in names]
    for side, other in ((left, right), (right, left)):
        known = set(map(_loose, (*mapped, *(column.name for column in other.columns))))
        if all(c.from_text_file and _loose(c.name) not in known for c in side.columns):
            raise LzError(
                f"{side.label} has no column of {other.label}. Its first line is withheld, as it "
                "may hold masked values. Check the header and the delimiter, or use --map"
            )


def _check_options(options: CompareOptions) -> None:
    if options.level is Level.GROUPS and not options.group_by:
        raise LzError("the level `groups` needs a column to group by: give --group-by")
    if options.tolerances and not options.level.compares_values:
        raise LzError("tolerances apply to rows, so they need the level `rows`")
    if options.slice_by and options.level is not Level.SLICES:
        raise LzError("a column to slice by needs the level `slices`")
    try:
        if options.time_zone != "UTC":
            zoneinfo.ZoneInfo(options.time_zone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        raise LzError(
            f"{options.time_zone!r} is not a time zone: give a name such as Europe/Berlin"
        ) from None


def _check_tolerance(pair: Pair, tolerance: Tolerance, keys: tuple[Pair, ...]) -> None:
    if not keys:
        raise LzError(f"the tolerance for {pair.name} needs --key, to know which rows to pair")
    if pair in keys:
        raise LzError(f"{pair.name} is a key, and keys must match exactly: it takes no tolerance")
    is_text = pair.family is Family.TEXT
    has_margin = tolerance.absolute is not None or tolerance.percent is not None
    if (
        (has_margin and not (is_text or pair.family.is_number))
        or (tolerance.seconds is not None and not (is_text or pair.family.is_temporal))
        or (tolerance.causes - {Cause.NULL_VS_EMPTY} and not is_text)
    ):
        raise LzError(
            f"the tolerance {tolerance} does not suit {pair.name}: numbers take an amount or a "
            "percentage, dates and times take seconds (2s), and text takes a cause"
        )
