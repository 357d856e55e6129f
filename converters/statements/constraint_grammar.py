"""The grammar of a table's constraints, indexes and partitioning."""

from __future__ import annotations

from dataclasses import replace

from converters.catalog import Check, ForeignKey, Index, Table
from converters.lexing.operators import COMPARISONS
from converters.lexing.tokens import quote_name
from converters.session import Session
from converters.statements.codes import TeradataError
from converters.statements.parser import StatementParser, resolve_permanent
from lz_core.schema import Column

CONSTRAINT_STARTS = ("CONSTRAINT", "PRIMARY KEY", "UNIQUE", "CHECK", "FOREIGN KEY", "REFERENCES")
INDEX_STARTS = ("UNIQUE", "PRIMARY", "NO PRIMARY", "INDEX", "PARTITION BY")
_COMPARISONS = ("BETWEEN", "IN", *(each for each in COMPARISONS if not each.isalpha()))


def with_constraint(
    table: Table, parser: StatementParser, session: Session, column: str | None = None
) -> Table:
    """The table with one more constraint, which `column` declares for itself if it is given."""
    name = parser.name() if parser.accept("CONSTRAINT") else None
    if parser.accept("CHECK"):
        subject = f"{quote_name(column)} " if column and parser.peek() in _COMPARISONS else ""
        check = Check(subject + parser.skip_brackets(), name)
        return replace(table, checks=(*table.checks, check))
    kind = "FOREIGN KEY"
    if not (column and parser.at("REFERENCES")):
        kind = parser.expect_phrase("PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "CHECK")
    columns = (column,) if column and not parser.at("(") else parser.names()
    if kind == "FOREIGN KEY":
        key = replace(read_reference(columns, parser, session), name=name)
        return replace(table, foreign_keys=(*table.foreign_keys, key))
    return replace(
        table,
        unique_indexes=(*table.unique_indexes, Index(columns, unique=True, name=name)),
        primary_key=columns if kind == "PRIMARY KEY" else table.primary_key,
    )


def read_reference(
    columns: tuple[str, ...], parser: StatementParser, session: Session
) -> ForeignKey:
    parser.expect("REFERENCES")
    option = parser.accept_phrase("WITH NO CHECK OPTION", "WITH CHECK OPTION")
    return ForeignKey(
        columns,
        resolve_permanent(parser.table_name(), session),
        parser.names() if parser.at("(") else (),
        enforced=option != "WITH NO CHECK OPTION",
    )


def with_index(table: Table, parser: StatementParser) -> Table:
    """The table with the index or partitioning that comes next."""
    if parser.accept_phrase("NO PRIMARY INDEX"):
        return replace(table, primary_index=None)
    if parser.accept("PARTITION", "BY"):
        return replace(table, partitioning=parser.skip_to(",", "ON COMMIT", *INDEX_STARTS))
    unique = parser.accept("UNIQUE")
    if parser.accept_phrase("PRIMARY INDEX", "PRIMARY AMP INDEX", "PRIMARY AMP"):
        return replace(table, primary_index=read_index(parser, unique))
    if not parser.accept("INDEX"):
        parser.fail("an index or the end of the statement")
    index = read_index(parser, unique)
    return replace(table, unique_indexes=(*table.unique_indexes, index)) if unique else table


def read_index(parser: StatementParser, unique: bool) -> Index:
    """What follows the word INDEX."""
    name = None if parser.word in ("(", "ALL") else parser.name()
    parser.accept("ALL")
    index = Index(parser.names(), unique, name)
    if parser.accept("ORDER", "BY"):
        parser.accept_any(("VALUES", "HASH"))
        if parser.at("("):
            parser.names()
    parser.accept_phrase("WITH LOAD IDENTITY", "WITH NO LOAD IDENTITY")
    return index


def with_spelled_rules(table: Table) -> Table:
    """The table with each rule once, naming columns exactly as its schema does."""

    def index(written: Index) -> Index:
        return replace(written, columns=spelled(table, written.columns))

    keys = (replace(key, columns=spelled(table, key.columns)) for key in table.foreign_keys)
    return replace(
        table,
        primary_index=table.primary_index and index(table.primary_index),
        unique_indexes=tuple(dict.fromkeys(map(index, table.unique_indexes))),
        primary_key=spelled(table, table.primary_key),
        checks=tuple(dict.fromkeys(table.checks)),
        foreign_keys=tuple(dict.fromkeys(keys)),
    )


def spelled(table: Table, names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(column_of(table, name).name for name in names)


def column_of(table: Table, name: str) -> Column:
    column = table.schema.find(name)
    if column is None:
        raise TeradataError(5628, f"Column {name} not found in {table.name}.")
    return column
