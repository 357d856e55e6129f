"""A receipt for each write to the ledger, kept outside the warehouse, where no SQL can reach it.

One is stored before the write's rows, and is marked complete after them. So writers need no
lock, and a write that was killed differs from one whose rows were removed or forged.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass, field
from typing import BinaryIO, Protocol

from lz_core.errors import DataError, LzError

_BEGUN, _COMPLETE, _OPENING = "begun/", "complete/", "opening.json"


class ReceiptStore(Protocol):
    """Objects that are created whole, once."""

    def create(self, key: str) -> AbstractContextManager[BinaryIO]: ...

    def open(self, key: str) -> BinaryIO: ...

    def keys(self, prefix: str = "") -> list[str]: ...

    def uri(self, key: str) -> str: ...


@dataclass(frozen=True, slots=True)
class Receipt:
    """The digests of one write's rows in each table. One is empty where it has no rows."""

    write_id: str
    run: str
    totals: str
    processes: str
    subject: str = field(default="", compare=False)  # what the rows are of, for the reader

    @property
    def key(self) -> str:
        """It holds the digests, so that one listing reads every receipt."""
        return f"{_BEGUN}{self.write_id}-{self.run}-{self.totals}-{self.processes}"


class Receipts:
    def __init__(self, store: ReceiptStore) -> None:
        self._store = store

    def begin(self, receipt: Receipt) -> None:
        self._put(receipt.key, receipt.subject)

    def complete(self, write_id: str) -> None:
        self._put(_COMPLETE + write_id, "")

    @property
    def is_open(self) -> bool:
        return bool(self._store.keys(_OPENING))

    def open_with(self, earlier: Iterable[Receipt]) -> None:
        """Take in the writes from before there were receipts. The first to do so counts."""
        self._put(_OPENING, json.dumps(list(map(astuple, earlier))))

    def opening(self) -> list[Receipt]:
        try:
            return [Receipt(*each) for each in json.loads(self._get(_OPENING))]
        except (ValueError, TypeError):
            raise DataError(f"{self._store.uri(_OPENING)} is damaged: put it back") from None

    def begun(self) -> list[Receipt]:
        """Without their subjects."""
        names = (key.removeprefix(_BEGUN).split("-") for key in self._store.keys(_BEGUN))
        return [Receipt(*parts) for parts in names if len(parts) == 4]

    def completed(self) -> set[str]:
        return {key.removeprefix(_COMPLETE) for key in self._store.keys(_COMPLETE)}

    def subject(self, receipt: Receipt) -> str:
        return receipt.subject or self._get(receipt.key)

    def _put(self, key: str, text: str) -> None:
        try:
            with self._store.create(key) as stream:
                stream.write(text.encode(errors="backslashreplace"))
        except LzError:
            if not self._store.keys(key):  # or else another process was first
                raise

    def _get(self, key: str) -> str:
        with self._store.open(key) as stream:
            return stream.read().decode(errors="replace")
