"""The detection of a script's kind from its text, and the reader of each kind."""

from __future__ import annotations

import re
from collections.abc import Callable

from converters.bteq.reader import looks_like_bteq, read_bteq
from converters.job import Job, ScriptKind
from converters.lexing.commands import NAMES
from converters.lexing.statement_end import STATEMENT_START
from converters.lexing.tokens import COMMENT
from converters.session import ReadContext
from converters.tpt.reader import looks_like_tpt, read_tpt
from converters.utilities.reader import read_utility, utility_kind

_UTILITY = r"(?:bteq|fastload|mload|fexp|tpump)"
_UTILITY_NAME = re.compile(rf"\b(?:{_UTILITY}|tbuild|tdload)\b|\$\{{?(?:TD_)?BTEQ")
_ALSO_THE_SHELLS = re.compile(r"\s*(?:set|exec|\.)[ \t]")
_SHELL_NAME = re.compile(r"#![^\n]*sh\b")
_UTILITY_CALL = re.compile(
    rf"^(?:[^#\n'.]{{0,200}}?|[^#\n']{{0,200}}?/)\b(?:{_UTILITY}\b[^\n'<]{{0,200}}<[^=>]|tbuild +-)"
    rf"|^[^#\n]{{0,500}}\| *(?<!\|\| ){_UTILITY}\b|^[ \t]*\$\{{?(?:TD_)?BTEQ\S* *<",
    re.MULTILINE,
)
_SQL_COMMENT = re.compile(r"--[^\n]*|(?<![\w/}])/\*.*?(?:\*/|\Z)", re.DOTALL)
_OPENING = re.compile(
    rf"(?>\s|{COMMENT})*+(?:\.[ \t]*(?:{'|'.join(sorted(NAMES))})\b|{STATEMENT_START}[^;]*;"
    r"|(?:CREATE|REPLACE)\s+(?:\w+\s+)?(?:TABLE|VIEW)\s+\S+\s*(?:[(,]|AS\b))",
    re.IGNORECASE | re.DOTALL,
)


# The text has \n line ends, no BOM, and its ${X}, $X and {{X}} filled in or left as ${X}.
# A reader never raises for bad input: it gives Blocked steps.
READERS: dict[ScriptKind, Callable[[str, ReadContext], Job]] = {
    ScriptKind.TPT: read_tpt,
    ScriptKind.FASTLOAD: read_utility,
    ScriptKind.MULTILOAD: read_utility,
    ScriptKind.TPUMP: read_utility,
    ScriptKind.FASTEXPORT: read_utility,
    ScriptKind.BTEQ: read_bteq,
    ScriptKind.SQL: read_bteq,
}


def kind_of(text: str) -> ScriptKind:
    if _calls_a_utility(text):
        return ScriptKind.SHELL
    if looks_like_tpt(text):
        return ScriptKind.TPT
    if kind := utility_kind(text):
        return kind
    if text.startswith("#!"):
        return ScriptKind.SHELL
    return ScriptKind.BTEQ if looks_like_bteq(text) else ScriptKind.SQL


def _calls_a_utility(text: str) -> bool:
    if not _UTILITY_NAME.search(text):
        return False
    if _OPENING.match(text) and not _ALSO_THE_SHELLS.match(text):
        return False
    if _SHELL_NAME.match(text):
        return True
    return _UTILITY_CALL.search(_SQL_COMMENT.sub("", text)) is not None


def is_script(text: str) -> bool:
    """Whether a file that nobody named, and whose name says nothing, is Teradata's."""
    kind = kind_of(text)
    if kind is ScriptKind.SHELL:
        return _UTILITY_NAME.search(text) is not None or ("<<" in text and looks_like_bteq(text))
    return kind not in (ScriptKind.BTEQ, ScriptKind.SQL) or _OPENING.match(text) is not None
