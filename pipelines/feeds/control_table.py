"""Read the rows of a control table as text, from a file, the warehouse or a database."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from landing_zone.formats.reading import read_records, resolve_layout
from landing_zone.formats.typed_values import cell_text
from lz_core.errors import DataError, LzError
from lz_core.layouts import Delimited, JsonLines, Opaque, Xlsx
from lz_core.names import TableName
from pipelines.project.feeds import FeedTable
from pipelines.project.file import Project
from pipelines.project.file_format import FormatOptions
from pipelines.workspace import Workspace


@dataclass(frozen=True, slots=True)
class ControlRow:
    place: str  # for messages
    cells: dict[str, str]  # by column; an empty cell is ""


def control_rows(workspace: Workspace, project: Project, table: FeedTable) -> list[ControlRow]:
    if table.file:
        try:
            return list(_file_rows(table.file, table))
        except DataError as error:
            raise DataError(f"{table.file}: {error}") from None
    name = table.table or ""
    if table.connection is None:
        with workspace.warehouse.session() as session:
            return _table_rows(name, session.stream(f"SELECT * FROM {TableName.parse(name).sql}"))
    if table.connection not in project.connections:
        raise LzError(f"{name}: `connections` has no {table.connection}")
    from landing_zone.sources.tables import Relation, Selection

    with project.connections[table.connection].open() as database:
        described = database.describe(Relation(table=name))
        return _table_rows(name, database.batches(Selection(described)))


def _table_rows(name: str, batches: Iterable[pa.RecordBatch]) -> list[ControlRow]:
    return [ControlRow(name, _texts(row)) for batch in batches for row in batch.to_pylist()]


def _file_rows(path: Path, table: FeedTable) -> Iterator[ControlRow]:
    keys = FormatOptions(
        sheet=table.sheet, encoding=table.encoding, header=True, keep_empty_rows=False
    )
    layout = keys.layout(path.name, None)
    if isinstance(layout.format, JsonLines | Opaque):
        raise DataError("a control table is CSV, xlsx, Parquet or Avro")
    with path.open("rb") as stream:
        layout = resolve_layout(stream, layout, path.name)
        match layout.format:
            case Delimited(skip_lines=above) | Xlsx(skip_lines=above):
                unit = "line"
            case _:
                unit, above = "record", 0
        for records in read_records(stream, layout):
            if records.rejects:
                raise DataError(str(records.rejects[0]))
            rows = zip(records.numbers.to_pylist(), records.rows.to_pylist(), strict=True)
            for number, row in rows:
                yield ControlRow(f"{path}, {unit} {above + number}", _texts(row))
                if isinstance(layout.format, Delimited):
                    above += sum(cell.count("\n") for cell in row.values() if cell)


def _texts(row: dict[str, object]) -> dict[str, str]:
    # A tab alone is a delimiter.
    texts = {name: "" if cell is None else cell_text(cell) for name, cell in row.items()}
    return {name: text if text == "\t" else text.strip() for name, text in texts.items()}
