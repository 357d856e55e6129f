"""Land a load's files as snapshots, and give their records to the session as input tables."""

from __future__ import annotations

import datetime as dt
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

from converters.loads.script import RECORD, input_table
from converters.loads.specs import LoadSpec
from converters.transfer_steps import FileSource, OdbcSource
from lz_core.errors import LzError, require_extra
from lz_core.layouts import Delimited, Quoting, RecordLayout, codec_name
from lz_core.names import TableName, identifier, string_literal
from lz_core.types import TypeKind
from pipelines.landing.land import land_input
from pipelines.landing.landed import Landed
from pipelines.scripts.warehouse_catalog import table_definition
from pipelines.transfers.context import TransferContext, TransferFailedError
from pipelines.transfers.feed_files import FeedFiles, clear_records
from pipelines.transfers.files import input_files

_REJECTS_SHOWN = 10
_NO_SUCH_TABLE = 3807
_BYTES = {"utf-8": "BYTE_LENGTH({})", "utf-16-le": "2 * LENGTH({})"}
_ROWS_IN_A_FETCH = 10_000
_FORMAT = Delimited(delimiter=",", quoting=Quoting.OPTIONAL)


@dataclass(frozen=True, slots=True)
class InputFile:
    name: str
    landed: Landed
    first_record: int
    offset: int  # what the load adds to the file's own record numbers


@dataclass(slots=True)
class Inputs:
    files: list[InputFile] = field(default_factory=list)
    query_rows: int = 0
    last_record: int = 0

    @property
    def read(self) -> int:
        return self.query_rows + sum(file.landed.read for file in self.files)

    @property
    def malformed(self) -> int:
        return sum(file.landed.rejected for file in self.files)

    @property
    def snapshots(self) -> tuple[str, ...]:
        return tuple(file.landed.snapshot for file in self.files)

    @property
    def is_sensitive(self) -> bool:
        return any(file.landed.manifest.protected for file in self.files)

    def place(self, record: int) -> str:
        """Where the load's record of that number came from."""
        for file in self.files:
            if 0 <= record - file.offset - file.first_record < file.landed.read:
                return f"{file.name}, record {record - file.offset}"
        return f"row {record}"


def gather_inputs(spec: LoadSpec, context: TransferContext) -> Inputs:
    inputs, feed_files = Inputs(), FeedFiles(context.workspace, spec.targets)
    for number, source in enumerate(spec.sources, start=1):
        table = input_table(number)
        if source is None:
            _renumber(table, inputs, context)
            continue
        feed = input_feed(spec.name, number)
        landings = _land_source(source, feed, spec, context, feed_files)
        for index, (name, landed, layout) in enumerate(landings):
            file = InputFile(name, landed, layout.first_record, inputs.last_record)
            name_field = source.file_name_field if isinstance(source, FileSource) else None
            _add_records(file, table, index == 0, name_field, context)
            inputs.files.append(file)
            inputs.last_record += layout.first_record - 1 + landed.read
    return inputs


def input_feed(load: str, number: int) -> str:
    return load if number == 1 else f"{load}_{number}"


def _renumber(table: str, inputs: Inputs, context: TransferContext) -> None:
    if inputs.last_record:
        context.execute(f"UPDATE {table} SET {RECORD} = {RECORD} + {inputs.last_record} WHERE TRUE")
    rows = context.count(table)
    inputs.query_rows += rows
    inputs.last_record += rows


def _land_source(
    source: FileSource | OdbcSource,
    feed: str,
    spec: LoadSpec,
    context: TransferContext,
    feed_files: FeedFiles,
) -> Iterator[tuple[str, Landed, RecordLayout]]:
    if isinstance(source, OdbcSource):
        with _extracted(source) as (path, layout):
            yield source.data_source, _land(path, layout, True, feed, spec, context), layout
        return
    layout = _layout(source, context)
    for path in input_files(source, context.data_dir, context.script_paths):
        is_sensitive = feed_files.admit(path, context.run.business_date)
        landed = _land(path, layout, source.stop_at_malformed, feed, spec, context, is_sensitive)
        yield path.name, landed, layout
        if not source.skip_in_every_file:
            layout = replace(layout, first_record=1)


def _layout(source: FileSource, context: TransferContext) -> RecordLayout:
    if source.layout.schema or source.fields_of is None:
        return source.layout
    table = context.workspace.warehouse.describe(TableName.parse(source.fields_of))
    if table is None:
        raise TransferFailedError(f"{source.fields_of} does not exist", _NO_SUCH_TABLE)
    return replace(source.layout, schema=table_definition(table).schema)


def _land(
    path: Path,
    layout: RecordLayout,
    stop_at_malformed: bool,
    feed: str,
    spec: LoadSpec,
    context: TransferContext,
    is_sensitive: bool = False,
) -> Landed:
    pipeline = context.beam_pipeline(spec.pipeline_file)
    write_parts = pipeline.write_parts if pipeline else None
    date = context.run.business_date or dt.date.today()
    limit = 0 if stop_at_malformed else None
    landed = land_input(
        context.workspace, path, feed, date, layout, limit, context.run, write_parts, is_sensitive
    )
    if not landed.balanced:
        fatal = next((reject for reject in landed.all_rejects() if reject.ends_reading), None)
        cause = fatal or (landed.rejects[0] if landed.rejects else "; ".join(landed.faults))
        raise TransferFailedError(f"{path.name}, {cause}")
    for reject in landed.rejects[:_REJECTS_SHOWN]:
        context.workspace.progress(f"{path.name}, {reject}")
    return landed


def _add_records(
    file: InputFile, table: str, is_first: bool, name_field: str | None, context: TransferContext
) -> None:
    is_whole = is_first and not file.offset and not name_field
    with clear_records(file.landed, context.session) as (fields, uris):
        context.session.load_temporary(table if is_whole else "lz_file", fields, uris)
    if is_whole:
        return
    values = [
        f"{RECORD} + {file.offset} AS {RECORD}" if each.name == RECORD else identifier(each.name)
        for each in fields
    ]
    values += [f"{string_literal(file.name)} AS {identifier(name_field)}"] if name_field else []
    write = f"CREATE OR REPLACE TEMP TABLE {table} AS" if is_first else f"INSERT INTO {table}"
    context.execute(f"{write} SELECT {', '.join(values)} FROM lz_file AS file")


def refuse_long_fields(spec: LoadSpec, inputs: Inputs, context: TransferContext) -> None:
    """Teradata's utilities count a delimited field's length in bytes, and landing in characters."""
    for number, source in enumerate(spec.sources, start=1):
        if isinstance(source, FileSource) and (long_field := _long_field(source)):
            found = context.rows(
                f"SELECT {RECORD}, {long_field} FROM {input_table(number)} AS lz_row\n"
                f"WHERE {long_field} IS NOT NULL ORDER BY 1 LIMIT 1"
            )
            for record, name in found:
                raise TransferFailedError(
                    f"{inputs.place(record)}: the field {name} has more bytes than its length,"
                    " so nothing was loaded: widen the field, or correct the record"
                )


def _long_field(source: FileSource) -> str | None:
    """GoogleSQL for a record's first such field. Fields that come from a table count characters."""
    layout = source.layout
    size = _BYTES.get(codec_name(layout.encoding))
    if not (size and layout.schema and isinstance(layout.format, Delimited)) or source.fields_of:
        return None
    cases = " ".join(
        f"WHEN {size.format(identifier(field.name))} > {field.type.length}"
        f" THEN {string_literal(f'{field.name} {field.type}')}"
        for field in layout.schema.columns
        if field.type.kind is TypeKind.VARCHAR and field.type.length
    )
    return f"CASE {cases} END" if cases else None


@contextmanager
def _extracted(source: OdbcSource) -> Iterator[tuple[Path, RecordLayout]]:
    """Another database's query as a file, which then lands as any other input does."""
    require_extra("sqlalchemy", "sql")
    import sqlalchemy

    url = os.environ.get(source.url_variable)
    if not url:
        raise LzError(f"set {source.url_variable} to the SQLAlchemy URL of {source.data_source}")
    with tempfile.TemporaryDirectory(prefix="lz-odbc-") as folder:
        path = Path(folder) / "extract.csv"
        try:
            engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
            with engine.connect() as database, path.open("w", encoding="utf-8", newline="") as file:
                streaming = database.execution_options(yield_per=_ROWS_IN_A_FETCH)
                for row in streaming.exec_driver_sql(source.query):
                    file.write(",".join(map(_field, row)) + "\n")
        except sqlalchemy.exc.DBAPIError as error:
            raise TransferFailedError(f"{source.data_source}: {error.orig}") from None
        except (sqlalchemy.exc.ArgumentError, ImportError):
            # The error's own text would repeat the URL, and so its password.
            raise LzError(f"{source.url_variable} is not the URL of an installed driver") from None
        yield path, RecordLayout(source.schema, _FORMAT)


def _field(value: object) -> str:
    """Quoted unless it is NULL, which keeps NULL apart from the empty string."""
    if value is None:
        return ""
    if isinstance(value, bytes | memoryview):
        return value.hex()
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    return '"' + text.replace('"', '""') + '"'
