"""Findings: the rows of the flat table that a CSV report and `to_pandas` give."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from lz_core.errors import require_extra

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


class FindingRow(NamedTuple):
    """One example of a difference. `rows` counts all of its kind, column and cause."""

    table: str
    business_date: str | None
    kind: str
    column: str | None = None
    cause: str | None = None
    rows: int | None = None
    key: str | None = None
    left: str | None = None
    right: str | None = None
    written_at: str | None = None


def findings_frame(rows: Iterable[FindingRow]) -> pd.DataFrame:
    require_extra("pandas", "pandas")
    import pandas as pd

    return pd.DataFrame(list(rows), columns=FindingRow._fields).astype({"rows": "Int64"})


def findings_csv(rows: Iterable[FindingRow]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(FindingRow._fields)
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    """A spreadsheet would run such text as a formula; an apostrophe keeps it text."""
    is_formula = isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS)
    return f"'{value}" if is_formula else value
