"""The Bigtable sinks: a row of text cells for each record, or a row of each record's facts."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from landing_zone.manifest import Manifest
from landing_zone.sinks.bigtable_cells import CellTable, Instance
from landing_zone.sinks.interface import (
    BATCH_CELLS,
    BATCH_ROWS,
    CATALOG,
    RECORD,
    SHARDS,
    Mark,
    Row,
    Sink,
    chunks,
    digest,
    exact_text,
)
from lz_core.types import ColumnType

LONGEST_CELL = 100 << 20
_DAY = dt.timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Fact:
    record_id: str
    property: str
    value: str
    time: dt.datetime  # with its zone


class BigtableFacts:
    """A sink of facts. Each is keyed by record, property and time, so rewriting is harmless."""

    def __init__(self, instance: Instance, name: str, days: int | None = None) -> None:
        age = None if days is None else dt.timedelta(days=days + 1)
        self._table = instance.table(f"facts_{name}", age)

    def write(self, facts: Iterable[Fact]) -> None:
        for rows in _batches(facts):
            self._table.put(rows)

    def remove(self, facts: Iterable[Fact]) -> None:
        for rows in _batches(facts):
            self._table.delete_cells(rows)

    def read(
        self, record_ids: Iterable[str] | None = None, properties: Sequence[str] | None = None
    ) -> Iterator[Fact]:
        """A record's facts come together, by property and then by time."""
        pattern = None if properties is None else _columns_of(properties)
        if record_ids is None:
            rows = self._table.scan([""], pattern)
        else:
            keys = chunks(map(_key, dict.fromkeys(record_ids)), BATCH_ROWS)
            rows = (row for some in keys for row in self._table.get(some, pattern))
        for key, cells in rows:
            record_id = key.decode().partition("#")[2]
            for column, value in cells.items():
                name, _, time = column.decode().rpartition("\0")
                yield Fact(record_id, name, value.decode(), dt.datetime.fromisoformat(time))


def _key(record_id: str) -> bytes:
    return f"{digest(record_id, 4)}#{record_id}".encode()


def _columns_of(properties: Sequence[str]) -> bytes:
    names = ("".join(rf"\x{byte:02x}" for byte in name.encode()) for name in properties)
    return rf"(?:{'|'.join(names)})\x00[^\x00]+".encode()


def _batches(facts: Iterable[Fact]) -> Iterator[dict[bytes, dict[bytes, bytes]]]:
    """The time is in the column's name, since a cell's own would be cut to milliseconds."""
    for some in chunks(facts, BATCH_CELLS, lambda fact: len(fact.value)):
        rows: dict[bytes, dict[bytes, bytes]] = {}
        for fact in some:
            column = f"{fact.property}\0{exact_text(fact.time.astimezone(dt.UTC))}"
            rows.setdefault(_key(fact.record_id), {})[column.encode()] = fact.value.encode()
        yield rows


class Bigtable(Sink):
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        self._catalog = instance.table(CATALOG)
        self._tables: dict[str, CellTable] = {}

    def prepare(self, feed: str, days: int) -> dt.timedelta:
        """Cells go one by one and unannounced, so a mark expires a day before any can."""
        lifetime = (days + 1) * _DAY
        for mark in self.marks(feed):
            end = mark.written_at + lifetime
            if mark.has_rows and mark.expires_at and mark.expires_at > end:
                self.set_marks([replace(mark, expires_at=end)])
        self._tables[feed] = self._instance.table(f"landing_{feed}", lifetime + _DAY)
        return lifetime

    def marks(self, feed: str) -> list[Mark]:
        rows = self._catalog.scan([f"{feed}/"])
        return [Mark.parse(value) for _, cells in rows for value in cells.values()]

    def set_marks(self, marks: Sequence[Mark]) -> None:
        """A date's marks share a row, since only a row changes atomically."""
        key = f"{marks[0].feed}/{marks[0].business_date}".encode()
        self._catalog.put({key: {mark.snapshot.encode(): mark.json.encode() for mark in marks}})

    def remove(self, mark: Mark) -> None:
        table = self._tables[mark.feed]
        for rows in chunks(table.scan(_prefixes(mark.snapshot), keys_only=True), BATCH_ROWS):
            table.delete_rows(key for key, _ in rows)

    def _keeps_as_text(self, column_type: ColumnType) -> bool:
        return not column_type.is_bytes

    def _refusal(self, value: str | bytes) -> str | None:
        is_long = len(value) > LONGEST_CELL // 4 and len(_encoded(value)) > LONGEST_CELL
        return f"a Bigtable cell holds at most {LONGEST_CELL:,} bytes" if is_long else None

    def _insert(self, manifest: Manifest, rows: dict[int, Row]) -> None:
        columns = [name.lower().encode() for name in (*manifest.schema.names, RECORD)]
        prefixes = _prefixes(manifest.snapshot)
        cells = {
            f"{prefixes[record % SHARDS]}{record:019d}".encode(): {
                column: _encoded(value)
                for column, value in zip(columns, (*row, str(record)), strict=True)
                if value is not None
            }
            for record, row in rows.items()
        }
        self._tables[manifest.feed].put(cells, whole_rows=True)

    def _select(self, manifest: Manifest) -> Iterator[Row]:
        columns = [(c.name.lower().encode(), c.type.is_bytes) for c in manifest.schema.columns]
        for _, cells in self._tables[manifest.feed].scan(_prefixes(manifest.snapshot)):
            yield [
                cell if (cell := cells.get(name)) is None or is_bytes else _decoded(cell)
                for name, is_bytes in columns
            ]


def _prefixes(snapshot: str) -> list[str]:
    """The shard comes first, or a day's writes would all go to one tablet."""
    return [f"{shard:x}#{snapshot}#" for shard in range(SHARDS)]


def _encoded(value: str | bytes) -> bytes:
    return value.encode() if isinstance(value, str) else value


def _decoded(cell: bytes) -> str:
    return cell.decode(errors="surrogateescape")  # which Arrow then refuses, naming the column
