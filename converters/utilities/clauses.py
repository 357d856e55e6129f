"""Clauses and statements that the utilities' own commands have in common."""

from __future__ import annotations

from converters.findings import UntranslatableError
from converters.job import FailureRule, Request, Statement
from converters.lexing.tokens import TokenKind
from converters.utilities.codes import UtilityCode
from converters.utilities.commands import SQL, SQL_VERBS, Command
from converters.utilities.cursor import UtilityCursor, invalid
from converters.utilities.records import FileFormat
from converters.utilities.script_state import ScriptState

_MODULE_WORK = {
    "INMOD": "how it finds, filters and builds each record, so that it writes a file to load",
    "OUTMOD": "what it does to each record, into the SELECT or a step that reads the file",
    "AXSMOD": "the transfer that it does (a pipe, queue or object store), so that data is a file",
}
_TUNING_WITH_NUMBERS = ("CHECKPOINT", "SESSIONS", "TENACITY", "SLEEP", "PACK", "RATE", "LATENCY")
_TUNING_WITH_WORD = ("AMPCHECK", "ARRAYSUPPORT", "DATAENCRYPTION", "MACRODB", "ROBUST", "SERIALIZE")
_TUNING_ALONE = ("NOATOMICUPSERT", "NOMONITOR", "NOSPOOL ONLY", "NOSPOOL", "PACKMAXIMUM", "SPOOL")


def refuse_module(cursor: UtilityCursor) -> None:
    line = cursor.line
    if kind := cursor.accept_phrase(*_MODULE_WORK):
        raise module_error(kind, cursor.token().value, line)


def module_error(kind: str, name: str, line: int) -> UntranslatableError:
    message = f"the {kind} {name} is compiled code: port {_MODULE_WORK[kind]}"
    return UntranslatableError(UtilityCode.UTILITY_CUSTOM_MODULE, message, line)


def skip_tuning(cursor: UtilityCursor, state: ScriptState) -> None:
    """Step over one option that is about speed, restarts or notices, and not about rows."""
    line = cursor.line
    if cursor.accept_phrase(*_TUNING_WITH_NUMBERS, "BLOCKSIZE"):
        while (
            cursor.token().kind is TokenKind.NUMBER or cursor.at("*") or "${" in cursor.token().text
        ):
            cursor.take()
    elif cursor.accept_phrase(*_TUNING_WITH_WORD):
        cursor.take()
    elif cursor.accept("NOTIFY"):
        skip_notify(cursor, state)
    elif kept := cursor.accept_phrase("NODROP", "QUEUETABLE"):
        message = f"{kept} is not kept: an error table is a plain one, and is dropped if empty"
        state.report(UtilityCode.UTILITY_BEHAVIOUR_DIFFERS, line, message)
    elif not cursor.accept_phrase(
        *_TUNING_ALONE, "APPEND"
    ):  # TPump's error table is always appended to
        cursor.fail("one of the command's options")


def skip_notify(cursor: UtilityCursor, state: ScriptState) -> None:
    line = cursor.line
    cursor.take()
    while clause := cursor.accept_phrase("EXIT", "EXIT64", "EXITEON", "MSG", "TEXT", "QUEUE"):
        cursor.accept("=")
        while cursor.take() and cursor.accept_phrase(".", "/"):
            pass
        if clause.startswith("EXIT"):
            message = "NOTIFY's exit routine is not called: watch the ledger instead"
            state.report(UtilityCode.UTILITY_BEHAVIOUR_DIFFERS, line, message)


def report_error_file(file_format: FileFormat, line: int, state: ScriptState) -> None:
    if file_format.error_file:
        message = "EFILE is not written: malformed records are kept as the snapshot's rejects"
        state.report(UtilityCode.UTILITY_BEHAVIOUR_DIFFERS, line, message)


def record_range(first: int, last: int | None, line: int) -> tuple[int, int | None]:
    if first < 1 or (last is not None and last < first):
        raise invalid("records count from 1, and the last cannot come before the first", line)
    return first, last


def sql_text(command: Command) -> str:
    """The statement, if it is one. Unknown text is never passed on, as it may be a password."""
    for token in command.tokens:
        if token.kind is TokenKind.UNCLOSED:
            UtilityCursor([token], token.line).fail("SQL")
    is_sql = command.verb in SQL_VERBS or command.verb.startswith(("${", "("))
    if command.name != SQL or not is_sql:
        raise invalid("this is not a command of the utility, nor a SQL statement", command.line)
    return command.text


def sql_request(command: Command, on_failure: FailureRule, state: ScriptState) -> Request:
    return state.request([Statement(command.line, sql_text(command))], on_failure)
