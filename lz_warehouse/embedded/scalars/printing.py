"""FORMAT, which is printf with GoogleSQL's %t and %T."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from lz_warehouse.embedded.errors import unsupported
from lz_warehouse.embedded.scalars import numbers, times
from lz_warehouse.embedded.types import Kind, Type
from lz_warehouse.interface import QueryError
from lz_warehouse.results import decimal_text, interval_text

_SPECIFIER = re.compile(r"%([-+ #0']*)(\d+|\*)?(?:\.(\d+|\*)?)?(.?)", re.DOTALL)
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_ACCEPTED = {
    **dict.fromkeys("dioxXu", (Kind.INT64,)),
    **dict.fromkeys("fFeEgG", (Kind.FLOAT64, Kind.NUMERIC, Kind.BIGNUMERIC)),
    **dict.fromkeys("tT", tuple(Kind)),
    "s": (Kind.STRING,),
}


class _NullArgumentError(Exception):
    pass


def format_values(
    types: tuple[Type, ...], zone: str, pattern: str | None, *values: Any
) -> str | None:
    arguments = iter(zip(values, types, strict=True))
    try:
        result = pattern and _SPECIFIER.sub(lambda match: _field(match, arguments, zone), pattern)
    except _NullArgumentError:
        return None
    if pattern is not None and next(arguments, None):
        raise QueryError(f'Too many arguments to FORMAT for pattern "{pattern}"')
    return result


def _next(arguments: Iterator[tuple[Any, Type]], letter: str) -> tuple[Any, Type]:
    value, type_ = next(arguments, (None, None))
    if type_ is None:
        raise QueryError("Too few arguments to FORMAT for its pattern")
    if value is None and letter not in "tT":
        raise _NullArgumentError
    if type_.kind not in _ACCEPTED[letter]:
        raise QueryError(f"Invalid type for an argument to FORMAT: %{letter} got {type_}")
    return value, type_


def _field(match: re.Match[str], arguments: Iterator[tuple[Any, Type]], zone: str) -> str:
    flags, letter = match[1], match[4]
    if letter == "%":
        return "%"
    if letter not in _ACCEPTED:
        raise QueryError(f'Invalid format specifier character "{letter}" in FORMAT string')
    width, precision = (
        _next(arguments, "d")[0] if size == "*" else int(size) if size else None
        for size in match.group(2, 3)
    )
    if precision is None and "." in match[0]:
        precision = 0
    if width and width < 0:
        flags, width = flags + "-", -width
    if max(width or 0, precision or 0) > 1 << 20:
        raise QueryError("Output string too long while evaluating FORMAT")
    value, type_ = _next(arguments, letter)
    if letter in "stT":
        body = _printed(value, type_, zone, letter == "T")[:precision]
    else:
        body = _number(value, flags, width or 0, precision, letter)
    return body.ljust(width or 0) if "-" in flags else body.rjust(width or 0)


def _number(value: Any, flags: str, width: int, precision: int | None, letter: str) -> str:
    negative = value < 0 or (
        isinstance(value, float) and math.copysign(1, value) < 0 and value == 0
    )
    sign = "-" if negative else "+" if "+" in flags else " " if " " in flags else ""
    grouping = "," if "'" in flags else ""
    if "#" in flags or (grouping and letter in "oxX"):
        raise unsupported("the flags # and, but for decimal digits, ' in FORMAT")
    if isinstance(value, int):
        digits = format(abs(value), grouping + (letter if letter in "oxX" else "d"))
        if precision is not None:
            return sign + digits.lstrip("0").zfill(precision)
    elif isinstance(value, Decimal) and letter in "fF":
        with localcontext(rounding=ROUND_HALF_UP):
            digits = format(
                value.copy_abs(), f"{grouping}.{6 if precision is None else precision}f"
            )
    else:
        digits = format(
            abs(float(value)), f"{grouping}.{6 if precision is None else precision}{letter}"
        )
    zeros = "0" in flags and "-" not in flags and math.isfinite(value)
    return sign + (digits.zfill(width - len(sign)) if zeros else digits)


def _quoted(text: str) -> str:
    quote = "'" if '"' in text and "'" not in text else '"'
    escaped = (
        _ESCAPES.get(each) or (f"\\x{ord(each):02x}" if each < " " or each == "\x7f" else each)
        for each in text
    )
    return quote + "".join(escaped).replace(quote, "\\" + quote) + quote


def _printed(value: Any, type_: Type, zone: str, as_literal: bool) -> str:
    if value is None:
        return "NULL"
    if type_.kind is Kind.ARRAY:
        return f"[{', '.join(_printed(each, type_.item, zone, as_literal) for each in value)}]"
    if type_.kind is Kind.STRUCT:
        pairs = zip(value.values(), type_.members, strict=True)
        members = ", ".join(_printed(each, m.type, zone, as_literal) for each, m in pairs)
        return f"{'STRUCT' * (as_literal and len(value) == 1)}({members})"
    if type_.kind is Kind.RANGE:
        edges = (_scalar(edge, zone) if edge else "UNBOUNDED" for edge in (value.start, value.end))
        plain = f"[{', '.join(edges)})"
    else:
        plain = _scalar(value, zone)
    return _literal(plain, value, type_) if as_literal else plain


def _scalar(value: Any, zone: str) -> str:
    match value:
        case bool():
            return str(value).lower()
        case float():
            text = numbers.float_text(value)
            return text + ".0" * text.lstrip("-").isdecimal()
        case Decimal():
            return decimal_text(value)
        case bytes():
            return "".join(chr(b) if 32 <= b < 127 and b != 92 else f"\\x{b:02x}" for b in value)
        case dt.datetime():
            return times.timestamp_text(value, zone) if value.tzinfo else times.datetime_text(value)
        case dt.time():
            return times.time_text(value)
        case int() | str() | dt.date():
            return str(value)
    return interval_text(value)


def _literal(plain: str, value: Any, type_: Type) -> str:
    match type_.kind:
        case Kind.INT64 | Kind.BOOL:
            return plain
        case Kind.FLOAT64:
            return plain if math.isfinite(value) else f'CAST("{plain}" AS FLOAT64)'
        case Kind.STRING:
            return _quoted(plain)
        case Kind.BYTES:
            return 'b"' + plain.replace('"', '\\"') + '"'
        case Kind.INTERVAL:
            return f'INTERVAL "{plain}" YEAR TO SECOND'
    return f"{type_} {_quoted(plain)}"
