"""Find and export rejected records that nobody has corrected yet."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from landing_zone.corrections import write_corrections
from landing_zone.history import History, find_snapshot
from landing_zone.manifest import Manifest
from landing_zone.parts import KeptReject, read_rejects, read_rows
from landing_zone.request import FeedKind, checked_feed_name
from landing_zone.store import Store
from lz_core.errors import LzError
from pipelines.landing.store import snapshot_store
from pipelines.workspace import Workspace


@dataclass(frozen=True, slots=True)
class SnapshotRejects:
    store: Store
    manifest: Manifest
    history: History

    @property
    def corrections(self) -> list[Manifest]:
        return self.history.corrections_of(self.manifest.snapshot)

    @property
    def recycled(self) -> int:
        return sum(each.totals.rows for each in self.corrections)

    @property
    def open_count(self) -> int:
        return self.manifest.rejected - self.recycled

    def recycled_records(self) -> set[int]:
        batches = (
            b for each in self.corrections for b in read_rows(self.store, each, ["lz_record"])
        )
        return {number for batch in batches for number in batch[0].to_pylist()}

    def still_open(self, reveal: bool = False) -> Iterator[KeptReject]:
        protected, recycled = self.manifest.protected, self.recycled_records()
        keyset = protected.open_keyset() if protected and reveal else None
        rejects = read_rejects(self.store, self.manifest.rejects, keyset)
        return (reject for reject in rejects if reject.lz_record not in recycled)


def rejects_of(workspace: Workspace, snapshot: str) -> SnapshotRejects:
    store = snapshot_store(workspace)
    manifest = find_snapshot(store, snapshot)
    history = History.read(store, manifest.feed, manifest.business_date)
    if snapshot in history.purged:
        raise LzError(f"retention has purged {snapshot}; `lz replay` lands it from the archive")
    return SnapshotRejects(store, manifest, history)


def find_rejects(
    workspace: Workspace, target: str | None = None, day: dt.date | None = None
) -> list[SnapshotRejects]:
    """A snapshot's; or of a feed, or of all, the snapshots with open rejects, newest first."""
    if target and "/" in target:
        return [rejects_of(workspace, target)]
    name = checked_feed_name(target) if target else None
    store, found = snapshot_store(workspace), []
    if target and target.lower() not in store.folders():
        raise LzError(f"the feed {target} has no snapshots")
    for feed, business_date in workspace.ledger.landings_with_rejects(name, day):
        history = History.read(store, feed, business_date)
        found += [SnapshotRejects(store, each, history) for each in _in_force(history)]
    return [each for each in found if each.open_count]


def _in_force(history: History) -> Iterator[Manifest]:
    """The visible snapshots, and failures that no other landing has overtaken."""
    landings = [each for each in history.manifests if not each.recycles]
    for number, manifest in reversed(list(enumerate(landings))):
        overtaken = any(
            later.identity == manifest.identity or (later.balanced and later.kind is FeedKind.FULL)
            for later in landings[number + 1 :]
        ) or any(each.identity == manifest.identity for each in history.current)
        failure = not (manifest.balanced or overtaken or manifest.snapshot in history.purged)
        if failure or manifest in history.visible:
            yield manifest


def export_rejects(found: SnapshotRejects, path: Path, reveal: bool = False) -> int:
    """An existing file may hold someone's corrections, so it is never replaced."""
    if found.manifest.protected and not reveal:
        raise LzError("this feed has sensitive columns: give --reveal to write them in clear")
    rejects, mode = found.still_open(reveal), 0o600 if found.manifest.protected else 0o666
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
    try:
        # The byte-order mark tells a spreadsheet that this is UTF-8.
        with os.fdopen(descriptor, "w", encoding="utf-8-sig", newline="") as stream:
            return write_corrections(stream, found.manifest, rejects)
    except BaseException:
        path.unlink()
        raise
