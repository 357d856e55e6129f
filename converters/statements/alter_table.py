"""ALTER TABLE, with its ADD RANGE and DROP RANGE, and CREATE and DROP INDEX."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from converters.catalog import Check, ForeignKey, Index, Table
from converters.statements.alter_columns import (
    Alteration,
    add_column,
    check_columns,
    drop_column,
    rename_column,
)
from converters.statements.bigquery_table import constraint_name, foreign_key_clause
from converters.statements.codes import StatementCode
from converters.statements.context import ConvertedStatement, StatementContext
from converters.statements.dml_grammar import parse_stored
from converters.statements.no_ops import tuning_note
from converters.statements.parser import StatementParser
from converters.statements.partitioning import Level, Span, levels, read_ranges, within
from converters.statements.rows import remember_identity
from converters.statements.table_grammar import (
    CONSTRAINT_STARTS,
    read_index,
    read_reference,
    skip_storage_option,
    spelled,
    with_constraint,
)
from lz_core.names import column_name, identifier

_RANGE = re.compile(r"RANGE(?:#L(\d+))?")
_DATE = re.compile(r"(?:DATE *)?'(\d{4}-\d\d-\d\d)'(?: *\( *DATE *\))?", re.IGNORECASE)
_OUTCOMES = ("WITH DELETE", "WITH INSERT INTO", "WITH INSERT")


def convert_alter_table(source: StatementContext) -> ConvertedStatement:
    parser = source.parser
    parser.expect("ALTER", "TABLE")
    change = Alteration(source.table_name(), source)
    while not (parser.at_end or parser.at(";")):
        parser.accept(",")
        _apply_action(change, source)
    parser.finish()
    return change.converted()


def convert_create_index(source: StatementContext) -> ConvertedStatement:
    parser, unique = source.parser, []
    parser.expect("CREATE")
    while not parser.accept("ON"):
        is_unique = parser.expect_phrase("UNIQUE INDEX", "INDEX") == "UNIQUE INDEX"
        index = read_index(parser, is_unique)
        unique += [index] * is_unique
        parser.accept(",")
    parser.accept("TEMPORARY")
    name = source.table_name()
    parser.finish()
    if not unique:
        return tuning_note(source, "an index that is not unique", name)
    change = Alteration(name, source)
    change.set_rules(replace(change.table, unique_indexes=(*change.table.unique_indexes, *unique)))
    return change.converted()


def convert_drop_index(source: StatementContext) -> ConvertedStatement:
    parser = source.parser
    parser.expect("DROP", "INDEX")
    dropped = (
        read_index(parser, True) if parser.word in ("(", "ALL") else Index((), True, parser.name())
    )
    parser.expect("ON")
    parser.accept("TEMPORARY")
    change = Alteration(source.table_name(), source)
    parser.finish()
    _drop_indexes(
        change,
        lambda index: (
            _same(index.name, dropped.name) or _same_columns(index.columns, dropped.columns)
        ),
    )
    return change.converted()


def _apply_action(change: Alteration, source: StatementContext) -> None:
    parser = source.parser
    changes_check = parser.peek() in ("CHECK", "CONSTRAINT") or parser.peek(2) == "CHECK"
    if parser.at_phrase("ADD RANGE", "DROP RANGE", "MODIFY") and not changes_check:
        _modify_layout(change, source)
    elif parser.accept("ADD"):
        _add(change, source)
    elif parser.accept("DROP"):
        _drop(change, source)
    elif parser.accept("MODIFY"):
        _replace_check(change, source)
    elif parser.accept("RENAME"):
        parser.accept("COLUMN")
        old = parser.name()
        parser.expect_phrase("TO", "AS")
        rename_column(change, old, column_name(parser.name()))
    elif parser.accept_phrase("REVALIDATE", "SET DOWN", "RESET DOWN"):
        parser.skip_to()
    else:
        skip_storage_option(parser)


def _add(change: Alteration, source: StatementContext) -> None:
    parser, before = source.parser, change.table
    if not parser.at_phrase(*CONSTRAINT_STARTS):
        parser.accept("COLUMN")
        add_column(change, parser.name())
        return
    extended = with_constraint(before, parser, source.session)
    change.set_rules(replace(extended, primary_key=before.primary_key))
    if extended.foreign_keys != before.foreign_keys and change.is_known_and_permanent:
        key = extended.foreign_keys[-1]
        key = replace(key, columns=spelled(before, key.columns))
        if declared := foreign_key_clause(key, change.table, source):
            change.alter(f"ADD CONSTRAINT IF NOT EXISTS {constraint_name(key)} {declared}")


def _replace_check(change: Alteration, source: StatementContext) -> None:
    start = source.parser.position
    _drop(change, source)
    source.parser.rewind(start)
    _add(change, source)


def _drop(change: Alteration, source: StatementContext) -> None:
    parser, table = source.parser, change.table
    if parser.accept("CONSTRAINT"):
        name = parser.name()
        _drop_checks(change, lambda check: _same(check.name, name))
        _drop_indexes(change, lambda index: _same(index.name, name))
        _drop_foreign_keys(change, lambda key: _same(key.name, name))
        parser.skip_to(",")
    elif parser.accept("FOREIGN", "KEY"):
        named = read_reference(parser.names(), parser, source.session)
        _drop_foreign_keys(
            change,
            lambda key: key.parent == named.parent and _same_columns(key.columns, named.columns),
        )
    elif parser.accept("CHECK"):
        _drop_checks(change, lambda check: check.name is None and len(check_columns(check)) != 1)
        parser.skip_to(",")
    elif parser.accept("INCONSISTENT", "REFERENCES"):
        _drop_foreign_keys(change, lambda key: key.parent in source.session.dropped)
    else:
        parser.accept("COLUMN")
        name = parser.name()
        if parser.accept("CHECK"):
            _drop_checks(
                change, lambda c: c.name is None and check_columns(c) == {column_name(name).lower()}
            )
            parser.skip_to(",")
        elif parser.accept("IDENTITY"):
            change.set_columns(replace(table, identity=None), name)
        else:
            drop_column(change, name)


def _drop_checks(change: Alteration, matches: Callable[[Check], bool]) -> None:
    kept = tuple(check for check in change.table.checks if not matches(check))
    change.set_rules(replace(change.table, checks=kept))


def _drop_indexes(change: Alteration, matches: Callable[[Index], bool]) -> None:
    table = change.table
    kept = tuple(index for index in table.unique_indexes if not matches(index))
    table = replace(table, unique_indexes=kept)
    change.set_rules(_without_lost_key(table))


def _drop_foreign_keys(change: Alteration, matches: Callable[[ForeignKey], bool]) -> None:
    keys = change.table.foreign_keys
    for key in filter(matches, keys if change.is_known_and_permanent else ()):
        change.alter(f"DROP CONSTRAINT IF EXISTS {constraint_name(key)}")
    change.set_rules(replace(change.table, foreign_keys=tuple(k for k in keys if not matches(k))))


def _without_lost_key(table: Table) -> Table:
    is_kept = any(index.columns == table.primary_key for index in table.unique_keys)
    return table if is_kept else replace(table, primary_key=())


def _modify_layout(change: Alteration, source: StatementContext) -> None:
    """A new primary index can change what is unique, and dropped ranges can take rows with them."""
    parser, table = source.parser, change.table
    parser.accept("MODIFY")
    uniqueness = parser.accept_phrase("NOT UNIQUE", "UNIQUE")
    if parser.accept_phrase("NO PRIMARY INDEX", "NO PRIMARY"):
        change.set_rules(_without_lost_key(replace(table, primary_index=None)))
    elif parser.accept_phrase("PRIMARY AMP INDEX", "PRIMARY INDEX", "PRIMARY"):
        index = table.primary_index or Index(())
        if parser.peek() == "(" and parser.word != "BY":
            parser.name()
        columns = parser.names() if parser.at("(") else index.columns
        unique = index.unique if uniqueness is None else uniqueness == "UNIQUE"
        changed = replace(table, primary_index=replace(index, columns=columns, unique=unique))
        change.set_rules(_without_lost_key(changed))
    _change_ranges(change, source)
    message = f"the partitioning and clustering of {table.name} stay as they were created"
    source.report(StatementCode.PARTITIONING_CHANGED, message)


def _same(name: str | None, other: str | None) -> bool:
    return name is not None and other is not None and name.lower() == other.lower()


def _same_columns(names: tuple[str, ...], others: tuple[str, ...]) -> bool:
    return {name.lower() for name in names} == {column_name(name).lower() for name in others}


@dataclass(slots=True)
class _Changes:
    """The ranges that a statement drops and adds, by level."""

    dropped: dict[int, Level] = field(default_factory=dict)
    added: dict[int, Level] = field(default_factory=dict)
    is_plain: bool = True  # each dropped range is given by its bounds


def _change_ranges(change: Alteration, source: StatementContext) -> None:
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
