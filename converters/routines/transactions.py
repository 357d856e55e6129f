"""A routine's statements, inside the transaction that Teradata would give them.

The caller may have one open, which only BigQuery knows, so the support procedures ask it.
"""

from __future__ import annotations

from collections.abc import Sequence

from converters.codes import ScriptCode
from converters.googlesql.tree import Code, Node, Prose, When
from converters.routines.scope import RoutineScope
from converters.statements.codes import TeradataError, error_text
from converters.statements.converted import ConvertedStatement
from converters.statements.converted import StatementKind as Kind

DEPTH = "lz_depth"
WRITES = (Kind.INSERT, Kind.UPDATE, Kind.DELETE, Kind.MERGE)
MARKS = (Kind.BEGIN_TRANSACTION, Kind.END_TRANSACTION, Kind.COMMIT)
_BEGIN, _END, _TRACK, _COMMIT = (
    Code(f"CALL lz.{name}({DEPTH})")
    for name in ("begin_transaction", "end_transaction", "track_transaction", "commit_work")
)


def raising(code: int, message: str) -> Code:
    return Code(f"RAISE USING MESSAGE = {error_text(code, message)}")


def as_request(
    nodes: list[Node], statements: Sequence[ConvertedStatement], place: RoutineScope
) -> list[Node]:
    """`nodes` are the statements, which succeed or fail together."""
    conversion = place.conversion
    writes = [each for each in statements if each.kind in WRITES]
    conversion.on_commit |= dict.fromkeys(text for each in statements for text in each.on_commit)
    if any(each.kind is Kind.DDL for each in statements):
        nodes = _outside_transaction(nodes, place)
    elif writes and conversion.is_ansi:
        if len([each for each in statements if each.kind not in MARKS]) > 1:
            _differs("a failure in this request does not undo its earlier statements", place)
        nodes = [_BEGIN, *nodes]
    elif writes and (len(statements) > 1 or writes[0].needs_transaction):
        nodes = [_BEGIN, *nodes, _END]
    if conversion.on_commit and any(each.on_commit or each.kind in MARKS for each in statements):
        nodes += [_TRACK, When(f"{DEPTH} = 0", tuple(map(Code, conversion.on_commit)))]
    return nodes


def main_nodes(statement: ConvertedStatement, place: RoutineScope) -> list[Node]:
    is_ansi = place.conversion.is_ansi
    match statement.kind:
        case Kind.BEGIN_TRANSACTION | Kind.END_TRANSACTION if is_ansi:
            raise _wrong_mode("BT and ET are not allowed in an ANSI session")
        case Kind.COMMIT if not is_ansi:
            raise _wrong_mode("COMMIT WORK is not allowed in a Teradata-mode session")
        case Kind.BEGIN_TRANSACTION:
            return [_BEGIN]
        case Kind.END_TRANSACTION:
            return [_END]
        case Kind.COMMIT:
            return [_COMMIT]
        case Kind.ROLLBACK:
            message = statement.message
            failure = raising(
                3513 if message else 3514, message or "User-generated transaction ABORT."
            )
            nodes = (*([Code("CALL lz.roll_back()")] * is_ansi), failure)
            return [When(statement.condition, nodes)] if statement.condition else [*nodes]
    return [*map(Prose, statement.comments), Code(statement.sql)] if statement.sql else []


def _outside_transaction(nodes: list[Node], place: RoutineScope) -> list[Node]:
    conversion = place.conversion
    if not conversion.is_ansi and not conversion.has_explicit_transactions:
        return nodes
    _differs("BigQuery allows no DDL in a transaction, so earlier work is committed first", place)
    if conversion.is_ansi:
        return [_COMMIT, *nodes]
    is_open = f"{DEPTH} > 0"
    commit, begin = Code("COMMIT TRANSACTION"), Code("BEGIN TRANSACTION")
    return [_TRACK, When(is_open, (commit,)), *nodes, When(is_open, (begin,))]


def _wrong_mode(message: str) -> TeradataError:
    return TeradataError(3706, f"Syntax error: {message}; the site's mode is set in lz.yaml.")


def _differs(message: str, place: RoutineScope) -> None:
    place.conversion.session.report(ScriptCode.TRANSACTION_DIFFERS, place.line, message)
