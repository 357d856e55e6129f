"""A snapshot's raw bytes: reading them again, and the digests by which a file is known again.

Those of a sensitive feed are in clear only in memory. A digest does not depend on the file's name
or compression.
"""

from __future__ import annotations

import gzip
import io
import tempfile
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any, BinaryIO

from landing_zone.attempt import keyed
from landing_zone.manifest import Manifest, SnapshotSource
from landing_zone.protection import Keyset
from landing_zone.store import Opener, Store, StoredFile, file_fault, sha256_of
from lz_core.errors import DataError

SEGMENT_BYTES = 1 << 20


@contextmanager
def raw_bytes(store: Store, manifest: Manifest, file: StoredFile) -> Iterator[Opener]:
    if fault := file_fault(store, file):
        raise DataError(f"{manifest.snapshot} cannot be read again: {fault} in {store.uri('')}")
    if manifest.protected is None:
        yield partial(store.open, file.key)
        return
    keyset = manifest.protected.open_keyset()
    with tempfile.TemporaryFile() as scratch:
        with store.open(file.key) as stream:
            segments = _Segments(keyset.decrypting(stream), scratch, keyset)
        yield lambda: io.BufferedReader(_SegmentReader(segments))


class _Segments:
    """A copy in pieces that are encrypted one by one: readers seek, and Tink's streams cannot."""

    def __init__(self, clear: BinaryIO, scratch: IO[bytes], keyset: Keyset) -> None:
        self._scratch, self._keyset, self._lock = scratch, keyset, threading.Lock()
        self._bounds, self.size = [0], 0
        while segment := clear.read(SEGMENT_BYTES):
            self._bounds.append(self._bounds[-1] + scratch.write(keyset.encrypt(segment)))
            self.size += len(segment)

    def read(self, number: int) -> bytes:
        start, end = self._bounds[number : number + 2]
        with self._lock:
            self._scratch.seek(start)
            sealed = self._scratch.read(end - start)
        return self._keyset.decrypt(sealed)


class _SegmentReader(io.RawIOBase):
    def __init__(self, segments: _Segments) -> None:
        self._segments, self._position = segments, 0
        self._held = -1, b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(offset + (0, self._position, self._segments.size)[whence], 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._segments.size:
            return 0
        number, start = divmod(self._position, SEGMENT_BYTES)
        if self._held[0] != number:
            self._held = number, self._segments.read(number)
        data = memoryview(self._held[1])[start : start + len(buffer)]
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


def unpacked_digest(stream: BinaryIO) -> str | None:
    """The SHA-256 of what a gzip file holds. None for any other file."""
    with suppress(gzip.BadGzipFile, EOFError, zlib.error), gzip.GzipFile(fileobj=stream) as content:
        return sha256_of(content)
    return None


def file_digests(opener: Opener, keyset: Keyset | None) -> set[str]:
    """What a snapshot would have of it, from before or since its feed was protected."""
    with opener() as raw, opener() as packed:
        plain = set(filter(None, (sha256_of(raw), unpacked_digest(packed))))
    return plain | {keyed(digest, keyset) for digest in plain}


class LandedDigests:
    """The digests of landed files. The stores are where their raw bytes may be."""

    def __init__(self, stores: Sequence[Store]) -> None:
        self._stores, self._unpacked = stores, dict[SnapshotSource, str | None]()

    def of(self, manifest: Manifest, source: SnapshotSource) -> set[str]:
        if source.is_packed and source.unpacked is None:  # as in manifests of version 1
            if source not in self._unpacked:
                self._unpacked[source] = self._from_raw_bytes(manifest, source)
            return source.digests | set(filter(None, [self._unpacked[source]]))
        return source.digests

    def _from_raw_bytes(self, manifest: Manifest, source: SnapshotSource) -> str | None:
        for store in self._stores:
            if source.file and not file_fault(store, source.file):
                keyset = manifest.protected.open_keyset() if manifest.protected else None
                with store.open(source.file.key) as stream:
                    digest = unpacked_digest(keyset.decrypting(stream) if keyset else stream)
                return digest and keyed(digest, keyset)
        return None
