"""Notice that an additive capture would land a row beside its earlier version."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.extract import read_attachment
from landing_zone.manifest import Manifest
from landing_zone.parts import read_rows
from landing_zone.sources.database import Database
from landing_zone.sources.seen_rows import REJECTED, SeenRows, row_texts
from landing_zone.sources.table_pieces import Increment
from landing_zone.sources.tables import Selection
from landing_zone.sources.watermark import Kept
from landing_zone.store import Store
from lz_core.names import column_name
from lz_core.schema import Column, Schema
from lz_core.wording import counted
from pipelines.capture.increments import Increments

_ADVICE = (
    "an additive feed would hold both versions: make the feed `kind: delta`, or leave out of "
    "`columns` any that changes"
)


@dataclass(frozen=True, slots=True)
class ChangedRows:
    store: Store
    increments: Increments
    database: Database
    table: Selection  # of the rows that the capture reads
    increment: Increment

    @property
    def watermark(self) -> Column:
        return self.increment.watermark.column

    def faults(self, draft: Manifest) -> list[str]:
        is_first = not self.increments.visible and self.increment.start.before is None
        if is_first or not draft.totals.rows:
            return []
        if draft.keys:
            again = self._landed_like(self._stored(draft, draft.keys), draft.keys)
            if not (rows := len(again) or self._vanished(draft)):
                return []
            earlier = f"{counted(rows, 'row')} that landed before"
            return [f"the key of {earlier} has come again, and {_ADVICE}"]
        if not (rows := self._replaced(draft) or self._vanished(draft)):
            return []
        return [
            f"{counted(rows, 'row')} that landed before changed, or went as others came. "
            f"A `key` would tell which, and {_ADVICE}"
        ]

    def _vanished(self, draft: Manifest) -> int:
        """How many of the last capture's rows are gone, and may have come back changed.

        It needs no earlier snapshot's rows, which may be purged.
        """
        before, kept = self.increment.start.before, self.increment.watermark.kept
        if before is None or kept is Kept.WINDOW:
            return 0
        now = kept.rows(read_attachment(self.store, draft))
        before, now = (rows[rows["mark"] != REJECTED] for rows in (before, now))
        stays = SeenRows(now["row"].tobytes()).claim_digests(before["row"])
        gone = before[~stays]
        new = now[~SeenRows(before["row"].tobytes()).claim_digests(now["row"])]
        if draft.keys:
            return int(np.isin(gone["key"], new["key"]).sum())
        # A source that purges takes its oldest rows.
        oldest = before["mark"][stays].min(initial=np.inf)
        return int(((gone["mark"] > oldest) | np.isin(gone["mark"], new["mark"])).sum())

    def _replaced(self, draft: Manifest) -> int:
        """How many more rows the feed would have than the source, at the new rows' watermarks."""
        names = [column_name(self.watermark.name)]
        new = self._stored(draft, names)
        tied = self._landed_like(new, names)
        if not len(tied):
            return 0
        marks = replace(self.table, columns=Schema((self.watermark,)), row_hash=None)
        with self.database.cut(marks) as cut:
            present = _among(_texts(typed.rows for typed in cut.batches), tied)
        return max(0, len(tied) + len(_among(new, tied)) - len(present))

    def _landed_like(self, new: pa.ChunkedArray, names: Sequence[str]) -> pa.ChunkedArray:
        alike = (_among(self._stored(each, names), new) for each in self.increments.visible)
        return pa.chunked_array([c for each in alike for c in each.chunks], pa.large_binary())

    def _stored(self, manifest: Manifest, names: Sequence[str]) -> pa.ChunkedArray:
        own = [column.name for name in names if (column := manifest.schema.find(name))]
        batches = read_rows(self.store, manifest, own)
        return _texts((rows.select(own) for rows in batches) if len(own) == len(names) else ())


def _texts(batches: Iterable[pa.RecordBatch]) -> pa.ChunkedArray:
    named = (rows.rename_columns(list(map(str, range(rows.num_columns)))) for rows in batches)
    return pa.chunked_array([row_texts(rows) for rows in named], pa.large_binary())


def _among(values: pa.ChunkedArray, wanted: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.filter(pc.is_in(values, wanted)) if len(values) else values
