"""Open a live table or query of Teradata's, or of any SQLAlchemy database, as a side."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import pyarrow as pa

from balance_control.compare.columns import arrow_column
from balance_control.compare.sides import Batches, DatabaseRows, Side, UnreadableRowError
from balance_control.compare.totals import MOST_GROUPS
from landing_zone.sources.database import Database, MisfitError
from landing_zone.sources.tables import Relation, Selection, SourceTable
from lz_core.arrow_types import arrow_schema
from lz_core.schema import Column
from lz_core.types import TypeKind
from pipelines.capture.pull import BULK_ROWS
from pipelines.project.connections import Connection

TERADATA, POSTGRESQL = "teradata", "postgresql"


@contextmanager
def database_side(name: str, connection: Connection, relation: Relation) -> Iterator[Side]:
    with connection.open() as database, database.frozen():
        table = database.describe(relation)
        columns = [
            arrow_column(field).declared_as(column)
            for field, column in zip(arrow_schema(table.schema), table.schema.columns, strict=True)
        ]
        if relation.query:  # no driver knows which of a query's columns can be NULL
            columns = [replace(column, nullable=None) for column in columns]
        label = f"{name}: {' '.join((relation.query or str(relation)).split())}"
        yield Side(label, tuple(columns), _Reader(database, table).source(), bool(relation.query))


@dataclass(frozen=True, slots=True)
class _Reader:
    database: Database
    table: SourceTable

    def source(self) -> Batches | DatabaseRows:
        """Other databases depart too far from standard SQL, and are read whole."""
        if self.database.product not in (TERADATA, POSTGRESQL):
            return Batches(lambda: self._batches(""))
        columns = self.table.schema.columns
        opaque = frozenset(n for n, column in enumerate(columns) if self._is_opaque(column))
        return DatabaseRows(tuple(map(self._value, columns)), opaque, self._batches, self._totals)

    def _value(self, column: Column) -> str:
        name = '"' + column.name.replace('"', '""') + '"'
        # PostgreSQL has many types, such as uuid, that arrive as text but are none.
        is_cast = self.database.product == POSTGRESQL and column.type.is_text
        return f"CAST({name} AS text)" if is_cast else name

    def _is_opaque(self, column: Column) -> bool:
        kind = column.type
        if kind.kind is TypeKind.FLOAT:
            return self.database.product == POSTGRESQL  # it orders NaN in its own way
        if kind.kind is TypeKind.TIME:
            return kind.with_time_zone
        is_moment = kind.kind in (TypeKind.DATE, TypeKind.TIMESTAMP)
        return not (kind.is_number or kind.is_text or is_moment)

    def _selection(self, condition: str) -> Selection:
        relation = replace(self.table.relation, where=condition or None)
        return Selection(replace(self.table, relation=relation))

    def _totals(
        self, outputs: Sequence[str], groups: int, condition: str
    ) -> Sequence[Sequence[object]]:
        return self.database.aggregates(
            self._selection(condition), outputs, groups, MOST_GROUPS + 1
        )

    def _batches(self, condition: str) -> Iterator[pa.RecordBatch]:
        selection = self._selection(condition)
        if self.database.product == TERADATA and self.table.relation.table:
            selection = replace(selection, bulk=self.database.count(selection) >= BULK_ROWS)
        try:
            yield from self.database.batches(selection)
        except MisfitError as error:
            raise UnreadableRowError(error.place, error.reason) from None
