"""The COMMENT statement, which becomes a description in front of the recorded definition."""

from __future__ import annotations

from dataclasses import replace

from converters.catalog import Table
from converters.session import Session
from converters.sql.googlesql import quoted
from converters.statements.alter_columns import alter_statement, column_record_action
from converters.statements.bigquery_table import options
from converters.statements.codes import StatementCode
from converters.statements.column_grammar import column_of
from converters.statements.context import (
    ColumnComment,
    ConvertedStatement,
    StatementContext,
    StatementKind,
)
from converters.statements.no_ops import NOTHING, described, tuning_note
from converters.statements.objects import schema_name
from converters.statements.record import table_description
from lz_core.names import TableName
from lz_core.schema import Schema

_OTHER_KINDS = (
    "MACRO",
    "PROCEDURE",
    "FUNCTION",
    "SPECIFIC",
    "TRIGGER",
    "TYPE",
    "METHOD",
    "ROLE",
    "PROFILE",
    "USER",
)


def convert_comment(source: StatementContext) -> ConvertedStatement:
    parser, session = source.parser, source.session
    parser.expect("COMMENT")
    parser.accept("ON")
    if parser.accept_any(_OTHER_KINDS):
        parser.skip_rest()
        return tuning_note(source, "a comment on this kind of object")
    kind = parser.accept_any(("TABLE", "VIEW", "COLUMN", "DATABASE"))
    parts = [parser.name()]
    while len(parts) < 3 and parser.accept("."):
        parts.append(parser.name())
    text = parser.string() if parser.accept_any(("IS", "AS")) or parser.at_string else None
    parser.finish()
    if kind == "DATABASE":
        statement = f"ALTER SCHEMA {schema_name(parts[0], session)} SET {options(text)}"
        return NOTHING if text is None else ConvertedStatement(StatementKind.DDL, statement)
    column = parts.pop() if _names_column(kind, parts, session) else None
    name = session.table_name(parts[0] if len(parts) > 1 else None, parts[-1])
    if text is None or name.dataset is None:
        return described(name, source, quoted(column) if column else "1")
    return _set_comment(name, column, text, source)


def _names_column(kind: str | None, parts: list[str], session: Session) -> bool:
    """With no kind given, `a.b` is a column if there is a table a."""
    if len(parts) != 2:
        return len(parts) == 3
    table = session.find_table(session.table_name(None, parts[0]))
    return kind == "COLUMN" or (kind is None and table is not None)


def _set_comment(
    name: TableName, column: str | None, text: str, source: StatementContext
) -> ConvertedStatement:
    source.session.note_targets([name])
    table = source.session.find_table(name)
    if table is None:
        message = (
            f"{name} has no DDL, so the comment is left out: it would erase the table's record"
        )
        source.report(StatementCode.TARGET_UNKNOWN, message, name)
        return described(name, source)
    if column is None:
        table = replace(table, description=text or None)
        action = f"SET {options(table_description(table))}"
    else:
        table = _with_column_comment(table, column, text)
        action = column_record_action(table, column)
    source.session.define(table)
    is_mergeable = column is not None and not table.is_view
    return ConvertedStatement(
        StatementKind.DDL,
        alter_statement(table, action),
        mergeable=ColumnComment(name, column.lower(), action) if column and is_mergeable else None,
    )


def _with_column_comment(table: Table, name: str, text: str) -> Table:
    column = column_of(table, name)
    columns = (
        replace(c, description=text or None) if c is column else c for c in table.schema.columns
    )
    return replace(table, schema=Schema(tuple(columns)))
