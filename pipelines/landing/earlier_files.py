"""Hold the files in a feed's drop folder against those that have landed from it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from landing_zone.drop_folder import Drop, NotReadyError, has_wildcard
from landing_zone.file_delivery import SourceFile, printable_name
from landing_zone.history import newest_first
from landing_zone.keyset import Keyset
from landing_zone.manifest import Manifest
from landing_zone.raw_bytes import file_digests
from landing_zone.request import FeedKind, LandingRequest
from lz_core.errors import DataError
from pipelines.landing.store import landed_digests, snapshot_store
from pipelines.workspace import Workspace

RECENT_SNAPSHOTS = 50  # whose raw bytes are worth unpacking, if their manifests lack the digest


class EarlierFiles:
    def __init__(self, workspace: Workspace, request: LandingRequest, drop: Drop) -> None:
        self._store, self._request, self._drop = snapshot_store(workspace), request, drop
        self._landed = landed_digests(workspace)
        self._digests: dict[Path, set[str]] = {}

    def has_landed(self, path: Path, current: Sequence[Manifest]) -> bool:
        files = ((manifest, file) for manifest in current for file in manifest.data_files)
        return any(self._landed.of(*file) & self._digests_of([path]) for file in files)

    def check_unchanged(self, path: Path, current: Sequence[Manifest]) -> None:
        """A file that has grown or been corrected holds rows that have landed."""
        if has_wildcard(self._drop.pattern.parent):  # then names need not differ
            return
        name = _unpacked_name(printable_name(path))
        for manifest in current:
            for file in (f for f in manifest.data_files if _unpacked_name(f.name) == name):
                if not self._landed.of(manifest, file) & self._digests_of(self._drop.files()):
                    raise DataError(
                        f"{path} has changed since it landed, so its rows could land twice: give "
                        "--supersede if it is a correction, or another name if its rows are new"
                    )

    def check_replaced(self, paths: Sequence[Path]) -> tuple[str, ...]:
        """A name without a date may still be an earlier day's file. A full one gets a note."""
        request, digests = self._request, self._digests_of(paths)
        is_full = request.kind is FeedKind.FULL
        earlier = islice(
            newest_first(self._store, request.feed), RECENT_SNAPSHOTS if is_full else None
        )
        for age, manifest in enumerate(earlier):
            known = (
                self._landed.of(manifest, file) if age < RECENT_SNAPSHOTS else file.digests
                for file in manifest.data_files
            )
            is_same = [bool(each & digests) for each in known] == [True] * len(paths)
            if is_same and manifest.totals.rows and manifest.business_date != request.business_date:
                stale = f"{paths[0]} has the bytes that landed for {manifest.business_date}"
                if is_full:
                    return (f"{stale}.",)
                raise NotReadyError(f"{stale}, and its rows would land twice")
        return ()

    def _digests_of(self, paths: Sequence[Path]) -> set[str]:
        for path in set(paths) - self._digests.keys():
            keyset = Keyset.from_environment() if self._request.policy.protects else None
            self._digests[path] = file_digests(SourceFile(path, None).open, keyset)
        return {digest for path in paths for digest in self._digests[path]}


def _unpacked_name(name: str) -> str:
    return name.lower().removesuffix(".gz")
