"""Files that make up one snapshot: keep their bytes, and turn their records into parts."""

from __future__ import annotations

import io
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event
from typing import BinaryIO, cast

from landing_zone.attempt import Attempt, DigestsOf, PartReady, Staged, identity_of, keyed
from landing_zone.formats.blocks import can_seek
from landing_zone.formats.column_names import listed
from landing_zone.formats.reading import RANGE_BYTES, resolve_layout, split_file
from landing_zone.formats.records import FileRange, Position
from landing_zone.manifest import Manifest, SnapshotSource
from landing_zone.parts import (
    MOST_THREADS,
    Destination,
    FileWork,
    PartJob,
    PartWriter,
    WrittenPart,
    thread_pool,
    write_part_from,
)
from landing_zone.protection import Keyset
from landing_zone.raw_bytes import file_digests, unpacked_digest
from landing_zone.store import Opener, Store, sha256_of
from lz_core.errors import DataError, LzError
from lz_core.layouts import PRESUMED, HeadedFormat, RecordLayout
from lz_core.progress import Progress, silent
from lz_core.schema import Column, Schema

# Enough ranges to keep the threads busy to the end, unless that makes them small.
FEWEST_RANGES = 24
SMALLEST_RANGE = 8 << 20
LONG_WORK_BYTES = 32 << 20
REPORT_EVERY_PARTS = 4
_ALLOCATOR_HINT_BYTES = 16 << 20
_PARTS_AHEAD = 2 * MOST_THREADS
_NOT_REACHED = 1 << 62  # the records before a file that reading stopped short of


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: Path
    layout: RecordLayout | None  # None: kept but not read, as a control file is
    opener: Opener | None = None  # for bytes that are not at `path`, which then only names them

    def open(self) -> BinaryIO:
        return self.opener() if self.opener else self.path.open("rb")


def digest_of(path: Path) -> str:
    with path.open("rb") as stream:
        return sha256_of(stream)


def printable_name(path: Path) -> str:
    return path.name.encode(errors="replace").decode()


@contextmanager
def naming(place: Path | str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"{place}: {error}") from None


class _ScanStoppedError(Exception):
    pass


class _Stoppable:
    """A stream whose reader gives up once `stop` is set."""

    def __init__(self, stream: BinaryIO, stop: Event) -> None:
        self._stream, self._stop, self.seek = stream, stop, stream.seek

    def read(self, size: int = -1) -> bytes:
        if self._stop.is_set():
            raise _ScanStoppedError
        return self._stream.read(size)


class _DataFile:
    def __init__(self, file: SourceFile, asked: RecordLayout) -> None:
        self.path, self.asked, self.open = file.path, asked, file.open
        if not file.opener and self.path.exists() and not self.path.is_file():
            raise LzError(f"{self.path} is not a regular file")
        self._version = None if file.opener else _version(self.path)
        with naming(self.path), self.open() as stream:
            self.size = stream.seek(0, io.SEEK_END)
            stream.seek(0)
            self.layout = resolve_layout(stream, asked, printable_name(self.path))
        self.records, self.records_before = 0, _NOT_REACHED

    def unpacked(self, keyset: Keyset | None) -> str | None:
        with self.open() as stream:
            digest = unpacked_digest(stream) if self.layout.gzip else None
        return digest and keyed(digest, keyset)

    def ranges(self, size: int) -> Iterator[FileRange]:
        """Counts the records as it goes. An empty file still gives a part, with the columns."""
        found = False
        with naming(self.path), self.open() as stream:
            for file_range in split_file(stream, self.layout, size):
                found, self.records = True, self.records + file_range.records
                yield file_range
        if not found:
            yield FileRange(Position(self.size), self.size, 0)

    def ranges_until(self, size: int, stop: Event) -> Iterator[FileRange]:
        """A file that cannot be divided is read while it is counted, so that both can stop."""
        if can_seek(self.layout):
            yield from self.ranges(size)
            return
        yield FileRange(Position(), None, 1)
        with naming(self.path), self.open() as stream:
            stoppable = cast("BinaryIO", _Stoppable(stream, stop))
            self.records = sum(each.records for each in split_file(stoppable, self.layout, size))

    def require_unchanged(self) -> None:
        if self._version and _version(self.path) != self._version:
            raise LzError(f"{self.path} changed while it was read: land it when it is complete")


class FileDelivery:
    is_known_by_content = False

    def __init__(self, files: Sequence[SourceFile], write_parts: PartWriter | None = None) -> None:
        self.files = [_DataFile(file, file.layout) for file in files if file.layout]
        if not self.files:
            raise LzError("there is no file to land")
        self._evidence = [file for file in files if file.layout is None]
        self._write_parts = write_parts
        self._size = sum(file.size for file in self.files)
        self.schema = _every_column(self.files)
        self.declared_schema = self.files[0].asked.schema

    @cached_property
    def resume(self) -> str | None:
        """Workers elsewhere can outlive this process, so a second try finds their folder."""
        if self._write_parts is None:
            return None
        files = (f"{printable_name(f.path)} {digest_of(f.path)} {f.layout!r}" for f in self.files)
        return identity_of(*files, *(digest_of(each.path) for each in self._evidence))

    def work(self, destination: Destination, keys: Sequence[str]) -> list[FileWork]:
        """For workers elsewhere, who find the files' bytes in the store under these keys."""
        return [
            FileWork(
                _job(destination, file, destination.store, key),
                tuple(file.ranges(self._range_bytes)),
            )
            for file, key in zip(self._numbered(), keys, strict=False)
        ]

    def identities(
        self, earlier: Sequence[Manifest], keyset: Keyset | None, digests: DigestsOf
    ) -> set[str]:
        """Reading the files an extra time is worth it only if their sizes may be familiar."""
        alike = [each for each in earlier if self._could_be(each.data_files)]
        own = [file_digests(file.open, keyset) for file in self.files] if alike else []
        return {
            each.identity
            for each in alike
            if _pair_off(own, [digests(each, source) for source in each.data_files])
        }

    def _could_be(self, sources: Sequence[SnapshotSource]) -> bool:
        if any(file.layout.gzip for file in self.files) or any(s.is_packed for s in sources):
            return len(sources) == len(self.files)
        return sorted(s.size for s in sources) == sorted(file.size for file in self.files)

    def is_read_as(self, manifest: Manifest) -> bool:
        theirs = {replace(s.layout, gzip=False) for s in manifest.sources if s.layout}
        return theirs == {replace(file.layout, gzip=False) for file in self.files}

    def check_names(self, earlier: Schema | None) -> None:
        known = earlier or self.files[0].layout.known_schema
        for file in self.files:
            form, names = file.asked.format, file.layout.known_schema.names
            is_presumed = isinstance(form, HeadedFormat) and form.header == PRESUMED
            if is_presumed and file.asked.schema is None and not any(map(known.find, names)):
                raise DataError(
                    f"the first line of {file.path.name} has none of the feed's column names "
                    f"({listed(known.names)}): give --no-header if the file has no header, or "
                    "--header if the columns have new names"
                )

    def stage(self, attempt: Attempt, progress: Progress, ready: PartReady) -> Staged:
        progress = progress if self._size > LONG_WORK_BYTES else silent
        every: list[_DataFile | SourceFile] = [*self.files, *self._evidence]
        progress(f"{every[0].path.name}: landing {self._size / 1e6:,.0f} MB")
        written, rows = [], 0
        # Once glibc has freed a block this large, it reuses smaller ones: half the page faults.
        bytes(_ALLOCATOR_HINT_BYTES)
        with thread_pool() as pool:
            keeping = [pool.submit(attempt.keep, f.path, n, f.open) for n, f in enumerate(every)]
            if self._write_parts:
                keys = [future.result()[0].key for future in keeping]
                parts = self._written_elsewhere(attempt.destination, keys, self._write_parts)
            else:
                parts = self._written_here(attempt.destination, pool)
            for part in parts:
                written.append(part)
                ready(part.file)
                rows += part.rows
                if len(written) % REPORT_EVERY_PARTS == 0:
                    progress(f"{every[0].path.name}: {rows:,} rows")
            kept = [future.result() for future in keeping]
            stopped = any(part.stopped_early for part in written)
            unpacked = list(
                pool.map(lambda f: None if stopped else f.unpacked(attempt.keyset), self.files)
            )
        sources = [
            SnapshotSource(printable_name(each.path), file, digest)
            for each, (file, digest) in zip(every, kept, strict=True)
        ]
        for number, file in enumerate(self.files):
            file.require_unchanged()  # so the parts follow from the bytes that are kept
            sources[number] = _described(sources[number], file, unpacked[number])
        data = sources[: len(self.files)]
        self._refuse_copies([source.unpacked or source.digest or "" for source in data])
        written.sort(key=lambda part: part.first_record)
        identity = identity_of("files", *sorted(source.digest or "" for source in data))
        records = sum(file.records for file in self.files)
        return Staged(identity, tuple(sources), written, records, stopped_early=stopped)

    def _written_here(self, to: Destination, pool: Executor) -> Iterator[WrittenPart]:
        """In order, up to the part with which the snapshot can no longer balance."""
        pending, rejected = deque[Future[WrittenPart]](), 0
        started = self._started(to, pool)
        while True:
            pending.extend(islice(started, _PARTS_AHEAD - len(pending)))
            if not pending:
                return
            part = pending.popleft().result()
            rejected += part.rejected
            if part.stopped_early or (pending and to.gives_up_at(rejected)):
                _withdraw(to.store, pending)
                yield replace(part, stopped_early=True)
                return
            yield part

    def _started(self, to: Destination, pool: Executor) -> Iterator[Future[WrittenPart]]:
        stop = Event()
        with suppress(_ScanStoppedError):
            for file in self._numbered():
                job = _job(to, file, to.store, "")
                for file_range in file.ranges_until(self._range_bytes, stop):
                    yield pool.submit(_write_here, file, job, file_range, stop)

    def _written_elsewhere(
        self, destination: Destination, keys: Sequence[str], write_parts: PartWriter
    ) -> Iterator[WrittenPart]:
        work = self.work(destination, keys)
        with naming(self.files[0].path) if len(work) == 1 else nullcontext():
            yield from write_parts(work)

    def _numbered(self) -> Iterator[_DataFile]:
        """Each file's records are counted before the next file is asked for."""
        before = 0
        for file in self.files:
            file.records_before = before
            yield file
            before += file.layout.first_record - 1 + file.records

    @property
    def _range_bytes(self) -> int:
        return min(RANGE_BYTES, max(SMALLEST_RANGE, self._size // FEWEST_RANGES))

    def _refuse_copies(self, digests: Sequence[str]) -> None:
        first: dict[str, _DataFile] = {}
        for file, digest in zip(self.files, digests, strict=True):
            if first.setdefault(digest, file) is not file and file.records:
                raise DataError(
                    f"{file.path} has the same content as {first[digest].path}, "
                    "so its rows would land twice: remove one of them"
                )


def _job(destination: Destination, file: _DataFile, store: Store, key: str) -> PartJob:
    name = printable_name(file.path)
    return PartJob(destination, store, key, name, file.layout, file.records_before)


def _write_here(file: _DataFile, job: PartJob, file_range: FileRange, stop: Event) -> WrittenPart:
    with naming(file.path), file.open() as stream:
        part = write_part_from(stream, job, file_range)
    if part.stopped_early:
        stop.set()
    return part


def _withdraw(store: Store, unwanted: Collection[Future[WrittenPart]]) -> None:
    for future in [each for each in unwanted if not each.cancel()]:
        with suppress(OSError, LzError):  # an account that lands need not be able to delete
            part = future.result()
            for file in filter(None, (part.file, part.rejects)):
                store.delete(file.key)


def _pair_off(own: Sequence[set[str]], theirs: Sequence[set[str]]) -> bool:
    return all(
        any(digests & other for other in others)
        for files, others in ((own, theirs), (theirs, own))
        for digests in files
    )


def _described(source: SnapshotSource, file: _DataFile, unpacked: str | None) -> SnapshotSource:
    return replace(
        source,
        size=file.size,
        layout=file.layout,
        asked=replace(file.asked, schema=None),
        records_before=file.records_before,
        unpacked=unpacked,
    )


def _version(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ino


def _every_column(files: Sequence[_DataFile]) -> Schema:
    """A column that some of the files lack is NULL in their rows."""
    found: dict[str, tuple[Column, Path]] = {}
    for file in files:
        for column in file.layout.known_schema.columns:
            first, path = found.setdefault(column.name.lower(), (column, file.path))
            if first.type != column.type:
                raise DataError(
                    f"{file.path}: column {column.name} is {column.type}, and in {path} it is "
                    f"{first.type}: declare its type in a schema"
                )
    schemas = [file.layout.known_schema for file in files]
    return Schema(
        tuple(
            column if all(s.find(column.name) for s in schemas) else replace(column, nullable=True)
            for column, _ in found.values()
        )
    )
