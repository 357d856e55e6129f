"""Take delimited records apart: with Arrow's parser where that agrees with the grammar."""

from __future__ import annotations

import codecs
from functools import partial, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from landing_zone.formats.blocks import (
    Cutter,
    Fields,
    RecordBlock,
    block_encoding,
    cut_lines,
    undecodable,
)
from landing_zone.formats.delimited_grammar import (
    MalformedRecordError,
    cut_delimited,
    grammar,
    is_plain,
)
from landing_zone.formats.header import resolve_delimited
from landing_zone.formats.reading import SPACING_ADVICE, BlockReader, Rejecter, starts_with
from landing_zone.formats.records import Records
from lz_core.errors import DataError
from lz_core.layouts import FORMATS, Delimited, MissingFields, Quoting, RecordLayout
from lz_core.schema import Column, Schema
from lz_core.wording import counted

# The last is the end-of-file mark that DOS programs write.
_BLANKS = " \t\x1a"
_ONLY_A_LINE_END = len("\r\n")


class DelimitedReader(BlockReader[Delimited]):
    def resolve(self, name: str) -> RecordLayout:
        for kind, other in FORMATS.items():
            if other.magic and starts_with(self.stream, other.magic):
                advice = other.advice or f"{kind.capitalize()}: give --format {kind}"
                raise DataError(f"the file is not delimited text, but {advice}")
        layout, form = self.layout, self.form
        is_open = form.header or None in (form.delimiter, form.line_end, layout.schema)
        return resolve_delimited(self.stream, layout, form) if is_open else layout

    def cutter(self, is_lines: bool = False) -> Cutter:
        if is_lines:
            return partial(cut_lines, line_end=(self.form.line_end or "\n").encode())
        return partial(cut_delimited, self.form, block_encoding(self.layout))

    def records(self, block: RecordBlock, reject: Rejecter) -> Records:
        fields = _fields(block, self.form, self.layout.known_schema, block_encoding(self.layout))
        return self.typed(block, fields, reject)


READER = DelimitedReader


def _fields(block: RecordBlock, form: Delimited, schema: Schema, encoding: str) -> Fields:
    names = form.fields or tuple(schema.names)
    split = _split_with_arrow(block, form, len(names), encoding)
    split = split or _split_at_own_width(block, form, len(names), encoding)
    split = split or _split_with_grammar(block, form, len(names), encoding)
    for number, (name, values) in enumerate(zip(names, split.columns, strict=True), 1):
        if name is None:
            filled = pc.indices_nonzero(pc.not_equal(pc.utf8_trim(values, _BLANKS), ""))
            for index in split.indexes[filled.to_numpy()].tolist():
                split.faults[index] = None, f"field {number} has a value but no name in the header"
    by_name = dict(zip(names, split.columns, strict=True))
    columns = [_truncated(by_name[column.name], column, form) for column in schema.columns]
    return Fields(columns, split.indexes, split.faults, split.empty_rows)


def _truncated(values: pa.Array, column: Column, form: Delimited) -> pa.Array:
    if form.truncate_long_fields and column.type.is_text and column.type.length is not None:
        return pc.utf8_slice_codeunits(values, 0, column.type.length)
    return values


def _split_with_arrow(
    block: RecordBlock, form: Delimited, width: int, encoding: str
) -> Fields | None:
    if not (is_plain(form) and block.cut.regular) or block.data.startswith(codecs.BOM_UTF8):
        return None
    # Arrow makes a whole row of an empty line, which here has too few fields.
    empty_lines = _empty_lines(block) if width > 1 and not form.skip_empty_rows else []
    if empty_lines and not form.skip_blank_lines:
        return None
    try:
        table = _parse(block.data, form, width, encoding)
    except (pa.ArrowInvalid, UnicodeDecodeError):
        return None
    if table.num_rows != len(block) or (form.line_end == "\r" and b"\n" in block.data):
        return None  # Arrow ends a line at either character
    columns = [values.chunk(0) for values in table.combine_chunks().columns]
    indexes = np.arange(len(block))
    if form.skip_empty_rows and all(values.null_count for values in columns):
        filled = reduce(pc.or_, map(pc.is_valid, columns))
        columns = [values.filter(filled) for values in columns]
        indexes = indexes[filled.to_numpy(zero_copy_only=False)]
    elif empty_lines:
        indexes = np.delete(indexes, empty_lines)
        columns = [values.take(indexes) for values in columns]
    if not form.empty_is_null:
        columns = [values.fill_null("") for values in columns]
    return Fields(columns, indexes, {}, len(block) - len(indexes))


def _split_at_own_width(
    block: RecordBlock, form: Delimited, width: int, encoding: str
) -> Fields | None:
    """Records that all have the same surplus, such as a final delimiter, which is to be ignored."""
    if (
        not form.ignore_extra_fields
        or form.skip_empty_rows
        or form.skip_blank_lines
        or not len(block)
    ):
        return None
    own = block.record(0).count(grammar(form).delimiter.encode(encoding, "replace")) + 1
    split = _split_with_arrow(block, form, own, encoding) if own > width else None
    return split and Fields(split.columns[:width], split.indexes, split.faults)


def _empty_lines(block: RecordBlock) -> list[int]:
    short = np.flatnonzero(block.cut.ends - block.starts <= _ONLY_A_LINE_END)
    return [index for index in short.tolist() if not block.record(index).strip(b"\r\n")]


def _parse(data: bytes, form: Delimited, width: int, encoding: str) -> pa.Table:
    is_ascii = data.isascii()
    if not is_ascii and encoding != "utf-8":
        data = data.decode(encoding).encode()
    names = [str(number) for number in range(width)]
    return csv.read_csv(
        pa.py_buffer(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=form.delimiter,
            quote_char=form.quoting is not Quoting.NONE and form.open_quote,
            newlines_in_values=True,
            ignore_empty_lines=False,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            check_utf8=not is_ascii,
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def _split_with_grammar(block: RecordBlock, form: Delimited, width: int, encoding: str) -> Fields:
    rules = grammar(form)
    rows, indexes, empty_rows = [], [], 0
    faults: dict[int, tuple[str | None, str]] = {}
    for index, record in enumerate(block.records()):
        try:
            text = record.decode(encoding).removesuffix(rules.line_end).rstrip("\r")
            values = rules.fields(text)
            if _is_passed_over(text, values, width, form):
                empty_rows += 1
                continue
            rows.append(values if len(values) == width else _fitted(values, width, form))
            indexes.append(index)
        except UnicodeDecodeError:
            faults[index] = None, undecodable(encoding)
        except MalformedRecordError as error:
            faults[index] = None, str(error)
    columns = [pa.array([row[number] for row in rows], pa.string()) for number in range(width)]
    return Fields(columns, np.array(indexes, np.int64), faults, empty_rows)


def _is_passed_over(text: str, values: list[str | None], width: int, form: Delimited) -> bool:
    if not form.skip_empty_rows:
        return form.skip_blank_lines and len(values) == 1 < width and not text.strip(_BLANKS)
    if len(values) == width:
        return not text.replace(grammar(form).delimiter, "")
    return not any(value.strip(_BLANKS) for value in values if value)


def _fitted(values: list[str | None], width: int, form: Delimited) -> list[str | None]:
    if len(values) > width and form.ignore_extra_fields:
        return values[:width]
    if len(values) < width and form.missing_fields is not MissingFields.REJECT:
        filler = None if form.missing_fields is MissingFields.NULL else ""
        return [*values, *[filler] * (width - len(values))]
    if len(values) == 1 and not (values[0] or "").strip(_BLANKS):
        raise MalformedRecordError(f"the line is empty, and a record has {width} fields")
    advice = "" if any(values) or not form.skip_blank_lines else f"; {SPACING_ADVICE}"
    found = counted(len(values), "field")
    raise MalformedRecordError(f"the record has {found}, not {width}{advice}")
