from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lz.cli.options import (
    JsonOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    parse_assignments,
    required_project,
)
from lz.cli.output import print_json
from lz.cli.script_options import JobVariablesOption, VariablesOption, estate_options

if TYPE_CHECKING:
    from converters.lineage.graph import Lineage

app = typer.Typer()


@app.command()
def lineage(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Scripts or folders; by default the project."),
    ] = None,
    of: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A table, table.column, file or routine to follow."),
    ] = None,
    upstream: Annotated[bool, typer.Option("--upstream", help="Only where it comes from.")] = False,
    downstream: Annotated[bool, typer.Option("--downstream", help="Only what it affects.")] = False,
    values_only: Annotated[
        bool, typer.Option("--values-only", help="Leave out filters, joins and groups.")
    ] = False,
    var: VariablesOption = None,
    job_variables: JobVariablesOption = None,
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Follow tables and columns from file to mart: what feeds them, and what they affect."""
    from converters.lineage.data import graph_json
    from lz.cli.lineage_text import print_gaps, print_tables
    from pipelines.conversion.lineage import lineage_of_paths, lineage_of_project

    if of is None and (upstream or downstream or values_only):
        raise typer.BadParameter("name the table or column to follow", param_hint="--of")
    if not paths and (var or job_variables):
        raise typer.BadParameter("a project's variables are in lz.yaml", param_hint="--var")
    if paths:
        options = estate_options(parse_assignments(var, "--var"), job_variables)
        graph = lineage_of_paths(paths, options)
    else:
        found = required_project(project)
        graph = lineage_of_project(open_workspace(workspace, found), found)
    if of is not None:
        _follow(
            graph, of, upstream or not downstream, downstream or not upstream, values_only, as_json
        )
    elif as_json:
        print_json(graph_json(graph))
    else:
        print_tables(graph)
    if not as_json:
        print_gaps(graph.gaps)


def _follow(
    graph: Lineage, name: str, up: bool, down: bool, values_only: bool, as_json: bool
) -> None:
    from converters.lineage.data import trace_json
    from converters.lineage.trace import trace
    from lz.cli.lineage_text import print_trace

    found = trace(graph, name, up, down, values_only)
    if as_json:
        print_json(trace_json(found, graph))
    else:
        print_trace(found)
