"""Open a pandas DataFrame as a side, with the values that Arrow's own conversion would alter."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import pandas as pd
import pyarrow as pa

from balance_control.compare.sides import Side, arrow_side
from lz_core.errors import LzError

_INT64_LIMIT = 2**63


def frame_side(frame: pd.DataFrame) -> Side:
    """An index is data, unless it is unnamed row numbers. In a float column NaN is NULL."""
    try:
        is_numbering = frame.empty or pd.api.types.is_integer_dtype(frame.index)
        frame = frame.reset_index(drop=is_numbering and not any(frame.index.names))
        table = pa.Table.from_pandas(frame.apply(_kept_whole), preserve_index=False)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise LzError(f"the DataFrame cannot be compared: {error}") from None
    return arrow_side("a DataFrame", table)


def _kept_whole(column: pd.Series[Any]) -> pd.Series[Any]:
    if column.dtype != object and not isinstance(column.dtype, pd.PeriodDtype):
        return column
    convert = _conversion(list(column.dropna()))
    if convert is None:
        return column
    values = [None if pd.isna(each) else convert(each) for each in column]
    return pd.Series(values, column.index, dtype=object)


def _conversion(values: list[Any]) -> Callable[[Any], object] | None:
    """Arrow types a column of objects by its first value, and drops what that type cannot hold.

    Text is read as the other side's type, zone and nanoseconds included.
    """
    if all(isinstance(each, int) for each in values):
        return Decimal if any(abs(each) >= _INT64_LIMIT for each in values) else None
    if not all(isinstance(each, dt.date | dt.time | pd.Period) for each in values):
        return None
    zoned = [each for each in values if getattr(each, "tzinfo", None)]
    if (
        0 < len(zoned) < len(values)
        or any(isinstance(each, dt.time) for each in zoned)
        or any(isinstance(each, pd.Period) or getattr(each, "nanosecond", 0) for each in values)
    ):
        return str
    return _as_datetime if any(isinstance(each, dt.datetime) for each in values) else None


def _as_datetime(day: dt.date) -> dt.datetime:
    return day if isinstance(day, dt.datetime) else dt.datetime.combine(day, dt.time())
