"""A position in a list of tokens, with the steps that recursive-descent parsers take."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from converters.findings import UntranslatableError
from converters.lexing.tokens import Token, TokenKind, unset_variable
from converters.utilities.codes import UtilityCode

T = TypeVar("T")
MAX_NESTING = 50
_MAX_DIGITS = 18
_OPENERS, _CLOSERS = ("(", "CASE"), (")", "END")


def needs_value(variable: str, purpose: str, line: int) -> UntranslatableError:
    message = f"{purpose} decides how the job converts, so the variable {variable} needs a value"
    return UntranslatableError(UtilityCode.UTILITY_VARIABLE_NEEDED, message, line)


def invalid(message: str, line: int) -> UntranslatableError:
    return UntranslatableError(UtilityCode.UTILITY_SCRIPT_INVALID, message, line)


def unsupported(message: str, line: int) -> UntranslatableError:
    return UntranslatableError(UtilityCode.UTILITY_FEATURE_UNSUPPORTED, message, line)


def whole_number(text: str, purpose: str, line: int) -> int:
    if variable := unset_variable(text):
        raise needs_value(variable, purpose, line)
    digits = text.strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) <= _MAX_DIGITS):
        raise invalid(f"{purpose} must be a whole number", line)
    return int(digits)


class Cursor:
    def __init__(self, tokens: Sequence[Token], line: int) -> None:
        self.tokens = list(tokens)
        self.index = 0
        self._end = Token(TokenKind.END, "", tokens[-1].line if tokens else line)

    def peek(self, ahead: int = 0) -> Token:
        index = self.index + ahead
        return self.tokens[index] if index < len(self.tokens) else self._end

    @property
    def line(self) -> int:
        return self.peek().line

    @property
    def done(self) -> bool:
        return self.index >= len(self.tokens)

    def take(self) -> Token:
        token = self.peek()
        if token.kind in (TokenKind.END, TokenKind.UNCLOSED):
            raise self.error("more")
        self.index += 1
        return token

    def at(self, phrase: str) -> bool:
        """Whether the blank-separated keywords and symbols of `phrase` come next."""
        return all(self.peek(n).key == word for n, word in enumerate(phrase.split()))

    def accept(self, *phrases: str) -> str | None:
        """Step over the first of `phrases` that comes next, and return it."""
        for phrase in phrases:
            if self.at(phrase):
                self.index += len(phrase.split())
                return phrase
        return None

    def expect(self, *phrases: str) -> str:
        if found := self.accept(*phrases):
            return found
        raise self.error(" or ".join(f"`{phrase}`" for phrase in phrases))

    def expect_end(self) -> None:
        if not self.done:
            raise self.error("the end of the command")

    def name(self, what: str) -> str:
        if self.peek().kind not in (TokenKind.WORD, TokenKind.QUOTED):
            raise self.error(what)
        return self.take().value

    def table(self) -> str:
        """A table's name as SQL writes it, with its database if one is given."""
        parts = []
        while True:
            parts.append(self.peek().text)
            self.name("a table name")
            if self.at(". *") or not self.accept("."):
                return ".".join(parts)

    def integer(self, purpose: str) -> int:
        if self.done:
            raise self.error(purpose)
        token = self.take()
        return whole_number(token.value, purpose, token.line)

    def string(self, what: str) -> str:
        if self.peek().kind not in (TokenKind.STRING, TokenKind.QUOTED):
            raise self.error(f"{what} in quotes")
        return self.take().value

    def separated(self, item: Callable[[], T]) -> tuple[T, ...]:
        items = [item()]
        while self.accept(","):
            items.append(item())
        return tuple(items)

    def bracketed(self, item: Callable[[], T]) -> tuple[T, ...]:
        self.expect("(")
        items = () if self.at(")") else self.separated(item)
        self.expect(")")
        return items

    def expression(self, *stops: str) -> tuple[Token, ...]:
        """The tokens before the first of `stops` that is outside brackets and CASE."""
        start, depth = self.index, 0
        while not self.done and not self.at(";"):
            key = self.peek().key
            if depth == 0 and (key in _CLOSERS or any(map(self.at, stops))):
                break
            depth += (key in _OPENERS) - (key in _CLOSERS)
            if depth > MAX_NESTING:
                message = f"an expression nests more than {MAX_NESTING} deep"
                raise UntranslatableError(UtilityCode.UTILITY_LIMIT_EXCEEDED, message, self.line)
            self.take()
        if depth or start == self.index:
            raise self.error("`)` or `END`" if depth else "an expression")
        return tuple(self.tokens[start : self.index])

    def error(self, expected: str) -> UntranslatableError:
        """A syntax error. It never quotes a name or a string: a typo can make one of a password."""
        token = self.peek()
        if token.kind is TokenKind.UNCLOSED:
            what = "comment" if token.text == "/*" else "quotation"
            return invalid(f"a {what} opens here and never closes", token.line)
        if variable := token.kind is TokenKind.WORD and unset_variable(token.text):
            return needs_value(variable, "the text here", token.line)
        found = {
            TokenKind.END: "nothing more",
            TokenKind.SYMBOL: f"`{token.text}`",
            TokenKind.QUOTED: "a quoted name",
        }.get(token.kind, f"a {token.kind}")
        return invalid(f"expected {expected}, but found {found}", token.line)
