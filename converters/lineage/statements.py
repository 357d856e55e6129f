"""The flows of one Teradata statement, whatever its kind."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlglot import exp

from converters.catalog import Table
from converters.findings import UntranslatableError, internal_errors_as_findings
from converters.lineage.changes import trace_change
from converters.lineage.context import Context, plain
from converters.lineage.flows import ANY, Action, Item, Origin, Role
from converters.lineage.queries import Scope, Tracer
from converters.statements.codes import TeradataError
from converters.statements.dml_grammar import DML_WORDS, Dml, read_dml
from converters.statements.parser import StatementParser, resolve, resolve_permanent
from converters.statements.table_grammar import CreateTable, at_create_table
from converters.statements.through_views import on_base_table
from converters.statements.trees import parse_stored
from converters.statements.views import VIEW_STARTS, read_view_query, recursive_view
from lz_core.names import TableName, object_name
from lz_core.schema import Schema

IDENTITY = "an identity column"
ALWAYS_IDENTITY = "an identity column, GENERATED ALWAYS"
_MOVE_NO_ROWS = frozenset(
    {"", ";", "NULL", "ECHO", "HELP", "SHOW", "EXPLAIN", "COMMENT", "COLLECT", "DIAGNOSTIC"}
    | {"CREATE", "REPLACE", "ALTER", "MODIFY", "RENAME", "DROP", "DELETE", "DEL", "CD"}
    | {"GRANT", "REVOKE", "GIVE", "SET", "SS", "BT", "ET", "BEGIN", "END", "COMMIT"}
    | {"RELEASE", "CHECKPOINT"}
)
_WRITTEN_AFTER = {
    **dict.fromkeys(["INSERT", "INS", "MERGE"], Action.INSERT),
    **dict.fromkeys(["UPDATE", "UPD"], Action.UPDATE),
    **dict.fromkeys(["DELETE", "DEL"], Action.DELETE),
    "VIEW": Action.VIEW,
    "TABLE": Action.INSERT,
}


@contextmanager
def failure_as_gap(text: str, line: int, context: Context) -> Iterator[None]:
    """What cannot be parsed is followed by its tables alone, and recorded as a gap."""
    try:
        with internal_errors_as_findings(), suppress(TeradataError):  # it fails, and moves nothing
            yield
    except UntranslatableError as error:
        context.gap(error.line or line, str(error))
        with suppress(UntranslatableError):
            _trace_tables(StatementParser(text, line), Tracer(context, line))


def trace_statement(text: str, line: int, context: Context) -> None:
    with failure_as_gap(text, line, context):
        parser, tracer = StatementParser(text, line), Tracer(context, line)
        parser.locking()
        if parser.word in DML_WORDS and parser.peek() not in ("DATABASE", "USER"):
            trace_change(through_views(read_dml(parser), context), line, context)
        elif parser.at_query:
            rows = tracer.query(parser.query())
            parser.finish()
            tracer.fill(Action.QUERY, context.result, rows)
        elif at_create_table(parser):
            _create_table(parser, tracer)
        elif start := parser.accept_phrase(*VIEW_STARTS):
            _create_view(parser, tracer, is_recursive="RECURSIVE" in start)
        elif parser.accept_phrase("DATABASE", "SET SESSION DATABASE", "SS DATABASE"):
            context.session.database = parser.name()
        elif parser.accept_phrase("DROP TABLE", "DROP VIEW"):
            parser.accept("IF", "EXISTS")
            name = resolve(parser.table_name(), context.session)
            tracer.flow(Action.DROP, context.node(name), {})
            context.session.volatile.pop(name, None)
        elif parser.accept_phrase("RENAME TABLE", "RENAME VIEW"):
            _rename(parser, tracer)
        elif parser.accept("ALTER", "TABLE"):
            node = context.table(parser.table_name())
            context.columns.pop(node, None)  # the catalog has it as altered
            tracer.flow(Action.ALTER, node, {})
        elif parser.accept_any(("ABORT", "ROLLBACK")):
            _abort(parser, tracer)
        elif parser.peek() == "TRIGGER" and parser.word in ("CREATE", "REPLACE"):
            context.gap(line, "a trigger is not followed")
        elif parser.word not in _MOVE_NO_ROWS:
            parser.fail("a statement that lz knows")


def through_views(statement: Dml, context: Context) -> Dml:
    try:
        return on_base_table(statement, context.session)
    except (UntranslatableError, TeradataError):
        return statement


def _create_table(parser: StatementParser, tracer: Tracer) -> None:
    context = tracer.context
    create = CreateTable(parser, context.session)
    node, listed = context.node(create.name), tuple(map(plain, create.listed_columns))
    rows, defaults = None, {}
    if isinstance(create.source, exp.Table):
        original = context.table(create.source)
        rows = context.rows_of(original)
        tracer.reads.add(original)
    elif create.source is not None:
        rows = tracer.query(create.source)
    else:
        with suppress(UntranslatableError):
            defaults = _defaults(create.table(), tracer)
    if rows and listed:
        rows = rows.renamed(listed)
    if create.name.dataset is None:
        context.session.define(Table(create.name, Schema(())))
    context.define(node, rows.names if rows else listed)
    Tracer(context, tracer.line).flow(Action.CREATE, node, defaults)
    if rows and create.with_data:
        tracer.fill(Action.INSERT, node, rows)


def _defaults(table: Table, tracer: Tracer) -> dict[str, Origin]:
    defaults = table.defaults.items()
    values = {plain(name): tracer.value(parse_stored(text), Scope()) for name, text in defaults}
    if identity := table.identity:
        reason = ALWAYS_IDENTITY if identity.always else IDENTITY
        values[plain(identity.column)] = Origin(unstable=reason)
    return values


def _create_view(parser: StatementParser, tracer: Tracer, is_recursive: bool) -> None:
    written = parser.table_name()
    names = list(parser.names()) if parser.at("(") else []
    parser.expect("AS")
    tree = read_view_query(parser)[0]
    parser.finish()
    rows = tracer.query(recursive_view(written.name, names, tree) if is_recursive else tree)
    node = tracer.context.node(resolve_permanent(written, tracer.context.session))
    tracer.define(Action.VIEW, node, rows.renamed(list(map(plain, names))) if names else rows)


def _rename(parser: StatementParser, tracer: Tracer) -> None:
    context = tracer.context
    name = resolve(parser.table_name(), context.session)
    parser.expect_phrase("TO", "AS")
    old = context.node(name)
    new = context.node(TableName(name.dataset, object_name(parser.table_name().name)))
    tracer.define(Action.INSERT, new, context.rows_of(old))


def _abort(parser: StatementParser, tracer: Tracer) -> None:
    parser.skip_to("FROM", "WHERE")
    scope = Scope()
    for table in parser.separated(parser.table_reference) if parser.accept("FROM") else ():
        tracer.add_table(table, scope)
    if parser.accept("WHERE"):
        tracer.test(parser.expression(), scope)
        tracer.flow(Action.CHECK, tracer.context.result, {})


def _trace_tables(parser: StatementParser, tracer: Tracer) -> None:
    """The first table after a verb is written, and those after FROM, JOIN or USING are read."""
    context, target, action = tracer.context, None, Action.QUERY
    opened_by: list[str] = []
    previous = ""
    while not parser.at_end:
        word = parser.word
        parser.advance()
        if word in ("(", ")"):
            opened_by = [*opened_by, previous] if word == "(" else opened_by[:-1]
        elif word in _WRITTEN_AFTER and target is None and not opened_by and not tracer.reads:
            parser.accept_any(("INTO", "FROM"))
            if parser.at_name and previous not in ("LOCKING", "LOCK"):
                target, action = context.table(parser.table_name()), _WRITTEN_AFTER[word]
        elif word in ("FROM", "JOIN", "USING") and not _is_keyword_argument(opened_by):
            while parser.at_name and parser.peek() != "(" and parser.peek(3) != "(":
                tracer.reads.add(context.table(parser.table_name()))
                parser.alias()
                if not parser.accept(","):
                    break
        previous = word
    if target or tracer.reads:
        values = {ANY: Origin({Item(node, ANY): Role.COMPUTED for node in sorted(tracer.reads)})}
        tracer.flow(action, target or context.result, {} if action is Action.DELETE else values)


def _is_keyword_argument(opened_by: list[str]) -> bool:
    return "".join(opened_by[-1:]) in ("EXTRACT", "TRIM", "SUBSTRING", "SUBSTR", "TRANSLATE")
