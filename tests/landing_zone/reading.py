"""Short ways to build schemas and to read bytes in a test."""

import io
from dataclasses import dataclass

from converters.statements.create_table import read_table_schema
from landing_zone.formats.reading import read_records, resolve_layout, split_file
from lz_core.layouts import RecordLayout


def schema_of(columns):
    return read_table_schema(f"CREATE TABLE t ({columns})", "test").schema


@dataclass
class Read:
    layout: RecordLayout
    rows: list
    numbers: list
    rejects: list
    empty_rows: int


def read(data, layout, range_bytes=None):
    """Read the bytes whole, or one range after another."""
    stream = io.BytesIO(data.encode() if isinstance(data, str) else data)
    layout = resolve_layout(stream, layout)
    ranges = [None] if range_bytes is None else list(split_file(stream, layout, range_bytes))
    result = Read(layout, [], [], [], 0)
    for within in ranges:
        for records in read_records(stream, layout, within):
            result.rows += zip(*(values.to_pylist() for values in records.rows), strict=True)
            result.numbers += records.numbers.to_pylist()
            result.rejects += records.rejects
            result.empty_rows += records.empty_rows
    if range_bytes is not None:
        found = sum(each.records for each in ranges)
        assert found == len(result.rows) + len(result.rejects) + result.empty_rows
    return result
