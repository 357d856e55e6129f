"""The commands for Dataflow."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import typer

import lz
from lz.cli.commands.capture import print_capture
from lz.cli.invocation import command
from lz.cli.options import DATE, argument, option
from lz.cli.output import print_table
from lz.cli.script_options import RUNNING, show_result
from lz_core.wording import counted

if TYPE_CHECKING:
    from pipelines.dataflow.runner import FollowedJob
    from pipelines.dataflow.submit import PlannedJob

app = typer.Typer()


@app.command()
@command(
    lz.submit,
    show=show_result,
    job=argument(Path, "[JOB]", "A job that `lz convert` wrote."),
    date=DATE,
    feed=option(str, "NAME", "Or else a feed of the project, to land."),
    flex="Launch the Flex Template.",
    dry_run="Build and validate the jobs; needs no account.",
    supersede="Replace what the feed has for the date.",
    again="Start a new run of the job, which loads again.",
    **RUNNING,
    lz_target=option(Literal["gcp"], None, "It is always gcp.", "--target", hidden=True),
)
def submit(done: lz.Submitted) -> None:
    """Run a converted job's pipelines, or a feed's landing, on Dataflow.

    It waits for the end. Submitting the same work again goes on with it, and loads nothing twice.
    """
    if done.jobs:
        print_table(("Dataflow job", "State", "Totals"), map(_job_row, done.jobs))
        print()
    if done.landing:
        print_capture(done.landing.feeds)
    elif run := done.run:
        print(f"{run.jobs[0].name}: exit {run.exit_code}, in run {run.run_id[:8]}.")
    else:
        _print_plan(done.planned)


@app.command()
@command(lz.template, folder=argument(Path, "DIR", "A new folder."))
def template(written: lz.BuildContext) -> None:
    """Write what builds the image for Dataflow's Flex Template and workers."""
    folder = written.folder
    print(f"Wrote {', '.join(path.name for path in written.files)} to {folder}.")
    print(f"Build and push the image: gcloud builds submit {shlex.quote(str(folder))} --tag IMAGE")
    print("Then name it in lz.yaml, as targets.gcp.dataflow.image.")


def _print_plan(jobs: Sequence[PlannedJob]) -> None:
    rows = (
        (job.pipeline, ", ".join(job.files), *(f"{n:,}" for n in (job.records, job.ranges)))
        if job.files
        else (job.pipeline, "an export", "", "")
        for job in jobs
    )
    print_table(("Pipeline", "Input", "Records", "Ranges"), rows, right_aligned=(2, 3))
    count = counted(len(jobs), "Dataflow job")
    print(f"{count} built and validated. Nothing was sent; --json shows the options.")


def _job_row(job: FollowedJob) -> tuple[str, str, str]:
    return job.id, job.state, ", ".join(f"{each.measure} {each.value:,}" for each in job.totals)
