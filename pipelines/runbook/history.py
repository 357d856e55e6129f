"""What the ledger holds of one business date, whichever runbook or command did the work."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from balance_control.events import Process, ProcessKind, Status
from balance_control.ledger import Ledger, RunEntry
from pipelines.jobs.revisions import Match, Revisions
from pipelines.project.runbooks import DAILY
from pipelines.runbook.steps import ALL_JOBS, Plan, Step

MIGRATE = "migrate"
_RUNBOOK = "runbook "


def command_of(runbook: str) -> str:
    return _RUNBOOK + runbook


def _is_runner(command: str) -> bool:
    return command == MIGRATE or command.startswith(_RUNBOOK)


@dataclass(frozen=True, slots=True)
class Attempt:
    """A run of a job whose work has not been put back."""

    process: Process  # its end, or its start if it has none
    run_id: str
    by_runner: bool  # and not by `lz run`
    has_start: bool = False
    is_restoring: bool = False  # a restore began, and was cut short

    @property
    def has_ended(self) -> bool:
        return self.process.status is not Status.STARTED

    @property
    def succeeded(self) -> bool:
        return self.process.status is Status.SUCCEEDED and not self.is_restoring


class DayHistory:
    """The date's rows, and those of the `once` jobs on any date."""

    def __init__(self, ledger: Ledger, plan: Plan, revisions: Revisions) -> None:
        self.day = plan.day
        self._processes: dict[tuple[ProcessKind, str], list[Process]] = defaultdict(list)
        self._attempts: dict[str, dict[dt.datetime, Attempt]] = defaultdict(dict)
        self._unbalanced: list[Process] = []
        self.last_work: list[dt.datetime] = []  # when a runner's job ended or was put back
        jobs = [step for step in plan.steps.values() if step.job]
        once = [step for step in jobs if step.once]
        names = [name for step in once for name in (step.name, step.id)]
        self._read(ledger.entries_of_date(self.day, also=names))
        current = {step.name for step in jobs}
        if not all(self._attempts.get(step.name) for step in once):  # it may have been renamed
            self._read(ledger.entries_of_date(self.day, also=names, jobs_other_than=current))
        # The jobs that have run, and that the project no longer has under those names.
        self.unlisted = [n for n, found in self._attempts.items() if found and n not in current]
        for name in self.unlisted:  # one that ran on this date too was a daily job
            found = self._attempts[name].items()
            today = {key: each for key, each in found if each.process.business_date == self.day}
            self._attempts[name] = today or self._attempts[name]
        self._former_names: dict[str, str] = {}
        for step in jobs if self.unlisted else ():
            self._find_former_name(step, revisions)

    def of(self, kind: ProcessKind, name: str) -> list[Process]:
        """Oldest first."""
        return self._processes[kind, name]

    def name_of(self, job: Step) -> str:
        """The name under which it has run."""
        return self._former_names.get(job.name, job.name)

    def attempts(self, name: str) -> list[Attempt]:
        """Oldest first."""
        return list(self._attempts.get(name, {}).values())

    def earlier_success(self, name: str) -> Attempt | None:
        """On another date, or on none."""
        others = (a for a in self.attempts(name) if a.process.business_date != self.day)
        return next((each for each in others if each.succeeded), None)

    def is_skipped(self, step: Step) -> bool:
        return any(row.status is Status.SKIPPED for row in self.of(ProcessKind.STEP, step.id)[-1:])

    def unended(self) -> list[Process]:
        found = (each for attempts in self._attempts.values() for each in attempts.values())
        return [each.process for each in found if not each.has_ended]

    def unbalanced_transfer(self, job: Process) -> Process | None:
        return next((each for each in self._unbalanced if each.began_during(job)), None)

    def _read(self, entries: Iterable[RunEntry]) -> None:
        for held in (self._processes, self._attempts, self._unbalanced, self.last_work):
            held.clear()
        for run_id, command, row in entries:
            self._processes[row.kind, row.name].append(row)
            self._follow(Attempt(row, run_id, _is_runner(command)))

    def _follow(self, found: Attempt) -> None:
        row = found.process
        if row.kind in (ProcessKind.LOAD, ProcessKind.EXPORT):
            self._unbalanced += [row] * (row.status is Status.OUT_OF_BALANCE)
        if row.kind not in (ProcessKind.JOB, ProcessKind.RESTORE):
            return
        if found.by_runner and row.business_date == self.day:
            self.last_work.append(row.ended_at)
        attempts = self._attempts[row.name]
        if row.kind is ProcessKind.JOB:
            has_start = row.status is Status.STARTED or row.started_at in attempts
            attempts[row.started_at] = replace(found, has_start=has_start)
        elif row.status is Status.STARTED:
            attempts |= {key: replace(each, is_restoring=True) for key, each in attempts.items()}
        else:
            attempts.clear()

    def _find_former_name(self, step: Step, revisions: Revisions) -> None:
        """A renamed job is known by its statements."""
        for name in () if self._attempts.get(step.name) else self.unlisted:
            last = self.attempts(name)[-1].process
            if step.job and (step.once or last.business_date == self.day):
                day = last.business_date or self.day
                if revisions.match(step.job, day, last.revision) is Match.SAME:
                    self._former_names[step.name] = name
                    self.unlisted.remove(name)
                    return


def latest_date(ledger: Ledger, runbook: str) -> dt.date | None:
    """The last business date for which the runbook has begun."""
    return ledger.latest_run_date([command_of(runbook), *[MIGRATE] * (runbook == DAILY)])


@dataclass(frozen=True, slots=True)
class Neighbours:
    """The other business dates that are in the tables."""

    later: dt.date | None = None  # the last for which a job has run
    earlier: dt.date | None = None  # the last that a runner began before this one
    is_earlier_finished: bool = True

    @property
    def obstacle(self) -> str | None:
        """Why running a job now would put the days into the tables in the wrong order."""
        if self.later:
            return f"jobs have run for {self.later}, a later date"
        if not self.is_earlier_finished:
            return f"the jobs of {self.earlier} have not finished: resume that date first"
        return None


def neighbours(ledger: Ledger, day: dt.date) -> Neighbours:
    activity = ledger.activity(ALL_JOBS.id)
    later = max((each.day for each in activity if each.has_jobs and each.day > day), default=None)
    begun = (e.day for e in activity if e.has_steps or (e.has_starts and _is_runner(e.command)))
    earlier = max((date for date in begun if date < day), default=None)
    if earlier is None:
        return Neighbours(later)
    done = [each for each in activity if each.day == earlier]
    finished = max((each.finished_at for each in done if each.finished_at), default=None)
    worked = (each.worked_at for each in done if each.worked_at and _is_runner(each.command))
    return Neighbours(later, earlier, finished is not None and all(at <= finished for at in worked))
