"""The table that DML really changes: the one under a simple view, told from its namesakes.

BigQuery writes no view, so the statement is rewritten, and keeps the view's CHECK OPTION.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from converters.catalog import Table
from converters.googlesql.layout import bracketed, select, temporary_table
from converters.session import Session
from converters.sql.grammar.nodes import Over, Select, children, in_query
from converters.sql.grammar.parser import parse_query
from converters.statements.codes import TeradataError, error_text
from converters.statements.context import ConvertedStatement, StatementContext
from converters.statements.dml_grammar import (
    Assignment,
    Delete,
    Dml,
    Insert,
    Merge,
    Row,
    Update,
    Upsert,
    both,
    exposed_name,
    has_aggregate,
    joined_tables,
)
from converters.statements.parser import resolve, unsupported
from converters.statements.table_grammar import column_of

MAX_VIEW_DEPTH = 16
_COUNTED = "lz_hidden_rows"


@dataclass(frozen=True, slots=True)
class _View:
    """A view as the DML's target. Its trees qualify columns by the target's name."""

    table: Table
    base: exp.Expr
    columns: Mapping[str, exp.Expr]
    condition: exp.Expr | None
    checks_rows: bool


def is_writable(query: exp.Expr) -> bool:
    """Whether each row of the query is one row of one table."""
    select, *others = children(query, "branches")
    if others or children(query, "ctes") or not isinstance(select, Select):
        return False
    clauses = {name for name, value in select.args.items() if value}
    tables = children(select, "tables")
    return (
        clauses <= {"expressions", "tables", "where"}
        and [type(table) for table in tables] == [exp.Table]
        and not has_aggregate(select)
        and not any(isinstance(node, Over) for node in in_query(select))
    )


def on_base_table(statement: Dml, session: Session, checks: list[exp.Expr] | None = None) -> Dml:
    """`checks` gains what WITH CHECK OPTION asks of written rows. Without it that is refused."""
    if isinstance(statement, Upsert):
        update = on_base_table(statement.update, session, checks)
        insert = on_base_table(statement.insert, session, [])
        assert isinstance(update, Update) and isinstance(insert, Insert)
        return Upsert(update, insert)
    if not isinstance(statement, Insert):
        alias_target(statement, session)
    for _ in range(MAX_VIEW_DEPTH):
        table = session.find_table(resolve(statement.target, session))
        if table is None or not table.is_view:
            return statement
        view = _open(table, statement.target, session)
        if (view.checks_rows or checks) and not isinstance(statement, Delete):
            if checks is None:
                raise unsupported(f"a change through {table.name}, a view WITH CHECK OPTION,")
            checks[:] = [_substitute(view, check) for check in checks]
            checks += [view.condition.copy()] if view.condition else []
        statement = _through(view, statement)
    raise unsupported(f"a change through more than {MAX_VIEW_DEPTH} views")


def _through(
    view: _View, statement: Insert | Update | Delete | Merge
) -> Insert | Update | Delete | Merge:
    if isinstance(statement, Insert):
        return replace(statement, target=view.base, row=_row(view, statement.row))
    written = statement.condition and _substitute(view, statement.condition)
    condition = both(written, view.condition)
    if isinstance(statement, Delete):
        return replace(statement, target=view.base, condition=condition)
    assignments = tuple(
        Assignment(_base_column(view, one.column), _substitute(view, one.value))
        for one in statement.assignments
    )
    if isinstance(statement, Update):
        return replace(statement, target=view.base, condition=condition, assignments=assignments)
    assert condition is not None
    row = statement.row and _row(view, statement.row)
    return replace(
        statement, target=view.base, condition=condition, assignments=assignments, row=row
    )


def _open(view: Table, target: exp.Expr, session: Session) -> _View:
    if view.view_source is None:
        raise TeradataError(
            3823, f"VIEW {view.name} may not be used for an update, delete or insert.", view.name
        )
    (select,) = children(parse_query(view.view_source.query), "branches")
    (base,) = children(select, "tables")
    _relocate(select, exposed_name(base), target.alias or target.name, view.view_source.database)
    base.set("alias", target.alias or target.name)
    items = [
        column
        for item in select.expressions
        for column in (_all_columns(base, session) if item.is_star else [item.unalias()])
    ]
    condition = select.args.get("where")
    columns = dict(zip(view.schema.names, items, strict=False))
    return _View(view, base, columns, condition, view.view_source.check_option and bool(condition))


def _relocate(select: exp.Expr, old_name: str, new_name: str, database: str) -> None:
    """Make a view's query mean the same inside another statement."""
    for node in list(select.walk()):
        node.meta.pop("line", None)
        if isinstance(node, exp.Table) and not node.db:
            node.set("db", exp.Identifier(this=database))
        elif isinstance(node, exp.Column) and _is_of(node, old_name, select):
            node.set("table", exp.Identifier(this=new_name))
            node.set("db", None)


def _is_of(column: exp.Column, name: str, root: exp.Expr) -> bool:
    """Whether a column can be that table's. In a subquery it must say so, and not be hidden."""
    node = column.parent if column is not root else None
    is_nested = False
    while node is not None and node is not root.parent:
        if isinstance(node, Select) and node is not root:
            is_nested = True
            if any(
                exposed_name(t) == name for i in children(node, "tables") for t in joined_tables(i)
            ):
                return False
        node = node.parent
    return column.table.lower() == name or not (column.table or is_nested)


def _all_columns(base: exp.Expr, session: Session) -> list[exp.Expr]:
    table = session.find_table(resolve(base, session))
    if table is None:
        raise unsupported(f"a change through a view of {base.name}, which has no DDL,")
    return [
        exp.Column(this=exp.Identifier(this=name), table=exp.Identifier(this=base.alias))
        for name in table.schema.names
    ]


def _substitute(view: _View, tree: exp.Expr) -> exp.Expr:
    root = exp.Paren(this=tree)
    for node in list(root.find_all(exp.Column)):
        column = view.table.schema.find(node.name)
        if column and _is_of(node, exposed_name(view.base), root):
            value = view.columns[column.name].copy()
            node.replace(value if isinstance(value, exp.Column) else exp.Paren(this=value))
    substituted: exp.Expr = root.this
    return substituted


def _base_column(view: _View, name: str) -> str:
    value = view.columns[column_of(view.table, name).name]
    if not isinstance(value, exp.Column):
        raise TeradataError(3659, f"An attempt was made to change the derived column {name}.")
    return value.name


def _row(view: _View, row: Row) -> Row:
    names = view.table.schema.names if row.columns is None else row.columns
    return Row(tuple(_base_column(view, name) for name in names), row.values)


def with_view_check(
    converted: ConvertedStatement, target: exp.Expr, condition: exp.Expr, source: StatementContext
) -> ConvertedStatement:
    """Only rows that the view shows are changed, so the number of the others must stay."""
    if source.is_ansi:
        source.parser.refuse("a change through a view WITH CHECK OPTION, in ANSI mode,")
    scope = source.translator.scope([target.copy()], [condition])
    shown = source.translator.condition(condition, scope)
    hidden = select(["COUNT(*) AS n"], scope.items, [f"({shown}) IS NOT TRUE"])
    error = error_text(3564, "Range constraint: a row is outside a view WITH CHECK OPTION.")
    unchanged = f"{bracketed([hidden], 'ASSERT')} = (SELECT n FROM {_COUNTED})\n  AS {error}"
    return replace(
        converted,
        before=(temporary_table(_COUNTED, hidden), *converted.before),
        after=(*converted.after, unchanged),
        needs_transaction=True,
        mergeable=None,
    )


def trees_of(statement: Update | Delete | Merge) -> list[exp.Expr]:
    """The statement's tables and expressions, apart from its target."""
    trees: list[exp.Expr | None] = [statement.condition]
    if isinstance(statement, Merge):
        trees += [statement.using, *(statement.row.values if statement.row else ())]
    else:
        trees += statement.others
    if not isinstance(statement, Delete):
        trees += [assignment.value for assignment in statement.assignments]
    return [tree for tree in trees if tree is not None]


def alias_target(statement: Update | Delete | Merge, session: Session) -> None:
    """If the target has a namesake, give it an alias and qualify its columns by that."""
    target, trees = statement.target, trees_of(statement)
    name, stored = target.name.lower(), resolve(target, session)

    def is_target(database: str) -> bool:
        return session.table_name(database or None, name) == stored

    nodes = [node for tree in trees for node in tree.find_all(exp.Table, exp.Column)]
    tables = [n for n in nodes if isinstance(n, exp.Table) and exposed_name(n) == name]
    columns = [n for n in nodes if isinstance(n, exp.Column) and n.table.lower() == name]
    others = [n for n in (*tables, *(c for c in columns if c.db)) if not is_target(n.text("db"))]
    if target.alias or not others:
        return
    is_contested = any(other.find_ancestor(Select) is None for other in others)
    target.set("alias", f"{target.name}_target")
    for column in columns:
        nearer = [table for table in _nearer_tables(column) if exposed_name(table) == name]
        if column.db:
            is_ours = is_target(column.db) and not any(is_target(t.text("db")) for t in nearer)
        else:
            is_ours = not nearer and (is_target("") or not is_contested)
        if is_ours:
            column.set("table", exp.Identifier(this=target.alias))
            column.set("db", None)


def _nearer_tables(node: exp.Expr) -> list[exp.Expr]:
    """The tables of the subqueries around a node."""
    select = node.find_ancestor(Select)
    if select is None:
        return []
    own = [table for item in children(select, "tables") for table in joined_tables(item)]
    return own + _nearer_tables(select)
