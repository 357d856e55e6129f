from __future__ import annotations

import datetime as dt
from pathlib import Path
from typing import Annotated, Literal

import typer

from lz.cli.failures import DATA_AT_FAULT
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
from lz.cli.options import (
    JsonOption,
    OptionalDateOption,
    WorkspaceOption,
    open_workspace,
    parse_assignments,
    project_here,
)
from lz.cli.output import print_json

app = typer.Typer()

Texts = list[str] | None


@app.command()
def compare(
    left: Annotated[str, typer.Argument(metavar="LEFT", help="The reference: Teradata's rows.")],
    right: Annotated[str, typer.Argument(metavar="RIGHT", help="What is held against it.")],
    key: Annotated[Texts, text_option("COLUMN", "Pair rows by these columns.")] = None,
    report: Annotated[
        list[Path] | None, text_option("FILE", "Write .html, .json, .xml (JUnit) or .csv.")
    ] = None,
    ignore: Annotated[Texts, text_option("COLUMN", "Leave a column out.")] = None,
    mapping: Annotated[
        Texts, typer.Option("--map", metavar="LEFT=RIGHT", help="Pair columns of unlike names.")
    ] = None,
    where: Annotated[Texts, text_option("FILTER", "Such as 'day>=2024-03-01'.")] = None,
    tolerance: Annotated[
        Texts, text_option("COLUMN=RULE", "Accept 0.01, 0.5%, 2s, or a cause such as letter_case.")
    ] = None,
    mask: Annotated[Texts, text_option("COLUMN", "Show none of a column's values.")] = None,
    group_by: Annotated[Texts, text_option("COLUMN", "Compare each group's totals too.")] = None,
    level: Annotated[
        Literal["schema", "totals", "groups", "slices", "rows"],
        text_option("LEVEL", "schema, totals, groups, slices or rows. Only rows is proof."),
    ] = "rows",
    slice_by: Annotated[
        str | None, text_option("COLUMN", "The number, date or timestamp that divides slices.")
    ] = None,
    slice_rows: Annotated[
        int, typer.Option(min=1, metavar="N", help="Fetch a slice once it has no more rows.")
    ] = 10_000,
    time_zone: Annotated[
        str | None, text_option("ZONE", "Of timestamps without one; by default the site's.")
    ] = None,
    examples: Annotated[
        int, typer.Option(min=0, max=10_000, metavar="N", help="Examples of each cause.")
    ] = 5,
    memory: Annotated[
        int, typer.Option(min=256, metavar="MIB", help="Spill to disk to stay near this.")
    ] = 1024,
    schema: Annotated[
        Path | None, text_option("FILE", "A Teradata CREATE TABLE that types the files.")
    ] = None,
    format_of: Annotated[
        Literal["both", "left", "right"],
        text_option("SIDE", "Which file the options below describe: both, left or right."),
    ] = "both",
    record_format: FormatOption = None,
    encoding: Annotated[
        str | None, text_option("E", "Such as utf-8 (the default), cp1252, utf-16 or ebcdic.")
    ] = None,
    delimiter: Annotated[str | None, text_option("C", "By default told from the file.")] = None,
    header: HeaderOption = None,
    quoting: QuotingOption = None,
    sheet: Annotated[str | None, text_option("NAME", "Of a workbook.")] = None,
    keep_empty_rows: EmptyRowsOption = None,
    decimal_mark: Annotated[str | None, text_option("C", "The mark before the decimals.")] = None,
    group_mark: Annotated[str | None, text_option("C", "The mark between thousands.")] = None,
    date_format: Annotated[str | None, text_option("FORMAT", "Such as DD/MM/YYYY.")] = None,
    timestamp_format: Annotated[
        str | None, text_option("FORMAT", "Such as DD/MM/YYYYBHH:MI:SS.")
    ] = None,
    century_break: CenturyBreakOption = None,
    null_text: Annotated[str | None, text_option("TEXT", "Stands for NULL, such as ?.")] = None,
    widths: Annotated[str | None, text_option("N,N,...", "The widths of text fields.")] = None,
    indicators: IndicatorsOption = False,
    mainframe: MainframeOption = False,
    ansi_dates: AnsiDatesOption = False,
    bytes_per_character: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Of a binary record's CHAR fields.")
    ] = None,
    date: OptionalDateOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the rows and columns in which two tables differ, and why.

    A side is a file (Parquet, or delimited with a header), dataset.table, query:SQL,
    snapshot:ID, or of a source database table@CONNECTION:NAME or query@CONNECTION:SQL.
    The exit code is 0 if they are equal and 1 if they differ.
    """
    from balance_control.compare.options import CompareOptions, Filter, Level, Tolerance
    from balance_control.report.data import comparison_json
    from balance_control.report.report import Report
    from balance_control.report.writing import write_report
    from converters.settings import SiteSettings
    from lz.cli.comparison_text import print_comparison
    from pipelines.comparison.compare import check_report_paths, compare
    from pipelines.comparison.sides import export_layout, parse_side
    from pipelines.project.comparisons import ExportKeys

    project = project_here()
    site = project.site if project else SiteSettings()
    options = CompareOptions(
        keys=_names(key),
        ignore=_names(ignore),
        mapping=_assignments(mapping, "--map"),
        filters=tuple(map(Filter.parse, where or ())),
        group_by=_names(group_by),
        tolerances=tuple(Tolerance.parse(*each) for each in _assignments(tolerance, "--tolerance")),
        sensitive=_names(mask),
        level=Level(level),
        slice_by=slice_by,
        slice_rows=slice_rows,
        time_zone=time_zone or site.time_zone,
        examples=examples,
        memory_mib=memory,
    )
    keys = ExportKeys(
        schema=schema,
        keep_empty_rows=keep_empty_rows,
        sheet=sheet,
        format=record_format,
        encoding=encoding,
        delimiter=delimiter,
        header=header,
        quoting=quoting,
        widths=widths,
        indicators=indicators,
        mainframe=mainframe,
        ansi_dates=ansi_dates,
        bytes_per_character=bytes_per_character,
        decimal_mark=decimal_mark,
        group_mark=group_mark,
        date_format=date_format,
        timestamp_format=timestamp_format,
        century_break=century_break,
        null_text=null_text,
    )
    plain, described = export_layout(ExportKeys(schema=schema), site), export_layout(keys, site)
    connections = project.connections if project else {}
    sides = (
        parse_side(left, Path(), plain if format_of == "right" else described, connections),
        parse_side(right, Path(), plain if format_of == "left" else described, connections),
    )
    check_report_paths(report or (), *sides)
    opened, origins = open_workspace(workspace, project), None
    if project:
        from pipelines.validation.origins import Origins

        origins = Origins(opened, project, date or dt.date.today())
    found = compare(opened, *sides, options, business_date=date, origins=origins)
    for path in report or ():
        write_report(path, Report("Reconciliation report", [found]))
    if as_json:
        print_json(comparison_json(found))
    else:
        print_comparison(found, report or ())
    raise typer.Exit(0 if found.equal else DATA_AT_FAULT)


def _names(texts: Texts) -> tuple[str, ...]:
    return tuple(name for text in texts or () for name in text.split(","))


def _assignments(texts: Texts, option: str) -> tuple[tuple[str, str], ...]:
    return tuple(pair for text in texts or () for pair in parse_assignments([text], option).items())
