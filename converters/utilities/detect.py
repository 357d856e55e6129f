"""Tell a FastLoad, MultiLoad, TPump or FastExport script by its commands."""

from __future__ import annotations

import re

from converters.job import ScriptKind
from converters.utilities.commands import split_commands

# Only text with such a phrase is worth dividing into commands.
_HINT = re.compile(r"BEGIN\s+(?:LOAD|MLOAD|IMPORT|DELETE\s+MLOAD|EXPORT)", re.IGNORECASE)
_LOG_TABLE = re.compile(r"^[ \t]*\.LOGTABLE\b", re.IGNORECASE | re.MULTILINE)
_BEGINNINGS = {
    "LOADING": ScriptKind.FASTLOAD,
    "MLOAD": ScriptKind.MULTILOAD,
    "IMPORT MLOAD": ScriptKind.MULTILOAD,
    "DELETE MLOAD": ScriptKind.MULTILOAD,
    "LOAD": ScriptKind.TPUMP,
    "EXPORT": ScriptKind.FASTEXPORT,
}


def utility_kind(text: str) -> ScriptKind | None:
    for fastload in (True, False) if _HINT.search(text) else ():
        for command in split_commands(text, fastload=fastload):
            if command.name == "BEGIN" and (words := command.cursor().accept(*_BEGINNINGS)):
                return _BEGINNINGS[words]
    # A script may only run SQL, such as RELEASE MLOAD. The three that keep a log do that alike.
    return ScriptKind.MULTILOAD if _LOG_TABLE.search(text) else None
