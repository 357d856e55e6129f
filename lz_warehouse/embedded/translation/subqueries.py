"""Scalar, ARRAY, EXISTS and IN subqueries."""

from __future__ import annotations

from sqlglot import exp

from lz_warehouse.embedded.syntax.nodes import Nested
from lz_warehouse.embedded.translation.scope import GENERATED_NAME, Relation, Scope
from lz_warehouse.embedded.types import BOOL, Kind, Member, array_of, struct_of
from lz_warehouse.embedded.values.coercion import unify
from lz_warehouse.embedded.values.value import (
    Value,
    guarded,
    let,
    member_of,
    struct_sql,
    truth,
)
from lz_warehouse.interface import QueryError

CANNOT_DECORRELATE = (
    "Correlated subqueries that reference other tables are not supported unless they can be "
    "de-correlated, such as by transforming them into an efficient JOIN."
)
_SEVERAL_ROWS = "Scalar subquery produced more than one element"


def translate_subquery(node: Nested, scope: Scope) -> Value:
    kind, tables_read = node.args["kind"], scope.context.tables_read
    before = len(tables_read)
    relation = scope.query(node.this)
    if len(tables_read) > before and _is_cut_or_sorted(node) and _is_correlated(relation, scope):
        raise QueryError(CANNOT_DECORRELATE)
    if kind == "EXISTS":
        return truth(f"EXISTS (SELECT 1 FROM ({relation.sql}))")
    if len(relation.columns) > 1:
        raise QueryError(
            f"{kind.capitalize()} subquery cannot have more than one column unless using "
            "SELECT AS STRUCT to build STRUCT values"
        )
    column = relation.columns[0].value
    if kind == "IN":
        return _membership(scope.value(node.args["left"]), column, relation, scope.zone)
    if kind == "SCALAR":
        return _scalar(column, relation)
    if column.kind is Kind.ARRAY:
        raise QueryError("Cannot use array subquery with column of type ARRAY")
    # DuckDB keeps the order of an ARRAY only from the outermost query.
    return Value(f"ARRAY({relation.sql})", array_of(column.type))


def _scalar(column: Value, relation: Relation) -> Value:
    """Several rows fail only where the value is used. DuckDB runs the subquery for every row."""
    summary = struct_sql([f"first({column})", "count(*) > 1"])
    pair = Value(
        f"(SELECT {summary} FROM ({relation.sql}))",
        struct_of(Member(None, column.type), Member(None, BOOL)),
    )
    return let([pair], lambda v: guarded(member_of(v, 0), member_of(v, 1).sql, _SEVERAL_ROWS))


def _is_cut_or_sorted(node: Nested) -> bool:
    """What BigQuery's troubleshooting guide names as beyond turning into a join."""
    query: exp.Expr = node.this
    sorted_array = node.args["kind"] == "ARRAY" and query.args.get("order")
    return node.args["kind"] != "EXISTS" and bool(query.args.get("limit") or sorted_array)


def _is_correlated(relation: Relation, scope: Scope) -> bool:
    return not scope.generated_names().isdisjoint(GENERATED_NAME.findall(relation.sql))


def _membership(left: Value, column: Value, relation: Relation, zone: str) -> Value:
    pair = unify([left, Value(column.sql, column.type)], zone)
    if pair is None or not pair[0].type.is_groupable or pair[0].kind is Kind.ARRAY:
        raise QueryError(
            f"Cannot execute IN subquery with uncomparable types {left.type} and {column.type}"
        )
    if pair[0].kind is Kind.STRUCT:  # as a row, so that a NULL member makes the answer unknown
        positions = range(len(pair[0].type.members))
        wanted, found = (", ".join(member_of(side, n).sql for n in positions) for side in pair)
        return truth(f"({wanted}) IN (SELECT {found} FROM ({relation.sql}))")
    return truth(f"{pair[0]} IN (SELECT {pair[1]} FROM ({relation.sql}))")
