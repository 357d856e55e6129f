"""The files of a load or export step: a specification, GoogleSQL and a Beam pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from converters.findings import Finding
from converters.loads.beam_pipeline import pipeline_text
from converters.loads.codes import LoadCode
from converters.loads.load_sql import LoadSql, delete_task_sql, load_sql
from converters.loads.script import Part, join_parts
from converters.loads.specs import (
    FORMAT_VERSION,
    ExportedQuery,
    ExportSpec,
    LoadSpec,
    ReportColumn,
    Spec,
    spec_text,
)
from converters.loads.utilities import RULES
from converters.secrets import Secrets
from converters.session import Session
from converters.sql.grammar.parser import parse_query
from converters.sql.translator import Translator
from converters.sql.values import column_value
from converters.statements.codes import TeradataError
from converters.statements.parser import StatementParser, resolve
from converters.transfer_steps import (
    DeleteTask,
    ExportStep,
    FileSource,
    LoadStep,
    OdbcSource,
    QuerySource,
    ReportFormat,
    TransferStep,
    Utility,
)
from lz_core.layouts import Binary, Delimited, FixedWidth, Framing, RecordLayout
from lz_core.names import string_literal
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

_LOAD_HEADER = """\
-- The load at line {line}. lz lands its input as {name}.json says, runs these parts, and
-- commits them together if the counts in lz_outcomes agree with the input and the tables."""
_EXPORT_HEADER = "-- The export at line {line}. lz writes each query's rows as {name}.json says."
_WRITTEN_AS_TEXT = (TypeKind.INTERVAL, TypeKind.PERIOD)
_HELD_AS_TEXT = (TypeKind.CHAR, TypeKind.TIME, TypeKind.TIMESTAMP)
_UNBOUNDED_WIDTH = 64_000


@dataclass(frozen=True, slots=True)
class ConvertedTransfer:
    spec_file: str
    files: Mapping[str, str]
    findings: tuple[Finding, ...] = ()


def convert_transfer(
    step: TransferStep, session: Session, stem: str, secrets: Secrets
) -> ConvertedTransfer:
    session.support.add("error_code")
    if isinstance(step, ExportStep):
        return _convert_export(step, session, stem)
    try:
        sql = (
            load_sql(step, session)
            if isinstance(step, LoadStep)
            else delete_task_sql(step, session)
        )
    except TeradataError as error:
        sql = LoadSql()
        sql.parts[Part.PREPARE].append(_failure(error, step.line, session))
    session.note_targets([*sql.targets, *sql.error_tables])
    spec = _load_spec(step, sql, session, stem)
    header = _LOAD_HEADER.format(line=step.line, name=stem)
    if isinstance(step, LoadStep):
        header += "\n--\n" + secrets.hide(_statements_comment(step))
    return _files(spec, header, sql.parts.items())


def _statements_comment(step: LoadStep) -> str:
    """The script's own statements, in which a reader can see what the sets below amount to."""
    lines = ["-- The script's statements for each record:"]
    for label in dict.fromkeys(apply.dml for each in step.inputs for apply in each.applies):
        texts = [f"{label.name}:"] * bool(label.name) + list(label.statements)
        lines += (f"--   {line.strip()}" for text in texts for line in text.splitlines())
    return "\n".join(line.rstrip() for line in lines)


def _failure(error: TeradataError, line: int, session: Session) -> str:
    session.add_finding(error.finding(line))
    return f"RAISE USING MESSAGE = {string_literal(str(error))}"


def _load_spec(step: LoadStep | DeleteTask, sql: LoadSql, session: Session, stem: str) -> LoadSpec:
    sources: tuple[FileSource | OdbcSource | None, ...]
    if isinstance(step, LoadStep):
        sources = tuple(_stored_source(each.source, step.line, session) for each in step.inputs)
    elif step.source:
        layout = replace(step.source.layout, last_record=step.source.layout.first_record)
        sources = (replace(step.source, layout=layout),)
    else:
        sources = (None,)
    spec = LoadSpec(
        version=FORMAT_VERSION,
        kind="load",
        name=stem,
        utility=step.utility,
        sql_file=f"{stem}.sql",
        pipeline_file=f"{stem}.py" if any(sources) else None,
        sources=sources,
        targets=tuple(sql.targets),
        error_tables=tuple(sql.error_tables),
        several_statements=sql.statements_in_request > 1,
        record_by_record=sql.record_by_record,
    )
    if isinstance(step, DeleteTask):
        return spec
    return replace(
        spec,
        error_limit=step.error_limit or RULES[step.utility].error_limit,
        error_percent=step.error_percent,
        pack=max(step.pack, 1),
        stop_at_error=step.stop_at_error,
    )


def _stored_source(
    source: FileSource | QuerySource | OdbcSource, line: int, session: Session
) -> FileSource | OdbcSource | None:
    if isinstance(source, QuerySource):
        return None
    if isinstance(source, OdbcSource):
        message = f"set {source.url_variable} to the SQLAlchemy URL of {source.data_source}"
        session.report(LoadCode.LOAD_ODBC_SOURCE, line, message)
    elif source.fields_of and source.layout.schema is None:
        table = resolve(StatementParser(source.fields_of, line).table_name(), session)
        message = f"{table} has no DDL: the fields will be its columns, read strictly as they are"
        session.report(LoadCode.LOAD_TARGET_UNKNOWN, line, message)
        return replace(source, fields_of=str(table))
    return source


def _convert_export(step: ExportStep, session: Session, stem: str) -> ConvertedTransfer:
    try:
        queries = [_convert_query(text, step, session) for text in step.queries]
        parts = [(Part.QUERY, [sql]) for sql, _ in queries]
    except TeradataError as error:
        queries, parts = [], [(Part.PREPARE, [_failure(error, step.line, session)])]
    _report_spelling(step, [columns for _, columns in queries], session)
    spec = ExportSpec(
        version=FORMAT_VERSION,
        kind="export",
        name=stem,
        utility=step.utility,
        sql_file=f"{stem}.sql",
        pipeline_file=f"{stem}.py",
        path=step.path,
        format=_exported_format(step, [columns for _, columns in queries], session),
        queries=tuple(columns for _, columns in queries),
        append=step.append,
        row_limit=step.row_limit,
    )
    return _files(spec, _EXPORT_HEADER.format(line=step.line, name=stem), parts)


def _files(
    spec: Spec, header: str, parts: Iterable[tuple[Part, Sequence[str]]]
) -> ConvertedTransfer:
    files = {f"{spec.name}.json": spec_text(spec), spec.sql_file: join_parts(header, parts)}
    if spec.pipeline_file:
        files[spec.pipeline_file] = pipeline_text(spec)
    return ConvertedTransfer(f"{spec.name}.json", files)


def _convert_query(text: str, step: ExportStep, session: Session) -> tuple[str, ExportedQuery]:
    """An export's query: typed values for records, or each column's FORMAT text for a report."""

    def stored_in(columns: tuple[Column, ...]) -> str:
        tree = parse_query(text, step.line)
        return Translator(session, step.line).query(tree, into=list(columns)).sql

    if not isinstance(step.format, ReportFormat) and (declared := step.format.schema):
        return stored_in(declared.columns), ExportedQuery(declared)
    translator = Translator(session, step.line)
    query = translator.query(parse_query(text, step.line), names=True)
    if query.schema is None:
        message = f"the types of the columns for {step.path} are not known"
        session.report(LoadCode.EXPORT_TYPES_UNKNOWN, step.line, message)
        return query.sql, ExportedQuery()
    columns = query.schema.columns
    if isinstance(step.format, ReportFormat):
        titles = [output.value.title for output in query.columns]
        report = tuple(
            _report_column(column, title, translator)
            for column, title in zip(columns, titles, strict=True)
        )
        texts = tuple(Column(column.name, TEXT) for column in columns)
        return stored_in(texts), ExportedQuery(report_columns=report)
    written = tuple(_as_written(column, translator) for column in columns)
    return query.sql if written == columns else stored_in(written), ExportedQuery(Schema(written))


def _exported_format(
    step: ExportStep, queries: Sequence[ExportedQuery], session: Session
) -> RecordLayout | ReportFormat:
    """FastExport's TEXT is the database's own record and a line end, so only CHAR is plain text."""
    layout = step.format
    if step.utility is not Utility.FASTEXPORT or not isinstance(layout, RecordLayout):
        return layout
    ansi_dates = session.settings.date_form == "ansidate"
    plain = (*_HELD_AS_TEXT, TypeKind.DATE) if ansi_dates else _HELD_AS_TEXT
    columns = (column for query in queries if query.schema for column in query.schema.columns)
    binary = next((column for column in columns if column.type.kind not in plain), None)
    if not isinstance(layout.format, FixedWidth) or binary is None:
        return layout
    message = f"{step.path} is not plain text, since it has a column of type {binary.type}"
    session.report(LoadCode.EXPORT_LENGTH_BYTES, step.line, message)
    indicators = layout.format.indicators
    records = Binary(framing=Framing.LINE, indicators=indicators, ansi_dates=ansi_dates)
    return replace(layout, format=records)


def _report_spelling(step: ExportStep, queries: Sequence[ExportedQuery], session: Session) -> None:
    """Only text and integers can be written in just one way."""
    if not (isinstance(step.format, RecordLayout) and isinstance(step.format.format, Delimited)):
        return
    columns = (column for query in queries if query.schema for column in query.schema.columns)
    if names := [c.name for c in columns if not (c.type.is_text or c.type.is_integer)]:
        message = f"{step.path} may spell these otherwise than TPT does: {', '.join(names)}"
        session.report(LoadCode.EXPORT_SPELLING, step.line, message)


def _width(column: Column, translator: Translator) -> int:
    return translator.text(column_value("value", column)).length or _UNBOUNDED_WIDTH


def _report_column(column: Column, title: str | None, translator: Translator) -> ReportColumn:
    is_number = column.type.is_number or column.type.kind in (TypeKind.DATE, TypeKind.INTERVAL)
    heading = column.name if title is None else title
    return ReportColumn(heading, _width(column, translator), right_aligned=is_number)


def _as_written(column: Column, translator: Translator) -> Column:
    if column.type.kind not in _WRITTEN_AS_TEXT:
        return column
    return Column(column.name, ColumnType(TypeKind.CHAR, _width(column, translator)))
