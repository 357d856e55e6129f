"""The CSV file in which people correct rejected records: one row each, a cell for each column."""

from __future__ import annotations

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.blocks import block_encoding
from landing_zone.formats.casts import PLAIN_TEXT, Cast, cast_text, read_value
from landing_zone.formats.fixed_width import text_spans
from landing_zone.formats.reading import read_records, resolve_layout
from landing_zone.formats.records import Records
from landing_zone.manifest import Manifest
from landing_zone.parts import KeptReject
from lz_core.errors import DataError
from lz_core.layouts import (
    Binary,
    Delimited,
    FixedWidth,
    JsonLines,
    RecordLayout,
    Report,
    TextFormat,
    csv_format,
)
from lz_core.schema import Column, Schema
from lz_core.types import TEXT

PLACE = ("lz_snapshot", "lz_record")
EXPLANATION = ("lz_source", "lz_line", "lz_column", "lz_reason", "lz_raw")
# A spreadsheet would run these as formulas, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_GUARDED = r"^'('*[=+\-@\t\r])"
_SIGNED_NUMBER = re.compile(r"[+-][\d.,]+")


def write_corrections(stream: TextIO, manifest: Manifest, rejects: Iterable[KeptReject]) -> int:
    """A record that cannot be divided into its columns has them empty. Gives the count."""
    names, count = manifest.source_schema.names, 0
    stream.write(_line([*PLACE, *names, *EXPLANATION]))
    for reject in rejects:
        layout = layout_of(manifest, reject.lz_record)
        cells = _cells(reject.raw, layout, manifest.source_schema)
        place = manifest.snapshot, str(reject.lz_record)
        line = None if reject.line is None else str(reject.line)
        explanation = reject.source, line, reject.column, reject.reason, raw_text(reject, layout)
        stream.write(_line([*place, *(cells.get(name.lower()) for name in names), *explanation]))
        count += 1
    return count


def layout_of(manifest: Manifest, lz_record: int) -> RecordLayout | None:
    earlier = [source for source in manifest.data_files if source.records_before < lz_record]
    return earlier[-1].layout if earlier else None


def raw_text(reject: KeptReject, layout: RecordLayout | None) -> str:
    if layout and isinstance(layout.format, Binary):
        return reject.raw.hex()
    encoding = block_encoding(layout) if layout and _is_text(layout) else "utf-8"
    return reject.raw.decode(encoding, "backslashreplace").rstrip("\r\n")


@dataclass(frozen=True, slots=True)
class CorrectionsFile:
    path: Path
    encoding: str = "utf-8"
    respell: Callable[[TextFormat], TextFormat] = replace  # for a file that a spreadsheet has saved

    def snapshot(self) -> str:
        """The snapshot whose rejects these are."""
        batches = (records.rows[PLACE[0]] for records in self.read(Schema(())))
        names = {(name or "").strip() for batch in batches for name in batch.unique().to_pylist()}
        if len(names) != 1:
            found = ", ".join(map(repr, sorted(names)[:3])) or "no rows"
            raise DataError(f"every row must have the same {PLACE[0]}, but there are {found}")
        return names.pop()

    def read(self, schema: Schema) -> Iterator[Records]:
        """The cells as text."""
        asked = RecordLayout(
            _as_text([*PLACE, *schema.names]), csv_format(skip_empty_rows=True), self.encoding
        )
        with self.path.open("rb") as stream:
            layout = resolve_layout(stream, asked, self.path.name)
            for records in read_records(stream, layout):
                if records.rejects:
                    raise DataError(str(records.rejects[0]))
                yield records

    def cast(self, values: pa.Array, column: Column, manifest: Manifest) -> Cast:
        """Cells that came from text are spelled as their source spells them, others plainly."""
        values = pc.replace_substring_regex(values, _GUARDED, r"\1")
        layout = next((source.layout for source in manifest.data_files), None)
        if layout and _is_text(layout):
            return cast_text(values, column, self.respell(layout.spelling))
        return cast_text(values, replace(column, format=None), self.respell(PLAIN_TEXT))


def _is_text(layout: RecordLayout) -> bool:
    return isinstance(layout.format, Delimited | FixedWidth | Report)


def _as_text(names: Iterable[str]) -> Schema:
    return Schema(tuple(Column(name, TEXT) for name in names))


def _cells(raw: bytes, layout: RecordLayout | None, schema: Schema) -> dict[str, str | None]:
    if layout and _is_text(layout):
        return _text_cells(raw, layout)
    with suppress(ValueError, RecursionError):
        record = json.loads(raw, parse_float=_Number, parse_int=_Number)
        if isinstance(record, dict):
            spelling = layout.spelling if layout else PLAIN_TEXT
            form = layout.format if layout else None
            keys = dict(form.keys or ()) if isinstance(form, JsonLines) else {}
            found = ((schema.find(keys.get(key) or key), value) for key, value in record.items())
            return {c.name.lower(): _json_cell(v, c, spelling) for c, v in found if c}
    return {}


class _Number(str):
    """A JSON number, with all its digits."""


def _json_cell(value: object, column: Column, spelling: TextFormat) -> str | None:
    if isinstance(value, list | dict):
        raise ValueError("nested values are corrected from lz_raw")
    if value is None or isinstance(value, _Number):
        return value
    if value == spelling.null_text:
        return None
    if isinstance(value, str) and column.type.is_number and spelling.point != ".":
        with suppress(ValueError):
            number = read_value(value, column, spelling)
            return None if number is None else str(number)
    return value if isinstance(value, str) else json.dumps(value)


def _text_cells(raw: bytes, layout: RecordLayout) -> dict[str, str | None]:
    form = layout.format
    if isinstance(form, FixedWidth):
        form = replace(form, widths=tuple(s.stop - s.start for s in text_spans(form, layout)))
    elif isinstance(form, Delimited | Report):
        form = replace(form, skip_lines=0)
    alone = RecordLayout(_as_text(layout.known_schema.names), form, block_encoding(layout))
    rows = [row for each in read_records(io.BytesIO(raw), alone) for row in each.rows.to_pylist()]
    return {name.lower(): cell for name, cell in rows[0].items()} if len(rows) == 1 else {}


def _line(cells: Iterable[str | None]) -> str:
    return ",".join("" if cell is None else _quoted(cell) for cell in cells) + "\n"


def _quoted(cell: str) -> str:
    guard = "'" if _FORMULA.match(cell) and not _SIGNED_NUMBER.fullmatch(cell) else ""
    return '"{}{}"'.format(guard, cell.replace('"', '""'))
