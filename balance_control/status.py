"""The state of a workspace, as the ledger has it."""

from __future__ import annotations

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass

from balance_control.events import Process, ProcessKind, Run, Status
from balance_control.ledger import Ledger
from balance_control.ledger_schema import DATASET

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
class RunStatus:
    run: Run
    outcomes: tuple[Process, ...]

    @property
    def faults(self) -> list[Process]:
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
    # An end takes the place of its start.
    outcomes: dict[str, dict[object, Process]] = defaultdict(dict)
    for run_id, _, each in ledger.entries_of_runs(run.run_id for run in runs):
        key = (
            (each.kind, each.name, each.started_at) if each.kind in _WITH_START else each.process_id
        )
        outcomes[run_id][key] = each
    return [RunStatus(run, tuple(outcomes[run.run_id].values())) for run in runs]
