"""Read a FastLoad, MultiLoad, TPump or FastExport script into a Job."""

from __future__ import annotations

from converters.job import Job, ScriptKind
from converters.session import ReadContext
from converters.utilities.detect import utility_kind
from converters.utilities.fastexport import ExportTasks
from converters.utilities.fastload import FastLoadTasks
from converters.utilities.multiload import ImportTasks
from converters.utilities.script_state import ScriptState
from converters.utilities.support import Interpreter, Tasks


def read_utility(text: str, context: ReadContext) -> Job:
    kind = utility_kind(text) or ScriptKind.MULTILOAD
    state = ScriptState(context)
    interpreter = Interpreter(_tasks(kind, state), state, fastload=kind is ScriptKind.FASTLOAD)
    return Job(kind, interpreter.read(text), state.findings)


def _tasks(kind: ScriptKind, state: ScriptState) -> Tasks:
    if kind is ScriptKind.FASTLOAD:
        return FastLoadTasks(state)
    return ExportTasks(state) if kind is ScriptKind.FASTEXPORT else ImportTasks(state)
