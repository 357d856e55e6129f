"""Exact decimal arithmetic at any size, and numbers to and from text."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from decimal import Context, Decimal, DecimalException, Overflow
from fractions import Fraction

from lz_warehouse.embedded.errors import unsupported
from lz_warehouse.embedded.types import (
    BIGNUMERIC_SCALE,
    MOST_DIGITS,
    NUMERIC_SCALE,
    NUMERIC_WHOLE,
    Kind,
)
from lz_warehouse.interface import QueryError
from lz_warehouse.results import decimal_text

HALF_AWAY, HALF_EVEN = "ROUND_HALF_AWAY_FROM_ZERO", "ROUND_HALF_EVEN"
TRUNC, FLOOR, CEIL = "TRUNC", "FLOOR", "CEIL"

Number = Decimal | int
_FLOAT_PLACES = 330
_BLANKS = " \t\n\r\f\v"
_INTEGER = re.compile(r"[+-]?([0-9]+|0[xX][0-9a-fA-F]+)")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,9})?")
_LOOSE_DECIMAL = re.compile(r"\s*([+-]?)\s*([0-9,]*\.?[0-9]*(?:[eE][+-]?[0-9]+)?)\s*([+-]?)\s*")
_NOT_FINITE = re.compile(r"[+-]?(inf|infinity|nan)", re.IGNORECASE)
_ROUNDINGS: dict[str, Callable[[Fraction], int]] = {
    HALF_AWAY: lambda x: math.trunc(x + Fraction(1 if x > 0 else -1, 2)),
    HALF_EVEN: round,
    TRUNC: math.trunc,
    FLOOR: math.floor,
    CEIL: math.ceil,
}
_OPERATORS: dict[str, Callable[[Fraction, Fraction], Fraction | int]] = {
    "*": operator.mul,
    "/": operator.truediv,
    "DIV": lambda a, b: math.trunc(a / b),
    "MOD": lambda a, b: a - b * math.trunc(a / b),
}


def _rounded(number: Number | Fraction | float, scale: int, mode: str = HALF_AWAY) -> Decimal:
    scale = max(min(scale, BIGNUMERIC_SCALE), -2 * MOST_DIGITS)
    return Decimal(f"{_ROUNDINGS[mode](Fraction(number) * Fraction(10) ** scale)}e{-scale}")


def _in_range(kind: Kind, number: Decimal) -> bool:
    if kind is Kind.NUMERIC:
        return not number or number.adjusted() < NUMERIC_WHOLE
    return number.adjusted() < MOST_DIGITS or -(2**255) <= Fraction(number) * 10**38 < 2**255


def _scale(kind: Kind) -> int:
    return NUMERIC_SCALE if kind is Kind.NUMERIC else BIGNUMERIC_SCALE


def overflow_text(kind: Kind) -> str:
    return "numeric overflow" if kind is Kind.NUMERIC else "BIGNUMERIC overflow"


def calculate(kind: Kind, symbol: str, left: Number, right: Number) -> Decimal:
    if symbol != "*" and not right:
        raise QueryError(f"division by zero: {decimal_text(Decimal(left))} / 0")
    result = _rounded(_OPERATORS[symbol](Fraction(left), Fraction(right)), _scale(kind))
    if not _in_range(kind, result):
        shown = f" {symbol} ".join(decimal_text(Decimal(each)) for each in (left, right))
        raise QueryError(f"{overflow_text(kind)}: {shown}")
    return result


def round_decimal(kind: Kind, mode: str, number: Number, scale: int) -> Decimal:
    result = _rounded(number, scale, mode)
    if not _in_range(kind, result):
        raise QueryError(f"{overflow_text(kind)}: rounding {decimal_text(Decimal(number))}")
    return result


def calculate_rounded(
    symbol: str, mode: str, scale: int, narrowing: bool, left: Number, right: Number
) -> Decimal:
    """A rounded BIGNUMERIC product or quotient, which the translation holds in a DECIMAL."""
    result = _rounded(calculate(Kind.BIGNUMERIC, symbol, left, right), scale, mode)
    if result and result.adjusted() >= MOST_DIGITS - scale:
        if narrowing:
            raise QueryError(f"numeric overflow: {result}")
        raise unsupported(f"rounding a BIGNUMERIC product or quotient of over {MOST_DIGITS} digits")
    return result


def percentile(kind: Kind, values: list[Decimal], fraction: Decimal) -> Decimal:
    ordered, place = sorted(values), Fraction(fraction) * (len(values) - 1)
    low, high = Fraction(ordered[math.floor(place)]), Fraction(ordered[math.ceil(place)])
    return _rounded(low + (high - low) * (place % 1), _scale(kind))


def round_float(mode: str, number: float, places: int) -> float:
    if not math.isfinite(number) or places > _FLOAT_PLACES:
        return number
    unit = Fraction(10) ** -max(places, -_FLOAT_PLACES)
    # BigQuery divides in extended precision, which settles a value that is all but on the edge.
    try:
        steps = _ROUNDINGS[mode](_extended(Fraction(number) / _extended(unit)))
        return math.copysign(float(steps * unit), number)
    except OverflowError:
        raise QueryError(f"Floating point overflow in function: ROUND({number})") from None


def _extended(number: Fraction) -> Fraction:
    """The nearest number with a 64-bit mantissa."""
    shift = 64 - (abs(number.numerator).bit_length() - number.denominator.bit_length())
    scale = Fraction(2) ** shift
    if abs(number * scale) >= 2**64:
        scale /= 2
    return round(number * scale) / scale


def precisely(kind: Kind, name: str, number: Decimal, other: Decimal | None = None) -> Decimal:
    """SQRT, EXP, LN, LOG, LOG10 or POW of decimals."""
    context = Context(prec=120, Emax=1000)
    try:
        if other is None:
            result = getattr(context, "ln" if name == "LOG" else name.lower())(number)
        elif name == "LOG":
            result = (
                context.divide(context.ln(number), context.ln(other)) if other else Decimal("nan")
            )
        else:
            result = context.power(number, other) if other else Decimal(1)
    except Overflow:
        raise QueryError(f"{overflow_text(kind)}: {name}({number})") from None
    except DecimalException:
        result = Decimal("nan")
    if not result.is_finite():
        raise QueryError(f"{name} is undefined for {number}")
    return round_decimal(kind, HALF_AWAY, result if result.adjusted() > -100 else 0, _scale(kind))


def to_decimal(kind: Kind, number: Number | float) -> Decimal:
    if not math.isfinite(number):
        raise QueryError(f"Illegal conversion of non-finite floating point number to {kind}")
    result = _rounded(number, _scale(kind))
    if not _in_range(kind, result):
        raise QueryError(f"{kind.lower()} out of range: {number}")
    return result


def to_integer(number: Decimal) -> int:
    result = int(_rounded(number, 0))
    if not -(2**63) <= result < 2**63:
        raise QueryError(f"int64 out of range: {decimal_text(number)}")
    return result


def parse_integer(text: str) -> int:
    digits = text.strip(_BLANKS)
    if _INTEGER.fullmatch(digits) and len(digits) < 1000:
        number = int(digits, 16 if "x" in digits.lower() else 10)
        if -(2**63) <= number < 2**63:
            return number
    raise QueryError(f"Bad int64 value: {text}")


def parse_decimal(kind: Kind, text: str) -> Decimal:
    digits = text.strip(_BLANKS)
    if _DECIMAL.fullmatch(digits):
        number = Decimal(digits)
        if not number or number.adjusted() < -2 * MOST_DIGITS:
            return Decimal(0)
        if number.adjusted() <= MOST_DIGITS:
            result = _rounded(number, _scale(kind))
            if _in_range(kind, result):
                return result
    raise QueryError(f"Invalid {kind} value: {text}")


def parse_loosely(kind: Kind, text: str) -> Decimal:
    """PARSE_NUMERIC, which takes commas, and a sign on either side."""
    match = _LOOSE_DECIMAL.fullmatch(text)
    if not match or (match[1] and match[3]):
        raise QueryError(f'Invalid input to PARSE_{kind}: "{text}"')
    return parse_decimal(kind, match[1] + match[3] + match[2].replace(",", ""))


def parse_float(text: str) -> float:
    digits = text.strip(_BLANKS)
    if not _DECIMAL.fullmatch(digits) and not _NOT_FINITE.fullmatch(digits):
        raise QueryError(f"Bad double value: {text}")
    return float(digits)


def parse_bool(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise QueryError(f"Bad bool value: {text}")
    return text.lower() == "true"


def float_text(number: float) -> str:
    short = f"{number:.15g}"
    return short if float(short) == number else f"{number:.17g}"
