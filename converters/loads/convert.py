"""The files of a load or export step: a specification, GoogleSQL and a Beam pipeline."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from converters.findings import Finding
from converters.loads.beam_pipeline import pipeline_text
from converters.loads.codes import LoadCode
from converters.loads.exports import convert_query, exported_format, report_spelling
from converters.loads.load_sql import LoadSql, delete_task_sql, load_sql
from converters.loads.script import Part, join_parts
from converters.loads.specs import FORMAT_VERSION, ExportSpec, LoadSpec, Spec, spec_text
from converters.loads.utilities import RULES
from converters.secrets import Secrets
from converters.session import Session
from converters.statements.codes import TeradataError
from converters.statements.parser import StatementParser, resolve
from converters.transfer_steps import (
    DeleteTask,
    ExportStep,
    FileSource,
    LoadStep,
    OdbcSource,
    QuerySource,
    TransferStep,
)
from lz_core.names import string_literal

_LOAD_HEADER = """\
-- The load at line {line}. lz lands its input as {name}.json says, runs these parts, and
-- commits them together if the counts in lz_outcomes agree with the input and the tables."""
_EXPORT_HEADER = "-- The export at line {line}. lz writes each query's rows as {name}.json says."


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
        queries = [convert_query(text, step, session) for text in step.queries]
        parts = [(Part.QUERY, [sql]) for sql, _ in queries]
    except TeradataError as error:
        queries, parts = [], [(Part.PREPARE, [_failure(error, step.line, session)])]
    report_spelling(step, [columns for _, columns in queries], session)
    spec = ExportSpec(
        version=FORMAT_VERSION,
        kind="export",
        name=stem,
        utility=step.utility,
        sql_file=f"{stem}.sql",
        pipeline_file=f"{stem}.py",
        path=step.path,
        format=exported_format(step, [columns for _, columns in queries], session),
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
