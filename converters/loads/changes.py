"""The rows that each statement would write or delete, for the steps that are due in a round."""

from __future__ import annotations

from converters.googlesql.layout import select, subquery, union_all
from converters.loads import clauses
from converters.loads.operations import INPUT, STORED, Change, LoadTarget, Operation
from converters.loads.ordering import can_share_a_round, running_columns
from converters.loads.script import RECORD
from converters.sql.googlesql import quoted
from converters.statements.converted import StatementKind
from lz_core.schema import Column

_SIGNS = {StatementKind.INSERT: 1, StatementKind.UPDATE: 0, StatementKind.DELETE: -1}


def guesses(operation: Operation, target: LoadTarget) -> tuple[Column, ...]:
    """The columns whose running values are guessed, so that one key's records share a round."""
    if not can_share_a_round(operation, target):
        return ()
    return running_columns(operation.change, target)


def change_queries(target: LoadTarget) -> dict[str, str]:
    """Named queries, the last of which is `changes`."""
    named: dict[str, str] = {}
    names = []
    for operation in target.operations:
        name = f"{operation.change.kind}_{operation.number}"
        if guessed := guesses(operation, target):
            named[f"guess_{operation.number}"] = _guess(operation, guessed, target)
        named[name] = _changed_rows(operation, operation.change, target)
        names.append(name)
        if operation.otherwise:
            missed = f"step.lz_turn NOT IN (SELECT lz_turn FROM {name})"
            names.append(f"else_insert_{operation.number}")
            named[names[-1]] = _changed_rows(operation, operation.otherwise, target, missed)
    named["changes"] = union_all(f"SELECT * FROM {name}" for name in names)
    return named


def _steps(operation: Operation) -> str:
    records = f"{operation.records.table} AS {INPUT}"
    return f"due AS step\nJOIN {records} ON {INPUT}.{RECORD} = step.{RECORD}"


def _matches(target: LoadTarget) -> str:
    rows = f"{target.work_table('work')} AS {STORED}"
    return f"\nJOIN {rows} ON {STORED}.lz_key = step.lz_key"


def _conditions(operation: Operation, change: Change) -> list[str]:
    conditions = list(change.conditions)
    if change.condition_failures:
        failed = (f"{failure} IS NOT NULL" for failure in change.condition_failures)
        conditions = [f"({' OR '.join([' AND '.join(conditions), *failed])})"]
    return [f"step.lz_statement = {operation.number}", "step.lz_error IS NULL", *conditions]


def _changed_rows(
    operation: Operation, change: Change, target: LoadTarget, also: str | None = None
) -> str:
    is_insert = change.kind is StatementKind.INSERT
    guessed = () if is_insert else guesses(operation, target)
    source = _steps(operation)
    if guessed:
        guess = f"guess_{operation.number} AS {STORED}"
        source += f"\nJOIN {guess} ON {STORED}.lz_turn = step.lz_turn"
    elif not is_insert:
        source += _matches(target)
    errors = [clauses.failure_text(failure) for failure in change.condition_failures]
    errors += clauses.conversion_errors(change.values.values())
    items = [
        "step.lz_turn",
        "-step.lz_turn AS lz_row" if is_insert else f"{STORED}.lz_row",
        f"{_SIGNS[change.kind]} AS lz_sign",
        *(_new_value(column, change) for column in target.columns),
        f"{clauses.first_of(errors)} AS lz_error",
    ]
    if any(guesses(each, target) for each in target.operations):
        items += _guess_checks(change, guessed)
    return select(items, source, [*_conditions(operation, change), also])


def _new_value(column: Column, change: Change) -> str:
    name = quoted(column.name)
    value = change.values.get(column.name)
    return f"{value.sql} AS {name}" if value else f"{STORED}.{name}"


def _guess(operation: Operation, columns: tuple[Column, ...], target: LoadTarget) -> str:
    """Each record's row as the records before it would leave it, if each just adds an amount."""
    change = operation.change
    amounts, running = [], []
    so_far = "PARTITION BY lz_row ORDER BY lz_turn"
    for number, column in enumerate(columns, start=1):
        name = quoted(column.name)
        amount = f"CAST({change.values[column.name].sql} AS NUMERIC) - {STORED}.{name}"
        amounts.append(f"COALESCE({amount}, 0) AS lz_amount_{number}")
        total = f"{name} + SUM(lz_amount_{number}) OVER ({so_far}) - lz_amount_{number}"
        running.append(f"SAFE_CAST({total} AS {column.type.bigquery_name}) AS {name}")
    rows = select(
        ["step.lz_turn", f"{STORED}.*", *amounts],
        _steps(operation) + _matches(target),
        _conditions(operation, change),
    )
    others = f"* EXCEPT ({clauses.column_list(columns)})"
    return select([others, *running], subquery(rows))


def _guess_checks(change: Change, columns: tuple[Column, ...]) -> list[str]:
    """Whether later records' guesses are wrong if this one applies, and if it fails."""
    misled, moved = [], []
    for number, column in enumerate(columns, start=1):
        amount = f"{STORED}.lz_amount_{number}"
        guess = f"{STORED}.{quoted(column.name)} + {amount}"
        misled.append(f"({change.values[column.name].sql}) IS DISTINCT FROM {guess}")
        moved.append(f"{amount} <> 0")
    return [
        f"({' OR '.join(misled) or 'FALSE'}) AS lz_misleads",
        f"({' OR '.join(moved) or 'FALSE'}) AS lz_failure_misleads",
    ]
