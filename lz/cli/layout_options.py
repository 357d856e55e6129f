"""The options that say how a file's records are laid out."""

from __future__ import annotations

from typing import Annotated

import typer

from lz_core.layouts import FormatName, Quoting


def text_option(metavar: str, help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar=metavar, help=help_text)
    return option


FormatOption = Annotated[
    FormatName | None,
    typer.Option(
        "--format",
        case_sensitive=False,
        metavar="NAME",
        help="delimited, jsonl, parquet, avro, xlsx or opaque; or Teradata's vartext, text (fixed "
        "width), formatted, formatted4, binary or unformat. A landing goes by the suffix.",
    ),
]
QuotingOption = Annotated[
    Quoting | None, typer.Option(help="By default optional, and for vartext none.")
]
HeaderOption = Annotated[
    bool | None,
    typer.Option(
        "--header/--no-header",
        help="Whether a row names the columns. --header takes even names that look like values.",
    ),
]
EmptyRowsOption = Annotated[
    bool | None,
    typer.Option(
        "--keep-empty-rows/--skip-empty-rows",
        help="Whether a row without a value is a row of NULLs, as by default, or only spacing.",
    ),
]
CenturyBreakOption = Annotated[
    int | None,
    typer.Option(
        min=0, max=100, metavar="N", help="Two-digit years below N are 20yy, others 19yy."
    ),
]
IndicatorsOption = Annotated[
    bool, typer.Option("--indicators", help="Each record starts with bits that mark NULL.")
]
MainframeOption = Annotated[
    bool, typer.Option("--mainframe", help="Big-endian numbers, packed decimals and EBCDIC.")
]
AnsiDatesOption = Annotated[
    bool, typer.Option("--ansi-dates", help="A binary record's DATE is ten characters.")
]
