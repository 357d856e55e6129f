"""Do one step of a business date."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from balance_control.events import Process, ProcessKind, Run, Status, now
from lz_core.errors import LzError, cause_of, shortage_behind
from pipelines.capture.due_feeds import Capture, Captured, CaptureOptions
from pipelines.jobs.restore_points import PointKeeper, RestorePoints
from pipelines.jobs.run import run_options, run_sources
from pipelines.models.project_models import apply_project_model
from pipelines.models.task import Applied
from pipelines.project.file import Project
from pipelines.project.jobs import ProjectJob
from pipelines.runbook.steps import Step, StepKind
from pipelines.scripts.job_scripts import convert_options, job_name, job_source
from pipelines.validation.cutover import cutover
from pipelines.validation.evidence import inputs_revision
from pipelines.validation.origins import Origins
from pipelines.validation.validate import Validated, validate_table
from pipelines.workspace import Workspace


class StepResult(NamedTuple):
    is_good: bool
    detail: str = ""
    work: Captured | Applied | Validated | Process | None = None  # a Process is a job's


@dataclass
class Actions:
    workspace: Workspace
    project: Project
    day: dt.date
    run: Run

    def perform(self, step: Step, release_lock: Callable[[], None]) -> StepResult:
        """`release_lock` is called once other processes may take other steps."""
        if step.job:
            return self._job(step, step.job, PointKeeper(self.points, step.once, release_lock))
        release_lock()
        match step.kind:
            case StepKind.CAPTURE:
                return self._capture(step)
            case StepKind.MODEL:
                return self._model(step)
            case StepKind.VALIDATE:
                return self._validate(step)
            case StepKind.GATE if step.added and step.added.gate == "cutover":
                return self._cutover(step.added.wave)
        return StepResult(True)  # a gate that asks only for the steps before it

    @cached_property
    def points(self) -> RestorePoints:
        return RestorePoints(self.workspace, self.project.folder)

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.workspace, self.project, self.day)

    @cached_property
    def _feeds(self) -> Capture:
        return Capture(self.workspace, self.project, CaptureOptions())

    def _capture(self, step: Step) -> StepResult:
        captured = self._feeds.of_feed(step.name, self.day, self.run)
        if captured.failure and shortage_behind(captured.failure):
            raise captured.failure
        return StepResult(captured.is_good, _captured_words(captured), captured)

    def _model(self, step: Step) -> StepResult:
        applied = apply_project_model(self.workspace, self.project, step.name, self.day, self.run)
        messages = [each.message or "" for each in applied.steps] or ["nothing new"]
        return StepResult(applied.is_good, applied.error or messages[-1], applied)

    def _validate(self, step: Step) -> StepResult:
        if not self.project.compare[step.name].is_due(self.day):
            return StepResult(True, "not due")
        found = validate_table(self.origins, step.name, self.run)
        detail = found.comparison.summary if found.comparison else str(found.error)
        return StepResult(found.is_good, detail, found)

    def _cutover(self, wave: str | None) -> StepResult:
        report = cutover(self.workspace, self.project, self.day, wave=wave)
        behind = (f"{s.gate.table}: {s.summary}" for s in report.standings if not s.is_ready)
        return StepResult(report.passed, "\n".join([report.verdict, *behind]))

    def _job(self, step: Step, job: ProjectJob, keeper: PointKeeper) -> StepResult:
        """A refusal to start is recorded as the job's failure."""
        project, day, ledger, started_at = self.project, self.day, self.workspace.ledger, now()

        def rows() -> list[Process]:
            found = ledger.processes(ProcessKind.JOB, step.name, self.run.run_id)
            ends = (each for each in found if each.status is not Status.STARTED)
            return [each for each in ends if each.started_at >= started_at]

        try:
            inputs = (
                None if job.once else inputs_revision(self.origins, job_name(project, job), day)
            )
            run_sources(
                self.workspace,
                [job_source(project, job, day)],
                replace(run_options(project, job, day), keeper=keeper, inputs_revision=inputs),
                convert_options(project, job, day),
                self.run,
                revision=self.origins.revisions.of(job, day),
            )
        except (LzError, OSError) as error:
            if not rows():
                refusal = Process.failed(ProcessKind.JOB, step.name, started_at, cause_of(error))
                ledger.record(self.run, [refusal])
            if shortage_behind(error):
                raise
        row = rows()[-1]
        code = f"exit {row.exit_code}" if row.exit_code else None
        return StepResult(row.status.is_good, ": ".join(filter(None, (code, row.message))), row)


def _captured_words(captured: Captured) -> str:
    rows = sum(landed.rows for landed in captured.landed)
    words = [captured.outcome.replace("_", " ") + f", {rows:,} rows" * bool(captured.landed)]
    for landed in captured.landed:
        words += landed.faults
        words += map(str, () if landed.balanced else landed.rejects[:1])
    return "; ".join(filter(None, (*words, captured.error)))
