"""Arithmetic: integer division, the scale of decimals at each step, and dates."""

from __future__ import annotations

from dataclasses import replace
from decimal import Decimal

from converters.sql.context import Context, Failure, invalid
from converters.sql.googlesql import cast, compared, function, infix, predicate
from converters.sql.typed import intervals
from converters.sql.typed.conversions import as_date, as_integer, as_number, convert
from converters.sql.typed.datetimes import fraction_digits
from converters.sql.typed.numbers import (
    MAX_DIGITS,
    decimal_type,
    is_floating,
    note_places,
    number_literal,
    retyped,
    rounded,
    scale_of,
)
from converters.sql.values import (
    BIGINT,
    FLOAT,
    INTEGER,
    NUMBER,
    UNBOUNDED,
    Value,
    integer,
    literal,
    negated_reach,
    reach,
    typed_null,
)
from lz_core.number_formats import whole_digits
from lz_core.types import ColumnType, TypeKind

_PRECISION_CAPS = (15, 18, 38)
_ALL_DAYS = 3_652_059


def arithmetic(context: Context, left: Value, operator: str, right: Value) -> Value:
    left, right = (typed_null(v.type or INTEGER) if v.is_null else v for v in (left, right))
    kinds = (left.kind, right.kind)
    if TypeKind.INTERVAL in kinds and operator in ("+", "-", "*", "/"):
        return _with_interval(context, left, operator, right)
    if operator in ("+", "-") and (left.is_moment or right.is_moment):
        return _with_date(context, left, operator, right)
    left, right = as_number(context, left), as_number(context, right)
    if operator == "**":
        sides = (as_float(context, side) for side in (left, right))
        return context.attempted("POW", FLOAT, Failure.BAD_POWER, *sides)
    if left.type is None or right.type is None:
        if operator == "MOD":
            return function("MOD", None, left, right)
        return infix(left, operator, right, None)
    type_ = _result_type(context, left.type, operator, right.type)
    if type_ == NUMBER and _may_round(left.type, operator, right.type):
        note_places(context)
    if operator in ("+", "-", "*"):
        if context.lenient:
            return _tried(context, left, operator, right, type_)
        return _sized(_exact(context, left, operator, right, type_), left, operator, right)
    result = (
        _quotient(context, left, right, type_)
        if operator == "/"
        else _remainder(context, left, right, type_)
    )
    result = _sized(result, left, operator, right)
    if not right.constant:
        context.note_failure(compared(right, "=", integer(0)), Failure.DIVISION_BY_ZERO)
    if type_ == INTEGER or (operator == "MOD" and type_ != FLOAT) or _is_positive(right):
        return result
    return context.unless_lost(result, (left, right), Failure.OVERFLOW)


def negation(context: Context, value: Value) -> Value:
    if value.kind is TypeKind.INTERVAL:
        assert value.type is not None
        return intervals.interval(
            intervals.negative(intervals.amount_of(context, value)), value.type
        )
    value = as_number(context, value)
    if value.is_null:
        return value
    if isinstance(value.constant, Decimal):
        return number_literal(
            f"{value.constant.copy_negate():f}" + "." * (not scale_of(value.type or NUMBER))
        )
    if isinstance(value.constant, int | float):
        return literal(-value.constant, value.type or INTEGER)
    if context.lenient and value.kind is TypeKind.BIGINT:
        return context.calculated(integer(0), "-", value, BIGINT)
    largest = negated_reach(value) if value.is_integer else None
    return replace(intervals.negative(value), largest=largest)


def as_float(context: Context, value: Value) -> Value:
    """An argument for a BigQuery function that gives FLOAT64 for INT64 and FLOAT64 alone."""
    value = as_number(context, value)
    return convert(context, value, FLOAT) if value.type and value.type.is_decimal else value


def precision_cap(context: Context, *types: ColumnType) -> int:
    widest = max([context.settings.max_decimal, *(t.digits[0] for t in types if t.is_decimal)])
    return next(cap for cap in _PRECISION_CAPS if cap >= widest)


def _result_type(
    context: Context, left: ColumnType, operator: str, right: ColumnType
) -> ColumnType:
    kinds = (left.kind, right.kind)
    if TypeKind.FLOAT in kinds:
        return FLOAT
    if TypeKind.NUMBER in kinds:
        return NUMBER
    if left.is_integer and right.is_integer:
        return BIGINT if TypeKind.BIGINT in kinds else INTEGER
    cap = precision_cap(context, left, right)
    scales = (scale_of(left), scale_of(right))
    scale = sum(scales) if operator == "*" else max(scales)
    if left.is_integer or right.is_integer or operator in ("/", "MOD"):
        return decimal_type(cap, scale)
    wholes = (whole_digits(left), whole_digits(right))
    return decimal_type(
        min(cap, scale + (sum(wholes) if operator == "*" else 1 + max(wholes))), scale
    )


def _may_round(left: ColumnType, operator: str, right: ColumnType) -> bool:
    """Whether the exact result can have more digits than a NUMBER holds."""
    if operator == "MOD":
        return False
    if operator == "/" or is_floating(left) or is_floating(right):
        return True
    wholes, scales = (whole_digits(left), whole_digits(right)), (scale_of(left), scale_of(right))
    digits = sum(wholes) + sum(scales) if operator == "*" else 1 + max(wholes) + max(scales)
    return digits > MAX_DIGITS


def _sized(result: Value, left: Value, operator: str, right: Value) -> Value:
    """The result with the greatest size that it can have, which decides if a store is guarded."""
    if not result.is_integer:
        return result
    first, second = reach(left), reach(right)
    if operator in ("*", "/") and not _is_positive(right):
        first = negated_reach(left)
    if operator == "-" or (operator == "*" and not _is_positive(left)):
        second = negated_reach(right)
    match operator:
        case "*":
            largest = first * second if first and second else 0
        case "/":
            largest = first / second if right.constant else first
        case "MOD":
            largest = min(first, max(second - 1, 0) if right.constant else second)
        case _:
            largest = first + second
    return replace(result, largest=min(largest, UNBOUNDED))


def _is_positive(value: Value) -> bool:
    return isinstance(value.constant, int) and value.constant > 0


def _computed_type(left: Value, right: Value) -> ColumnType:
    """A type with the BigQuery type that an operator gives these operands."""
    order = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")
    types = [side.type for side in (left, right) if side.type is not None]
    return max(types, key=lambda type_: order.index(type_.bigquery_name))


def _tried(context: Context, left: Value, operator: str, right: Value, type_: ColumnType) -> Value:
    """An overflow fails its own row alone. No operand is repeated in the value, as sums nest."""
    result = _exact(context, left, operator, right, type_)
    if type_ == INTEGER:
        outside = predicate(result, "NOT BETWEEN {} AND {}".format(*INTEGER.integer_range))
        context.note_failure(outside, Failure.OVERFLOW)
        return result
    return context.unless_lost(result, (left, right), Failure.OVERFLOW)


def _exact(context: Context, left: Value, operator: str, right: Value, type_: ColumnType) -> Value:
    if type_.kind is TypeKind.FLOAT:  # beside a NUMERIC, BigQuery would take 1e0 for a NUMERIC too
        left, right = (cast(v, FLOAT) if v.type and v.type.is_decimal else v for v in (left, right))
    if type_.bigquery_name == "BIGNUMERIC" != _computed_type(left, right).bigquery_name:
        left = cast(left, NUMBER)
    return retyped(context.operation(left, operator, right, _computed_type(left, right)), type_)


def _quotient(context: Context, left: Value, right: Value, type_: ColumnType) -> Value:
    if type_.is_integer:
        return function("SAFE." * context.lenient + "DIV", type_, left, right)
    if is_floating(type_):
        return _exact(context, left, "/", right, type_)
    if type_.bigquery_name == "NUMERIC" and not context.lenient:
        name = "divide_half_up" if context.settings.round_halfway_mag_up else "divide"
        return context.support(name, type_, left, right, scale_of(type_))
    quotient = rounded(context, _exact(context, left, "/", right, NUMBER), scale_of(type_))
    if type_.bigquery_name == "NUMERIC":
        return cast(quotient, type_, safe=True)
    return Value(quotient, type_)


def _remainder(context: Context, left: Value, right: Value, type_: ColumnType) -> Value:
    if type_.kind is TypeKind.FLOAT:
        return context.support("try_" * context.lenient + "float_mod", FLOAT, left, right)
    name = "SAFE." * context.lenient + "MOD"
    return retyped(function(name, _computed_type(left, right), left, right), type_)


def _with_date(context: Context, left: Value, operator: str, right: Value) -> Value:
    if operator == "+" and not left.is_moment:
        left, right = right, left
    if {left.kind, right.kind} & {TypeKind.TIME, TypeKind.TIMESTAMP}:
        raise invalid("a time or timestamp takes an INTERVAL, and a difference needs its fields")
    if operator == "-" and _is_date_too(left) and _is_date_too(right):
        dates = as_date(context, left), as_date(context, right)
        return replace(function("DATE_DIFF", INTEGER, *dates, "DAY"), largest=_ALL_DAYS)
    if left.kind is TypeKind.DATE and not right.is_moment:
        return intervals.days_later(context, left, operator, as_integer(context, right))
    return arithmetic(context, as_number(context, left), operator, as_number(context, right))


def _is_date_too(value: Value) -> bool:
    """In a date subtraction an untyped column is taken for a date, a variable for days."""
    if value.type is None:
        return not value.sql.startswith("${")
    return value.is_moment or (isinstance(value.constant, str) and len(value.constant) == 10)


def _with_interval(context: Context, left: Value, operator: str, right: Value) -> Value:
    if operator in ("+", "*") and left.kind is TypeKind.INTERVAL and right.kind is not left.kind:
        left, right = right, left
    if operator in ("+", "-") and (left.is_moment or left.type is None):
        return intervals.shifted(context, left, operator, right)
    if operator in ("+", "-") and left.type and right.type and left.kind is right.kind:
        type_ = common_interval(left.type, right.type)
        amounts = [
            intervals.amount_of(context, side, intervals.unit_of(type_)) for side in (left, right)
        ]
        total = context.calculated(amounts[0], operator, amounts[1], BIGINT)
        return intervals.counted(context, total, type_)
    span, factor = (right, left) if operator == "*" else (left, right)
    if operator in ("+", "-") or span.type is None or span.kind is not TypeKind.INTERVAL:
        return arithmetic(context, as_number(context, left), operator, as_number(context, right))
    amount = intervals.amount_of(context, span)
    if operator == "*" and amount.constant == 1:
        scaled = as_number(context, factor)
    else:
        amount = replace(amount, type=BIGINT)
        scaled = arithmetic(context, amount, operator, as_number(context, factor))
    return intervals.counted(context, as_integer(context, scaled), replace(span.type, precision=4))


def common_interval(left: ColumnType, right: ColumnType) -> ColumnType:
    order = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
    names = sorted({*intervals.fields_of(left), *intervals.fields_of(right)}, key=order.index)
    fields = names[0] if len(names) == 1 else f"{names[0]} TO {names[-1]}"
    scales = [fraction_digits(t) for t in (left, right) if (t.fields or "").endswith("SECOND")]
    return ColumnType(
        TypeKind.INTERVAL, precision=4, scale=max(scales, default=None), fields=fields
    )
