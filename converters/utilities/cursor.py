"""A cursor over the tokens of a load utility's command, and the errors that it raises."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NoReturn, TypeVar

from converters.findings import UntranslatableError
from converters.lexing.cursor import Cursor
from converters.lexing.tokens import Token, TokenKind, unset_variable
from converters.utilities.codes import UtilityCode

T = TypeVar("T")
MAX_NESTING = 50
_MAX_DIGITS = 18
_OPENERS, _CLOSERS = ("(", "CASE"), (")", "END")


def needs_value(variable: str, purpose: str, line: int) -> UntranslatableError:
    message = f"{purpose} decides how the job converts, so the variable {variable} needs a value"
    return UntranslatableError(UtilityCode.UTILITY_VARIABLE_NEEDED, message, line)


def require_value(text: str, purpose: str, line: int) -> None:
    if variable := unset_variable(text):
        raise needs_value(variable, purpose, line)


def invalid(message: str, line: int) -> UntranslatableError:
    return UntranslatableError(UtilityCode.UTILITY_SCRIPT_INVALID, message, line)


def unsupported(message: str, line: int) -> UntranslatableError:
    return UntranslatableError(UtilityCode.UTILITY_FEATURE_UNSUPPORTED, message, line)


def whole_number(text: str, purpose: str, line: int) -> int:
    require_value(text, purpose, line)
    digits = text.strip()
    if not (digits.isascii() and digits.isdigit() and len(digits) <= _MAX_DIGITS):
        raise invalid(f"{purpose} must be a whole number", line)
    return int(digits)


class UtilityCursor(Cursor):
    """A position in the tokens of a command."""

    def __init__(self, tokens: Sequence[Token], line: int) -> None:
        self.tokens = list(tokens)
        self._end = Token(TokenKind.END, "", tokens[-1].line if tokens else line)
        super().__init__([token.key for token in tokens])

    def token(self, ahead: int = 0) -> Token:
        index = self.position + ahead
        return self.tokens[index] if index < len(self.tokens) else self._end

    @property
    def line(self) -> int:
        return self.token().line

    def take(self) -> Token:
        token = self.token()
        if token.kind in (TokenKind.END, TokenKind.UNCLOSED):
            self.fail("more")
        self.advance()
        return token

    def expect_end(self) -> None:
        if not self.at_end:
            self.fail("the end of the command")

    def name(self, what: str) -> str:
        if self.token().kind not in (TokenKind.WORD, TokenKind.QUOTED):
            self.fail(what)
        return self.take().value

    def table(self) -> str:
        """A table's name as SQL writes it, with its database if one is given."""
        parts = []
        while True:
            parts.append(self.token().text)
            self.name("a table name")
            if self.at(".", "*") or not self.accept("."):
                return ".".join(parts)

    def integer(self, purpose: str) -> int:
        if self.at_end:
            self.fail(purpose)
        token = self.take()
        return whole_number(token.value, purpose, token.line)

    def string(self, what: str) -> str:
        if self.token().kind not in (TokenKind.STRING, TokenKind.QUOTED):
            self.fail(f"{what} in quotes")
        return self.take().value

    def item_list(self, item: Callable[[], T]) -> tuple[T, ...]:
        """A list in brackets, which may be empty."""
        self.expect("(")
        items = () if self.at(")") else tuple(self.separated(item))
        self.expect(")")
        return items

    def expression_tokens(self, *stops: str) -> tuple[Token, ...]:
        """The tokens before the first of `stops` that is outside brackets and CASE."""
        start, depth = self.position, 0
        while not self.at_end and not self.at(";"):
            key = self.word
            if depth == 0 and (key in _CLOSERS or self.at_phrase(*stops)):
                break
            depth += (key in _OPENERS) - (key in _CLOSERS)
            if depth > MAX_NESTING:
                message = f"an expression nests more than {MAX_NESTING} deep"
                raise UntranslatableError(UtilityCode.UTILITY_LIMIT_EXCEEDED, message, self.line)
            self.take()
        if depth or start == self.position:
            self.fail("`)` or `END`" if depth else "an expression")
        return tuple(self.tokens[start : self.position])

    def fail(self, expected: str) -> NoReturn:
        """A syntax error. It never quotes a name or a string: a typo can make one of a password."""
        token = self.token()
        if token.kind is TokenKind.UNCLOSED:
            what = "comment" if token.text == "/*" else "quotation"
            raise invalid(f"a {what} opens here and never closes", token.line)
        if variable := token.kind is TokenKind.WORD and unset_variable(token.text):
            raise needs_value(variable, "the text here", token.line)
        found = {
            TokenKind.END: "nothing more",
            TokenKind.SYMBOL: f"`{token.text}`",
            TokenKind.QUOTED: "a quoted name",
        }.get(token.kind, f"a {token.kind}")
        raise invalid(f"expected {expected}, but found {found}", token.line)

    def _shown(self, phrase: str) -> str:
        return f"`{phrase}`"
