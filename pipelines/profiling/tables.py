"""A table's profile, its candidate keys, and the joins between profiled columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod

from lz_warehouse.interface import Session
from pipelines.profiling.columns import ColumnProfile
from pipelines.profiling.outliers import Outlier
from pipelines.profiling.subjects import Subject

_COLUMNS_TRIED = {2: 8, 3: 5}  # by the size of a key: keys are nearly always at the front

Key = tuple[str, ...]


def candidate_keys(
    session: Session, subject: Subject, columns: Sequence[ColumnProfile]
) -> list[Key]:
    """The likeliest first. Unless the first column is one, combinations cost one more scan."""
    whole = [column for column in columns if column.is_key or column.filled == column.rows]
    keys: list[Key] = [(column.name,) for column in whole if column.is_key]
    parts = [c for c in whole if c.can_identify and 1 < c.distinct < c.rows]
    tried = [
        tuple(column.name for column in some)
        for size, most in _COLUMNS_TRIED.items()
        for some in combinations(parts[:most], size)
        if prod(column.distinct for column in some) >= columns[0].rows
    ]
    if tried and not columns[0].is_key:
        counts = ", ".join(f"COUNT(DISTINCT {_joined(subject, key)}) = COUNT(*)" for key in tried)
        (found,) = session.run(f"SELECT {counts} FROM {subject.rows} AS t")
        for key, is_unique in zip(tried, found.rows[0], strict=True):
            if is_unique and not any(set(key) > set(smaller) for smaller in keys):
                keys.append(key)
    positions = {column.name: position for position, column in enumerate(columns)}
    return sorted(keys, key=lambda key: (positions[key[-1]], len(key)))


def _joined(subject: Subject, key: Key) -> str:
    texts = map(subject.text, key)
    return "CONCAT({})".format(", ".join(f"CAST(LENGTH({t}) AS STRING), ':', {t}" for t in texts))


@dataclass(frozen=True, slots=True)
class TableProfile:
    subject: Subject
    columns: Sequence[ColumnProfile]
    keys: Sequence[Key]
    outliers: Sequence[Outlier]
    counts: str  # the session's table of its values


@dataclass(frozen=True, slots=True)
class End:
    table: TableProfile
    column: ColumnProfile

    def __str__(self) -> str:
        return f"{self.table.subject.name}.{self.column.name}"


@dataclass(frozen=True, slots=True)
class Join:
    source: End
    target: End
    cardinality: str
    matched_rows: int  # of the source
    matched_values: int
    evidence: str
