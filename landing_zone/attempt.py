"""One try at a snapshot: its files, which no reader sees until a manifest names them."""

from __future__ import annotations

import datetime as dt
import hashlib
import itertools
import re
import shutil
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from landing_zone.manifest import Manifest, Reading, SnapshotSource, partition, schema_id
from landing_zone.parts import Destination, WrittenPart
from landing_zone.protection import Keyset, Protection
from landing_zone.request import Declared
from landing_zone.store import (
    DigestingWriter,
    ObjectExistsError,
    Opener,
    Store,
    StoredFile,
    create_file,
    file_fault,
    sha256_of,
)
from lz_core.errors import LzError
from lz_core.progress import Progress
from lz_core.schema import Schema
from lz_core.totals import Totals

COPY_BYTES = 1 << 20
_PLAIN_SUFFIX = re.compile(r"\.[A-Za-z0-9]{1,7}")
_CLOSED = "closed"

PartReady = Callable[[StoredFile], None]
DigestsOf = Callable[[Manifest, SnapshotSource], set[str]]  # by which a landed file is known


@dataclass(frozen=True, slots=True)
class Staged:
    identity: str
    sources: tuple[SnapshotSource, ...]
    written: Sequence[WrittenPart]
    records: int  # counted apart from the writers, so that a lost part shows
    declared: tuple[Declared, ...] = ()  # learnt while reading
    state: Mapping[str, str] = field(default_factory=dict)
    attachments: tuple[StoredFile, ...] = ()
    stopped_early: bool = False

    @property
    def parts(self) -> tuple[StoredFile, ...]:
        return tuple(part.file for part in self.written)

    @property
    def rejects(self) -> tuple[StoredFile, ...]:
        return tuple(part.rejects for part in self.written if part.rejects)

    @property
    def reading(self) -> Reading:
        return Reading(
            sum(part.records for part in self.written) if self.stopped_early else self.records,
            sum(part.empty_rows for part in self.written),
            any(part.unreadable for part in self.written),
            sum((part.totals for part in self.written), Totals()),
            self.stopped_early,
        )


class Delivery(Protocol):
    """What a source hands over: files, or an extract."""

    schema: Schema
    declared_schema: Schema | None
    is_known_by_content: bool  # so only reading it tells whether it is a repeat

    @property
    def resume(self) -> str | None: ...

    def identities(
        self, earlier: Sequence[Manifest], keyset: Keyset | None, digests: DigestsOf
    ) -> set[str]:
        """What it would be known by, if that can be told without staging it."""

    def is_read_as(self, manifest: Manifest) -> bool: ...

    def check_names(self, earlier: Schema | None) -> None:
        """Refuse column names that were only presumed, if the feed's earlier ones belie them."""

    def stage(self, attempt: Attempt, progress: Progress, ready: PartReady) -> Staged:
        """It may tell of parts as they are stored, so that their check can begin."""


class Attempt:
    def __init__(
        self,
        store: Store,
        feed: str,
        business_date: dt.date,
        schema: Schema,
        protection: Protection | None = None,
        resume: str | None = None,
        most_rejects: int | None = None,
    ) -> None:
        """Attempts with the same `resume` share a folder, until one of them is discarded."""
        self.store, self._resumable = store, resume is not None
        self.keyset = protection.keyset if protection else None
        prefix = schema_id(protection.schema if protection else schema)
        for generation in itertools.count():
            shared = hashlib.sha256(f"{generation} {resume}".encode()).hexdigest()
            name = f"{prefix}-{(shared if self._resumable else uuid.uuid4().hex)[:12]}"
            self.folder = f"{partition(feed, business_date)}{name}/"
            if not (self._resumable and store.keys(self.folder + _CLOSED)):
                break
        self.snapshot = f"{feed}/{business_date}/{name}"
        self.destination = Destination(
            store, self.folder, self.snapshot, business_date, schema, protection, most_rejects
        )

    def keep(self, path: Path, number: int, opener: Opener | None = None) -> tuple[StoredFile, str]:
        """Store a file's bytes, encrypted if the feed is sensitive. Gives their digest too."""
        suffix = path.suffix.lower() if _PLAIN_SUFFIX.fullmatch(path.suffix) else ""
        name = f"raw{f'-{number + 1}' if number else ''}{suffix.replace('parquet', 'bin')}"
        key = self.folder + name + (".tink" if self.keyset else "")
        if self._resumable and key in self.store.keys(key):
            return self._kept_earlier(path, key)
        try:
            return self._copy(opener or (lambda: path.open("rb")), key)
        except ObjectExistsError:
            return self._kept_earlier(path, key)

    def _kept_earlier(self, path: Path, key: str) -> tuple[StoredFile, str]:
        with path.open("rb") as stream:
            kept = StoredFile(key, path.stat().st_size, sha256_of(stream))
        if file_fault(self.store, kept):
            self.discard()
            raise LzError(f"{path} changed during an earlier try: run the command again")
        return kept, kept.sha256

    def _copy(self, opener: Opener, key: str) -> tuple[StoredFile, str]:
        with opener() as stream, create_file(self.store, key) as copy:
            if self.keyset is None:
                shutil.copyfileobj(stream, copy, COPY_BYTES)
                return copy.stored, copy.stored.sha256
            with self.keyset.encrypting(copy) as sealed:
                plain = DigestingWriter(key, sealed)
                shutil.copyfileobj(stream, plain, COPY_BYTES)
        return copy.stored, keyed(plain.stored.sha256, self.keyset)

    def attach(self, data: bytes) -> StoredFile:
        with create_file(self.store, f"{self.folder}state-{uuid.uuid4().hex[:8]}.bin") as file:
            file.write(self.keyset.encrypt(data) if self.keyset else data)
        return file.stored

    def interrupt(self) -> None:
        if not self._resumable:
            self.discard()

    def discard(self) -> None:
        """Tidy up if that is allowed: an account that lands need not be able to delete."""
        with suppress(OSError, LzError):
            if self._resumable:
                with self.store.create(self.folder + _CLOSED):
                    return
            for key in self.store.keys(self.folder):
                self.store.delete(key)


def keyed(sha256: str, keyset: Keyset | None) -> str:
    """A plain digest would let someone test a guess at a short file's values."""
    return keyset.token(b"\xffdigest" + sha256.encode()) if keyset else sha256


def identity_of(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()
