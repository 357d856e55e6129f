"""The grammar of CREATE TABLE, in every form that SHOW TABLE prints and people write."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from converters.catalog import Index, Lifetime, Table
from converters.session import Session
from converters.statements.codes import TeradataError
from converters.statements.column_grammar import (
    CONSTRAINT_STARTS,
    with_column,
    with_constraint,
    with_index,
    with_spelled_rules,
)
from converters.statements.parser import StatementParser, resolve_permanent
from lz_core.names import TableName, column_name, object_name
from lz_core.schema import Schema

TABLE_KINDS = ("SET", "MULTISET", "VOLATILE", "GLOBAL TEMPORARY")
_STORAGE_WORDS = """
    FALLBACK JOURNAL LOG CHECKSUM FREESPACE MERGEBLOCKRATIO MAP DATABLOCKSIZE BLOCKCOMPRESSION
    BLOCKCOMPRESSIONALGORITHM BLOCKCOMPRESSIONLEVEL LOADING QUEUE
"""
_STORAGE_OPTIONS = frozenset(_STORAGE_WORDS.split())


class CreateTable:
    """One statement. Its columns are read last, since its AS clause can give their types."""

    def __init__(self, parser: StatementParser, session: Session) -> None:
        self._parser = parser
        self._session = session
        self._kinds = _read_kinds(parser)
        written = parser.table_name()
        self.name = resolve_permanent(written, session)
        if "VOLATILE" in self._kinds:
            self.name = TableName(None, object_name(written.name))
            session.user = written.db or session.user
        while parser.accept(","):
            skip_storage_option(parser)
        self._elements = None if parser.at("AS") else parser.position
        listed = [] if self._elements is None else self._skim_elements()
        self.listed_columns = list(map(column_name, listed))
        self.renamed = {name: column_name(name) for name in listed if column_name(name) != name}
        self.source = self._read_source() if parser.accept("AS") else None
        self.with_data = self.source is not None and self._read_data_option()
        self._clauses = parser.position
        self.has_indexes = parser.skip_to("ON COMMIT") != ""
        self.comments: dict[str, list[str]] = {}  # those beside each column

    def table(self, copied: Table | None = None, copies_no_index: bool = False) -> Table:
        """The table that the statement makes. `copied` holds what its AS clause contributes."""
        parser = self._parser
        table = copied or Table(self.name, Schema(()), is_set=is_set_by_default(self._session))
        is_opaque = copied is not None and not copied.schema.columns
        if self._elements is not None and not is_opaque:
            parser.rewind(self._elements)
            table = self._with_elements(table, may_change=copied is not None)
        parser.rewind(self._clauses)
        has_primary_index = not copies_no_index
        while not (parser.at_end or parser.at_phrase(";", "ON COMMIT")):
            has_primary_index &= not parser.at("NO", "PRIMARY")
            table = table if parser.accept(",") else with_index(table, parser)
        on_commit = parser.accept_phrase("ON COMMIT PRESERVE ROWS", "ON COMMIT DELETE ROWS") or ""
        if not table.schema.columns and not is_opaque:
            parser.fail("a table with columns")
        parser.finish()
        kinds = self._kinds
        lifetime = next((one for one in Lifetime if one.upper() in kinds), Lifetime.PERMANENT)
        table = replace(
            table if is_opaque else with_spelled_rules(table),
            name=self.name,
            is_set="SET" in kinds
            or ("MULTISET" not in kinds and table.is_set and has_primary_index),
            lifetime=lifetime,
            preserve_rows=lifetime is Lifetime.PERMANENT or "PRESERVE" in on_commit,
        )
        return _with_primary_index(table) if has_primary_index and not is_opaque else table

    def _skim_elements(self) -> list[str]:
        parser, names = self._parser, []
        parser.expect("(")
        while True:
            if parser.at_name and not parser.at_phrase(*CONSTRAINT_STARTS):
                names.append(parser.name())
            parser.skip_to(",")
            if parser.expect_phrase(",", ")") == ")":
                return names

    def _with_elements(self, table: Table, may_change: bool) -> Table:
        parser = self._parser
        parser.expect("(")
        while True:
            start, count = parser.position, len(table.schema.columns)
            if parser.at_phrase("COLUMN (", "ROW (", "("):
                parser.accept_any(("COLUMN", "ROW"))
                table = self._with_elements(table, may_change)
                parser.accept_phrase("NO AUTO COMPRESS", "AUTO COMPRESS")
            else:
                table = with_element(table, parser, self._session, may_change)
            if len(table.schema.columns) == count + 1:
                self.comments[table.schema.columns[-1].name] = parser.comments_since(start)
            if parser.expect_phrase(",", ")") == ")":
                return table

    def _read_source(self) -> exp.Expr:
        parser = self._parser
        if not parser.accept("("):
            return parser.query() if parser.at_query else parser.table_name()
        source = parser.table_name() if parser.peek() == ")" else parser.query()
        parser.expect(")")
        return source

    def _read_data_option(self) -> bool:
        with_data = self._parser.expect_phrase("WITH DATA", "WITH NO DATA") == "WITH DATA"
        if self._parser.accept_phrase("AND NO", "AND"):
            self._parser.expect_phrase("STATISTICS", "STATS", "STAT")
        return with_data


def at_create_table(parser: StatementParser) -> bool:
    ahead = 1
    while parser.peek(ahead) in ("SET", "MULTISET", "VOLATILE", "GLOBAL", "TEMPORARY"):
        ahead += 1
    return parser.at("CT") or (parser.at("CREATE") and parser.peek(ahead) == "TABLE")


def is_set_by_default(session: Session) -> bool:
    return session.settings.session_mode == "teradata"


def skip_storage_option(parser: StatementParser) -> None:
    start = parser.position
    option = parser.skip_to(",", "(", "AS", "ADD", "DROP", "RENAME", "MODIFY")
    if _STORAGE_OPTIONS.isdisjoint(option.upper().replace("=", " ").split()):
        parser.rewind(start)
        parser.fail("a table option")


def with_element(
    table: Table, parser: StatementParser, session: Session, may_change: bool
) -> Table:
    """The table with one more column or constraint."""
    if phrase := parser.at_phrase("PERIOD FOR", "NORMALIZE"):
        parser.refuse(f"{phrase} in a table's definition")
    if parser.at_phrase("UNIQUE PRIMARY", "UNIQUE INDEX", "PRIMARY INDEX", "INDEX ("):
        return with_index(table, parser)
    if parser.at_phrase(*CONSTRAINT_STARTS):
        return with_constraint(table, parser, session)
    name = parser.name()
    if not may_change and table.schema.find(name):
        if "_" in column_name(name):
            parser.refuse(f"a second column that BigQuery would call {column_name(name)}")
        raise TeradataError(3515, f"Duplication of column {name} in creating a table.")
    return with_column(table, name, parser, session)


def _read_kinds(parser: StatementParser) -> set[str]:
    kinds: set[str] = set()
    if not parser.accept("CT"):
        parser.expect("CREATE")
        while kind := parser.accept_phrase(*TABLE_KINDS):
            kinds.add(kind)
        parser.accept("TRACE")
        parser.expect("TABLE")
    return kinds


def _with_primary_index(table: Table) -> Table:
    """Where none is declared: the primary key, else a unique constraint, else the first column."""
    if table.primary_index is not None:
        return table
    unique = sorted(table.unique_indexes, key=lambda index: index.columns != table.primary_key)
    if not unique:
        return replace(table, primary_index=Index((table.schema.columns[0].name,)))
    return replace(table, primary_index=unique[0], unique_indexes=tuple(unique[1:]))
