"""Open a file as a side of a comparison. A record that cannot be read stops it: none is dropped."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from balance_control.compare.columns import Family, SideColumn, arrow_column, text_file_column
from balance_control.compare.results import MASK
from balance_control.compare.sides import (
    Batches,
    ParquetFile,
    Side,
    UnreadableRowError,
    parquet_side,
)
from landing_zone.formats.casts import GROUP_DIGITS, cast_text, doubt_points, first_ambiguous
from landing_zone.formats.column_names import listed, name_key
from landing_zone.formats.delimited import DelimitedReader
from landing_zone.formats.reading import read_records, resolve_layout, starts_with
from landing_zone.formats.records import Records, Reject
from landing_zone.formats.report import ReportReader
from landing_zone.formats.typed_values import fit_array
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError, LzError
from lz_core.layouts import (
    FORMATS,
    PRESUMED,
    Delimited,
    RecordLayout,
    Report,
    TextFormat,
    csv_format,
)
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind
from lz_core.wording import counted

_QUOTED = re.compile(r"""(?<!\w)['"].*['"]""", re.DOTALL)
_WIDEST_TYPES = {
    Family.EXACT: ColumnType(TypeKind.NUMBER),
    Family.FLOAT: ColumnType(TypeKind.FLOAT),
    Family.DATE: ColumnType(TypeKind.DATE),
    Family.DATETIME: ColumnType(TypeKind.TIMESTAMP, scale=6),
    Family.TIMESTAMP: ColumnType(TypeKind.TIMESTAMP, scale=6),
}


class UnreadableHeaderError(LzError):
    """A header that cannot be read. What it quotes is a row, if the file has no header."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path}: {reason}")
        self.unquoted = f"{path}: {_QUOTED.sub(MASK, reason)}"


@dataclass(frozen=True, slots=True)
class FileSide:
    """A file to compare: Parquet, or records in a layout, whose schema types either."""

    path: Path
    layout: RecordLayout = field(default_factory=lambda: RecordLayout(None, csv_format()))

    @property
    def is_parquet(self) -> bool:
        if not self.path.is_file():
            what = "is not a regular file" if self.path.exists() else "does not exist"
            raise LzError(f"{self.path} {what}")
        parquet = FORMATS["parquet"]
        with self.path.open("rb") as stream:
            return (
                starts_with(stream, parquet.magic) or self.path.suffix.lower() in parquet.suffixes
            )

    @property
    def lacks_names(self) -> bool:
        form = self.layout.format
        has_none = self.layout.schema is None and isinstance(form, Delimited) and not form.header
        return has_none and not self.is_parquet

    def open(self, names: Sequence[str] = ()) -> Side:
        """`names` are for a file that has neither a header nor a schema."""
        side = parquet_side(self.path) if self.is_parquet else self._records_side(names)
        return side.declared_as(self.layout.schema) if self.layout.schema else side

    def _records_side(self, names: Sequence[str]) -> Side:
        layout, form = self.layout, self.layout.format
        if not isinstance(form, Delimited | Report):
            layout = self._resolved(layout)
            lenient = (replace(column, nullable=True) for column in layout.known_schema.columns)
            layout = replace(layout, schema=Schema(tuple(lenient)))
            columns = tuple(map(arrow_column, arrow_schema(layout.known_schema)))
            return Side(str(self.path), columns, Batches(RecordReader(self, layout)))
        # All is read as text: a value that does not fit its type is a difference, not a reject.
        names = layout.schema.names if layout.schema else names
        schema = Schema(tuple(Column(name, TEXT) for name in names))
        header = form.header if isinstance(form, Delimited) else True
        layout = replace(layout, schema=schema if names and not header else None)
        layout = self._resolved(layout)
        found = layout.known_schema.names
        if (
            header == PRESUMED
            and names
            and not set(map(name_key, names)) & set(map(name_key, found))
        ):
            raise UnreadableHeaderError(
                self.path,
                f"its first row names no column of the schema ({listed(names)}): "
                "give --no-header if the file has no header, or --header if it has",
            )
        columns = tuple(map(text_file_column, layout.known_schema.names))
        return Side(str(self.path), columns, Batches(RecordReader(self, layout)))

    def _resolved(self, layout: RecordLayout) -> RecordLayout:
        try:
            with self.path.open("rb") as stream:
                return resolve_layout(stream, layout, self.path.name)
        except DataError as error:
            raise UnreadableHeaderError(self.path, str(error)) from None


def with_nested_as_json(side: Side, other: Side) -> Side:
    """A Parquet file's lists, maps and records as they land, where the other side has JSON."""
    source, json = side.source, Column("json", ColumnType(TypeKind.JSON))
    if not isinstance(source, ParquetFile):
        return side
    theirs = {name_key(c.name): c for c in other.columns if c.type_label == "JSON"}
    with source.open() as file:
        nested = {
            position: twin
            for position, own in enumerate(file.schema_arrow)
            if pa.types.is_nested(own.type) and (twin := theirs.get(name_key(own.name)))
        }
    columns = list(side.columns)
    for position, twin in nested.items():
        columns[position] = replace(columns[position], family=Family.TEXT, type_name=twin.type_name)

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in source.batches():
            arrays = batch.columns
            for position in nested:
                arrays[position], reasons = fit_array(arrays[position], json, TextFormat())
                for reason in reasons.values():
                    raise UnreadableRowError(f"{side.label}, {columns[position].name}", reason)
            yield pa.record_batch(arrays, names=batch.schema.names)

    return replace(side, columns=tuple(columns), source=Batches(batches)) if nested else side


class RecordReader:
    """A source of a file's batches, which afterwards tells which lines held no row."""

    def __init__(self, file: FileSide, layout: RecordLayout) -> None:
        self._file = file
        self._layout = layout
        self._respelled: dict[int, Column] = {}
        self._typed: dict[int, Column] = {}
        self._numbers: dict[int, Column] = {}
        self._empty_rows = 0

    def read_as(self, columns: Mapping[int, SideColumn]) -> None:
        """Name the types of text columns, so that their FORMATs and the spelling can apply."""
        for position, column in columns.items():
            if typed := _column_to_respell(column, self._layout.spelling):
                self._respelled[position] = typed
            if typed := _column_of_few_places(column) or typed:
                self._typed[position] = typed
            if column.family in (Family.EXACT, Family.FLOAT):
                self._numbers[position] = Column(column.name, _WIDEST_TYPES[column.family])

    def __call__(self) -> Iterator[pa.RecordBatch]:
        with self._file.path.open("rb") as stream:
            try:
                for records in read_records(stream, self._layout):
                    if records.rejects:
                        raise self._unreadable(records.rejects[0])
                    self._refuse_ambiguous(records)
                    self._empty_rows += records.empty_rows
                    yield self._respell(records.rows)
            except DataError as error:
                raise LzError(f"{self._file.path}: {error}") from None

    def notes(self) -> Iterator[str]:
        form, asked, path = self._layout.format, self._file.layout.format, self._file.path
        has_header = isinstance(asked, Delimited) and asked.header
        if isinstance(form, Delimited) and has_header and form.skip_lines > 1:
            yield f"The header of {path} ends on line {form.skip_lines}; rows start below it."
        if self._empty_rows:
            yield f"Passed over {counted(self._empty_rows, 'empty line')} in {path}."

    def _refuse_ambiguous(self, records: Records) -> None:
        for position, row, reason in self._ambiguous(records.rows):
            place, name = self._place(records.numbers[row].as_py()), records.rows.schema.names
            raise UnreadableRowError(f"{self._file.path}, {place}, column {name[position]}", reason)

    def _ambiguous(self, rows: pa.RecordBatch) -> Iterator[tuple[int, int, str]]:
        form, spelling = self._layout.format, self._layout.spelling
        for position, column in self._typed.items():
            if found := first_ambiguous(rows.column(position), column, spelling):
                yield position, *found
        if isinstance(form, Delimited) and form.delimiter == ";" and not spelling.has_marks:
            for position, column in self._numbers.items():
                values, reasons = rows.column(position), dict[int, str]()
                doubt_points([values], [column], [(values, reasons)], is_suspect=True)
                yield from ((position, *each) for each in reasons.items())

    def _place(self, record: int) -> str:
        """A quoted value may span lines, so only reading the file again tells a record's line."""
        alone = replace(self._layout, first_record=record, last_record=record)
        with self._file.path.open("rb") as stream:
            reader = ReportReader if isinstance(alone.format, Report) else DelimitedReader
            return f"line {reader(stream, alone).first_line()}"

    def _unreadable(self, reject: Reject) -> LzError:
        return UnreadableRowError(f"{self._file.path}, {reject.place}", reject.reason)

    def _respell(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        for position, column in self._respelled.items():
            text = batch.column(position)
            typed, _ = cast_text(text, column, self._layout.spelling)
            plain = pc.coalesce(typed.cast(pa.string()), text)
            batch = batch.set_column(position, batch.schema.field(position), plain)
        return batch


def _column_of_few_places(column: SideColumn) -> Column | None:
    """A number that cannot have three decimals, whether Teradata or the other side says so."""
    if column.family is not Family.EXACT or column.places is None or column.places >= GROUP_DIGITS:
        return None
    return Column(column.name, ColumnType(TypeKind.DECIMAL, precision=38, scale=column.places))


def _column_to_respell(column: SideColumn, spelling: TextFormat) -> Column | None:
    """The column as the landing zone casts it, so that a file equals its own landing."""
    declared = column.declared
    is_spelled_out = {
        Family.EXACT: spelling.point != "." or spelling.group_mark,
        Family.FLOAT: spelling.point != "." or spelling.group_mark,
        Family.DATE: spelling.date_format,
        Family.DATETIME: spelling.timestamp_format,
        Family.TIMESTAMP: spelling.timestamp_format,
    }.get(column.family)
    if is_spelled_out:
        return declared or Column(column.name, _WIDEST_TYPES[column.family])
    if declared is None or column.family in (Family.TEXT, Family.BYTES):
        return None
    # Text without an offset must keep its lack of one, and a float all of its digits.
    is_read_best_as_text = column.family in (Family.TIMESTAMP, Family.FLOAT)
    return None if is_read_best_as_text and not declared.format else declared
