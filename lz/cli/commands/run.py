from __future__ import annotations

from dataclasses import replace
from pathlib import Path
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
from lz.cli.script_options import (
    CharacterSetOption,
    DataDirOption,
    JobVariablesOption,
    OsOption,
    ResumeOption,
    RunnerOption,
    ScriptPathsOption,
    VariablesOption,
    convert_options,
    finish,
    resumed,
    show_result,
)

app = typer.Typer()


@app.command()
def run(
    scripts: Annotated[
        list[Path], typer.Argument(metavar="SCRIPT...", help="In order; - is standard input.")
    ],
    var: VariablesOption = None,
    job_variables: JobVariablesOption = None,
    job_values: Annotated[
        list[str] | None,
        typer.Option(
            "--job-values", metavar="TEXT", help="Job variables, as tbuild -u takes them."
        ),
    ] = None,
    first_command: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A line to put before the script.")
    ] = None,
    data_dir: DataDirOption = Path(),
    script_paths: ScriptPathsOption = False,
    date: OptionalDateOption = None,
    os: OsOption = None,
    character_set: CharacterSetOption = "ASCII",
    runner: RunnerOption = "local",
    resume: ResumeOption = None,
    bigquery_sql: Annotated[
        bool,
        typer.Option("--bigquery-sql", help="The scripts are GoogleSQL: run them as they are."),
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Convert Teradata scripts and run them.

    The exit code is the scripts' highest, or 125 if lz could not run them.
    """
    from pipelines.jobs.execute import run_bigquery_sql, show_nothing
    from pipelines.jobs.values import RunOptions

    variables = parse_assignments(var, "--var")
    options = RunOptions(variables, data_dir, date, os, runner, bool(resume), script_paths)
    opened, show = open_workspace(workspace), show_nothing if as_json else show_result
    earlier = resumed(opened, resume, scripts)
    if bigquery_sql:
        finish(run_bigquery_sql(opened, scripts, options, earlier, show), as_json)
    from pipelines.jobs.run import run_scripts

    converting = convert_options(variables, job_variables, character_set, job_values or ())
    finish(run_scripts(opened, scripts, options, converting, earlier, show, first_command), as_json)


@app.command("exec")
def execute(
    outputs: Annotated[
        list[Path], typer.Argument(metavar="OUTPUT...", help="Scripts or job files, in order.")
    ],
    var: VariablesOption = None,
    data_dir: DataDirOption = Path(),
    script_paths: ScriptPathsOption = False,
    date: OptionalDateOption = None,
    os: OsOption = None,
    runner: RunnerOption = "local",
    resume: ResumeOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run what `lz convert` wrote, edited or not.

    The exit code is the jobs' highest, or 125 if lz could not run them.
    """
    from pipelines.jobs.execute import exec_outputs, show_nothing
    from pipelines.jobs.values import RunOptions

    variables, project = parse_assignments(var, "--var"), project_here()
    options = RunOptions(variables, data_dir, date, os, runner, bool(resume), script_paths)
    options = replace(options, names=project.names) if project else options
    opened, show = open_workspace(workspace), show_nothing if as_json else show_result
    finish(exec_outputs(opened, outputs, options, resumed(opened, resume, outputs), show), as_json)
