"""Facts: how a date's records divide into them, and their tables in the warehouse.

There is a table of texts, and one beside it for each type that a text fits. Property names and
the outline are a stored format.
"""

from __future__ import annotations

import datetime as dt
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from landing_zone.file_delivery import naming
from landing_zone.formats.opaque import OPAQUE_SCHEMA
from landing_zone.formats.typed_values import Number, cell_text
from landing_zone.manifest import Manifest
from landing_zone.parts import read_rows
from landing_zone.store import Store
from lz_core.errors import DataError
from lz_core.names import TableName, identifier, string_literal
from lz_core.types import TypeKind
from lz_warehouse.interface import Field, Session
from pipelines.models.batches import Batch
from pipelines.models.documents import parse_document, walk
from pipelines.models.journal import BUILD_LABEL
from pipelines.models.shred import whole_files
from pipelines.temporary_rows import load_rows
from pipelines.text_types import TYPES, fits, typed
from pipelines.workspace import Workspace

OUTLINE = "$"  # the property that holds a record's structure, without its values
_WHOLE = "$value"  # of a record that is no object or list
_PLAIN_KEY = re.compile(r'[^\x00-\x1f.\[\]"$]+')
_BARE_EXPONENT = re.compile(r"(?<=[eE])(?=\d)")

# The record's id, the property, the value, and the record's place among those of its date.
Row = tuple[str, str, str, int]
FORMAT_LABEL, FORMAT_VERSION = "lz_facts_format", 1
_FIELDS = (
    *(Field(name, "STRING") for name in ("record_id", "property", "value")),
    Field("position", "INT64"),
)


def time_of(day: dt.date, position: int) -> dt.datetime:
    """Each record has a microsecond of its business date, so that versions keep their order."""
    return dt.datetime.combine(day, dt.time(), dt.UTC) + dt.timedelta(microseconds=position)


def split(store: Store, batch: Batch, key: Sequence[str], found: Counter[str]) -> Iterator[Row]:
    """`found` gets what the records hold, counted apart from the facts that are made of them."""
    records = (each for manifest in batch.manifests for each in _records(store, manifest))
    for position, (place, record) in enumerate(records):
        try:
            held = [cell_text(v) for _, v in walk(record) if not isinstance(v, dict | list | None)]
            found.update(read=1, inserted=len(held), bytes=len("".join(held).encode()))
            values: dict[str, str] = {}
            outline = json.dumps(
                _outline(record, "", values), ensure_ascii=False, separators=(",", ":")
            )
            outline.encode()
            record_id = _record_id(values, key) if key else f"{batch.day}/{position + 1}"
        except UnicodeEncodeError:
            raise DataError(f"{place}: it escapes half of a surrogate pair") from None
        except DataError as error:
            raise DataError(f"{place}: {error}") from None
        yield record_id, OUTLINE, outline, position
        yield from ((record_id, name, value, position) for name, value in values.items())


def _records(store: Store, manifest: Manifest) -> Iterator[tuple[str, Any]]:
    """A whole file, a line of JSON, or a row with any JSON of its columns in place."""
    names = manifest.schema.names
    if names == OPAQUE_SCHEMA.names:
        for name, content, _ in whole_files(store, manifest):
            document = _parsed(name, content)
            for number, each in enumerate(document if isinstance(document, list) else [document]):
                yield f"{name}, record {number + 1}", each
        return
    documents = [c.name for c in manifest.schema.columns if c.type.kind is TypeKind.JSON]
    for rows in read_rows(store, manifest, [*names, "lz_record"]):
        for row in rows.to_pylist():
            place = f"{manifest.snapshot}, record {row.pop('lz_record')}"
            row |= {name: _parsed(place, row[name]) for name in documents if row[name] is not None}
            yield place, row[names[0]] if documents == names[:1] == names else row


def _parsed(place: str, content: str | bytes) -> Any:
    with naming(place):
        return parse_document(content, _fraction)


def _outline(node: Any, path: str, values: dict[str, str]) -> Any:
    """Moves each value into `values`, and leaves "", 0 or false to say of which kind it was."""
    if isinstance(node, dict):
        return {key: _outline(each, _member(path, key), values) for key, each in node.items()}
    if isinstance(node, list):
        return [_outline(each, f"{path}[{n}]", values) for n, each in enumerate(node)]
    if node is None:
        return None
    values[path or _WHOLE] = cell_text(node)
    if isinstance(node, bool):
        return False
    return 0 if isinstance(node, int | float | Decimal | Number) else ""


def _member(path: str, key: str) -> str:
    if not _PLAIN_KEY.fullmatch(key):
        return f"{path}[{json.dumps(key, ensure_ascii=False)}]"
    return f"{path}.{key}" if path else key


def _fraction(text: str) -> Number:
    """As it was written, but that 1e5 gets a sign, without which it could be a code."""
    return Number(_BARE_EXPONENT.sub("+", text))


def _record_id(values: dict[str, str], key: Sequence[str]) -> str:
    if missing := [name for name in key if name not in values]:
        known = ", ".join(list(values)[:8]) or "none"
        raise DataError(f"it has no value for the key {missing[0]}; its properties include {known}")
    if len(key) == 1:
        return values[key[0]]
    return "|".join(values[name].replace("\\", "\\\\").replace("|", "\\|") for name in key)


def typed_tables(table: TableName) -> dict[str, TableName]:
    """The table of texts is the last, since it stands for them all."""
    others = {t: TableName(table.dataset, f"{table.name}__{t.lower()}") for t in TYPES}
    return others | {"STRING": table}


def creation(table: TableName, build: int, store: str | None) -> Iterator[str]:
    """With a `store`, the table only says where the facts are."""
    labels = f"labels = [('{FORMAT_LABEL}', '{FORMAT_VERSION}'), ('{BUILD_LABEL}', '{build}')]"
    yield f"CREATE SCHEMA IF NOT EXISTS {identifier(table.dataset or '')}"
    yield from (f"DROP TABLE IF EXISTS {t.sql}" for t in reversed(typed_tables(table).values()))
    if store:
        where = f"SELECT {string_literal(store)} AS facts_are_in_store"
        yield f"CREATE TABLE {table.sql} OPTIONS ({labels}) AS {where}"
        return
    for type_, each in typed_tables(table).items():
        yield f"""CREATE TABLE {each.sql} (
  record_id STRING NOT NULL, property STRING NOT NULL, value {type_} NOT NULL,
  time TIMESTAMP NOT NULL
) PARTITION BY DATE(time) CLUSTER BY record_id, property OPTIONS ({labels})"""


def stage(workspace: Workspace, session: Session, rows: Iterable[Row]) -> None:
    load_rows(workspace, session, "lz_facts", _FIELDS, rows)


def staged(day: dt.date) -> str:
    """The query for the staged facts, whose positions count from the start of `day`."""
    time = f"TIMESTAMP_ADD(TIMESTAMP '{day}', INTERVAL position MICROSECOND)"
    return f"SELECT record_id, property, value, {time} AS time FROM lz_facts"


def replacement(table: TableName, day: dt.date) -> Iterator[str]:
    """The statements that give a date the staged facts."""
    for type_, each in typed_tables(table).items():
        yield f"DELETE FROM {each.sql} WHERE DATE(time) = '{day}'"
        yield (
            f"INSERT INTO {each.sql} SELECT record_id, property, {typed('value', type_)}, time\n"
            f"FROM ({staged(day)}) WHERE {fits('value', type_)}"
        )


def stored_totals(table: TableName, day: dt.date) -> dict[str, str]:
    """A query for each of the figures that `split` counts."""
    facts = f"FROM {table.sql} WHERE DATE(time) = '{day}' AND property"
    return {
        "read": f"(SELECT COUNT(*) {facts} = '{OUTLINE}')",
        "inserted": f"(SELECT COUNT(*) {facts} != '{OUTLINE}')",
        "bytes": f"(SELECT IFNULL(SUM(BYTE_LENGTH(value)), 0) {facts} != '{OUTLINE}')",
    }
