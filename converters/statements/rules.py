"""The rules that Teradata enforces on a table, and the guards that hold a statement to them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from sqlglot import exp

from converters.catalog import ForeignKey, Table
from converters.googlesql.layout import bracketed, clause, select
from converters.session import Session
from converters.sql.keys import comparison_key
from converters.sql.translator import Translator
from converters.sql.values import column_value
from converters.statements import rules
from converters.statements.codes import StatementCode, TeradataError, error_text
from converters.statements.context import (
    ROW_COUNT,
    ConvertedStatement,
    StatementContext,
    StatementKind,
)
from converters.statements.dml_grammar import parse_stored
from converters.statements.partitioning import can_test, levels, refusal
from converters.statements.rows import remember_identity
from converters.statements.table_grammar import column_of
from lz_core.names import TableName, identifier
from lz_core.schema import Column

Rows = Callable[[Sequence[Column]], str]
_TRIAL = "lz_trial"


"""Gives a table or a bracketed query that has at least these columns."""


@dataclass(frozen=True, slots=True)
class Uniqueness:
    code: int
    message: str
    columns: tuple[Column, ...]


@dataclass(frozen=True, slots=True)
class RowRule:
    code: int
    message: str
    columns: tuple[Column, ...]
    broken: str  # a GoogleSQL condition


@dataclass(frozen=True, slots=True)
class Guard:
    code: int
    message: str
    violations: str  # a query that gives no row while the rule holds

    @property
    def error(self) -> str:
        return error_text(self.code, self.message)

    @property
    def holds(self) -> str:
        return bracketed([self.violations], "NOT EXISTS")

    @property
    def assertion(self) -> str:
        return f"{bracketed([self.violations], 'ASSERT NOT EXISTS')}\n  AS {self.error}"


def key(column: Column, qualifier: str | None = None) -> str:
    """What Teradata compares of a column: for text, neither trailing blanks nor, mostly, case."""
    name = identifier(column.name)
    return comparison_key(column_value(f"{qualifier}.{name}" if qualifier else name, column)).sql


def window_key(column: Column, qualifier: str | None = None) -> str:
    """`key`, for a window's PARTITION BY, where BigQuery takes no FLOAT64."""
    compared = key(column, qualifier)
    return f"CAST({compared} AS STRING)" if column.type.bigquery_name == "FLOAT64" else compared


def uniqueness_rules(table: Table) -> list[Uniqueness]:
    """Unique indexes, else the rule of a SET table, which any unique index implies."""
    rules = []
    for index in table.unique_keys:
        columns = tuple(column_of(table, name) for name in index.columns)
        if index is table.primary_index:
            rules.append(
                Uniqueness(2801, f"Duplicate unique prime key error in {table.name}.", columns)
            )
        else:
            rules.append(
                Uniqueness(2803, f"Secondary index uniqueness violation in {table.name}.", columns)
            )
    if table.is_set and not rules:
        rules.append(
            Uniqueness(2802, f"Duplicate row error in {table.name}.", table.schema.columns)
        )
    generated = table.identity.column if table.identity and table.identity.always else None
    return [rule for rule in rules if all(column.name != generated for column in rule.columns)]


def row_rules(table: Table, translator: Translator, alias: str | None = None) -> list[RowRule]:
    """CHECK constraints, partition ranges, and the NOT NULL that BigQuery does not know of."""
    rules = []
    for name in table.late_not_null:
        sql = f"{alias}.{identifier(name)}" if alias else identifier(name)
        message = f"Cannot place a null value in the NOT NULL field {name}."
        rules.append(RowRule(3604, message, (column_of(table, name),), f"{sql} IS NULL"))
    for check in table.checks:
        columns, holds = _on_a_row(check.condition, table, translator, alias)
        message = f"Check constraint violation in {table.name}: {check.name or check.condition}."
        rules.append(RowRule(5317, message, columns, _or_failing(f"NOT ({holds})", translator)))
    for level in levels(table):
        if (test := refusal(level)) and can_test(level, table, translator):
            message = f"Partitioning violation for table {table.name}."
            columns, refused = _on_a_row(test, table, translator, alias)
            rules.append(RowRule(5728, message, columns, _or_failing(refused, translator)))
    return rules


def _or_failing(broken: str, translator: Translator) -> str:
    """In a load a failed calculation is NULL, which must not let its row pass."""
    failure = translator.take_failure()
    return f"(({broken}) OR {failure} IS NOT NULL)" if failure else broken


def _on_a_row(
    condition: str, table: Table, translator: Translator, alias: str | None
) -> tuple[tuple[Column, ...], str]:
    """The columns that a condition of the table's definition reads, and its GoogleSQL."""
    tree = parse_stored(condition)
    for node in tree.find_all(exp.Column):
        node.set("table", None)
        node.set("db", None)
    columns = dict.fromkeys(column_of(table, c.name) for c in tree.find_all(exp.Column))
    return tuple(columns), translator.condition(tree, translator.row_scope(table.schema, alias)).sql


def duplicates_guard(rule: Uniqueness, rows: Rows) -> Guard:
    query = select(
        ["1"],
        unshadowed(rows(rule.columns), rule.columns),
        (),
        clause("GROUP BY", map(key, rule.columns)),
        "HAVING COUNT(*) > 1",
    )
    return Guard(rule.code, rule.message, query)


def row_guard(rule: RowRule, rows: Rows) -> Guard:
    table = unshadowed(rows(rule.columns), rule.columns)
    return Guard(rule.code, rule.message, select(["1"], table, [rule.broken]))


def stored_rows(table: Table) -> Rows:
    return lambda _: table.rows_name.sql


def touches(columns: Sequence[Column], changed: Collection[str] | None) -> bool:
    return changed is None or any(column.name in changed for column in columns)


def parent_guards(
    table: Table,
    source: StatementContext,
    rows: Rows,
    after: Rows,
    changed: Collection[str] | None = None,
) -> Iterator[Guard]:
    """`rows` must have parents. `after` is the whole table, for a key that refers to it."""
    for foreign_key in table.foreign_keys:
        if not foreign_key.enforced or (
            changed is not None and set(changed).isdisjoint(foreign_key.columns)
        ):
            continue
        parent = source.session.find_table(foreign_key.parent)
        if parent is None:
            message = f"{foreign_key.parent} has no DDL, so the foreign key to it is not enforced"
            source.report(StatementCode.TARGET_UNKNOWN, message, foreign_key.parent)
        else:
            parents = after if parent.name == table.name else stored_rows(parent)
            yield _orphans(foreign_key, table, rows, parent, parents)


def child_guards(
    table: Table, session: Session, after: Rows, changed: Collection[str] | None = None
) -> Iterator[Guard]:
    """No row of any table may lose its parent in this one."""
    for child in session.catalog:
        for foreign_key in child.foreign_keys:
            if foreign_key.parent != table.name or not foreign_key.enforced:
                continue
            if _exists(child, table, session) and touches(referenced(foreign_key, table), changed):
                children = after if child.name == table.name else stored_rows(child)
                yield _orphans(foreign_key, child, children, table, after)


def _exists(child: Table, parent: Table, session: Session) -> bool:
    """A script that has just created the parent has yet to create the children it lacks."""
    is_likely = parent.name not in session.present and child.name not in session.dropped
    return session.exists(child.name) or is_likely


def referenced(foreign_key: ForeignKey, parent: Table) -> list[Column]:
    first_unique = parent.unique_keys[0].columns if parent.unique_keys else ()
    names = foreign_key.parent_columns or parent.primary_key or first_unique
    return [column_of(parent, name) for name in names]


def _orphans(
    foreign_key: ForeignKey, child: Table, children: Rows, parent: Table, parents: Rows
) -> Guard:
    columns = [column_of(child, name) for name in foreign_key.columns]
    parent_columns = referenced(foreign_key, parent)
    pairs = zip(columns, parent_columns, strict=False)
    matches = " AND ".join(
        f"{key(ours, 'lz_child')} = {key(theirs, 'lz_parent')}" for ours, theirs in pairs
    )
    filled = " AND ".join(f"lz_child.{identifier(column.name)} IS NOT NULL" for column in columns)
    match = select(["1"], f"{parents(parent_columns)} AS lz_parent", [matches or "TRUE"])
    orphaned = bracketed([match], "NOT EXISTS")
    message = (
        f"Referential constraint violation: a row of {child.name} has no parent in {parent.name}."
    )
    return Guard(
        2700, message, select(["1"], f"{children(columns)} AS lz_child", [filled, orphaned])
    )


def unshadowed(table: str, columns: Sequence[Column]) -> str:
    """BigQuery reads a column that is named like its table as the whole row."""
    name = table.rpartition(".")[2].strip("`")
    return f"{table} AS lz_row" if any(c.name.lower() == name for c in columns) else table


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
