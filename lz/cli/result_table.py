"""A result set as aligned text."""

from __future__ import annotations

from lz.cli.output import print_table
from lz_warehouse.interface import ResultSet
from lz_warehouse.results import value_text

_NUMBERS = ("INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64")


def print_result(result: ResultSet) -> None:
    texts = (map(value_text, row) for row in result.rows)
    print_table(
        [field.name for field in result.fields],
        [["NULL" if text is None else text for text in row] for row in texts],
        right_aligned={n for n, field in enumerate(result.fields) if field.type in _NUMBERS},
    )
