"""The conditions and FROM clauses of DML, taken apart and put together."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce

from sqlglot import exp

from converters.sql.functions.aggregates import AGGREGATES
from converters.sql.grammar.nodes import Call, Comparison, Joined, Operation, children, in_query
from converters.sql.grammar.parser import parse_expression


def exposed_name(table: exp.Expr) -> str:
    """The name that qualifies a FROM item's columns, in lower case."""
    return (table.alias or (table.name if isinstance(table, exp.Table) else "")).lower()


def joined_tables(item: exp.Expr) -> list[exp.Expr]:
    if not isinstance(item, Joined):
        return [item]
    parts = [item.this, *(join.this for join in children(item, "joins"))]
    return [table for part in parts for table in joined_tables(part)]


def flatten_inner_joins(items: Iterable[exp.Expr]) -> tuple[list[exp.Expr], list[exp.Expr]]:
    """The same rows as a list of tables and the conditions on them. Outer joins stay whole."""
    tables: list[exp.Expr] = []
    conditions: list[exp.Expr] = []
    for item in items:
        joins = children(item, "joins")
        if joins and all(join.args.get("kind") in (None, "INNER", "CROSS") for join in joins):
            inner, on = flatten_inner_joins([item.this, *(join.this for join in joins)])
            tables += inner
            conditions += [*on, *(join.args["on"] for join in joins if join.args.get("on"))]
        else:
            tables.append(item)
    return tables, conditions


def both(*conditions: exp.Expr | None) -> exp.Expr | None:
    present = [condition for condition in conditions if condition is not None]
    return reduce(_and, present) if present else None


def conjuncts(condition: exp.Expr | None) -> list[exp.Expr]:
    found, pending = [], [condition] if condition else []
    while pending:
        node = pending.pop()
        inner = node.unnest() if isinstance(node, exp.Paren) else node
        if isinstance(inner, Operation) and inner.args["operator"] == "AND":
            pending += [inner.expression, inner.this]
        else:
            found.append(node)
    return found


def equated(condition: exp.Expr) -> tuple[exp.Expr, exp.Expr] | None:
    """The two sides of `a = b`."""
    is_equality = isinstance(condition, Comparison) and condition.args["operator"] == "="
    if not is_equality or len(condition.expressions) != 1:
        return None
    return condition.this, condition.expressions[0]


def _and(left: exp.Expr, right: exp.Expr) -> exp.Expr:
    return Operation(this=left, operator="AND", expression=right)


def has_aggregate(tree: exp.Expr) -> bool:
    return any(isinstance(node, Call) and node.name in AGGREGATES for node in in_query(tree))


def parse_stored(text: str) -> exp.Expr:
    """An expression from a table's definition, whose lines are not the script's."""
    tree = parse_expression(text)
    for node in tree.walk():
        node.meta.pop("line", None)
    return tree
