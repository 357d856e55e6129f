from __future__ import annotations

import os
from pathlib import Path
from typing import Annotated

import typer

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.options import JsonOption
from lz.cli.output import print_json, progress

app = typer.Typer()


@app.command()
def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="A new folder; by default lz-demo.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Migrate three days of a small example estate."""
    from lz.cli.migration_text import migration_json, print_migration
    from pipelines.runbook import demo
    from pipelines.runbook.migrate import migrate
    from pipelines.workspace import Workspace

    folder = folder or demo.free_folder(Path("lz-demo"))
    project = demo.copy_example(folder)
    progress(f"A small retailer's Teradata estate is now in {folder}.")
    workspace, days = Workspace(project.workspace_folder, project=project), []
    for date in demo.DAYS:
        progress(f"\nlz migrate --date {date}")
        days.append(migrate(workspace, project, date))
        if not as_json:
            print_migration(days[-1])
    validations = [day.validation for day in days]
    as_planned = demo.only_the_planted_fault(validations)
    report = demo.write_demo_report(workspace, validations)
    if as_json:
        outcome = {"as_planned": as_planned, "planted": demo.PLANTED_NOTE, "report": str(report)}
        print_json({**outcome, "days": list(map(migration_json, days))})
    else:
        unplanned = "The demo did not go as planned: only one planted difference was expected."
        print(f"\n{demo.PLANTED_NOTE if as_planned else unplanned}")
        print(f"All three days: {os.path.relpath(report)}")
        print(f'Next: cd {folder}, and try lz status, or lz query "SELECT * FROM mart.daily_sales"')
    raise typer.Exit(0 if as_planned else DATA_AT_FAULT)
