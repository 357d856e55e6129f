"""The SQL statements of a routine, with their status and the transaction around them.

The caller may have one open, which only BigQuery knows, so the support procedures ask it.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from converters.catalog import RoutineKind
from converters.codes import ScriptCode
from converters.googlesql.tree import Code, Node, Prose, When
from converters.job import Statement
from converters.routine_codes import RoutineCode, invalid, unsupported
from converters.routines import handlers, status
from converters.routines.calls import MACRO_COUNT, WANTED, nested_call
from converters.routines.scope import RoutineScope
from converters.routines.status import DEPTH, SafeCode
from converters.statements.codes import TeradataError
from converters.statements.context import ConvertedStatement, StatementKind
from converters.statements.context import StatementKind as Kind
from converters.statements.session_statements import (
    BEGIN,
    COMMIT,
    COMMITTED_FIRST,
    NOT_UNDONE,
    UNDO,
    aborting,
    counting,
    wrong_mode,
)

_SEARCHED = (StatementKind.UPDATE, StatementKind.DELETE)
_BEGIN, _END, _TRACK, _COMMIT_WORK = (
    Code(f"CALL lz.{name}({DEPTH})")
    for name in ("begin_transaction", "end_transaction", "track_transaction", "commit_work")
)


@dataclass(frozen=True, slots=True)
class Part:
    """One statement of a request. SELECT INTO brings its own nodes."""

    converted: ConvertedStatement
    heading: tuple[Node, ...] = ()
    nodes: tuple[Node, ...] | None = None
    is_searched: bool = False  # finding no row is a condition
    finish: Callable[[list[Node]], list[Node]] = list


def sql_part(statement: Statement, place: RoutineScope) -> Part:
    conversion, source = place.conversion, place.source(statement)
    parser, is_macro = source.parser, conversion.routine.kind is RoutineKind.MACRO
    parser.skip_to("WHERE")
    has_where = parser.at("WHERE")
    if parser.at("WHERE", "CURRENT", "OF"):
        raise unsupported("WHERE CURRENT OF", statement.line)
    parser.rewind(0)
    volatile = dict(source.session.volatile)
    if parser.at("CALL") or parser.at_phrase("EXEC", "EXECUTE"):
        converted = nested_call(source)
    else:
        converted = conversion.convert(statement.text, statement.line, source.session)
    # A DROP may be skipped, or come in a handler, and the name stays a volatile table's.
    source.session.volatile |= volatile | source.session.volatile
    if converted.kind is StatementKind.QUERY and not is_macro:
        raise invalid("a SELECT in a procedure needs INTO, or a cursor", statement.line)
    conversion.created += converted.creates
    if not place.handlers_entered:
        conversion.created = [name for name in conversion.created if name not in converted.drops]
    before, after = conversion.session, source.session
    if (before.settings, before.database) != (after.settings, after.database):
        raise unsupported("changing the session from inside a routine", statement.line)
    return Part(converted, is_searched=has_where and converted.kind in _SEARCHED and not is_macro)


def request(parts: Sequence[Part], place: RoutineScope) -> list[Node]:
    if not parts:
        return []
    last, nodes = parts[-1], list[Node]()
    missed = _when_no_rows(last, place)
    for part in parts:
        converted = part.converted
        main = _main_nodes(converted, place) if part.nodes is None else [*part.nodes]
        if part is last and part.nodes is None:
            read = place.status_read | ({status.COUNT} if missed else set())
            is_macro = place.conversion.routine.kind is RoutineKind.MACRO
            count = converted.activity_count
            main += _macro_count(converted) if is_macro else status.succeeded(read, count)
        own = [*map(Code, converted.before), *main, *map(Code, converted.after)]
        nodes += [*part.heading, *part.finish(own), *([Prose()] * (part is not last))]
    return _as_request(nodes, [part.converted for part in parts], place) + missed


def _when_no_rows(part: Part, place: RoutineScope) -> list[Node]:
    if not part.is_searched:
        return []
    if handlers.completion_handler(handlers.NO_DATA, place):
        message = "if this statement finds no row, the NOT FOUND handler runs"
        place.conversion.session.report(RoutineCode.NO_ROWS_CHANGED, place.line, message)
    elif not place.status_read - {status.COUNT}:
        return []
    return [When(f"{status.COUNT} = 0", tuple(handlers.no_data(place)))]


def _macro_count(statement: ConvertedStatement) -> list[Node]:
    """Counting a query's rows runs it again, so that waits until the caller asks."""
    if statement.kind is StatementKind.CALL and statement.activity_count == MACRO_COUNT:
        return []
    nodes = counting(statement, MACRO_COUNT, lambda count: SafeCode(f"SET {MACRO_COUNT} = {count}"))
    is_query = statement.kind is StatementKind.QUERY and statement.main is not None
    return [When(f"{MACRO_COUNT} = {WANTED}", tuple(nodes))] if is_query else nodes


def _as_request(
    nodes: list[Node], statements: Sequence[ConvertedStatement], place: RoutineScope
) -> list[Node]:
    """`nodes` are the statements, which succeed or fail together."""
    conversion = place.conversion
    writes = [each for each in statements if each.kind.writes_rows]
    conversion.on_commit |= dict.fromkeys(text for each in statements for text in each.on_commit)
    if any(each.kind is Kind.DDL for each in statements):
        nodes = _outside_transaction(nodes, place)
    elif writes and conversion.is_ansi:
        if len([each for each in statements if not each.kind.is_boundary]) > 1:
            _differs(NOT_UNDONE, place)
        nodes = [_BEGIN, *nodes]
    elif writes and (len(statements) > 1 or writes[0].needs_transaction):
        nodes = [_BEGIN, *nodes, _END]
    if conversion.on_commit and any(each.on_commit or each.kind.is_boundary for each in statements):
        nodes += [_TRACK, When(f"{DEPTH} = 0", tuple(map(Code, conversion.on_commit)))]
    return nodes


def _main_nodes(statement: ConvertedStatement, place: RoutineScope) -> list[Node]:
    is_ansi = place.conversion.is_ansi
    if message := wrong_mode(statement.kind, is_ansi):
        raise TeradataError(3706, f"Syntax error: {message}; the site's mode is set in lz.yaml.")
    match statement.kind:
        case Kind.BEGIN_TRANSACTION:
            return [_BEGIN]
        case Kind.END_TRANSACTION:
            return [_END]
        case Kind.COMMIT:
            return [_COMMIT_WORK]
        case Kind.ROLLBACK:
            return aborting(statement, [UNDO] * is_ansi)
    return [*map(Prose, statement.comments), Code(statement.sql)] if statement.sql else []


def _outside_transaction(nodes: list[Node], place: RoutineScope) -> list[Node]:
    conversion = place.conversion
    if not conversion.is_ansi and not conversion.has_explicit_transactions:
        return nodes
    _differs(COMMITTED_FIRST, place)
    if conversion.is_ansi:
        return [_COMMIT_WORK, *nodes]
    is_open = f"{DEPTH} > 0"
    return [_TRACK, When(is_open, (COMMIT,)), *nodes, When(is_open, (BEGIN,))]


def _differs(message: str, place: RoutineScope) -> None:
    place.conversion.session.report(ScriptCode.TRANSACTION_DIFFERS, place.line, message)
