"""Encoders: a batch of rows as an export's records, or as the lines of a BTEQ report."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from converters.loads.specs import ReportColumn
from converters.transfer_steps import ReportFormat
from landing_zone.formats.reading import read_records
from landing_zone.formats.writing import write_records
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError
from lz_core.layouts import Delimited, RecordLayout, Trim
from lz_core.schema import Column
from lz_core.types import TypeKind

_TRIMS = {Trim.LEADING: pc.utf8_ltrim, Trim.TRAILING: pc.utf8_rtrim, Trim.BOTH: pc.utf8_trim}
_TITLE_BREAK = "//"
_BLANKED_CONTROLS = r"[\x00-\x1f\x7f]"


@dataclass(frozen=True, slots=True)
class RecordEncoder:
    layout: RecordLayout

    def heading(self) -> bytes:
        return b""

    def encode(self, batch: pa.RecordBatch) -> bytes:
        schema = arrow_schema(self.layout.known_schema)
        rows = batch.rename_columns(schema.names).cast(schema)
        if isinstance(form := self.layout.format, Delimited):
            pairs = zip(rows.columns, self.layout.known_schema.columns, strict=True)
            rows = pa.record_batch([_as_delimited(*pair, form) for pair in pairs], schema=schema)
        stream = io.BytesIO()
        write_records([rows], self.layout, stream)
        return stream.getvalue().removeprefix(self.byte_order_mark)

    def count(self, stream: BinaryIO) -> int:
        """Read the rows back, as whoever gets the file will."""
        layout = replace(self.layout, first_record=1, last_record=None)
        return sum(each.rows.num_rows + len(each.rejects) for each in read_records(stream, layout))

    @property
    def byte_order_mark(self) -> bytes:
        return "".encode(self.layout.encoding)


def _as_delimited(values: pa.Array, column: Column, form: Delimited) -> pa.Array:
    """A CHAR leaves the database padded, and the writer then trims text as it is told to."""
    if column.type.kind is TypeKind.CHAR:
        values = pc.utf8_rpad(values, column.type.length or 1)
    trim = _TRIMS.get(form.trim)
    return trim(values, form.trim_character) if trim and column.type.is_text else values


@dataclass(frozen=True, slots=True)
class ReportEncoder:
    columns: tuple[ReportColumn, ...]
    format: ReportFormat

    def heading(self) -> bytes:
        return self._bytes(_heading(self.columns, self.format))

    def encode(self, batch: pa.RecordBatch) -> bytes:
        return self._bytes(_body(batch, self.columns, self.format))

    def count(self, stream: BinaryIO) -> int:
        text = io.TextIOWrapper(stream, self.format.encoding, newline="\n")
        lines = sum(1 for _ in text)
        text.detach()
        return lines

    @property
    def byte_order_mark(self) -> bytes:
        return "".encode(self.format.encoding)

    def _bytes(self, lines: list[str]) -> bytes:
        try:
            encoded = "\n".join([*lines, ""]).encode(self.format.encoding)
        except UnicodeEncodeError as error:
            raise DataError(
                f"{error.object[error.start]!r} is not in the session's character set "
                f"({self.format.encoding}): set the script's to UTF8"
            ) from None
        return encoded.removeprefix(self.byte_order_mark)


Encoder = RecordEncoder | ReportEncoder


def _heading(columns: Sequence[ReportColumn], report: ReportFormat) -> list[str]:
    if not (report.has_titles and any(column.title for column in columns)):
        return []
    titles = [column.title.split(_TITLE_BREAK) for column in columns]
    height = max(map(len, titles))
    cells = [pa.array([""] * (height - len(title)) + title) for title in titles]
    lines: list[str] = _lines(cells, columns, report, report.separator).to_pylist()
    if report.title_dashes:
        dashes = [pa.array(["-" * _width(column, report)]) for column in columns]
        lines += _lines(dashes, columns, report, " " * len(report.separator)).to_pylist()
    return lines


def _body(
    batch: pa.RecordBatch, columns: Sequence[ReportColumn], report: ReportFormat
) -> list[str]:
    cells = [
        pc.replace_substring_regex(values.cast(pa.string()), _BLANKED_CONTROLS, " ").fill_null(
            report.null_text
        )
        for values in batch.columns
    ]
    lines: list[str] = _lines(cells, columns, report, report.separator).to_pylist()
    return lines


def _width(column: ReportColumn, report: ReportFormat) -> int:
    width = max(column.width, *map(len, column.title.split(_TITLE_BREAK)))
    return width if column.right_aligned else min(width, report.width)


def _lines(
    cells: Sequence[pa.Array], columns: Sequence[ReportColumn], report: ReportFormat, between: str
) -> pa.Array:
    padded = [
        (pc.utf8_lpad if column.right_aligned else pc.utf8_rpad)(values, _width(column, report))
        for values, column in zip(cells, columns, strict=True)
    ]
    lines = pc.binary_join_element_wise(*padded, between)
    return pc.utf8_rtrim(pc.utf8_slice_codeunits(lines, 0, report.width), " ")
