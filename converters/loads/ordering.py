"""Which of a load's records can affect one another, and so must apply in input order."""

from __future__ import annotations

from collections.abc import Iterable

from converters.loads.operations import Change, LoadTarget, Operation, names_in
from converters.sql.keys import comparison_key
from converters.sql.values import column_value
from converters.statements.converted import StatementKind
from lz_core.schema import Column


def ordering_key(target: LoadTarget) -> tuple[Column, ...]:
    """The columns by which every statement stays among rows of one value. There may be none."""
    names = set(target.table.schema.names)
    changes = [change for operation in target.operations for change in operation.changes]
    for change in changes:
        if change.kind is not StatementKind.INSERT:
            names = (names & change.keys.keys()) - change.values.keys()
    for rule in target.unique_rules:
        if any(names_in(rule) & change.values.keys() for change in changes):
            names &= names_in(rule)
    for operation in target.operations:
        if insert := operation.otherwise:
            keys = operation.change.keys
            names = {name for name in names if insert.values[name].sql == keys[name].sql}
    return tuple(column for column in target.columns if column.name in names)


def key_text(values: Iterable[tuple[Column, str]]) -> str:
    """One text for a key's values, which is the same wherever Teradata finds them equal."""
    texts = []
    for column, sql in values:
        key = comparison_key(column_value(sql, column)).sql
        if not column.type.is_text:
            key = f"TO_HEX({key})" if column.type.is_bytes else f"CAST({key} AS STRING)"
        texts.append(f"COALESCE({key}, '')")
    return " || '|' || ".join(texts) or "''"


def running_columns(change: Change, target: LoadTarget) -> tuple[Column, ...]:
    """The columns that an UPDATE sets from their own earlier values, as in SET n = n + :x."""
    names = change.reads & change.values.keys()
    return tuple(column for column in target.columns if column.name in names)


def can_share_a_round(operation: Operation, target: LoadTarget) -> bool:
    """Whether successive records for one key can all be judged against the rows before them."""
    change = operation.change
    if change.kind is not StatementKind.UPDATE or change.tests & change.values.keys():
        return False
    if any(names_in(rule) & change.values.keys() for rule in target.unique_rules):
        return False
    return all(
        column.type.is_integer or column.type.bigquery_name == "NUMERIC"
        for column in running_columns(change, target)
    )
