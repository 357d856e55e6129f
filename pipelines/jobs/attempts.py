"""Attempts: single runs of a job, each with a start and an end in the ledger, and a lock."""

from __future__ import annotations

import datetime as dt
import hashlib

from balance_control.events import Process, ProcessKind, Status
from pipelines.locks import RUNNER_LOCK, is_locked
from pipelines.workspace import Workspace


def attempt_key(job: str, started_at: dt.datetime) -> str:
    """Names its restore point, and the lock that it holds while it runs."""
    moment = started_at.astimezone(dt.UTC).isoformat()
    return hashlib.sha256(f"{job} {moment}".encode()).hexdigest()[:16]


def attempt_lock(job: str, started_at: dt.datetime) -> str:
    return f"job-{attempt_key(job, started_at)}"


def is_running(workspace: Workspace, job: str, started_at: dt.datetime) -> bool:
    """An attempt with no end that is not running was killed."""
    return is_locked(workspace, attempt_lock(job, started_at))


def status_word(workspace: Workspace, outcome: Process) -> str:
    """Its status, or for what has started and not ended, `running` or `killed`."""
    if outcome.status is not Status.STARTED:
        return outcome.status
    is_job = outcome.kind is ProcessKind.JOB
    held = attempt_lock(outcome.name, outcome.started_at) if is_job else RUNNER_LOCK
    return "running" if is_locked(workspace, held) else "killed"
