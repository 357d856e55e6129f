"""The lexer of Teradata SQL, and a cursor over its tokens."""

from __future__ import annotations

from typing import ClassVar, NoReturn, TypeVar

from sqlglot import Tokenizer, exp
from sqlglot.dialects.teradata import Teradata
from sqlglot.errors import TokenError
from sqlglot.tokenizer_core import Token, TokenType

from converters.findings import UntranslatableError, no_translation
from converters.lexing.cursor import Cursor
from converters.lexing.tokens import LONG_SYMBOLS
from converters.sql.codes import SqlCode

Node = TypeVar("Node", bound=exp.Expr)

MAX_NESTING = 64
_QUOTED = frozenset(
    {TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.IDENTIFIER, TokenType.NUMBER}
)
_RESERVED_WORDS = """
    ALL AND ANY AS ASC BETWEEN BY CASE CROSS DESC DISTINCT ELSE END EQ EXCEPT EXISTS EXPAND FOR FROM
    FULL GE GROUP GT HAVING IN INNER INS INSERT INTERSECT INTO IS JOIN LE LEFT LIKE LOCK LOCKING LT
    MINUS MOD NE NOT NULL ON OR ORDER OUTER OVER OVERLAPS QUALIFY RIGHT SAMPLE SEL SELECT SET SOME
    THEN UNION USING VALUES WHEN WHERE WITH
"""
RESERVED = frozenset(_RESERVED_WORDS.split())


class TeradataTokenizer(Tokenizer):
    """A tokenizer in which no word is a keyword, and `$`, `#` and `${X}` can be part of one."""

    KEYWORDS: ClassVar = dict.fromkeys(LONG_SYMBOLS, TokenType.OPERATOR)
    SINGLE_TOKENS: ClassVar = {
        **{text: kind for text, kind in Tokenizer.SINGLE_TOKENS.items() if text not in "#{}"},
        **dict.fromkeys("¬¦", TokenType.UNKNOWN),
    }
    COMMANDS: ClassVar = set()
    NESTED_COMMENTS = False


_DIALECT = Teradata()
_NO_TOKEN = Token(TokenType.UNKNOWN, "")


class SqlCursor(Cursor):
    """A position in one SQL statement."""

    def __init__(self, text: str, line: int = 1) -> None:
        self.sql = text
        self._first_line = line
        self._tokens = _tokenize(text, line)
        self._commented = any(token.comments for token in self._tokens)
        self._depth = 0
        super().__init__(["" if t.token_type in _QUOTED else t.text.upper() for t in self._tokens])

    def token(self, ahead: int = 0) -> Token:
        index = self.position + ahead
        return self._tokens[index] if 0 <= index < len(self._tokens) else _NO_TOKEN

    @property
    def line(self) -> int:
        if not self._tokens:
            return self._first_line
        return self._first_line + self._tokens[min(self.position, len(self._tokens) - 1)].line - 1

    @property
    def at_string(self) -> bool:
        return self.token().token_type in (TokenType.STRING, TokenType.NATIONAL_STRING)

    @property
    def at_number(self) -> bool:
        return self.token().token_type is TokenType.NUMBER

    @property
    def at_name(self) -> bool:
        kind = self.token().token_type
        return kind is TokenType.IDENTIFIER or (kind is TokenType.VAR and self.word not in RESERVED)

    @property
    def touches_previous(self) -> bool:
        return not self.at_end and self.token(-1).end + 1 == self.token().start

    def finish(self) -> None:
        self.accept(";")
        if not self.at_end:
            self.fail("the end of the statement")

    def fail(self, expected: str) -> NoReturn:
        # A string may be a password, so it is never quoted back.
        found = "a string" if self.at_string else repr(self.token().text[:40])
        message = f"expected {expected}, found {'the end' if self.at_end else found}"
        raise UntranslatableError(SqlCode.SQL_SYNTAX, message, self.line)

    def unsupported(self, what: str) -> NoReturn:
        raise no_translation(SqlCode.UNSUPPORTED_QUERY, what, self.line)

    def name(self) -> str:
        """A name where only a name can stand, so a reserved word is taken as one."""
        if self.token().token_type not in (TokenType.VAR, TokenType.IDENTIFIER):
            self.fail("a name")
        return self._take()

    def string(self) -> str:
        if not self.at_string:
            self.fail("a string")
        text = self._take()
        while self.at_string:
            text += self._take()
        return text

    def number(self) -> str:
        if not self.at_number:
            self.fail("a number")
        digits = self._take()
        if self.touches_previous and self.word.startswith("${"):  # it is no alias in `1.${N}`
            self.fail("a value for the variable that is part of this number")
        return digits

    def integer(self) -> int:
        sign = self.accept_any(("-", "+")) or ""
        digits = self.token().text
        if not (self.at_number and digits.isdigit() and len(digits) <= 38):
            self.fail("a whole number")
        return int(sign + self._take())

    def text_since(self, position: int) -> str:
        if position >= self.position:
            return ""
        return self.sql[self._tokens[position].start : self.token(-1).end + 1]

    def remaining_comments(self) -> list[str]:
        return self._take_comments(0, len(self._tokens))

    def _claim_comments(self, node: Node, start: int) -> Node:
        """Give `node` the comments on its tokens, and one that trails the comma after it."""
        if self._commented:
            comments = self._take_comments(start, self.position + (self.word == ","))
            node.comments = [*comments, *(node.comments or ())] or None
        return node

    def _take_comments(self, start: int, end: int) -> list[str]:
        comments: list[str] = []
        for token in self._tokens[start:end]:
            if token.comments:
                comments += token.comments
                token.comments = []
        return comments

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            message = f"the statement nests more than {MAX_NESTING} levels deep"
            raise UntranslatableError(SqlCode.NESTING_LIMIT, message, self.line)

    def _take(self) -> str:
        text = self.token().text
        self.advance()
        return text


def _tokenize(text: str, line: int) -> list[Token]:
    tokenizer = TeradataTokenizer(_DIALECT)
    try:
        return tokenizer.tokenize(text)
    except TokenError:
        read = tokenizer.tokens
        rest = text[read[-1].end + 1 :] if read else text
        opened = line + text.count("\n", 0, len(text) - len(rest.lstrip()))
        message = "a quote or comment is opened and never closed"
        raise UntranslatableError(SqlCode.SQL_SYNTAX, message, opened) from None
