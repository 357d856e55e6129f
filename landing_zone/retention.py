"""Retention: holds, the plan for each of a feed's partitions, and the copy to the archive."""

from __future__ import annotations

import datetime as dt
import shutil
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum

from landing_zone.attempt import COPY_BYTES
from landing_zone.documents import FORMAT_VERSION, read_document
from landing_zone.history import History, newest_first
from landing_zone.manifest import Manifest, feed_dates, partition
from landing_zone.policies import RetentionPolicy
from landing_zone.request import KEYS_SUFFIX, FeedKind
from landing_zone.store import Listed, ObjectExistsError, Store, StoredFile, file_fault
from lz_core.errors import DataError

# Long enough for any landing that is still running, and to resume one after a weekend.
ABANDONED_AFTER = dt.timedelta(days=7)
_LAST_FULL, _WATERMARK = "it is the last full snapshot", "it holds the watermark"
_IN_CLEAR = "a replay has protected what these files hold in clear"


@dataclass(frozen=True, slots=True, kw_only=True)
class Hold:
    format_version: int = FORMAT_VERSION
    id: str = field(default_factory=lambda: uuid.uuid4().hex[:8])
    feed: str
    first_date: dt.date | None
    last_date: dt.date | None
    reason: str
    placed_at: dt.datetime

    @property
    def key(self) -> str:
        return f"{self.feed}/holds/{self.id}.json"

    def covers(self, day: dt.date) -> bool:
        return (self.first_date or day) <= day <= (self.last_date or day)

    def __str__(self) -> str:
        first = f" from {self.first_date}" if self.first_date else ""
        last = f" to {self.last_date}" if self.last_date else ""
        return f"hold {self.id} on {self.feed}{first}{last}: {self.reason}"


def read_holds(store: Store, feed: str) -> list[Hold]:
    return [read_document(store, key, Hold) for key in store.keys(f"{feed}/holds/")]


class RetentionAction(StrEnum):
    KEEP = "keep"
    ARCHIVE = "archive and purge"
    PURGE = "purge"
    FINISH = "finish purge"
    CLEAR = "clear abandoned attempt"
    EXPIRE = "remove from archive"


@dataclass(frozen=True, slots=True)
class Step:
    feed: str
    business_date: dt.date
    action: RetentionAction
    reason: str
    objects: Sequence[Listed]
    history: History
    only: Sequence[Manifest] = ()  # of a purge that does not take the whole partition

    @property
    def size(self) -> int:
        return sum(each.size for each in self.objects)


@dataclass(frozen=True, slots=True)
class FeedRetention:
    store: Store
    archive: Store
    feed: str
    policy: RetentionPolicy
    today: dt.date
    now: dt.datetime
    unapplied: Mapping[str, str]  # each snapshot that a consumer has yet to apply, and who
    recorded: Collection[str]  # the snapshots that the ledger knows

    def steps(self) -> Iterator[Step]:
        """Each partition is judged when its turn comes, so a long run sees a new hold."""
        needed, archived = self._needed(), set(feed_dates(self.archive, self.feed))
        for day in feed_dates(self.store, self.feed):
            # Listed first, so that an attempt which commits meanwhile is not taken as abandoned.
            inventory = self.store.inventory(partition(self.feed, day))
            history = History.read(self.store, self.feed, day)
            folders = self._folders(day, inventory, history)
            # A purge that is committed has hidden its snapshots already, so no hold stops it.
            if left := [each for name in sorted(history.purged) for each in folders.get(name, ())]:
                yield self._step(
                    day, RetentionAction.FINISH, "an earlier run was stopped", left, history
                )
            exposed = _left_in_clear(history)
            exposed = [] if exposed and self._hold_on(day) else exposed
            if exposed and day in archived and (copies := self._copies(day, exposed)):
                yield self._step(day, RetentionAction.EXPIRE, _IN_CLEAR, copies, history)
            if clear := [each for each in exposed if each.snapshot not in history.purged]:
                objects = [each for old in clear for each in folders.get(old.snapshot, ())]
                yield Step(
                    self.feed, day, RetentionAction.PURGE, _IN_CLEAR, objects, history, clear
                )
                history = History.read(self.store, self.feed, day)
            steps = [
                *self._abandoned(day, history, folders),
                *self._due(day, history, folders, needed),
                *(self._expired(day, history) if day in archived else ()),
            ]
            if steps and (hold := self._hold_on(day)):
                objects = [each for step in steps for each in step.objects]
                steps = [self._step(day, RetentionAction.KEEP, str(hold), objects, history)]
            yield from steps

    def _hold_on(self, day: dt.date) -> Hold | None:
        feeds = dict.fromkeys((self.feed, self.feed.removesuffix(KEYS_SUFFIX)))
        holds = (hold for feed in feeds for hold in read_holds(self.store, feed))
        return next((hold for hold in holds if hold.covers(day)), None)

    def _copies(self, day: dt.date, manifests: Sequence[Manifest]) -> list[Listed]:
        keys = {key for m in manifests for key in (m.key, *(file.key for file in m.files))}
        return [o for o in self.archive.inventory(partition(self.feed, day)) if o.key in keys]

    def _expired(self, day: dt.date, history: History) -> Iterator[Step]:
        if history.tombstones and self._outlived_archive(day):
            objects = self.archive.inventory(partition(self.feed, day))
            reason = f"older than {self.policy.archive_days} days"
            if objects:
                yield self._step(day, RetentionAction.EXPIRE, reason, objects, history)

    def _needed(self) -> dict[str, str]:
        """Looked for up to today as well, since one wrong date in the future must not mask them."""
        needed = {name: f"{who} has yet to apply it" for name, who in self.unapplied.items()}
        wanted = {_LAST_FULL, _WATERMARK}
        in_future: set[str] = set()
        for manifest in newest_first(self.store, self.feed):
            found = {_LAST_FULL} if manifest.kind is FeedKind.FULL else set()
            found |= {_WATERMARK} if manifest.state else set()
            if manifest.business_date > self.today:
                found -= in_future
                in_future |= found
            else:
                found &= wanted
                wanted -= found
            needed |= {manifest.snapshot: min(found)} if found else {}
            if not wanted:
                break
        return needed

    def _folders(
        self, day: dt.date, inventory: Sequence[Listed], history: History
    ) -> dict[str, list[Listed]]:
        """The partition's objects by their attempt, but for those that outlive a purge.

        These are manifests, tombstones, and the ids by which a stream knows a redelivery.
        """
        ids = {f.key for m in history.manifests if m.is_of_messages for f in m.attachments}
        prefix, folders = partition(self.feed, day), defaultdict(list)
        for each in inventory:
            name = each.key.removeprefix(prefix).partition("/")[0]
            if not name.endswith(".json") and each.key not in ids:
                folders[f"{self.feed}/{day}/{name}"].append(each)
        return dict(folders)

    def _abandoned(
        self, day: dt.date, history: History, folders: Mapping[str, list[Listed]]
    ) -> Iterator[Step]:
        committed = {manifest.snapshot for manifest in history.manifests}
        for name, objects in folders.items():
            last = max(each.written_at for each in objects)
            unknown = name not in committed and name not in self.recorded
            if unknown and self.now - last > ABANDONED_AFTER:
                yield self._step(
                    day, RetentionAction.CLEAR, f"last written {last:%F}", objects, history
                )

    def _due(
        self,
        day: dt.date,
        history: History,
        folders: Mapping[str, list[Listed]],
        needed: Mapping[str, str],
    ) -> Iterator[Step]:
        purged = history.purged
        kept = [each for each in history.manifests if each.snapshot not in purged]
        if not kept or (self.today - day).days <= self.policy.days:
            return
        objects = [each for manifest in kept for each in folders.get(manifest.snapshot, ())]
        if reasons := [needed[each.snapshot] for each in kept if each.snapshot in needed]:
            yield self._step(day, RetentionAction.KEEP, reasons[0], objects, history)
        else:
            archives = self.policy.archive and not self._outlived_archive(day)
            action = RetentionAction.ARCHIVE if archives else RetentionAction.PURGE
            yield self._step(day, action, f"older than {self.policy.days} days", objects, history)

    def _outlived_archive(self, day: dt.date) -> bool:
        days = self.policy.archive_days
        return days is not None and (self.today - day).days > days

    def _step(
        self,
        day: dt.date,
        action: RetentionAction,
        reason: str,
        objects: list[Listed],
        history: History,
    ) -> Step:
        return Step(self.feed, day, action, reason, objects, history)


def _left_in_clear(history: History) -> list[Manifest]:
    """Hidden snapshots whose raw bytes a current one keeps, with more of the columns protected."""
    by_name = {manifest.snapshot: manifest for manifest in history.manifests}
    exposed = set()
    for current in history.visible:
        old = current
        while old.replays in by_name:
            old = by_name[old.replays]
            if current.protected_names - old.protected_names:
                exposed.add(old.snapshot)
    spared = {manifest.snapshot for manifest in history.current}
    return [
        manifest
        for manifest in history.manifests
        if exposed & {manifest.snapshot, manifest.recycles} and manifest.snapshot not in spared
    ]


def archive_partition(store: Store, archive: Store, history: History) -> None:
    """Every copy is read back. Of a snapshot that is not current, what is intact is copied."""
    purged, current = history.purged, {manifest.snapshot for manifest in history.current}
    for committed in history.committed:
        manifest = committed.manifest
        if manifest.snapshot in purged:
            continue
        for file in (*manifest.files, StoredFile(manifest.key, 0, committed.sha256)):
            fault = file_fault(store, file)
            if fault and manifest.snapshot in current:
                raise DataError(f"{fault}; see `lz verify`")
            if not fault:
                _copy(store, archive, file)


def _copy(store: Store, archive: Store, file: StoredFile) -> None:
    with (
        suppress(ObjectExistsError),  # a run that was stopped copied it
        store.open(file.key) as source,
        archive.create(file.key) as copy,
    ):
        shutil.copyfileobj(source, copy, COPY_BYTES)
    if fault := file_fault(archive, file):
        raise DataError(f"in the archive, {fault}")
