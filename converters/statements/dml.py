"""The conversion of a statement that changes rows, by its kind."""

from __future__ import annotations

from sqlglot import exp

from converters.statements.changes import convert_delete, convert_update
from converters.statements.codes import StatementCode
from converters.statements.context import ConvertedStatement, StatementContext
from converters.statements.dml_grammar import (
    Delete,
    Dml,
    Insert,
    Merge,
    Update,
    Upsert,
    both,
    read_dml,
)
from converters.statements.inserts import insert_query, insert_row
from converters.statements.merge import convert_merge, convert_upsert
from converters.statements.parser import resolve
from converters.statements.through_views import on_base_table, with_view_check


def convert_dml(source: StatementContext) -> ConvertedStatement:
    checks: list[exp.Expr] = []
    statement = on_base_table(read_dml(source.parser), source.session, checks)
    converted = _convert(statement, source)
    condition = both(*checks)
    if condition is None:
        return converted
    target = (statement.update if isinstance(statement, Upsert) else statement).target
    return with_view_check(converted, target, condition, source)


def _convert(statement: Dml, source: StatementContext) -> ConvertedStatement:
    if isinstance(statement, Insert | Merge) and statement.logs_errors:
        message = "LOGGING ERRORS is not applied: a row that breaks a rule fails the statement"
        source.report(StatementCode.ERRORS_NOT_LOGGED, message)
    match statement:
        case Insert():
            return _convert_insert(statement, source)
        case Update():
            return convert_update(statement, source)
        case Delete():
            return convert_delete(statement, source)
        case Upsert():
            return convert_upsert(statement, source)
        case Merge():
            return convert_merge(statement, source)


def _convert_insert(insert: Insert, source: StatementContext) -> ConvertedStatement:
    name = resolve(insert.target, source.session)
    if source.session.find_table(name) is None:
        message = (
            f"{name} has no DDL: it is taken to be a MULTISET table without unique indexes, "
            "whose columns have the types of the values"
        )
        source.report(StatementCode.TARGET_UNKNOWN, message, name)
    if insert.query is None:
        return insert_row(name, insert.row, source)
    return insert_query(name, insert.row, insert.query, source)
