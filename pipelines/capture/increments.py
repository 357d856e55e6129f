"""Decide what an incremental capture reads, and which of those rows have landed already."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from landing_zone.extract import read_attachment
from landing_zone.history import History, newest_first
from landing_zone.manifest import Manifest, feed_dates
from landing_zone.parts import read_rows
from landing_zone.request import FeedKind, LandingRequest
from landing_zone.sources.database import Database
from landing_zone.sources.seen_rows import (
    SeenRows,
    digests,
    hash_digests,
    rows_with_hashes,
    shared_columns,
)
from landing_zone.sources.table_pieces import Start, landed_schema
from landing_zone.sources.tables import Selection, Span
from landing_zone.sources.watermark import Kept, Watermark
from landing_zone.store import Store
from lz_core.errors import DataError
from lz_core.schema import Column, Schema


class Increments:
    def __init__(self, store: Store, request: LandingRequest, table: Selection) -> None:
        self._store, self._request, self._table = store, request, table
        self._schema = landed_schema(table.schema)
        # To supersede a date is to capture all of its changes again.
        self._until = request.business_date - dt.timedelta(days=request.supersede)

    def start(self, database: Database, column: Column, rechecks: bool) -> Start:
        earlier = newest_first(self._store, self._request.feed, self._until)
        last = next((manifest for manifest in earlier if manifest.state), None)
        saved = Watermark.from_state(last.state, column) if last else None
        if last is None or saved is None:
            return self._whole_table(
                column, f"The watermark is now {column.name}" if last else None
            )
        if last.snapshot in History.read(self._store, last.feed, last.business_date).purged:
            return self._whole_table(column, f"The capture of {last.business_date} is purged")
        if rechecks and saved.kept is Kept.WINDOW and not saved.known_by:
            return self._whole_table(column, "Old rows have not been rechecked so far")
        columns = shared_columns(last.source_schema, self._schema)
        is_delta = self._request.kind is FeedKind.DELTA
        if len(columns) < len(last.source_schema.columns) and (rechecks or not is_delta):
            return self._whole_table(column, "A column is gone, or has another type")
        if is_delta and not len(columns) == len(last.source_schema.names) == len(
            self._schema.names
        ):
            if rechecks:  # old rows may have values in it
                return self._whole_table(column, "A column is new")
            return Start(saved, spans=saved.unsettled)
        kept = read_attachment(self._store, last)
        rows = None if saved.kept is Kept.WINDOW else saved.kept.rows(kept)
        seen = SeenRows(kept if rows is None else rows["row"].tobytes(), columns)
        start = Start(saved, seen, before=rows if columns == self._schema.names else None)
        if not rechecks or saved.start is None:
            return replace(start, spans=saved.unsettled)
        if saved.known_by:
            return self._from_keys_alone(start, kept)
        if saved.kept is not Kept.HASHES or start.before is None:
            return start
        return self._rechecked(start, database, start.before)

    def _rechecked(self, start: Start, database: Database, kept: NDArray[np.void]) -> Start:
        """Read only the window, if the source's hashes show nothing new below it.

        They never decide what lands: a wider type or another setting may change them all.
        """
        saved, table, row_hash = start.watermark, self._table, self._table.row_hash
        if not row_hash:
            return start
        plain = (c for c in table.schema.columns if c.name not in row_hash.columns)
        columns = Schema(tuple(plain) or (saved.column,))
        below = replace(table, columns=columns, spans=(Span(saved.column, high=saved.start),))
        with database.cut(below) as cut:
            found = [hash_digests(typed, row_hash) for typed in cut.batches]
        unread = rows_with_hashes(kept, np.concatenate([kept["hash"][:0], *found]))
        if unread is None:
            return start
        return replace(start, spans=saved.unsettled, unread=unread.tobytes())

    def _from_keys_alone(self, start: Start, kept: bytes) -> Start:
        """lz 0.1 knew a settled row by its key and watermark. The snapshots tell the rest."""
        known_by, manifests = start.watermark.known_by, self.visible
        columns = self._comparable(manifests)
        unmatched, newest = SeenRows(kept, known_by), bytearray()
        for manifest in reversed(manifests) if set(known_by) <= set(columns) else ():
            for rows in self._landed_rows(manifest, columns):
                newest += digests(rows.filter(unmatched.claim(rows))).tobytes()
        note = (
            "From now on the recheck holds whole rows. It could not do so for old values that "
            "are purged, sensitive or in a later column, which are taken as unchanged."
        )
        is_whole = len(columns) == len(self._schema.names) and self._is_all_there()
        settled = SeenRows(bytes(newest), columns), unmatched
        return replace(start, settled=settled, note=None if is_whole else note)

    def _whole_table(self, column: Column, cause: str | None) -> Start:
        """A delta may repeat a row, and an additive feed may not."""
        is_additive = self._request.kind is FeedKind.ADDITIVE
        seen = (
            self._all_landed(cause or "The feed has no watermark yet")
            if is_additive
            else SeenRows()
        )
        return Start(
            Watermark(column), seen, note=cause and f"{cause}, so the whole table was read."
        )

    def _all_landed(self, cause: str) -> SeenRows:
        feed, manifests = self._request.feed, self.visible
        columns = self._comparable(manifests)
        if not columns or not self._is_all_there():
            raise DataError(
                f"{cause}, and the rows that have landed cannot be told from the rest, as some are "
                f"purged or protected: make {feed} `kind: delta`, which lands the whole table again"
            )
        seen = bytearray()
        for manifest in manifests:
            for rows in self._landed_rows(manifest, columns):
                seen += digests(rows).tobytes()
        return SeenRows(bytes(seen), columns)

    @cached_property
    def _histories(self) -> list[History]:
        store, feed = self._store, self._request.feed
        days = (day for day in feed_dates(store, feed) if day <= self._until)
        return [History.read(store, feed, day) for day in days]

    @property
    def visible(self) -> list[Manifest]:
        return [manifest for history in self._histories for manifest in history.visible]

    def _is_all_there(self) -> bool:
        return all(history.visible == history.current for history in self._histories)

    def _landed_rows(self, manifest: Manifest, columns: list[str]) -> Iterator[pa.RecordBatch]:
        names = [column.name for name in columns if (column := manifest.schema.find(name))]
        for rows in read_rows(self._store, manifest, names):
            yield rows.select(names).rename_columns(columns)

    def _comparable(self, manifests: list[Manifest]) -> list[str]:
        """The columns that every snapshot holds in clear, if they tell one row from another."""
        names = set(self._schema.names)
        for manifest in manifests:
            names &= set(shared_columns(manifest.source_schema, self._schema))
        hidden = {n.lower() for m in manifests if m.protected for n in m.protected.columns}
        keys = {key.lower() for key in self._request.keys}
        if hidden and (not keys or keys & hidden):
            return []
        return sorted(name for name in names if name.lower() not in hidden)
