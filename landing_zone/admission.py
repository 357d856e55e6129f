"""Admission: what a feed's earlier snapshots allow a new landing, its columns and protection."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from landing_zone.attempt import Delivery, DigestsOf
from landing_zone.history import History, newest_first
from landing_zone.manifest import Manifest, SnapshotSource, feed_dates
from landing_zone.policies import Change, ChangeKind, changes
from landing_zone.protection import Keyset, Protection, require_sensitive_columns
from landing_zone.request import KEYS_SUFFIX, FeedKind, LandingRequest
from landing_zone.store import Store
from lz_core.errors import DataError, LzError
from lz_core.schema import Schema


@dataclass(frozen=True, slots=True)
class Admission:
    history: History
    request: LandingRequest
    identities: Collection[str]
    is_read_as: Callable[[Manifest], bool]
    damaged: Collection[str]  # visible snapshots that a new landing is to repair
    digests_of: DigestsOf

    @property
    def standing(self) -> Manifest | None:
        """The current snapshot that already holds this data as the request wants it."""
        request, history = self.request, self.history
        # Each of these wants the rows as it reads them, so a purged snapshot will not do.
        anew = request.supersede or request.replays or request.each_layout_lands
        for manifest in history.visible if anew else history.current:
            same = manifest.identity in self.identities and manifest.snapshot not in self.damaged
            if same and (not anew or self.is_read_as(manifest)):
                return manifest
        return None

    def same_failure(self, failed: Manifest) -> Manifest | None:
        """An earlier attempt that was out of balance in just this way."""
        purged = self.history.purged
        kept = (each for each in self.history.manifests if each.snapshot not in purged)
        return next((each for each in kept if _attempt(each) == _attempt(failed)), None)

    def displaced(self, files: Sequence[SnapshotSource] = ()) -> tuple[str, ...]:
        """The snapshots that a new, balanced one supersedes. Refuses what needs --supersede."""
        request, current = self.request, self.history.current
        if request.supersede:
            return tuple(sorted({*self.damaged, *(manifest.snapshot for manifest in current)}))
        if request.each_layout_lands:
            return tuple(sorted(self.damaged))
        names = [manifest.snapshot for manifest in current]
        if request.replays in names:
            corrections = self.history.corrections_of(request.replays)
            return (request.replays, *(manifest.snapshot for manifest in corrections))
        if request.recycles:
            corrections = self.history.corrections_of(request.recycles)
            recycled = tuple(manifest.snapshot for manifest in corrections)
            if request.recycles not in names or recycled != request.recycled_before:
                raise LzError(f"{request.recycles} was changed meanwhile: run this again")
            return ()
        self._refuse_conflicts()
        self._refuse_landed_files(files)
        return ()

    def _refuse_conflicts(self) -> None:
        request = self.request
        if self.damaged:
            raise LzError(
                f"the snapshot {min(self.damaged)} is damaged, as `lz verify` shows; "
                "give --supersede to replace it"
            )
        place = f"{request.feed} for {request.business_date}"
        for manifest in self.history.manifests:
            if manifest.balanced and manifest.identity in self.identities:
                now = (m.snapshot for m in self.history.current if m.identity == manifest.identity)
                if standing := next(now, None):
                    raise LzError(f"these bytes are now in {standing}: replay that snapshot")
                raise LzError(
                    f"these bytes were landed as {manifest.snapshot}, which was then superseded; "
                    f"give --supersede to make them the current {place} again"
                )
        for manifest in self.history.current:
            if FeedKind.FULL in (manifest.kind, request.kind):
                raise LzError(
                    f"{place} already has the balanced {manifest.kind} snapshot "
                    f"{manifest.snapshot}, from other data; give --supersede to replace it"
                )

    def _refuse_landed_files(self, files: Sequence[SnapshotSource]) -> None:
        """A file may have landed among others, or in a corrected copy since the one replayed."""
        digests = {digest for file in files for digest in file.digests}
        replayed = (m for m in self.history.manifests if m.snapshot == self.request.replays)
        tried = {file.name: manifest.sequence for manifest in replayed for file in files}
        for manifest in self.history.current:
            for file in manifest.data_files:
                is_corrected = manifest.sequence > tried.get(file.name, manifest.sequence)
                is_same = digests and digests & self.digests_of(manifest, file)
                if is_corrected or (is_same and _has_records(manifest, file)):
                    raise LzError(
                        f"{file.name} is in {manifest.snapshot} already, so its rows would land "
                        "twice: leave it out, or give --supersede to replace all of that date"
                    )


def _has_records(manifest: Manifest, file: SnapshotSource) -> bool:
    files = manifest.data_files
    ends = [*(each.records_before for each in files[1:]), manifest.reading.records]
    return ends[files.index(file)] > file.records_before


def _attempt(manifest: Manifest) -> object:
    layouts = [source.layout for source in manifest.sources]
    reading = layouts, manifest.schema, manifest.protected, manifest.kind
    return manifest.identity, reading, manifest.controls, manifest.faults


@dataclass(frozen=True, slots=True)
class Succession:
    protection: Protection | None = None
    drift: tuple[Change, ...] = ()
    faults: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def judge_succession(
    store: Store, request: LandingRequest, delivery: Delivery, digests: DigestsOf
) -> Succession:
    policy, day = request.policy, request.business_date
    if request.each_layout_lands:  # a script's layout is its own affair
        keyset = Keyset.from_environment() if policy.protects else None
        return Succession(Protection(policy, delivery.schema, keyset) if keyset else None)
    newest = before = _newest(store, request.feed)
    if newest and newest.business_date > day:
        before = _newest(store, request.feed, day)
    protection = _protection(request, delivery.schema, newest or _last_tried(store, request.feed))
    known = before or newest
    try:
        delivery.check_names(known.source_schema if known else None)
    except DataError:
        # The same bytes are a repeat, even if another row was taken for their header.
        keyset = protection.keyset if protection else None
        if not (
            before
            and before.business_date == day
            and delivery.identities([before], keyset, digests)
        ):
            raise
    baseline = before.source_schema if before else delivery.declared_schema
    drift = tuple(changes(baseline, delivery.schema)) if baseline and not request.recycles else ()
    refused = [change for change in drift if change.is_refused(policy)]
    for change in refused:
        if policy.protects and change.kind is ChangeKind.ADDED and not policy.method(change.column):
            # Even a hidden snapshot would store it in clear.
            raise DataError(
                f"{change.column} is a new column in a feed with sensitive columns: list it "
                "under `sensitive` as tokenise, encrypt or clear, or set `drift: {added: accept}`"
            )
    faults = tuple(f"{change}, which the feed's drift policy refuses" for change in refused)
    notes = () if request.replays else _mixed_columns(protection, newest)
    return Succession(protection, drift, faults, notes)


def _newest(store: Store, feed: str, until: dt.date | None = None) -> Manifest | None:
    return next((each for each in newest_first(store, feed, until) if not each.recycles), None)


def _last_tried(store: Store, feed: str) -> Manifest | None:
    histories = (History.read(store, feed, day) for day in reversed(feed_dates(store, feed)))
    return next((history.manifests[-1] for history in histories if history.manifests), None)


def _protection(
    request: LandingRequest, schema: Schema, newest: Manifest | None
) -> Protection | None:
    policy, earlier = request.policy, newest.protected if newest else None
    for name in earlier.columns if earlier else ():
        if schema.find(name) and policy.method(name) is None:
            raise LzError(
                f"column {name} of {request.feed} has been sensitive so far, and would now land in "
                f"clear: mark it as sensitive again, or as `{name}: clear` if that is meant"
            )
    if not policy.protects:
        return None
    if not request.feed.endswith(KEYS_SUFFIX):
        require_sensitive_columns(policy, schema)
    in_use = earlier if newest and newest.balanced else None
    return Protection(policy, schema, in_use.open_keyset() if in_use else Keyset.from_environment())


def _mixed_columns(protection: Protection | None, newest: Manifest | None) -> tuple[str, ...]:
    if newest is None:
        return ()
    old, new = (
        {name.lower(): m.alike for name, m in record.columns.items()} if record else {}
        for record in (newest.protected, protection.record if protection else None)
    )
    return tuple(
        f"Earlier snapshots hold {name} as `{old.get(name, 'clear')}`, so their values will not "
        "match these until `lz replay` has rebuilt them."
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name) and newest.schema.find(name)
    )
