"""The results of reading a file: rows, rejects, and where in the file they were."""

from __future__ import annotations

from dataclasses import dataclass

import pyarrow as pa


class AmbiguousValueError(ValueError):
    """Text that has two readings until the user declares a rule."""


@dataclass(frozen=True, slots=True)
class Position:
    offset: int = 0  # in bytes
    record: int = 1
    line: int = 1


@dataclass(frozen=True, slots=True)
class FileRange:
    """Whole records that can be read without the rest of the file."""

    start: Position
    end: int | None  # None: to the end of the file
    records: int  # how many of them the layout asks for
    is_lines: bool = False  # each is one line with regular quotes, so that cutting them is quick

    @classmethod
    def whole(cls, records: int) -> FileRange:
        return cls(Position(), None, records)


@dataclass(frozen=True, slots=True)
class Reject:
    record: int  # from 1, counting skipped and rejected records
    line: int | None  # the physical line where the record starts; None in a binary file
    offset: int | None  # of its first byte; None where the file had to be transcoded
    column: str | None  # None when the whole record is at fault
    reason: str
    raw: bytes
    ends_reading: bool = False  # the records after it cannot be found

    @property
    def place(self) -> str:
        byte = "" if self.offset is None else f" at byte {self.offset}"
        record = f"line {self.line}" if self.line else f"record {self.record}{byte}"
        return f"{record}, column {self.column}" if self.column else record

    def __str__(self) -> str:
        return f"{self.place}: {self.reason}"


@dataclass(frozen=True, slots=True)
class Records:
    rows: pa.RecordBatch
    numbers: pa.Int64Array  # the record number of each row
    rejects: tuple[Reject, ...]
    empty_rows: int = 0  # passed over, as the layout allows
