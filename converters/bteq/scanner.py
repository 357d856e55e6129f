"""BTEQ's line scanner, which divides a script into commands, requests and comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from converters.job import Comment, Statement
from converters.lexing.commands import Command
from converters.lexing.statement_end import Ending, statement_end
from converters.lexing.tokens import COMMENT
from converters.secrets import PROMPTED_PASSWORD
from lz_core.names import PLACEHOLDER

_FLAGS = re.IGNORECASE | re.DOTALL
_LINE_END = rf"(?>[ \t;]|{COMMENT})*(?:\n|\Z)"
_BLANKS = re.compile(r"[\s;\x1a]*")  # DOS editors end a file with Ctrl-Z
_COMMENT = re.compile(rf"{COMMENT}|\*[^\n]*", _FLAGS)
_COMMAND = re.compile(
    r"\.[ \t]*(?:SET[ \t]+)?([A-Z]\w*)"
    r"|(LOGON|LOGOFF|QUIT|EXIT|GOTO|REMARK|IF(?=\s+(?:ERROR|ACTIVITY)))(?![\w$#])",
    _FLAGS,
)
_RESUBMIT = re.compile(rf"=[ \t]*(\d*)(?={_LINE_END})", _FLAGS)
_LONE_SLASH = re.compile(rf"/(?={_LINE_END})", _FLAGS)
_WHOLE_LINE = re.compile(r"[^\n]*")
_PROMPTED_PASSWORD = re.compile(PROMPTED_PASSWORD, re.IGNORECASE)
_ARGUMENTS = re.compile(r"""(?:(?<!-)-[ \t]*\n|'[^'\n]*'|"[^"\n]*"|(?![ \t](?:--|/\*))[^;\n])*""")
_CONTINUATION = re.compile(r"-[ \t]*\n")
_CONDITION = re.compile(r"((?>/\*.*?\*/|[^\n])*?)\bTHEN\b", _FLAGS)
_REST_OF_LINE_IS_BLANK = re.compile(rf"(?>[ \t;]|{COMMENT})*(?:\n|\Z|(?=\.[A-Z]))", _FLAGS)
_NOTHING_AFTER_THEN = re.compile(_LINE_END, _FLAGS)
_TRAILING_COMMENT = re.compile(rf";[ \t]*({COMMENT})", _FLAGS)
_LONE_VARIABLE = re.compile(rf"{PLACEHOLDER.pattern}(?=[ \t]*\n\s*(?:[.$A-Za-z/-]|\Z))")


@dataclass(frozen=True, slots=True)
class RequestText:
    line: int
    statements: tuple[Statement, ...]
    ending: Ending


Item = Command | RequestText | Comment


class Scanner:
    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0
        self._line = 1

    def items(self) -> Iterator[Item]:
        while self._take(_BLANKS) and self._position < len(self._text):
            line = self._line
            if comment := self._take(_COMMENT):
                yield Comment(line, comment[0])
            elif command := self._take(_COMMAND):
                yield self._command(line, (command[1] or command[2]).upper())
            elif again := self._take(_RESUBMIT):
                yield Command(line, "=", again[1] or "1")
            elif self._take(_LONE_SLASH):
                yield Command(line, "/")
            elif variable := self._take(_LONE_VARIABLE):
                yield RequestText(line, (Statement(line, variable[0]),), Ending.SEMICOLON)
            else:
                yield from self._request()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        match = pattern.match(self._text, self._position)
        if match:
            self._move_to(match.end())
        return match

    def _text_of(self, pattern: re.Pattern[str]) -> str:
        match = self._take(pattern)
        return match[0].strip() if match else ""

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self._position, position)
        self._position = position

    def _command(self, line: int, name: str) -> Command:
        if name in ("LOGON", "LOGDATA"):
            if not self._text_of(_WHOLE_LINE).partition(",")[2]:
                self._take(_PROMPTED_PASSWORD)
            return Command(line, name)
        if name in ("OS", "CMS", "TSO"):
            return Command(line, name, self._text_of(_WHOLE_LINE))
        if name in ("IF", "ELSEIF") and (condition := self._take(_CONDITION)):
            opens_block = _NOTHING_AFTER_THEN.match(self._text, self._position) is not None
            return Command(line, name, condition[1].strip(), opens_block)
        if name == "ELSE":
            return Command(line, name)
        return Command(line, name, _CONTINUATION.sub("", self._text_of(_ARGUMENTS)))

    def _request(self) -> Iterator[Item]:
        """BTEQ sends a request only when a semicolon ends a line."""
        line, statements = self._line, []
        while True:
            end = statement_end(self._text, self._position)
            text = self._text[self._position : end.position].rstrip().rstrip("\x1a")
            statements.append(Statement(self._line, text))
            self._move_to(end.position)
            if end.ending is not Ending.SEMICOLON or self._at(_REST_OF_LINE_IS_BLANK):
                break
            while self._take(_BLANKS) and (comment := self._take(_COMMENT)):
                yield Comment(line, comment[0])
            if self._at(_COMMAND) or self._position == len(self._text):
                break
        if end.ending is Ending.SEMICOLON and (remark := self._take(_TRAILING_COMMENT)):
            yield Comment(line, remark[1])  # it is about this request, so it goes above it
        yield RequestText(line, tuple(statements), end.ending)

    def _at(self, pattern: re.Pattern[str]) -> bool:
        return pattern.match(self._text, self._position) is not None
