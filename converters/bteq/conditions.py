"""The condition of an .IF or .ELSEIF."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from typing import Literal

from converters.findings import UntranslatableError
from converters.job import Combination, Comparison, Condition, StatusValue
from converters.lexing.commands import Command

MAX_TOKENS = 100

_TOKEN = re.compile(r"\$\{\w+\}|-?\d{1,18}\b|\w+|[<>!^~]?=|<>|\S")
_OPERATORS: dict[str, Literal["=", "<>", "<", "<=", ">", ">="]] = {
    **dict.fromkeys(("=", "EQ"), "="),
    **dict.fromkeys(("<>", "!=", "^=", "~=", "NE"), "<>"),
    **dict.fromkeys(("<", "LT"), "<"),
    **dict.fromkeys(("<=", "LE"), "<="),
    **dict.fromkeys((">", "GT"), ">"),
    **dict.fromkeys((">=", "GE"), ">="),
}


def status_value(word: str) -> StatusValue | None:
    return StatusValue.__members__.get(word.upper())


def number_or_variable(word: str) -> int | str | None:
    if re.fullmatch(r"\$\{\w+\}", word):
        return word
    return int(word) if re.fullmatch(r"-?\d{1,18}", word) else None


def read_condition(command: Command) -> Condition:
    return _ConditionParser(command).whole()


class _ConditionParser:
    def __init__(self, command: Command) -> None:
        self._command = command
        self._tokens = deque(_TOKEN.findall(command.arguments))

    def whole(self) -> Condition:
        if len(self._tokens) > MAX_TOKENS:
            raise self._command.invalid(f"a condition of at most {MAX_TOKENS} words")
        condition = self._any()
        if self._tokens:
            raise self._invalid()
        return condition

    def _any(self) -> Condition:
        return self._joined("OR", lambda: self._joined("AND", self._test))

    def _joined(self, word: Literal["AND", "OR"], operand: Callable[[], Condition]) -> Condition:
        operands = [operand()]
        while self._accept(word):
            operands.append(operand())
        return Combination(word, tuple(operands)) if operands[1:] else operands[0]

    def _test(self) -> Condition:
        if self._accept("NOT"):
            return Combination("NOT", (self._test(),))
        if self._accept("("):
            inner = self._any()
            if not self._accept(")"):
                raise self._invalid()
            return inner
        value = status_value(self._next())
        negated = self._accept("NOT")
        operator = _OPERATORS.get(self._next().upper())
        number = number_or_variable(self._next())
        if value is None or operator is None or number is None:
            raise self._invalid()
        comparison = Comparison(value, operator, number)
        return Combination("NOT", (comparison,)) if negated else comparison

    def _next(self) -> str:
        return self._tokens.popleft() if self._tokens else ""

    def _accept(self, word: str) -> bool:
        return bool(self._tokens and self._tokens[0].upper() == word and self._next())

    def _invalid(self) -> UntranslatableError:
        return self._command.invalid(
            "a test of ERRORCODE, ERRORLEVEL, ACTIVITYCOUNT or SYSTEMRETURNCODE against a number,"
            f" then THEN; found {self._command.arguments!r}"
        )
