"""DROP, RENAME and COMMENT, the objects that only serve a table, and databases as datasets."""

from __future__ import annotations

from dataclasses import replace

from converters.catalog import Table
from converters.doubtful_names import refuse_placeholder
from converters.session import Session
from converters.sql.googlesql import quoted
from converters.statements.alter_columns import alter_statement, column_record_action
from converters.statements.bigquery_table import (
    create_statement,
    declared_primary_key,
    options,
    primary_key_clause,
)
from converters.statements.codes import StatementCode, TeradataError
from converters.statements.context import (
    ColumnComment,
    ConvertedStatement,
    StatementContext,
    StatementKind,
)
from converters.statements.create_table import created, ddl_kind, define_new, view_statement
from converters.statements.no_ops import NOTHING, described, existence_test, tuning_note
from converters.statements.parser import resolve_permanent
from converters.statements.record import table_description
from converters.statements.rows import move_identity
from converters.statements.table_grammar import column_of, read_fields
from lz_core.names import (
    FormerName,
    TableName,
    former_dataset_name,
    former_object_name,
    identifier,
    object_name,
)
from lz_core.schema import Schema

DROP_STARTS = (
    *("DROP TABLE", "DROP TEMPORARY TABLE", "DROP FOREIGN TABLE", "DROP ERROR TABLE"),
    *("DROP VIEW", "DROP JOIN INDEX", "DROP HASH INDEX"),
)
_ERROR_COLUMNS = """
    ETC_DBQL_QID DECIMAL(18,0), ETC_DMLType CHAR(1), ETC_ErrorCode INTEGER, ETC_ErrSeq INTEGER,
    ETC_IndexNumber SMALLINT, ETC_IdxErrType CHAR(1), ETC_RowId BYTE(16), ETC_TableId BYTE(6),
    ETC_FieldId SMALLINT, ETC_RITableId BYTE(6), ETC_RIFieldId SMALLINT, ETC_TimeStamp TIMESTAMP(2)
"""
DATABASE_STARTS = (
    *("CREATE DATABASE", "CD", "CREATE USER", "DROP DATABASE", "DROP USER"),
    *("DELETE DATABASE", "DEL DATABASE", "DELETE USER", "DEL USER"),
)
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


def convert_drop(source: StatementContext) -> ConvertedStatement:
    parser, session = source.parser, source.session
    start = parser.expect_phrase(*DROP_STARTS)
    if_exists = "IF EXISTS " * parser.accept("IF", "EXISTS")
    name = _error_table_for(source.table_name()) if parser.accept("FOR") else source.table_name()
    parser.accept("ALL")
    parser.finish()
    table = session.definition(name)
    rows = table.rows_name if table else name
    emptied = (f"DROP TABLE IF EXISTS {rows.sql}",) if rows != name else ()
    if "TEMPORARY" in start:
        if not emptied:
            parser.refuse(f"DROP TEMPORARY TABLE of {name}, which has no such DDL,")
        return ConvertedStatement(StatementKind.TEMPORARY_DDL, emptied[0])
    session.note_dropped(name)
    statement = f"DROP {'TABLE' if 'TABLE' in start else 'VIEW'} {if_exists}{name.sql}"
    return ConvertedStatement(ddl_kind(name), statement, after=emptied, writes=frozenset({name}))


def convert_rename(source: StatementContext) -> ConvertedStatement:
    parser, session = source.parser, source.session
    is_view = parser.expect_phrase("RENAME TABLE", "RENAME VIEW") == "RENAME VIEW"
    old = source.table_name()
    parser.expect_phrase("TO", "AS")
    written = parser.table_name()
    parser.finish()
    if (
        written.db
        and session.names.dataset(written.db) != old.dataset
        and not (
            old.is_former and session.names.dataset(written.db, former_dataset_name) == old.dataset
        )
    ):
        raise TeradataError(3525, "A table or view cannot be renamed into another database.")
    new = _new_name(old, written.name, session)
    table = session.definition(old)
    converted = _rename_view(table, old, new, source) if is_view else _rename_table(table, old, new)
    session.note_dropped(old)
    if table is not None and not session.exists(new):
        session.define(replace(table, name=new))
        session.note_created(new)
    after = (*converted.after, *move_identity(table, new, session))
    return replace(converted, after=after, reads=frozenset({old}), writes=frozenset({old, new}))


def convert_join_index(source: StatementContext) -> ConvertedStatement:
    """No query can name the index. An empty view keeps the name, for DROP and statistics."""
    kind = source.parser.expect_phrase("CREATE JOIN INDEX", "CREATE HASH INDEX")
    name = resolve_permanent(source.parser.table_name(), source.session)
    source.parser.skip_rest()
    message = f"{name} only speeds up queries: an empty view holds its name"
    source.report(StatementCode.NOT_NEEDED, message)
    source.session.note_created(name)
    description = f"Stands for a Teradata {kind.removeprefix('CREATE ').lower()}."
    statement = f"CREATE VIEW {name.sql}\n{options(description)}\nAS SELECT 1 AS unused LIMIT 0"
    return ConvertedStatement(StatementKind.DDL, statement, writes=frozenset({name}))


def convert_error_table(source: StatementContext) -> ConvertedStatement:
    parser, session = source.parser, source.session
    parser.expect("CREATE", "ERROR", "TABLE")
    named = None if parser.at("FOR") else source.table_name()
    parser.expect("FOR")
    served = source.table_name()
    parser.accept("NO", "RLS")
    parser.finish()
    original = session.find_table(served)
    columns = [replace(c, nullable=True) for c in (original.schema.columns if original else ())]
    schema = Schema((*columns, *read_fields(_ERROR_COLUMNS, source.line, session).columns))
    spellings = original.spellings if original else ()
    table = Table(named or _error_table_for(served), schema, spellings=spellings)
    define_new(table, source)
    return created(table, create_statement(table, source, {}))


def _new_name(old: TableName, name: str, session: Session) -> TableName:
    """A renamed table keeps its record, and so the way in which its name is spelled."""
    known = session.catalog.known_name(old) or old
    new = TableName(old.dataset, object_name(name))
    former = TableName(old.dataset, former_object_name(name))
    if session.is_stored_as(former) and session.exists(former):
        return former  # which fails, as the name is taken
    return replace(new, name=FormerName(new.name)) if known.is_former else new


def _error_table_for(name: TableName) -> TableName:
    return name.affixed("ET_{}")


def _rename_table(table: Table | None, old: TableName, new: TableName) -> ConvertedStatement:
    """BigQuery renames no table that has a primary key, so the key is declared again."""
    rename = f"ALTER TABLE {old.sql} RENAME TO {identifier(new.name)}"
    key = declared_primary_key(table) if table else ()
    if not key:
        return ConvertedStatement(ddl_kind(old), rename)
    return ConvertedStatement(
        StatementKind.DDL,
        rename,
        before=(f"ALTER TABLE {old.sql} DROP PRIMARY KEY IF EXISTS",),
        after=(f"ALTER TABLE {new.sql} ADD {primary_key_clause(key)}",),
    )


def _rename_view(
    view: Table | None, old: TableName, new: TableName, source: StatementContext
) -> ConvertedStatement:
    """BigQuery renames no view, so it is created again."""
    if view is None or view.view_sql is None:
        source.parser.refuse(f"RENAME VIEW of {old}, whose DDL is not among the converted files,")
    return ConvertedStatement(
        StatementKind.DDL,
        view_statement(replace(view, name=new)),
        before=(existence_test(old),),
        after=(f"DROP VIEW {old.sql}",),
    )


def schema_name(database: str, session: Session) -> str:
    """The dataset of a database that a statement changes."""
    refuse_placeholder(database)
    dataset = session.names.dataset(database)
    session.note_targets([TableName(dataset, "")])
    return ".".join(map(identifier, dataset.split(".")))


def convert_database(source: StatementContext) -> ConvertedStatement:
    parser, session = source.parser, source.session
    verb, _, kind = parser.expect_phrase(*DATABASE_STARTS).partition(" ")
    database = parser.name()
    parser.skip_rest()
    name = schema_name(database, session)
    former = session.names.dataset(database, former_dataset_name)
    if former != session.names.dataset(database) and any(
        table.name.is_former and table.name.dataset == former for table in session.catalog
    ):
        parser.refuse(f"{verb} of {database}, until `names.databases` says whether it is {former},")
    if kind == "USER" and verb in ("CREATE", "DROP"):
        source.report(
            StatementCode.ACCESS_CONTROL, f"the user {database} is left to IAM; its space is {name}"
        )
    if verb in ("CREATE", "CD"):
        may_exist = kind == "USER" or session.names.is_shared(database)
        return ConvertedStatement(
            StatementKind.DDL, f"CREATE SCHEMA {'IF NOT EXISTS ' * may_exist}{name}"
        )
    if session.names.is_shared(database):
        parser.refuse(
            f"{verb} of {database}, which shares the dataset {name} with another database,"
        )
    if verb == "DROP":
        return ConvertedStatement(StatementKind.DDL, f"DROP SCHEMA {name}")
    return _empty(database, name, source)


def _empty(database: str, name: str, source: StatementContext) -> ConvertedStatement:
    session = source.session
    source.report(
        StatementCode.DATASET_RECREATED, f"{name} is dropped with all it holds, and created again"
    )
    dataset = session.names.dataset(database)
    tables = frozenset(table.name for table in session.catalog if table.name.dataset == dataset)
    for table in tables:
        session.note_dropped(table)
    return ConvertedStatement(
        StatementKind.DDL,
        f"DROP SCHEMA {name} CASCADE",
        after=(f"CREATE SCHEMA {name}",),
        writes=tables,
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
