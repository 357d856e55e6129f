"""Table aliases, chosen so that BigQuery reads `alias.column` as Teradata does.

Teradata tells tables apart by their databases, and never takes a qualifier for a column.
BigQuery takes the nearest table, column or select item of that name.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from converters.session import Session
from converters.sql.grammar.nodes import TypeConversion
from converters.sql.scope import Scope
from converters.sql.sources import RowSource


def register(scope: Scope, source: RowSource) -> RowSource:
    """Add a table to a scope, under an alias that hides nothing and that nothing hides."""
    taken = {other.alias.lower() for other in scope.sources} | set(_outer_aliases(scope, source))
    is_column = source.alias.lower() in scope.context.column_names
    alias = stem = f"{source.alias}_row" if is_column else source.alias
    number = 1
    while alias.lower() in taken:
        number += 1
        alias = f"{stem}_{number}"
    scope.sources.append(replace(source, alias=alias))
    return scope.sources[-1]


def unhidden(path: str, scope: Scope) -> str:
    """A table's path. BigQuery would read its dataset as a table or column that is in scope."""
    head, dot, _ = path.replace("`", "").lower().partition(".")
    is_hidden = any(
        source.alias.lower() == head or source.find(head)
        for outer in scope.outwards()
        for source in outer.sources
    )
    return f"`{path.replace('`', '')}`" if dot and is_hidden and " " not in path else path


def column_names(tree: exp.Expr, session: Session) -> Iterator[str]:
    """Every name that a column or a select item can have in the tree."""
    for node in tree.walk():
        if isinstance(node, exp.Column):
            yield node.name
        elif isinstance(node, exp.Alias):
            yield node.alias
        elif isinstance(node, TypeConversion):
            yield node.args["attributes"].name or ""
        elif isinstance(node, exp.Table):
            table = session.definition(session.table_name(node.text("db") or None, node.name))
            yield from table.schema.names if table else ()
        yield from node.args.get("columns") or ()


def _outer_aliases(scope: Scope, source: RowSource) -> Iterator[str]:
    """The same table under the same name hides the outer one in Teradata too."""
    identity = (source.written, source.name, source.outputs)
    for outer in scope.outwards():
        for other in outer.sources:
            if (other.written, other.name, other.outputs) != identity:
                yield other.alias.lower()
