"""Turn records into a Parquet part and a file of its rejects, and read parts back."""

from __future__ import annotations

import datetime as dt
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from landing_zone.formats.reading import read_records
from landing_zone.formats.records import FileRange, Records, Reject
from landing_zone.manifest import Manifest
from landing_zone.protection import Keyset, Protection
from landing_zone.store import Store, StoredFile, create_file
from lz_core.arrow_types import arrow_schema
from lz_core.layouts import RecordLayout
from lz_core.row_encoding import checksum
from lz_core.schema import Column, Schema
from lz_core.totals import Totals
from lz_core.types import TEXT, ColumnType, TypeKind

ROW_GROUP_BYTES = 16 << 20
_SAMPLE_ROWS = 8192
AUDIT_COLUMNS = (
    Column("lz_snapshot", TEXT),
    Column("lz_business_date", ColumnType(TypeKind.DATE)),
    Column("lz_record", ColumnType(TypeKind.BIGINT)),
)
# Each holds a row group in memory, and Python's share of the work does not spread further.
MOST_THREADS = 4
WITHHELD = "the reason is encrypted; `lz rejects show --reveal` gives it"
REJECT_SCHEMA = pa.schema(
    {
        "record": pa.int64(),
        "line": pa.int64(),
        "offset": pa.int64(),
        "column": pa.string(),
        "reason": pa.string(),
        "raw": pa.binary(),
        "ends_reading": pa.bool_(),
        "source": pa.string(),
        "lz_record": pa.int64(),
        "sealed_reason": pa.binary(),
    }
)


class ParquetFile:
    """A Parquet object, written in bounded memory. It appears when `files` closes well."""

    def __init__(self, files: ExitStack, store: Store, key: str, schema: pa.Schema) -> None:
        self._files, self._schema = files, schema
        self._sink = files.enter_context(create_file(store, key))
        self._writer: pq.ParquetWriter | None = None
        self._batches: list[pa.RecordBatch] = []
        self._bytes = 0

    def add(self, batch: pa.RecordBatch) -> None:
        self._batches.append(batch)
        self._bytes += batch.get_total_buffer_size()
        if self._bytes >= ROW_GROUP_BYTES:
            self._flush()

    def finish(self) -> StoredFile:
        self._flush().close()
        return self._sink.stored

    def _flush(self) -> pq.ParquetWriter:
        table = pa.Table.from_batches(self._batches, self._schema)
        self._batches, self._bytes = [], 0
        if self._writer is None:
            self._writer = self._files.enter_context(self._open(table.slice(0, _SAMPLE_ROWS)))
        if table.num_rows:
            self._writer.write_table(table)
        return self._writer

    def _open(self, sample: pa.Table) -> pq.ParquetWriter:
        # Building dictionaries that then overflow costs two fifths of the writing time.
        repeating = [n for n in sample.column_names if 2 * len(sample[n].unique()) <= len(sample)]
        return pq.ParquetWriter(
            self._sink,
            self._schema,
            use_dictionary=repeating,
            write_statistics=[field.name for field in self._schema if field.type != pa.string()],
            store_decimal_as_integer=True,
            store_schema=False,
            write_batch_size=8192,
        )


@dataclass(frozen=True, slots=True)
class Destination:
    """Where a snapshot's parts go, and what they hold."""

    store: Store
    folder: str
    snapshot: str
    business_date: dt.date
    source_schema: Schema
    protection: Protection | None
    most_rejects: int | None = None  # once there are more, reading stops

    @property
    def schema(self) -> Schema:
        return self.protection.schema if self.protection else self.source_schema

    def gives_up_at(self, rejected: int) -> bool:
        return self.most_rejects is not None and rejected > self.most_rejects


@dataclass(frozen=True, slots=True)
class PartJob:
    destination: Destination
    source_store: Store
    source: str  # the key of the raw bytes
    name: str
    layout: RecordLayout
    records_before: int  # in the snapshot's earlier files


@dataclass(frozen=True, slots=True)
class WrittenPart:
    first_record: int  # in the whole snapshot
    file: StoredFile
    rejects: StoredFile | None
    totals: Totals
    rejected: int
    empty_rows: int
    unreadable: bool
    stopped_early: bool = False

    @property
    def rows(self) -> int:
        return self.totals.rows

    @property
    def records(self) -> int:
        return self.rows + self.rejected + self.empty_rows


@dataclass(frozen=True, slots=True)
class FileWork:
    job: PartJob
    ranges: tuple[FileRange, ...]


PartWriter = Callable[[Sequence[FileWork]], Iterable[WrittenPart]]


class OpenPart:
    """A part being written under new names, so that no retry clashes. `files` commits it."""

    def __init__(
        self, files: ExitStack, to: Destination, source: str, records_before: int, first: int = 1
    ) -> None:
        self._files, self._to, self._source = files, to, source
        self._before, self._first = records_before, records_before + first
        self._name = f"{self._first:012d}-{uuid.uuid4().hex[:8]}.parquet"
        self._source_schema = arrow_schema(to.source_schema)
        schema = arrow_schema(Schema((*to.schema.columns, *AUDIT_COLUMNS)))
        snapshot = pa.field(AUDIT_COLUMNS[0].name, pa.dictionary(pa.int8(), pa.string()))
        self._schema = schema.set(schema.get_field_index(snapshot.name), snapshot)
        self._rows = ParquetFile(files, to.store, f"{to.folder}part-{self._name}", self._schema)
        self._rejects: ParquetFile | None = None
        self._totals, self._rejected, self._empty_rows, self._unreadable = Totals(), 0, 0, False
        self._stopped_early = False

    def takes_more(self) -> bool:
        """To be asked when there are more records. The first are always taken."""
        has_begun = bool(self._totals.rows or self._rejected)
        self._stopped_early = has_begun and self._to.gives_up_at(self._rejected)
        return not self._stopped_early

    def add(self, records: Records) -> None:
        to, rows = self._to, self._with_every_column(records.rows)
        rows = to.protection.apply(rows) if to.protection else rows
        self._rows.add(self._with_audit_columns(rows, records.numbers))
        self._totals += Totals(rows.num_rows, checksum(rows))
        self._empty_rows += records.empty_rows
        if records.rejects:
            key = f"{to.folder}rejects-{self._name}"
            keyset = to.protection.keyset if to.protection else None
            self._rejects = self._rejects or ParquetFile(self._files, to.store, key, REJECT_SCHEMA)
            self._rejects.add(reject_batch(records.rejects, self._source, self._before, keyset))
            self._rejected += len(records.rejects)
            self._unreadable = records.rejects[-1].ends_reading

    def finish(self) -> WrittenPart:
        return WrittenPart(
            self._first,
            self._rows.finish(),
            self._rejects.finish() if self._rejects else None,
            self._totals,
            self._rejected,
            self._empty_rows,
            self._unreadable,
            self._stopped_early,
        )

    def _with_every_column(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """The files of one snapshot may differ in the order and number of their columns."""
        if rows.schema.names == self._source_schema.names:
            return rows
        given = dict(zip(map(str.lower, rows.schema.names), rows.columns, strict=True))
        columns = [
            given.get(field.name.lower(), pa.nulls(rows.num_rows, field.type))
            for field in self._source_schema
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self._source_schema)

    def _with_audit_columns(self, rows: pa.RecordBatch, numbers: pa.Array) -> pa.RecordBatch:
        count = rows.num_rows
        audit = [
            pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [self._to.snapshot]),
            pa.repeat(self._to.business_date, count),
            pa.array(numbers.to_numpy() + self._before),
        ]
        return pa.RecordBatch.from_arrays([*rows.columns, *audit], schema=self._schema)


@contextmanager
def thread_pool(threads: int | None = None) -> Iterator[ThreadPoolExecutor]:
    """A spare thread uses a core while another waits for Python's lock or for the disk.

    After a failure, work that has not started is dropped.
    """
    pool = ThreadPoolExecutor(threads or min(pa.cpu_count() + 1, MOST_THREADS))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def write_part(job: PartJob, file_range: FileRange) -> WrittenPart:
    with job.source_store.open(job.source) as stream:
        return write_part_from(stream, job, file_range)


def write_part_from(stream: BinaryIO, job: PartJob, file_range: FileRange) -> WrittenPart:
    with ExitStack() as files:
        first = file_range.start.record
        part = OpenPart(files, job.destination, job.name, job.records_before, first)
        for records in read_records(stream, job.layout, file_range):
            if not part.takes_more():
                break
            part.add(records)
        return part.finish()


def read_rows(
    store: Store, manifest: Manifest, columns: Sequence[str] | None = None
) -> Iterator[pa.RecordBatch]:
    """By default the feed's own columns."""
    for part in manifest.parts:
        with store.open(part.key) as stream:
            yield from pq.ParquetFile(stream).iter_batches(columns=columns or manifest.schema.names)


@dataclass(frozen=True, slots=True, kw_only=True)
class KeptReject(Reject):
    source: str  # the name of its file or piece
    lz_record: int  # its number in the whole snapshot

    def to_json(self) -> dict[str, object]:
        return {
            "line": self.line,
            "column": self.column,
            "reason": self.reason,
            "record": self.record,
            "offset": self.offset,
            "source": self.source,
            "lz_record": self.lz_record,
        }


def reject_batch(
    rejects: Sequence[Reject], source: str, records_before: int, keyset: Keyset | None
) -> pa.RecordBatch:
    """Any reason may quote a sensitive value, since a malformed record shifts its fields."""
    rows = [
        {
            "record": reject.record,
            "line": reject.line,
            "offset": reject.offset,
            "column": reject.column,
            "reason": WITHHELD if keyset else reject.reason,
            "raw": keyset.encrypt(reject.raw) if keyset else reject.raw,
            "ends_reading": reject.ends_reading,
            "source": source,
            "lz_record": records_before + reject.record,
            "sealed_reason": keyset and keyset.encrypt(reject.reason.encode()),
        }
        for reject in rejects
    ]
    return pa.RecordBatch.from_pylist(rows, REJECT_SCHEMA)


def read_rejects(
    store: Store, files: Iterable[StoredFile], keyset: Keyset | None = None
) -> Iterator[KeptReject]:
    """Without the keyset, an encrypted reject has its place but no reason or bytes."""
    for file in files:
        with store.open(file.key) as stream:
            for batch in pq.ParquetFile(stream).iter_batches(batch_size=1024):
                for values in batch.to_pylist():
                    sealed = values.pop("sealed_reason")
                    if sealed and keyset:
                        values["reason"] = keyset.decrypt(sealed).decode()
                        values["raw"] = keyset.decrypt(values["raw"])
                    elif sealed:
                        values["raw"] = b""
                    yield KeptReject(**values)
