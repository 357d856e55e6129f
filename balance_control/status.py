"""The state of a workspace, as the ledger has it."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass

from balance_control.events import ProcessKind, Run, Status
from balance_control.ledger import Ledger
from balance_control.ledger_schema import DATASET
from lz_core.names import string_literal

_WITH_START = (ProcessKind.JOB, ProcessKind.RESTORE)
_FEEDS = f"""
WITH landings AS (
  SELECT
    name, status, p.business_date,
    COUNT(c.snapshot) OVER (PARTITION BY name) AS visible,
    ROW_NUMBER() OVER (PARTITION BY name ORDER BY p.business_date DESC, ended_at DESC) AS age
  FROM {DATASET}.processes AS p
  LEFT JOIN {DATASET}.current_snapshots AS c ON c.snapshot = p.snapshot
  WHERE kind = 'landing'
)
SELECT name, visible, business_date, status FROM landings WHERE age = 1 ORDER BY name
"""


@dataclass(frozen=True, slots=True)
class FeedStatus:
    name: str
    visible_snapshots: int
    latest_date: dt.date | None
    latest_status: Status


@dataclass(frozen=True, slots=True)
class ProcessOutcome:
    kind: ProcessKind
    name: str
    status: Status
    message: str | None
    started_at: dt.datetime


@dataclass(frozen=True, slots=True)
class RunStatus:
    run: Run
    outcomes: tuple[ProcessOutcome, ...]

    @property
    def faults(self) -> list[ProcessOutcome]:
        """With what has not ended, and without the steps that only repeat another fault."""
        found = [o for o in self.outcomes if o.status is Status.STARTED or not o.status.is_good]
        own = {each.name for each in found}
        steps = (each for each in found if each.kind is ProcessKind.STEP)
        repeats = {each for each in steps if each.name.partition(":")[2] in own}
        return [each for each in found if each not in repeats]


def feed_statuses(ledger: Ledger) -> list[FeedStatus]:
    return [
        FeedStatus(name, visible, day, Status(status))
        for name, visible, day, status in ledger.query(_FEEDS)
    ]


def run_statuses(ledger: Ledger, limit: int) -> list[RunStatus]:
    """The latest runs, newest first."""
    runs = ledger.runs(limit)
    if not runs:
        return []
    ids = ", ".join(string_literal(run.run_id) for run in runs)
    # An end takes the place of its start.
    outcomes: dict[str, dict[object, ProcessOutcome]] = defaultdict(dict)
    for run_id, id_, kind, name, status, message, started_at in ledger.query(
        f"SELECT run_id, process_id, kind, name, status, message, started_at "
        f"FROM {DATASET}.processes WHERE run_id IN ({ids}) ORDER BY ended_at"
    ):
        key = (kind, name, started_at) if kind in _WITH_START else id_
        outcomes[run_id][key] = ProcessOutcome(
            ProcessKind(kind), name, Status(status), message, started_at
        )
    return [RunStatus(run, tuple(outcomes[run.run_id].values())) for run in runs]
