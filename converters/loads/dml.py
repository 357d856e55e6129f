"""The translation of a load's DML, which keeps each way to fail apart from its value."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from sqlglot import exp

from converters.catalog import Table
from converters.loads.operations import STORED, Change, ColumnValue
from converters.session import Session
from converters.sql.grammar.nodes import Select
from converters.sql.translator import Translator
from converters.sql.values import Precedence, typed_null
from converters.statements import rows
from converters.statements.codes import TeradataError
from converters.statements.column_grammar import column_of
from converters.statements.context import StatementKind
from converters.statements.dml_grammar import (
    Delete,
    Dml,
    Insert,
    Merge,
    Row,
    Update,
    Upsert,
    conjuncts,
    equated,
    exposed_name,
)
from lz_core.schema import Column


def is_set_based(statement: Dml) -> bool:
    """Whether the statement reads nothing but the record and the rows that it changes."""
    if isinstance(statement, Merge):
        return False
    if isinstance(statement, Upsert):
        return is_set_based(statement.update) and is_set_based(statement.insert)
    if statement.query if isinstance(statement, Insert) else statement.others:
        return False
    own = ("", exposed_name(statement.target), statement.target.name.lower())
    return not any(
        isinstance(node, Select) or (isinstance(node, exp.Column) and node.table.lower() not in own)
        for tree in trees_of(statement)
        for node in tree.walk()
    )


def trees_of(statement: Dml) -> Iterator[exp.Expr]:
    if isinstance(statement, Upsert):
        yield from (*trees_of(statement.update), *trees_of(statement.insert))
        return
    if isinstance(statement, Insert):
        yield from filter(None, statement.row.values)
        return
    yield from conjuncts(statement.condition)
    if isinstance(statement, Update):
        yield from (assignment.value for assignment in statement.assignments)


@dataclass(frozen=True, slots=True)
class ChangeTranslator:
    """The translator of a load's DML. The record's fields must be the session's parameters."""

    table: Table
    session: Session
    line: int
    serial_number: str  # GoogleSQL that is positive, and differs for every row inserted

    def translate(self, statement: Insert | Update | Delete) -> Change:
        if isinstance(statement, Insert):
            return self._insert(statement)
        change = self._matching(statement.condition)
        if isinstance(statement, Delete):
            return change
        values, reads = {}, set()
        for assignment in statement.assignments:
            column = column_of(self.table, assignment.column)
            value = self._stored(assignment.value, column)
            key = change.keys.get(column.name)
            # SET k = :k WHERE k = :k changes nothing, unless it respells text.
            if not key or key.sql != value.sql or column.type.is_text:
                values[column.name] = value
            reads |= self._columns_in(assignment.value)
        return replace(change, kind=StatementKind.UPDATE, values=values, reads=frozenset(reads))

    def _insert(self, insert: Insert) -> Change:
        table, translator = self.table, self._translator()
        given, converted = {}, {}
        for column, tree in _paired_values(table, insert.row):
            given[column] = rows.stored_value(table, column, tree.copy(), translator, None)
            converted[column] = ColumnValue(column, given[column].sql, translator.take_failure())
        filled = (
            rows.completed(table, given, Translator(self.session, self.line), self.serial_number)
            if table.schema.columns
            else {}
        )
        values = {}
        for column in table.schema.columns:
            stored = filled.get(column) or typed_null(column.type)
            is_as_given = stored is given.get(column)
            failure = converted[column].failure if column in converted else None
            values[column.name] = (
                converted[column] if is_as_given else ColumnValue(column, stored.sql, failure)
            )
        return Change(StatementKind.INSERT, values)

    def _matching(self, condition: exp.Expr | None) -> Change:
        conditions, failures, keys, tests = [], [], {}, set()
        for conjunct in conjuncts(condition):
            key = self._equated(conjunct)
            translator = self._translator()
            scope = translator.row_scope(self.table.schema, STORED)
            holds = translator.condition(_unqualified(conjunct), scope)
            failure = translator.take_failure()
            conditions.append(holds.within(Precedence.NOT))
            tests |= self._columns_in(conjunct)
            if key:
                keys[key.column.name] = replace(key, failure=key.failure or failure)
            elif failure:
                failures.append(failure)
        return Change(
            StatementKind.DELETE,
            conditions=tuple(conditions),
            condition_failures=tuple(failures),
            keys=keys,
            tests=frozenset(tests),
        )

    def _equated(self, conjunct: exp.Expr) -> ColumnValue | None:
        """The value, in its column's type, if the condition is `column = the record's value`."""
        sides = equated(conjunct.unnest())
        for one, other in (sides, sides[::-1]) if sides else ():
            column = isinstance(one, exp.Column) and self.table.schema.find(one.name)
            if not column or self._columns_in(other):
                continue
            value = self._translator().value(other.copy())
            # Text that is compared as a number or date has many spellings of one value.
            if value.is_text or not column.type.is_text:
                return self._stored(other, column)
        return None

    def _stored(self, tree: exp.Expr, column: Column) -> ColumnValue:
        translator = self._translator()
        scope = translator.row_scope(self.table.schema, STORED)
        value = rows.stored_value(self.table, column, _unqualified(tree), translator, scope)
        return ColumnValue(column, value.sql, translator.take_failure())

    def _translator(self) -> Translator:
        return Translator(self.session, self.line, lenient=True)

    def _columns_in(self, tree: exp.Expr) -> set[str]:
        found = (self.table.schema.find(node.name) for node in tree.find_all(exp.Column))
        return {column.name for column in found if column}


def _paired_values(table: Table, row: Row) -> list[tuple[Column, exp.Expr]]:
    columns = rows.listed_columns(table, row)
    if len(columns) != len(row.values):
        code = 3812 if len(row.values) < len(columns) else 3813
        raise TeradataError(code, f"{len(row.values)} values for {len(columns)} columns.")
    pairs = zip(columns, row.values, strict=True)
    return [(column, tree) for column, tree in pairs if tree is not None]


def _unqualified(tree: exp.Expr) -> exp.Expr:
    copy = tree.copy()
    for column in copy.find_all(exp.Column):
        column.set("table", None)
        column.set("db", None)
    return copy
