"""What Teradata's utilities write among the values of a text export, and is not data."""

from __future__ import annotations

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.blocks import RecordBlock
from lz_core.layouts import TERADATA_TEXT, Delimited, FixedWidth, RecordLayout

_TAB, _LINE_FEED = ord("\t"), ord("\n")
_DASHES = re.compile(rb" *(?:-{4,}|-+(?: +-+)+)\s*")
_LINES_OF_HEADING = 2
_LENGTH_BYTES = (
    "the line starts with its length in two bytes, as FastExport writes a VARCHAR: "
    "cast it to CHAR in the export, or export delimited text"
)
_UNDERLINE = "the line is the dashes below a BTEQ report's headings: give --format report"


def without_null_marks(values: pa.Array, mark: str | None) -> pa.Array:
    """BTEQ pads its mark for NULL to the width of the column."""
    if not mark or values.type != pa.string():
        return values
    return pc.if_else(pc.equal(pc.ascii_trim(values, " "), mark), None, values)


def marked_records(block: RecordBlock, layout: RecordLayout) -> dict[int, str]:
    """The indexes of the records that hold such marks, each with the reason to reject it."""
    form = layout.format
    is_text = isinstance(form, Delimited) or (isinstance(form, FixedWidth) and not form.indicators)
    if not (is_text and len(block)) or layout.spelling == TERADATA_TEXT:
        return {}  # a converted script takes what Teradata's utility would
    found = dict.fromkeys(_with_length_bytes(block), _LENGTH_BYTES)
    for index in range(min(len(block), _LINES_OF_HEADING + 1 - block.start.record)):
        if block.position(index).line > 1 and _DASHES.fullmatch(block.record(index)):
            found[index] = _UNDERLINE
    return found


def _with_length_bytes(block: RecordBlock) -> list[int]:
    """The high byte must be one that text never has, so that no line matches by chance."""
    data, starts = np.frombuffer(block.data, np.uint8), block.starts
    first, second = data.take(starts, mode="clip"), data.take(starts + 1, mode="clip")
    suspects = np.flatnonzero((first < _TAB) | (second < _TAB))
    first, second = first[suspects].astype(int), second[suspects].astype(int)
    rest = block.cut.ends[suspects] - starts[suspects] - 2
    readings = (
        (first + 256 * second, second, rest),
        (second + 256 * first, first, rest),
        (_LINE_FEED + 256 * first, first, rest + 1),  # the low byte has ended the line before
    )
    matches = np.zeros(len(suspects), bool)
    for length, high, following in readings:
        matches |= (high < _TAB) & np.isin(following - length, (0, 1, 2))  # the line end
    return list(suspects[matches].tolist())
