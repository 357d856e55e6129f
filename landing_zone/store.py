"""Stores of objects that are created whole and never changed, and the one in a local folder."""

from __future__ import annotations

import datetime as dt
import hashlib
import io
import os
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from lz_core.errors import DataError, LzError

Opener = Callable[[], BinaryIO]  # gives a new, seekable stream of the same bytes each time
_UNFINISHED = ".unfinished-"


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


@dataclass(frozen=True, slots=True)
class LocalStore:
    root: Path

    @contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        path = self._path(key)
        _make_folder(path.parent)
        unfinished = path.with_name(_UNFINISHED + uuid.uuid4().hex)
        try:
            with unfinished.open("xb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            try:
                # Unlike a rename, a link refuses to replace what is there.
                os.link(unfinished, path)
            except FileExistsError:
                raise ObjectExistsError(f"{path} already exists") from None
            _sync_folder(path.parent)
        finally:
            unfinished.unlink(missing_ok=True)

    def open(self, key: str) -> BinaryIO:
        try:
            return self._path(key).open("rb")
        except FileNotFoundError:
            raise ObjectMissingError(f"{key} is missing") from None

    def keys(self, prefix: str = "") -> list[str]:
        found = self._walk(prefix)
        return sorted(key for key, entry in found if not entry.name.startswith(_UNFINISHED))

    def folders(self, folder: str = "") -> list[str]:
        return sorted(entry.name for entry in self._entries(folder) if entry.is_dir())

    def inventory(self, prefix: str) -> list[Listed]:
        listed = []
        for key, entry in self._walk(prefix):
            with suppress(FileNotFoundError):
                status = entry.stat()
                written_at = dt.datetime.fromtimestamp(status.st_mtime, dt.UTC)
                listed.append(Listed(key, status.st_size, written_at))
        return sorted(listed, key=lambda each: each.key)

    def delete(self, key: str) -> None:
        path = self._path(key)
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()

    def uri(self, key: str) -> str:
        return str(self._path(key))

    def _walk(self, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
        folder, slash, start = prefix.rpartition("/")
        for entry in self._entries(folder):
            if entry.name.startswith(start):
                key = folder + slash + entry.name
                yield from self._walk(f"{key}/") if entry.is_dir() else [(key, entry)]

    def _entries(self, folder: str) -> Iterator[os.DirEntry[str]]:
        with suppress(FileNotFoundError), os.scandir(self._path(folder)) as entries:
            yield from entries

    def _path(self, key: str) -> Path:
        if key.startswith("/") or ".." in key.split("/"):
            raise LzError(f"{key!r} is outside the store")
        return self.root / key


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        _sync_folder(folder.parent)


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
