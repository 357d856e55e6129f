"""Find Teradata's binary records, and their fields, a column at a time."""

from __future__ import annotations

from functools import partial

import numpy as np
import pyarrow as pa

from landing_zone.formats.binary_values import decode_column
from landing_zone.formats.blocks import LONGEST_RECORD, Cut, Cutter, Fields, Integers, RecordBlock
from landing_zone.formats.reading import BlockReader
from landing_zone.formats.records import Records
from landing_zone.formats.rows import Rejecter
from landing_zone.formats.widths import binary_width, field_starts, indicator_bytes, length_bytes
from lz_core.layouts import Binary, Framing, RecordLayout
from lz_core.schema import Schema

# The bytes before and after a record.
FRAME_BYTES = {
    Framing.FORMATTED: (2, 1),
    Framing.FORMATTED4: (4, 1),
    Framing.BINARY: (2, 0),
    Framing.UNFORMAT: (0, 0),
    Framing.LINE: (0, 1),
}
_RECORD_ENDS = b"\n\r"


class BinaryReader(BlockReader[Binary]):
    has_lines = False
    starts_with_any_bytes = True

    def cutter(self, is_lines: bool = False) -> Cutter:
        return partial(_cut, self.form, self.layout.known_schema)

    def records(self, block: RecordBlock, reject: Rejecter) -> Records:
        return self.typed(block, _fields(block, self.form, self.layout), reject)


READER = BinaryReader


def _cut(form: Binary, schema: Schema, data: bytes, at_end: bool) -> Cut:
    if not FRAME_BYTES[form.framing][0]:
        ends, damage = _unframed_ends(form, schema, data)
    else:
        ends, damage = _framed_ends(form, data)
    left = len(data) - (ends[-1] if ends else 0)
    if at_end and left and not damage:
        damage = f"the file ends {left} bytes into this record: it is cut off, or of another format"
    return Cut(np.array(ends, np.int64), np.zeros(len(ends), np.int64), damage=damage)


def _framed_ends(form: Binary, data: bytes) -> tuple[list[int], str | None]:
    before, after = FRAME_BYTES[form.framing]
    ends: list[int] = []
    end = 0
    while True:
        length = int.from_bytes(data[end : end + before], form.byte_order)
        end += before + length + after
        if end > len(data):
            return ends, None
        if after and data[end - 1] not in _RECORD_ENDS:
            return ends, (
                f"no end-of-record byte follows the {length} bytes that the record declares: "
                "it is corrupt, or of another format"
            )
        ends.append(end)


def _unframed_ends(form: Binary, schema: Schema, data: bytes) -> tuple[list[int], str | None]:
    flags = indicator_bytes(form, schema)
    fields = [
        (start, length_bytes(column), 0 if length_bytes(column) else binary_width(column, form))
        for start, column in zip(field_starts(form, schema), schema.columns, strict=True)
    ]
    ends: list[int] = []
    end = 0
    while True:
        base = cursor = end + flags
        for start, prefix, width in fields:
            cursor = cursor if start is None else base + start - 1
            if prefix:
                width = int.from_bytes(data[cursor : cursor + prefix], form.byte_order)
            cursor += prefix + width
            end = max(end, cursor)
        end += FRAME_BYTES[form.framing][1]
        if end > len(data):
            return ends, None
        ends.append(end)
        if len(ends) == 1 and not any(prefix for _, prefix, _ in fields):
            return list(range(end, len(data) + 1, end)), None


def _fields(block: RecordBlock, form: Binary, layout: RecordLayout) -> Fields:
    schema = layout.known_schema
    data = np.frombuffer(block.data, np.uint8)
    before, after = FRAME_BYTES[form.framing]
    flags, limit = block.starts + before, block.cut.ends - after
    base = cursor = flags + indicator_bytes(form, schema)
    faults: dict[int, tuple[str | None, str]] = {}
    columns = []
    starts = field_starts(form, schema)
    for number, (column, start) in enumerate(zip(schema.columns, starts, strict=True)):
        cursor = cursor if start is None else base + start - 1
        prefix = length_bytes(column)
        sizes = _lengths(data, cursor, prefix, form) if prefix else binary_width(column, form)
        begin, cursor = cursor + prefix, cursor + prefix + sizes
        absent = cursor > limit
        for index in np.flatnonzero(absent).tolist():
            faults.setdefault(index, (column.name, "the record ends before this field does"))
        if form.indicators:
            absent |= data.take(flags + number // 8, mode="clip") & (0x80 >> number % 8) != 0
        raw = _slices(block.data, begin, cursor, absent)
        values, reasons = decode_column(raw, column, form, layout)
        columns.append(values)
        for index, reason in reasons.items():
            faults.setdefault(index, (column.name, reason))
    if not form.starts:
        for index in np.flatnonzero(cursor < limit).tolist():
            extra = limit[index] - cursor[index]
            faults[index] = None, f"{extra} bytes follow the last field; has it indicator bytes?"
    return Fields(columns, np.arange(len(block)), faults)


def _lengths(data: np.ndarray, at: Integers, size: int, form: Binary) -> Integers:
    digits = data.take(at[:, None] + np.arange(size), mode="clip")
    lengths = digits.view(f"{'<' if form.byte_order == 'little' else '>'}u{size}")[:, 0]
    bounded: Integers = np.minimum(lengths.astype(np.uint64), LONGEST_RECORD * 2).astype(np.int64)
    return bounded


def _slices(data: bytes, begin: Integers, end: Integers, absent: np.ndarray) -> pa.Array:
    """The bytes from each `begin` to its `end`, or NULL."""
    # Fields and the gaps between them alternate in one array over the block's own bytes.
    rows = np.flatnonzero(~absent)
    offsets = np.concatenate(([0], np.column_stack((begin[rows], end[rows])).ravel()))
    buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data)]
    pieces = pa.Array.from_buffers(pa.binary(), len(offsets) - 1, buffers)
    return pieces.take(pa.array(2 * np.cumsum(~absent) - 1, mask=absent))
