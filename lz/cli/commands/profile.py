from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.options import (
    JsonOption,
    OptionalDateOption,
    WorkspaceOption,
    open_workspace,
    project_here,
)
from lz.cli.output import print_json, progress

app = typer.Typer()


@app.command()
def profile(
    tables: Annotated[list[str], typer.Argument(metavar="DATASET.TABLE...")],
    report: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Write .html or .json; may repeat.")
    ] = None,
    schemas: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write each suggested CREATE TABLE here.")
    ] = None,
    mask: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Show none of its values.")
    ] = None,
    bridge: Annotated[
        str | None,
        typer.Option(metavar="FROM=TO", help="Pair the ids of the rows that these columns join."),
    ] = None,
    into: Annotated[
        str | None, typer.Option(metavar="DATASET.TABLE", help="The table for --bridge.")
    ] = None,
    date: OptionalDateOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Describe tables from their data: columns, keys, outliers, joins and a suggested schema."""
    from lz.cli.profile_text import print_profile
    from lz_core.names import TableName
    from pipelines.profiling import files
    from pipelines.profiling.bridge import Bridge
    from pipelines.profiling.profile import profile as run_profile

    if bool(bridge) != bool(into) or (bridge and "=" not in bridge):
        raise typer.BadParameter("write --bridge FROM=TO --into DATASET.TABLE")
    for path in report or ():
        files.report_writer(path)
    source, _, target = (bridge or "").partition("=")
    pairing = Bridge(source, target, TableName.parse(into.lower())) if into else None
    project = project_here()
    opened = open_workspace(workspace, project)
    found = run_profile(opened, project, tables, date, mask or (), pairing)
    written = files.write_schemas(schemas, found) if schemas else []
    for path in report or ():
        files.write_report(path, found)
    (print_json if as_json else print_profile)(found)
    for path in (*written, *(report or ())):
        progress(f"Wrote {path}")
    if any(check["failures"] for check in found["checks"]):
        raise typer.Exit(DATA_AT_FAULT)
