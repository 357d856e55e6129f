"""What a request does depends on the commands before it: .REPEAT, .IMPORT and .EXPORT."""

from __future__ import annotations

import re
from dataclasses import replace

from converters.bteq.options import Options
from converters.bteq.scanner import RequestText
from converters.bteq.transfers import ExportFile, ImportFile, Repeat, read_repeat
from converters.codes import ScriptCode
from converters.findings import UntranslatableError
from converters.job import Request, Statement, Step
from converters.lexing.commands import Command
from converters.lexing.tokens import code_tokens, without_comments
from converters.session import Session
from converters.statements.column_grammar import read_fields
from converters.transfer_steps import ReportFormat
from converters.utilities.cursor import UtilityCursor

_QUERY = re.compile(
    r"(?:LOCK(?:ING)?\s[^;(]{0,200}?\b(?:ACCESS|READ|WRITE|EXCLUSIVE|SHARE)\b(?:\s+MODE)?\s*)*"
    r"[\s(]*(?:SEL|SELECT|WITH)\b",
    re.IGNORECASE,
)
_UNEXPORTED_ROWS = re.compile(r"(?:EXEC|EXECUTE|CALL|HELP|SHOW|EXPLAIN)\b", re.IGNORECASE)
_USING = re.compile(r"USING\b", re.IGNORECASE)
_DATE_FORM = re.compile(r"(?:SET\s+SESSION|SS)\s+DATEFORM\s*=\s*(\w+)", re.IGNORECASE)


class Requests:
    def __init__(self, options: Options, session: Session) -> None:
        self._options = options
        self._session = session
        self._import: ImportFile | None = None
        self._export: ExportFile | None = None
        self._repeat = Repeat()
        self._last: RequestText | None = None

    def apply(self, command: Command) -> list[Step]:
        match command.name:
            case "IMPORT":
                self._import = ImportFile(command)
            case "EXPORT":
                closes = command.arguments.upper().lstrip(".") == "RESET"
                self._export = None if closes else ExportFile(command)
                if mode := self._export.mode if self._export else "REPORT":
                    self._options.record_mode = not mode.startswith("REPORT")
                    self._options.indicators = mode == "INDICDATA"
            case "REPEAT":
                self._repeat = read_repeat(command, self._options)
            case _:
                if self._last is None:
                    raise _unsupported("= has no request before it to send again")
                self._repeat = Repeat(command.number())
                return self.steps(self._last)
        return []

    def steps(self, request: RequestText) -> list[Step]:
        repeat, self._repeat, self._last = self._repeat, Repeat(), request
        first, *others = request.statements
        if form := _DATE_FORM.match(without_comments(first.text)):
            self._options.ansi_dates = form[1].upper() == "ANSIDATE"
        if repeat.times == 0:
            return []
        if using := _split_using(first):
            return self._load(request.line, using[0], (using[1], *others), repeat)
        if repeat.times is None:
            raise _unsupported(".REPEAT * never ends before a request without USING")
        if self._export and (exports := self._exports(self._export, request, repeat)):
            return exports
        stops = self._options.repeat_stops
        return [Request(request.line, request.statements, None, repeat.times, stops)]

    def _load(
        self, line: int, fields: str, statements: tuple[Statement, ...], repeat: Repeat
    ) -> list[Step]:
        if self._import is None:
            raise _unsupported("USING needs an .IMPORT before it")
        if self._export and any(_is_query(statement) for statement in statements):
            raise _unsupported("a SELECT for each import record cannot be exported: use a join")
        if self._import.next_record is None:
            message = "an earlier .REPEAT * has read the whole import file, so this never runs"
            self._session.report(ScriptCode.COMMAND_IGNORED, line, message)
            return []
        schema = read_fields(fields, line, self._session)
        return [replace(self._import.load(schema, statements, repeat, self._options), line=line)]

    def _exports(self, file: ExportFile, request: RequestText, repeat: Repeat) -> list[Step]:
        if any(_UNEXPORTED_ROWS.match(statement.text) for statement in request.statements):
            message = "any rows that this statement returns are not written to the export file"
            self._session.report(ScriptCode.REPORT_SETTING_IGNORED, request.line, message)
        queries = [each for each in request.statements if _is_query(each)]
        if not queries:
            return []
        if len(queries) < len(request.statements) or repeat.times != 1:
            raise _unsupported("an exported SELECT must be sent once, and apart from other SQL")
        steps = [file.export(query, self._options) for query in queries]
        if isinstance(steps[0].format, ReportFormat) and self._options.page_layout:
            message = (
                f"the report is written without {', '.join(sorted(self._options.page_layout))}"
            )
            self._session.report(ScriptCode.REPORT_SETTING_IGNORED, request.line, message)
        return [*steps]


def _split_using(statement: Statement) -> tuple[str, Statement] | None:
    """The fields that USING names, as `name type, ...`, and the statement after them."""
    text = statement.text
    if not _USING.match(text):
        return None
    cursor = UtilityCursor(code_tokens(text, statement.line)[1:], statement.line)

    def in_brackets() -> str:
        cursor.expect("(")
        tokens = cursor.expression_tokens()
        cursor.expect(")")
        return text[tokens[0].start : tokens[-1].end]

    try:
        if cursor.at("("):
            fields = in_brackets()
        else:  # the older form: USING a (INTEGER), b (CHAR(2))
            fields = ", ".join(cursor.separated(lambda: f"{cursor.take().text} {in_brackets()}"))
    except UntranslatableError:
        message = "USING takes a bracketed list of names and types"
        raise UntranslatableError(ScriptCode.COMMAND_INVALID, message) from None
    return fields, Statement(cursor.line, "" if cursor.at_end else text[cursor.token().start :])


def _is_query(statement: Statement) -> bool:
    return _QUERY.match(without_comments(statement.text)) is not None


def _unsupported(message: str) -> UntranslatableError:
    return UntranslatableError(ScriptCode.REQUEST_UNSUPPORTED, message)
