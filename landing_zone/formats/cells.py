"""Give a column's type to values that a library has read into Python, as strictly as to text."""

from __future__ import annotations

import datetime as dt
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.casts import Cast, cast_text, shown
from lz_core.layouts import TextFormat
from lz_core.schema import Column

# A value that was typed at its source has no thousands mark, so 1.000 is not in doubt.
TYPED_TEXT = TextFormat(group_mark=",")
_LONGEST_NUMBER = 400


@dataclass(slots=True)
class Number:
    """A number with the very digits that the file gave it."""

    text: str


@dataclass(frozen=True, slots=True)
class Unfit:
    """A stand-in for a value that the file does not really hold."""

    reason: str


_NUMBERS = (Number, int, float, Decimal)


def fit_cells(cells: Sequence[object], column: Column, spelling: TextFormat) -> Cast:
    """Strings are read in the source's spelling, and typed values as what they are."""
    if all(cell is None or isinstance(cell, str) for cell in cells):
        return cast_text(pa.array(cells, pa.string()), column, spelling)
    spelled: list[str | None] = [None] * len(cells)
    typed: list[str | None] = [None] * len(cells)
    unfit, is_number, is_bytes = {}, column.type.is_number, column.type.is_bytes
    for row, cell in enumerate(cells):
        try:
            if isinstance(cell, str):
                spelled[row] = cell
            elif not is_number and isinstance(cell, _NUMBERS):
                spelled[row] = cell_text(cell)  # 20250131 can be a date in a declared FORMAT
            elif cell is not None:
                typed[row] = _typed_text(cell, is_bytes)
        except ValueError as error:
            unfit[row] = str(error)
    first, reasons = cast_text(pa.array(spelled, pa.string()), column, spelling)
    second, more = cast_typed_text(pa.array(typed, pa.string()), column)
    return pc.coalesce(first, second), reasons | more | unfit


def cast_typed_text(values: pa.Array, column: Column) -> Cast:
    return cast_text(values, replace(column, format=None), TYPED_TEXT)


def _typed_text(cell: object, as_bytes: bool) -> str:
    if isinstance(cell, Unfit):
        raise ValueError(cell.reason)
    if as_bytes != isinstance(cell, bytes):
        if not isinstance(cell, bytes):
            raise ValueError(f"{shown(cell_text(cell))} is not bytes")
        try:
            return cell.decode()
        except UnicodeDecodeError:
            raise ValueError(f"{shown(cell)} is not UTF-8 text") from None
    text = cell_text(cell)
    if "e" in text.lower() and isinstance(cell, Number | float) and len(text) < _LONGEST_NUMBER:
        exponent = text.lower().partition("e")[2]
        if abs(int(exponent)) < _LONGEST_NUMBER:
            return format(Decimal(text), "f")
    return text


def cell_text(cell: object) -> str:
    match cell:
        case Number():
            return cell.text
        case bool():
            return str(cell).lower()
        case int() | dt.date():
            return str(cell)
        case Decimal():
            return format(cell, "f")
        case bytes():
            return cell.hex().upper()
        case dt.timedelta():
            size = abs(cell)
            clock = (dt.datetime.min + dt.timedelta(0, size.seconds, size.microseconds)).time()
            return f"{'-' * (cell < dt.timedelta())}{size.days} {clock}"
        case dict() | list() | tuple():
            return json_text(cell)
        case Unfit():
            return cell.reason
    return str(cell)


def json_text(value: object) -> str:
    """JSON in which every number keeps its digits."""
    match value:
        case None:
            return "null"
        case dict():
            members = (f"{json_text(str(key))}:{json_text(each)}" for key, each in value.items())
            return "{" + ",".join(members) + "}"
        case list() | tuple():
            return "[" + ",".join(map(json_text, value)) + "]"
        case Number() | int() | Decimal():
            return cell_text(value)
        case float() if math.isfinite(value):
            return repr(value)
    return json.dumps(cell_text(value), ensure_ascii=False)
