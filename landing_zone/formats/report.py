"""Read a BTEQ report, whose line of dashes shows where each column lies."""

from __future__ import annotations

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from landing_zone.formats.blocks import Fields, RecordBlock, block_encoding, undecodable
from landing_zone.formats.column_names import match_described
from landing_zone.formats.header import head_of
from landing_zone.formats.reading import BlockReader, Fault, Rejecter
from landing_zone.formats.records import Records
from lz_core.errors import DataError
from lz_core.layouts import RecordLayout, Report
from lz_core.schema import Column
from lz_core.types import TEXT

NULL_MARK = "?"
_UNDERLINE = re.compile(r" *-+(?:[^\w-]+-+)*\s*")


class ReportReader(BlockReader[Report]):
    def resolve(self, name: str) -> RecordLayout:
        layout = self.layout
        text = head_of(self.stream, layout)[0].decode(block_encoding(layout), "replace")
        lines = [line.rstrip() for line in text.split("\n")]
        under = next(
            (n for n in range(1, len(lines)) if lines[n - 1] and _UNDERLINE.fullmatch(lines[n])), 0
        )
        if not under:
            raise DataError("the report has no headings with a line of dashes below them")
        if any(lines[layout.header_lines : under - 1]):
            raise DataError(f"the report has text above its headings, which are on line {under}")
        spans = tuple(match.span() for match in re.finditer("-+", lines[under]))
        heading = lines[under - 1]
        form = Report(skip_lines=under + 1, spans=spans, heading=heading)
        if not (names := _cells(heading, form)):
            raise DataError(f"line {under}: the headings are not above their dashes")
        fields, schema = match_described([Column(n.strip(), TEXT) for n in names], layout)
        spelling = replace(layout.spelling, null_text=layout.spelling.null_text or NULL_MARK)
        return replace(
            layout, schema=schema, format=replace(form, fields=fields), spelling=spelling
        )

    def records(self, block: RecordBlock, reject: Rejecter) -> Records:
        form, encoding = self.form, block_encoding(self.layout)
        rows, indexes = [], []
        faults: dict[int, Fault] = {}
        for index, record in enumerate(block.records()):
            try:
                line = record.decode(encoding).rstrip("\r\n ")
            except UnicodeDecodeError:
                faults[index] = None, undecodable(encoding)
                continue
            cells = _cells(line, form)
            if line.lstrip("\f") == form.heading:
                faults[index] = None, "the headings recur: export one query, without pages"
            elif not line and len(form.spans) > 1:
                faults[index] = None, "the line is empty, which may be spacing or a row of blanks"
            elif cells is None:
                faults[index] = None, "the line's values are not below their dashes"
            else:
                rows.append(cells)
                indexes.append(index)
        places = map(form.fields.index, self.layout.known_schema.names)
        columns = [pa.array([row[place] for row in rows], pa.string()) for place in places]
        return self.typed(block, Fields(columns, np.array(indexes, np.int64), faults), reject)


READER = ReportReader


def _cells(line: str, form: Report) -> list[str] | None:
    """The values without their padding, if the line has the headings' separators between them."""
    spans, end = form.spans, form.spans[-1][1]
    line, heading = line.ljust(end), form.heading.ljust(end)
    gaps = [slice(before[1], after[0]) for before, after in pairwise(((0, 0), *spans))]
    if line[end:] != heading[end:] or any(line[gap] != heading[gap] for gap in gaps):
        return None
    return [line[start:stop].rstrip(" ") for start, stop in spans]
