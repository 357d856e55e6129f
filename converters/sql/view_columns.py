"""What is known of a stored view's columns, beyond the types that it was created with."""

from __future__ import annotations

from sqlglot import exp

from converters.catalog import Table
from converters.session import Session
from converters.sql.codes import SqlCode
from converters.sql.context import Context
from converters.sql.grammar.nodes import children
from converters.sql.grammar.parser import parse_query
from lz_core.schema import Column

_DEEPEST = 16  # BigQuery's limit for views on views


def unchecked_columns(table: Table, session: Session) -> frozenset[str]:
    """A view's integers that may lie outside their types, since BigQuery computes in 64 bits."""
    if not table.is_view:
        return frozenset()
    origins = _origins(table, session)
    return frozenset(
        own.name
        for own in table.schema.columns
        if own.type.is_integer and not (own.name in origins and origins[own.name].type == own.type)
    )


def report_if_stale(view: Table, context: Context) -> None:
    origins = _origins(view, context.session)
    for own in view.schema.columns:
        if own.name in origins and (now := origins[own.name].type) != own.type:
            message = f"{own.name} of {view.name} is a {own.type}, but its table now has a {now}"
            context.session.report(SqlCode.STALE_VIEW, context.line, message)


def _origins(view: Table, session: Session, depth: int = 0) -> dict[str, Column]:
    """The table column behind each column that a view of one table shows unchanged."""
    if view.view_source is None or depth > _DEEPEST:
        return {}
    (select,) = children(parse_query(view.view_source.query), "branches")
    (written,) = children(select, "tables")
    database = written.text("db") or view.view_source.database
    base = session.definition(session.permanent_name(database, written.name))
    if base is None or written.args.get("columns"):
        return {}
    shown = [column for item in select.expressions for column in _shown(item, base)]
    if len(shown) != len(view.schema.columns):  # its table has been altered since
        return {}
    if base.is_view:
        inner = _origins(base, session, depth + 1)
        shown = [column and inner.get(column.name) for column in shown]
    return {name: column for name, column in zip(view.schema.names, shown, strict=True) if column}


def _shown(item: exp.Expr, base: Table) -> list[Column | None]:
    """The columns that an item of the select list shows. None stands for a calculation."""
    if item.is_star:
        return list(base.schema.columns)
    value = item.unalias()
    return [base.schema.find(value.name) if isinstance(value, exp.Column) else None]
