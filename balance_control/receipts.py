"""Writes to the ledger, and their receipts, kept outside the warehouse where no SQL reaches.

A receipt is stored before the write's rows, and is marked complete after them. So writers need no
lock, and a write that was killed differs from one whose rows were removed or forged.
"""

from __future__ import annotations

import datetime as dt
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import astuple, dataclass, field
from typing import BinaryIO, Protocol

from balance_control.ledger_schema import CONTROL_TOTALS, PROCESS_HISTORY, RUN_CONTROL, LedgerTable
from lz_core.errors import DataError, LzError
from lz_core.names import string_literal
from lz_core.wording import first_few

_BEGUN, _COMPLETE, _OPENING = "begun/", "complete/", "opening.json"
# BigQuery takes 1,024k characters in a query. This keeps an INSERT far below that.
ROWS_PER_INSERT = 250
_DIGEST_LENGTH = 32  # three of them fit in a file's name
_SUBJECTS_NAMED = 3

Value = str | int | dt.date | Sequence[str] | None
Row = dict[str, Value]  # by column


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


@dataclass(frozen=True, slots=True)
class Write:
    write_id: str
    runs: list[Row] = field(default_factory=list)
    totals: list[Row] = field(default_factory=list)
    processes: list[Row] = field(default_factory=list)

    def rows(self, table: LedgerTable) -> list[Row]:
        if table is RUN_CONTROL:
            return self.runs
        return self.totals if table is CONTROL_TOTALS else self.processes

    def inserts(self) -> Iterator[str]:
        """A process goes last: its row publishes its totals and its snapshot."""
        for table in (RUN_CONTROL, CONTROL_TOTALS, PROCESS_HISTORY):
            rows = self.rows(table)
            for start in range(0, len(rows), ROWS_PER_INSERT):
                values = ",\n".join(
                    f"({', '.join(literal(row[name]) for name in table.columns)})"
                    for row in rows[start : start + ROWS_PER_INSERT]
                )
                yield f"INSERT INTO {table.name.sql} ({', '.join(table.columns)}) VALUES\n{values}"

    @property
    def receipt(self) -> Receipt:
        digests = _digest(self.runs), _digest(self.totals), _digest(self.processes)
        return Receipt(self.write_id, *digests, self._subject)

    @property
    def _subject(self) -> str:
        named = [
            f"the {row['kind']} {row['name']}{_of_date(row)} ({row['status']})"
            for row in self.processes
        ] or [f"a run of lz {row['command']}{_of_date(row)}" for row in self.runs]
        return first_few(named, _SUBJECTS_NAMED) or "control totals"


def literal(value: Value) -> str:
    match value:
        case None:
            return "NULL"
        case str():
            return string_literal(value)
        case int():
            return str(value)
        case dt.datetime():
            return f"TIMESTAMP '{value.astimezone(dt.UTC).isoformat(sep=' ')}'"
        case dt.date():
            return f"DATE '{value.isoformat()}'"
        case _:
            return f"ARRAY<STRING>[{', '.join(map(literal, value))}]"


def _digest(rows: Sequence[Row]) -> str:
    """A repeated row, an empty column and the order of rows make no difference."""
    lines = {
        " ".join(f"{name}={literal(row[name])}" for name in sorted(row) if _is_given(row[name]))
        for row in rows
    }
    text = "\n".join(sorted(lines)).encode(errors="backslashreplace")
    return hashlib.sha256(text).hexdigest()[:_DIGEST_LENGTH] if rows else ""


def _is_given(value: Value) -> bool:
    """BigQuery gives a NULL array back as an empty one."""
    return value not in (None, (), [])


def _of_date(row: Row) -> str:
    return f" of {row['business_date']}" if row["business_date"] else ""
