"""Lay out the GoogleSQL of a load, and the checks that every stored row must pass."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from converters.loads.operations import INPUT, NEW_ROW, ColumnValue, LoadTarget, Records
from converters.loads.record_errors import NULL_IN_NOT_NULL
from converters.loads.script import RECORD
from converters.sql.googlesql import LINE_WIDTH, indent, quoted
from converters.statements.rules import window_key
from lz_core.names import string_literal
from lz_core.schema import Column

LOOP_RECORD = "lz_field"
NO_ERROR = "CAST(NULL AS STRING)"


def select(items: Iterable[str], source: str, conditions: Iterable[str | None] = ()) -> str:
    text = "SELECT\n" + indent(",\n".join(items)) + f"\nFROM {source}"
    where = "\n  AND ".join(condition for condition in conditions if condition)
    return f"{text}\nWHERE {where}" if where else text


def union(queries: Iterable[str]) -> str:
    return "\nUNION ALL\n".join(queries)


def bracketed(query: str) -> str:
    return f"(\n{indent(query)}\n)"


def with_queries(named: Mapping[str, str], query: str) -> str:
    steps = ",\n".join(f"{name} AS {bracketed(body)}" for name, body in named.items())
    return f"WITH {steps}\n{query}"


def temporary_table(name: str, query: str, comment: str) -> str:
    return f"-- {comment}\nCREATE OR REPLACE TEMP TABLE {name} AS\n{query}"


def case(branches: Sequence[tuple[str, str]], otherwise: str | None = None) -> str:
    if not branches:
        return otherwise or NO_ERROR
    lines = [f"WHEN {condition} THEN {value}" for condition, value in branches]
    ending = [f"ELSE {otherwise}"] if otherwise else []
    return "CASE\n" + indent("\n".join(lines + ending)) + "\nEND"


def first_of(errors: Sequence[str]) -> str:
    if len(errors) < 2:
        return errors[0] if errors else NO_ERROR
    return "COALESCE" + bracketed(",\n".join(errors))


def column_list(columns: Iterable[Column], alias: str | None = None) -> str:
    return wrapped([f"{alias}.{quoted(c.name)}" if alias else quoted(c.name) for c in columns])


def wrapped(items: Sequence[str]) -> str:
    """A list, with as many items on each line as fit."""
    lines = [""]
    for item in items:
        if lines[-1] and len(lines[-1]) + len(item) > LINE_WIDTH:
            lines.append("")
        lines[-1] += f"{item}, "
    return "\n".join(line.rstrip() for line in lines).removesuffix(",")


def block(statements: Iterable[str], opening: str = "BEGIN", closing: str = "END") -> str:
    return f"{opening}\n" + indent(";\n".join(statements)) + f";\n{closing}"


def for_each_record(table: str, statements: Iterable[str]) -> str:
    records = f"SELECT * FROM {table} AS {INPUT} ORDER BY {RECORD}"
    return block(statements, f"FOR {LOOP_RECORD} IN ({records}) DO", "END FOR")


def error_text(code: int, field: str | None = None) -> str:
    """The column lz_error holds Teradata's code, and after a blank the field at fault."""
    return string_literal(f"{code} {field}" if field else str(code))


def failure_text(failure: str, field: str | None = None) -> str:
    code = f"CAST({failure} AS STRING)"
    return f"{code} || {string_literal(' ' + field)}" if field else code


def conversion_errors(values: Iterable[ColumnValue], records: Records | None = None) -> list[str]:
    errors = [failure_text(each.failure, each.column.name) for each in values if each.failure]
    return [f"{INPUT}.lz_error", *errors] if records and records.can_fail else errors


def constraint_error(target: LoadTarget) -> str:
    """The error of NEW_ROW: its conversion's, or else that of the first rule that it breaks."""
    branches = [
        (f"{NEW_ROW}.{quoted(column.name)} IS NULL", error_text(NULL_IN_NOT_NULL, column.name))
        for column in target.columns
        if not column.nullable
    ]
    branches += [(rule.broken, error_text(rule.code)) for rule in target.row_rules]
    return case([("lz_error IS NOT NULL", "lz_error"), *branches]) if branches else "lz_error"


def compared(columns: Iterable[Column], alias: str) -> str:
    """The columns as Teradata compares them, in a form that PARTITION BY takes."""
    keys = [window_key(column, alias) for column in columns]
    return ", ".join(keys) if len(keys) < 4 else "\n" + indent(wrapped(keys)) + "\n"


def store_rows(target: LoadTarget, source: str) -> str:
    columns = indent(column_list(target.columns))
    return f"INSERT INTO {target.name} (\n{columns}\n)\nSELECT\n{columns}\nFROM {source}"
