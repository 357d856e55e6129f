"""Run a project's jobs for a business date, without repeating those that still stand."""

from __future__ import annotations

import datetime as dt
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from balance_control.events import Process, ProcessKind, Run, Status, now
from lz_core.errors import LzError, cause_of
from pipelines.jobs.project_jobs import (
    convert_options,
    job_name,
    job_revision,
    job_source,
    run_options,
)
from pipelines.jobs.run import run_sources
from pipelines.project.file import Project
from pipelines.project.jobs import ProjectJob
from pipelines.runbook.history import has_begun
from pipelines.workspace import Workspace


@dataclass(frozen=True, slots=True)
class JobOutcome:
    process: Process
    ran_earlier: bool = False

    @property
    def is_good(self) -> bool:
        return self.process.status.is_good


def run_project_jobs(
    workspace: Workspace,
    project: Project,
    day: dt.date,
    run: Run,
    landed_at: dt.datetime | None,
    rerun: bool,
    before_running: Callable[[Sequence[ProjectJob]], None],
) -> Iterator[JobOutcome]:
    """A job stands if nothing before it ran or landed later, and its revision is unchanged.

    Before the first daily job runs, `before_running` is given all those that will.
    """
    history = workspace.ledger.processes(ProcessKind.JOB)
    inputs_changed_at = now() if rerun else landed_at
    daily = [job for job in project.jobs if not job.once]
    for job in project.jobs:
        standing = standing_job(history, project, job, day, inputs_changed_at)
        if not (standing or rerun):
            _refuse_a_runbooks_job(workspace, job_name(project, job), day)
        if not standing and job in daily:
            before_running(daily[daily.index(job) :])
            daily = []
        outcome = standing or JobOutcome(run_project_job(workspace, project, job, day, run))
        yield outcome
        if not outcome.is_good:
            return
        if not job.once:
            inputs_changed_at = outcome.process.ended_at


def _refuse_a_runbooks_job(workspace: Workspace, name: str, day: dt.date) -> None:
    """A runbook keeps another order, and resumes a job where this would load its files again."""
    if has_begun(workspace.ledger, day):
        raise LzError(
            f"a runbook has begun {day}, and {name} may have run in it: go on with "
            "`lz runbook resume`, or run every daily job again with --rerun"
        )


def run_project_job(
    workspace: Workspace,
    project: Project,
    job: ProjectJob,
    day: dt.date,
    run: Run,
    resume: bool = False,
) -> Process:
    """The job's row in the ledger. A refusal to start is recorded as a failure."""
    name, started_at = job_name(project, job), now()
    try:
        options = replace(run_options(project, job, day), resume=resume)
        converting = convert_options(project, job, day)
        run_sources(workspace, [job_source(project, job, day)], options, converting, run)
    except (LzError, OSError) as error:
        attempts = workspace.ledger.processes(ProcessKind.JOB, name, run.run_id)
        if not any(each.started_at >= started_at for each in attempts):
            refusal = Process(uuid.uuid4().hex, ProcessKind.JOB, name, Status.FAILED, started_at)
            cause = cause_of(error)
            workspace.ledger.record(run, [replace(refusal, business_date=day, message=cause)])
    return workspace.ledger.processes(ProcessKind.JOB, name, run.run_id)[-1]


def standing_job(
    history: Sequence[Process],
    project: Project,
    job: ProjectJob,
    day: dt.date,
    inputs_changed_at: dt.datetime | None,
) -> JobOutcome | None:
    attempts = [each for each in history if each.name == job_name(project, job)]
    if job.once:
        done = [each for each in attempts if each.status.is_good]
        return JobOutcome(done[-1], ran_earlier=True) if done else None
    attempts = [each for each in attempts if each.business_date == day]
    if not attempts:
        return None
    last = attempts[-1]
    is_current = inputs_changed_at is None or last.started_at >= inputs_changed_at
    is_same = last.revision == job_revision(project, job, day)
    return JobOutcome(last, True) if last.status.is_good and is_current and is_same else None
