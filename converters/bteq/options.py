"""BTEQ's settings, as far as the script has been read."""

from __future__ import annotations

import re
from dataclasses import dataclass, field, replace

from converters.codes import ScriptCode
from converters.findings import UntranslatableError
from converters.job import SetMaxError, SetSession, SetSeverity, Step
from converters.lexing.commands import PAGE_LAYOUT, WITHOUT_EFFECT, Command
from converters.lexing.tokens import unquoted
from converters.transfer_steps import ReportFormat
from lz_core.errors import LzError
from lz_core.layouts import codec_name

_SEVERITY_RULE = re.compile(
    r"[\s,]*(UNKNOWN|\d{1,5}|\([\s,]*\d[\d\s,]*\))\s*SEVERITY\s+(\d{1,3})\s*", re.IGNORECASE
)
_QUOTED = re.compile(r"""'(?:[^']|'')*'|"[^"]*\"""")
_WIDEST_SEPARATOR = 254


@dataclass(slots=True)
class Options:
    report: ReportFormat = field(default_factory=ReportFormat)
    page_layout: set[str] = field(default_factory=set)  # the settings that are on
    encoding: str = "latin-1"
    record_mode: bool = False
    indicators: bool = False
    ansi_dates: bool = False
    row_limit: int | None = None
    pack: int = 1
    repeat_stops: bool = False
    max_error: int | None = None

    def apply(self, command: Command) -> list[Step]:
        """Take in one setting, and give the steps that it needs when the job runs."""
        match command.name:
            case "ERRORLEVEL":
                return _severities(command)
            case "MAXERROR":
                self.max_error = command.number() if command.is_on else None
                return [SetMaxError(command.line, self.max_error)]
            case "SESSION":
                return self._session(command)
            case "PACK":
                self.pack = max(command.number(), 1)
            case "REPEATSTOP":
                self.repeat_stops = command.is_on
            case _:
                self._output_setting(command)
        return []

    def _output_setting(self, command: Command) -> None:
        match command.name:
            case "WIDTH":
                self.report = replace(self.report, width=command.number())
            case "SEPARATOR":
                self.report = replace(self.report, separator=_separator(command))
            case "NULL":
                text = _QUOTED.search(command.arguments)
                if text is None:
                    raise command.invalid("quoted text, as in .SET NULL AS '?'")
                self.report = replace(self.report, null_text=unquoted(text[0]))
            case "TITLEDASHES":
                self.report = replace(self.report, title_dashes=command.is_on)
            case "RECORDMODE":
                self.record_mode, self.indicators = command.is_on, False
            case "INDICDATA" | "INDICATORMODE":
                self.record_mode = self.indicators = command.is_on
            case "RETLIMIT":
                rows = re.split(r"[\s,]+", command.arguments)[0]
                self.row_limit = None if rows in ("", "*") else command.number(rows) or None
            case "DEFAULTS":
                self.report, self.page_layout = ReportFormat(), set()
            case name if name in PAGE_LAYOUT:
                is_on = command.is_on and command.arguments not in ("''", '""')
                (self.page_layout.add if is_on else self.page_layout.discard)(name)
            case name if name not in WITHOUT_EFFECT:
                raise UntranslatableError(
                    ScriptCode.COMMAND_INVALID, f".{name} is not a BTEQ command that lz knows"
                )

    def _session(self, command: Command) -> list[Step]:
        setting, _, value = " ".join(command.arguments.upper().split()).partition(" ")
        value = unquoted(value)
        if setting in ("TRANSACTION", "TRANS"):
            if value not in ("ANSI", "BTET"):
                raise command.invalid("TRANSACTION ANSI or TRANSACTION BTET")
            return [SetSession(command.line, "ansi" if value == "ANSI" else "teradata")]
        if setting == "DATEFORM":
            self.ansi_dates = "ANSI" in value
            return [
                SetSession(command.line, None, "ansidate" if self.ansi_dates else "integerdate")
            ]
        if setting == "CHARSET":
            try:
                self.encoding = codec_name(value)
            except LzError as error:
                raise UntranslatableError(ScriptCode.COMMAND_INVALID, str(error)) from None
        return []


def _severities(command: Command) -> list[Step]:
    if command.arguments.upper() == "ON":
        return []
    if command.arguments.upper() == "OFF":
        raise UntranslatableError(
            ScriptCode.COMMAND_INVALID, ".SET ERRORLEVEL OFF is not translated: name the codes"
        )
    if not command.arguments or _SEVERITY_RULE.sub("", command.arguments):
        raise command.invalid("codes and a severity, as in (3803, 3807) SEVERITY 0")
    return [
        SetSeverity(command.line, tuple(map(int, re.findall(r"\d{1,5}", codes))), int(severity))
        for codes, severity in _SEVERITY_RULE.findall(command.arguments)
    ]


def _separator(command: Command) -> str:
    if quoted := _QUOTED.match(command.arguments):
        return unquoted(quoted[0])
    if not command.arguments:
        return ReportFormat().separator
    first = command.arguments.split()[0]
    return " " * min(command.number(first), _WIDEST_SEPARATOR) if first.isdecimal() else first
