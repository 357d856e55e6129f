"""Archive and purge old partitions, and place and release holds."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from balance_control.events import Process, ProcessKind, Run, Status, now
from landing_zone.documents import create_document
from landing_zone.history import ARCHIVE_EXPIRED, Tombstone
from landing_zone.manifest import Origin, feed_dates, partition
from landing_zone.policies import RetentionPolicy
from landing_zone.request import checked_feed_name
from landing_zone.retention import (
    FeedRetention,
    Hold,
    RetentionAction,
    Step,
    archive_partition,
    read_holds,
)
from landing_zone.store import ObjectExistsError, Store
from lz_core.errors import DataError, LzError
from pipelines.landing.publish import publish_partition, refresh_view, remove_rows
from pipelines.landing.store import archive_store, snapshot_store
from pipelines.lifecycle.consumers import unapplied_snapshots
from pipelines.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Retained:
    steps: tuple[Step, ...]
    holds: tuple[Hold, ...]
    faults: tuple[str, ...]  # what is damaged, and so was left alone


def retain(
    workspace: Workspace,
    policy_of: Callable[[str], RetentionPolicy],
    today: dt.date,
    feed: str | None = None,
    apply: bool = False,
) -> Retained:
    """Plan, and with `apply` carry out the plan. A run that is stopped is finished by the next."""
    store, run = snapshot_store(workspace), Run("retain")
    if apply and today > run.started_at.date() + dt.timedelta(days=1):
        raise LzError(f"{today} is in the future: its plan can be shown, but not applied")
    steps: list[Step] = []
    holds, faults = [], []
    for name in [_known_feed(store, feed)] if feed else store.folders():
        try:
            holds += read_holds(store, name)
            for step in _plan(workspace, name, policy_of(name), today, apply):
                fault = _try_to_carry_out(workspace, step, run) if apply else None
                if fault:
                    faults.append(f"{name} {step.business_date}: {fault}")
                else:
                    steps.append(step)
        except LzError as error:
            faults.append(f"{name}: {error}")
    return Retained(tuple(steps), tuple(holds), tuple(faults))


def place_hold(
    workspace: Workspace, feed: str, first: dt.date | None, last: dt.date | None, reason: str
) -> Hold:
    store = snapshot_store(workspace)
    if first and last and first > last:
        raise LzError(f"the hold would end on {last}, before it starts on {first}")
    name = _known_feed(store, feed)
    hold = Hold(feed=name, first_date=first, last_date=last, reason=reason, placed_at=now())
    create_document(store, hold.key, hold)
    _record(workspace, Run("retain"), name, None, f"placed {hold}")
    return hold


def release_hold(workspace: Workspace, hold_id: str) -> Hold:
    store = snapshot_store(workspace)
    for hold in (hold for feed in store.folders() for hold in read_holds(store, feed)):
        if hold.id == hold_id:
            _record(workspace, Run("retain"), hold.feed, None, f"released {hold}")
            store.delete(hold.key)
            return hold
    raise LzError(f"there is no hold {hold_id!r}; `lz retain` lists them")


def _known_feed(store: Store, feed: str) -> str:
    if not feed_dates(store, name := checked_feed_name(feed)):
        raise LzError(f"the feed {name} has no snapshots")
    return name


def _plan(
    workspace: Workspace, feed: str, policy: RetentionPolicy, today: dt.date, apply: bool
) -> Iterator[Step]:
    store = snapshot_store(workspace)
    recorded = workspace.ledger.landed_snapshots(feed)
    unapplied = unapplied_snapshots(workspace, feed, policy.consumers)
    archive = archive_store(workspace)
    for step in FeedRetention(
        store, archive, feed, policy, today, now(), unapplied, recorded
    ).steps():
        # No consumer can have seen a snapshot whose landing stopped before the ledger had it.
        unseen = [each.snapshot for each in step.history.visible if each.snapshot not in recorded]
        if unseen and step.action in (RetentionAction.ARCHIVE, RetentionAction.PURGE):
            step = replace(
                step, action=RetentionAction.KEEP, reason=f"{unseen[0]} was not yet published"
            )
            if apply:
                publish_partition(workspace, feed, step.business_date)
                refresh_view(workspace, feed, step.history.manifests[-1].schema)
        yield step


def _try_to_carry_out(workspace: Workspace, step: Step, run: Run) -> DataError | None:
    """One damaged partition does not stop the feed's others."""
    try:
        _carry_out(workspace, step, run)
    except DataError as error:
        return error
    return None


def _carry_out(workspace: Workspace, step: Step, run: Run) -> None:
    store, day = snapshot_store(workspace), step.business_date
    if step.action is RetentionAction.KEEP:
        return
    workspace.progress(f"{step.feed} {day}: {step.action}")
    if step.action is RetentionAction.EXPIRE:
        _record(workspace, run, step.feed, day, ARCHIVE_EXPIRED)
        store = archive_store(workspace)
    elif step.action is not RetentionAction.CLEAR:
        if step.action is not RetentionAction.FINISH:
            _commit_purge(workspace, step, run)
        history = publish_partition(workspace, step.feed, day)
        refresh_view(workspace, step.feed, history.manifests[-1].schema)
        remove_rows(workspace, step.feed, history.purged)
    # What describes other files goes first, so that nothing is left naming a missing one.
    for each in sorted(step.objects, key=lambda each: not each.key.endswith(".json")):
        store.delete(each.key)


def _commit_purge(workspace: Workspace, step: Step, run: Run) -> None:
    store, history, archived_at = snapshot_store(workspace), step.history, None
    if step.action is RetentionAction.ARCHIVE:
        archive_partition(store, archive_store(workspace), history)
        archived_at = archive_store(workspace).uri(partition(step.feed, step.business_date))
    taken = step.only or history.manifests
    tombstone = Tombstone(
        feed=step.feed,
        business_date=step.business_date,
        through_sequence=max(manifest.sequence for manifest in taken),
        snapshots=tuple(m.snapshot for m in taken if m.snapshot not in history.purged),
        archive=archived_at,
        origin=Origin(run.run_id, run.command, run.started_at),
        purged_at=now(),
    )
    with suppress(ObjectExistsError):  # another run purged the same snapshots
        create_document(store, tombstone.key, tombstone)


def _record(workspace: Workspace, run: Run, feed: str, day: dt.date | None, message: str) -> None:
    event = Process(ProcessKind.RETENTION, feed, Status.SUCCEEDED, now())
    workspace.ledger.record(run, [replace(event, business_date=day, message=message)])
