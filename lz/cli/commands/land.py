from __future__ import annotations

from pathlib import Path
from typing import Literal

import typer

import lz
from lz.cli.key_options import by_column, format_command
from lz.cli.landing_text import ALLOW_EMPTY, SENSITIVE, print_landing, print_notes
from lz.cli.options import DATE, argument, option
from pipelines.project.file_format import FormatOptions

app = typer.Typer()


@app.command()
@format_command(
    lz.land,
    FormatOptions.model_fields,
    warn=print_notes,
    source=argument(list[Path], "FILE...", "The file to land, or all its parts."),
    feed=option(str, "NAME", "The rows appear in the table landing.NAME."),
    date=DATE,
    schema=option(Path, "FILE", "A Teradata CREATE TABLE; without it, all is text."),
    kind=option(
        Literal["full", "delta", "additive"],
        None,
        "What the file holds; by default as its feed says, or full.",
    ),
    max_rejects=option(int, "N", "Rejects to allow; by default the feed's limit, or 0.", min=0),
    expect_rows=option(int, "N", "The source's count of records.", min=0),
    expect_sum=by_column("COLUMN=VALUE", "The source's sum of a column.", "--expect-sum"),
    header_record=option(list[str], "TEMPLATE", "A first line such as HDR|{date}|{rows}."),
    trailer_record=option(list[str], "TEMPLATE", "A last line such as TRL|{rows}|{sum(amount)}."),
    control_file=option(Path, "FILE", "It declares the totals."),
    control_line=option(list[str], "TEMPLATE", "A line of it, such as {file},{rows}."),
    supersede="Replace this date's visible snapshots.",
    allow_empty=ALLOW_EMPTY,
    drift=option(
        Literal["accept", "refuse"],
        None,
        "What to do if the columns differ from the last snapshot's.",
    ),
    sensitive=SENSITIVE,
)
def land(landed: lz.Landed) -> None:
    """Take a file into a balanced, insert-only snapshot, under its feed's contract."""
    print_landing(landed)
