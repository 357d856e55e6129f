"""Recognise the rows that an earlier capture landed, when they are read again."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from threading import Lock

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from landing_zone.sources.tables import RowHash
from landing_zone.sources.values import TypedRows
from lz_core.arrow_types import arrow_type
from lz_core.names import column_name
from lz_core.row_encoding import encode_rows
from lz_core.schema import Schema
from lz_core.types import ColumnType

_DIGEST = np.dtype("S16")
KEPT_ROW = np.dtype([("row", _DIGEST), ("mark", "<f8"), ("key", "S8")])
HASHED_ROW = np.dtype([*KEPT_ROW.descr, ("hash", _DIGEST)])
REJECTED = -np.inf  # the mark of a row that did not fit; that of a NULL watermark is +inf


def row_texts(rows: pa.RecordBatch) -> pa.Array:
    """Each row's values as text, so that a wider number or text changes none."""
    texts = pa.RecordBatch.from_arrays(list(map(_text, rows.columns)), rows.schema.names)
    return encode_rows(texts).cast(pa.large_binary())


def digests(rows: pa.RecordBatch) -> NDArray[np.bytes_]:
    encoded = row_texts(rows).to_pylist()
    joined = b"".join(hashlib.sha256(row).digest()[: _DIGEST.itemsize] for row in encoded)
    return np.frombuffer(joined, _DIGEST)


def column_digests(rows: pa.RecordBatch, columns: Sequence[str]) -> NDArray[np.bytes_]:
    """Of a source's rows, in the columns that land under these names."""
    return digests(rows.rename_columns(list(map(column_name, rows.schema.names))).select(columns))


def misfit_digests(typed: TypedRows) -> NDArray[np.bytes_]:
    raw = pa.array([misfit.raw for misfit in typed.misfits.values()], pa.binary())
    return digests(pa.record_batch({"raw": raw}))


def row_digests(typed: TypedRows) -> NDArray[np.bytes_]:
    """A row with a value that does not fit is known by what the source gave."""
    found = digests(typed.rows).copy()
    found[~typed.fitting] = misfit_digests(typed)
    return found


def hash_digests(typed: TypedRows, row_hash: RowHash) -> NDArray[np.bytes_]:
    """Of the source's hash and the columns that it leaves out."""
    plain = [name for name in typed.rows.schema.names if name not in row_hash.columns]
    misfits = np.zeros(typed.rows.num_rows, bool)
    for row, misfit in typed.misfits.items():
        misfits[row] = not set(plain).isdisjoint(misfit.columns)
    arrays = [typed.hashes, pa.array(misfits), *typed.rows.select(plain).columns]
    return digests(pa.RecordBatch.from_arrays(arrays, ["hash", "misfit", *plain]))


def kept_rows(
    typed: TypedRows, watermark: str, key: Sequence[str], row_hash: RowHash | None
) -> NDArray[np.void]:
    """What the next capture's recheck knows of each row."""
    kept = np.zeros(typed.rows.num_rows, HASHED_ROW if row_hash else KEPT_ROW)
    marks = typed.rows[watermark]
    if pa.types.is_temporal(marks.type):
        marks = marks.view(pa.int32() if marks.type.bit_width == 32 else pa.int64())
    if pa.types.is_decimal(marks.type):  # through text, equal numbers agree whatever their scales
        marks = marks.cast(pa.string())
    kept["row"] = row_digests(typed)
    kept["mark"] = np.asarray(marks.cast(pa.float64(), safe=False).fill_null(np.inf))
    kept["mark"][~typed.fitting] = REJECTED
    if key:
        kept["key"] = column_digests(typed.rows, key)
    if row_hash:
        kept["hash"] = hash_digests(typed, row_hash)
    return kept


def rows_with_hashes(kept: NDArray[np.void], found: NDArray[np.bytes_]) -> NDArray[np.void] | None:
    """The kept row for each of these hashes, or None if one of them is new."""
    kept, found = kept[np.argsort(kept["hash"])], np.sort(found)
    repeats = np.arange(len(found)) - np.searchsorted(found, found)
    places = np.searchsorted(kept["hash"], found) + repeats
    if (places >= len(kept)).any() or (kept["hash"][places] != found).any():
        return None
    return kept[places]


def shared_columns(earlier: Schema, now: Schema) -> list[str]:
    """The present names of the earlier columns whose values still give the same digests."""
    pairs = ((old, now.find(old.name)) for old in earlier.columns)
    return [new.name for old, new in pairs if new and _family(old.type) == _family(new.type)]


class SeenRows:
    """The multiset of landed rows: of three equal rows, two of which were seen, one is new."""

    def __init__(self, seen: bytes = b"", columns: Sequence[str] = ()) -> None:
        self._digests, counts = np.unique(np.frombuffer(seen, _DIGEST), return_counts=True)
        self._unmet, self._columns, self._lock = counts.astype(np.int32), columns, Lock()

    def claim(self, rows: pa.RecordBatch) -> NDArray[np.bool_]:
        """Which of these were seen. Each sighting answers for one row only."""
        if not (len(self._digests) and self._columns):
            return np.zeros(rows.num_rows, bool)
        return self.claim_digests(column_digests(rows, self._columns))

    def claim_digests(self, found: NDArray[np.bytes_]) -> NDArray[np.bool_]:
        if not len(self._digests):
            return np.zeros(len(found), bool)
        places = np.searchsorted(self._digests, found).clip(max=len(self._digests) - 1)
        claimed: NDArray[np.bool_] = self._digests[places] == found
        with self._lock:
            for row in np.flatnonzero(claimed):
                self._unmet[places[row]] -= 1
                claimed[row] = self._unmet[places[row]] >= 0
        return claimed


def _family(kind: ColumnType) -> object:
    return "exact" if kind.is_integer or kind.is_decimal else arrow_type(kind)


def _text(values: pa.Array) -> pa.Array:
    if pa.types.is_binary(values.type):
        return values
    if not pa.types.is_decimal(values.type) or not values.type.scale:
        return pc.cast(values, pa.string())
    digits = (v if v is None else f"{v:f}".rstrip("0").rstrip(".") for v in values.to_pylist())
    return pa.array(digits, pa.string())
