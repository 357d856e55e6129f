from __future__ import annotations

from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated

import typer

from landing_zone.request import Controls, Declared, FeedKind, LandingRequest
from lz.cli.care_options import AllowEmptyOption, DriftOption, SensitiveOption, policy_from
from lz.cli.landing_text import report_landing
from lz.cli.layout_options import (
    AnsiDatesOption,
    CenturyBreakOption,
    EmptyRowsOption,
    FormatOption,
    HeaderOption,
    IndicatorsOption,
    MainframeOption,
    QuotingOption,
    text_option,
)
from lz.cli.options import DateOption, JsonOption, WorkspaceOption, open_workspace

LONGEST_SUM = 400

app = typer.Typer()


def _count_option(help_text: str, least: int = 0) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(min=least, metavar="N", help=help_text)
    return option


@app.command()
def land(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="The file to land, or all its parts.")
    ],
    feed: Annotated[str, text_option("NAME", "The rows appear in the table landing.NAME.")],
    date: DateOption,
    schema: Annotated[
        Path | None, text_option("FILE", "A Teradata CREATE TABLE; without it, all is text.")
    ] = None,
    kind: Annotated[
        FeedKind | None,
        typer.Option(help="What the file holds; by default as its feed says, or full."),
    ] = None,
    max_rejects: Annotated[
        int | None, _count_option("Rejects to allow; by default the feed's limit, or 0.")
    ] = None,
    expect_rows: Annotated[int | None, _count_option("The source's count of records.")] = None,
    expect_sum: Annotated[
        list[str] | None, text_option("COLUMN=VALUE", "The source's sum of a column.")
    ] = None,
    header_record: Annotated[
        list[str] | None, text_option("TEMPLATE", "A first line such as HDR|{date}|{rows}.")
    ] = None,
    trailer_record: Annotated[
        list[str] | None, text_option("TEMPLATE", "A last line such as TRL|{rows}|{sum(amount)}.")
    ] = None,
    control_file: Annotated[Path | None, text_option("FILE", "It declares the totals.")] = None,
    control_line: Annotated[
        list[str] | None, text_option("TEMPLATE", "A line of it, such as {file},{rows}.")
    ] = None,
    supersede: Annotated[
        bool, typer.Option("--supersede", help="Replace this date's visible snapshots.")
    ] = False,
    allow_empty: AllowEmptyOption = False,
    drift: DriftOption = None,
    sensitive: SensitiveOption = None,
    record_format: FormatOption = None,
    encoding: Annotated[
        str | None, text_option("E", "Such as utf-8 (the default), cp1252, utf-16 or ebcdic.")
    ] = None,
    delimiter: Annotated[str | None, text_option("C", "By default told from the file.")] = None,
    header: HeaderOption = None,
    quoting: QuotingOption = None,
    sheet: Annotated[str | None, text_option("NAME", "Of a workbook that has several.")] = None,
    decimal_mark: Annotated[str | None, text_option("C", "The mark before the decimals.")] = None,
    group_mark: Annotated[str | None, text_option("C", "The mark between thousands.")] = None,
    date_format: Annotated[str | None, text_option("FORMAT", "Such as DD/MM/YYYY.")] = None,
    timestamp_format: Annotated[
        str | None, text_option("FORMAT", "Such as DD/MM/YYYYBHH:MI:SS.")
    ] = None,
    null_text: Annotated[str | None, text_option("TEXT", "Stands for NULL, such as ?.")] = None,
    century_break: CenturyBreakOption = None,
    keep_empty_rows: EmptyRowsOption = None,
    first_record: Annotated[int, _count_option("The first record to take.", 1)] = 1,
    last_record: Annotated[int | None, _count_option("The last record to take.", 1)] = None,
    widths: Annotated[str | None, text_option("N,N,...", "The widths of text fields.")] = None,
    indicators: IndicatorsOption = False,
    mainframe: MainframeOption = False,
    ansi_dates: AnsiDatesOption = False,
    bytes_per_character: Annotated[
        int | None, _count_option("A binary record's CHAR(n) takes n times this.", 1)
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take a file into a balanced, insert-only snapshot, under its feed's contract."""
    from landing_zone.declarations import Declarations
    from pipelines.landing.land import NamedFiles, land_named
    from pipelines.landing.schema_file import read_schema
    from pipelines.project.file_format import FileFormatKeys

    if len(set(files)) < len(files):
        raise typer.BadParameter("a file is named twice")
    opened = open_workspace(workspace)
    keys = FileFormatKeys(
        format=record_format,
        encoding=encoding,
        delimiter=delimiter,
        header=header,
        quoting=quoting,
        sheet=sheet,
        widths=widths,
        indicators=indicators,
        mainframe=mainframe,
        ansi_dates=ansi_dates,
        bytes_per_character=bytes_per_character,
        decimal_mark=decimal_mark,
        group_mark=group_mark,
        date_format=date_format,
        timestamp_format=timestamp_format,
        null_text=null_text,
        century_break=century_break,
        keep_empty_rows=keep_empty_rows,
        first_record=first_record,
        last_record=last_record,
    )
    declarations = Declarations.of(header_record or (), trailer_record or (), control_line or ())
    columns = read_schema(schema, opened.site) if schema else None
    named = NamedFiles(files, keys, columns, declarations, control_file)
    sums = tuple(map(_expected_sum, expect_sum or ()))
    declared = (Declared("source", expect_rows, sums),) if sums or expect_rows is not None else ()
    request = LandingRequest(
        feed,
        date,
        kind,
        Controls(max_rejects or 0, declared),
        supersede,
        policy=policy_from(sensitive, drift),
        allows_empty=allow_empty or expect_rows == 0,
        limit_is_default=max_rejects is None,
    )
    landed = land_named(opened, named, request)
    report_landing(landed, as_json)


def _expected_sum(text: str) -> tuple[str, Decimal]:
    column, _, figure = text.rpartition("=")
    try:
        number = Decimal(figure)
    except InvalidOperation:
        number = Decimal("NaN")
    if not column or not number.is_finite() or abs(number.adjusted()) > LONGEST_SUM:
        raise typer.BadParameter(f"{text!r} is not like amount=1234.50", param_hint="--expect-sum")
    return column, number
