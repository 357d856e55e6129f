from __future__ import annotations

from typing import Annotated

import typer

from lz.cli.options import (
    DateOption,
    JsonOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    required_project,
)
from lz.cli.output import print_json

app = typer.Typer()

OutOfOrder = Annotated[
    bool,
    typer.Option("--out-of-order", help="Run jobs after a later date's, or an unfinished date's."),
]


@app.command()
def migrate(
    date: DateOption,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Put back what the daily jobs did, and run them again.")
    ] = False,
    out_of_order: OutOfOrder = False,
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Land a date's feeds, run its jobs, compare its tables, and give a verdict."""
    from lz.cli.migration_text import migration_json, print_migration
    from lz.cli.runbook_text import exit_code
    from pipelines.runbook.migrate import migrate

    project = required_project(project_path)
    day = migrate(open_workspace(workspace, project), project, date, rerun, out_of_order)
    if as_json:
        print_json(migration_json(day))
    else:
        print_migration(day)
    raise typer.Exit(exit_code(day.states, day.passed))
