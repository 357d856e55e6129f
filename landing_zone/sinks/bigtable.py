"""The Bigtable sinks: a row of text cells for each record, or a row of each record's facts."""

from __future__ import annotations

import datetime as dt
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import grpc
from google.api_core import exceptions
from google.api_core.retry import Retry
from google.cloud import bigtable_admin_v2 as admin
from google.cloud.bigtable import data
from google.cloud.bigtable.data import row_filters
from google.cloud.bigtable_admin_v2.services.bigtable_table_admin import transports

from landing_zone.manifest import Manifest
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
    plain_name,
)
from lz_core.errors import LzError
from lz_core.google_access import credentials, emulator, reaching
from lz_core.types import ColumnType

LONGEST_CELL = 100 << 20
_DAY = dt.timedelta(days=1)
FAMILY = "lz"
LONGEST_TABLE_NAME = 50
PAGE_ROWS = 10_000
_EMULATOR = "BIGTABLE_EMULATOR_HOST"
_ADMIN_RETRY = Retry(timeout=60)

Cells = Mapping[bytes, bytes]  # by column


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


@dataclass(frozen=True, slots=True)
class CellTable:
    table: Any

    def put(self, rows: Mapping[bytes, Cells], whole_rows: bool = False) -> None:
        """A cell is deleted as it is set, so it has one version whatever the writers' clocks."""
        now = time.time_ns() // 1_000_000 * 1000  # Bigtable takes whole milliseconds
        entries = []
        for key, cells in rows.items():
            cleared = [data.DeleteAllFromRow()] if whole_rows else _deletions(cells)
            added = [data.SetCell(FAMILY, column, value, now) for column, value in cells.items()]
            entries.append(data.RowMutationEntry(key, cleared + added))
        self._apply(entries)

    def delete_rows(self, keys: Iterable[bytes]) -> None:
        self._apply([data.RowMutationEntry(key, data.DeleteAllFromRow()) for key in keys])

    def delete_cells(self, rows: Mapping[bytes, Cells]) -> None:
        self._apply([data.RowMutationEntry(key, _deletions(cells)) for key, cells in rows.items()])

    def scan(
        self, prefixes: Iterable[str], columns: bytes | None = None, keys_only: bool = False
    ) -> Iterator[tuple[bytes, Cells]]:
        """In pages, since the client's time limit is on a whole read."""
        for prefix in map(str.encode, prefixes):
            start, count = prefix, PAGE_ROWS
            while count == PAGE_ROWS:
                rows, count = data.RowRange(start or None, prefix + b"\xff"), 0
                query = data.ReadRowsQuery(row_ranges=rows, limit=PAGE_ROWS)
                for key, cells in self._read(query, columns, keys_only):
                    start, count = key + b"\0", count + 1
                    yield key, cells

    def get(self, keys: list[bytes], columns: bytes | None) -> Iterator[tuple[bytes, Cells]]:
        return self._read(data.ReadRowsQuery(keys), columns, keys_only=False)

    def _read(
        self, query: Any, columns: bytes | None, keys_only: bool
    ) -> Iterator[tuple[bytes, Cells]]:
        """`columns` is an RE2 pattern."""
        filters = [row_filters.CellsColumnLimitFilter(1)]
        if columns:
            filters.append(row_filters.ColumnQualifierRegexFilter(columns))
        if keys_only:
            filters.append(row_filters.CellsRowLimitFilter(1))
            filters.append(row_filters.StripValueTransformerFilter(True))
        query.filter = row_filters.RowFilterChain(filters) if filters[1:] else filters[0]
        for row in self.table.read_rows_stream(query):
            yield row.row_key, {cell.qualifier: cell.value for cell in row.cells}

    def _apply(self, entries: list[Any]) -> None:
        try:
            self.table.bulk_mutate_rows(entries)
        except data.MutationsExceptionGroup as group:
            raise LzError(f"Bigtable refused a write: {group.exceptions[0].__cause__}") from None


def _deletions(columns: Iterable[bytes]) -> list[Any]:
    return [data.DeleteRangeFromColumn(FAMILY, column) for column in columns]


@dataclass(frozen=True, slots=True)
class Instance:
    project: str
    name: str
    admin_client: Any
    data_client: Any

    def table(self, name: str, age: dt.timedelta | None = None) -> CellTable:
        """Make the table if need be, and have Bigtable collect cells that are older than `age`."""
        client, table_id = self.admin_client, plain_name(name, LONGEST_TABLE_NAME)
        parent = f"projects/{self.project}/instances/{self.name}"
        path, family = f"{parent}/tables/{table_id}", admin.ColumnFamily(gc_rule=_rule(age))
        try:
            found = client.get_table(name=path, retry=_ADMIN_RETRY).column_families
        except exceptions.NotFound:
            with suppress(exceptions.AlreadyExists):
                table = admin.Table(column_families={FAMILY: family})
                client.create_table(
                    parent=parent, table_id=table_id, table=table, retry=_ADMIN_RETRY
                )
        else:
            if FAMILY not in found:
                raise LzError(f"the Bigtable table {table_id} exists, and lz did not make it")
            if found[FAMILY].gc_rule != family.gc_rule:
                change = [{"id": FAMILY, "update": family}]
                client.modify_column_families(name=path, modifications=change, retry=_ADMIN_RETRY)
        return CellTable(self.data_client.get_table(self.name, table_id))


def _rule(age: dt.timedelta | None) -> Any:
    return admin.GcRule(max_num_versions=1) if age is None else admin.GcRule(max_age=age)


@contextmanager
def open_instance(project: str, name: str) -> Iterator[Instance]:
    signed_in = credentials(_EMULATOR)
    with reaching(f"Bigtable instance {name}"), ExitStack() as clients:
        if address := emulator(_EMULATOR):
            channel = grpc.insecure_channel(address)
            how = {"transport": transports.BigtableTableAdminGrpcTransport(channel=channel)}
        else:
            how = {"credentials": signed_in}
        admin_client = clients.enter_context(admin.BigtableTableAdminClient(**how))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Connecting to Bigtable emulator")
            data_client = data.BigtableDataClient(project=project, credentials=signed_in)
        yield Instance(project, name, admin_client, clients.enter_context(data_client))
