"""Read one number from text, exactly or not at all."""

from __future__ import annotations

import math
import re
from decimal import Decimal

from landing_zone.formats.records import AmbiguousValueError
from lz_core.layouts import TextFormat
from lz_core.types import ColumnType

_NUMBER = re.compile(r"([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:[eE]([ +-]?\d{1,4}))?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d{2})+,\d{3})", re.ASCII)
_MARKED = re.compile(r"[+-]?\d[\d.,' \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}]+")
# Such as 1.500, which a column of fewer than three places holds both as 1.5 and as 1500.
THOUSANDS_OR_DECIMALS = r"[^0-9.]?[1-9][0-9]{0,2}\.[0-9]{2}0[^0-9]?"
GROUP_DIGITS = 3
GROUPED_ONCE = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}[+-]?"
# A decimal comma, or more points than one.
CONTINENTAL = r"[+-]?[0-9]+((\.[0-9]{3})*,[0-9]+|(\.[0-9]{3}){2,})[+-]?"
_NOT_FINITE = re.compile(r"[+-]?(inf|infinity|nan)", re.IGNORECASE | re.ASCII)


def doubts_point(column_type: ColumnType, spelling: TextFormat) -> bool:
    """Whether a point before three digits could be a thousands mark."""
    if column_type.is_integer:
        return spelling.group_mark is None
    return (
        column_type.is_decimal and column_type.digits[1] < GROUP_DIGITS and not spelling.has_marks
    )


def read_exact(text: str, column_type: ColumnType, spelling: TextFormat) -> int | Decimal:
    """An integer or decimal. The ValueError's message completes a sentence about the value."""
    sign, whole, fraction, exponent = _parts(text, spelling)
    places = len(fraction) - exponent
    if places < 0:
        raise ValueError("is in scientific notation, which may have dropped digits")
    precision, scale = (19, 0) if column_type.is_integer else column_type.digits
    digits = (whole + fraction).rjust(places, "0")
    if places > scale and digits[scale - places :].strip("0"):
        raise ValueError(f"has more decimal places than {column_type} holds")
    digits = digits[: scale - places] if places > scale else digits + "0" * (scale - places)
    digits = digits.lstrip("0") or "0"
    if len(digits) > precision:
        raise ValueError(f"is too large for {column_type}")
    if doubts_point(column_type, spelling) and re.fullmatch(THOUSANDS_OR_DECIMALS, text):
        decimals = ", or --decimal-mark . if it has three decimals" * column_type.is_decimal
        raise AmbiguousValueError(
            f"may have a thousands mark; declare it with --group-mark .{decimals}"
        )
    if column_type.is_decimal:
        return Decimal(f"{sign}{digits}e-{scale}")
    lowest, highest = column_type.integer_range
    if not lowest <= (number := int(sign + digits)) <= highest:
        raise ValueError(f"is outside the range of {column_type}")
    return number


def read_decimal(text: str, spelling: TextFormat) -> Decimal:
    """A number of any size, such as a control total."""
    sign, whole, fraction, exponent = _parts(text, spelling)
    if exponent:
        raise ValueError("is in scientific notation, which may have dropped digits")
    return Decimal(f"{sign}{whole}.{fraction}")


def read_float(text: str, spelling: TextFormat) -> float:
    if _NOT_FINITE.fullmatch(text):
        raise ValueError("is not a finite number")
    sign, whole, fraction, exponent = _parts(text, spelling)
    number = float(f"{sign}{whole}.{fraction}e{exponent}")
    if math.isinf(number) or (number == 0 and (whole + fraction).strip("0")):
        raise ValueError("is outside the range of FLOAT")
    return number


def _parts(text: str, spelling: TextFormat) -> tuple[str, str, str, int]:
    signed = text.replace("\N{MINUS SIGN}", "-")
    if signed.endswith(("-", "+")):  # as mainframes and Teradata's FORMATs write it
        signed = signed[-1] + signed[:-1]
    whole, mark, fraction = signed.partition(spelling.point)
    if spelling.group_mark and _GROUPED.fullmatch(whole.replace(spelling.group_mark, ",")):
        whole = whole.replace(spelling.group_mark, "")
    match = None if "." in whole else _NUMBER.fullmatch(f"{whole}.{fraction}" if mark else whole)
    if match:
        return match[1], match[2], match[3] or "", int(match[4] or 0)
    if _MARKED.fullmatch(text):
        raise ValueError("is not a plain number; declare --decimal-mark and --group-mark")
    raise ValueError("is not a number")
