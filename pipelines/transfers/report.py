"""Lay rows of text out as BTEQ's .EXPORT REPORT does."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from converters.loads.specs import ReportColumn
from converters.transfer_steps import ReportFormat

_TITLE_BREAK = "//"
_BLANKED_CONTROLS = r"[\x00-\x1f\x7f]"


def heading(columns: Sequence[ReportColumn], report: ReportFormat) -> list[str]:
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


def body(batch: pa.RecordBatch, columns: Sequence[ReportColumn], report: ReportFormat) -> list[str]:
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
