"""Where an incremental capture stands, and where the next one starts.

A capture reads from a lookback below the highest value, and the NULLs. The rows below that point
are settled. It keeps a digest of each, so that the next one can tell if any is new or changed.
"""

from __future__ import annotations

import datetime as dt
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing_zone.sources.database import Database
from landing_zone.sources.seen_rows import HASHED_ROW, KEPT_ROW
from landing_zone.sources.tables import Bound, Selection, Span, bound_of, whole
from landing_zone.sources.values import TypedRows
from lz_core.errors import LzError
from lz_core.schema import Column
from lz_core.types import TypeKind

Lookback = int | dt.timedelta

DEFAULT_TIME, DEFAULT_NUMBER = dt.timedelta(days=1), 1000
_FURTHEST_ZONE = dt.timedelta(hours=14)


class Kept(StrEnum):
    """What a snapshot's attachment holds."""

    WINDOW = "window"  # the digest of each row that will be read again
    ROWS = "rows"  # of every row, with its watermark and its key's digest
    HASHES = "rows and hashes"  # the same, each followed by a digest of the source's hash

    def rows(self, attachment: bytes) -> NDArray[np.void]:
        """Of an attachment that holds every row."""
        return np.frombuffer(attachment, HASHED_ROW if self is Kept.HASHES else KEPT_ROW)


@dataclass(frozen=True, slots=True)
class Watermark:
    column: Column
    highest: Bound | None = None
    start: Bound | None = None  # of the next capture; None reads the whole table
    kept: Kept = Kept.WINDOW
    known_by: tuple[str, ...] = ()  # lz 0.1 kept a digest of only these columns of settled rows

    @classmethod
    def from_state(cls, state: Mapping[str, str], column: Column) -> Watermark | None:
        """None if the state is of another column, or of a type that it no longer has."""
        if state.get("watermark_column") != _label(column):
            return None
        highest, start = (
            bound_of(state[key], column) if key in state else None
            for key in ("watermark", "next_start")
        )
        known_by = tuple(json.loads(state.get("known_by", "[]")))
        return cls(column, highest, start, Kept(state.get("digests", Kept.WINDOW)), known_by)

    @property
    def state(self) -> dict[str, str]:
        values = {"watermark": self.highest, "next_start": self.start}
        known = {key: str(value) for key, value in values.items() if value is not None}
        return {"watermark_column": _label(self.column), **known, "digests": self.kept.value}

    @property
    def unsettled(self) -> tuple[Span, ...]:
        return () if self.start is None else (Span(self.column, self.start, nulls=True),)

    def unsettled_rows(self, rows: pa.RecordBatch) -> NDArray[np.bool_]:
        """Which of these rows the next capture reads again."""
        if self.start is None:
            return np.ones(rows.num_rows, bool)
        later = pc.greater_equal(rows[self.column.name], self.start)
        return np.asarray(later.fill_null(True))

    def settled_rows(self, typed: TypedRows) -> NDArray[np.bool_]:
        """Which of these rows are below the start, or have a watermark that cannot be read."""
        settled = ~self.unsettled_rows(typed.rows)
        for row, misfit in typed.misfits.items():
            settled[row] |= self.column.name in misfit.columns
        return settled

    def advanced(self, database: Database, table: Selection, lookback: Lookback) -> Watermark:
        """Call it before the rows are read: whatever it passes is then sure to be among them."""
        column = self.column
        writing = database.oldest_open_write(column)
        # A row dated in the future would carry the watermark past all those still to come.
        present = replace(table, spans=(Span(column, self.start, _future(column)),))
        highest = database.extremes(present, column)[1]
        if highest is None:
            return self
        held: Any = min(highest, writing or highest)
        try:
            start = whole(held - lookback)
        except OverflowError:
            return replace(self, highest=highest)
        if self.start is not None and start <= self.start:
            return replace(self, highest=highest)
        return replace(self, highest=highest, start=start)


def lookback_for(column: Column, given: Lookback | None) -> Lookback:
    if given is None:
        return DEFAULT_NUMBER if column.type.is_number else DEFAULT_TIME
    if given and isinstance(given, int) != column.type.is_number:
        expected = "a whole number" if column.type.is_number else "a time, such as 2h or 3d"
        raise LzError(
            f"the watermark {column.name} is {column.type}, so its lookback is {expected}"
        )
    if column.type.is_number:
        return given or 0
    time = given if isinstance(given, dt.timedelta) else dt.timedelta()
    return dt.timedelta(days=-(-time).days) if column.type.kind is TypeKind.DATE else time


def _label(column: Column) -> str:
    family = "number" if column.type.is_number else column.type.bigquery_name.lower()
    return f"{column.name.lower()} {family}"


def _future(column: Column) -> Bound | None:
    if column.type.is_number:
        return None
    now = dt.datetime.now(dt.UTC).replace(microsecond=0) + dt.timedelta(seconds=1)
    if column.type.with_time_zone:
        return now
    latest = now.replace(tzinfo=None) + _FURTHEST_ZONE
    return latest.date() + dt.timedelta(days=1) if column.type.kind is TypeKind.DATE else latest
