"""INSERT of one row. Its guards look only at that row's keys, and run before it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from converters.catalog import Table
from converters.googlesql.layout import bracketed, lines, select
from converters.sql.googlesql import compared, conjunction, predicate, quoted
from converters.sql.keys import comparison_key
from converters.sql.scope import Scope
from converters.sql.values import Value, column_value, typed_null
from converters.statements import rules
from converters.statements.codes import TeradataError
from converters.statements.context import StatementContext
from converters.statements.converted import ROW_COUNT, ConvertedStatement, RowInsert, StatementKind
from converters.statements.dml_grammar import Row
from converters.statements.rows import row_values, untyped_value
from converters.statements.rules import Guard, Rows, Uniqueness
from lz_core.names import TableName, identifier
from lz_core.schema import Column

RowValues = Mapping[Column, Value]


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


def with_stored_rows(table: Table, rows: Rows) -> Rows:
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
    yield from rules.parent_guards(table, source, row, with_stored_rows(table, row))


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
