"""Land what a source has dropped in a folder for a business date."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from balance_control.events import Run
from converters.settings import SiteSettings
from landing_zone.drop_folder import NotReadyError
from landing_zone.file_delivery import SourceFile
from landing_zone.formats.column_names import listed
from landing_zone.manifest import Manifest
from landing_zone.parts import PartWriter
from landing_zone.request import FeedKind, LandingRequest
from lz_core.errors import DataError, LzError
from lz_core.layouts import RecordLayout
from lz_core.schema import Schema
from pipelines.landing.contract import EarlierFiles
from pipelines.landing.land import land_declared, standing_snapshots
from pipelines.landing.landed import Landed
from pipelines.project.feed_sources import DropKeys
from pipelines.workspace import Workspace


class DropLanding:
    def __init__(
        self,
        workspace: Workspace,
        request: LandingRequest,
        keys: DropKeys,
        schema: Schema | None,
        site: SiteSettings,
        run: Run,
        write_parts: PartWriter | None = None,
    ) -> None:
        self._workspace, self._request, self._keys, self._run = workspace, request, keys, run
        self._schema, self._site, self._write_parts = schema, site, write_parts
        self._drop = keys.drop(request.business_date)
        self._earlier = EarlierFiles(workspace, request, self._drop)

    def land(self) -> Iterator[Landed]:
        """Raises NotReadyError, perhaps after some snapshots, if there is more to wait for."""
        request, paths = self._request, self._drop.files()
        if not paths:
            yield from self._without_files(standing_snapshots(self._workspace, request))
        elif request.kind is FeedKind.FULL or request.supersede:
            self._check_whole(paths)
            yield self._land(paths)
        else:
            yield from self._land_what_is_new(paths, standing_snapshots(self._workspace, request))

    def land_with(self, path: Path) -> Landed:
        """Only the snapshot that would hold this file."""
        if self._request.kind is not FeedKind.FULL and not self._keys.is_one_delivery:
            return self._land([path.resolve()])
        paths = self._drop.files() or [path]
        self._check_whole(paths)
        return self._land(paths)

    def deliveries(self) -> list[list[SourceFile]]:
        """The files that are there now, as each snapshot would take them. Asks no store."""
        if not (paths := self._drop.files()):
            raise NotReadyError(f"{self._drop.pattern} has not arrived")
        declarations = self._keys.totals.declarations()
        files = [SourceFile(path, declarations.set_aside(self._layout(path))) for path in paths]
        if (
            self._request.kind is FeedKind.FULL
            or self._request.supersede
            or self._keys.is_one_delivery
        ):
            self._check_whole(paths)
            return [files]
        return [[file] for file in files]

    def _layout(self, path: Path) -> RecordLayout:
        return self._keys.layout(path.name, self._schema, self._site)

    def _without_files(self, current: list[Landed]) -> list[Landed]:
        """Sources often clear the folder once a date has landed."""
        self._drop.check_nothing_is_arriving()
        if self._request.supersede or not (current or self._keys.optional):
            raise NotReadyError(f"{self._drop.pattern} has not arrived")
        return current

    def _check_whole(self, paths: Sequence[Path]) -> None:
        self._drop.check_nothing_is_arriving()
        self._keys.check_parts(paths, self._drop)
        count, pattern, names = len(paths), self._drop.pattern, listed([p.name for p in paths])
        if count > 1 and self._request.kind is FeedKind.FULL and not self._keys.is_one_delivery:
            raise DataError(
                f"{count} files match {pattern}: {names}. If they are parts, say when all are "
                "there, with `marker`, `parts` or a control file; if versions, keep one"
            )

    def _land_what_is_new(
        self, paths: Sequence[Path], current: Sequence[Landed]
    ) -> Iterator[Landed]:
        """Each file's rows land once, however the files were grouped when they landed."""
        manifests = [each.manifest for each in current]
        new = [path for path in paths if not self._earlier.has_landed(path, manifests)]
        yield from current
        if not self._keys.is_one_delivery:
            yield from self._land_each(new, manifests)
        elif new and current:
            raise DataError(
                f"{new[0]} came or changed after the date's delivery had landed: "
                "give --supersede to land the whole delivery anew"
            )
        elif new:
            self._check_whole(new)
            yield self._land(new)

    def _land_each(self, paths: Sequence[Path], current: Sequence[Manifest]) -> Iterator[Landed]:
        """One file's fault holds up only changes, which must stay in order."""
        failures: list[LzError] = []
        is_ordered = self._request.kind is FeedKind.DELTA
        for path in paths:
            try:
                self._earlier.check_unchanged(path, current)
                landed = self._land([path])
            except LzError as error:
                failures.append(error)
            else:
                yield landed
            if is_ordered and (failures or not landed.balanced):
                break
        if failures:
            worst = next((e for e in failures if not isinstance(e, NotReadyError)), failures[0])
            raise type(worst)("\n".join(map(str, failures)))
        self._drop.check_nothing_is_arriving()

    def _land(self, paths: Sequence[Path]) -> Landed:
        drop, keys = self._drop, self._keys
        drop.check_complete(paths)
        notes = () if keys.is_dated else self._earlier.check_replaced(paths)
        layouts = {path: self._layout(path) for path in paths}
        controls = {path: drop.control.of(path) for path in paths} if drop.control else {}
        landed = land_declared(
            self._workspace,
            layouts,
            keys.totals.declarations(),
            controls,
            self._request,
            self._run,
            drop,
            self._write_parts,
        )
        return replace(landed, notes=(*landed.notes, *notes))
