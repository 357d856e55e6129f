"""Write a script's tests of its status values, and work out their answers where they are known."""

from __future__ import annotations

import operator

from converters.googlesql.protocol import Variable
from converters.job import Comparison, Condition, StatusValue

_COMPARE = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def variable_of(value: StatusValue) -> Variable:
    return Variable[value.name]


def condition_sql(condition: Condition) -> str:
    if isinstance(condition, Comparison):
        return f"{variable_of(condition.value)} {condition.operator} {condition.number}"
    if condition.operator == "NOT":
        return f"NOT ({condition_sql(condition.operands[0])})"
    operands = (
        condition_sql(each) if isinstance(each, Comparison) else f"({condition_sql(each)})"
        for each in condition.operands
    )
    return f" {condition.operator} ".join(operands)


def values_read(condition: Condition) -> set[StatusValue]:
    if isinstance(condition, Comparison):
        return {condition.value}
    return set().union(*map(values_read, condition.operands))


def answer(condition: Condition, value: StatusValue, number: int) -> bool | None:
    """Whether a simple test holds when `value` is `number`; None if that does not settle it."""
    if not isinstance(condition, Comparison) or condition.value is not value:
        return None
    if isinstance(condition.number, str):
        return None
    return bool(_COMPARE[condition.operator](number, condition.number))


def tests_for_failure(condition: Condition) -> bool:
    return (
        isinstance(condition, Comparison)
        and condition.value is StatusValue.ERRORCODE
        and (condition.operator, condition.number) in (("<>", 0), (">", 0), (">=", 1))
    )
