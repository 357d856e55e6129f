"""The alias that tells a statement's target from a table of its name in another database."""

from __future__ import annotations

from sqlglot import exp

from converters.session import Session
from converters.sql.grammar.nodes import Select, children
from converters.statements.dml_grammar import Delete, Merge, Update
from converters.statements.parser import resolve
from converters.statements.trees import exposed_name, joined_tables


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
