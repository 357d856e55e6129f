"""Objects of a store, with the size and digest that prove them unchanged."""

from __future__ import annotations

import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO

from landing_zone.store import ObjectMissingError, Store

Opener = Callable[[], BinaryIO]  # gives a new, seekable stream of the same bytes each time


@dataclass(frozen=True, slots=True)
class StoredFile:
    key: str
    size: int
    sha256: str


class DigestingWriter(io.RawIOBase):
    def __init__(self, key: str, stream: BinaryIO) -> None:
        self._key, self._stream = key, stream
        self._digest, self._size = hashlib.sha256(), 0

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._digest.update(data)
        self._stream.write(data)
        self._size += len(data)
        return len(data)

    def tell(self) -> int:
        return self._size

    @property
    def stored(self) -> StoredFile:
        return StoredFile(self._key, self._size, self._digest.hexdigest())


@contextmanager
def create_file(store: Store, key: str) -> Iterator[DigestingWriter]:
    with store.create(key) as stream:
        yield DigestingWriter(key, stream)


def sha256_of(stream: Any) -> str:
    return hashlib.file_digest(stream, "sha256").hexdigest()


def file_fault(store: Store, file: StoredFile) -> str | None:
    """What is wrong with the stored object, if it is not the one that was written."""
    try:
        with store.open(file.key) as stream:
            return None if sha256_of(stream) == file.sha256 else f"{file.key} is altered"
    except ObjectMissingError as error:
        return str(error)
