"""One side of a comparison: its columns, and where its rows come from."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from balance_control.compare.columns import SideColumn, arrow_column
from balance_control.compare.results import MASK
from lz_core.errors import LzError
from lz_core.schema import Schema
from lz_warehouse.interface import Warehouse

# Dialects differ on escapes, so all from the first quote mark to the last is taken for literal.
_LITERAL = re.compile(r"""['"$].*['"$]|(?<![\w.])\.?\d[\w.]*""")


class UnreadableRowError(LzError):
    """A row that cannot be read. The reason may quote it, and the place never does."""

    def __init__(self, place: str, reason: str) -> None:
        super().__init__(f"{place}: {reason}. Nothing was compared")
        self.place = place


@dataclass(frozen=True, slots=True)
class ParquetFile:
    path: Path

    def open(self) -> pq.ParquetFile:
        try:
            # As nanoseconds, Spark's INT96 timestamps would wrap round outside 1677 to 2262.
            return pq.ParquetFile(self.path, coerce_int96_timestamp_unit="us")
        except (pa.ArrowException, OSError) as error:
            raise self._unreadable(error) from None

    def batches(self) -> Iterator[pa.RecordBatch]:
        with self.open() as file:
            try:
                yield from file.iter_batches()
            except (pa.ArrowException, OSError) as error:
                raise self._unreadable(error) from None

    def check(self) -> None:
        for batch in self.batches():
            try:
                batch.validate(full=True)
            except pa.ArrowException as error:
                raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> LzError:
        return LzError(f"{self.path} cannot be read as Parquet: {str(error).strip()}")


@dataclass(frozen=True, slots=True)
class Batches:
    """Rows that are read once. Their columns stand in the order of the side's."""

    open: Callable[[], Iterable[pa.RecordBatch]]


@dataclass(frozen=True, slots=True)
class WarehouseRows:
    warehouse: Warehouse
    relation: str  # GoogleSQL that can follow FROM


@dataclass(frozen=True, slots=True)
class DatabaseRows:
    """The rows of a database that speaks standard SQL. A condition is such SQL, or empty."""

    values: tuple[str, ...]  # each column, in SQL
    opaque: frozenset[int]  # the positions of those that can only be counted there
    batches: Callable[[str], Iterable[pa.RecordBatch]]  # that pass a condition
    # Given the outputs, how many of them are the groups, and a condition.
    aggregates: Callable[[Sequence[str], int, str], Sequence[Sequence[object]]]


@dataclass(frozen=True, slots=True)
class Side:
    label: str
    columns: tuple[SideColumn, ...]
    source: ParquetFile | Batches | WarehouseRows | DatabaseRows
    is_query: bool = False  # the label is its text

    def without_literals(self) -> Side:
        """A query's conditions may spell out the values that a mask hides."""
        return replace(self, label=_LITERAL.sub(MASK, self.label)) if self.is_query else self

    def declared_as(self, schema: Schema) -> Side:
        """This side with Teradata's declarations of the columns that the schema has."""
        columns = tuple(column.declared_as(schema.find(column.name)) for column in self.columns)
        return replace(self, columns=columns)

    def masking(self, is_sensitive: Callable[[str], bool]) -> Side:
        columns = (
            replace(c, is_sensitive=True) if is_sensitive(c.name) else c for c in self.columns
        )
        return replace(self, columns=tuple(columns))


def parquet_side(path: Path) -> Side:
    source = ParquetFile(path)
    with source.open() as file:
        return Side(str(path), tuple(map(arrow_column, file.schema_arrow)), source)


def arrow_side(label: str, table: pa.Table) -> Side:
    return Side(label, tuple(map(arrow_column, table.schema)), Batches(table.to_batches))
