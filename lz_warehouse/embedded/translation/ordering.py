"""ORDER BY keys and LIMIT."""

from __future__ import annotations

from sqlglot import exp

from lz_warehouse.embedded.syntax.nodes import Constant, Parameter, expect_only
from lz_warehouse.embedded.translation.scope import Scope
from lz_warehouse.embedded.types import Kind
from lz_warehouse.embedded.values.value import Value
from lz_warehouse.interface import QueryError


def sort_key(value: Value, ordered: exp.Expr, alone: bool = False) -> str:
    """One key. `alone` keeps it to one expression, as a RANGE frame needs."""
    expect_only(ordered, "this", "desc", "nulls_first")
    if not value.type.is_orderable:
        raise QueryError(f"ORDER BY does not support expressions of type {value.type}")
    direction = "DESC" if ordered.args.get("desc") else "ASC"
    placing = f"{direction} NULLS {'FIRST' if ordered.args.get('nulls_first') else 'LAST'}"
    if value.kind is Kind.FLOAT64 and not alone:  # NaN is the least number, and DuckDB's greatest
        return f"(NOT isnan({value})) {placing}, {value} {placing}"
    return (
        f"CAST({value} AS {value.type.physical}) {placing}"
        if value.is_constant
        else f"{value} {placing}"
    )


def sort_keys(order: exp.Expr | None, scope: Scope) -> str:
    keys = order.expressions if order else []
    return ", ".join(sort_key(scope.value(key.this), key) for key in keys)


def row_count(node: exp.Expr, scope: Scope, what: str) -> int:
    """The count of a LIMIT, OFFSET or frame edge, which no column or variable can give."""
    count = scope.value(node).constant if isinstance(node, Constant | Parameter) else None
    if type(count) is not int or count < 0:
        raise QueryError(f"{what} expects a non-negative integer literal or parameter")
    return count


def limit_clause(query: exp.Expr, scope: Scope) -> str:
    return "".join(
        f" {word} {row_count(clause.expression, scope, word)}"
        for word in ("LIMIT", "OFFSET")
        if (clause := query.args.get(word.lower()))
    )
