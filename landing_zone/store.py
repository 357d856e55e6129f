"""The store of snapshots: objects that are created whole and never changed, and their digests."""

from __future__ import annotations

import datetime as dt
import hashlib
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, BinaryIO, Protocol

from lz_core.errors import DataError, LzError

Opener = Callable[[], BinaryIO]  # gives a new, seekable stream of the same bytes each time


class ObjectExistsError(LzError):
    """A key that another writer created first."""


class ObjectMissingError(DataError):
    pass


@dataclass(frozen=True, slots=True)
class Listed:
    key: str
    size: int
    written_at: dt.datetime


class Store(Protocol):
    """An object store whose keys are paths with `/`. It can be pickled, for workers elsewhere."""

    def create(self, key: str) -> AbstractContextManager[BinaryIO]:
        """Write an object. It appears, whole and durable, only if the block ends without error.

        Raises ObjectExistsError, at the latest when the block ends, if the key is taken.
        """

    def open(self, key: str) -> BinaryIO:
        """A seekable stream. Raises ObjectMissingError."""

    def keys(self, prefix: str = "") -> list[str]:
        """The keys that start with `prefix`, in order."""

    def folders(self, folder: str = "") -> list[str]:
        """The names of the folders directly in one, whose own name ends with `/`, in order."""

    def inventory(self, prefix: str) -> list[Listed]:
        """All that takes up space under `prefix`: the objects, and what killed writers left."""

    def delete(self, key: str) -> None:
        """Remove an object if it is there."""

    def uri(self, key: str) -> str:
        """The name by which a warehouse reads the object."""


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
