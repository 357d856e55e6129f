"""Rows that a source gives as typed batches, in pieces that are read and kept separately."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import pyarrow as pa

from landing_zone.attempt import Attempt, DigestsOf, PartReady, Staged, identity_of, keyed
from landing_zone.documents import FORMAT_VERSION, create_or_read, read_document
from landing_zone.file_delivery import printable_name
from landing_zone.formats.records import Records, Reject
from landing_zone.manifest import Manifest, SnapshotSource, schema_id
from landing_zone.parts import OpenPart, WrittenPart, thread_pool
from landing_zone.protection import Keyset
from landing_zone.request import Declared
from landing_zone.store import Store, StoredFile, file_fault
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError, LzError
from lz_core.progress import Progress
from lz_core.schema import Schema

RECORDS_IN_A_PIECE = 10**12
_BATCH_ROWS = 1 << 14

State = Mapping[str, str]


class _GivenUp(BaseException):
    """The signal that ends a source's reading: no error, so that no source retries."""


class RowSink:
    """The receiver of a piece's rows and rejects, which numbers them as they come."""

    def __init__(self, part: OpenPart, schema: Schema) -> None:
        self._part, self._schema = part, arrow_schema(schema)
        self._rejects: list[Reject] = []
        self.records = 0

    def add(self, batch: pa.RecordBatch) -> None:
        if sorted(batch.schema.names) != sorted(self._schema.names):
            raise LzError(f"a batch has the columns {batch.schema.names}, not {self._schema.names}")
        for wanted in self._schema:
            if (given := batch.schema.field(wanted.name).type) != wanted.type:
                raise LzError(f"column {wanted.name} came as {given}, not {wanted.type}")
        for start in range(0, batch.num_rows, _BATCH_ROWS):
            rows = batch.slice(start, _BATCH_ROWS).select(self._schema.names)
            numbers = pa.array(np.arange(rows.num_rows) + self.records + 1)
            self.add_records(Records(rows, numbers, ()))

    def add_records(self, records: Records) -> None:
        """For rows and rejects that have their numbers already."""
        if not self._part.takes_more():
            raise _GivenUp
        self.records += records.rows.num_rows + len(records.rejects)
        self._part.add(records)

    def reject(self, column: str | None, reason: str, raw: bytes) -> None:
        if not self._part.takes_more():
            raise _GivenUp
        self.records += 1
        self._rejects.append(Reject(self.records, None, None, column, reason, raw))
        if len(self._rejects) >= _BATCH_ROWS:
            self.flush()

    def flush(self) -> None:
        no_rows = pa.RecordBatch.from_pylist([], self._schema)
        self._part.add(Records(no_rows, pa.array([], pa.int64()), tuple(self._rejects)))
        self._rejects = []


@dataclass(frozen=True, slots=True)
class PieceEnd:
    """What is known only once a piece's rows are read."""

    declared: Declared | None = None
    state: State = field(default_factory=dict)
    attachment: bytes = b""  # state that is too large for the manifest


@dataclass(frozen=True, slots=True)
class Piece:
    name: str
    read: Callable[[RowSink], PieceEnd]


@dataclass(frozen=True, slots=True)
class Extract:
    name: str
    schema: Schema
    pieces: Sequence[Piece]
    identity: str | None = None  # None: its rows and state identify it
    resume: str | None = None  # pieces that a failed try with the same text finished are kept
    threads: int = 1
    evidence: Sequence[Path] = ()  # files to keep with it


@dataclass(frozen=True, slots=True)
class _Receipt:
    part: WrittenPart
    records: int
    declared: Declared | None
    state: State
    attachment: StoredFile | None
    format_version: int = FORMAT_VERSION


class ExtractDelivery:
    declared_schema: Schema | None = None

    def __init__(self, extract: Extract) -> None:
        self._extract, self.schema = extract, extract.schema
        self._pieces = extract.pieces or [Piece("", lambda sink: PieceEnd())]
        self.is_known_by_content = extract.identity is None
        names = (piece.name for piece in self._pieces)
        self.resume = None if extract.resume is None else identity_of(extract.resume, *names)

    def identities(
        self, earlier: Sequence[Manifest], keyset: Keyset | None, digests: DigestsOf
    ) -> set[str]:
        if self._extract.identity is None:
            return set()
        return {self._given_identity(key) for key in (keyset, None)}

    def is_read_as(self, manifest: Manifest) -> bool:
        return manifest.source_schema == self.schema

    def check_names(self, earlier: Schema | None) -> None:
        """A source states its names."""

    def stage(self, attempt: Attempt, progress: Progress, ready: PartReady) -> Staged:
        extract, receipts = self._extract, []
        with thread_pool(extract.threads) as pool:
            # A lone reader stays on the caller's thread, which may own its connection.
            each = pool.map if extract.threads > 1 else map
            for receipt in each(lambda n: self._receipt(attempt, n), range(len(self._pieces))):
                receipts.append(receipt)
                rejected = sum(each.part.rejected for each in receipts)
                has_more = len(receipts) < len(self._pieces) or receipt.part.stopped_early
                if stopped := has_more and attempt.destination.gives_up_at(rejected):
                    break
                if len(self._pieces) > 1:
                    progress(f"{extract.name}: {len(receipts)} of {len(self._pieces)} pieces read")
        sources = [
            SnapshotSource(
                f"{extract.name} {piece.name}".strip(), records_before=n * RECORDS_IN_A_PIECE
            )
            for n, piece in enumerate(self._pieces)
        ]
        sources += [
            SnapshotSource(printable_name(path), *attempt.keep(path, number))
            for number, path in enumerate(extract.evidence)
        ]
        declared = [receipt.declared for receipt in receipts if receipt.declared]
        staged = Staged(
            "",
            tuple(sources),
            [receipt.part for receipt in receipts],
            sum(receipt.records for receipt in receipts),
            (reduce(add, declared),) if len(declared) == len(receipts) else (),
            {name: value for receipt in receipts for name, value in receipt.state.items()},
            tuple(receipt.attachment for receipt in receipts if receipt.attachment),
            stopped,
        )
        if extract.identity is not None:
            return replace(staged, identity=self._given_identity(attempt.keyset))
        written, state = staged.reading.written, json.dumps(staged.state, sort_keys=True)
        figures = map(str, (staged.records, written.rows, written.checksum))
        return replace(staged, identity=identity_of(schema_id(self.schema), *figures, state))

    def _given_identity(self, keyset: Keyset | None) -> str:
        return keyed(identity_of("extract", self._extract.identity or ""), keyset)

    def _receipt(self, attempt: Attempt, number: int) -> _Receipt:
        if self.resume is None:
            return self._read(attempt, number)
        key = f"{attempt.folder}receipt-{number:06d}.json"
        if attempt.store.keys(key):
            return read_document(attempt.store, key, _Receipt)
        read = self._read(attempt, number)
        return read if read.part.stopped_early else create_or_read(attempt.store, key, read)

    def _read(self, attempt: Attempt, number: int) -> _Receipt:
        piece, to = self._pieces[number], attempt.destination
        with ExitStack() as files:
            name = piece.name or self._extract.name
            part = OpenPart(files, to, name, number * RECORDS_IN_A_PIECE)
            sink = RowSink(part, self.schema)
            end = PieceEnd()
            with suppress(_GivenUp):
                end = piece.read(sink)
            sink.flush()
            written = part.finish()
        if end.declared and to.protection:  # a sum can give a value away
            hidden = {name.lower() for name in to.protection.record.columns}
            sums = tuple(each for each in end.declared.sums if each[0].lower() not in hidden)
            end = replace(end, declared=replace(end.declared, sums=sums))
        attachment = attempt.attach(end.attachment) if end.attachment else None
        return _Receipt(written, sink.records, end.declared, dict(end.state), attachment)


def read_attachment(store: Store, manifest: Manifest) -> bytes:
    """What the pieces attached, joined in their order."""
    keyset = manifest.protected.open_keyset() if manifest.protected else None
    joined = bytearray()
    for file in manifest.attachments:
        if fault := file_fault(store, file):
            raise DataError(fault)
        with store.open(file.key) as stream:
            joined += keyset.decrypt(stream.read()) if keyset else stream.read()
    return bytes(joined)
