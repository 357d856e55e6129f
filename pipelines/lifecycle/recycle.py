"""Land corrected rejects as a snapshot that is linked to the one that rejected them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from balance_control.events import Run
from landing_zone.corrections import CorrectionsFile
from landing_zone.extract import Extract, Piece, PieceEnd, RowSink
from landing_zone.file_delivery import naming, printable_name
from landing_zone.formats.reading import Fault, sorted_out
from landing_zone.formats.records import Records, Reject
from landing_zone.request import Controls
from landing_zone.store import sha256_of
from lz_core.errors import DataError, LzError
from pipelines.landing.contract import contract_of
from pipelines.landing.land import land_extract
from pipelines.landing.landed import Landed
from pipelines.lifecycle.rejects import SnapshotRejects, rejects_of
from pipelines.lifecycle.replay import request_like
from pipelines.workspace import Workspace


def recycle(
    workspace: Workspace,
    file: CorrectionsFile,
    max_rejects: int = 0,
) -> Landed:
    """Each row keeps its record's number, so no reject can be recycled twice."""
    path = file.path
    with naming(path):
        found = rejects_of(workspace, file.snapshot())
    parent = found.manifest
    if not parent.balanced:
        limit = "N" if parent.reading.stopped_early else parent.rejected
        raise LzError(
            f"{parent.snapshot} is out of balance, so corrections would have no rows to join: land "
            f"a corrected file, or allow its rejects with `lz replay {parent.snapshot} "
            f"--max-rejects {limit}` and export them again"
        )
    if parent not in found.history.visible:
        raise LzError(f"{parent.snapshot} is superseded: export its successor's rejects")
    if parent.recycles:
        raise LzError(f"these are corrections already: export the rejects of {parent.recycles}")
    with path.open("rb") as stream:
        identity = f"{parent.snapshot} {sha256_of(stream)}"
    reader = _Corrections(file, found)
    extract = Extract(
        printable_name(path),
        parent.source_schema,
        [Piece("", reader.read)],
        identity,
        evidence=[path],
    )
    policy = contract_of(workspace, parent.feed).policies.policy
    marked = tuple(each for each in policy.sensitive if parent.schema.find(each[0]))
    request = replace(
        request_like(parent, replace(policy, sensitive=marked)),
        controls=Controls(max_rejects),
        recycles=parent.snapshot,
        recycled_before=tuple(each.snapshot for each in found.corrections),
    )
    landed = land_extract(workspace, extract, request, Run("recycle", parent.business_date))
    return replace(landed, notes=(*landed.notes, *reader.notes))


class _Corrections:
    def __init__(self, file: CorrectionsFile, found: SnapshotRejects) -> None:
        self._file, self._parent = file, found.manifest
        self._open = {reject.lz_record for reject in found.still_open()}
        self._recycled = found.recycled_records()
        self._seen: set[int] = set()
        self._repeated = self._empty = 0

    @property
    def notes(self) -> list[str]:
        passed = {"recycled before, which stay as they were": self._repeated, "empty": self._empty}
        return [f"Rows passed over as {why}: {count:,}." for why, count in passed.items() if count]

    def read(self, sink: RowSink) -> PieceEnd:
        with naming(self._file.path):
            for records in self._file.read(self._parent.source_schema):
                sink.add_records(self._typed(records.rows))
            if not sink.records:
                raise DataError("no row is a new correction: each is empty or was recycled before")
        return PieceEnd()

    def _typed(self, cells: pa.RecordBatch) -> Records:
        schema = self._parent.source_schema
        numbers = np.array(list(map(self._number, cells["lz_record"].to_pylist())), np.int64)
        filled = np.any([np.asarray(cells[name].is_valid()) for name in schema.names], axis=0)
        is_open = np.isin(numbers, list(self._open))
        self._repeated += int((~is_open).sum())
        self._empty += int((is_open & ~filled).sum())
        cells = cells.filter(pa.array(is_open & filled))
        casts = (self._file.cast(cells[c.name], c, self._parent) for c in schema.columns)

        def reject(number: int, fault: Fault) -> Reject:
            return Reject(number, None, None, *fault, b"")

        return sorted_out(schema, casts, numbers[is_open & filled], reject)

    def _number(self, cell: str | None) -> int:
        text = (cell or "").strip().removesuffix(".0")
        number = int(text) if text.isdecimal() and len(text) < 19 else -1
        if number not in self._open and number not in self._recycled:
            raise DataError(f"lz_record {text!r} is not a reject of {self._parent.snapshot}")
        if number in self._seen:
            raise DataError(f"lz_record {number} is in two rows")
        self._seen.add(number)
        return number
