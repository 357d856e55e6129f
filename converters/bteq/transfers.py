"""The files that .IMPORT and .EXPORT open, and the steps that requests make of them."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from converters.bteq.options import Options
from converters.codes import ScriptCode
from converters.findings import UntranslatableError
from converters.job import Statement
from converters.lexing.commands import Command
from converters.lexing.tokens import unquoted
from converters.transfer_steps import (
    Apply,
    Dml,
    ExportStep,
    FileSource,
    Input,
    LoadStep,
    ReportFormat,
    Utility,
)
from lz_core.layouts import Binary, Delimited, FixedWidth, Quoting, RecordFormat, RecordLayout
from lz_core.schema import Schema

MAX_ARGUMENT_CHARACTERS = 1000

_QUOTED = r"""'(?:[^']|'')*'|"[^"]*\""""
_KEYWORDS = "SKIP|LIMIT|OPEN|CLOSE|BOM|NOBOM|AXSMOD|DEFERLIMITS|LOBCOLS"
_FILE = re.compile(
    rf"(?P<mode>(?:{_QUOTED}|[^'\"])*?)\b(?:FILE|DDNAME|DD)\b\s*=?\s*"
    rf"(?P<path>{_QUOTED}|.+?)(?P<rest>(?:[\s,]++(?:{_KEYWORDS})\b.*)?)[\s,]*+",
    re.IGNORECASE,
)
_VARTEXT = re.compile(
    rf"VARTEXT\s*(?P<delimiter>{_QUOTED}|[^\w\s])?"
    rf"(?:\s*QUOTE\s+(?P<quoting>YES|NO|OPTIONAL)\s*(?P<quote>{_QUOTED})?)?",
    re.IGNORECASE,
)
_QUOTING = {"NO": Quoting.NONE, "YES": Quoting.ALWAYS, "OPTIONAL": Quoting.OPTIONAL}
_BYTES_PER_CHARACTER = {"utf-8": 3, "utf-16": 2}


@dataclass(frozen=True, slots=True)
class NamedFile:
    mode: str
    path: str
    rest: str

    def number(self, keyword: str, command: Command) -> int | None:
        given = re.search(rf"\b{keyword}\b\s*=?\s*([^\s,]*)", self.rest, re.IGNORECASE)
        return command.number(given[1]) if given else None


def named_file(command: Command) -> NamedFile:
    if len(command.arguments) > MAX_ARGUMENT_CHARACTERS:
        raise command.invalid(f"at most {MAX_ARGUMENT_CHARACTERS:,} characters")
    parts = _FILE.fullmatch(command.arguments)
    if parts is None:
        raise command.invalid("FILE = and a file's name")
    if re.search(r"\b(AXSMOD|LOBCOLS|DEFERLIMITS)\b", parts["rest"], re.IGNORECASE):
        raise command.invalid("a plain file here: access modules and LOB files are not translated")
    return NamedFile(parts["mode"].strip(), unquoted(parts["path"]), parts["rest"])


@dataclass(frozen=True, slots=True)
class Repeat:
    times: int | None = 1  # None is to the end of the import file
    pack: int = 1


def read_repeat(command: Command, options: Options) -> Repeat:
    words = command.arguments.upper().replace("=", " ").replace("*", " * ").split()
    if not words or words[0] in ("RECS", "REQS", "PACK"):
        words.insert(0, "*" if "RECS" in words or "REQS" in words else "1")
    clauses = dict(zip(words[1::2], words[2::2], strict=False))
    if len(words) % 2 == 0 or not clauses.keys() <= {"RECS", "REQS", "PACK"}:
        raise command.invalid("a number or *, then perhaps PACK and a number")
    pack = max(command.number(clauses["PACK"]), 1) if "PACK" in clauses else options.pack
    limits = [
        command.number(count) * records
        for count, records in ((words[0], 1), (clauses.get("RECS"), 1), (clauses.get("REQS"), pack))
        if count not in (None, "*")
    ]
    return Repeat(min(limits, default=None), pack)


class ImportFile:
    def __init__(self, command: Command) -> None:
        self._command = command
        self._file = named_file(command)
        self.next_record: int | None = (self._file.number("SKIP", command) or 0) + 1
        self._format(Options())

    def load(
        self, fields: Schema, statements: tuple[Statement, ...], repeat: Repeat, options: Options
    ) -> LoadStep:
        """The load that a USING request makes of the next records."""
        first = self.next_record or 1
        last = None if repeat.times is None else first + repeat.times - 1
        self.next_record = None if last is None else last + 1
        layout = RecordLayout(fields, self._format(options), options.encoding, first, last)
        dml = Dml(tuple(statement.text for statement in statements))
        return LoadStep(
            statements[0].line,
            Utility.BTEQ,
            (Input(FileSource(self._file.path, layout, stop_at_malformed=False), (Apply(dml),)),),
            pack=repeat.pack,
            stop_at_error=options.repeat_stops
            or (options.max_error is not None and options.max_error < 8),
        )

    def _format(self, options: Options) -> RecordFormat:
        mode = self._file.mode
        if vartext := _VARTEXT.fullmatch(mode):
            quote = unquoted(vartext["quote"] or '"')
            delimiter = unquoted(vartext["delimiter"] or "|")
            return Delimited(
                delimiter="\t" if delimiter.upper() in ("\\T", "TAB") else delimiter,
                quoting=_QUOTING[(vartext["quoting"] or "NO").upper()],
                open_quote=quote,
                close_quote=quote,
                ignore_extra_fields=True,
            )
        if mode.upper() == "REPORT":
            return FixedWidth()
        if mode.upper() in ("DATA", "INDICDATA", ""):
            return _binary(mode.upper() == "INDICDATA", options)
        raise self._command.invalid("VARTEXT, REPORT, DATA or INDICDATA, then FILE = and a name")


class ExportFile:
    def __init__(self, command: Command) -> None:
        self._file = named_file(command)
        self.mode = self._file.mode.upper()
        self._row_limit = self._file.number("LIMIT", command)
        if self.mode not in ("", "REPORT", "REPORTWIDE", "DATA", "INDICDATA", "RECORD"):
            raise command.invalid("REPORT, DATA or INDICDATA, then FILE = and a name; or RESET")

    def export(self, query: Statement, options: Options) -> ExportStep:
        return ExportStep(
            query.line,
            Utility.BTEQ,
            (query.text,),
            self._file.path,
            self._format(options),
            append=True,
            row_limit=self._row_limit or options.row_limit,
        )

    def _format(self, options: Options) -> RecordLayout | ReportFormat:
        """.EXPORT sets the response mode, and a later .SET can still change it."""
        is_report = self.mode.startswith("REPORT")
        if not options.record_mode:
            return replace(
                options.report, encoding=options.encoding, has_titles=is_report or not self.mode
            )
        if is_report:
            message = "a REPORT in record mode is a hexadecimal dump: export DATA, or leave it off"
            raise UntranslatableError(ScriptCode.REQUEST_UNSUPPORTED, message)
        return RecordLayout(None, _binary(options.indicators, options), options.encoding)


def _binary(indicators: bool, options: Options) -> Binary:
    return Binary(
        indicators=indicators,
        ansi_dates=options.ansi_dates,
        bytes_per_character=_BYTES_PER_CHARACTER.get(options.encoding, 1),
    )
