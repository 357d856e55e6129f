"""Read the statements that begin and end transactions. A script's emitter carries them out."""

from __future__ import annotations

from sqlglot import exp

from converters.sql.grammar.nodes import Call, Select, WholeQuery
from converters.statements.context import StatementContext
from converters.statements.converted import ConvertedStatement, StatementKind
from converters.statements.layout import bracketed, clause, select
from converters.statements.trees import has_aggregate

_BOUNDARIES = {
    "BT": StatementKind.BEGIN_TRANSACTION,
    "BEGIN TRANSACTION": StatementKind.BEGIN_TRANSACTION,
    "ET": StatementKind.END_TRANSACTION,
    "END TRANSACTION": StatementKind.END_TRANSACTION,
    "COMMIT": StatementKind.COMMIT,
}
BOUNDARY_STARTS = tuple(_BOUNDARIES)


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
            "EXISTS", [translator.query(WholeQuery(branches=[totals], operators=())).sql]
        )
    scope = translator.scope(tables, [tree])
    condition = translator.condition(tree, scope).sql
    if not scope.items:
        return condition
    return bracketed("EXISTS", [select(["1"], clause("FROM", scope.items), f"WHERE {condition}")])
