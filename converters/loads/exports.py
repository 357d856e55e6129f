"""An export's queries: typed values for records, or each column's FORMAT text for a report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from converters.loads.codes import LoadCode
from converters.loads.specs import ExportedQuery, ReportColumn
from converters.session import Session
from converters.sql.grammar.parser import parse_query
from converters.sql.translator import Translator
from converters.sql.values import column_value
from converters.transfer_steps import ExportStep, ReportFormat, Utility
from lz_core.layouts import Binary, Delimited, FixedWidth, Framing, RecordLayout
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

_WRITTEN_AS_TEXT = (TypeKind.INTERVAL, TypeKind.PERIOD)
_HELD_AS_TEXT = (TypeKind.CHAR, TypeKind.TIME, TypeKind.TIMESTAMP)
_UNBOUNDED_WIDTH = 64_000


def convert_query(text: str, step: ExportStep, session: Session) -> tuple[str, ExportedQuery]:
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


def exported_format(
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


def report_spelling(step: ExportStep, queries: Sequence[ExportedQuery], session: Session) -> None:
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
