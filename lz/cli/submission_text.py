"""What `lz submit` says of the jobs that it ran, or would run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import NoReturn

import typer

from lz.cli.capture_text import capture_json, print_capture
from lz.cli.failures import COULD_NOT_WORK, DATA_AT_FAULT
from lz.cli.output import print_json, print_table, progress
from lz_core.wording import counted
from lz_warehouse.results import result_json
from pipelines.capture.due_feeds import Captured
from pipelines.dataflow.dry_run import PlannedJob
from pipelines.dataflow.runner import FollowedJob
from pipelines.dataflow.submit import Submitted
from pipelines.jobs.values import RunResult


def report_plan(jobs: Sequence[PlannedJob], as_json: bool) -> NoReturn:
    if as_json:
        print_json({"dry_run": True, "dataflow_jobs": list(map(asdict, jobs))})
        raise typer.Exit
    rows = (
        (job.pipeline, ", ".join(job.files), *(f"{n:,}" for n in (job.records, job.ranges)))
        if job.files
        else (job.pipeline, "an export", "", "")
        for job in jobs
    )
    print_table(("Pipeline", "Input", "Records", "Ranges"), rows, right_aligned=(2, 3))
    count = f"{counted(len(jobs), 'Dataflow job')}"
    print(f"{count} built and validated. Nothing was sent; --json shows the options.")
    raise typer.Exit


def report_submission(submitted: Submitted, as_json: bool) -> NoReturn:
    result, jobs = submitted.result, submitted.jobs
    if as_json:
        rest = capture_json([result]) if isinstance(result, Captured) else _run_json(result)
        failure = isinstance(result, Captured) and result.could_not_work and result.error
        error = {"error": failure} if failure else {}
        print_json({**rest, "dataflow_jobs": list(map(_job_json, jobs)), **error})
    else:
        if jobs:
            print_table(("Dataflow job", "State", "Totals"), map(_job_row, jobs))
            print()
        if isinstance(result, Captured):
            print_capture([result])
        else:
            print(f"{result.jobs[0].name}: exit {result.exit_code}, in run {result.run_id[:8]}.")
    if isinstance(result, RunResult):
        raise typer.Exit(0 if result.jobs[0].succeeded else DATA_AT_FAULT)
    for note in dict.fromkeys(note for landed in result.landed for note in landed.notes):
        progress(note)
    if result.could_not_work:
        raise typer.Exit(COULD_NOT_WORK)
    raise typer.Exit(0 if result.is_good else DATA_AT_FAULT)


def _run_json(result: RunResult) -> dict[str, object]:
    return {
        "passed": result.jobs[0].succeeded,
        "exit": result.exit_code,
        "run_id": result.run_id,
        "failures": list(map(asdict, result.jobs[0].failures)),
        "results": list(map(result_json, result.results)),
    }


def _job_json(job: FollowedJob) -> dict[str, object]:
    totals = {total.measure: int(total.value) for total in job.totals}
    return {"id": job.id, "name": job.name, "state": job.state, "totals": totals}


def _job_row(job: FollowedJob) -> tuple[str, str, str]:
    return job.id, job.state, ", ".join(f"{each.measure} {each.value:,}" for each in job.totals)
