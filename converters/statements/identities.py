"""Identity values, which go on from the last that a table holds or once held."""

from __future__ import annotations

from converters.catalog import Table
from converters.googlesql.layout import bracketed, lines, select
from converters.name_mapping import USED_IDENTITIES
from converters.session import Session
from lz_core.names import TableName, identifier, string_literal


def next_identity(table: Table, session: Session, ordinal: str) -> str:
    """The value for the new row whose number, from 1, is `ordinal`."""
    identity = table.identity
    assert identity is not None
    name, step = identifier(identity.column), abs(identity.increment)
    extreme, side, sign = ("MAX", ">=", "+") if identity.increment > 0 else ("MIN", "<=", "-")
    used = lines(
        f"SELECT {name} FROM {table.rows_name.sql} AS lz_row",
        f"UNION ALL SELECT used FROM {_used(session)} {_where(table.name)}",
    )
    last = select(
        [f"IFNULL({extreme}({name}), {identity.start - identity.increment})"],
        bracketed([used]),
        [f"{name} {side} {identity.start}"],
    )
    offset = str(step) if ordinal == "1" else ordinal if step == 1 else f"{ordinal} * {step}"
    return f"{bracketed([last])} {sign} {offset}"


def remember_identity(table: Table | None, session: Session) -> tuple[str, ...]:
    """What to run before a statement that can remove the table's last identity value."""
    if table is None or table.identity is None:
        return ()
    extreme = "MAX" if table.identity.increment > 0 else "MIN"
    last = f"SAFE_CAST({extreme}({identifier(table.identity.column)}) AS INT64)"
    query = select([string_literal(str(table.name)), last], f"{table.name.sql} AS lz_row")
    return (lines(f"INSERT INTO {_used(session)} (table_name, used)", query),)


def restart_identity(table: Table, session: Session) -> tuple[str, ...]:
    """What to run after creating a table, whose name an earlier one may have had."""
    return (f"DELETE FROM {_used(session)} {_where(table.name)}",) if table.identity else ()


def move_identity(table: Table | None, new: TableName, session: Session) -> tuple[str, ...]:
    """What to run after renaming a table."""
    if table is None or table.identity is None:
        return ()
    used, name = _used(session), string_literal(str(new))
    return (
        f"DELETE FROM {used} {_where(new)}",
        f"UPDATE {used} SET table_name = {name} {_where(table.name)}",
    )


def _used(session: Session) -> str:
    session.support.add(USED_IDENTITIES.name)
    return USED_IDENTITIES.sql


def _where(name: TableName) -> str:
    return f"WHERE table_name = {string_literal(str(name))}"
