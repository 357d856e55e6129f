"""The functions that look after a workspace: status, verify and retain."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lz.calls import DATA_AT_FAULT, Date, Json, Result, as_count, as_date, public
from lz.projects import opened
from pipelines.workspace import Workspace

if TYPE_CHECKING:
    from balance_control.status import FeedStatus, RunStatus
    from landing_zone.retention import Hold, Step
    from pipelines.landing.verify import Verification


@dataclass(frozen=True)
class WorkspaceStatus(Result):
    """A workspace's feeds and latest runs.

    `states` has each process's status by its id, and "running" or "killed" if it has not ended.
    """

    folder: Path
    feeds: list[FeedStatus]
    runs: list[RunStatus]
    states: dict[str, str]

    def to_json(self) -> Json:
        feeds = [
            {
                "name": feed.name,
                "snapshots": feed.visible_snapshots,
                "latest_date": feed.latest_date and feed.latest_date.isoformat(),
                "latest_status": feed.latest_status,
            }
            for feed in self.feeds
        ]
        return {"feeds": feeds, "runs": list(map(self._run_json, self.runs))}

    def _run_json(self, each: RunStatus) -> Json:
        run, states = each.run, self.states
        return {
            "run_id": run.run_id,
            "command": run.command,
            "business_date": run.business_date and run.business_date.isoformat(),
            "started_at": run.started_at.isoformat(),
            "processes": [
                {
                    "kind": p.kind,
                    "name": p.name,
                    "status": states[p.process_id],
                    "message": p.message,
                }
                for p in each.outcomes
            ],
        }


@public
def status(*, runs: int = 10, project: Workspace | None = None) -> WorkspaceStatus:
    """Give the feeds, and this many of the latest runs."""
    from balance_control.status import feed_statuses, run_statuses
    from pipelines.jobs.attempts import status_word

    workspace, runs = opened(project), as_count("runs", runs)
    feeds, latest = feed_statuses(workspace.ledger), run_statuses(workspace.ledger, runs)
    states = {p.process_id: status_word(workspace, p) for run in latest for p in run.outcomes}
    return WorkspaceStatus(workspace.folder, feeds, latest, states)


@dataclass(frozen=True)
class Verified(Result):
    """What was read, and its faults, in `found`. The exit code is 1 if there is a fault."""

    found: Verification
    folder: Path
    feed: str | None
    has_receipts: bool

    @property
    def exit_code(self) -> int:
        return DATA_AT_FAULT if self.found.faults else 0

    def to_json(self) -> Json:
        return {"ok": not self.found.faults, **asdict(self.found)}


@public
def verify(
    *,
    feed: str | None = None,
    archive: bool = False,
    accept_damage: str | None = None,
    project: Workspace | None = None,
) -> Verified:
    """Check every stored snapshot against its manifest, and the ledger against its receipts.

    `feed` checks only that feed's snapshots, and `archive` reads the archive too.
    `accept_damage` records the reason why a damaged ledger stays as it is.
    """
    from balance_control import audit
    from pipelines.landing.verify import verify

    workspace = opened(project)
    if accept_damage is not None:
        audit.accept_damage(workspace.ledger, accept_damage)
    found = verify(workspace, feed and feed.lower(), archive)
    return Verified(found, workspace.folder, feed, workspace.ledger.receipts.is_open)


@dataclass(frozen=True)
class Retention(Result):
    """The steps that were planned or `applied`, the holds in force, and what is damaged."""

    applied: bool
    steps: Sequence[Step]
    holds: Sequence[Hold]
    faults: Sequence[str]

    @property
    def exit_code(self) -> int:
        return DATA_AT_FAULT if self.faults else 0

    def to_json(self) -> Json:
        steps = [
            {
                "feed": step.feed,
                "date": step.business_date.isoformat(),
                "action": step.action.name.lower(),
                "reason": step.reason,
                "bytes": step.size,
            }
            for step in self.steps
        ]
        holds = [ChangedHold(hold).to_json() for hold in self.holds]
        return {"applied": self.applied, "steps": steps, "holds": holds, "faults": self.faults}


@public
def retain(
    *,
    apply: bool = False,
    feed: str | None = None,
    days: int | None = None,
    date: Date | None = None,
    project: Workspace | None = None,
) -> Retention:
    """Plan, or with `apply` do, the archiving and purging of old snapshots.

    It keeps `days` days, by default the feed's or 90, counted back from `date` or today. It also
    keeps what is held, and what a model or another consumer has yet to apply.
    """
    from pipelines.lifecycle.consumers import retention_policies
    from pipelines.lifecycle.retain import retain

    workspace, today = opened(project), as_date(date) or dt.date.today()
    policies = retention_policies(workspace, days and as_count("days", days))
    done = retain(workspace, policies, today, feed, apply)
    return Retention(apply, done.steps, done.holds, done.faults)


@dataclass(frozen=True)
class ChangedHold(Result):
    """The hold that was placed or released."""

    hold: Hold

    def to_json(self) -> Json:
        held = self.hold
        first, last = (day and day.isoformat() for day in (held.first_date, held.last_date))
        return {
            "hold": held.id,
            "feed": held.feed,
            "from": first,
            "to": last,
            "reason": held.reason,
        }


@public
def retain_hold(
    feed: str,
    *,
    reason: str,
    first: Date | None = None,
    last: Date | None = None,
    project: Workspace | None = None,
) -> ChangedHold:
    """Keep a feed's dates from `first` to `last`, by default all, until the hold is released."""
    from pipelines.lifecycle.retain import place_hold

    return ChangedHold(place_hold(opened(project), feed, as_date(first), as_date(last), reason))


@public
def retain_release(hold: str, *, project: Workspace | None = None) -> ChangedHold:
    """End the hold that has this id."""
    from pipelines.lifecycle.retain import release_hold

    return ChangedHold(release_hold(opened(project), hold))
