"""Take apart the lines of fixed-width text."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.blocks import Fields, RecordBlock
from landing_zone.formats.encodings import block_encoding, field_encoding, undecodable
from landing_zone.formats.reading import BlockReader
from landing_zone.formats.records import Records
from landing_zone.formats.rows import Rejecter
from landing_zone.formats.widths import indicator_bytes, text_spans
from lz_core.layouts import FixedWidth, RecordLayout


class FixedWidthReader(BlockReader[FixedWidth]):
    def records(self, block: RecordBlock, reject: Rejecter) -> Records:
        layout, form = self.layout, self.form
        schema = layout.known_schema
        reader = _LineReader(form, layout)
        rows, indexes, empty_rows = [], [], 0
        faults: dict[int, tuple[str | None, str]] = {}
        for index, record in enumerate(block.records()):
            line = record.removesuffix(b"\n").removesuffix(b"\r")
            may_skip = form.skip_empty_rows or (form.skip_blank_lines and len(line) < reader.length)
            if may_skip and not line.strip(b" \t\x1a"):
                empty_rows += 1
                continue
            try:
                rows.append(reader.fields(line))
                indexes.append(index)
            except UnicodeError:
                faults[index] = None, undecodable(layout.encoding)
            except ValueError as error:
                faults[index] = None, str(error)
        columns = [
            pc.ascii_rtrim(pa.array([row[number] for row in rows], pa.string()), " ")
            for number in range(len(schema.columns))
        ]
        fields = Fields(columns, np.array(indexes, np.int64), faults, empty_rows)
        return self.typed(block, fields, reject)


READER = FixedWidthReader


class _LineReader:
    def __init__(self, form: FixedWidth, layout: RecordLayout) -> None:
        self._form = form
        self._spans = text_spans(form, layout)
        self.length = max(span.stop for span in self._spans)
        self._flag_bytes = indicator_bytes(form, layout.known_schema)
        self._block_encoding, self._encoding = block_encoding(layout), field_encoding(layout)

    def fields(self, line: bytes) -> list[str | None]:
        if self._block_encoding != self._encoding:
            line = line.decode(self._block_encoding).encode(self._encoding)
        flags, data = line[: self._flag_bytes], line[self._flag_bytes :]
        values: list[str | None]
        if self._form.counts_characters:
            text = data.decode(self._encoding)
            self._check_length(len(text), text[self.length :], "characters")
            values = [text[span] for span in self._spans]
        else:
            self._check_length(len(data), data[self.length :].decode(self._encoding), "bytes")
            values = [data[span].decode(self._encoding) for span in self._spans]
        if any(flags):
            return [None if flags[n // 8] << n % 8 & 0x80 else v for n, v in enumerate(values)]
        return values

    def _check_length(self, length: int, beyond: str, unit: str) -> None:
        # A layout with start positions picks out fields, and may leave the rest unread.
        if length < self.length or (beyond.strip(" ") and not self._form.starts):
            raise ValueError(f"the record has {length} {unit}, not {self.length}")
