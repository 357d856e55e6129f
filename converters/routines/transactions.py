"""A routine's statements, inside the transaction that Teradata would give them.

The caller may have one open, which only BigQuery knows, so the support procedures ask it.
"""

from __future__ import annotations

from collections.abc import Sequence

from converters.codes import ScriptCode
from converters.googlesql.tree import Code, Node, Prose, When
from converters.routines.scope import RoutineScope
from converters.statements.codes import TeradataError
from converters.statements.converted import ConvertedStatement
from converters.statements.converted import StatementKind as Kind
from converters.statements.transactions import (
    BEGIN,
    COMMIT,
    COMMITTED_FIRST,
    NOT_UNDONE,
    UNDO,
    aborting,
    wrong_mode,
)

DEPTH = "lz_depth"
_BEGIN, _END, _TRACK, _COMMIT_WORK = (
    Code(f"CALL lz.{name}({DEPTH})")
    for name in ("begin_transaction", "end_transaction", "track_transaction", "commit_work")
)


def as_request(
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


def main_nodes(statement: ConvertedStatement, place: RoutineScope) -> list[Node]:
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
