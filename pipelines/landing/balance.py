"""Carry a snapshot's files to the independent check, and its result to the ledger."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace

from balance_control.balance import Balance, count_parquet, measure_parquet
from balance_control.events import Process, ProcessKind, Status
from landing_zone.history import Tombstone
from landing_zone.manifest import Committed, Manifest, Reading
from landing_zone.parts import thread_pool
from landing_zone.request import Controls
from landing_zone.store import Store, StoredFile
from lz_core.schema import Schema
from lz_core.totals import Totals


class PartCheck:
    """The check of parts, which runs while others are being written to keep every core in use."""

    def __init__(self, store: Store, schema: Schema, also_sum: Collection[str]) -> None:
        self._store, self._schema, self._also_sum = store, schema, also_sum
        self._started: dict[StoredFile, Future[Totals]] = {}

    def start(self, pool: Executor, part: StoredFile) -> None:
        self._started[part] = pool.submit(self._measure, part)

    def totals(self, parts: Sequence[StoredFile]) -> Totals:
        def measured(part: StoredFile) -> Totals:
            started = self._started.get(part)
            return started.result() if started and not started.cancel() else self._measure(part)

        with thread_pool() as pool:
            totals = sum(pool.map(measured, parts), Totals())
        return replace(totals, sums={name: s for name, s in totals.sums.items() if not s.is_nan()})

    def _measure(self, part: StoredFile) -> Totals:
        with self._store.open(part.key) as stream:
            return measure_parquet(stream, self._schema, self._also_sum)


def measure_parts(
    store: Store, parts: Sequence[StoredFile], schema: Schema, also_sum: Collection[str]
) -> Totals:
    return PartCheck(store, schema, also_sum).totals(parts)


def count_rejects(store: Store, files: Sequence[StoredFile]) -> int:
    count = 0
    for file in files:
        with store.open(file.key) as stream:
            count += count_parquet(stream)
    return count


def balance(stored: Totals, rejected: int, reading: Reading, controls: Controls) -> Balance:
    declared = () if reading.stopped_early else controls.declared  # they speak of every record
    return Balance(
        stored=stored,
        rejected=rejected,
        read=reading.records - reading.empty_rows,
        empty_rows=reading.empty_rows,
        written=reading.written,
        unreadable=reading.unreadable,
        max_rejects=controls.max_rejects,
        declared_rows=[(d.by, d.rows) for d in declared if d.rows is not None],
        declared_sums=[(d.by, *named_sum) for d in declared for named_sum in d.sums],
    )


def status_of(manifest: Manifest) -> Status:
    return Status.BALANCED if manifest.balanced else Status.OUT_OF_BALANCE


def ledger_process(committed: Committed) -> Process:
    """The ledger's event for a manifest. Its id holds the manifest's digest, and so seals it."""
    manifest = committed.manifest
    checked = balance(manifest.totals, manifest.rejected, manifest.reading, manifest.controls)
    return Process(
        process_id=f"landing-{committed.sha256}",
        kind=ProcessKind.LANDING,
        name=manifest.feed,
        status=status_of(manifest),
        started_at=manifest.started_at,
        ended_at=manifest.ended_at,
        business_date=manifest.business_date,
        snapshot=manifest.snapshot,
        supersedes=manifest.supersedes,
        message="; ".join(manifest.faults or _remarks(manifest)) or None,
        totals=checked.control_totals,
    )


def _remarks(manifest: Manifest) -> Iterator[str]:
    if manifest.replays:
        yield f"replays {manifest.replays}"
    if manifest.recycles:
        yield f"recycles rejects of {manifest.recycles}"
    yield from map(str, manifest.drift)


def purge_process(tombstone: Tombstone) -> Process:
    """The ledger's event for a tombstone, which hides its snapshots."""
    return Process(
        process_id=f"purge-{tombstone.key}",
        kind=ProcessKind.RETENTION,
        name=tombstone.feed,
        status=Status.SUCCEEDED,
        started_at=tombstone.purged_at,
        ended_at=tombstone.purged_at,
        business_date=tombstone.business_date,
        supersedes=tombstone.snapshots,
        message=f"archived to {tombstone.archive} and purged" if tombstone.archive else "purged",
    )
