"""The readers' interface: a file as typed Arrow batches and rejects, whole or in ranges.

The reader of a format is `READER` in the module of this folder that the format's `kind` names.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial, reduce
from importlib import import_module
from itertools import islice
from typing import Any, BinaryIO, Generic, TypeVar, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.blocks import (
    Cutter,
    Damage,
    Fields,
    Integers,
    RecordBlock,
    block_encoding,
    can_seek,
    cut_lines,
    edge_lines,
    is_transcoded,
    read_blocks,
)
from landing_zone.formats.casts import Cast, cast_text, doubt_points
from landing_zone.formats.export_marks import marked_records, without_null_marks
from landing_zone.formats.records import FileRange, Position, Records, Reject
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError
from lz_core.layouts import Delimited, FileFormat, FixedWidth, RecordLayout
from lz_core.schema import Schema

RANGE_BYTES = 64 << 20
_GZIP_MAGIC = b"\x1f\x8b\x08"

Form = TypeVar("Form", bound=FileFormat)
T = TypeVar("T")
Fault = tuple[str | None, str]  # the column, if one is at fault, and the reason
Rejecter = Callable[[int, Fault], Reject]  # given the record's number

BATCH_CELLS = 200_000
SPACING_ADVICE = "--skip-empty-rows passes over rows that are only spacing"


class Reader(ABC, Generic[Form]):
    """The reader of one file. All but `resolve` and `control_lines` need a resolved layout."""

    has_lines = False  # so that header and trailer records can be set aside
    is_compressed = False  # so that it cannot be read in gzip
    starts_with_any_bytes = False  # so that only its name can tell gzip

    def __init__(self, stream: BinaryIO, layout: RecordLayout) -> None:
        self.stream, self.layout, self.form = stream, layout, cast(Form, layout.format)

    def resolve(self, name: str) -> RecordLayout:
        """The layout, with all that it leaves to the file of this name filled in."""
        return self.layout

    @abstractmethod
    def split(self, size: int) -> Iterator[FileRange]:
        """Ranges of about `size` bytes, or `FileRange.whole`, with their counts of records."""

    @abstractmethod
    def read(self, within: FileRange | None) -> Iterator[Records]:
        """Every record becomes a row, a reject or a counted empty row."""

    def control_lines(self) -> tuple[list[str], list[str]]:
        """The lines that the layout sets aside as header and trailer records."""
        first, last = edge_lines(self.stream, self.layout)
        text = partial(bytes.decode, encoding=block_encoding(self.layout), errors="replace")
        return list(map(text, first)), list(map(text, last))


def reader_class(layout: RecordLayout) -> type[Reader[Any]]:
    reader: type[Reader[Any]] = import_module(f"{__package__}.{layout.format.kind}").READER
    return reader


def resolve_layout(stream: BinaryIO, layout: RecordLayout, name: str = "") -> RecordLayout:
    """The layout with all that it leaves to the file filled in: delimiter, header and schema."""
    return named_reader(stream, layout, name).resolve(name)


def named_reader(stream: BinaryIO, layout: RecordLayout, name: str) -> Reader[Any]:
    """The reader of a file whose layout does not yet say whether it is in gzip."""
    reader = reader_class(layout)
    if reader.starts_with_any_bytes:
        is_gzip = layout.gzip or name.lower().endswith(".gz")
    else:
        is_gzip = starts_with(stream, _GZIP_MAGIC)
    if is_gzip and reader.is_compressed:
        kind = layout.format.kind
        raise DataError(f"{kind} is compressed already and cannot be read in gzip: unpack it")
    return reader(stream, replace(layout, gzip=is_gzip))


def starts_with(stream: BinaryIO, magic: bytes) -> bool:
    stream.seek(0)
    return stream.read(len(magic)) == magic


def split_file(
    stream: BinaryIO, layout: RecordLayout, size: int = RANGE_BYTES
) -> Iterator[FileRange]:
    """Ranges of about `size` bytes, found by a scan that counts records but does not parse them."""
    return reader_class(layout)(stream, layout).split(size)


def read_records(
    stream: BinaryIO, layout: RecordLayout, within: FileRange | None = None
) -> Iterator[Records]:
    """The rows and rejects of a file, or of one range of it. The layout is a resolved one."""
    if within and not within.records:
        return iter(())
    return reader_class(layout)(stream, layout).read(within)


class BlockReader(Reader[Form]):
    """The reader of records that follow one another in a file's bytes: by default, its lines."""

    has_lines = True

    def cutter(self, is_lines: bool = False) -> Cutter:
        """What finds the ends of records. `is_lines` is that of the range to read."""
        return cut_lines

    @abstractmethod
    def records(self, block: RecordBlock, reject: Rejecter) -> Records:
        """One block's rows and rejects."""

    def split(self, size: int) -> Iterator[FileRange]:
        whole = not can_seek(self.layout)
        start, end, records, is_lines = None, None, 0, True
        for block in read_blocks(self.stream, self.layout, self.cutter()):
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
            yield (FileRange.whole(records) if whole else FileRange(start, end, records, is_lines))

    def read(self, within: FileRange | None) -> Iterator[Records]:
        cutter = self.cutter(bool(within and within.is_lines))
        for block in read_blocks(self.stream, self.layout, cutter, within):
            if isinstance(block, Damage):
                reject = self._reject(block.start, (None, block.reason), block.data, True)
                rows = pa.RecordBatch.from_pylist([], arrow_schema(self.layout.known_schema))
                yield Records(rows, pa.array([], pa.int64()), (reject,))
            else:
                yield self.records(block, partial(self._reject_in, block))

    def first_line(self) -> int:
        """The line where the first record that the layout asks for starts."""
        return next(read_blocks(self.stream, self.layout, self.cutter())).start.line

    def typed(self, block: RecordBlock, fields: Fields, reject: Rejecter) -> Records:
        """The records of a block that has been taken apart, with their text cast."""
        schema, spelling, form = self.layout.known_schema, self.layout.spelling, self.layout.format
        columns = [without_null_marks(values, spelling.null_text) for values in fields.columns]
        casts = [
            cast_text(values, column, spelling) if values.type == pa.string() else (values, {})
            for column, values in zip(schema.columns, columns, strict=True)
        ]
        if not spelling.has_marks:
            # Spreadsheets write semicolons just where the comma is the decimal mark.
            has_semicolons = isinstance(form, Delimited) and form.delimiter == ";"
            doubt_points(fields.columns, schema.columns, casts, has_semicolons)
        faults = {block.start.record + index: fault for index, fault in fields.faults.items()}
        for index, reason in marked_records(block, self.layout).items():
            faults[block.start.record + index] = None, reason
        may_be_spacing = isinstance(form, Delimited | FixedWidth) and form.skip_blank_lines
        numbers = fields.indexes + block.start.record
        return sorted_out(schema, casts, numbers, reject, faults, fields.empty_rows, may_be_spacing)

    def _reject_in(self, block: RecordBlock, number: int, fault: Fault) -> Reject:
        index = number - block.start.record
        return self._reject(block.position(index), fault, block.record(index))

    def _reject(self, at: Position, fault: Fault, raw: bytes, ends_reading: bool = False) -> Reject:
        line = at.line if self.has_lines else None
        offset = None if is_transcoded(self.layout) else at.offset
        return Reject(at.record, line, offset, *fault, raw, ends_reading)


def sorted_out(
    schema: Schema,
    casts: Iterable[Cast],
    numbers: Integers,
    reject: Rejecter,
    known_faults: Mapping[int, Fault] | None = None,
    empty_rows: int = 0,
    may_be_spacing: bool = False,
) -> Records:
    """`numbers` are the rows' record numbers, by which faults are known and rejects are made."""
    faults, columns, casts = dict(known_faults or {}), [], list(casts)
    for column, (values, reasons) in zip(schema.columns, casts, strict=True):
        if not column.nullable and values.null_count:
            empty = _empty_rows(casts) if may_be_spacing else set()
            for row in pc.indices_nonzero(values.is_null()).to_pylist():
                advice = f"; {SPACING_ADVICE}" if row in empty else ""
                reasons.setdefault(row, f"the value is missing, and the column is NOT NULL{advice}")
        for row, reason in reasons.items():
            faults.setdefault(int(numbers[row]), (column.name, reason))
        columns.append(values)
    rows = pa.RecordBatch.from_arrays(columns, schema=arrow_schema(schema))
    if faults:
        good = ~np.isin(numbers, list(faults))
        rows, numbers = rows.filter(pa.array(good)), numbers[good]
    rejects = tuple(reject(number, faults[number]) for number in sorted(faults))
    return Records(rows, pa.array(numbers, pa.int64()), rejects, empty_rows)


def _empty_rows(casts: Iterable[Cast]) -> set[int]:
    empty = reduce(pc.and_, (values.is_null() for values, _ in casts))
    return set(pc.indices_nonzero(empty).to_pylist())


def wanted_span(layout: RecordLayout, first: int, count: int) -> range:
    """The numbers that the layout asks for, of `count` records that start at `first`."""
    stop = first + count
    if layout.last_record is not None:
        stop = min(stop, layout.last_record + 1)
    return range(max(first, layout.first_record), stop)


def numbered_batches(records: Iterable[T], layout: RecordLayout) -> Iterator[dict[int, T]]:
    """The records that the layout asks for, by their numbers."""
    wanted = islice(enumerate(records, 1), layout.first_record - 1, layout.last_record)
    size = BATCH_CELLS // len(layout.known_schema.columns) + 1
    while batch := dict(islice(wanted, size)):
        yield batch
