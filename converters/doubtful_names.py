"""Refuse names that would mean something else in BigQuery than they do in the script."""

from __future__ import annotations

import re
from collections.abc import Iterator

from converters.bteq.statement_end import COMMENT
from converters.codes import ScriptCode
from converters.findings import UntranslatableError
from lz_core.names import column_name

_NAME = r'(?:[\w$\#{}]+|"(?:[^"]|"")*")'
_PATHS = re.compile(
    rf"(?-x:{COMMENT})|'[^']*'"
    r"|(?P<object>\b(?:FROM|JOIN|INTO|INS|INSERT|UPD|UPDATE|DEL|DELETE|TABLE|CT|VIEW|CV|DATABASE"
    r"|CALL|EXEC|EXECUTE|MACRO|PROCEDURE|FUNCTION|REFERENCES|USING)\s+(?!FROM\b|INTO\b))?"
    rf"(?P<path>{_NAME}(?:\s*\.\s*{_NAME})*)",
    re.DOTALL | re.IGNORECASE,
)
_NEXT_IN_LIST = re.compile(rf"(?:\s+(?:AS\s+)?{_NAME})?\s*,\s*", re.IGNORECASE)
_MAY_BE_DOUBTFUL = re.compile(r'["$]|[{}]|\bx_', re.IGNORECASE)
_VARIABLE = re.compile(r"\$\{\w+\}")


def refuse_placeholder(name: str) -> None:
    """Outside quotes Teradata has no braces, so `{db}` is some tool's placeholder."""
    if ("{" in name or "}" in name) and re.search("[{}]", _VARIABLE.sub("", name)):
        message = f"{name} holds a placeholder that lz does not fill"
        raise UntranslatableError(ScriptCode.PLACEHOLDER_UNKNOWN, message)


def refuse_doubtful_names(*statements: str) -> None:
    """Two columns, aliases or variables of statements that belong together stay two names."""
    text = "\n;".join(statements)
    if not _MAY_BE_DOUBTFUL.search(text):
        return
    spellings: dict[str, str] = {}
    for name in _column_names(text):
        folded = column_name(name).lower()
        other = spellings.setdefault(folded, name)
        if other.lower() != name.lower():
            message = f"BigQuery would call both {other} and {name} {folded}"
            raise UntranslatableError(ScriptCode.NAMES_CLASH, message)


def _column_names(text: str) -> Iterator[str]:
    """The last part of each path, unless it stands where a table or routine does."""
    after_object = None
    for found in _PATHS.finditer(text):
        parts = re.findall(_NAME, found["path"] or "")
        for part in parts:
            if not part.startswith('"'):
                refuse_placeholder(part)
        is_listed = after_object and _NEXT_IN_LIST.fullmatch(text, after_object, found.start())
        if found["object"] or is_listed:
            after_object = found.end()
        elif parts and not text.startswith(".*", found.end()):
            yield _unquoted(parts[-1])


def _unquoted(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name
