"""Comparison, logic and conditional expressions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from lz_warehouse.embedded.functions.signatures import Functions, no_signature
from lz_warehouse.embedded.types import BOOL, INT64, Kind
from lz_warehouse.embedded.values.coercion import coerce, coerces, unify
from lz_warehouse.embedded.values.value import (
    Moment,
    Value,
    each_element,
    failure,
    fill,
    let,
    member_of,
    truth,
)
from lz_warehouse.interface import QueryError

FUNCTIONS = Functions()
define, builds = FUNCTIONS.define, FUNCTIONS.builds

define("NOT", "BOOL -> BOOL", "(NOT {0})")
define("IS NULL", "ANY -> BOOL", "({0} IS NULL)")
define("IS UNKNOWN", "BOOL -> BOOL", "({0} IS NULL)")
define("IS TRUE", "BOOL -> BOOL", "coalesce({0}, FALSE)")
define("IS FALSE", "BOOL -> BOOL", "coalesce(NOT {0}, FALSE)")
define("AND", "BOOL...", lambda *terms: truth(" AND ".join(map(str, terms))))
define("OR", "BOOL...", lambda *terms: truth(" OR ".join(map(str, terms))))
define("IF", "BOOL, T, T -> 1", "CASE WHEN {0} THEN {1} ELSE {2} END")
define("IFNULL", "T, T -> 0", "coalesce({0}, {1})")


@builds("COALESCE", "T...")
def _coalesce(*values: Value) -> Value:
    return Value(f"coalesce({', '.join(map(str, values))})", values[0].type)


@builds("ERROR", "STRING")
def _error(message: Value) -> Value:
    message = Value(f"coalesce({message}, '(NULL)')", message.type)
    return Value(
        failure(INT64, message).sql, INT64, literal=True, operator="ERROR", operands=(message,)
    )


@builds("=", "T, T")
def equals(left: Value, right: Value) -> Value:
    if left.kind in (Kind.ARRAY, Kind.JSON):
        raise QueryError(f"Equality is not defined for arguments of type {left.type}")
    if left.kind is Kind.STRUCT:
        return let([left, right], _members_equal)
    return _compared("=", left, right)


def _members_equal(left: Value, right: Value) -> Value:
    positions = range(len(left.type.members))
    return truth(
        " AND ".join(equals(member_of(left, n), member_of(right, n)).sql for n in positions)
    )


def _compared(symbol: str, left: Value, right: Value) -> Value:
    if left.kind is not Kind.FLOAT64:
        return truth(f"{left} {symbol} {right}")
    # In DuckDB NaN is the greatest number, and equal to itself. In GoogleSQL it compares false.
    if symbol == "=":  # written out, so that it can still be the condition of a hash join
        return truth(f"{left} = {right} AND (NOT isnan({left}) OR {right} IS NULL)")
    greater, lesser = ("{1}", "{0}") if symbol.startswith("<") else ("{0}", "{1}")
    template = f"({{0}} {symbol} {{1}} AND (NOT isnan({greater}) OR {lesser} IS NULL))"
    return fill(template, BOOL, left, right)


def _ordered(symbol: str, left: Value, right: Value) -> Value:
    if not left.type.is_orderable:
        raise no_signature(symbol, [left, right])
    return _compared(symbol, left, right)


for _symbol in ("<", "<=", ">", ">="):
    define(_symbol, "T, T", partial(_ordered, _symbol))


@builds("!=", "T, T")
def _differs(left: Value, right: Value) -> Value:
    return truth(f"NOT {equals(left, right)}")


@builds("IS DISTINCT FROM", "T, T")
def _is_distinct(left: Value, right: Value) -> Value:
    if not left.type.is_groupable:
        raise no_signature("IS DISTINCT FROM", [left, right])
    return truth(f"{left} IS DISTINCT FROM {right}")


@builds("BETWEEN", "T, T, T")
def _between(value: Value, low: Value, high: Value) -> Value:
    if value.type.is_orderable and value.kind is not Kind.FLOAT64:
        return truth(f"{value} BETWEEN {low} AND {high}")
    return let(
        [value, low, high],
        lambda x, a, b: truth(f"{_ordered('>=', x, a)} AND {_ordered('<=', x, b)}"),
    )


@builds("IN", "T, T...")
def _in_list(value: Value, *candidates: Value) -> Value:
    if value.type.is_orderable and value.kind is not Kind.FLOAT64:
        return truth(f"{value} IN ({', '.join(map(str, candidates))})")
    return truth(" OR ".join(equals(value, candidate).sql for candidate in candidates))


@builds("IN UNNEST", "MOMENT, ANY, ARRAY")
def _in_array(moment: Moment, value: Value, array: Value) -> Value:
    def matches(wanted: Value, element: Value) -> Value:
        pair = unify([wanted, element], moment.zone)
        if pair is None:
            raise no_signature("IN UNNEST", [value, array])
        return equals(*pair)

    tests = let([value, array], lambda x, xs: each_element(xs, partial(matches, x)))
    unknown = "WHEN list_count({0}) < len({0}) THEN NULL"
    return fill(
        f"CASE WHEN list_contains({{0}}, TRUE) THEN TRUE {unknown} ELSE FALSE END", BOOL, tests
    )


@builds("NULLIF", "T, T")
def _null_if(value: Value, other: Value) -> Value:
    return let(
        [value, other],
        lambda x, y: Value(f"CASE WHEN {equals(x, y)} THEN NULL ELSE {x} END", x.type),
    )


def _case(tests: Sequence[Value], results: Sequence[Value], zone: str) -> Value:
    unified = unify(results, zone)
    if unified is None:
        raise no_signature("CASE operator", results)
    branches = " ".join(f"WHEN {a} THEN {b}" for a, b in zip(tests, unified, strict=False))
    return Value(f"CASE {branches} ELSE {unified[-1]} END", unified[0].type)


@builds("CASE WHEN", "MOMENT, ANY...")
def _searched_case(moment: Moment, *parts: Value) -> Value:
    tests = parts[:-1:2]
    if not all(coerces(test, BOOL) for test in tests):
        raise no_signature("CASE operator", parts)
    tests = tuple(coerce(test, BOOL, moment.zone) for test in tests)
    return _case(tests, [*parts[1::2], parts[-1]], moment.zone)


@builds("CASE VALUE", "MOMENT, ANY...")
def _simple_case(moment: Moment, subject: Value, *parts: Value) -> Value:
    compared = unify([subject, *parts[:-1:2]], moment.zone)
    if compared is None:
        raise no_signature("CASE operator", [subject, *parts])
    results = [*parts[1::2], parts[-1]]

    def choose(chosen: Value) -> Value:
        return _case([equals(chosen, each) for each in compared[1:]], results, moment.zone)

    has_subquery = any("SELECT " in part.sql for part in parts)  # which a lambda cannot hold
    return choose(compared[0]) if has_subquery else let(compared[:1], choose)


def _extreme(name: str, *values: Value) -> Value:
    if not values[0].type.is_orderable:
        raise no_signature(name, values)

    def pick(*names: Value) -> Value:
        listed = ", ".join(map(str, names))
        missing = " OR ".join(f"{each} IS NULL" for each in names)
        nan = f"WHEN isnan(greatest({listed})) THEN 'nan'" if names[0].kind is Kind.FLOAT64 else ""
        return Value(
            f"CASE WHEN {missing} THEN NULL {nan} ELSE {name}({listed}) END", names[0].type
        )

    return let(values, pick)


define("GREATEST", "T...", partial(_extreme, "GREATEST"))
define("LEAST", "T...", partial(_extreme, "LEAST"))
