"""CREATE VIEW and REPLACE VIEW."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from converters.catalog import Lifetime, Table, ViewSource
from converters.googlesql.layout import indent, lines
from converters.sql.grammar.nodes import Derived, Select, WholeQuery
from converters.statements.bigquery_table import options
from converters.statements.context import ConvertedStatement, StatementContext
from converters.statements.create_table import created, define_new, named_query
from converters.statements.parser import StatementParser, resolve_permanent
from converters.statements.record import column_description, table_description, with_spellings
from converters.statements.through_views import is_writable
from lz_core.names import DEFAULT_DATASET, TableName, column_name, identifier
from lz_core.schema import Schema

VIEW_STARTS = (
    *("CREATE VIEW", "CREATE RECURSIVE VIEW", "CV"),
    *("REPLACE VIEW", "REPLACE RECURSIVE VIEW", "CREATE OR REPLACE VIEW"),
)


def convert_view(source: StatementContext) -> ConvertedStatement:
    parser, session = source.parser, source.session
    start = parser.expect_phrase(*VIEW_STARTS)
    written = parser.table_name()
    names = list(map(column_name, parser.names())) if parser.at("(") else []
    parser.expect("AS")
    tree, text, check_option = read_view_query(parser)
    parser.finish()
    if "RECURSIVE" in start:
        tree = recursive_view(written.name, names, tree)
    database = session.database or session.names.default_database or DEFAULT_DATASET
    view_source = ViewSource(text, database, check_option) if is_writable(tree) else None
    view = replace(
        view_of(resolve_permanent(written, session), tree, names, source), view_source=view_source
    )
    replaces = "REPLACE" in start
    if replaces:
        session.note_dropped(view.name)
    define_new(view, source)
    return created(view, view_statement(view, replaces))


def view_of(name: TableName, tree: exp.Expr, names: list[str], source: StatementContext) -> Table:
    query = named_query(tree, names, source)
    for read in source.translator.tables_read:
        table = source.session.definition(read)
        if table and table.lifetime is not Lifetime.PERMANENT:
            source.parser.refuse(f"a view of the {table.lifetime} table {read}")
    columns = query.schema.columns if query.schema else ()
    schema = Schema(tuple(replace(c, nullable=True, description=None) for c in columns))
    return with_spellings(Table(name, schema, is_view=True, view_sql=query.sql), source)


def view_statement(view: Table, replaces: bool = False) -> str:
    head = f"CREATE {'OR REPLACE ' * replaces}VIEW {view.name.sql}"
    described = {identifier(c.name): column_description(c, view) for c in view.schema.columns}
    if any(described.values()):
        columns = (f"{name} {options(text)}" if text else name for name, text in described.items())
        head += " (\n" + indent(",\n".join(columns)) + "\n)"
    return lines(head, options(table_description(view)), "AS", view.view_sql)


def read_view_query(parser: StatementParser) -> tuple[exp.Expr, str, bool]:
    """The query, its text, and whether WITH CHECK OPTION follows it."""
    parser.locking()
    before = parser.position
    is_enclosed = (
        parser.at("(")
        and bool(parser.skip_brackets())
        and (parser.at_item_end or parser.at("WITH"))
    )
    parser.rewind(before + is_enclosed)
    start = parser.position
    tree = parser.query()
    text = parser.line_of_text_since(start)
    check_option = parser.accept("WITH", "CHECK", "OPTION")
    if is_enclosed:
        parser.expect(")")
    return tree, text, parser.accept("WITH", "CHECK", "OPTION") or check_option


def recursive_view(name: str, columns: list[str], body: exp.Expr) -> exp.Expr:
    for table in body.find_all(exp.Table, exp.Column):
        if (
            table.name if isinstance(table, exp.Table) else table.text("table")
        ).lower() == name.lower():
            table.set("db", None)
    everything = Select(expressions=[exp.Column(this=exp.Star())], tables=[exp.table_(name)])
    rows = Derived(this=body, alias=name, columns=tuple(columns))
    return WholeQuery(ctes=[rows], branches=[everything], operators=())
