"""A Teradata database, and a user's own space, is a BigQuery dataset."""

from __future__ import annotations

from converters.doubtful_names import refuse_placeholder
from converters.session import Session
from converters.statements.codes import StatementCode
from converters.statements.context import StatementContext
from converters.statements.converted import ConvertedStatement, StatementKind
from lz_core.names import TableName, former_dataset_name, identifier

DATABASE_STARTS = (
    *("CREATE DATABASE", "CD", "CREATE USER", "DROP DATABASE", "DROP USER"),
    *("DELETE DATABASE", "DEL DATABASE", "DELETE USER", "DEL USER"),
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
