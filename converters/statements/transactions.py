"""The statements that begin and end transactions, and what scripts and routines make of them alike.

A script knows where a transaction is open, and a routine must ask, so each has its own writer.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from sqlglot import exp

from converters.googlesql.layout import bracketed, select, subquery
from converters.googlesql.tree import Code, Loop, Node, Raise, When
from converters.sql.grammar.nodes import Call, Select, WholeQuery
from converters.statements.codes import error_text
from converters.statements.context import StatementContext
from converters.statements.converted import ConvertedStatement, StatementKind
from converters.statements.trees import has_aggregate

_BOUNDARIES = {
    "BT": StatementKind.BEGIN_TRANSACTION,
    "BEGIN TRANSACTION": StatementKind.BEGIN_TRANSACTION,
    "ET": StatementKind.END_TRANSACTION,
    "END TRANSACTION": StatementKind.END_TRANSACTION,
    "COMMIT": StatementKind.COMMIT,
}
BOUNDARY_STARTS = tuple(_BOUNDARIES)
BEGIN, COMMIT = Code("BEGIN TRANSACTION"), Code("COMMIT TRANSACTION")
UNDO = Code("CALL lz.roll_back()")
# Where BigQuery's transaction differs from Teradata's.
NOT_UNDONE = "a failure in this request does not undo its earlier statements"
COMMITTED_FIRST = "BigQuery allows no DDL in a transaction, so earlier work is committed first"


def convert_boundary(source: StatementContext) -> ConvertedStatement:
    parser = source.parser
    kind = _BOUNDARIES[parser.expect_phrase(*BOUNDARY_STARTS)]
    parser.accept("WORK")
    parser.accept("RELEASE")
    parser.finish()
    return ConvertedStatement(kind)


def convert_abort(source: StatementContext) -> ConvertedStatement:
    parser = source.parser
    parser.expect_phrase("ABORT", "ROLLBACK")
    parser.accept("WORK")
    message = parser.string() if parser.at_string else None
    tables = parser.separated(parser.table_reference) if parser.accept("FROM") else []
    tree = parser.expression() if parser.accept("WHERE") else None
    parser.finish()
    condition = None if tree is None else _condition(tables, tree, source)
    return ConvertedStatement(StatementKind.ROLLBACK, condition=condition, message=message)


def _condition(tables: list[exp.Expr], tree: exp.Expr, source: StatementContext) -> str:
    """True if any row satisfies it, or the rows together do where it has an aggregate."""
    translator = source.translator
    if has_aggregate(tree):
        count = Call(this="COUNT", expressions=[exp.Literal.number(1)])
        totals = Select(expressions=[count], tables=tables, having=tree)
        return bracketed(
            [translator.query(WholeQuery(branches=[totals], operators=())).sql], "EXISTS"
        )
    scope = translator.scope(tables, [tree])
    condition = translator.condition(tree, scope).sql
    if not scope.items:
        return condition
    return bracketed([select(["1"], scope.items, [condition])], "EXISTS")


def raising(code: int, message: str) -> Raise:
    return Raise.using(error_text(code, message))


def wrong_mode(kind: StatementKind, is_ansi: bool) -> str | None:
    """Why Teradata refuses this kind of statement in this session mode, if it does."""
    if kind is StatementKind.COMMIT:
        return None if is_ansi else "COMMIT WORK is not allowed in a Teradata-mode session"
    is_refused = is_ansi and kind.is_boundary
    return "BT and ET are not allowed in an ANSI session" if is_refused else None


def aborting(statement: ConvertedStatement, undo: Sequence[Node]) -> list[Node]:
    """ABORT or ROLLBACK. A handler rolls back, except in ANSI mode, where `undo` must."""
    message = statement.message
    failure = raising(3513 if message else 3514, message or "User-generated transaction ABORT.")
    nodes = (*undo, failure)
    return [When(statement.condition, nodes)] if statement.condition else [*nodes]


def counting(
    statement: ConvertedStatement, counter: str, assign: Callable[[str], Node]
) -> list[Node]:
    """The statements that `assign` the activity count to `counter`. A query runs again for it."""
    if statement.kind is not StatementKind.QUERY or statement.main is None:
        return [assign(statement.activity_count or "0")]
    rows = subquery(statement.main)
    if statement.is_recursive:  # which no subquery may be
        return [assign("0"), Loop(f"FOR lz_row IN {rows}", (assign(f"{counter} + 1"),))]
    return [assign(f"(SELECT COUNT(*) FROM {rows})")]
