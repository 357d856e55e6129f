"""What a feed delivered for each business date. A date is applied whole, and redone whole."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, replace

from landing_zone.history import History
from landing_zone.manifest import Manifest, feed_dates
from landing_zone.request import FeedKind, keys_feed
from lz_core.errors import DataError
from pipelines.feeds.feed_list import list_feeds
from pipelines.landing.publish import publish
from pipelines.landing.store import snapshot_store
from pipelines.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Batch:
    day: dt.date
    inputs: tuple[str, ...]  # its snapshots, purged or not; for a SELECT, a checksum of its rows
    parts: tuple[tuple[Manifest, ...], ...] = ()  # in order: each snapshot with its corrections
    keys: tuple[Manifest, ...] = ()  # the snapshot of every key, with its corrections
    after_keys: tuple[str, ...] = ()  # snapshots that landed later, of which the keys know nothing
    purged: tuple[str, ...] = ()
    is_full: bool = True
    has_lost_rows: bool = False  # some of those purged were of rows, not of keys
    gap: dt.date | None = None  # an earlier date, whose changes these follow and never balanced

    def check_order(self) -> None:
        if self.gap:
            raise DataError(
                f"changes apply in order, and those of {self.gap} are out of balance: land that "
                "date again, or list it under the feed's `skip_dates` if it has no changes"
            )

    def check_has_rows(self) -> None:
        if self.is_full and self.open_rejects and not any(m.totals.rows for m in self.manifests):
            raise DataError(
                f"every record of {self.day} was rejected, which would empty the table: "
                "`lz rejects` shows them. Recycle them, or land that date again"
            )

    @property
    def manifests(self) -> list[Manifest]:
        return [manifest for part in self.parts for manifest in part]

    @property
    def is_gone(self) -> bool:
        return bool(self.purged) and not (self.parts or self.keys)

    @property
    def open_rejects(self) -> int:
        """Records that are missing from the list of all rows or keys, and may still exist."""
        listing = self.manifests if self.is_full else self.keys
        return sum(-each.totals.rows if each.recycles else each.rejected for each in listing)


@dataclass(frozen=True, slots=True)
class Deliveries:
    batches: tuple[Batch, ...]
    unbalanced: tuple[dt.date, ...]  # dates that landed, but never in balance

    @property
    def key(self) -> tuple[str, ...]:
        landed = (each for batch in reversed(self.batches) for each in batch.manifests)
        return next((each.keys for each in landed if each.keys), ())


def read_deliveries(workspace: Workspace, feed: str) -> Deliveries:
    rows, keys = (_histories(workspace, name) for name in (feed, keys_feed(feed)))
    nothing = History(())
    days = sorted(rows.keys() | keys.keys())
    every = (_batch(day, rows.get(day, nothing), keys.get(day, nothing)) for day in days)
    batches = [batch for batch in every if batch.inputs]
    unbalanced = tuple(day for day, each in rows.items() if each.manifests and not each.current)
    since = max((batch.day for batch in batches if batch.is_full), default=dt.date.min)
    gaps = (day for day in unbalanced if day > since and _is_gap(workspace, rows[day]))
    if gap := min(gaps, default=None):
        batches = [replace(batch, gap=gap) if batch.day > gap else batch for batch in batches]
    return Deliveries(tuple(batches), unbalanced)


def _is_gap(workspace: Workspace, unbalanced: History) -> bool:
    """A watermark or a subscription, which has a state, makes up for a date by itself."""
    last, project = unbalanced.manifests[-1], workspace.project
    if last.kind is not FeedKind.DELTA or last.state:
        return False
    feed = list_feeds(workspace, project).feeds.get(last.feed) if project else None
    return not (feed and last.business_date in feed.skip_dates)


def row_count(manifests: Iterable[Manifest]) -> int:
    return sum(each.totals.rows for each in manifests)


def _histories(workspace: Workspace, feed: str) -> dict[dt.date, History]:
    store = snapshot_store(workspace)
    histories = {day: History.read(store, feed, day) for day in feed_dates(store, feed)}
    published = workspace.ledger.current_snapshots(feed) if histories else {}
    for history in histories.values():
        if stopped := [each for each in history.visible if each.snapshot not in published]:
            publish(workspace, stopped[-1])
    return histories


def _batch(day: dt.date, rows: History, keys: History) -> Batch:
    by_name = {manifest.snapshot: manifest for manifest in rows.manifests}

    def original(manifest: Manifest) -> Manifest:
        earlier = by_name.get(manifest.recycles or manifest.replays or "")
        return original(earlier) if earlier else manifest

    parts: dict[int, list[Manifest]] = {}
    for manifest in rows.visible:
        parts.setdefault(original(manifest).sequence, []).append(manifest)
    listed = [each for each in keys.visible if each.kind is FeedKind.FULL]
    later = [m for m in rows.visible if listed and original(m).ended_at > listed[0].ended_at]
    inputs = tuple(each.snapshot for each in (*rows.current, *keys.current))
    return Batch(
        day,
        inputs,
        tuple(tuple(parts[sequence]) for sequence in sorted(parts)),
        tuple(listed),
        tuple(each.snapshot for each in later),
        tuple(name for name in inputs if name in rows.purged | keys.purged),
        any(each.kind is FeedKind.FULL and not each.recycles for each in rows.visible),
        len(rows.visible) < len(rows.current),
    )
