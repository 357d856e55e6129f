"""The reader of FastLoad, MultiLoad, TPump and FastExport scripts, which gives a Job."""

from __future__ import annotations

import re

from converters.job import Job, ScriptKind
from converters.lexing.tokens import GAP
from converters.session import ReadContext
from converters.utilities.cursor import split_commands
from converters.utilities.fastexport import ExportTasks
from converters.utilities.fastload import FastLoadTasks
from converters.utilities.interpreter import Interpreter, Tasks
from converters.utilities.multiload import ImportTasks
from converters.utilities.script_state import ScriptState

# Only text with such a phrase is worth dividing into commands.
_HINT = re.compile(
    rf"BEGIN{GAP}(?:LOAD|MLOAD|IMPORT|DELETE{GAP}MLOAD|EXPORT)", re.IGNORECASE | re.DOTALL
)
_LOG_TABLE = re.compile(r"^[ \t]*\.LOGTABLE\b", re.IGNORECASE | re.MULTILINE)
_BEGINNINGS = {
    "LOADING": ScriptKind.FASTLOAD,
    "MLOAD": ScriptKind.MULTILOAD,
    "IMPORT MLOAD": ScriptKind.MULTILOAD,
    "DELETE MLOAD": ScriptKind.MULTILOAD,
    "LOAD": ScriptKind.TPUMP,
    "EXPORT": ScriptKind.FASTEXPORT,
}


def read_utility(text: str, context: ReadContext) -> Job:
    kind = utility_kind(text) or ScriptKind.MULTILOAD
    state = ScriptState(context)
    interpreter = Interpreter(_tasks(kind, state), state, fastload=kind is ScriptKind.FASTLOAD)
    return Job(kind, interpreter.read(text), state.findings)


def _tasks(kind: ScriptKind, state: ScriptState) -> Tasks:
    if kind is ScriptKind.FASTLOAD:
        return FastLoadTasks(state)
    return ExportTasks(state) if kind is ScriptKind.FASTEXPORT else ImportTasks(state)


def utility_kind(text: str) -> ScriptKind | None:
    for fastload in (True, False) if _HINT.search(text) else ():
        for command in split_commands(text, fastload=fastload):
            if command.name == "BEGIN" and (words := command.cursor().accept_phrase(*_BEGINNINGS)):
                return _BEGINNINGS[words]
    # A script may only run SQL, such as RELEASE MLOAD. The three that keep a log do that alike.
    return ScriptKind.MULTILOAD if _LOG_TABLE.search(text) else None
