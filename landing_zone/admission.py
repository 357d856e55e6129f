"""Admission: what a date's snapshots allow a new landing to do."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from landing_zone.attempt import DigestsOf
from landing_zone.history import History
from landing_zone.manifest import Manifest, SnapshotSource
from landing_zone.request import FeedKind, LandingRequest
from lz_core.errors import LzError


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
