"""RANGE_N and CASE_N in a query: the number of the range or condition that a row falls in."""

from __future__ import annotations

import datetime as dt

from sqlglot import exp

from converters.googlesql.layout import case
from converters.sql.context import Context, invalid, unsupported
from converters.sql.googlesql import function, infix, logical, predicate
from converters.sql.scope import Scope
from converters.sql.typed.comparisons import compare
from converters.sql.typed.conversions import convert
from converters.sql.typed.intervals import amount_of, unit_of
from converters.sql.values import DATE, INTEGER, NULL, Value, integer
from lz_core.types import TypeKind

_DAYS_IN_EVERY_MONTH = 28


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
