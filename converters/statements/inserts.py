"""INSERT, of one row or of a query's rows.

One row's guards look only at its keys, and run before it. A SET table takes a query's rows without
their duplicates.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from converters.catalog import Table
from converters.googlesql.layout import (
    bracketed,
    clause,
    indent,
    lines,
    select,
    subquery,
    temporary_table,
)
from converters.googlesql.tree import block_of
from converters.sql.googlesql import compared, conjunction, predicate, quoted
from converters.sql.keys import comparison_key
from converters.sql.scope import Scope
from converters.sql.values import Value, column_value, typed_null
from converters.statements import rules
from converters.statements.codes import TeradataError
from converters.statements.context import (
    ROW_COUNT,
    ConvertedStatement,
    RowInsert,
    StatementContext,
    StatementKind,
)
from converters.statements.dml_grammar import Row
from converters.statements.partitioning import partition_column
from converters.statements.rows import (
    GENERATED,
    completed,
    listed_columns,
    numbered,
    row_values,
    untyped_value,
)
from converters.statements.rules import Effect, Guard, Rows, Uniqueness, guarded, guards
from lz_core.names import TableName, identifier
from lz_core.schema import Column

RowValues = Mapping[Column, Value]
_STAGED = "lz_rows"
_RECURSED = "lz_recursed"


def insert_row(name: TableName, row: Row, source: StatementContext) -> ConvertedStatement:
    table = source.session.find_table(name)
    if table is None:
        main = lines(*untyped_row(f"INSERT INTO {name.sql}", row, source))
        return ConvertedStatement(
            StatementKind.INSERT, main, activity_count=ROW_COUNT, writes=frozenset({name})
        )
    values = row_values(table, row, source.translator)
    for column in table.schema.columns:
        if not column.nullable and column not in values:
            raise TeradataError(3811, f"Column '{column.name}' is NOT NULL. Give it a value.")
    is_mergeable = not (table.identity or source.translator.tables_read) and all(
        column.nullable or not value.is_null for column, value in values.items()
    )
    return ConvertedStatement(
        StatementKind.INSERT,
        values_statement(table, [values]),
        before=tuple(guard.assertion for guard in _guards(table, values, source)),
        activity_count=ROW_COUNT,
        writes=frozenset({name}),
        mergeable=RowInsert(table, values) if is_mergeable else None,
    )


def untyped_row(
    head: str, row: Row, source: StatementContext, scope: Scope | None = None
) -> tuple[str, str]:
    """The column list and VALUES of a row for a table without DDL."""
    values = [untyped_value(tree, source.translator, scope) for tree in row.values]
    if not values:
        source.parser.refuse("DEFAULT VALUES for a table without DDL")
    return bracketed(map(quoted, row.columns), head) if row.columns else head, bracketed(
        values, "VALUES"
    )


def values_statement(table: Table, rows: Sequence[RowValues]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    head = bracketed((identifier(c.name) for c in columns), f"INSERT INTO {table.rows_name.sql}")
    tuples = [[plain(row.get(column)) for column in columns] for row in rows]
    if len(rows) == 1:
        return lines(head, bracketed(tuples[0], "VALUES"))
    return lines(head, "VALUES", ",\n".join(f"  ({', '.join(values)})" for values in tuples))


def plain(value: Value | None) -> str:
    """In VALUES and SET, a NULL takes its column's type."""
    return "NULL" if value is None or value.is_null else value.sql


def constant_rows(rows: Sequence[RowValues]) -> Rows:
    def relation(columns: Sequence[Column]) -> str:
        selects = (
            select(
                [f"{row.get(c) or typed_null(c.type)} AS {identifier(c.name)}" for c in columns]
                or ["1"]
            )
            for row in rows
        )
        return bracketed(["\nUNION ALL ".join(dict.fromkeys(selects))])

    return relation


def _with_stored_rows(table: Table, rows: Rows) -> Rows:
    def relation(columns: Sequence[Column]) -> str:
        names = [identifier(column.name) for column in columns]
        stored, added = (
            select(names, f"{part} AS lz_part") for part in (table.rows_name.sql, rows(columns))
        )
        return bracketed([lines(stored, "UNION ALL", added)])

    return relation


def _guards(table: Table, values: RowValues, source: StatementContext) -> Iterator[Guard]:
    row = constant_rows([values])
    yield from (rules.row_guard(rule, row) for rule in rules.row_rules(table, source.translator))
    yield from (_clash(table, rule, values) for rule in rules.uniqueness_rules(table))
    yield from rules.parent_guards(table, source, row, _with_stored_rows(table, row))


def _clash(table: Table, rule: Uniqueness, values: RowValues) -> Guard:
    matches = [_same(column, values.get(column)) for column in rule.columns]
    stored = rules.unshadowed(table.rows_name.sql, rule.columns)
    query = select(["1"], stored, [conjunction(matches)])
    return Guard(rule.code, rule.message, query)


def _same(column: Column, value: Value | None) -> Value:
    stored = column_value(identifier(column.name), column)
    if value is None or value.is_null:
        return predicate(stored, "IS NULL")
    operator = "IS NOT DISTINCT FROM" if column.nullable and value.constant is None else "="
    return compared(comparison_key(stored), operator, value_key(column, value))


def value_key(column: Column, value: Value) -> Value:
    """A value's key under the case rule of the column that it is stored in."""
    return comparison_key(replace(value, case_specific=column.case_specific))


def insert_query(
    name: TableName, row: Row, tree: exp.Expr, source: StatementContext
) -> ConvertedStatement:
    table = source.session.find_table(name)
    if table is None:
        query = source.translator.query(tree).sql
        names = list(map(quoted, row.columns or ()))
        return guarded(
            StatementKind.INSERT, name, lambda t: _insert(t, names, query), Effect(), source
        )
    effect = Effect(inserts=True, drops_duplicates=table.is_set and not source.is_ansi)
    drops_duplicates = effect.drops_duplicates and not (table.identity and table.identity.always)
    listed = listed_columns(table, row)
    given = {column: column_value(identifier(column.name), column) for column in listed}
    values = completed(table, given, source.translator, generated=GENERATED)
    translated = source.translator.query(tree, into=listed)
    is_wrapped = values != given or drops_duplicates
    staging, query = nestable(translated.sql, is_wrapped and translated.is_recursive)
    if is_wrapped and translated.has_star:
        query = _with_names(table, listed, query)
    if values != given:
        rows = numbered(table, subquery(query), source.session)
        query = select(_aliased(values), rows)
    columns = list(values)
    divider = partition_column(table) if drops_duplicates and table.rows_name.dataset else None
    if divider and divider in columns:
        staging += (temporary_table(_STAGED, query), _pruned_new_rows(table, columns, divider))
        inserted = _staged_insert(table, columns, effect, source)
    else:
        query = _new_rows(table, columns, subquery(query)) if drops_duplicates else query
        inserted = _guarded_insert(table, columns, query, effect, source)
    return replace(inserted, before=(*staging, *inserted.before))


def nestable(query: str, is_recursive: bool) -> tuple[tuple[str, ...], str]:
    """The statements to run first, and a query that can go in brackets.

    BigQuery takes WITH RECURSIVE only at the top of a statement.
    """
    if not is_recursive:
        return (), query
    return (temporary_table(_RECURSED, query),), f"SELECT * FROM {_RECURSED}"


def distinct_rows(columns: Sequence[Column], query: str) -> str:
    if _compare_plainly(columns):
        return lines("SELECT DISTINCT *", f"FROM {subquery(query)}")
    return lines("SELECT *", f"FROM {subquery(query)}", f"QUALIFY {_rank(columns)} = 1")


def _with_names(table: Table, columns: Sequence[Column], query: str) -> str:
    """Give the target's names to columns that `*` takes from a table without DDL."""
    names = [identifier(column.name) for column in columns]
    heading = select(names, _stored(table), ["FALSE"])
    return lines(heading, "UNION ALL", subquery(query))


def _stored(table: Table) -> str:
    return rules.unshadowed(table.rows_name.sql, table.schema.columns)


def _pruned_new_rows(table: Table, columns: Sequence[Column], divider: Column) -> str:
    """Only the staged rows' own partitions can hold their like. BigQuery prunes by variables."""
    name = identifier(divider.name)
    near = f"{name} BETWEEN lz_first AND lz_last"
    near = f"({near} OR {name} IS NULL)" if divider.nullable else near
    body = (
        f"DECLARE lz_first DEFAULT (SELECT MIN({name}) FROM {_STAGED})",
        f"DECLARE lz_last DEFAULT (SELECT MAX({name}) FROM {_STAGED})",
        temporary_table(_STAGED, _new_rows(table, columns, _STAGED, near)),
    )
    return block_of(body)


def _new_rows(table: Table, columns: Sequence[Column], rows: str, *filters: str) -> str:
    """The rows that the table lacks, once each. NULLs are equal here, so no join can say it."""
    names = [identifier(column.name) for column in columns]
    unfilled = [f"{identifier(c.name)} IS NULL" for c in table.schema.columns if c not in columns]
    stored = _stored(table), [*filters, *unfilled]
    if _compare_plainly(columns):
        return lines(f"SELECT * FROM {rows}", "EXCEPT DISTINCT", select(names, *stored))
    both = lines(
        f"SELECT *, TRUE AS lz_new FROM {rows}",
        "UNION ALL",
        select([*names, "FALSE"], *stored),
    )
    return lines(
        clause("SELECT", names),
        f"FROM {subquery(both)}",
        f"QUALIFY lz_new AND {_rank(columns, 'ORDER BY lz_new')} = 1",
    )


def _compare_plainly(columns: Sequence[Column]) -> bool:
    return all(rules.key(column) == identifier(column.name) for column in columns)


def _rank(columns: Sequence[Column], order: str | None = None) -> str:
    window = lines(clause("PARTITION BY", map(rules.window_key, columns)), order)
    return f"ROW_NUMBER() OVER (\n{indent(window)}\n)"


def _guarded_insert(
    table: Table, columns: Sequence[Column], query: str, effect: Effect, source: StatementContext
) -> ConvertedStatement:
    """In ANSI mode the new rows are staged and tested first, which spares a copy of the table."""
    staged = _staged_insert(table, columns, effect, source) if source.is_ansi else None
    if staged and staged.before:
        return replace(staged, before=(temporary_table(_STAGED, query), *staged.before))
    names = [identifier(column.name) for column in columns]
    return guarded(
        StatementKind.INSERT, table.name, lambda t: _insert(t, names, query), effect, source
    )


def _staged_insert(
    table: Table, columns: Sequence[Column], effect: Effect, source: StatementContext
) -> ConvertedStatement:
    names = [identifier(column.name) for column in columns]

    def staged(wanted: Sequence[Column]) -> str:
        if all(column in columns for column in wanted):
            return _STAGED
        unfilled = {c: typed_null(c.type) for c in wanted if c not in columns}
        return f"({select(['*', *_aliased(unfilled)], _STAGED)})"

    found = guards(table, effect, source, _with_stored_rows(table, staged), staged)
    return ConvertedStatement(
        StatementKind.INSERT,
        _insert(table.rows_name.sql, names, f"SELECT * FROM {_STAGED}"),
        before=tuple(guard.assertion for guard in found),
        activity_count=ROW_COUNT,
        writes=frozenset({table.name}),
    )


def _insert(target: str, names: Sequence[str], query: str) -> str:
    head = f"INSERT INTO {target}"
    return lines(bracketed(names, head) if names else head, query)


def _aliased(values: Mapping[Column, Value]) -> list[str]:
    pairs = ((value.sql, identifier(column.name)) for column, value in values.items())
    return [sql if sql == name else f"{sql} AS {name}" for sql, name in pairs]
