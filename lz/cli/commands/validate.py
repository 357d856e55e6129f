from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from lz.cli.failures import COULD_NOT_WORK, DATA_AT_FAULT
from lz.cli.options import (
    DateOption,
    JsonOption,
    OptionalDateOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    required_project,
)
from lz.cli.output import print_json

app = typer.Typer()

Tables = Annotated[
    list[str] | None, typer.Argument(metavar="[TABLE]...", help="By default all under `compare`.")
]
WaveOption = Annotated[
    str | None, typer.Option(metavar="WAVE", help="Only the tables of this wave.")
]
ReportOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="Write .html, .json, .xml (JUnit) or .csv."),
]


@app.command()
def validate(
    date: DateOption,
    tables: Tables = None,
    wave: WaveOption = None,
    report: ReportOption = None,
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Compare a project's tables with Teradata's for a date, and record the results.

    The exit code is 0 if all agree, 1 if any differs, and 2 if the only fault is that one could
    not be compared.
    """
    from lz.cli.validation_text import print_validation, validation_json
    from pipelines.validation.origins import Origins
    from pipelines.validation.validate import validate

    project = required_project(project_path)
    origins = Origins(open_workspace(workspace, project), project, date)
    found = validate(origins, tables or (), wave, report or ())
    if as_json:
        print_json(validation_json(found))
    else:
        print_validation(found)
    differs = any(not each.equal for each in found.report.comparisons)
    is_incomplete = any(table.error for table in found.tables) and not differs
    raise typer.Exit(0 if found.passed else COULD_NOT_WORK if is_incomplete else DATA_AT_FAULT)


@app.command()
def cutover(
    tables: Tables = None,
    wave: WaveOption = None,
    date: OptionalDateOption = None,
    report: ReportOption = None,
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say which tables and waves have balanced on enough consecutive business dates.

    The count ends with --date, by default yesterday, or with any later date that has run.
    The exit code is 0 only if every table is ready.
    """
    from balance_control.report.data import report_json
    from balance_control.report.writing import report_writer, write_report
    from lz.cli.validation_text import print_cutover
    from pipelines.validation.cutover import cutover

    project = required_project(project_path)
    for path in report or ():
        report_writer(path)
    found = cutover(open_workspace(workspace, project), project, date, tables or (), wave)
    for path in report or ():
        write_report(path, found)
    if as_json:
        print_json(report_json(found))
    else:
        print_cutover(found, report or ())
    raise typer.Exit(0 if found.passed else DATA_AT_FAULT)


@app.command()
def rebaseline(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="A table under `compare`.")],
    date: DateOption,
    owner: Annotated[str, typer.Option(metavar="NAME", help="Who answers for it.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the table had diverged.")],
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a table that has diverged its source's rows, and restart its count."""
    from lz.cli.validation_text import baseline_json, print_baseline
    from pipelines.validation.origins import Origins
    from pipelines.validation.rebaseline import rebaseline

    project = required_project(project_path)
    origins = Origins(open_workspace(workspace, project), project, date)
    done = rebaseline(origins, table, owner, reason)
    if as_json:
        print_json(baseline_json(done))
    else:
        print_baseline(done, date)
