"""Divide a date's records into facts. Property names and the outline are a stored format."""

from __future__ import annotations

import datetime as dt
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from landing_zone.file_delivery import naming
from landing_zone.formats.opaque import OPAQUE_SCHEMA
from landing_zone.formats.typed_values import Number, cell_text
from landing_zone.manifest import Manifest
from landing_zone.parts import read_rows
from landing_zone.store import Store
from lz_core.errors import DataError
from lz_core.types import TypeKind
from pipelines.models.batches import Batch
from pipelines.models.documents import parse_document, walk
from pipelines.models.shred import whole_files

OUTLINE = "$"  # the property that holds a record's structure, without its values
_WHOLE = "$value"  # of a record that is no object or list
_PLAIN_KEY = re.compile(r'[^\x00-\x1f.\[\]"$]+')
_BARE_EXPONENT = re.compile(r"(?<=[eE])(?=\d)")

# The record's id, the property, the value, and the record's place among those of its date.
Row = tuple[str, str, str, int]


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
