"""How a snapshot's columns differ from those before it, and whether the feed allows that."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from landing_zone.policies import FeedPolicy, Rule
from lz_core.schema import Column, Schema
from lz_core.types import ColumnType, TypeKind

_MOST_SECOND_DIGITS = 6


class ChangeKind(StrEnum):
    ADDED = "added"
    DROPPED = "dropped"
    WIDENED = "widened"  # the new type holds every value of the old
    NARROWED = "narrowed"  # the old holds every value of the new
    RETYPED = "retyped"  # neither does


@dataclass(frozen=True, slots=True)
class Change:
    column: str
    kind: ChangeKind
    before: str | None
    after: str | None

    def __str__(self) -> str:
        if self.before and self.after:
            return f"column {self.column} was {self.kind} from {self.before} to {self.after}"
        return f"column {self.column} was {self.kind}"

    def is_refused(self, policy: FeedPolicy) -> bool:
        rules = policy.drift
        match self.kind:
            case ChangeKind.ADDED if rules.added is None:
                # Nobody has yet said that it is not sensitive.
                return policy.protects and policy.method(self.column) is None
            case ChangeKind.ADDED:
                return rules.added is Rule.REFUSE
            case ChangeKind.DROPPED:
                return rules.dropped is Rule.REFUSE
            case ChangeKind.WIDENED:
                return rules.widened is Rule.REFUSE
        return rules.narrowed is Rule.REFUSE


def changes(before: Schema, after: Schema) -> Iterator[Change]:
    """The order of columns, and the letter case of their names, are no change."""
    for column in after.columns:
        old = before.find(column.name)
        if old is None:
            yield Change(column.name, ChangeKind.ADDED, None, _spelled(column))
        elif _spelled(old) != _spelled(column):
            yield Change(column.name, _kind(old, column), _spelled(old), _spelled(column))
    for column in before.columns:
        if after.find(column.name) is None:
            yield Change(column.name, ChangeKind.DROPPED, _spelled(column), None)


def _spelled(column: Column) -> str:
    return f"{column.type}{'' if column.nullable else ' NOT NULL'}"


def _kind(old: Column, new: Column) -> ChangeKind:
    if _holds(new.type, old.type) and new.nullable >= old.nullable:
        return ChangeKind.WIDENED
    if _holds(old.type, new.type) and old.nullable >= new.nullable:
        return ChangeKind.NARROWED
    return ChangeKind.RETYPED


def _holds(wide: ColumnType, narrow: ColumnType) -> bool:
    if (wide.is_text and narrow.is_text) or (wide.is_bytes and narrow.is_bytes):
        return wide.length is None or (narrow.length is not None and narrow.length <= wide.length)
    if all(each.is_integer or each.is_decimal for each in (wide, narrow)):
        (highest, scale), (other_highest, other_scale) = _extent(wide), _extent(narrow)
        return highest >= other_highest and scale >= other_scale
    if wide.kind is TypeKind.TIMESTAMP and narrow.kind is TypeKind.DATE:
        return not wide.with_time_zone
    return replace(wide, scale=None) == replace(narrow, scale=None) and (
        _second_digits(wide) >= _second_digits(narrow)
    )


def _extent(number: ColumnType) -> tuple[int, int]:
    """The highest whole part, and the decimal places."""
    if number.is_integer:
        return number.integer_range[1], 0
    precision, scale = number.digits
    return 10 ** (precision - scale) - 1, scale


def _second_digits(column_type: ColumnType) -> int:
    return _MOST_SECOND_DIGITS if column_type.scale is None else column_type.scale
