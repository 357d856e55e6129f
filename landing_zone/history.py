"""A partition's history: the snapshots and tombstones that a feed has for one date."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from landing_zone.documents import FORMAT_VERSION, read_document
from landing_zone.manifest import (
    Committed,
    Manifest,
    Origin,
    feed_dates,
    is_manifest_key,
    partition,
    read_manifest,
)
from landing_zone.store import Store
from lz_core.errors import LzError

ARCHIVE_EXPIRED = "removed from the archive"  # ledgers hold these words, so they must not change
_TOMBSTONE_KEY = re.compile(r"[^/]+/dt=[^/]+/tombstone-\d+\.json")


@dataclass(frozen=True, slots=True, kw_only=True)
class Tombstone:
    format_version: int = FORMAT_VERSION
    feed: str
    business_date: dt.date
    through_sequence: int
    snapshots: tuple[str, ...]  # their files are gone; their manifests stay
    archive: str | None  # where they were copied first
    origin: Origin
    purged_at: dt.datetime

    @property
    def key(self) -> str:
        folder = partition(self.feed, self.business_date)
        return f"{folder}tombstone-{self.through_sequence:06d}.json"


def is_tombstone_key(key: str) -> bool:
    return _TOMBSTONE_KEY.fullmatch(key) is not None


def read_tombstones(store: Store, feed: str, business_date: dt.date) -> tuple[Tombstone, ...]:
    keys = store.keys(f"{partition(feed, business_date)}tombstone-")
    return tuple(read_document(store, key, Tombstone) for key in keys)


class UnknownSnapshotError(LzError):
    pass


@dataclass(frozen=True, slots=True)
class History:
    committed: tuple[Committed, ...]
    tombstones: tuple[Tombstone, ...] = ()

    @classmethod
    def read(cls, store: Store, feed: str, business_date: dt.date) -> History:
        keys = filter(is_manifest_key, store.keys(f"{partition(feed, business_date)}manifest-"))
        committed = tuple(read_manifest(store, key) for key in keys)
        return cls(committed, read_tombstones(store, feed, business_date))

    @property
    def manifests(self) -> list[Manifest]:
        return [each.manifest for each in self.committed]

    @property
    def next_sequence(self) -> int:
        return max((manifest.sequence for manifest in self.manifests), default=0) + 1

    @property
    def current(self) -> list[Manifest]:
        """The balanced snapshots that nothing supersedes, purged or not."""
        balanced = [manifest for manifest in self.manifests if manifest.balanced]
        hidden = {snapshot for manifest in balanced for snapshot in manifest.supersedes}
        return [manifest for manifest in balanced if manifest.snapshot not in hidden]

    @property
    def purged(self) -> set[str]:
        return {snapshot for tombstone in self.tombstones for snapshot in tombstone.snapshots}

    @property
    def visible(self) -> list[Manifest]:
        purged = self.purged
        return [manifest for manifest in self.current if manifest.snapshot not in purged]

    def corrections_of(self, snapshot: str | None) -> list[Manifest]:
        """The current snapshots that hold that one's recycled rejects."""
        return [each for each in self.current if snapshot and each.recycles == snapshot]


def newest_first(store: Store, feed: str, until: dt.date | None = None) -> Iterator[Manifest]:
    """The feed's current snapshots, purged or not, read only as far as they are asked for."""
    for day in reversed(feed_dates(store, feed)):
        if until is None or day <= until:
            yield from reversed(History.read(store, feed, day).current)


def find_snapshot(store: Store, snapshot: str) -> Manifest:
    with suppress(ValueError):
        feed, day, _ = snapshot.split("/")
        for manifest in History.read(store, feed, dt.date.fromisoformat(day)).manifests:
            if manifest.snapshot == snapshot:
                return manifest
    raise UnknownSnapshotError(f"there is no snapshot {snapshot!r}")
