"""The FROM clause: tables, derived tables and joins."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from converters.googlesql.layout import comment_lines, indent, subquery
from converters.sql.aliases import register, unhidden
from converters.sql.block import Item, QueryBlock, condition_lines
from converters.sql.codes import SqlCode
from converters.sql.context import unsupported
from converters.sql.dictionary import dictionary_view
from converters.sql.functions.calendar import CALENDAR
from converters.sql.googlesql import quoted
from converters.sql.grammar.nodes import Derived, Joined, Pivot, Split, in_query, line_of
from converters.sql.pivots import pivot_query
from converters.sql.scope import Scope
from converters.sql.sources import RowSource
from converters.sql.splits import split_table
from converters.sql.view_columns import report_if_stale, unchecked_columns
from lz_core.names import PLACEHOLDER, column_name

_UNTYPED = (
    "{} has no DDL here. Assumed: its columns need no conversion; `/` keeps the fraction; and its "
    "text is compared, grouped and sorted exactly, except beside text of a known type; "
    "and an alias is not also a column"
)


def add_item(scope: Scope, node: exp.Expr) -> None:
    for split in (part for part in in_query(node) if isinstance(part, Split)):
        shown = len(scope.sources)
        join_qualifiers(scope, in_query(split))
        scope.sources[shown:] = [replace(source, starred=False) for source in scope.sources[shown:]]
    sql = _item(scope, node)
    # A comma binds as tightly as JOIN in BigQuery, which changes a RIGHT or FULL join.
    reaches_left = isinstance(node, Joined) and any(
        join.args.get("kind") in ("RIGHT", "FULL") for join in node.args["joins"]
    )
    scope.items.append(subquery(sql) if scope.items and reaches_left else sql)


def join_qualifiers(scope: Scope, nodes: Iterable[exp.Expr]) -> None:
    """Add each table that is named only as a column's qualifier."""
    for node in nodes:
        if isinstance(node, exp.Column) and node.args.get("table") and not scope.find_source(node):
            if scope.qualified_variable(node):
                continue
            table = exp.Table(this=exp.Identifier(this=node.text("table")), db=node.text("db"))
            table.meta.update(node.meta)
            add_item(scope, table)


def query_source(block: QueryBlock, alias: str) -> RowSource:
    block.name_all()
    outputs = [replace(output.reference(), named=True) for output in block.outputs]
    return RowSource(column_name(alias), alias.lower(), outputs=outputs, is_open=block.has_star)


def _item(scope: Scope, node: exp.Expr) -> str:
    comments = comment_lines(node.pop_comments())
    if isinstance(node, Joined):
        sql = _joins(scope, node)
    elif isinstance(node, Derived):
        sql = _derived(scope, node)
    elif isinstance(node, Pivot):
        sql = _pivot(scope, node)
    elif isinstance(node, Split):
        sql, source = split_table(scope, node)
        sql = f"{sql} AS {quoted(register(scope, source).alias)}"
    else:
        sql = _table(scope, node)
    return "\n".join([*comments, sql])


def _joins(scope: Scope, node: exp.Expr) -> str:
    first = len(scope.sources)
    lines = [_item(scope, node.this)]
    for join in node.args["joins"]:
        lines += comment_lines([*join.pop_comments(), *join.this.pop_comments()])
        table = _item(scope, join.this)
        table = subquery(table) if isinstance(join.this, Joined) else table
        lines.append(f"{join.args.get('kind') or 'INNER'} JOIN {table}")
        joined = replace(scope, sources=scope.sources[first:], qualify=True, expanded={})
        if tests := condition_lines("ON", joined.conditions(join.args.get("on"))):
            lines += [indent(tests[0]), *tests[1:]]
    return "\n".join(lines)


def _derived(scope: Scope, node: exp.Expr) -> str:
    assert scope.parent is not None
    block = scope.parent.query(node.this)
    if columns := node.args.get("columns"):
        block = block.renamed(columns)
    source = register(scope, query_source(block, node.alias or "derived"))
    return f"{subquery(block.sql())} AS {quoted(source.alias)}"


def _pivot(scope: Scope, node: exp.Expr) -> str:
    assert scope.parent is not None
    trial = scope.parent.child()
    add_item(trial, node.this.copy())
    if trial.sources[0].is_open:
        raise unsupported("PIVOT or UNPIVOT of a table without DDL")
    query = pivot_query(node, [output.name for output in trial.sources[0].columns])
    return _derived(scope, Derived(this=query, alias=node.alias, columns=node.args.get("columns")))


def _table(scope: Scope, node: exp.Expr) -> str:
    if not node.text("db") and node.name.lower() in scope.ctes:
        source = scope.ctes[node.name.lower()]()
        sql = quoted(source.alias)
    else:
        path, source = _stored_table(scope, node)
        sql = unhidden(path, scope)
    implied = source.alias
    alias = node.alias or PLACEHOLDER.sub(r"v_\1", implied)
    source = replace(source, alias=column_name(alias), written=(node.alias or node.name).lower())
    if columns := node.args.get("columns"):
        sql, source = _with_column_names(sql, source, columns)
    source = register(scope, source)
    named_so = source.alias == implied and sql.endswith(quoted(implied))
    return sql if named_so else f"{sql} AS {quoted(source.alias)}"


def _stored_table(scope: Scope, node: exp.Expr) -> tuple[str, RowSource]:
    context, session = scope.context, scope.context.session
    database = (node.text("db") or session.database or "").lower()
    if (database, node.name.lower()) == ("sys_calendar", "calendar"):
        session.support.add("calendar")
        return "lz.calendar", RowSource("calendar", schema=CALENDAR)
    if database == "dbc" and (found := dictionary_view(node, session)):
        return found
    name = session.table_name(node.text("db") or None, node.name)
    table = session.find_table(name)
    if server := node.args.get("server"):
        message = f"{node.name}@{server} is read as {name}"
        session.report(SqlCode.FOREIGN_SERVER, line_of(node) or context.line, message)
    if name not in context.tables_read:
        context.tables_read.append(name)
    if table is not None and table.schema.columns:
        rows = table.rows_name
        report_if_stale(table, context)
        source = RowSource(rows.name, name=name, table=table, schema=table.schema)
        return rows.sql, replace(source, unchecked=unchecked_columns(table, session))
    line = line_of(node) or context.line
    if database == "dbc":
        session.report(SqlCode.DICTIONARY_VIEW, line, f"BigQuery has no DBC.{node.name}")
    else:
        session.report(SqlCode.UNTYPED_TABLE, line, _UNTYPED.format(name), name)
    return name.sql, RowSource(name.name, name=name, table=table, is_open=True)


def _with_column_names(
    sql: str, source: RowSource, names: tuple[str, ...]
) -> tuple[str, RowSource]:
    block = QueryBlock([Item(output) for output in source.columns], [sql]).renamed(names)
    return subquery(block.sql()), replace(query_source(block, source.alias), written=source.written)
