"""Values that Arrow or another library has typed, given a column's type as strictly as text is."""

from __future__ import annotations

import datetime as dt
import json
import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.casts import Cast, cast_text, in_range, shown
from landing_zone.formats.datetimes import second_digits
from lz_core.arrow_types import arrow_type
from lz_core.layouts import TYPED_TEXT, TextFormat
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

MOST_DIGITS = 38
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_SMALL_INTEGERS = {8: TypeKind.BYTEINT, 16: TypeKind.SMALLINT, 32: TypeKind.INTEGER}
_LONGEST_NUMBER = 400


def schema_of_arrow(schema: pa.Schema) -> Schema:
    return Schema(tuple(Column(field.name, column_type_of(field.type)) for field in schema))


def column_type_of(kind: pa.DataType) -> ColumnType:
    """The type that holds every such value; text where there is none."""
    types = pa.types
    if types.is_dictionary(kind):
        return column_type_of(kind.value_type)
    if kind == pa.uint64():
        return decimal_type(20, 0)
    if types.is_integer(kind):
        bits = kind.bit_width * (2 if types.is_unsigned_integer(kind) else 1)
        return ColumnType(_SMALL_INTEGERS.get(bits, TypeKind.BIGINT))
    if types.is_decimal(kind):
        return decimal_type(kind.precision, kind.scale)
    if types.is_timestamp(kind):
        return ColumnType(TypeKind.TIMESTAMP, scale=6, with_time_zone=kind.tz is not None)
    if types.is_time(kind):
        return ColumnType(TypeKind.TIME, scale=6)
    kinds = {
        TypeKind.FLOAT: types.is_floating(kind),
        TypeKind.BOOLEAN: types.is_boolean(kind),
        TypeKind.DATE: types.is_date(kind),
        TypeKind.BLOB: _is_bytes(kind),
        TypeKind.JSON: types.is_nested(kind) or isinstance(kind, pa.JsonType),
    }
    return next((ColumnType(each) for each, fits in kinds.items() if fits), TEXT)


def decimal_type(precision: int, scale: int) -> ColumnType:
    if not 0 <= scale <= precision <= MOST_DIGITS:
        return TEXT
    return ColumnType(TypeKind.DECIMAL, precision=precision, scale=scale)


def fit_array(values: pa.Array, column: Column, spelling: TextFormat) -> Cast:
    """The typed values, and the reason for each row that does not fit and was left NULL."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if isinstance(values.type, pa.BaseExtensionType) and values.type != pa.uuid():
        values = values.storage
    kind = values.type
    if kind in _TEXTS:
        text = values.cast(pa.string())
        try:
            text.validate(full=True)
        except pa.ArrowInvalid:
            return fit_cells(text.view(pa.binary()).to_pylist(), column, spelling)
        return cast_text(text, column, spelling)
    if (same := _unchanged(values, column.type)) is not None:
        return same, {}
    is_moment = pa.types.is_temporal(kind) and not pa.types.is_duration(kind)
    is_exact = pa.types.is_integer(kind) or pa.types.is_decimal(kind)
    if (is_moment and not column.type.is_bytes) or (is_exact and column.type.is_number):
        if pa.types.is_timestamp(kind) and kind.tz:
            values = values.cast(pa.timestamp(kind.unit, "UTC"))
        return cast_typed_text(values.cast(pa.string()), column)
    return fit_cells(python_values(values), column, spelling)


def python_values(values: pa.Array) -> list[object]:
    with suppress(ValueError, OverflowError):
        return list(values.to_pylist())
    return [_python_value(value) for value in values]


def _python_value(value: pa.Scalar) -> object:
    try:
        return value.as_py()
    except (ValueError, OverflowError):
        return Unfit(f"the {value.type} holds a value outside the range of its type")


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in _BYTES or bool(pa.types.is_fixed_size_binary(kind))


def _unchanged(values: pa.Array, column_type: ColumnType) -> pa.Array | None:
    """Arrow's cast, where the two types are of one family and every value fits."""
    kind, target, types = values.type, arrow_type(column_type), pa.types
    if values.null_count == len(values):
        return pa.nulls(len(values), target)
    alike = (
        (kind == target and not column_type.is_bytes)
        or (types.is_integer(kind) and column_type.is_integer)
        or (types.is_floating(kind) and column_type.kind is TypeKind.FLOAT)
        or (_is_bytes(kind) and column_type.is_bytes and column_type.length is None)
        or (types.is_timestamp(kind) and types.is_timestamp(target))
    )
    if not alike or (types.is_timestamp(kind) and (kind.tz is None) != (target.tz is None)):
        return None
    try:
        typed = values.cast(target)
        typed.validate(full=True)
    except pa.ArrowInvalid:
        return None
    if column_type.kind in (TypeKind.TIME, TypeKind.TIMESTAMP):
        microseconds = typed.view(pa.int64()).drop_null().to_numpy()
        if (microseconds % 10 ** (6 - second_digits(column_type))).any():
            return None
    return typed if in_range(typed, column_type) else None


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
    if column.type.kind is TypeKind.FLOAT and all(isinstance(c, float | None) for c in cells):
        return pa.array(cells, pa.float64()), {}  # NaN and infinity too, which text may not spell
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
