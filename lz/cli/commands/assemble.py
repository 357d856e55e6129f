from __future__ import annotations

from typing import Annotated

import typer

from lz.cli.options import (
    JsonOption,
    OptionalDateOption,
    WorkspaceOption,
    open_workspace,
    parse_assignments,
    project_here,
)

app = typer.Typer()


@app.command()
def assemble(
    facts: Annotated[str, typer.Argument(metavar="FACTS", help="A table of the pattern facts.")],
    properties: Annotated[
        list[str], typer.Argument(metavar="PROPERTY=TYPE...", help="Such as user.age=INT64.")
    ],
    into: Annotated[str, typer.Option(metavar="DATASET.TABLE", help="It is made if need be.")],
    pattern: Annotated[str, typer.Option(metavar="WORD", help="Such as scd2.")] = "merge",
    latest_by: Annotated[
        str | None, typer.Option(metavar="PROPERTY", help="Orders a record's versions.")
    ] = None,
    date: OptionalDateOption = None,
    rebuild: Annotated[bool, typer.Option("--rebuild", help="Make the table anew.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a typed table of each record's current values, from its facts."""
    from lz.cli.model_text import report_applied
    from pipelines.models.project_models import apply_feed

    wanted = parse_assignments(properties, "PROPERTY=TYPE")
    assembly = {"facts": facts, "properties": wanted, "latest_by": latest_by}
    keys, project = {"pattern": pattern, "assemble": assembly}, project_here()
    opened = open_workspace(workspace, project)
    report_applied(apply_feed(opened, project, into, keys, {}, date, rebuild), as_json)
