"""Divide a feed's documents into related feeds, which land, balance and drift like any other.

The tables and columns into which they divide are a stored format: their names are kept.
"""

from __future__ import annotations

import datetime as dt
import hashlib
import json
import pickle
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa

from balance_control.events import ControlTotal, Process, ProcessKind, Run, Status
from landing_zone.attempt import identity_of
from landing_zone.extract import Extract, Piece, PieceEnd, RowSink
from landing_zone.file_delivery import naming
from landing_zone.formats.opaque import OPAQUE_SCHEMA
from landing_zone.history import newest_first
from landing_zone.manifest import Manifest
from landing_zone.parts import read_rows
from landing_zone.request import Declared, FeedKind, LandingRequest
from landing_zone.store import Store
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError, LzError, require_version
from lz_core.names import column_name
from lz_core.schema import Column, Schema
from lz_core.totals import EXACT
from lz_core.types import TEXT, ColumnType, TypeKind
from lz_warehouse.results import value_text
from pipelines.landing.land import land_extract
from pipelines.landing.publish import publish
from pipelines.landing.store import snapshot_store
from pipelines.landing.view import DATASET as LANDING
from pipelines.models.batches import Batch, read_deliveries
from pipelines.models.documents import (
    LARGEST_DOCUMENT,
    TEXT_KEY,
    Path,
    as_record,
    parse_document,
    walk,
)
from pipelines.models.journal import SHREDDED
from pipelines.models.task import Rebuild, Task
from pipelines.workspace import Workspace

_REVISION, _SHAPE, _TOTALS = "revision", "shape", "values"
_BATCH_ROWS = 4096
_WHOLE_DIGITS, _PLACES = 29, 9  # NUMERIC's
_INTEGER = ColumnType(TypeKind.BIGINT)
_NUMERIC = ColumnType(TypeKind.DECIMAL, precision=_WHOLE_DIGITS + _PLACES, scale=_PLACES)
FORMAT_VERSION = 1
MOST_TABLES, MOST_PATHS = 200, 5000
ROW_ID, PARENT_ID, POSITION = KEYS = ("row_id", "parent_row_id", "row_position")
_LONGEST_COLUMN, _LONGEST_SUFFIX = 250, 60
_NAMESPACE = re.compile(r"\{.*\}")

Row = tuple[Path, tuple[int, ...], tuple[int, ...] | None, int, dict[str, Any]]


def shred(workspace: Workspace, task: Task, run: Run) -> Iterator[Process | str]:
    """A date's top table lands last, and its manifest is the record that the date is done."""
    feed, store = task.model.feed or "", snapshot_store(workspace)
    if task.table.dataset != LANDING or f"{feed}__".startswith(f"{task.table.name}__"):
        raise LzError(f"documents are shredded into new feeds: name one as {LANDING}.NAME")
    done = {each.business_date: each for each in newest_first(store, task.table.name)}
    if any(SHREDDED not in each.state for each in done.values()):
        raise LzError(f"{task.table} is another feed's table: name a new one")
    shape, until = Shape(), max([task.until or dt.date.max, *done])
    if last := max(done.values(), key=lambda each: each.ended_at, default=None):
        shape = Shape.loads(last.state[_SHAPE])
        publish(workspace, last)  # a run may have been stopped after that manifest
        workspace.ledger.record(run, [_process(last)])
    batches = [b for b in read_deliveries(workspace, feed).batches if b.parts and b.day <= until]
    shredder = _Shredder(workspace, task, run, shape)
    newly_repeated = [path for path in shape.single if dotted(path) in task.model.repeated]
    is_reshaped = task.rebuild is Rebuild.NOW or any(p not in shape.tables for p in newly_repeated)
    for batch in batches:
        if is_reshaped or not shredder.has_done(batch, done.get(batch.day)):
            shredder.learn(batch)
    shape.revision += task.rebuild is Rebuild.NOW
    if last and shape.revision > int(last.state[_REVISION]) and task.rebuild is not Rebuild.NOW:
        yield "Something that occurred once now repeats, so earlier dates are shredded again."
    for batch in batches:
        if not shredder.has_done(batch, done.get(batch.day)):
            process = _process(shredder.land(batch))
            workspace.ledger.record(run, [process])
            yield process
    if not batches:
        yield f"The feed {feed} has no balanced snapshot yet."


class _Shredder:
    def __init__(self, workspace: Workspace, task: Task, run: Run, shape: Shape) -> None:
        self._workspace, self._task, self._run, self._shape = workspace, task, run, shape

    def has_done(self, batch: Batch, landed: Manifest | None) -> bool:
        return landed is not None and self._state(batch).items() <= landed.state.items()

    def learn(self, batch: Batch) -> None:
        for place, record in self._records(batch):
            with naming(place):
                self._shape.learn(record, self._task.model.repeated)

    def land(self, batch: Batch) -> Manifest:
        found = 0
        with ShreddedRows(f"{self._task.model.feed} {batch.day}", self._shape) as rows:
            for number, (_, record) in enumerate(self._records(batch)):
                found += sum(not isinstance(v, dict | list | None) for _, v in walk(record))
                for row in self._shape.rows(record, (number,)):
                    rows.add(row)
            if rows.values != found:
                raise DataError(f"{batch.day}: {found:,} values would become {rows.values:,} cells")
            state = self._state(batch) | {_SHAPE: self._shape.dumps(), _TOTALS: str(found)}
            for table, suffix in reversed(self._shape.tables.items()):
                piece = Piece(dotted(table), rows.reader(table, {} if table else state))
                manifest = self._landed(batch, suffix, rows.schema(table), piece)
        return manifest

    def _landed(self, batch: Batch, suffix: str, schema: Schema, piece: Piece) -> Manifest:
        kind, feed = batch.manifests[0].kind, self._task.table.name + suffix
        if batch.is_full and batch.open_rejects:  # so that no model takes a reject for a delete
            kind = FeedKind.DELTA
        request = LandingRequest(
            feed, batch.day, kind, supersede=True, keys=(ROW_ID,), allows_empty=True
        )
        identity = identity_of(*self._state(batch).values(), *schema.names)
        extract = Extract(f"shredded from {self._task.model.feed}", schema, [piece], identity)
        landed = land_extract(self._workspace, extract, request, self._run)
        if not landed.balanced:
            raise DataError(f"{landed.snapshot} is out of balance: {'; '.join(landed.faults)}")
        return landed.manifest

    def _state(self, batch: Batch) -> dict[str, str]:
        revision, column = str(self._shape.revision), self._task.model.document or ""
        return {SHREDDED: " ".join(batch.inputs), _REVISION: revision, "document": column}

    def _records(self, batch: Batch) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each document with the row's other columns. A list of records is those records."""
        store = snapshot_store(self._workspace)
        for manifest in batch.manifests:
            is_file = manifest.schema.names == OPAQUE_SCHEMA.names
            documents = whole_files(store, manifest) if is_file else self._cells(store, manifest)
            for place, content, others in documents:
                with naming(place):
                    document = None if content is None else parse_document(content)
                for each in document if isinstance(document, list) else [document]:
                    yield place, others | as_record({} if each is None else each)

    def _cells(self, store: Store, manifest: Manifest) -> Iterator[tuple[str, Any, dict[str, Any]]]:
        schema, named = manifest.schema, self._task.model.document
        columns = [c for c in schema.columns if c.type.kind is TypeKind.JSON] or schema.columns
        column = schema.find(named) if named else columns[0] if len(columns) == 1 else None
        if column is None or column.type.bigquery_name not in ("STRING", "JSON", "BYTES"):
            known = ", ".join(schema.names)
            raise LzError(f"`document` must name the column that holds the text, among {known}")
        for rows in read_rows(store, manifest, [*schema.names, "lz_record"]):
            for row in rows.to_pylist():
                place = f"{manifest.snapshot}, record {row.pop('lz_record')}"
                content = row.pop(column.name) or None
                yield place, content, {_beside(name): value for name, value in row.items()}


def whole_files(store: Store, manifest: Manifest) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    name, content = None, b""
    for rows in read_rows(store, manifest):
        for piece in (rows.slice(n, 1).to_pylist()[0] for n in range(rows.num_rows)):
            if piece["piece"] == 1 and name is not None:
                yield name, content, {_beside("file_name"): name}
                content = b""
            name, content = piece["file_name"], content + piece["content"]
            if len(content) > LARGEST_DOCUMENT:
                limit = f"{LARGEST_DOCUMENT >> 20} MiB"
                raise DataError(f"{name} is over {limit}: split it, or send it as JSON Lines")
    if name is not None:
        yield name, content, {_beside("file_name"): name}


def _beside(column: str) -> str:
    """A step for a feed's own column, which is named as it is but is no document's key."""
    return f"{{lz:feed}}{column}"


def _process(manifest: Manifest) -> Process:
    totals = (
        ControlTotal("read", manifest.totals.rows, "shredding"),
        ControlTotal("values", int(manifest.state[_TOTALS]), "shredding"),
    )
    return Process(
        ProcessKind.APPLY,
        f"{LANDING}.{manifest.feed}",
        Status.BALANCED,
        manifest.started_at,
        manifest.ended_at,
        manifest.business_date,
        snapshot=manifest.state[SHREDDED].partition(" ")[0],
        totals=totals,
        process_id=identity_of("shredded", manifest.snapshot),
    )


class ShreddedRows(ExitStack):
    """One date's shredded rows, held on disk until every column's type is known."""

    def __init__(self, seed: str, shape: Shape) -> None:
        super().__init__()
        self._seed, self._shape, self.values = seed, shape, 0
        self._files: dict[Path, IO[bytes]] = {}
        self._counts: Counter[Path] = Counter()
        self._types: dict[Path, dict[str, set[ColumnType]]] = defaultdict(dict)

    def add(self, row: Row) -> None:
        table, place, parent, position, cells = row
        if table not in self._files:
            self._files[table] = self.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        cells = {name: value for name, value in cells.items() if value is not None}
        for name, value in cells.items():
            self._types[table].setdefault(name, set()).add(_type_of(value))
        self.values += len(cells)
        self._counts[table] += 1
        cells |= {ROW_ID: self._id(place), POSITION: position if parent else place[0] + 1}
        pickle.dump(cells | {PARENT_ID: parent and self._id(parent)}, self._files[table])

    def schema(self, table: Path) -> Schema:
        keys = [Column(ROW_ID, TEXT), *[Column(PARENT_ID, TEXT)] * bool(table)]
        found = self._types[table]
        names = (name for name in self._shape.columns.get(table, {}).values() if name in found)
        data = (Column(name, _common(found[name]), case_specific=True) for name in names)
        return Schema((*keys, Column(POSITION, _INTEGER), *data))

    def reader(self, table: Path, state: Mapping[str, str]) -> Callable[[RowSink], PieceEnd]:
        schema, count = self.schema(table), self._counts[table]
        texts = {column.name for column in schema.columns if column.type == TEXT}

        def read(sink: RowSink) -> PieceEnd:
            if count:
                self._files[table].seek(0)
            for start in range(0, count, _BATCH_ROWS):
                size = min(_BATCH_ROWS, count - start)
                rows = [pickle.load(self._files[table]) for _ in range(size)]
                rows = [{n: _held(v, n in texts) for n, v in row.items()} for row in rows]
                try:
                    sink.add(pa.RecordBatch.from_pylist(rows, arrow_schema(schema)))
                except UnicodeEncodeError:
                    raise DataError("a document escapes half of a surrogate pair") from None
            return PieceEnd(Declared("documents", count), state)

        return read

    def _id(self, place: tuple[int, ...]) -> str:
        return hashlib.sha256(f"{self._seed} {place}".encode()).hexdigest()[:32]


def _type_of(value: Any) -> ColumnType:
    """A number that no exact type holds stays text, with all of its digits."""
    if isinstance(value, bool):
        return ColumnType(TypeKind.BOOLEAN)
    if isinstance(value, int) and -(2**63) <= value < 2**63:
        return _INTEGER
    if isinstance(value, int | Decimal) and abs(Decimal(value).adjusted()) < _WHOLE_DIGITS:
        exponent = Decimal(value).normalize(EXACT).as_tuple().exponent
        return _NUMERIC if int(exponent) >= -_PLACES else TEXT
    return ColumnType(TypeKind.DATE) if type(value) is dt.date else TEXT


def _common(types: set[ColumnType]) -> ColumnType:
    if types == {_INTEGER, _NUMERIC}:
        return _NUMERIC
    return next(iter(types)) if len(types) == 1 else TEXT


def _held(value: Any, as_text: bool) -> Any:
    if isinstance(value, Decimal):
        return str(value) if as_text else value.normalize(EXACT)
    return value_text(value) if as_text else value


@dataclass(slots=True)
class Shape:
    """The layout: each list is a table, and any other value a column of the list that holds it."""

    tables: dict[Path, str] = field(default_factory=lambda: {(): ""})  # the end of each one's name
    columns: dict[Path, dict[Path, str]] = field(default_factory=dict)  # by table
    single: set[Path] = field(default_factory=set)  # paths that have been met outside a list
    revision: int = 0  # rises when one of those turns out to repeat, which moves its columns

    @classmethod
    def loads(cls, text: str) -> Shape:
        version, revision, tables, columns, single = json.loads(text)
        require_version("the layout of the shredded tables", version, FORMAT_VERSION)
        named = {tuple(table): {tuple(p): name for p, name in own} for table, own in columns}
        return cls({tuple(p): name for p, name in tables}, named, set(map(tuple, single)), revision)

    def dumps(self) -> str:
        columns = [(table, list(own.items())) for table, own in self.columns.items()]
        parts = list(self.tables.items()), columns, sorted(self.single)
        return json.dumps([FORMAT_VERSION, self.revision, *parts])

    def learn(self, document: dict[str, Any], repeated: Collection[str]) -> None:
        for path, node in walk(document):
            if path in self.tables:
                continue
            if isinstance(node, list) or (repeated and dotted(path) in repeated):
                self._add_table(path)
            elif node is not None:
                self.single.add(path)
                if len(self.single) > MOST_PATHS:
                    raise DataError(f"there are more than {MOST_PATHS:,} different paths")

    def rows(
        self,
        node: dict[str, Any],
        place: tuple[int, ...],
        table: Path = (),
        parent: tuple[int, ...] | None = None,
        position: int = 1,
    ) -> Iterator[Row]:
        """A record's row and those below it: table, place, parent's place, position and cells."""
        cells, lists = {}, []
        for path, value in self._flat(node, table):
            if path in self.tables:
                lists += [(path, n, item) for n, item in enumerate(_items(value), 1)]
            else:
                cells[self._column(table, path)] = value
        yield table, place, parent, position, cells
        for number, (path, index, item) in enumerate(lists):
            yield from self.rows(as_record(item), (*place, number), path, place, index)

    def _flat(self, node: dict[str, Any], above: Path) -> Iterator[tuple[Path, Any]]:
        for step, value in node.items():
            path = (*above, step)
            if isinstance(value, dict) and path not in self.tables:
                yield from self._flat(value, path)
            else:
                yield path, value

    def _add_table(self, path: Path) -> None:
        if len(self.tables) >= MOST_TABLES:
            raise DataError(f"there are more than {MOST_TABLES} different lists")
        self.revision += path in self.single
        wanted = re.sub(r"[^a-z0-9_]", "_", "_".join(map(_word, path)))[-_LONGEST_SUFFIX:]
        # FEED__keys would be taken for the feed's snapshot of keys.
        wanted += "_list" * f"__{wanted}".endswith("__keys")
        self.tables[path] = _unused(f"__{wanted}", self.tables.values())

    def _column(self, table: Path, path: Path) -> str:
        own, below = self.columns.setdefault(table, {}), path[len(table) :]
        if len(below) > 1 and below[-1] == TEXT_KEY:  # an element's text, with attributes or not
            below = below[:-1]
        if below not in own:
            wanted = column_name("_".join(map(_word, below))[-_LONGEST_COLUMN:])
            wanted = f"x{wanted}" if wanted.startswith("lz_") else wanted
            own[below] = _unused(wanted, (*KEYS, *own.values()))
        return own[below]


def dotted(path: Path) -> str:
    return ".".join(_NAMESPACE.sub("", step) for step in path)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _word(step: str) -> str:
    plain = {TEXT_KEY: "value", "[]": "list"}.get(step) or _NAMESPACE.sub("", step).lstrip("@")
    return re.sub(r"\W", "_", plain.lower()) or "_"


def _unused(wanted: str, taken: Collection[str]) -> str:
    numbered = (f"{wanted}_{number}" for number in range(2, len(taken) + 3))
    return wanted if wanted not in taken else next(name for name in numbered if name not in taken)
