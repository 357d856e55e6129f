"""The USING clause that names the fields of an import record."""

from __future__ import annotations

import re

from converters.codes import ScriptCode
from converters.findings import UntranslatableError
from converters.job import Statement
from converters.lexing.tokens import COMMENT

_FLAGS = re.IGNORECASE | re.DOTALL
_GAP = rf"(?>\s|{COMMENT})*"
_USING = re.compile(rf"USING\b{_GAP}", _FLAGS)
_NAME = re.compile(rf'("[^"]*"|[\w$#]+){_GAP}(?=\()', _FLAGS)
_COMMA = re.compile(rf"{_GAP},{_GAP}", _FLAGS)
_BLANK = re.compile(_GAP, _FLAGS)
_BRACKETS = re.compile(rf"{COMMENT}|'[^']*'|\"[^\"]*\"|[()]", _FLAGS)


def split_using(statement: Statement) -> tuple[str, Statement] | None:
    """The field list, as `name type, ...`, and the statement after it."""
    text = statement.text
    using = _USING.match(text)
    if using is None:
        return None
    if text.startswith("(", using.end()):
        end = _after_brackets(text, using.end())
        fields = text[using.end() + 1 : end - 1]
    else:
        fields, end = _bracketed_types(text, using.end())
    blank = _BLANK.match(text, end)
    start = blank.end() if blank else end
    return fields, Statement(statement.line + text.count("\n", 0, start), text[start:])


def _bracketed_types(text: str, start: int) -> tuple[str, int]:
    """The older form: USING a (INTEGER), b (CHAR(2))."""
    fields = []
    while name := _NAME.match(text, start):
        end = _after_brackets(text, name.end())
        fields.append(f"{name[1]} {text[name.end() + 1 : end - 1]}")
        comma = _COMMA.match(text, end)
        if comma is None:
            return ", ".join(fields), end
        start = comma.end()
    raise _invalid()


def _after_brackets(text: str, start: int) -> int:
    depth = 0
    for mark in _BRACKETS.finditer(text, start):
        depth += (mark[0] == "(") - (mark[0] == ")")
        if depth == 0:
            return mark.end()
    raise _invalid()


def _invalid() -> UntranslatableError:
    return UntranslatableError(
        ScriptCode.COMMAND_INVALID, "USING takes a bracketed list of names and types"
    )
