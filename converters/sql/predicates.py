"""Comparisons of values, rows and lists, and RANGE_N and CASE_N, which number by them."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal

from sqlglot import exp

from converters.googlesql.layout import case
from converters.sql.context import Context, invalid, unsupported
from converters.sql.googlesql import function, infix, logical, negated, predicate
from converters.sql.grammar.nodes import Span
from converters.sql.scope import Scope
from converters.sql.subqueries import quantified_subquery
from converters.sql.typed.comparisons import between, compare, is_among, like
from converters.sql.typed.conversions import convert
from converters.sql.typed.intervals import amount_of, unit_of
from converters.sql.values import DATE, INTEGER, NULL, Value, integer
from lz_core.types import TypeKind

_DAYS_IN_EVERY_MONTH = 28


def translate_null_test(node: exp.Expr, scope: Scope) -> Value:
    return predicate(scope.value(node.this), "IS NOT NULL" if node.args["negate"] else "IS NULL")


def translate_between(node: exp.Expr, scope: Scope) -> Value:
    value, low, high = scope.values([node.this, node.args["low"], node.args["high"]])
    return between(scope.context, value, low, high, node.args["negate"])


def translate_comparison(node: exp.Expr, scope: Scope) -> Value:
    operator, quantifier = node.args["operator"], node.text("quantifier")
    left = _row(node.this, scope)
    escape = scope.value(node.args["escape"]) if node.args.get("escape") else None
    if query := node.args.get("query"):
        return quantified_subquery(scope, left, operator, quantifier, query, escape)
    if len(left) > 1 and not quantifier and isinstance(node.expressions[0], exp.Subquery):
        quantifier = "ANY" if operator == "=" else "ALL"
        return quantified_subquery(
            scope, left, operator, quantifier, node.expressions[0].this, None
        )
    if len(left) == 1 and any(isinstance(member, Span) for member in node.expressions):
        return _among_spans(node, left[0], scope)
    rows = [_row(right, scope) for right in node.expressions]
    if len(left) > 1 and all(len(row) == 1 for row in rows):
        rows = [[value for (value,) in rows]]
    if any(len(row) != len(left) for row in rows):
        raise invalid("the two sides of a comparison have different numbers of values")
    if len(left) == 1 and (operator, quantifier) in (("=", "ANY"), ("<>", "ALL")):
        return is_among(scope.context, left[0], [value for (value,) in rows], operator == "<>")
    tests = [_row_test(scope, left, operator, row, escape) for row in rows]
    return logical("AND" if quantifier == "ALL" else "OR", tests)


def _among_spans(node: exp.Expr, value: Value, scope: Scope) -> Value:
    """`x IN (1 TO 5, 9)`. The bounds may come in either order."""
    operator = str(node.args["operator"])
    if f"{operator} {node.text('quantifier')}" not in ("= ANY", "<> ALL"):
        raise invalid("only IN and NOT IN take a range with TO")
    outside, tests = operator == "<>", []
    for member in node.expressions:
        if not isinstance(member, Span):
            tests.append(compare(scope.context, value, operator, scope.value(member)))
            continue
        bounds = scope.values([member.args["low"], member.args["high"]])
        if not all(bound.is_number and bound.constant is not None for bound in bounds):
            raise invalid("the bounds of a range with TO must be constant numbers")
        low, high = sorted(bounds, key=lambda bound: Decimal(str(bound.constant)))
        tests.append(between(scope.context, value, low, high, outside))
    return logical("AND" if outside else "OR", tests)


def _row(node: exp.Expr, scope: Scope) -> list[Value]:
    return scope.values(node.expressions if isinstance(node, exp.Tuple) else [node])


def _row_test(
    scope: Scope, left: list[Value], operator: str, right: list[Value], escape: Value | None
) -> Value:
    if len(left) == 1 and operator.endswith("LIKE"):
        return like(scope.context, left[0], operator, right[0], escape)
    if len(left) == 1:
        return compare(scope.context, left[0], operator, right[0])
    if operator not in ("=", "<>"):
        raise invalid(f"rows of several values cannot be compared with {operator}")
    pairs = zip(left, right, strict=True)
    equal = logical("AND", [compare(scope.context, first, "=", second) for first, second in pairs])
    return equal if operator == "=" else negated(equal)


def translate_numbering(node: exp.Expr, scope: Scope) -> Value:
    return _range_number(node, scope) if node.this else _case_number(node, scope)


def _case_number(node: exp.Expr, scope: Scope) -> Value:
    """CASE_N stops at the first condition that is not false."""
    other, unknown = _final_numbers(node, len(node.expressions))
    branches = []
    for number, test in enumerate(scope.values(node.expressions), 1):
        branches += [(test, integer(number)), (predicate(test, "IS NULL"), unknown)]
    return Value(case(branches, other), INTEGER)


def _range_number(node: exp.Expr, scope: Scope) -> Value:
    context, subject = scope.context, scope.value(node.this)
    branches, count = [], 0
    for span in node.expressions:
        low, high, step = (
            scope.value(tree) if (tree := span.args.get(key)) else None
            for key in ("low", "high", "step")
        )
        limits = ((">=", low), ("<" if span.args["before"] else "<=", high))
        tests = [compare(context, subject, sign, bound) for sign, bound in limits if bound]
        if not tests:
            return integer(1)  # `* AND *` takes NULL too
        number, ranges = integer(count + 1), 1
        if step is not None:
            if low is None or high is None:
                raise invalid("a range with EACH needs both of its bounds")
            place, ranges = _in_steps(context, subject, (low, high), step, span.args["before"])
            number = infix(place, "+", number, INTEGER)
        branches.append((logical("AND", tests), number))
        count += ranges
    other, unknown = _final_numbers(node, count)
    return Value(case([(predicate(subject, "IS NULL"), unknown), *branches], other), INTEGER)


def _in_steps(
    context: Context, subject: Value, bounds: tuple[Value, Value], step: Value, before: bool
) -> tuple[Value, int]:
    """How many whole steps the subject is past the first bound, and how many ranges there are."""
    unit = None
    if step.type and step.kind is TypeKind.INTERVAL:
        unit = unit_of(step.type).replace("YEAR", "MONTH")
        step = amount_of(context, step, unit)
        subject, *converted = (convert(context, each, DATE) for each in (subject, *bounds))
        bounds = (converted[0], converted[1])
    low = bounds[0]
    match low.constant, bounds[1].constant, unit:
        case int(first), int(last), None if subject.is_integer or subject.type is None:
            distance, width = infix(subject, "-", low, INTEGER), last - before - first
        case dt.date() as first, dt.date() as last, "DAY":
            distance = function("DATE_DIFF", INTEGER, subject, low, unit)
            width = (last - first).days - before
        case dt.date() as first, dt.date() as last, "MONTH" if first.day <= _DAYS_IN_EVERY_MONTH:
            shift = first.day - 1
            shifted = infix(subject, "-", integer(shift), DATE) if shift else subject
            distance = function("DATE_DIFF", INTEGER, shifted, low, unit)
            end = last - dt.timedelta(shift + before)
            width = (end.year - first.year) * 12 + end.month - first.month
        case _:
            raise unsupported("EACH other than between constant integers or dates")
    if not isinstance(step.constant, int) or step.constant < 1:
        raise invalid("EACH takes a constant above zero")
    place = distance if step.constant == 1 else function("DIV", INTEGER, distance, step)
    return place, width // step.constant + 1


def _final_numbers(node: exp.Expr, count: int) -> tuple[Value, Value]:
    """The numbers of NO RANGE or NO CASE, and of UNKNOWN."""
    phrases = list(enumerate(node.args["rest"], count + 1))
    other, unknown = (
        next((integer(number) for number, phrase in phrases if word in phrase.split()), NULL)
        for word in ("NO", "UNKNOWN")
    )
    return other, unknown
