"""A table's partitioning and clustering in BigQuery, and the rule that each row has a partition."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterable, Iterator
from contextlib import suppress

from converters.catalog import Table
from converters.findings import UntranslatableError
from converters.sql.translator import Translator
from converters.statements.partition_levels import Level, Span, levels
from converters.statements.trees import parse_stored
from lz_core.names import identifier
from lz_core.schema import Column
from lz_core.types import TypeKind

# https://cloud.google.com/bigquery/quotas#partitioned_tables: one job writes no more than this.
MAX_PARTITIONS = 4_000
MAX_CLUSTER_COLUMNS = 4
_CLUSTER_TYPES = ("INT64", "NUMERIC", "BIGNUMERIC", "STRING", "DATE", "DATETIME", "TIMESTAMP")
_DAYS = {"DAY": 1, "MONTH": 28, "YEAR": 365}
_INT64_LIMIT = 1 << 62


def partition_by(table: Table) -> str | None:
    """BigQuery has one level: the first on a date or timestamp, else the first on an integer."""
    return next((clause for _, clause in _choices(table)), None)


def partition_column(table: Table) -> Column | None:
    return next((column for column, _ in _choices(table)), None)


def cluster_by(table: Table) -> list[str]:
    names = table.primary_index.columns if table.primary_index else ()
    columns = filter(None, map(table.schema.find, names))
    allowed = [identifier(c.name) for c in columns if c.type.bigquery_name in _CLUSTER_TYPES]
    return allowed[:MAX_CLUSTER_COLUMNS]


def _choices(table: Table) -> Iterator[tuple[Column, str]]:
    found = [(level, level.column) for level in levels(table) if level.column]
    for level, column in found:
        if column.type.kind in (TypeKind.DATE, TypeKind.TIMESTAMP):
            yield column, _time_units(level, column)
    for level, column in found:
        if column.type.is_integer and (clause := _integer_ranges(level, column)):
            yield column, clause


def _time_units(level: Level, column: Column) -> str:
    """The finest unit that is no finer than Teradata's and that one job can still fill."""
    days = [day for day in map(_day, level.bounds) if day]
    span = (max(days) - min(days)).days + 1 if len(days) > 1 else None
    wanted = next((unit for unit in ("YEAR", "MONTH") if unit in level.step.upper()), "DAY")
    fitting = (
        u for u, n in _DAYS.items() if n >= _DAYS[wanted] and (span or 0) <= n * MAX_PARTITIONS
    )
    unit = "MONTH" if span is None and wanted == "DAY" else next(fitting, "YEAR")
    name, type_name = identifier(column.name), column.type.bigquery_name
    return name if (type_name, unit) == ("DATE", "DAY") else f"{type_name}_TRUNC({name}, {unit})"


def _day(bound: str) -> dt.date | None:
    with suppress(ValueError):
        return dt.date.fromisoformat(bound.partition("'")[2][:10])
    return None


def _integer_ranges(level: Level, column: Column) -> str | None:
    bounds = [int(bound) for bound in level.bounds if bound.removeprefix("-").isdecimal()]
    if len(bounds) < 2 or max(map(abs, bounds)) > _INT64_LIMIT:
        return None
    start, end = min(bounds), max(bounds) + 1
    each = level.step.strip("'")
    step = int(each) if each.isdecimal() else (end - start) // len(bounds)
    step = max(step, -((start - end) // MAX_PARTITIONS))
    return f"RANGE_BUCKET({identifier(column.name)}, GENERATE_ARRAY({start}, {end}, {step}))"


def refusal(level: Level) -> str | None:
    """Teradata SQL for the rows that the level refuses. None if it takes them all."""
    if level.takes_others and level.takes_null:
        return None
    if level.conditions:
        # CASE_N stops at the first condition that is not false.
        branches = (
            f"WHEN {condition} THEN 1 WHEN ({condition}) IS NULL THEN {level.takes_null:d}"
            for condition in level.conditions
        )
        return f"CASE {' '.join(branches)} ELSE {level.takes_others:d} END = 0"
    if not level.spans:
        return None
    may_be_null = level.column is None or level.column.nullable
    tests = [f"{level.expression} IS NULL"] * (may_be_null and not level.takes_null)
    tests += [f"NOT ({within(level.expression, level.spans)})"] * (not level.takes_others)
    return " OR ".join(tests) or None


def can_test(level: Level, table: Table, translator: Translator) -> bool:
    """Teradata fixes a bound such as CURRENT_DATE on the day of the DDL, which is not known."""
    test = refusal(level)
    if test is None or "${" in test or "CURRENT_" in test.upper():
        return False
    with suppress(UntranslatableError):
        translator.condition(parse_stored(test), translator.row_scope(table.schema))
        bounds = (translator.value(parse_stored(b)) for b in level.bounds if b != "*")
        return all(bound.constant is not None for bound in bounds)
    return False


def within(expression: str, spans: Iterable[Span]) -> str:
    def test(low: str, high: str) -> str:
        if "*" not in (low, high):
            return f"{expression} BETWEEN {low} AND {high}"
        if low == high:
            return f"{expression} IS NOT NULL"
        return f"{expression} <= {high}" if low == "*" else f"{expression} >= {low}"

    return " OR ".join(test(*span) for span in spans)
