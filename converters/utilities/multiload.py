"""The import and delete tasks of MultiLoad, and TPump's load, which has the same commands."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from converters.job import FailureRule, Step
from converters.lexing.tokens import code_tokens, quote_name, unset_variable
from converters.statements.record import column_definition
from converters.transfer_steps import (
    Apply,
    DeleteTask,
    Dml,
    ErrorTables,
    FileSource,
    Input,
    LoadStep,
    Utility,
)
from converters.utilities.clauses import (
    condition_sql,
    dml_with_options,
    read_dml_options,
    record_range,
    refuse_module,
    report_error_file,
    skip_tuning,
    sql_request,
    sql_text,
)
from converters.utilities.cursor import Command, UtilityCursor, invalid, needs_value, unsupported
from converters.utilities.layout import LayoutReader
from converters.utilities.records import Field, FileFormat, read_format
from converters.utilities.script_state import ScriptState
from lz_core.names import column_name

# SQL outside a task only sets &SYSRC when it fails.
GO_ON = FailureRule(exit_code=0)
_BEGIN_WORDS = """
    AMPCHECK APPEND ARRAYSUPPORT CHECKPOINT DATAENCRYPTION ERRLIMIT ERRORTABLES LATENCY MACRODB
    NOATOMICUPSERT NODROP NOMONITOR NOTIFY PACK PACKMAXIMUM QUEUETABLE RATE ROBUST SERIALIZE
    SESSIONS SLEEP TENACITY WORKTABLES
"""
_BEGIN_OPTIONS = frozenset(_BEGIN_WORDS.split())


@dataclass(slots=True)
class _Label:
    line: int
    name: str | None = None
    options: tuple[str, ...] = ()
    statements: list[str] = field(default_factory=list)

    def dml(self, fields: list[str], state: ScriptState) -> Dml:
        used = [name for name in fields if f"USE {name.lower()}" in self.options] or fields
        statements = [_without_macro(text, used, self.line, state) for text in self.statements]
        return dml_with_options(statements, self.options, self.name, self.line)


@dataclass(slots=True)
class _Task:
    step: LoadStep
    deletes: bool
    labels: list[_Label] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)


class ImportTasks:
    def __init__(self, state: ScriptState) -> None:
        self._state = state
        self._layouts: dict[str, LayoutReader] = {}
        self._layout: LayoutReader | None = None
        self._task: _Task | None = None

    @property
    def is_open(self) -> bool:
        return self._task is not None

    def read(self, command: Command) -> Step | None:
        cursor, line = command.cursor(), command.line
        match command.name:
            case "BEGIN":
                self._begin(cursor)
            case "LAYOUT":
                self._begin_layout(cursor)
            case "FIELD" | "FILLER" | "TABLE":
                self._extend_layout(command.name, cursor)
            case "DML":
                cursor.expect("LABEL")
                label = _Label(line, cursor.name("the label's name"))
                self._open_task(line).labels.append(label)
                label.options = read_dml_options(cursor)
            case "IMPORT":
                self._import(cursor, self._open_task(line))
            case "END":
                cursor.expect_phrase("MLOAD", "LOAD")
                return self._end(line)
            case _:
                return self._sql(command)
        cursor.expect_end()
        return None

    def finish(self) -> None:
        if self._task:
            raise invalid("this .BEGIN has no .END", self._task.step.line)

    def _open_task(self, line: int) -> _Task:
        if self._task is None:
            raise invalid("this command belongs between .BEGIN and .END", line)
        return self._task

    def _sql(self, command: Command) -> Step | None:
        if self._task is None or command.verb == "DATABASE":
            return sql_request(command, GO_ON, self._state)
        text = sql_text(command)
        if not self._task.labels:
            if not self._task.deletes and (variable := unset_variable(command.tokens[0].text)):
                raise needs_value(variable, "the text here", command.line)
            self._task.labels.append(_Label(command.line))
        self._task.labels[-1].statements.append(text)
        return None

    def _begin(self, cursor: UtilityCursor) -> None:
        line = cursor.line
        self.finish()
        kind = cursor.expect_phrase("IMPORT MLOAD", "DELETE MLOAD", "MLOAD", "LOAD")
        step = LoadStep(line, Utility.TPUMP if kind == "LOAD" else Utility.MULTILOAD, ())
        task = self._task = _Task(step, deletes=kind == "DELETE MLOAD")
        targets = (
            tuple(cursor.separated(cursor.table)) if cursor.accept_phrase("TABLES", "TABLE") else ()
        )
        while not cursor.at_end:
            if cursor.accept("WORKTABLES"):
                cursor.separated(cursor.table)
            elif cursor.accept_phrase("ERRORTABLES", "ERRORTABLE"):
                task.step = replace(task.step, error_tables=_error_tables(cursor, targets))
            elif cursor.accept("ERRLIMIT"):
                limit = cursor.integer("ERRLIMIT") or None
                percent = cursor.integer("ERRLIMIT") if _more_operands(cursor) else None
                task.step = replace(task.step, error_limit=limit, error_percent=percent)
            else:
                skip_tuning(cursor, self._state)

    def _begin_layout(self, cursor: UtilityCursor) -> None:
        name = cursor.name("the layout's name")
        indicators = cursor.accept("INDICATORS")
        self._layout = self._layouts[name.lower()] = LayoutReader(self._state, indicators)
        if cursor.at("CONTINUEIF"):
            raise unsupported("CONTINUEIF joins records: join them before the load", cursor.line)

    def _extend_layout(self, name: str, cursor: UtilityCursor) -> None:
        if self._layout is None:
            raise invalid(f".{name} needs a .LAYOUT before it", cursor.line)
        if name == "FIELD":
            self._layout.add_field(cursor)
        elif name == "FILLER":
            self._layout.add_filler(cursor)
        else:
            self._layout.add_table(cursor)

    def _import(self, cursor: UtilityCursor, task: _Task) -> None:
        line = cursor.line
        clauses = _ImportClauses()
        while not cursor.at_end and not cursor.at("APPLY"):
            clauses.read(cursor)
        if clauses.path is None or clauses.layout.lower() not in self._layouts:
            raise invalid(".IMPORT needs an INFILE, and a LAYOUT that is defined above", line)
        report_error_file(clauses.format, line, self._state)
        layout = self._layouts[clauses.layout.lower()]
        source, fields = layout.source(clauses.path, clauses.format, line)
        first, last = clauses.records(line)
        source = replace(
            source, layout=replace(source.layout, first_record=first, last_record=last)
        )
        chosen = _chosen_labels(cursor, task, (*fields, *layout.joined_fields))
        sent = layout.sent_names(fields)
        applies = tuple(Apply(label.dml(sent, self._state), where) for label, where in chosen)
        task.inputs.append(Input(source, applies, layout.derived(fields)))

    def _end(self, line: int) -> Step | None:
        task, self._task = self._open_task(line), None
        if task.deletes:
            return _delete_task(task)
        if not task.inputs and not self._state.is_blocked:
            raise invalid("the task has no .IMPORT", task.step.line)
        return replace(task.step, inputs=tuple(task.inputs)) if task.inputs else None


@dataclass(slots=True)
class _ImportClauses:
    path: str | None = None
    layout: str = ""
    format: FileFormat = field(default_factory=FileFormat)
    first: int = 1
    last: int | None = None
    count: int | None = None

    def read(self, cursor: UtilityCursor) -> None:
        refuse_module(cursor)
        match cursor.expect_phrase(
            "INFILE", "FROM", "FOR", "THRU", "FORMAT", "LAYOUT", "FREE", "HOLD"
        ):
            case "INFILE":
                self.path = cursor.string("the file's name")
            case "FROM":
                self.first = cursor.integer("FROM's record")
            case "FOR":
                self.count = cursor.integer("FOR's count")
            case "THRU":
                self.last = cursor.integer("THRU's record")
            case "FORMAT":
                self.format = read_format(cursor)
            case "LAYOUT":
                self.layout = cursor.name("the layout's name")

    def records(self, line: int) -> tuple[int, int | None]:
        last = self.last if self.count is None else self.first + self.count - 1
        return record_range(self.first, last, line)


def _more_operands(cursor: UtilityCursor) -> bool:
    return not (cursor.at_end or cursor.at(",") or cursor.word in _BEGIN_OPTIONS)


def _error_tables(cursor: UtilityCursor, targets: tuple[str, ...]) -> tuple[ErrorTables, ...]:
    """Two names for each target in turn, with or without commas between them."""
    names: list[str | None] = [cursor.table()]
    while cursor.accept(",") or _more_operands(cursor):
        names.append(cursor.table())
    pairs = zip(names[::2], [*names[1::2], None], strict=False)
    return tuple(
        ErrorTables(first, second, targets[index] if len(targets) > max(index, 1) else None)
        for index, (first, second) in enumerate(pairs)
    )


def _chosen_labels(
    cursor: UtilityCursor, task: _Task, fields: tuple[Field, ...]
) -> list[tuple[_Label, str | None]]:
    labels = {(label.name or "").lower(): label for label in task.labels}
    chosen: list[tuple[_Label, str | None]] = []
    while cursor.accept("APPLY"):
        line, name = cursor.line, cursor.name("a label's name")
        if name.lower() not in labels:
            raise invalid(f"no .DML LABEL above is named {name}", line)
        where = cursor.expression_tokens("APPLY") if cursor.accept("WHERE") else ()
        chosen.append((labels[name.lower()], condition_sql(where, fields) or None))
    if not chosen and not task.deletes:
        if len(labels) != 1:
            raise invalid(".IMPORT needs an APPLY to say which label its records take", cursor.line)
        chosen.append((task.labels[0], None))
    return chosen


def _delete_task(task: _Task) -> DeleteTask:
    line = task.step.line
    statements = [statement for label in task.labels for statement in label.statements]
    if len(statements) != 1 or not statements[0].upper().startswith("DEL") or task.inputs[1:]:
        raise invalid("a delete task has one DELETE, and at most one .IMPORT", line)
    if any(one.derived or any(a.condition for a in one.applies) for one in task.inputs):
        raise unsupported("NULLIF, joined fields or WHERE on a delete task's record", line)
    sources = [one.source for one in task.inputs if isinstance(one.source, FileSource)]
    return DeleteTask(line, Utility.MULTILOAD, statements[0], sources[0] if sources else None)


def _without_macro(statement: str, fields: Sequence[str], line: int, state: ScriptState) -> str:
    """For TPump's EXECUTE, the macro's statement with each parameter as the field in its place."""
    cursor = UtilityCursor(code_tokens(statement, line), line)
    if not cursor.accept_phrase("EXECUTE", "EXEC"):
        return statement
    name = cursor.table()
    cursor.expect_phrase("INSERT", "INS", "UPDATE", "UPD", "DELETE", "DEL", "UPSERT", "UPS")
    cursor.expect_end()
    macro = state.routine(name)
    if macro is None:
        raise unsupported(f"convert the definition of the macro {name} with the script", line)
    if macro.change is None:
        raise invalid(f"{name} is not a macro of one INSERT, UPDATE, DELETE or upsert", line)
    if len(macro.parameters) != len(fields):
        message = f"{name} takes {len(macro.parameters)} values, and gets {len(fields)} fields"
        raise invalid(message, line)
    values = {
        each.column.name.lower(): f"CAST(:{quote_name(field)} AS {column_definition(each.column)})"
        for each, field in zip(macro.parameters, fields, strict=True)
    }
    text = macro.change
    for colon, word in reversed(list(pairwise(code_tokens(text)))):
        if colon.key == ":" and (value := values.get(column_name(word.value).lower())):
            text = text[: colon.start] + value + text[word.end :]
    return text
