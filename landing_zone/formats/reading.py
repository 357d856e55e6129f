"""Read a file as typed Arrow batches and rejects, whole or in ranges."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from landing_zone.formats.avro import count_avro, read_avro, resolve_avro
from landing_zone.formats.binary import cut_binary, split_binary
from landing_zone.formats.blocks import (
    Cutter,
    Damage,
    RecordBlock,
    can_seek,
    cut_lines,
    edge_lines,
    read_blocks,
)
from landing_zone.formats.casts import cast_text, doubt_points
from landing_zone.formats.delimited import split_delimited
from landing_zone.formats.delimited_grammar import cut_delimited
from landing_zone.formats.encodings import block_encoding, is_transcoded
from landing_zone.formats.fixed_width import split_fixed_width
from landing_zone.formats.header import resolve_delimited
from landing_zone.formats.json_lines import read_json_block, resolve_json_lines
from landing_zone.formats.opaque import count_opaque, read_opaque, resolve_opaque
from landing_zone.formats.parquet import read_parquet, resolve_parquet, split_parquet
from landing_zone.formats.records import FileRange, Position, Records, Reject
from landing_zone.formats.rows import Fault, sorted_out
from landing_zone.formats.xlsx import count_xlsx, edge_rows, read_xlsx, resolve_xlsx
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError
from lz_core.layouts import (
    Avro,
    Binary,
    Delimited,
    FixedWidth,
    JsonLines,
    Opaque,
    Parquet,
    RecordLayout,
    Xlsx,
)

RANGE_BYTES = 64 << 20
_FORMAT_MARKS = {
    b"PAR1\x15": "Parquet: give --format parquet",
    b"Obj\x01": "Avro: give --format avro",
    b"PK\x03\x04": "a zip archive: unpack it, or for a workbook give --format xlsx",
}
_GZIP_MARK = b"\x1f\x8b\x08"


def resolve_layout(stream: BinaryIO, layout: RecordLayout, name: str = "") -> RecordLayout:
    """The layout with all that it leaves to the file filled in: delimiter, header and schema."""
    layout, form = replace(layout, gzip=_is_gzip(stream, layout, name)), layout.format
    if layout.gzip and isinstance(form, Parquet | Avro | Xlsx):
        raise DataError(f"{form.kind} is compressed already and cannot be read in gzip: unpack it")
    if isinstance(form, Delimited):
        _refuse_other_formats(stream)
    match form:
        case Delimited() if form.header or None in (form.delimiter, form.line_end, layout.schema):
            return resolve_delimited(stream, layout, form)
        case JsonLines():
            return resolve_json_lines(stream, layout)
        case Parquet():
            return resolve_parquet(stream, layout)
        case Avro():
            return resolve_avro(stream, layout)
        case Xlsx():
            return resolve_xlsx(stream, layout, form)
        case Opaque():
            return resolve_opaque(layout, form, name)
    return layout


def control_lines(stream: BinaryIO, layout: RecordLayout, name: str) -> tuple[list[str], list[str]]:
    """The lines that the layout sets aside as header and trailer records."""
    if isinstance(layout.format, Xlsx):
        return edge_rows(stream, layout, layout.format)
    first, last = edge_lines(stream, replace(layout, gzip=_is_gzip(stream, layout, name)))
    text = partial(bytes.decode, encoding=block_encoding(layout), errors="replace")
    return list(map(text, first)), list(map(text, last))


def _refuse_other_formats(stream: BinaryIO) -> None:
    stream.seek(0)
    start = stream.read(max(map(len, _FORMAT_MARKS)))
    for mark, advice in _FORMAT_MARKS.items():
        if start.startswith(mark):
            raise DataError(f"the file is not delimited text, but {advice}")


def _is_gzip(stream: BinaryIO, layout: RecordLayout, name: str) -> bool:
    """Binary records may start with any bytes, so there only the name tells."""
    if isinstance(layout.format, Binary | Opaque):
        return layout.gzip or name.lower().endswith(".gz")
    stream.seek(0)
    return stream.read(len(_GZIP_MARK)) == _GZIP_MARK


def split_file(
    stream: BinaryIO, layout: RecordLayout, size: int = RANGE_BYTES
) -> Iterator[FileRange]:
    """Ranges of about `size` bytes, found by a scan that counts records but does not parse them."""
    match layout.format:
        case Parquet():
            yield from split_parquet(stream, layout, size)
        case Avro():
            yield FileRange(Position(), None, count_avro(stream, layout))
        case Xlsx() as form:
            yield FileRange(Position(), None, count_xlsx(stream, layout, form))
        case Opaque():
            yield FileRange(Position(), None, count_opaque(stream, layout))
        case _:
            yield from _split_blocks(stream, layout, size)


def _split_blocks(stream: BinaryIO, layout: RecordLayout, size: int) -> Iterator[FileRange]:
    whole = not can_seek(layout)
    start, end, records, is_lines = None, None, 0, True
    for block in read_blocks(stream, layout, _cutter(layout)):
        if isinstance(block, Damage):
            start, end, records, is_lines = start or block.start, None, records + 1, False
            break
        first = 0
        while first < len(block):
            start = start or block.position(first)
            is_lines &= block.cut.regular and int(block.cut.lines[-1]) == len(block)
            full = start.offset + size - block.start.offset
            stop = len(block) if whole else int(np.searchsorted(block.cut.ends, full)) + 1
            stop = min(max(stop, first + 1), len(block))
            end, records, first = block.position(stop).offset, records + stop - first, stop
            if not whole and end - start.offset >= size:
                yield FileRange(start, end, records, is_lines)
                start, records, is_lines = None, 0, True
    if start is not None:
        yield (
            FileRange(Position(), None, records)
            if whole
            else FileRange(start, end, records, is_lines)
        )


def read_records(
    stream: BinaryIO, layout: RecordLayout, within: FileRange | None = None
) -> Iterator[Records]:
    """Every record becomes a row, a reject or a counted empty row. The layout is a resolved one."""
    if within and not within.records:
        return iter(())
    match layout.format:
        case Parquet() as form:
            return read_parquet(stream, layout, form, within)
        case Avro() as form:
            return read_avro(stream, layout, form)
        case Xlsx() as form:
            return read_xlsx(stream, layout, form)
        case Opaque() as form:
            return read_opaque(stream, layout, form)
    blocks = read_blocks(stream, layout, _cutter(layout, bool(within and within.is_lines)), within)
    return (_damaged(b, layout) if isinstance(b, Damage) else _typed(b, layout) for b in blocks)


def first_line(stream: BinaryIO, layout: RecordLayout) -> int:
    """The line of a text file where the first record that the layout asks for starts."""
    return next(read_blocks(stream, layout, _cutter(layout))).start.line


def _cutter(layout: RecordLayout, is_lines: bool = False) -> Cutter:
    match layout.format:
        case Delimited() as form if is_lines:
            return partial(cut_lines, line_end=(form.line_end or "\n").encode())
        case Delimited() as form:
            return partial(cut_delimited, form, block_encoding(layout))
        case Binary() as form:
            return partial(cut_binary, form, layout.known_schema)
    return cut_lines


def _damaged(damage: Damage, layout: RecordLayout) -> Records:
    reject = _reject(layout, damage.start, (None, damage.reason), damage.data, True)
    rows = pa.RecordBatch.from_pylist([], arrow_schema(layout.known_schema))
    return Records(rows, pa.array([], pa.int64()), (reject,))


def _typed(block: RecordBlock, layout: RecordLayout) -> Records:
    def reject(number: int, fault: Fault) -> Reject:
        return _reject(layout, block.position(number - first), fault, block.record(number - first))

    schema, first = layout.known_schema, block.start.record
    match layout.format:
        case Delimited() as form:
            fields = split_delimited(block, form, schema, block_encoding(layout))
        case FixedWidth() as form:
            fields = split_fixed_width(block, form, layout)
        case Binary() as form:
            fields = split_binary(block, form, layout)
        case JsonLines() as form:
            return read_json_block(block, form, layout, reject)
    casts = [
        cast_text(values, column, layout.spelling) if values.type == pa.string() else (values, {})
        for column, values in zip(schema.columns, fields.columns, strict=True)
    ]
    if not layout.spelling.has_marks:
        # Spreadsheets write semicolons just where the comma is the decimal mark.
        has_semicolons = isinstance(form, Delimited) and form.delimiter == ";"
        doubt_points(fields.columns, schema.columns, casts, has_semicolons)
    faults = {first + index: fault for index, fault in fields.faults.items()}
    is_saved_by_people = isinstance(form, Delimited | FixedWidth) and form.skip_blank_lines
    numbers = fields.indexes + first
    return sorted_out(schema, casts, numbers, reject, faults, fields.empty_rows, is_saved_by_people)


def _reject(
    layout: RecordLayout,
    at: Position,
    fault: Fault,
    raw: bytes,
    ends_reading: bool = False,
) -> Reject:
    line = None if isinstance(layout.format, Binary) else at.line
    offset = None if is_transcoded(layout) else at.offset
    return Reject(at.record, line, offset, *fault, raw, ends_reading)
