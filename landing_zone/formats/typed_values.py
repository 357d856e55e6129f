"""Arrow's types as column types, and Arrow's values in a column's type without any change."""

from __future__ import annotations

from contextlib import suppress

import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.casts import Cast, cast_text, in_range
from landing_zone.formats.cells import Unfit, cast_typed_text, fit_cells
from landing_zone.formats.intervals import second_digits
from lz_core.arrow_types import arrow_type
from lz_core.layouts import TextFormat
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

MOST_DIGITS = 38
_TEXTS = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_SMALL_INTEGERS = {8: TypeKind.BYTEINT, 16: TypeKind.SMALLINT, 32: TypeKind.INTEGER}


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
    if column_type.kind is TypeKind.FLOAT:
        return typed if pc.all(pc.is_finite(typed)).as_py() else None
    if column_type.kind in (TypeKind.TIME, TypeKind.TIMESTAMP):
        microseconds = typed.view(pa.int64()).drop_null().to_numpy()
        if (microseconds % 10 ** (6 - second_digits(column_type))).any():
            return None
    return typed if in_range(typed, column_type) else None
