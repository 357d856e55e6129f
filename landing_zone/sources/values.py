"""Python values, as drivers give them, into typed Arrow rows. Nothing is rounded or cut."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing_zone.formats.casts import PLAIN_TEXT, Cast, cast_text, shown
from landing_zone.formats.typed_values import cell_text, fit_cells, json_text
from lz_core.arrow_types import arrow_schema, arrow_type
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

Row = Sequence[object]

# The type of a column that has shown only NULLs. It equals TEXT, and is told from it by `is`.
UNTOLD = replace(TEXT)

_BINARY = (bytes, bytearray, memoryview)
_INFERRED: tuple[tuple[set[type], ColumnType], ...] = (
    ({bool}, ColumnType(TypeKind.BOOLEAN)),
    ({int}, ColumnType(TypeKind.BIGINT)),
    ({int, Decimal}, ColumnType(TypeKind.NUMBER)),
    ({int, float}, ColumnType(TypeKind.FLOAT)),
    ({dt.date}, ColumnType(TypeKind.DATE)),
    ({dt.time}, ColumnType(TypeKind.TIME)),
    ({dt.datetime}, ColumnType(TypeKind.TIMESTAMP)),
    (set(_BINARY), ColumnType(TypeKind.BLOB)),
)


@dataclass(frozen=True, slots=True)
class Misfit:
    """A row with a value that its column's type cannot hold."""

    columns: tuple[str, ...]
    reason: str  # of the first of them
    raw: bytes  # the row as a JSON object


@dataclass(frozen=True, slots=True)
class TypedRows:
    rows: pa.RecordBatch  # all of them, with NULL for a value that does not fit
    misfits: dict[int, Misfit]
    hashes: pa.Array | None = None  # the source's, if they were asked for

    @property
    def fitting(self) -> NDArray[np.bool_]:
        return ~np.isin(np.arange(self.rows.num_rows), list(self.misfits))


def typed_rows(rows: Sequence[Row], schema: Schema) -> TypedRows:
    by_column = zip(*rows, strict=True) if rows else [()] * len(schema.columns)
    casts = [_typed(*pair) for pair in zip(by_column, schema.columns, strict=True)]
    faults: dict[int, dict[str, str]] = {}
    for name, (_, reasons) in zip(schema.names, casts, strict=True):
        for row, reason in reasons.items():
            faults.setdefault(row, {})[name] = reason
    misfits = {
        row: Misfit(tuple(found), next(iter(found.values())), _raw(rows[row], schema))
        for row, found in sorted(faults.items())
    }
    arrays = [array for array, _ in casts]
    return TypedRows(pa.RecordBatch.from_arrays(arrays, schema=arrow_schema(schema)), misfits)


def inferred_type(values: Collection[object]) -> ColumnType:
    """For a column whose database declares no type."""
    if not (kinds := _kinds(values)):
        return UNTOLD
    if any(isinstance(value, int) and value.bit_length() > 63 for value in values):
        kinds.add(Decimal)
    found = next((each for allowed, each in _INFERRED if kinds <= allowed), TEXT)
    return replace(found, with_time_zone=any(getattr(value, "tzinfo", None) for value in values))


def _kinds(values: Collection[object]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def _typed(values: Sequence[object], column: Column) -> Cast:
    kinds, wanted = _kinds(values), column.type
    with suppress(pa.ArrowException, OverflowError, TypeError):
        if (direct := _direct(values, kinds, wanted)) is not None:
            return direct, {}
    column = replace(
        column, format=None
    )  # it says how a value is printed, and a driver prints none
    if kinds <= {str} and not wanted.is_bytes and wanted.kind is not TypeKind.PERIOD:
        typed, reasons = cast_text(pa.array(values, pa.string()), column)
    else:
        typed, reasons = fit_cells([_cell(v, wanted) for v in values], column, PLAIN_TEXT)
    if typed.null_count > values.count(None) + len(reasons):  # in a file, blanks would be NULL
        for row in pc.indices_nonzero(typed.is_null()).to_pylist():
            if values[row] is not None:
                reasons.setdefault(row, f"{shown(values[row])} is not of the type {wanted}")
    return typed, reasons


def _cell(value: object, wanted: ColumnType) -> object:
    match value:
        case bytearray() | memoryview():
            return bytes(value)
        case str() if wanted.is_bytes:
            return value.encode()
        case str() if wanted.kind is TypeKind.PERIOD and not value.startswith("("):
            return f"({value})"  # teradatasql gives `start,end`
        case dt.timedelta(days=0) if wanted.kind is TypeKind.TIME:
            return (dt.datetime.min + value).time()  # as MySQL's drivers give it
    return value


def _direct(values: Sequence[object], kinds: set[type], wanted: ColumnType) -> pa.Array | None:
    """A quick conversion, where it must agree with `fit_cells`."""
    target = arrow_type(wanted)
    plain = {TypeKind.FLOAT: float, TypeKind.DATE: dt.date, TypeKind.BOOLEAN: bool}
    if kinds <= {plain.get(wanted.kind)} or (wanted.is_decimal and kinds <= {Decimal}):
        return pa.array(values, target)
    if wanted.is_integer and kinds == {int}:
        array, (lowest, highest) = pa.array(values, target), wanted.integer_range
        extremes = pc.min_max(array).as_py()
        return array if lowest <= extremes["min"] and extremes["max"] <= highest else None
    if wanted.is_decimal and kinds <= {int, float}:  # SQLite's, by their shortest digits
        texts = pa.array([v if v is None else repr(v) for v in values], pa.string())
        array, reasons = cast_text(texts, Column("", wanted))
        return None if reasons else array
    if wanted.is_bytes and wanted.length is None and kinds == {bytes}:
        return pa.array(values, target)
    return None


def _raw(row: Row, schema: Schema) -> bytes:
    cells = (bytes(value) if isinstance(value, _BINARY) else value for value in row)
    texts = (cell if cell is None else cell_text(cell) for cell in cells)
    return json_text(dict(zip(schema.names, texts, strict=True))).encode()
