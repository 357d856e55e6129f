"""SELECT INTO, cursors and WHERE CURRENT OF.

An open cursor is a numbered temporary table and a position in it. BigQuery has no row identifiers,
so for WHERE CURRENT OF the cursor also reads a unique key.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from converters.googlesql.layout import lines, select, subquery, temporary_table
from converters.googlesql.tree import Block, Code, Node, When
from converters.job import Statement
from converters.lexing.tokens import quote_name
from converters.routine_codes import invalid, unsupported
from converters.routines import dynamic, handlers, status
from converters.routines import syntax as st
from converters.routines.scope import CurrentRow, DeclaredCursor, RoutineScope
from converters.session import Parameter
from converters.sql.block import Item
from converters.sql.grammar.nodes import Select, children
from converters.sql.keys import order_key
from converters.sql.sources import Output
from converters.sql.translator import Query
from converters.sql.values import BIGINT, Value
from converters.statements.codes import error_text
from converters.statements.context import StatementContext
from converters.statements.dml_grammar import Delete, Update, has_aggregate, parse_dml
from converters.statements.inserts import nestable
from converters.statements.parser import StatementParser, resolve
from converters.statements.through_views import is_writable
from lz_core.names import TableName

POSITION = "lz_position"
KEY = "lz_key_"


def declared_cursor(declared: st.DeclareCursor, place: RoutineScope) -> DeclaredCursor:
    conversion = place.conversion
    position = conversion.names.variable(f"{declared.name}_position")
    size = conversion.names.variable(f"{declared.name}_size")
    name = conversion.routine.name
    table = TableName(
        None, f"lz_{name.name}_{position.removeprefix('v_')}".replace("_position", "")
    )
    return DeclaredCursor(declared, place.variables, table, position, size)


def read_query(
    statement: Statement, place: RoutineScope, targets: tuple[str, ...] = ()
) -> tuple[StatementContext, exp.Expr]:
    source = place.source(statement, targets)
    tree = source.parser.query()
    source.parser.finish()
    return source, tree


def select_into(action: st.SelectInto, place: RoutineScope) -> list[Node]:
    names, columns = zip(*map(place.target, action.targets), strict=True)
    source, tree = read_query(action.query, place, action.targets)
    is_single = _gives_one_row(tree)
    into = [replace(column, name=f"lz_{n}") for n, column in enumerate(columns, 1)]
    query = source.translator.query(tree, into=into)
    staging, rows = nestable(query.sql, query.is_recursive)
    done = status.succeeded(place.status_read, "1")
    if is_single and not query.has_star:
        value = subquery(rows) if len(names) == 1 else subquery(_as_struct(rows))
        return [*map(Code, staging), Code(f"SET {_assigned(names)} = {value}"), *done]
    rows_found = f"lz_found{'_in_handler' * place.handlers_entered}"
    first_two = subquery(lines(_as_struct(rows), "LIMIT 2"))
    member = "" if len(names) > 1 else f".{into[0].name}"
    if query.has_star and member:
        raise unsupported("SELECT * INTO one variable, from a table without DDL,", place.line)
    several = error_text(7627, "SELECT-INTO returned more than one row.")
    found = (Code(f"SET {_assigned(names)} = {rows_found}[OFFSET(0)]{member}"), *done)
    body = (
        Code(f"DECLARE {rows_found} DEFAULT ARRAY{first_two}"),
        Code(f"ASSERT ARRAY_LENGTH({rows_found}) < 2 AS {several}"),
        When(f"ARRAY_LENGTH({rows_found}) = 1", found, tuple(handlers.no_data(place))),
    )
    return [*map(Code, staging), Block(body)]


def open_cursor(action: st.Open, step: st.Step, place: RoutineScope) -> list[Node]:
    cursor = _cursor(action.cursor, place)
    if any(_calls_itself(each, place) for each in place.conversion.steps):
        raise unsupported("OPEN in a procedure that calls itself", place.line)
    declared, opened = cursor.declared, list[tuple[Output, ...]]()
    is_read = _is_read(declared.name, place)

    def read_key(key: str) -> str:
        return f"(SELECT {key} FROM {cursor.table.sql} WHERE {POSITION} = {cursor.position})"

    def fill(statement: Statement, at: RoutineScope) -> list[Node]:
        source, tree = read_query(statement, at)
        if declared.is_returned and not is_read:
            return [Code(source.translator.query(tree).sql)]
        if declared.query is not None and not declared.is_returned:
            cursor.row = with_key(declared.name, tree, source, at, read_key)
        query = _numbered(tree, source)
        own = (each for each in query.columns if not each.name.startswith(KEY))
        opened.append(() if query.has_star else tuple(own))
        return [Code(temporary_table(cursor.table.sql, query.sql))]

    if declared.query is not None:
        nodes = fill(declared.query, replace(place, variables=cursor.variables))
    else:
        text = exp.Placeholder(this=declared.prepared)

        def bound_fill(
            statement: Statement, at: RoutineScope, finish: dynamic.Finish
        ) -> list[Node]:
            return finish(fill(statement, at))

        nodes = dynamic.each_text(step, text, action.using, place, bound_fill)
    if not opened:
        return nodes + status.succeeded(place.status_read)
    cursor.columns = _common_columns([*opened, *filter(None, [cursor.columns])])
    already = error_text(7610, "The cursor is open already.")
    return [
        Code(f"ASSERT {cursor.position} IS NULL AS {already}"),
        *nodes,
        Code(f"SET {cursor.size} = (SELECT COUNT(*) FROM {cursor.table.sql})"),
        Code(f"SET {cursor.position} = 0"),
        *status.succeeded(place.status_read, cursor.size),
    ]


def fetch(action: st.Fetch, place: RoutineScope) -> list[Node]:
    cursor = _cursor(action.cursor, place)
    if cursor.columns is None:
        raise invalid(f"no OPEN of {action.cursor} comes before this FETCH", place.line)
    names, columns = zip(*map(place.target, action.targets), strict=True)
    if cursor.columns and len(cursor.columns) != len(names):
        message = f"{len(cursor.columns)} columns are fetched into {len(names)} variables"
        raise invalid(message, place.line)
    pairs = zip(cursor.columns, columns, strict=False)
    values = [place.translator.assign(out.reference().value, column).sql for out, column in pairs]
    row = select(
        values or [f"* EXCEPT ({POSITION})"],
        cursor.table.sql,
        [f"{POSITION} = {cursor.position}"],
        keyword="SELECT AS STRUCT" if len(names) > 1 else "SELECT",
    )
    assignment = Code(f"SET {_assigned(names)} = {subquery(row)}")
    found = (assignment, *status.succeeded(place.status_read, "1"))
    return [
        _is_open(cursor),
        Code(f"SET {cursor.position} = {1 if action.first else f'{cursor.position} + 1'}"),
        When(f"{cursor.position} <= {cursor.size}", found, tuple(handlers.no_data(place))),
    ]


def close_cursor(action: st.Close, place: RoutineScope) -> list[Node]:
    cursor = _cursor(action.cursor, place)
    closing = Code(f"SET {cursor.position} = NULL")
    return [_is_open(cursor), closing, *status.succeeded(place.status_read)]


def current_row(name: str, place: RoutineScope) -> tuple[CurrentRow, list[Node]]:
    """The row that a cursor is at, and the check that it is at one."""
    if name in place.loop_rows:
        return place.loop_rows[name], []
    cursor = _cursor(name, place)
    if cursor.row is None:
        raise unsupported(f"WHERE CURRENT OF {name}, whose table is not known here,", place.line)
    nowhere = error_text(7631, "The cursor is not at a row.")
    return cursor.row, [Code(f"ASSERT {cursor.position} BETWEEN 1 AND {cursor.size} AS {nowhere}")]


def cursor_variables(cursor: DeclaredCursor, place: RoutineScope) -> list[Node]:
    if cursor.declared.is_returned and not _is_read(cursor.declared.name, place):
        return []
    return [Code(f"DECLARE {cursor.position}, {cursor.size} INT64")]


def returned_rows(cursor: DeclaredCursor) -> list[Node]:
    """A result set that the procedure has fetched from, or may have closed, goes at its end."""
    if not cursor.declared.is_returned or cursor.columns is None:
        return []
    items = [f"* EXCEPT ({POSITION})"]
    rest = [f"{POSITION} > {cursor.position}"]
    rows = select(items, cursor.table.sql, rest, f"ORDER BY {POSITION}")
    return [When(f"{cursor.position} IS NOT NULL", (Code(rows),))]


def _numbered(tree: exp.Expr, source: StatementContext) -> Query:
    """A table keeps no order, so each row gets its number in the query's."""
    source.translator.foresee([tree])
    block = source.translator.spooled(source.translator.scope([]).query(tree))
    if block.has_star and block.order:
        raise unsupported("an ordered cursor over `*` of a table without DDL", source.line)
    block = block.wrapped()
    columns = tuple(block.outputs)
    keys = [order_key(block.items[sort.item].value).sql + sort.direction for sort in block.order]
    window = f"ORDER BY {', '.join(keys)}" if keys else ""
    number = Item(Output(POSITION, Value(f"ROW_NUMBER() OVER ({window})", BIGINT)))
    block.items, block.order = [*block.visible, number], []
    return Query(block.sql(), columns, block.has_star, block.recursive)


def _cursor(name: str, place: RoutineScope) -> DeclaredCursor:
    if name not in place.cursors:
        raise invalid(f"no cursor {name} is declared here", place.line)
    return place.cursors[name]


def _is_read(name: str, place: RoutineScope) -> bool:
    actions = (step.action for step in place.conversion.steps)
    return any(isinstance(each, st.Fetch | st.Close) and each.cursor == name for each in actions)


def _calls_itself(step: st.Step, place: RoutineScope) -> bool:
    """Each call would fill the same temporary table."""
    return step.words[:1] == ("CALL",) and place.conversion.routine.name.name.upper() in step.words


def _is_open(cursor: DeclaredCursor) -> Code:
    closed = error_text(7631, "FETCH or CLOSE of a cursor that is not open.")
    return Code(f"ASSERT {cursor.position} IS NOT NULL AS {closed}")


def _common_columns(opened: Sequence[tuple[Output, ...]]) -> tuple[Output, ...]:
    """Where the queries of one cursor differ, FETCH takes their columns as they come."""
    shapes = {tuple((each.name, each.value.type) for each in outputs) for outputs in opened}
    return opened[0] if len(shapes) == 1 else ()


def _gives_one_row(tree: exp.Expr) -> bool:
    query, *others = children(tree, "branches")
    if others or not isinstance(query, Select):
        return False
    used = {key for key, value in query.args.items() if value} - {"expressions", "distinct"}
    if not used:
        return not any(column.args.get("table") for column in query.find_all(exp.Column))
    is_total = any(map(has_aggregate, query.expressions))
    has_windows = any("over" in node.key for item in query.expressions for node in item.walk())
    return is_total and not has_windows and used <= {"tables", "where"}


def _assigned(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"({', '.join(names)})"


def _as_struct(rows: str) -> str:
    return f"SELECT AS STRUCT * FROM {subquery(rows)}"


def cursor_of(step: st.Step) -> str | None:
    """The cursor at whose row the step changes a table."""
    is_positioned = step.words[-4:-1] == ("WHERE", "CURRENT", "OF")
    return step.words[-1].lower() if is_positioned and isinstance(step.action, st.Sql) else None


def with_key(
    cursor: str | None,
    tree: exp.Expr,
    source: StatementContext,
    place: RoutineScope,
    read: Callable[[str], str],
) -> CurrentRow | None:
    """Add the key to the query of a cursor that needs it. `read` gives the SQL for a key's item."""
    if cursor is None or cursor not in map(cursor_of, place.conversion.steps):
        return None
    if not is_writable(tree):
        raise invalid(f"the rows of the cursor {cursor} are not those of one table", place.line)
    (select,) = children(tree, "branches")
    name = resolve(children(select, "tables")[0], source.session)
    table = source.session.find_table(name)
    if table is None or not table.unique_keys:
        what = f"WHERE CURRENT OF on {name}, of which no unique key is known,"
        raise unsupported(what, place.line)
    keys = {}
    for number, column in enumerate(table.unique_keys[0].columns):
        select.append("expressions", exp.alias_(exp.column(column), f"{KEY}{number}"))
        keys[column] = Parameter(read(f"{KEY}{number}"), table.schema.find(column))
    return CurrentRow(name, keys)


def by_key(
    statement: Statement, row: CurrentRow, place: RoutineScope
) -> tuple[Statement, RoutineScope]:
    """The same change, to the row that has the cursor's key."""
    parser = StatementParser(statement.text, statement.line)
    parser.skip_to("WHERE CURRENT OF")
    start = parser.text_since(0)
    change = parse_dml(start, statement.line)
    session = place.source(statement).session
    if not isinstance(change, Update | Delete) or resolve(change.target, session) != row.table:
        raise invalid(f"the cursor reads {row.table}, which this does not change", statement.line)
    assigned = change.assignments if isinstance(change, Update) else ()
    if {each.column.lower() for each in assigned} & set(map(str.lower, row.keys)):
        raise unsupported("changing a key WHERE CURRENT OF", statement.line)
    tests, variables = [], dict(place.variables)
    for number, (name, key) in enumerate(row.keys.items()):
        variables[f"{KEY}{number}"] = key
        column, value = quote_name(name), f":{KEY}{number}"
        missing = f" OR {column} IS NULL AND {value} IS NULL"
        tests.append(f"({column} = {value}{missing if key.column and key.column.nullable else ''})")
    text = f"{start}\nWHERE {' AND '.join(tests)}"
    return replace(statement, text=text), replace(place, variables=variables)
