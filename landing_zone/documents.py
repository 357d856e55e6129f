"""The store's JSON objects, each a dataclass with a `format_version`."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import fields
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

from landing_zone.store import ObjectExistsError, Store
from lz_core.errors import DataError, require_version

FORMAT_VERSION = 1

Document = TypeVar("Document")
_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def create_document(store: Store, key: str, document: object) -> bytes:
    """Gives the stored bytes. Raises ObjectExistsError."""
    data = _adapter(type(document)).dump_json(document, indent=1) + b"\n"
    with store.create(key) as stream:
        stream.write(data)
    return data


def create_or_read(store: Store, key: str, document: Document) -> Document:
    """Whichever was stored first."""
    try:
        create_document(store, key, document)
    except ObjectExistsError:
        return read_document(store, key, type(document))
    return document


def read_document(store: Store, key: str, kind: type[Document]) -> Document:
    with store.open(key) as stream:
        return parse_document(key, stream.read(), kind)


def parse_document(key: str, data: bytes, kind: type[Document]) -> Document:
    try:
        version = json.loads(data)["format_version"]
        newest: Any = next(f.default for f in fields(kind) if f.name == "format_version")  # type: ignore[arg-type]
        require_version(key, version, newest)
        document: Document = _adapter(kind).validate_json(data)
    except (ValueError, KeyError, TypeError):
        name = kind.__name__.strip("_").lower()
        raise DataError(f"{key} is altered: it is no longer a {name}") from None
    return document
