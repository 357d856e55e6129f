"""Read one sheet of an Excel workbook. A record's line is its row in the sheet."""

from __future__ import annotations

import datetime as dt
import math
import re
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, takewhile
from typing import Any, BinaryIO
from zipfile import ZipFile

import numpy as np

from landing_zone.formats.column_names import listed, name_key
from landing_zone.formats.header import HEAD_RECORDS, Row, find_header
from landing_zone.formats.reading import Fault, Reader, numbered_batches, sorted_out
from landing_zone.formats.records import FileRange, Records, Reject
from landing_zone.formats.typed_values import Number, Unfit, cell_text, fit_cells, json_text
from lz_core.errors import DataError, LzError, require_extra
from lz_core.layouts import RecordLayout, Xlsx
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, TypeKind

EXCEL_DIGITS = 15
LARGEST_WORKBOOK = 1 << 30
_MISSING_LEAP_DAY = 60  # Excel counts a 29 February 1900
_ZERO_PADDED = re.compile(r"00+")
_NOT_CALCULATED = Unfit("the formula has no saved result: open the workbook, and save it again")


@dataclass(frozen=True, slots=True)
class _Figure:
    """A number cell, which is a double whatever it shows."""

    value: int | float
    least_digits: int  # from a format such as 00000


_Cells = list[object]


class XlsxReader(Reader[Xlsx]):
    has_lines = is_compressed = True

    def resolve(self, name: str) -> RecordLayout:
        stream, layout, form = self.stream, self.layout, self.form
        sheet = _sheet_name(stream, layout, form)
        form = replace(form, sheet=sheet, skip_lines=max(form.skip_lines, layout.header_lines))
        rows_only = replace(form, skip_empty_rows=True)
        lines = enumerate(_data_rows(stream, layout, rows_only), form.skip_lines + 1)
        head = list(
            islice(((line, cells) for line, cells in lines if _is_filled(cells)), HEAD_RECORDS)
        )
        if not head and (form.header or layout.schema is None):
            raise DataError(f"the sheet {sheet!r} is empty")
        width = max((len(cells) for _, cells in head), default=0)
        if not form.header:
            columns = (Column(f"column_{number + 1}", TEXT) for number in range(width))
            schema = layout.schema or Schema(tuple(columns))
            return replace(layout, schema=schema, format=replace(form, fields=tuple(schema.names)))
        # A table may start further right than column A, and than its title.
        table = [cells for _, cells in head if sum(cell is not None for cell in cells) > 1]
        margin = min(map(_first_filled, table or [cells for _, cells in head]))
        rows = [
            Row((*_texts(cells), *[""] * (width - len(cells)))[margin:], line, line, "")
            for line, cells in head
            if len(cells) > margin
        ]
        schema, fields, line = find_header(rows, layout, form)
        found = replace(form, header=False, skip_lines=line, fields=(*[None] * margin, *fields))
        return replace(layout, schema=schema, format=found)

    def split(self, size: int) -> Iterator[FileRange]:
        batches = numbered_batches(_data_rows(self.stream, self.layout, self.form), self.layout)
        yield FileRange.whole(sum(map(len, batches)))

    def read(self, within: FileRange | None) -> Iterator[Records]:
        for batch in numbered_batches(_data_rows(self.stream, self.layout, self.form), self.layout):
            yield _records(batch, self.layout, self.form)

    def control_lines(self) -> tuple[list[str], list[str]]:
        """Each is a row, with commas between its cells."""
        sheet = _rows(self.stream, _sheet_name(self.stream, self.layout, self.form))
        rows = (",".join(_texts(cells)) if _is_filled(cells) else "" for cells in sheet)
        first = list(islice(rows, self.layout.header_lines))
        return first, list(deque(filter(None, rows), self.layout.trailer_lines))


READER = XlsxReader


def _records(batch: dict[int, _Cells], layout: RecordLayout, form: Xlsx) -> Records:
    def reject(number: int, fault: Fault) -> Reject:
        names = (name or f"column_{n}" for n, name in enumerate(fields, 1))
        cells = (_value(cell, None) for cell in batch[number])
        raw = json_text(dict(zip(names, cells, strict=False)))
        return Reject(number, number + form.skip_lines, None, *fault, raw.encode())

    schema = layout.known_schema
    filled = {
        n: cells for n, cells in batch.items() if not form.skip_empty_rows or _is_filled(cells)
    }
    fields = (*form.fields, *[None] * (max(map(len, batch.values())) - len(form.fields)))
    faults: dict[int, Fault] = {}
    for place in (place for place, name in enumerate(fields) if name is None):
        for number, cells in filled.items():
            if any(_texts(cells[place : place + 1])):
                faults[number] = None, f"field {place + 1} has a value but no name in the header"
    casts = []
    for column in schema.columns:
        place = fields.index(column.name)
        values = [_value(c[place], column) if place < len(c) else None for c in filled.values()]
        casts.append(fit_cells(values, column, layout.spelling))
    numbers = np.array(list(filled), np.int64)
    return sorted_out(schema, casts, numbers, reject, faults, len(batch) - len(filled), True)


def _value(cell: object, column: Column | None) -> object:
    """Excel has no integers, decimals or dates: the column says which of them a cell is."""
    kind = column.type if column else TEXT
    if isinstance(cell, dt.datetime) and kind.is_text and cell.time() == dt.time():
        return cell.date()
    if not isinstance(cell, _Figure):
        return cell
    if kind.kind is TypeKind.FLOAT or not math.isfinite(cell.value):
        return cell.value
    if abs(cell.value) >= 10**EXCEL_DIGITS and column:
        return Unfit(
            f"{cell.value} is a number cell, and Excel keeps only {EXCEL_DIGITS} digits of those: "
            "save it as text"
        )
    shown = np.format_float_positional(
        float(cell.value), EXCEL_DIGITS, unique=False, fractional=False, trim="-"
    )
    return Number(shown if "." in shown else shown.zfill(cell.least_digits))


def _is_filled(cells: _Cells) -> bool:
    return not all(cell is None or (isinstance(cell, str) and cell.isspace()) for cell in cells)


def _first_filled(cells: _Cells) -> int:
    return next(place for place, cell in enumerate(cells) if cell is not None)


def _texts(cells: _Cells) -> list[str]:
    return ["" if cell is None else cell_text(_value(cell, None)).strip() for cell in cells]


def _data_rows(stream: BinaryIO, layout: RecordLayout, form: Xlsx) -> Iterator[_Cells]:
    """Each filled row waits until enough follow it to show that it is not the trailer."""
    held: deque[_Cells] = deque()
    filled, line = 0, form.skip_lines
    for cells in islice(_rows(stream, form.sheet or ""), form.skip_lines, None):
        held.append(cells)
        filled += _is_filled(cells)
        while filled > layout.trailer_lines:
            filled, line = filled - _is_filled(held[0]), line + 1
            yield held.popleft()
    empty = list(takewhile(lambda cells: not _is_filled(cells), held))
    if form.skip_empty_rows is False:
        yield from empty
    elif empty and form.skip_empty_rows is None and _takes_nulls(layout.known_schema):
        which = f"rows {line + 1} to {line + len(empty)}" if empty[1:] else f"row {line + 1}"
        raise DataError(
            f"the table ends in the empty {which}, which may be NULLs or only formatting: "
            "give --keep-empty-rows or --skip-empty-rows"
        )


def _takes_nulls(schema: Schema) -> bool:
    return all(column.nullable for column in schema.columns)


def _rows(stream: BinaryIO, sheet: str) -> Iterator[_Cells]:
    """Each row up to its last value. openpyxl gives formulas or their results, never both."""
    with _workbook(stream, results=False) as written:
        results, line = _saved_results(stream, sheet), 0
        for number, row in enumerate(_cells_of(written[sheet]), 1):
            cells = [_content(cell) for cell in row]
            if formulas := [place for place, cell in enumerate(row) if cell.data_type == "f"]:
                calculated, line = next(islice(results, number - line - 1, None)), number
                for place in formulas:
                    result = calculated[place]
                    lacking = result.value is None and result.data_type != "str"
                    cells[place] = _NOT_CALCULATED if lacking else _content(result)
            while cells and cells[-1] is None:
                cells.pop()
            yield cells


def _saved_results(stream: BinaryIO, sheet: str) -> Iterator[Any]:
    with _workbook(stream, results=True) as saved:
        yield from _cells_of(saved[sheet])


def _cells_of(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # some writers declare too small a sheet, which would hide rows
    yield from sheet.iter_rows()


def _content(cell: Any) -> object:
    value = cell.value
    if value is None or value == "":
        return None
    if cell.data_type == "e":
        return Unfit(f"the cell holds the error {value}")
    if cell.data_type == "n":
        if _is_date_format(cell.number_format):
            return _moment(value, cell.number_format, cell.parent.parent.epoch)
        padded = _ZERO_PADDED.fullmatch(cell.number_format or "")
        return _Figure(value, len(padded[0]) if padded else 0)
    if isinstance(value, str) and "_x" in value:
        from openpyxl.utils.escape import unescape

        return unescape(value)  # a carriage return is stored as _x000D_
    return value


@cache
def _is_date_format(number_format: str) -> bool:
    from openpyxl.styles.numbers import is_date_format

    return bool(is_date_format(number_format))


def _moment(days: float, number_format: str, epoch: dt.datetime) -> object:
    from openpyxl.styles.numbers import is_timedelta_format
    from openpyxl.utils.datetime import WINDOWS_EPOCH, from_excel

    is_duration = is_timedelta_format(number_format)
    if not is_duration and epoch == WINDOWS_EPOCH and days // 1 == _MISSING_LEAP_DAY:
        return Unfit("the cell holds 29 February 1900, a day that exists only in Excel")
    try:
        return from_excel(days, epoch, timedelta=is_duration)
    except (OverflowError, ValueError):
        return Unfit(f"the date cell holds the day {days}, outside the years 1 to 9999")


def _sheet_name(stream: BinaryIO, layout: RecordLayout, form: Xlsx) -> str:
    """The one that is asked for, or else the only one that could hold the records."""
    asked = form.sheet
    with _workbook(stream, results=False) as book:
        names: list[str] = [sheet.title for sheet in book.worksheets]
        if asked is None:
            found = [name for name in names if _holds_anything(book[name])] or names[:1]
        else:
            found = [name for name in names if name.casefold() == asked.casefold()]
    if not found:
        raise DataError(f"the workbook has no sheet {asked!r}; it has {listed(names)}")
    if len(found) > 1 and layout.schema and form.header:
        found = [name for name in found if _names_most(stream, name, layout.schema)] or found
    if len(found) > 1:
        raise DataError(f"the sheets {listed(found)} all hold data: name one with --sheet")
    return found[0]


def _names_most(stream: BinaryIO, sheet: str, schema: Schema) -> bool:
    wanted = set(map(name_key, schema.names))
    head = islice(filter(_is_filled, _rows(stream, sheet)), HEAD_RECORDS)
    return any(2 * len(wanted & set(map(name_key, _texts(row)))) > len(wanted) for row in head)


def _holds_anything(sheet: Any) -> bool:
    return any(cell.value is not None for row in _cells_of(sheet) for cell in row)


@contextmanager
def _workbook(stream: BinaryIO, results: bool) -> Iterator[Any]:
    require_extra("openpyxl", "formats")
    from openpyxl import load_workbook

    # Its warnings are of styles and extensions that a saved copy would lose.
    warnings.filterwarnings("ignore", module="openpyxl")
    try:
        if sum(part.file_size for part in ZipFile(stream).infolist()) > LARGEST_WORKBOOK:
            raise DataError(
                f"the workbook unpacks to over {LARGEST_WORKBOOK >> 30} GiB: export CSV"
            )
        book: Any = load_workbook(stream, read_only=True, data_only=results, keep_links=False)
        book._date_formats = set()  # dates stay numbers, as openpyxl reads days 59 and 60 alike
        yield book
    except Exception as error:  # zip, zlib, XML and openpyxl each have errors of their own
        if isinstance(error, LzError) or (isinstance(error, OSError) and error.errno):
            raise
        raise DataError(
            f"the file is not an xlsx workbook, or is damaged or password-protected: {error}"
        ) from None
