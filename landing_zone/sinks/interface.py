"""The interface of a sink, the marks that it keeps of snapshots, and the conversion of rows."""

from __future__ import annotations

import datetime as dt
import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any, TypeVar

import pyarrow as pa
from pydantic import TypeAdapter

from landing_zone.documents import FORMAT_VERSION, parse_document
from landing_zone.manifest import Manifest
from landing_zone.parts import AUDIT_COLUMNS
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError
from lz_core.schema import Column
from lz_core.types import ColumnType, TypeKind

CATALOG = "lz_snapshots"
SNAPSHOT, BUSINESS_DATE, RECORD = (column.name for column in AUDIT_COLUMNS)
# Well within one request of any store: Spanner takes 80,000 cells, and Datastore 10 MiB.
BATCH_ROWS, BATCH_CELLS, BATCH_BYTES = 500, 20_000, 2 << 20
SHARDS = 16  # over which consecutive records are spread

Row = Sequence[Any]  # a value for each of the feed's columns, as the store holds it
Item = TypeVar("Item")
_READERS: dict[TypeKind, Callable[[str], object]] = {
    TypeKind.FLOAT: float,
    TypeKind.BOOLEAN: {"true": True, "false": False}.__getitem__,
    TypeKind.DATE: dt.date.fromisoformat,
    TypeKind.TIME: dt.time.fromisoformat,
    TypeKind.TIMESTAMP: dt.datetime.fromisoformat,
}


class CopyState(StrEnum):
    PARTIAL = "partial"  # being written, or found to differ
    WHOLE = "whole"
    REMOVING = "removing"
    REMOVED = "removed"


@dataclass(frozen=True, slots=True, kw_only=True)
class Mark:
    format_version: int = FORMAT_VERSION
    snapshot: str
    feed: str
    business_date: dt.date
    state: CopyState
    rows: int
    written_at: dt.datetime
    expires_at: dt.datetime | None = None  # after which the store may drop rows by itself

    @classmethod
    def parse(cls, text: str | bytes) -> Mark:
        data = text.encode() if isinstance(text, str) else text
        return parse_document(f"a row of {CATALOG}", data, cls)

    @property
    def json(self) -> str:
        return _ADAPTER.dump_json(self).decode()

    @property
    def has_rows(self) -> bool:
        return self.state in (CopyState.PARTIAL, CopyState.WHOLE)

    def has_expired(self, now: dt.datetime) -> bool:
        return self.expires_at is not None and self.expires_at <= now


_ADAPTER = TypeAdapter(Mark)


class Sink(ABC):
    """A store of copies. Rows are keyed by snapshot and record, so rewriting is harmless."""

    @abstractmethod
    def prepare(self, feed: str, days: int) -> dt.timedelta | None:
        """Make the catalog. Gives how long rows last, if the store drops them by itself."""

    @abstractmethod
    def marks(self, feed: str) -> list[Mark]: ...

    @abstractmethod
    def set_marks(self, marks: Sequence[Mark]) -> None:
        """All or none. They are of one feed and date."""

    @abstractmethod
    def remove(self, mark: Mark) -> None:
        """Delete whatever rows the snapshot has."""

    def write(self, manifest: Manifest, batches: Iterable[pa.RecordBatch]) -> None:
        """Each batch has the feed's columns, then lz_record."""
        self._create(manifest)
        for batch in (small for each in batches for small in _divided(each)):
            *columns, records = (values.to_pylist() for values in batch.columns)
            for number, column in enumerate(manifest.schema.columns):
                if self._keeps_as_text(column.type):
                    columns[number] = [v if v is None else exact_text(v) for v in columns[number]]
                self._check(column, records, columns[number])
            self._insert(manifest, dict(zip(records, zip(*columns, strict=True), strict=True)))

    def read(self, manifest: Manifest) -> Iterator[pa.RecordBatch]:
        """The rows that the store holds of the snapshot, in any order."""
        schema = arrow_schema(manifest.schema)
        for rows in chunks(self._select(manifest), BATCH_ROWS, _size):
            columns = zip(manifest.schema.columns, schema, zip(*rows, strict=True), strict=True)
            arrays = [self._array(column, field.type, values) for column, field, values in columns]
            yield pa.RecordBatch.from_arrays(arrays, schema=schema)

    def _array(self, column: Column, arrow_type: pa.DataType, values: Row) -> pa.Array:
        try:
            if self._keeps_as_text(column.type):
                read = text_reader(column.type)
                values = [value if value is None else read(value) for value in values]
            return pa.array(values, arrow_type)
        except (ValueError, TypeError, ArithmeticError, KeyError):
            raise DataError(f"{column.name} holds a value that is no {column.type}") from None

    def _check(self, column: Column, records: Sequence[int], values: Row) -> None:
        for record, value in zip(records, values, strict=True):
            if isinstance(value, str | bytes) and (reason := self._refusal(value)):
                raise DataError(f"record {record}, column {column.name}: {reason}")

    @abstractmethod
    def _keeps_as_text(self, column_type: ColumnType) -> bool:
        """Whether the store has no type that holds every such value."""

    def _refusal(self, value: str | bytes) -> str | None:
        """Why the store cannot hold the value."""
        return None

    def _create(self, manifest: Manifest) -> None:  # noqa: B027
        """Make the table for this schema, in a store that has schemas."""

    @abstractmethod
    def _insert(self, manifest: Manifest, rows: dict[int, Row]) -> None: ...

    @abstractmethod
    def _select(self, manifest: Manifest) -> Iterable[Row]: ...


def chunks(
    items: Iterable[Item], most: int, size_of: Callable[[Item], int] = lambda item: 0
) -> Iterator[list[Item]]:
    some: list[Item] = []
    size = 0
    for item in items:
        some.append(item)
        size += size_of(item)
        if len(some) == most or size > BATCH_BYTES:
            yield some
            some, size = [], 0
    if some:
        yield some


def _size(row: Row) -> int:
    return sum(len(value) for value in row if isinstance(value, str | bytes))


def plain_name(name: str, longest: int, reserved: Sequence[str] = ()) -> str:
    """A name that any store takes. One that had to change ends in a digest, to stay distinct."""
    name = name.lower()
    if re.fullmatch(r"[a-z][a-z0-9_]*", name) and len(name) <= longest and name not in reserved:
        return name
    stem = re.sub(r"^(?![a-z])", "x", re.sub(r"[^a-z0-9_]", "_", name))
    return f"{stem[: longest - 9]}_{digest(name, 8)}"


def digest(text: str, digits: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:digits]


def _divided(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    most = max(1, min(BATCH_ROWS, BATCH_CELLS // batch.num_columns))
    for start in range(0, batch.num_rows, most):
        some = batch.slice(start, most)
        if some.num_rows > 1 and some.nbytes > BATCH_BYTES:
            half = some.num_rows // 2
            yield from (*_divided(some.slice(0, half)), *_divided(some.slice(half)))
        else:
            yield some


def exact_text(value: object) -> str:
    """Times have a fixed width, so that their text sorts as they do."""
    match value:
        case bool():
            return str(value).lower()
        case Decimal():
            return format(value, "f")
        case dt.datetime() | dt.time():
            return value.isoformat(timespec="microseconds")
    return str(value)


def text_reader(column_type: ColumnType) -> Callable[[Any], object]:
    if column_type.is_integer:
        return int
    return Decimal if column_type.is_decimal else _READERS.get(column_type.kind, str)
