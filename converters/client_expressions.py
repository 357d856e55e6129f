"""The expressions that BTEQ and the load utilities work out themselves, in .IF and .SET."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal

from sqlglot import exp

from converters.findings import UntranslatableError
from converters.job import Combination, Comparison, Condition, StatusValue
from converters.lexing.tokens import Comparator
from converters.sql.grammar import nodes
from converters.sql.grammar.parser import parse_expression
from lz_core.names import PLACEHOLDER

Constant = bool | int | Decimal | str
_Logic = Literal["AND", "OR", "NOT"]

_TESTS: dict[Comparator, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC: dict[str, Callable[[Decimal, Decimal], Decimal]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "MOD": operator.mod,
}
_LARGEST = 10**18


@dataclass(frozen=True, slots=True)
class ConditionReader:
    """The reader of one client's .IF."""

    statuses: Mapping[str, StatusValue]  # by the client's upper-case names for them
    computes: bool  # otherwise a status can only be compared with one number

    def read(self, text: str, refusal: UntranslatableError) -> bool | Condition:
        """The answer, or the test to make at run time if it depends on a status."""
        with _refused_as(refusal):
            return self._condition(parse_expression(text))

    def _condition(self, node: exp.Expr) -> bool | Condition:
        if self.computes and not node.find(exp.Column):
            return bool(_value(node))
        word: Any = node.args.get("operator")
        match node:
            case exp.Paren():
                return self._condition(node.this)
            case exp.Not():
                return _combine("NOT", [self._condition(node.this)])
            case nodes.Operation() if word in ("AND", "OR"):
                return _combine(word, [self._condition(each) for each in _chain(node)])
            case nodes.Comparison() if word in _TESTS and isinstance(node.this, exp.Column):
                if node.this.table or (node.args.get("quantifier") and not self.computes):
                    raise ValueError
                status = self.statuses[node.this.name.upper()]
                tests = [Comparison(status, word, self._number(each)) for each in _members(node)]
                return _combine("AND" if node.args.get("quantifier") == "ALL" else "OR", tests)
        raise ValueError

    def _number(self, node: exp.Expr) -> int | str:
        if isinstance(node, exp.Column) and PLACEHOLDER.fullmatch(node.name):
            return node.name
        digits = node.this if isinstance(node, exp.Neg) else node
        number = Decimal(_value(node))
        if not (self.computes or digits.is_int) or abs(number) >= _LARGEST or number % 1:
            raise ValueError
        return int(number)


def evaluate(text: str, refusal: UntranslatableError) -> Constant:
    with _refused_as(refusal):
        return _value(parse_expression(text))


@contextmanager
def _refused_as(refusal: UntranslatableError) -> Iterator[None]:
    try:
        yield
    except (UntranslatableError, ArithmeticError, LookupError, ValueError, RecursionError):
        raise refusal from None


def _chain(node: exp.Expr) -> list[exp.Expr]:
    """The operands of `a AND b AND c`, which the parser nests to the left."""
    word, operands = node.args["operator"], []
    while isinstance(node, nodes.Operation) and node.args["operator"] == word:
        operands.append(node.expression)
        node = node.this
    return [node, *reversed(operands)]


def _members(comparison: exp.Expr) -> list[exp.Expr]:
    if not comparison.expressions:
        raise ValueError  # a subquery
    return comparison.expressions


def _combine(word: _Logic, operands: Sequence[bool | Condition]) -> bool | Condition:
    tests = tuple(operand for operand in operands if not isinstance(operand, bool))
    if word == "NOT":
        return Combination(word, tests) if tests else not operands[0]
    settling = word == "OR"
    if settling in operands or not tests:
        return settling if settling in operands else not settling
    return tests[0] if len(tests) == 1 else Combination(word, tests)


def _value(node: exp.Expr) -> Constant:
    word = node.text("operator") if isinstance(node, nodes.Operation) else ""
    match node:
        case exp.Literal():
            if node.is_string:
                return node.name
            return int(node.name) if node.name.isdigit() else Decimal(node.name)
        case exp.Paren():
            return _value(node.this)
        case exp.Neg():
            return _calculate("-", 0, _value(node.this))
        case exp.Not():
            return not _value(node.this)
        case exp.Between():
            low, high = node.args["low"], node.args["high"]
            is_within = _compare(node.this, ">=", low) and _compare(node.this, "<=", high)
            return is_within != bool(node.args["negate"])
        case nodes.Comparison():
            tests = (_compare(node.this, node.args["operator"], each) for each in _members(node))
            return all(tests) if node.args.get("quantifier") == "ALL" else any(tests)
        case nodes.Operation() if word in ("AND", "OR"):
            return (all if word == "AND" else any)(map(_value, _chain(node)))
        case nodes.Operation() if word == "||":
            return "".join(str(_value(each)) for each in _chain(node))
        case nodes.Operation():
            return _calculate(word, _value(node.this), _value(node.expression))
    raise ValueError


def _compare(left_node: exp.Expr, comparator: Comparator, right_node: exp.Expr) -> bool:
    left, right = _value(left_node), _value(right_node)
    if isinstance(left, str) and isinstance(right, str):
        width = max(len(left), len(right))
        return _TESTS[comparator](left.ljust(width), right.ljust(width))
    return _TESTS[comparator](Decimal(left), Decimal(right))


def _calculate(symbol: str, left: Constant, right: Constant) -> int | Decimal:
    result = _ARITHMETIC[symbol](Decimal(left), Decimal(right))
    if abs(result) >= _LARGEST:
        raise OverflowError
    return int(result) if isinstance(left, int) and isinstance(right, int) else result
