"""Typed values as the text that a file holds."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.casts import Cast, cast_text
from landing_zone.formats.datetimes import datetime_text, period_text
from landing_zone.formats.intervals import interval_text
from lz_core.arrow_types import arrow_type
from lz_core.errors import DataError
from lz_core.layouts import TextFormat
from lz_core.schema import Column
from lz_core.types import TypeKind


def fitted_values(values: pa.Array, column: Column, rows_before: int) -> list[Any]:
    """The values in the column's own type, or a DataError if that would change one."""
    column_type = column.type
    try:
        values, reasons = _in_type(values, Column(column.name, column_type))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise DataError(f"column {column.name} does not fit {column_type}: {error}") from None
    fitted: list[Any] = values.to_pylist()
    if column_type.is_integer:
        lowest, highest = column_type.integer_range
        outside = pc.or_(pc.less(values, lowest), pc.greater(values, highest))
        rows = pc.indices_nonzero(outside).to_pylist()
        reasons = {row: f"{fitted[row]} is outside the range of {column_type}" for row in rows}
    for row, reason in reasons.items():
        raise DataError(f"row {rows_before + row + 1}, column {column.name}: {reason}")
    return fitted


def _in_type(values: pa.Array, column: Column) -> Cast:
    target = arrow_type(column.type)
    if column.type.is_text:
        # Only the length is checked: an export may have padded a CHAR on purpose.
        values = values.cast(target)
        return values, cast_text(values, column)[1]
    if values.type == target or target in (pa.binary(), pa.string()):
        return values.cast(target), {}
    # Arrow's own casts round floats and drop the time of day.
    return cast_text(values.cast(pa.string()), column)


def value_text(value: Any, column: Column, spelling: TextFormat) -> str:
    match value:
        case str() if column.type.kind is TypeKind.INTERVAL:
            return interval_text(value, column.type)
        case str() if column.type.kind is TypeKind.PERIOD:
            return period_text(value, column)
        case bool():
            return str(value).lower()
        case Decimal():
            text = format(value, "f").replace(".", spelling.point)
            # With no room for a whole digit, Teradata leaves out the zero too.
            precision, scale = column.type.digits
            return text.replace("0", "", 1) if precision == scale else text
        case float():
            return repr(value).replace(".", spelling.point)
        case bytes():
            return value.hex().upper()
        case dt.date() | dt.time():
            return datetime_text(value, column, spelling)
    return str(value)
