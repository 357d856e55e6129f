"""Calls of the site's own SQL functions."""

from __future__ import annotations

from sqlglot import exp

from converters.catalog import Catalog
from converters.findings import no_translation
from converters.googlesql.layout import bracketed
from converters.routine_codes import RoutineCode
from converters.sql.codes import SqlCode
from converters.sql.context import invalid
from converters.sql.scope import Scope
from converters.sql.typed.conversions import assign
from converters.sql.values import Value, column_value, unbounded
from lz_core.names import TableName


def translate_user_call(node: exp.Expr, scope: Scope) -> Value:
    context, session = scope.context, scope.context.session
    database = node.text("database") or None
    name = session.permanent_name(database, node.this)
    # Teradata looks for an unqualified function in SYSLIB too.
    places = [name] if database else [name, session.permanent_name("SYSLIB", node.this)]
    function = next(filter(None, map(session.catalog.find_routine, places)), None)
    if function is None and database and _has_neighbours(name, session.catalog):
        message = f"the function {name} has no definition, so its result has no known type"
        session.report(RoutineCode.ROUTINE_UNKNOWN, context.line, message, name)
        return Value(name.sql + bracketed(scope.values(node.expressions)), None)
    if function is None or function.returns is None:
        written = ".".join(filter(None, (database, node.this)))
        raise no_translation(SqlCode.UNKNOWN_FUNCTION, f"the function {written}")
    if len(node.expressions) != len(function.parameters):
        raise invalid(f"{function.name} takes {len(function.parameters)} arguments")
    pairs = zip(scope.values(node.expressions), function.parameters, strict=True)
    arguments = (assign(context, value, parameter.column) for value, parameter in pairs)
    # A function that an earlier lz created does not guard its result.
    return unbounded(column_value(function.name.sql + bracketed(arguments), function.returns))


def _has_neighbours(name: TableName, catalog: Catalog) -> bool:
    """A qualifier that is none of the site's databases is Teradata's own, or a method's column."""
    return any(each.name.dataset == name.dataset for each in (*catalog.routines, *catalog))
