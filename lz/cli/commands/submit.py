from __future__ import annotations

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from lz.cli.options import (
    DateOption,
    JsonOption,
    ProjectOption,
    gcp_target,
    parse_assignments,
    required_project,
)
from lz.cli.output import print_json, progress
from lz.cli.script_options import (
    DataDirOption,
    OsOption,
    ScriptPathsOption,
    VariablesOption,
    show_result,
)
from lz_core.errors import require_extra

app = typer.Typer()


@app.command()
def submit(
    date: DateOption,
    job: Annotated[
        Path | None, typer.Argument(metavar="[JOB]", help="A job that `lz convert` wrote.")
    ] = None,
    feed: Annotated[
        str | None, typer.Option(metavar="NAME", help="Or else a feed of the project, to land.")
    ] = None,
    flex: Annotated[bool, typer.Option("--flex", help="Launch the Flex Template.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Build and validate the jobs; needs no account.")
    ] = False,
    supersede: Annotated[
        bool, typer.Option("--supersede", help="Replace what the feed has for the date.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Start a new run of the job, which loads again.")
    ] = False,
    var: VariablesOption = None,
    data_dir: DataDirOption = Path(),
    script_paths: ScriptPathsOption = False,
    os: OsOption = None,
    target: Annotated[Literal["gcp"], typer.Option(hidden=True)] = "gcp",
    project_path: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run a converted job's pipelines, or a feed's landing, on Dataflow.

    It waits for the end. Submitting the same work again goes on with it, and loads nothing twice.
    """
    if (job is None) == (feed is None):
        raise typer.BadParameter("give either a converted job, or --feed with a feed of lz.yaml")
    if supersede if job else (again or var):
        raise typer.BadParameter("--supersede is for a feed, and --again and --var are for a job")
    project = required_project(project_path)
    gcp = gcp_target(project)
    require_extra("apache_beam", "beam")
    from lz.cli.submission_text import report_plan, report_submission
    from pipelines.dataflow.dry_run import plan_job, plan_landing
    from pipelines.dataflow.submit import Submission
    from pipelines.jobs.execute import show_nothing
    from pipelines.jobs.values import RunOptions
    from pipelines.workspace import Workspace

    workspace = Workspace(project.workspace_folder, progress, gcp, project)
    submission = Submission(workspace, project, gcp, date, flex, again or supersede)
    if job is None:
        if dry_run:
            report_plan(plan_landing(submission, str(feed)), as_json)
        report_submission(submission.land(str(feed)), as_json)
    variables = parse_assignments(var, "--var")
    options = RunOptions(
        variables, data_dir, date, os, script_paths=script_paths, names=project.names
    )
    if dry_run:
        report_plan(plan_job(submission, job, options), as_json)
    show = show_nothing if as_json else show_result
    report_submission(submission.execute(job, options, show), as_json)


@app.command()
def template(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    as_json: JsonOption = False,
) -> None:
    """Write what builds the image for Dataflow's Flex Template and workers."""
    from pipelines.dataflow.package import write_build_context

    written = write_build_context(folder)
    if as_json:
        print_json({"files": [path.as_posix() for path in written]})
        return
    print(f"Wrote {', '.join(path.name for path in written)} to {folder}.")
    print(f"Build and push the image: gcloud builds submit {shlex.quote(str(folder))} --tag IMAGE")
    print("Then name it in lz.yaml, as targets.gcp.dataflow.image.")
