"""Turn a utility's fields and record format into a record layout."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from converters.lexing.tokens import TokenKind, unset_variable
from converters.utilities.cursor import UtilityCursor, invalid, needs_value, unsupported
from converters.utilities.fields import Field
from lz_core.errors import LzError
from lz_core.layouts import (
    Binary,
    Delimited,
    FixedWidth,
    Framing,
    Quoting,
    RecordFormat,
    RecordLayout,
    Trim,
    codec_name,
)
from lz_core.names import column_name
from lz_core.schema import Column, Schema
from lz_core.types import TypeKind

FORMATS: dict[str, RecordFormat] = {
    "TEXT": FixedWidth(),
    "FORMATTED": Binary(framing=Framing.FORMATTED),
    "FASTLOAD": Binary(framing=Framing.FORMATTED),
    "FORMATTED4": Binary(framing=Framing.FORMATTED4),
    "BINARY": Binary(framing=Framing.BINARY),
    "UNFORMAT": Binary(framing=Framing.UNFORMAT),
    "UNFORMATTED": Binary(framing=Framing.UNFORMAT),
}
_MAINFRAME_ENCODINGS = ("cp037", "cp273")
_VARYING = (TypeKind.VARCHAR, TypeKind.VARBYTE, TypeKind.CLOB, TypeKind.JSON, TypeKind.XML)


@dataclass(frozen=True, slots=True)
class FileFormat:
    """What a script says of a file, apart from its fields."""

    records: RecordFormat = FORMATS["FORMATTED"]
    stop_at_malformed: bool = True
    error_file: str | None = None


@contextmanager
def layout_errors_at(line: int) -> Iterator[None]:
    try:
        yield
    except LzError as error:
        raise invalid(str(error), line) from None


def encoding_of(character_set: str, line: int) -> str:
    if variable := unset_variable(character_set):
        raise needs_value(variable, "the character set", line)
    with layout_errors_at(line):
        return record_encoding(character_set)


def record_encoding(character_set: str) -> str:
    codec = codec_name(character_set)
    return "utf-16-le" if codec == "utf-16" else codec


def read_format(cursor: UtilityCursor) -> FileFormat:
    """The words after SET RECORD or FORMAT."""
    line = cursor.line
    name = cursor.expect_phrase("VARTEXT", *FORMATS)
    if name != "VARTEXT":
        return FileFormat(FORMATS[name])
    with layout_errors_at(line):
        return _read_vartext(cursor)


def _read_vartext(cursor: UtilityCursor) -> FileFormat:
    cursor.accept("DELIMITER")
    records = Delimited(delimiter=_mark(cursor) or "|", ignore_extra_fields=True)
    stop, error_file = True, None
    while True:
        if cursor.accept("NOSTOP"):
            stop = False
        elif cursor.accept("EFILE"):
            error_file = cursor.string("the error file")
        elif cursor.accept("QUOTE"):
            choice = cursor.expect_phrase("YES", "OPTIONAL", "NO")
            quoting = {"YES": Quoting.ALWAYS, "OPTIONAL": Quoting.OPTIONAL, "NO": Quoting.NONE}
            opening = _mark(cursor) or '"'
            closing = _mark(cursor) or opening
            records = replace(
                records, quoting=quoting[choice], open_quote=opening, close_quote=closing
            )
        elif cursor.accept("TRIM"):
            trim = Trim(cursor.expect_phrase("NONE", "LEADING", "TRAILING", "BOTH").lower())
            records = replace(records, trim=trim, trim_character=_mark(cursor) or " ")
        elif not cursor.accept_phrase("DISPLAY_ERRORS", "DISPLAY ERRORS"):
            return FileFormat(records, stop, error_file)


def _mark(cursor: UtilityCursor) -> str | None:
    """A delimiter or quote mark, if one comes next: '|', "|" or '09'XC."""
    line = cursor.line
    if cursor.token().kind not in (TokenKind.STRING, TokenKind.QUOTED):
        return None
    text = cursor.take().value
    if not text:
        raise invalid("a delimiter or quote mark cannot be empty", line)
    return hex_text(text, "latin-1", line) if cursor.accept_phrase("XC", "XB", "X") else text


def hex_text(digits: str, encoding: str, line: int) -> str:
    if variable := unset_variable(digits):
        raise needs_value(variable, "a hexadecimal delimiter", line)
    try:
        return bytes.fromhex(digits).decode(encoding)
    except ValueError:
        raise invalid("a hexadecimal delimiter takes two digits for each byte", line) from None


def require_varying(fields: Sequence[Field], line: int) -> None:
    for field in fields:
        if field.type.kind not in _VARYING:
            message = f"delimited text has only VARCHAR fields, but {field.name} is {field.type}"
            raise invalid(message, line)


def schema_of(fields: Sequence[Field], line: int) -> Schema | None:
    columns: dict[str, Column] = {}
    for field in fields:
        name = column_name(field.name)
        if name.lower() in columns:
            raise invalid(f"two fields are named {name}", line)
        columns[name.lower()] = Column(name, field.type)
    return Schema(tuple(columns.values())) if columns else None


def record_layout(
    fields: Sequence[Field],
    records: RecordFormat,
    line: int,
    *,
    encoding: str,
    indicators: bool,
    ansi_dates: bool,
) -> RecordLayout:
    starts = tuple(field.start for field in fields) if any(f.start for f in fields) else None
    if not isinstance(records, Delimited):
        records = replace(records, indicators=indicators, starts=starts)
    if isinstance(records, Binary):
        records = replace(records, ansi_dates=_dates_are_text(fields, ansi_dates, line))
        if encoding in _MAINFRAME_ENCODINGS:
            records = replace(records, byte_order="big", packed_decimals=True)
    return RecordLayout(schema_of(fields, line), records, encoding)


def _dates_are_text(fields: Sequence[Field], session_form: bool, line: int) -> bool:
    forms = {
        session_form if field.ansi_date is None else field.ansi_date
        for field in fields
        if field.type.kind is TypeKind.DATE
    }
    if len(forms) > 1:
        message = "a record mixes ANSIDATE and INTDATE: declare the ANSIDATE fields as CHAR(10)"
        raise unsupported(message, line)
    return forms.pop() if forms else session_form
