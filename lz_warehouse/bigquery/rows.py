"""A finished query's rows.

The library's own values would turn 25 hours into a day and an hour, and JSON's null into NULL.
"""

from __future__ import annotations

import base64
import datetime as dt
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from typing import Any

import pyarrow as pa

from lz_core.errors import LzError
from lz_core.google_access import credentials, emulator, reaching
from lz_warehouse.bigquery.fields import arrow_type, kind_of, range_element, spelled
from lz_warehouse.bigquery.jobs import CALL, EMULATOR
from lz_warehouse.interface import Field, Interval, Range, ResultSet

PAGE_ROWS = 20_000
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_INTERVAL = re.compile(r"(-?)(\d+)-(\d+) (-?\d+) (-?)(\d+):(\d+):([\d.]+)")

Reader = Callable[[Any], Any]


def result_set(job: Any) -> ResultSet:
    with reaching(f"BigQuery job {job.job_id}"):
        rows = _raw_rows(job)
        readers = [_reader(field, _AS_VALUES) for field in rows.schema]
        fields = tuple(Field(field.name, spelled(field, False)) for field in rows.schema)
        return ResultSet(fields, [tuple(_cells(readers, row)) for row in rows])


def record_batches(job: Any) -> pa.RecordBatchReader:
    with reaching(f"BigQuery job {job.job_id}"):
        rows = _raw_rows(job)
    schema = pa.schema((field.name, arrow_type(field)) for field in rows.schema)
    # The Storage Read API is far quicker for a large result, and no emulator's address reaches it.
    is_large = rows.total_rows > 5 * PAGE_ROWS and not emulator(EMULATOR)

    def batches() -> Iterator[pa.RecordBatch]:
        count = 0
        with reaching(f"BigQuery job {job.job_id}"):
            for batch in _from_storage(job, schema) if is_large else _from_pages(rows, schema):
                count += batch.num_rows
                yield batch
        if count != rows.total_rows:
            raise LzError(
                f"BigQuery job {job.job_id} has {rows.total_rows:,} rows, but {count:,} arrived: "
                "run the command again"
            )

    return pa.RecordBatchReader.from_batches(schema, batches())


def _from_pages(rows: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    readers = [_reader(field, _FOR_ARROW) for field in rows.schema]
    for page in rows.pages:
        if columns := list(zip(*(_cells(readers, row) for row in page), strict=True)):
            yield pa.record_batch(list(map(pa.array, columns, schema.types)), schema=schema)


def _from_storage(job: Any, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    from google.cloud.bigquery_storage import BigQueryReadClient

    with BigQueryReadClient(credentials=credentials(EMULATOR)) as reader:
        rows = job.result(job_retry=None, retry=CALL["retry"])
        for batch in rows.to_arrow_iterable(reader, max_stream_count=1):  # one keeps the order
            yield batch.cast(schema)


def _raw_rows(job: Any) -> Any:
    rows = job.result(page_size=PAGE_ROWS, job_retry=None, **CALL)
    rows.item_to_value = lambda _, row: row
    return rows


def _cells(readers: list[Reader], row: Any) -> list[Any]:
    return [read(cell["v"]) for read, cell in zip(readers, row["f"], strict=True)]


def _reader(field: Any, makers: Mapping[str, Callable[..., Any]]) -> Reader:
    read = _single_reader(field, makers)
    if field.mode == "REPEATED":
        return lambda items: [read(item["v"]) for item in items or ()]
    return lambda cell: None if cell is None else read(cell)


def _single_reader(field: Any, makers: Mapping[str, Callable[..., Any]]) -> Reader:
    match kind := kind_of(field):
        case "STRUCT":
            names = [each.name for each in field.fields]
            members = [_reader(each, makers) for each in field.fields]
            return lambda row: dict(zip(names, _cells(members, row), strict=True))
        case "RANGE":
            bound = _reader(range_element(field), makers)
            return lambda text: makers[kind](
                *(None if end == "UNBOUNDED" else bound(end) for end in text[1:-1].split(", "))
            )
        case "INTERVAL":
            return lambda text: makers[kind](*_interval_parts(text))
    return _SCALARS.get(kind, str)


def _interval_parts(text: str) -> tuple[int, int, int]:
    parts = _INTERVAL.fullmatch(text)
    assert parts, text
    months = 12 * int(parts[2]) + int(parts[3])
    microseconds = (60 * int(parts[6]) + int(parts[7])) * 60 * 10**6 + int(
        Decimal(parts[8]) * 10**6
    )
    return (
        -months if parts[1] else months,
        int(parts[4]),
        -microseconds if parts[5] else microseconds,
    )


_SCALARS: dict[str, Reader] = {
    "INT64": int,
    "FLOAT64": float,
    "NUMERIC": Decimal,
    "BIGNUMERIC": Decimal,
    "BOOL": lambda text: text == "true",
    "BYTES": base64.b64decode,
    "DATE": dt.date.fromisoformat,
    "DATETIME": dt.datetime.fromisoformat,
    "TIME": dt.time.fromisoformat,
    "TIMESTAMP": lambda text: _EPOCH + dt.timedelta(microseconds=int(text)),
}
_AS_VALUES: dict[str, Callable[..., Any]] = {"INTERVAL": Interval, "RANGE": Range}
_FOR_ARROW: dict[str, Callable[..., Any]] = {
    "INTERVAL": lambda months, days, micros: pa.MonthDayNano((months, days, 1000 * micros)),
    "RANGE": lambda start, end: {"start": start, "end": end},
}
