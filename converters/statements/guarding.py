"""The guards of a table, put around a statement that writes it."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from converters.catalog import Table
from converters.statements import rules
from converters.statements.codes import StatementCode, TeradataError
from converters.statements.context import StatementContext
from converters.statements.converted import ROW_COUNT, ConvertedStatement, StatementKind
from converters.statements.rows import remember_identity
from converters.statements.rules import Guard, Rows, Uniqueness
from lz_core.names import TableName

_TRIAL = "lz_trial"


@dataclass(frozen=True, slots=True)
class Effect:
    """What a statement can do to its table, which decides the rules that it can break."""

    inserts: bool = False
    updates: Collection[str] = ()
    deletes: bool = False
    drops_duplicates: bool = False
    # Rules that need not be tested on the table, each with a cheaper guard if it needs one.
    settled: Mapping[Uniqueness, Guard | None] = field(default_factory=dict)


def guards(
    table: Table, effect: Effect, source: StatementContext, after: Rows, rows: Rows | None = None
) -> list[Guard]:
    """`after` is the table as the statement leaves it; `rows` are those it writes, if known."""
    changed = None if effect.inserts else effect.updates
    found = [
        rules.row_guard(rule, rows or after)
        for rule in rules.row_rules(table, source.translator)
        if rules.touches(rule.columns, changed)
    ]
    unique = (
        effect.settled.get(rule, rules.duplicates_guard(rule, after))
        for rule in rules.uniqueness_rules(table)
        if rules.touches(rule.columns, changed)
        and (table.unique_keys or not effect.drops_duplicates)
    )
    found += filter(None, unique)
    found += rules.parent_guards(table, source, rows or after, after, changed)
    if effect.deletes or effect.updates:
        found += rules.child_guards(
            table, source.session, after, None if effect.deletes else effect.updates
        )
    return list(dict.fromkeys(found))


def guarded(
    kind: StatementKind,
    name: TableName,
    write: Callable[[str], str],
    effect: Effect,
    source: StatementContext,
) -> ConvertedStatement:
    """`write` gives the statement for a target.

    Guards follow it in one transaction. In ANSI mode a failure must leave the open transaction
    as it was, and BigQuery has no savepoints, so the statement is first tried on a copy.
    """
    table = source.session.find_table(name)
    target = (table.rows_name if table else name).sql
    checked = _TRIAL if source.is_ansi else target
    found = guards(table, effect, source, lambda _: checked) if table else []
    assertions = tuple(guard.assertion for guard in found)
    is_tried = source.is_ansi and bool(found)
    copy = f"CREATE OR REPLACE TEMP TABLE {_TRIAL} AS SELECT * FROM {target}"
    renumbers = table and table.identity and table.identity.column in effect.updates
    remembered = remember_identity(table, source.session) if effect.deletes or renumbers else ()
    return ConvertedStatement(
        kind,
        write(target),
        before=((copy, write(_TRIAL), *assertions) if is_tried else ()) + remembered,
        after=() if is_tried else assertions,
        activity_count=ROW_COUNT,
        needs_transaction=bool(found) and not is_tried,
        writes=frozenset({name}),
    )


def keep_parent(dropped: TableName, source: StatementContext) -> None:
    """Teradata refuses to drop a table while another has an enforced foreign key to it."""
    session = source.session
    for child in session.catalog:
        refers = any(key.enforced and key.parent == dropped for key in child.foreign_keys)
        if not refers or child.name in session.dropped:
            continue
        if session.exists(child.name):
            session.note_created(dropped)
            raise TeradataError(5313, f"{dropped} cannot be dropped: {child.name} refers to it.")
        message = f"{dropped} is dropped even if {child.name}, which refers to it, exists"
        source.report(StatementCode.PARENT_DROPPED, message)
