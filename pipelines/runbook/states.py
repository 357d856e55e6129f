"""Where each step of a business date stands, judged from the ledger."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from balance_control.events import Process, ProcessKind, Status
from landing_zone.request import KEYS_SUFFIX
from pipelines.jobs.attempts import is_running
from pipelines.jobs.revisions import Match, Revisions
from pipelines.project.jobs import ProjectJob
from pipelines.runbook.history import DayHistory
from pipelines.runbook.steps import ALL_JOBS, Step, StepKind
from pipelines.workspace import Workspace

NEVER = dt.datetime.min.replace(tzinfo=dt.UTC)


class State(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    READY = "ready"
    RUNNING = "running"
    FAILED = "failed"  # and is tried again
    HELD = "held"  # a job that lz cannot safely repeat: a person decides
    UNSIGNED = "awaiting_sign_off"
    BLOCKED = "blocked"

    @property
    def is_finished(self) -> bool:
        return self in (State.DONE, State.SKIPPED)

    @property
    def is_fault(self) -> bool:
        return self in (State.FAILED, State.HELD)


@dataclass(frozen=True, slots=True)
class StepState:
    step: Step
    state: State
    detail: str = ""
    row: Process | None = None  # the ledger's, by which it is judged
    waits_for: tuple[str, ...] = ()  # the first unfinished steps before it
    changed_at: dt.datetime = NEVER  # when it, or a step before it, last landed or wrote rows
    needs_decision: bool = False  # held, and trying again would not change that

    @property
    def at(self) -> dt.datetime | None:
        return self.row.ended_at if self.row else None

    @property
    def can_run(self) -> bool:
        return (self.state is State.READY or self.state.is_fault) and not self.needs_decision

    @property
    def obstacles(self) -> tuple[str, ...]:
        """For the steps that need this one."""
        return self.waits_for or (() if self.state.is_finished else (self.step.id,))


@dataclass(frozen=True, slots=True)
class Judge:
    """The rules that give a step its state, from the date's history."""

    workspace: Workspace
    revisions: Revisions
    history: DayHistory

    def state(self, step: Step, needs: Sequence[StepState]) -> StepState:
        inputs_changed_at = _latest(need.changed_at for need in needs)
        if step.id == ALL_JOBS.id:
            inputs_changed_at = _latest([inputs_changed_at, *self.history.last_work])
        state = StepState(
            step,
            State.UNSIGNED if step.kind is StepKind.SIGN_OFF else State.READY,
            detail=(step.added and step.added.sign_off) or "",
            waits_for=tuple(dict.fromkeys(id_ for need in needs for id_ in need.obstacles)),
            changed_at=max(inputs_changed_at, self._wrote_at(step)),
        )
        rows = self.history.of(ProcessKind.STEP, step.id)
        last = rows[-1] if rows else None
        is_current = last is not None and last.started_at >= inputs_changed_at
        if last and last.status is Status.SKIPPED:
            state = self._skipped(state, last)
        elif step.job:
            state = self._job(step.job, state, inputs_changed_at)
            is_latest = last is not None and is_current and last.ended_at >= state.changed_at
            if last and is_latest and state.can_run and not last.status.is_good:
                state = _as(state, State(last.status), last)
        elif last and is_current and last.status is not Status.REOPENED:
            state = _as(state, State.DONE if last.status.is_good else State(last.status), last)
        if state.waits_for and not state.state.is_finished:
            return replace(state, state=State.BLOCKED, detail="", row=None)
        return state

    def _skipped(self, state: StepState, skip: Process) -> StepState:
        """Someone may have done a skipped job's work by hand, so it never runs unasked."""
        if skip.ended_at >= state.changed_at or skip.business_date != self.history.day:
            return _as(state, State.SKIPPED, skip)
        if not state.step.job:
            return state
        detail = "its input has changed since it was skipped"
        return replace(_as(state, State.HELD, skip), detail=detail, needs_decision=True)

    def _job(self, job: ProjectJob, state: StepState, inputs_changed_at: dt.datetime) -> StepState:
        """By the job's own rows, which no crash can come before."""
        name = self.history.name_of(state.step)
        if job.once and (earlier := self.history.earlier_success(name)):
            return _as(state, State.DONE, earlier.process)
        if not (attempts := self.history.attempts(name)):
            return state
        last, row = attempts[-1], attempts[-1].process

        def judged(found: State, detail: str) -> StepState:
            return replace(_as(state, found, row), detail=detail)

        if last.is_restoring:
            return judged(State.READY, "putting back its work was cut short")
        if not last.has_ended and is_running(self.workspace, name, row.started_at):
            return judged(State.RUNNING, f"since {row.started_at:%Y-%m-%d %H:%M:%S %Z}")
        if not last.has_ended:
            return judged(State.FAILED, "it was killed")
        if not last.succeeded:
            return _as(state, State.FAILED, row)
        if transfer := self.history.unbalanced_transfer(row):
            return judged(State.FAILED, f"the {transfer.kind} of {transfer.name} is out of balance")
        if inputs_changed_at > row.started_at:
            return judged(State.READY, "its input has changed since it ran")
        if self.revisions.match(job, self.history.day, row.revision) is Match.CHANGED:
            return judged(State.READY, "its script has changed since it ran")
        return _as(state, State.DONE, row)

    def _wrote_at(self, step: Step) -> dt.datetime:
        of = self.history.of
        match step.kind:
            case StepKind.CAPTURE:
                names = (step.name, step.name + KEYS_SUFFIX)
                rows = [p for n in names for p in of(ProcessKind.LANDING, n) if p.status.is_good]
            case StepKind.MODEL:
                rows = [each for each in of(ProcessKind.APPLY, step.name) if each.status.is_good]
            case StepKind.JOB:
                name = self.history.name_of(step)
                rows = [*of(ProcessKind.JOB, name), *of(ProcessKind.RESTORE, name)]
            case _:
                rows = []
        return _latest(each.ended_at for each in rows if each.business_date == self.history.day)


def _as(state: StepState, found: State, row: Process) -> StepState:
    return replace(state, state=found, detail=row.message or "", row=row)


def _latest(moments: Iterable[dt.datetime]) -> dt.datetime:
    return max(moments, default=NEVER)
