"""A pandas DataFrame as a source. A named index is data, and NaN is NULL, as pandas means it."""

from __future__ import annotations

import datetime as dt
import json
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from landing_zone.extract import PieceEnd, RowSink
from landing_zone.formats.casts import Cast
from landing_zone.formats.column_names import match_columns
from landing_zone.formats.reading import Fault, sorted_out
from landing_zone.formats.records import Reject
from landing_zone.formats.typed_values import cell_text, column_type_of, fit_array, fit_cells
from landing_zone.request import Declared
from lz_core.errors import DataError
from lz_core.layouts import Parquet, RecordLayout, TextFormat
from lz_core.schema import Column, Schema
from lz_core.types import TEXT

if TYPE_CHECKING:
    import pandas as pd

_BATCH_ROWS = 1 << 14
# By type and whether it has a zone: Arrow merges objects' keys, and drops a time's zone.
_LOSSY = {(dict, False), (list, False), (dt.time, True)}


class FrameSource:
    def __init__(self, frame: pd.DataFrame, declared: Schema | None) -> None:
        named = [name for name in frame.index.names if name is not None and name not in frame]
        self._frame = frame.reset_index(named) if named else frame
        series = [values for _, values in self._frame.items()]
        if not series:
            raise DataError("the DataFrame has no columns")
        arrays = list(map(_as_arrow, series))
        found = [
            Column(str(values.name), TEXT if array is None else column_type_of(array.type))
            for values, array in zip(series, arrays, strict=True)
        ]
        try:
            names, self.schema = match_columns(found, RecordLayout(declared, Parquet()))
        except DataError as error:
            raise DataError(f"the DataFrame {error}") from None
        self._series = dict(zip(names, series, strict=True))
        self._arrays = dict(zip(names, arrays, strict=True))

    def read(self, sink: RowSink) -> PieceEnd:
        count = len(self._frame)
        for start in range(0, count, _BATCH_ROWS):
            numbers = np.arange(start, min(count, start + _BATCH_ROWS)) + 1
            casts = (self._typed(column, start) for column in self.schema.columns)
            sink.add_records(sorted_out(self.schema, casts, numbers, self._reject))
        return PieceEnd(Declared("DataFrame", count))

    def _typed(self, column: Column, start: int) -> Cast:
        if (array := self._arrays[column.name]) is not None:
            return fit_array(array.slice(start, _BATCH_ROWS), column, TextFormat())
        values = self._series[column.name].iloc[start : start + _BATCH_ROWS]
        return fit_cells(_cells(values), column, TextFormat())

    def _reject(self, number: int, fault: Fault) -> Reject:
        cells = {
            n: _cells(values.iloc[number - 1 : number])[0] for n, values in self._series.items()
        }
        raw = json.dumps({name: v if v is None else cell_text(v) for name, v in cells.items()})
        return Reject(number, None, None, *fault, raw.encode())


def _as_arrow(values: pd.Series) -> pa.Array | None:
    """None where Arrow would refuse the values or change them. They are then taken one by one."""
    if values.dtype.name.startswith(("period", "interval")):
        return None
    if values.dtype.name == "object":
        kinds = {(type(each), bool(getattr(each, "tzinfo", None))) for each in values.dropna()}
        if len(kinds) > 1 or kinds & _LOSSY:
            return None
    try:
        array = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return None
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _cells(values: pd.Series) -> list[object]:
    return [
        None if is_null else v for v, is_null in zip(values.tolist(), values.isna(), strict=True)
    ]
