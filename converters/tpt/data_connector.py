"""The files that DataConnector operators read and write."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from converters.tpt.operators import Operator
from converters.transfer_steps import FileSource
from converters.utilities.codes import UtilityCode
from converters.utilities.cursor import unsupported
from converters.utilities.records import (
    FORMATS,
    Field,
    hex_text,
    layout_errors_at,
    record_layout,
    require_varying,
)
from converters.utilities.script_state import ScriptState
from lz_core.layouts import Delimited, MissingFields, Quoting, RecordFormat, RecordLayout, Trim
from lz_core.names import column_name

_QUOTING = {"Yes": Quoting.ALWAYS, "Optional": Quoting.OPTIONAL, "No": Quoting.NONE}
_FORMAT_NAMES = ("Delimited", "Text", "Formatted", "Formatted4", "Binary", "Unformatted")


def file_path(operator: Operator) -> str:
    name = operator.required("FileName")
    if name.lower().endswith(".zip"):
        message = f"{name} is a ZIP archive: name a plain or a .gz file in its place"
        raise unsupported(message, operator.line_of("FileName"))
    folder = operator.trimmed("DirectoryPath")
    if folder is None or name.startswith(("/", "\\")) or name[1:2] == ":":
        return name
    return folder.rstrip("/\\") + ("\\" if "\\" in folder else "/") + name


def record_format(operator: Operator, state: ScriptState) -> RecordFormat:
    name = operator.choice("Format", *_FORMAT_NAMES)
    if name is None:
        message = f"{operator.name} has no Format, so its file is taken as Delimited"
        state.report(UtilityCode.UTILITY_SETTING_ASSUMED, operator.line, message)
    elif name != "Delimited":
        return FORMATS[name.upper()]
    with layout_errors_at(operator.line):
        return _delimited(operator, state.encoding)


def _delimited(operator: Operator, encoding: str) -> Delimited:
    opening = operator.text("OpenQuoteMark") or '"'
    closing = operator.text("CloseQuoteMark") or opening
    escape = operator.text("EscapeQuoteDelimiter")
    trim = operator.choice("TrimColumns", "None", "Leading", "Trailing", "Both") or "None"
    empty_is_null = operator.flag("NullColumns", default=True)
    missing = MissingFields.NULL if empty_is_null else MissingFields.EMPTY
    return Delimited(
        delimiter=_delimiter(operator, encoding),
        delimiter_escape=operator.text("EscapeTextDelimiter"),
        quoting=_QUOTING[operator.choice("QuotedData", *_QUOTING) or "No"],
        open_quote=opening,
        close_quote=closing,
        quote_escape=None if escape == closing else escape,
        trim=Trim(trim.lower()),
        trim_character=operator.text("TrimChar") or " ",
        empty_is_null=empty_is_null,
        ignore_extra_fields=operator.flag("AcceptExcessColumns"),
        missing_fields=missing if operator.flag("AcceptMissingColumns") else MissingFields.REJECT,
        truncate_long_fields=operator.flag("TruncateColumnData"),
    )


def _delimiter(operator: Operator, encoding: str) -> str:
    if digits := operator.trimmed("TextDelimiterHex"):
        return hex_text(digits, encoding, operator.line_of("TextDelimiterHex"))
    delimiter = operator.text("TextDelimiter") or "|"
    return "\t" if delimiter.upper() == "TAB" else delimiter


def file_layout(
    operator: Operator, records: RecordFormat, fields: Sequence[Field], state: ScriptState
) -> RecordLayout:
    return record_layout(fields, records, operator.line, state, operator.flag("IndicatorMode"))


def file_source(
    operator: Operator, records: RecordFormat, fields: Sequence[Field], state: ScriptState
) -> FileSource:
    if isinstance(records, Delimited):
        require_varying(fields, operator.line)
    operator.choice("OpenMode", "Read")
    layout = file_layout(operator, records, [f for f in fields if not f.is_file_name], state)
    return FileSource(
        file_path(operator),
        replace(layout, first_record=(operator.number("SkipRows") or 0) + 1),
        is_file_list=operator.flag("FileList"),
        skip_in_every_file=operator.flag("SkipRowsEveryFile"),
        stop_at_malformed=not _sets_malformed_aside(operator, state),
        file_name_field=_file_name_field(fields, operator.line, state),
    )


def _file_name_field(fields: Sequence[Field], line: int, state: ScriptState) -> str | None:
    names = [column_name(field.name) for field in fields if field.is_file_name]
    if len(names) > 1:
        raise unsupported("two METADATA(FileName) columns: select the first one twice", line)
    for name in names:
        message = f"{name} takes each file's name without its folder"
        state.report(UtilityCode.UTILITY_BEHAVIOUR_DIFFERS, line, message)
    return next(iter(names), None)


def _sets_malformed_aside(operator: Operator, state: ScriptState) -> bool:
    name = next(filter(operator.trimmed, ("RecordErrorFileName", "RowErrFileName")), None)
    if name is None:
        return False
    if "errorlimit" in operator.attributes and operator.number("ErrorLimit"):
        message = "a DataConnector's ErrorLimit is not kept: move it to the loading operator"
        raise unsupported(message, operator.line_of("ErrorLimit"))
    message = f"{name} is not written: malformed records are kept as the snapshot's rejects"
    state.report(UtilityCode.UTILITY_BEHAVIOUR_DIFFERS, operator.line_of(name), message)
    return True
