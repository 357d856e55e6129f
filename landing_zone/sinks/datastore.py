"""Firestore in Datastore mode: an entity for each record."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from google.api_core import exceptions
from google.api_core.retry import Retry, if_exception_type
from google.cloud import datastore
from google.cloud.datastore.query import PropertyFilter

from landing_zone.manifest import Manifest
from landing_zone.sinks.interface import (
    BATCH_ROWS,
    BUSINESS_DATE,
    CATALOG,
    RECORD,
    SHARDS,
    SNAPSHOT,
    Mark,
    Row,
    Sink,
    chunks,
    plain_name,
)
from lz_core.errors import DataError
from lz_core.google_access import credentials, emulator, reaching
from lz_core.types import ColumnType

# https://cloud.google.com/datastore/docs/concepts/limits
LONGEST_INDEXED, LARGEST_ENTITY = 1500, 1_048_572
_LONGEST_NAME = 300
_OVERHEAD = 128  # of an entity, beyond its key's name and its properties
_EMULATOR = "DATASTORE_EMULATOR_HOST"
_OWN_TYPES = ("INT64", "FLOAT64", "BOOL", "BYTES", "TIMESTAMP")
_RETRY = Retry(
    if_exception_type(
        exceptions.Aborted,
        exceptions.DeadlineExceeded,
        exceptions.ResourceExhausted,
        exceptions.ServiceUnavailable,
    )
)


class Datastore(Sink):
    def __init__(self, client: Any) -> None:
        self._client = client

    def prepare(self, feed: str, days: int) -> None:
        """A kind exists once it has an entity."""

    def marks(self, feed: str) -> list[Mark]:
        return [Mark.parse(entity["mark"]) for entity in _paged(self._query(CATALOG, "feed", feed))]

    def set_marks(self, marks: Sequence[Mark]) -> None:
        entities = [
            self._entity(
                CATALOG, m.snapshot, {"feed": m.feed, "state": str(m.state), "mark": m.json}
            )
            for m in marks
        ]

        def commit() -> None:
            with self._client.transaction():
                self._client.put_multi(entities)

        _RETRY(commit)()

    def remove(self, mark: Mark) -> None:
        query = self._query(_kind(mark.feed), SNAPSHOT, mark.snapshot)
        query.keys_only()
        for entities in chunks(_paged(query), BATCH_ROWS):
            self._client.delete_multi([entity.key for entity in entities], retry=_RETRY)

    def _keeps_as_text(self, column_type: ColumnType) -> bool:
        return column_type.bigquery_name not in _OWN_TYPES

    def _insert(self, manifest: Manifest, rows: dict[int, Row]) -> None:
        names, kind, entities = _names(manifest), _kind(manifest.feed), []
        audit = {SNAPSHOT: manifest.snapshot, BUSINESS_DATE: str(manifest.business_date)}
        for record, row in rows.items():
            key = f"{record % SHARDS:x}#{manifest.snapshot}#{record}"
            values = {**dict(zip(names, row, strict=True)), **audit, RECORD: record}
            size = sum(len(name) + 2 + _size(value) for name, value in values.items())
            if size + len(kind) + len(key) + _OVERHEAD > LARGEST_ENTITY:
                longest = max(values, key=lambda name: _size(values[name]))
                raise DataError(
                    f"record {record}, column {longest}: "
                    f"a Datastore entity holds at most {LARGEST_ENTITY:,} bytes"
                )
            entities.append(self._entity(kind, key, values))
        self._client.put_multi(entities, retry=_RETRY)

    def _select(self, manifest: Manifest) -> Iterator[Row]:
        names = _names(manifest)
        for entity in _paged(self._query(_kind(manifest.feed), SNAPSHOT, manifest.snapshot)):
            yield [entity.get(name) for name in names]

    def _entity(self, kind: str, key: str, values: dict[str, object]) -> Any:
        """An index on the record number would take all of its writes at one end."""
        unindexed = [name for name, value in values.items() if _size(value) > LONGEST_INDEXED]
        entity = datastore.Entity(self._client.key(kind, key), [*unindexed, RECORD])
        entity.update(values)
        return entity

    def _query(self, kind: str, name: str, value: str) -> Any:
        return self._client.query(kind=kind).add_filter(filter=PropertyFilter(name, "=", value))


def _paged(query: Any) -> Iterator[Any]:
    """The client refuses a reply of over 4 MiB, so pages shrink until they fit."""
    size, cursor = BATCH_ROWS, None
    while True:
        page = query.fetch(limit=size, start_cursor=cursor)
        try:
            entities = list(page)
        except exceptions.ResourceExhausted:
            if size == 1:
                raise
            size = max(1, size // 8)
            continue
        yield from entities
        if len(entities) < size or not (cursor := page.next_page_token):
            return


def _kind(feed: str) -> str:
    return plain_name(f"landing_{feed}", _LONGEST_NAME)


def _names(manifest: Manifest) -> list[str]:
    return [plain_name(name, _LONGEST_NAME) for name in manifest.schema.names]


def _size(value: object) -> int:
    value = value.encode() if isinstance(value, str) else value
    return len(value) if isinstance(value, bytes) else 8


@contextmanager
def open_datastore(project: str, database: str, namespace: str | None) -> Iterator[Datastore]:
    signed_in = None if emulator(_EMULATOR) else credentials(_EMULATOR)  # an emulator refuses any
    with reaching(f"Datastore database {database}"):
        name = None if database == "(default)" else database
        yield Datastore(datastore.Client(project, namespace, signed_in, database=name))
