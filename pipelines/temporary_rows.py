"""Hand rows that were made in Python to a warehouse session."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice

import pyarrow as pa
import pyarrow.parquet as pq

from lz_core.arrow_types import BIGQUERY_TYPES
from lz_core.errors import LzError
from lz_warehouse.interface import Field, Session
from pipelines.own_stores import own_store
from pipelines.workspace import Workspace

_BATCH_CELLS = 250_000


def load_rows(
    workspace: Workspace,
    session: Session,
    name: str,
    fields: Sequence[Field],
    rows: Iterable[Sequence[object]],
) -> None:
    """Make the temporary table `name`, in bounded memory."""
    store, key = (
        own_store(workspace.folder, workspace.gcp, "scratch"),
        f"{uuid.uuid4().hex}.parquet",
    )
    schema, rest = pa.schema([(f.name, BIGQUERY_TYPES[f.type]) for f in fields]), iter(rows)
    try:
        with store.create(key) as stream, pq.ParquetWriter(stream, schema) as writer:
            while batch := list(islice(rest, _BATCH_CELLS // len(fields))):
                columns = list(map(list, zip(*batch, strict=True)))
                writer.write_batch(pa.record_batch(columns, schema=schema))
        session.load_temporary(name, fields, [store.uri(key)])
    finally:
        with suppress(LzError):  # a role may not delete
            store.delete(key)
