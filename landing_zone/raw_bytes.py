"""Read a snapshot's raw bytes again. Those of a sensitive feed are in clear only in memory."""

from __future__ import annotations

import io
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, BinaryIO

from landing_zone.keyset import Keyset
from landing_zone.manifest import Manifest
from landing_zone.store import Store
from landing_zone.stored_files import Opener, StoredFile, file_fault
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
