"""Work out the expressions of .SET and .IF, which the utility evaluates itself."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, Literal, TypeVar

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from converters.job import Combination, Comparison, Condition, StatusValue
from converters.lexing.tokens import Token, TokenKind, quote_string
from converters.utilities.cursor import invalid

T = TypeVar("T")
Constant = bool | int | Decimal | str
Symbol = Literal["=", "<>", "<", "<=", ">", ">="]
STATUS_VARIABLES = {
    "SYSRC": StatusValue.ERRORCODE,
    "SYSRCDCNT": StatusValue.RECORDS_READ,
    "SYSRJCTCNT": StatusValue.RECORDS_REJECTED,
    "SYSINSCNT": StatusValue.ROWS_INSERTED,
    "SYSUPDCNT": StatusValue.ROWS_UPDATED,
    "SYSDELCNT": StatusValue.ROWS_DELETED,
    "SYSETCNT": StatusValue.FIRST_ERRORS,
    "SYSUVCNT": StatusValue.SECOND_ERRORS,
}
_SYMBOLS: dict[type, Symbol] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
WORD_OPERATORS = {"EQ": "=", "NE": "<>", "^=": "<>", "LT": "<", "LE": "<=", "GT": ">", "GE": ">="}
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_ARITHMETIC: dict[type, Callable[[Decimal, Decimal], Decimal]] = {
    exp.Add: operator.add,
    exp.Sub: operator.sub,
    exp.Mul: operator.mul,
    exp.Div: operator.truediv,
    exp.Mod: operator.mod,
}
_LARGEST = 10**18


def _spelling(token: Token) -> str:
    return quote_string(token.value) if token.kind is TokenKind.QUOTED else token.text


def evaluate(tokens: Sequence[Token], line: int) -> Constant:
    return _parsed(tokens, line, _value)


def decide(tokens: Sequence[Token], line: int) -> bool | Condition:
    """An .IF's answer, or the test to make at run time if it depends on a status."""
    return _parsed(tokens, line, _condition)


def _parsed(tokens: Sequence[Token], line: int, meaning: Callable[[object], T]) -> T:
    text = " ".join(WORD_OPERATORS.get(t.key, _spelling(t)) for t in tokens if t.key != "&")
    try:
        tree = sqlglot.Dialect.get_or_raise("teradata").parse_into(exp.Condition, text)
        return meaning(tree[0])
    except (SqlglotError, ArithmeticError, LookupError, ValueError, RecursionError):
        message = "only numbers and strings with arithmetic, ||, comparisons and logic work here"
        raise invalid(message, line) from None


def _condition(node: object) -> bool | Condition:
    if not (isinstance(node, exp.Expr) and node.find(exp.Column)):
        return bool(_value(node))
    match node:
        case exp.Paren():
            return _condition(node.this)
        case exp.Not():
            return _combine("NOT", [_condition(node.this)])
        case exp.And() | exp.Or():
            operands = [_condition(node.this), _condition(node.expression)]
            return _combine("AND" if isinstance(node, exp.And) else "OR", operands)
        case exp.In():
            return _combine("OR", [_status(node.this, "=", item) for item in node.expressions])
    return _status(node.this, _SYMBOLS[type(node)], node.expression)


def _status(name: exp.Expr, symbol: Symbol, other: exp.Expr) -> Comparison:
    return Comparison(STATUS_VARIABLES[name.name.upper()], symbol, int(_value(other)))


def _combine(
    word: Literal["AND", "OR", "NOT"], operands: Sequence[bool | Condition]
) -> bool | Condition:
    tests = tuple(operand for operand in operands if not isinstance(operand, bool))
    if word == "NOT":
        return Combination(word, tests) if tests else not operands[0]
    settling = word == "OR"
    if settling in operands or not tests:
        return settling if settling in operands else not settling
    return tests[0] if len(tests) == 1 else Combination(word, tests)


def _value(node: object) -> Constant:
    match node:
        case exp.Literal():
            if node.is_string:
                return node.name
            return int(node.name) if node.name.isdigit() else Decimal(node.name)
        case exp.Paren():
            return _value(node.this)
        case exp.Neg():
            return _calculate(exp.Sub, 0, _value(node.this))
        case exp.Not():
            return not _value(node.this)
        case exp.And():
            return bool(_value(node.this) and _value(node.expression))
        case exp.Or():
            return bool(_value(node.this) or _value(node.expression))
        case exp.DPipe():
            return f"{_value(node.this)}{_value(node.expression)}"
        case exp.In():
            return any(_compare(exp.EQ, node.this, item) for item in node.expressions)
        case exp.Between():
            low, high = node.args["low"], node.args["high"]
            return _compare(exp.GTE, node.this, low) and _compare(exp.LTE, node.this, high)
        case exp.Binary() if type(node) in _COMPARISONS:
            return _compare(type(node), node.this, node.expression)
        case exp.Binary() if type(node) in _ARITHMETIC:
            return _calculate(type(node), _value(node.this), _value(node.expression))
    raise ValueError


def _compare(comparison: type, left_node: object, right_node: object) -> bool:
    left, right = _value(left_node), _value(right_node)
    if isinstance(left, str) and isinstance(right, str):
        width = max(len(left), len(right))
        return _COMPARISONS[comparison](left.ljust(width), right.ljust(width))
    return _COMPARISONS[comparison](Decimal(left), Decimal(right))


def _calculate(operation: type, left: Constant, right: Constant) -> int | Decimal:
    result = _ARITHMETIC[operation](Decimal(left), Decimal(right))
    if abs(result) >= _LARGEST:
        raise OverflowError
    return int(result) if isinstance(left, int) and isinstance(right, int) else result
