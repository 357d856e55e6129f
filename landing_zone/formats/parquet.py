"""Read a Parquet file that a source delivered. A range's offsets count its row groups."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from landing_zone.formats.column_names import match_described
from landing_zone.formats.reading import BATCH_CELLS, Fault, Reader, sorted_out, wanted_span
from landing_zone.formats.records import FileRange, Position, Records, Reject
from landing_zone.formats.typed_values import fit_array, json_text, python_values, schema_of_arrow
from lz_core.errors import DataError
from lz_core.layouts import Parquet, RecordLayout

_BATCH_BYTES = 8 << 20
_READ_AHEAD = 1 << 18  # for each column; without it Arrow reads a whole row group


class ParquetReader(Reader[Parquet]):
    is_compressed = True

    def resolve(self, name: str) -> RecordLayout:
        with _opened(self.stream) as file:
            fields, schema = match_described(
                schema_of_arrow(file.schema_arrow).columns, self.layout
            )
        return replace(self.layout, schema=schema, format=Parquet(fields=fields))

    def split(self, size: int) -> Iterator[FileRange]:
        with _opened(self.stream) as file:
            groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
        start, rows, taken = Position(), 0, 0
        for end, group in enumerate(groups, 1):
            rows, taken = rows + group.num_rows, taken + group.total_byte_size
            if rows and (taken >= size or end == len(groups)):
                if wanted := wanted_span(self.layout, start.record, rows):
                    yield FileRange(start, end, len(wanted))
                start, rows, taken = Position(end, start.record + rows), 0, 0

    def read(self, within: FileRange | None) -> Iterator[Records]:
        start = within.start if within else Position()
        with _opened(self.stream) as file:
            end = within.end if within and within.end is not None else file.num_row_groups
            groups = map(file.metadata.row_group, range(start.offset, end))
            row_bytes = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0)
            size = min(BATCH_CELLS // len(self.form.fields), _BATCH_BYTES // (row_bytes + 1)) + 1
            first = start.record
            for batch in file.iter_batches(size, range(start.offset, end), use_threads=False):
                if wanted := wanted_span(self.layout, first, len(batch)):
                    rows = batch.slice(wanted.start - first, len(wanted)).rename_columns(
                        self.form.fields
                    )
                    yield _records(rows, wanted, self.layout)
                first += len(batch)


READER = ParquetReader


def _records(batch: pa.RecordBatch, numbers: range, layout: RecordLayout) -> Records:
    def reject(number: int, fault: Fault) -> Reject:
        row = batch.slice(number - numbers.start, 1)
        record = {name: _exact_value(row[name]) for name in row.schema.names}
        return Reject(number, None, None, *fault, json_text(record).encode())

    schema = layout.known_schema
    casts = (fit_array(batch[column.name], column, layout.spelling) for column in schema.columns)
    return sorted_out(schema, casts, np.arange(numbers.start, numbers.stop), reject)


def _exact_value(values: pa.Array) -> object:
    has_nanoseconds = pa.types.is_timestamp(values.type) or pa.types.is_time(values.type)
    return python_values(values.cast(pa.string()) if has_nanoseconds else values)[0]


@contextmanager
def _opened(stream: BinaryIO) -> Iterator[pq.ParquetFile]:
    try:
        yield pq.ParquetFile(
            stream,
            buffer_size=_READ_AHEAD,
            pre_buffer=False,
            page_checksum_verification=True,
            coerce_int96_timestamp_unit="us",  # as nanoseconds, Spark's 9999-12-31 would wrap
        )
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise DataError(f"the file is not Parquet, or is cut off or damaged: {error}") from None
