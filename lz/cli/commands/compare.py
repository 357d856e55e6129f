from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import lz
from lz.cli.comparison_text import print_comparison
from lz.cli.key_options import by_column, format_command, key_help, key_options
from lz.cli.options import DATE, argument, option
from pipelines.project.comparisons import TableComparison
from pipelines.project.file_format import FormatOptions

app = typer.Typer()


def _columns(key: str) -> Any:
    def split(texts: list[str] | None) -> list[str]:
        return [name for text in texts or () for name in text.split(",")]

    return Annotated[option(list[str], "COLUMN", key_help(TableComparison, key)), split]


@app.command()
@format_command(
    lz.compare,
    FormatOptions.model_fields.keys() - {"first_record", "last_record"},
    left=argument(str, "LEFT", "The reference: Teradata's rows."),
    right=argument(str, "RIGHT", "What is held against it."),
    key=_columns("key"),
    report=option(list[Path], "FILE", "Write .html, .json, .xml (JUnit) or .csv."),
    ignore=_columns("ignore"),
    map=by_column("LEFT=RIGHT", key_help(TableComparison, "map"), "--map"),
    where=option(list[str], "FILTER", key_help(TableComparison, "where")),
    tolerance=by_column("COLUMN=RULE", key_help(TableComparison, "tolerances"), "--tolerance"),
    mask=_columns("mask"),
    group_by=_columns("group_by"),
    **key_options(
        TableComparison,
        ("schema", "level", "slice_by", "slice_rows", "time_zone", "examples", "memory"),
    ),
    date=DATE,
    format_of=option(
        Literal["both", "left", "right"],
        "SIDE",
        "Which file the options below describe: both, left or right.",
    ),
)
def compare(found: lz.Compared) -> None:
    """Find the rows and columns in which two tables differ, and why.

    A side is a file (Parquet, or delimited with a header), dataset.table, query:SQL,
    snapshot:ID, or of a source database table@CONNECTION:NAME or query@CONNECTION:SQL.
    The exit code is 0 if they are equal and 1 if they differ.
    """
    print_comparison(found, found.reports)
