"""The lexer of the load utilities, and Teradata's rules for comments and quoting."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from typing import Literal

from lz_core.names import PLACEHOLDER, identifier

Comparator = Literal["=", "<>", "<", "<=", ">", ">="]
COMMENT = r"--[^\n]*|/\*.*?\*/"
GAP = rf"(?>\s|{COMMENT})+"  # between two tokens


# Each spelling, and the usual one. The grammar also reads the two tokens `NOT =`.
COMPARISONS: dict[str, Comparator] = {
    **dict.fromkeys(("=", "EQ"), "="),
    **dict.fromkeys(("<>", "!=", "^=", "~=", "¬=", "NE"), "<>"),
    **dict.fromkeys(("<", "LT"), "<"),
    **dict.fromkeys(("<=", "LE"), "<="),
    **dict.fromkeys((">", "GT"), ">"),
    **dict.fromkeys((">=", "GE"), ">="),
}
CONCATENATIONS = ("||", "!!", "¦¦")
# The operators of two characters, which a lexer must keep together.
LONG_SYMBOLS = tuple(
    each for each in (*COMPARISONS, *CONCATENATIONS, "**") if len(each) > 1 and not each.isalpha()
)


class TokenKind(StrEnum):
    WORD = "word"
    NUMBER = "number"
    STRING = "string"
    QUOTED = "quoted"  # in double quotes: a name, or FastLoad's other way to write a string
    SYMBOL = "symbol"
    COMMENT = "comment"
    UNCLOSED = "unclosed"  # the opening of a string or comment that never ends
    END = "end"


@dataclass(frozen=True, slots=True)
class Token:
    kind: TokenKind
    text: str
    line: int
    start: int = 0
    variable: str | None = None  # the job variable that gave this token

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def key(self) -> str:
        """What a keyword or symbol is matched by; empty for other tokens."""
        return self.text.upper() if self.kind in (TokenKind.WORD, TokenKind.SYMBOL) else ""

    @property
    def value(self) -> str:
        """The text without its quotes."""
        return unquoted(self.text)


_TOKEN = re.compile(
    rf"""
      (?P<comment> {COMMENT} )
    | (?P<string>  '(?:[^']++|'')*+' )
    | (?P<quoted>  "(?:[^"]++|"")*+" )
    | (?P<unclosed> /\* | ['"] )
    | (?P<number>  [0-9]++ (?:\.[0-9]++)?+ (?:[eE][-+]?[0-9]++)?+ (?![\w$\#]) )
    | (?P<word>    (?: \$\{{\w+\}} | [\w$\#] )++ )
    | (?P<symbol>  {"|".join(map(re.escape, LONG_SYMBOLS))} | \S )
    """,
    re.VERBOSE | re.DOTALL,
)
_QUOTED_OR_COMMENT = re.compile(rf"""('[^']*'|"[^"]*")|{COMMENT}""", re.DOTALL)
_BEFORE_TARGET = ("INSERT", "INS", "INTO", "UPDATE", "UPD", "DELETE", "DEL", "FROM", "MERGE")


def scan(text: str, start: int = 0, line: int = 1) -> Iterator[Token]:
    """The tokens from `start`, which is on `line`, up to an unclosed string or comment."""
    counted = start
    for match in _TOKEN.finditer(text, start):
        line += text.count("\n", counted, match.start())
        counted = match.start()
        kind = TokenKind(match.lastgroup or "")
        yield Token(kind, match[0], line, counted)
        if kind is TokenKind.UNCLOSED:
            return


def code_tokens(text: str, line: int = 1) -> list[Token]:
    return [token for token in scan(text, line=line) if token.kind is not TokenKind.COMMENT]


def split_statements(text: str, line: int) -> list[tuple[str, int]]:
    """Each SQL statement in `text`, without its semicolon, and the line it starts on."""
    statements = []
    first: Token | None = None
    for token in code_tokens(text, line):
        if token.key != ";":
            first = first or token
        elif first:
            statements.append((text[first.start : token.start].rstrip(), first.line))
            first = None
    if first:
        statements.append((text[first.start :].rstrip(), first.line))
    return statements


def quote_string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def quote_name(name: str) -> str:
    return name if identifier(name) == name else '"' + name.replace('"', '""') + '"'


def unquoted(text: str) -> str:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1].replace(text[0] * 2, text[0])
    return text


def without_comments(text: str) -> str:
    """The text with a blank for each comment, and with every line where it was."""
    return _QUOTED_OR_COMMENT.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


def in_database(text: str, database: str) -> str:
    """A table's name, or a statement that changes one, with this database unless it has its own."""
    tokens = code_tokens(text)
    for before, token in pairwise(tokens):
        if before.key == "ELSE" and token.key in ("INSERT", "INS"):
            cut = token.start
            return in_database(text[:cut], database) + in_database(text[cut:], database)
    name = [token for token in tokens if token.key not in _BEFORE_TARGET][:3]
    keys = [token.key for token in name]
    is_qualified = keys[1:2] == ["."] and keys[2:] != ["*"]
    if is_qualified or not name or name[0].kind not in (TokenKind.WORD, TokenKind.QUOTED):
        return text
    return f"{text[: name[0].start]}{quote_name(database)}.{text[name[0].start :]}"


def placeholder(variable: str) -> str:
    return "${" + variable + "}"


def unset_variable(text: str) -> str | None:
    """The first variable that `text` still waits for."""
    match = PLACEHOLDER.search(text)
    return match[1] if match else None
