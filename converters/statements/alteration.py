"""The changes to one table, gathered so that its recorded definition keeps in step."""

from __future__ import annotations

from dataclasses import replace

from converters.catalog import Lifetime, Table
from converters.statements import rules
from converters.statements.bigquery_table import declared_primary_key, options, primary_key_clause
from converters.statements.codes import StatementCode
from converters.statements.constraint_grammar import column_of, with_spelled_rules
from converters.statements.context import StatementContext
from converters.statements.converted import ConvertedStatement
from converters.statements.create_table import ddl_kind, report_stale_views
from converters.statements.guarding import Effect, guards
from converters.statements.no_ops import existence_test
from converters.statements.record import column_description, table_description
from converters.statements.rules import Guard
from converters.statements.spellings import refuse_other_spellings, with_spellings
from lz_core.names import TableName, identifier
from lz_core.schema import Schema


class Alteration:
    def __init__(self, name: TableName, source: StatementContext) -> None:
        self.source = source
        self._original = source.session.find_table(name)
        self.table = self._original or Table(name, Schema(()))
        self._statements: list[str] = []
        self._rules_changed = False
        refuse_other_spellings([self.table], source)
        if self._original is None:
            message = f"{name} has no DDL, so the change is not checked against it or recorded"
            source.report(StatementCode.TARGET_UNKNOWN, message, name)

    @property
    def is_known(self) -> bool:
        return self._original is not None

    @property
    def is_known_and_permanent(self) -> bool:
        return self.is_known and self.table.lifetime is Lifetime.PERMANENT

    @property
    def is_current(self) -> bool:
        """False where the definition comes from other files, which may hold this very change."""
        return self.source.session.exists(self.table.name)

    def run(self, statement: str) -> None:
        self._statements.append(statement)

    def alter(self, action: str) -> None:
        self.run(alter_statement(self.table, action))

    def set_rules(self, table: Table) -> None:
        """Take new rules, which the stored rows must keep."""
        if not self.is_known:
            return
        table = with_spelled_rules(table)
        kept = self._guards(self.table)
        self._statements += [guard.assertion for guard in self._guards(table) if guard not in kept]
        old_key, new_key = declared_primary_key(self.table), declared_primary_key(table)
        if old_key and old_key != new_key:
            self.alter("DROP PRIMARY KEY IF EXISTS")
        if new_key and old_key != new_key:
            self.alter(f"ADD {primary_key_clause(new_key)}")
        self._rules_changed = True
        self.table = table

    def set_partitioning(self, partitioning: str | None) -> None:
        """Only the record changes, which says what rows the table takes."""
        self._rules_changed = True
        self.table = replace(self.table, partitioning=partitioning)

    def set_columns(self, table: Table, changed: str) -> None:
        """Take a new definition of one column."""
        self.table = table
        if self.is_known and table.name.dataset is not None:
            self.alter(column_record_action(table, changed))

    def converted(self) -> ConvertedStatement:
        table, original = self.table, self._original
        if original is not None:
            if original.spellings is not None:
                table = with_spellings(table, self.source, original)
            report_stale_views(table, self.source)
            is_changed = table_description(table) != table_description(original)
            if table.name.dataset and (is_changed or (self._rules_changed and not self.is_current)):
                self.alter(f"SET {options(table_description(table))}")
            self.source.session.define(table)
        *before, main = self._statements or [existence_test(table.name)]
        return ConvertedStatement(
            ddl_kind(table.name), main, tuple(before), writes=frozenset({table.name})
        )

    def _guards(self, table: Table) -> list[Guard]:
        """A global temporary table's definition holds no rows to test."""
        if table.lifetime is Lifetime.GLOBAL_TEMPORARY:
            return []
        unordered = replace(table, is_set=False)
        return guards(unordered, Effect(inserts=True), self.source, rules.stored_rows(table))


def alter_statement(table: Table, action: str) -> str:
    return f"ALTER {'VIEW' if table.is_view else 'TABLE'} {table.name.sql}\n{action}"


def column_record_action(table: Table, name: str) -> str:
    column = column_of(table, name)
    return (
        f"ALTER COLUMN {identifier(column.name)} SET {options(column_description(column, table))}"
    )
