"""ADD RANGE and DROP RANGE. With WITH DELETE, that is how many jobs purge old rows."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from converters.statements.alteration import Alteration
from converters.statements.codes import StatementCode
from converters.statements.context import StatementContext
from converters.statements.identities import remember_identity
from converters.statements.parser import StatementParser
from converters.statements.partition_levels import Level, Span, levels, read_ranges
from converters.statements.partitioning import within
from converters.statements.trees import parse_stored
from lz_core.names import identifier

_RANGE = re.compile(r"RANGE(?:#L(\d+))?")
_DATE = re.compile(r"(?:DATE *)?'(\d{4}-\d\d-\d\d)'(?: *\( *DATE *\))?", re.IGNORECASE)
_OUTCOMES = ("WITH DELETE", "WITH INSERT INTO", "WITH INSERT")


@dataclass(slots=True)
class _Changes:
    """The ranges that a statement drops and adds, by level."""

    dropped: dict[int, Level] = field(default_factory=dict)
    added: dict[int, Level] = field(default_factory=dict)
    is_plain: bool = True  # each dropped range is given by its bounds


def change_ranges(change: Alteration, source: StatementContext) -> None:
    """Read the rest of a MODIFY clause, and delete the rows that it leaves without a partition."""
    parser, found = source.parser, levels(change.table)
    if parser.accept("NOT", "PARTITIONED"):
        change.set_partitioning(None)
    is_new = parser.accept("PARTITION", "BY")
    if is_new:
        change.set_partitioning(parser.skip_to("WITH"))
    changes = _read_changes(parser)
    outcome = parser.accept_phrase(*_OUTCOMES)
    if outcome and (is_new or not changes.is_plain or (changes.dropped and not found)):
        parser.refuse(f"{outcome}, except after DROP RANGE BETWEEN on a table with DDL,")
    if outcome:
        _remove_rows(change, source, changes, saves=outcome != "WITH DELETE")
    if changes.dropped:
        message = f"other outputs that write {change.table.name} still take rows in these ranges"
        source.report(StatementCode.RANGE_DROPPED, message)
    if found and (changes.added or changes.dropped):
        # A definition from other files may be of any age, so it only ever gains ranges.
        dropped = changes.dropped if change.is_current else {}
        texts = [
            _changed(level, dropped.get(n), changes.added.get(n)).written
            for n, level in enumerate(found)
        ]
        change.set_partitioning(f"({', '.join(texts)})" if texts[1:] else texts[0])


def _read_changes(parser: StatementParser) -> _Changes:
    changes, level = _Changes(), 0
    while not parser.at_end and not parser.at_phrase(";", *_OUTCOMES):
        word, named = parser.word, _RANGE.fullmatch(parser.peek())
        parser.advance()
        if word in ("ADD", "DROP") and named:
            parser.advance()
            level = int(named[1]) - 1 if named[1] else level
            has_bounds = parser.accept("BETWEEN")
            changes.is_plain &= word == "ADD" or has_bounds
            if not parser.at("WHERE"):
                side = changes.added if word == "ADD" else changes.dropped
                side[level] = read_ranges(parser, side.get(level, Level()))
        level += word == ","
    return changes


def _remove_rows(
    change: Alteration, source: StatementContext, changes: _Changes, saves: bool
) -> None:
    table, tests = change.table, []
    saved_in = source.table_name() if saves else None
    for n, level in enumerate(levels(table)):
        added = changes.added.get(n, Level())
        if n not in changes.dropped or level.takes_others or added.takes_others:
            continue
        if not level.expression:
            source.parser.refuse("DROP RANGE on a level that is no RANGE_N")
        kept = f" AND NOT ({within(level.expression, added.spans)})" if added.spans else ""
        tests.append(f"({within(level.expression, changes.dropped[n].spans)}){kept}")
    if not tests:
        return
    scope = source.translator.row_scope(table.schema)
    condition = source.translator.condition(parse_stored(" OR ".join(tests)), scope)
    if saved_in is not None:
        source.session.note_targets([saved_in])
        names = ", ".join(map(identifier, table.schema.names))
        change.run(
            f"INSERT INTO {saved_in.sql}\nSELECT {names} FROM {table.name.sql} WHERE {condition}"
        )
    for statement in remember_identity(table, source.session):
        change.run(statement)
    change.run(f"DELETE FROM {table.name.sql} WHERE {condition}")


def _changed(level: Level, dropped: Level | None, added: Level | None) -> Level:
    if not level.spans or not (dropped or added):
        return level
    dropped, added = dropped or Level(), added or Level()
    spans = _combined(level.spans, dropped.spans, added.spans)
    return replace(
        level,
        spans=spans or level.spans,
        takes_others=added.takes_others or (level.takes_others and not dropped.takes_others),
        takes_null=added.takes_null or (level.takes_null and not dropped.takes_null),
    ).rewritten()


def _combined(*sides: tuple[Span, ...]) -> tuple[Span, ...]:
    """Old less dropped plus added. Only spans of dates and integers can be cut and joined."""
    old, dropped, added = map(_numbered, sides)
    if old is None or added is None:
        return tuple(dict.fromkeys((*sides[0], *sides[2])))
    for start, end in dropped or ():
        pieces = (((low, min(high, start - 1)), (max(low, end + 1), high)) for low, high in old)
        old = [(low, high) for pair in pieces for low, high in pair if low <= high]
    joined: list[tuple[int, int]] = []
    for low, high in sorted([*old, *added]):
        if joined and low <= joined[-1][1] + 1:
            joined[-1] = (joined[-1][0], max(high, joined[-1][1]))
        else:
            joined.append((low, high))
    if _DATE.fullmatch(sides[0][0][0]):
        return tuple((_date(low), _date(high)) for low, high in joined)
    return tuple((str(low), str(high)) for low, high in joined)


def _numbered(spans: Iterable[Span]) -> list[tuple[int, int]] | None:
    with suppress(ValueError):
        return [(_number(low), _number(high)) for low, high in spans]
    return None


def _number(bound: str) -> int:
    day = _DATE.fullmatch(bound)
    return dt.date.fromisoformat(day[1]).toordinal() if day else int(bound)


def _date(ordinal: int) -> str:
    return f"DATE '{dt.date.fromordinal(ordinal)}'"
