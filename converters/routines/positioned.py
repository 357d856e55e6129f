"""WHERE CURRENT OF. BigQuery has no row identifiers, so the cursor also reads a unique key."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from converters.job import Statement
from converters.lexing.tokens import quote_name
from converters.routine_codes import invalid, unsupported
from converters.routines import syntax as st
from converters.routines.scope import CurrentRow, RoutineScope
from converters.session import Parameter
from converters.sql.grammar.nodes import children
from converters.statements.context import StatementContext
from converters.statements.dml_grammar import Delete, Update, parse_dml
from converters.statements.parser import StatementParser, resolve
from converters.statements.through_views import is_writable

KEY = "lz_key_"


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
