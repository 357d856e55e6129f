"""The bounds of a statement. The body of a macro, trigger or procedure holds semicolons."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import Enum, auto

from converters.lexing.commands import NAMES
from converters.lexing.tokens import COMMENT, GAP

_FIRST_WORDS = """
    ABORT ALTER BEGIN BT CALL CD CM COLLECT COMMENT COMMIT CREATE CT CV DATABASE DEL DELETE
    DIAGNOSTIC DROP END ET EXEC EXECUTE EXIT EXPLAIN GIVE GRANT HELP INS INSERT LOCK LOCKING LOGOFF
    MERGE MODIFY QUIT RENAME REPLACE REVOKE ROLLBACK SEL SELECT SET SHOW SS UPD UPDATE USING WITH
"""
STATEMENT_START = rf"(?:{'|'.join(_FIRST_WORDS.split())})\b"
_FLAGS = re.IGNORECASE | re.DOTALL
_ROUTINE = re.compile(
    rf"CM\b|(?:CREATE|REPLACE){GAP}(?:OR{GAP}REPLACE{GAP})?(?:MACRO|TRIGGER|PROCEDURE)\b", _FLAGS
)
_MARKS = (
    rf"{COMMENT}|'[^']*'|\"[^\"]*\"|(?P<unclosed>['\"]|/\*)|(?P<semicolon>;)"
    rf"|(?P<command>\n[ \t]*\.(?:{'|'.join(sorted(NAMES))})(?=[\s;]|\Z))"
)
_DEFINITION = (
    r"(?:CREATE|REPLACE)[ \t]+(?:(?:SET|MULTISET|VOLATILE|GLOBAL|TEMPORARY|RECURSIVE)[ \t]+)*"
    r"(?:TABLE|VIEW|JOIN[ \t]+INDEX|MACRO|PROCEDURE)\s"
)
_STATEMENT_MARKS = re.compile(rf"{_MARKS}|(?P<definition>\n[ \t]*(?={_DEFINITION}))", _FLAGS)
_HOLDS_NO_DEFINITION = re.compile(
    r"(?:SEL|INS|WITH|CALL|EXEC|DROP|COLLECT|CT|REPLACE|CREATE(?!\s+OR\b))", _FLAGS
)
_BODY_MARKS = re.compile(
    rf"""{_MARKS}
    | (?<![\w$#.]) (?:
        (?:BEGIN|END) {GAP} TRANSACTION\b | END {GAP} (?:IF|WHILE|LOOP|FOR|REPEAT)\b
        | (?:BEGIN|END) (?>[ \t]|/\*.*?\*/)* \(
            (?P<period>)
        | (?P<opens> BEGIN | CASE) (?![\w$#])
        | (?P<closes> END (?:{GAP} CASE)?) (?![\w$#])
    )
    | (?P<left> \( ) | (?P<right> \) )
    """.replace("$#", r"$\#"),
    _FLAGS | re.VERBOSE,
)
_LINE_ENDING_SEMICOLON = re.compile(r";[ \t]*(?:\n|\Z)")


class Ending(Enum):
    SEMICOLON = auto()
    MISSING = auto()  # a command, or the end of the file, came first
    RUNS_ON = auto()  # a CREATE starts a line before any semicolon
    UNCLOSED = auto()  # a quote or comment runs on


@dataclass(frozen=True, slots=True)
class StatementEnd:
    position: int
    ending: Ending


def statement_end(text: str, start: int) -> StatementEnd:
    has_body = _ROUTINE.match(text, start) is not None
    depth = 0
    for mark in (_BODY_MARKS if has_body else _STATEMENT_MARKS).finditer(text, start):
        match mark.lastgroup:
            case "semicolon" if depth <= 0:
                return StatementEnd(mark.start(), Ending.SEMICOLON)
            case "command":
                return StatementEnd(mark.start(), Ending.MISSING)
            case "definition" if _HOLDS_NO_DEFINITION.match(text, start):
                return StatementEnd(mark.start(), Ending.RUNS_ON)
            case "opens" | "left" | "period":
                depth += 1
            case "closes" | "right":
                depth -= 1
            case "unclosed" if mark[0] == "/*":
                return StatementEnd(len(text), Ending.UNCLOSED)
            case "unclosed":
                return _after_unclosed_quote(text, mark.start())
            case None if not has_body and _swallows_a_statement(mark):
                return _after_unclosed_quote(text, mark.start())
    return StatementEnd(len(text), Ending.MISSING)


def _swallows_a_statement(mark: re.Match[str]) -> bool:
    """A quote that passes the end of a request, and closes where another one would open."""
    return (
        mark[0][0] in "'\""
        and mark.string[mark.end() : mark.end() + 1].isalnum()
        and _LINE_ENDING_SEMICOLON.search(mark[0]) is not None
    )


def _after_unclosed_quote(text: str, start: int) -> StatementEnd:
    semicolon = _LINE_ENDING_SEMICOLON.search(text, start)
    return StatementEnd(semicolon.start() if semicolon else len(text), Ending.UNCLOSED)
