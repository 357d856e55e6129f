"""The fields of a record, as DEFINE, .FIELD and DEFINE SCHEMA declare them."""

from __future__ import annotations

from dataclasses import dataclass

from converters.findings import UntranslatableError
from converters.statements.column_grammar import read_type
from converters.utilities.codes import UtilityCode
from converters.utilities.cursor import UtilityCursor, invalid, unsupported
from lz_core.schema import Column, Schema
from lz_core.types import ColumnType, TypeKind

_TYPE_WORDS = frozenset(
    ["VARYING", "PRECISION", "VARCHAR", "VARBYTE", "WITH", "TIME", "ZONE", "TO"]
) | {"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}
_SYNONYMS = {"CHARS": "CHAR", "CHARACTERS": "CHAR", "BYTES": "BYTE", "VARDATE": "VARCHAR"}
_UTF8_BYTES_PER_CHARACTER = 3


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    type: ColumnType
    start: int | None = None  # from 1; None follows the field before
    ansi_date: bool | None = None  # None follows the session's date form
    date_formats: tuple[str, str] | None = None  # a VARDATE's FORMATIN and FORMATOUT
    is_file_name: bool = False  # TPT's METADATA(FileName), which the record does not hold


def read_field_type(cursor: UtilityCursor, name: str) -> Field:
    line = cursor.line
    if date := cursor.accept_phrase("INTDATE", "ANSIDATE"):
        return Field(name, ColumnType(TypeKind.DATE), ansi_date=date == "ANSIDATE")
    first = cursor.name(f"the type of {name}").upper()
    try:
        field_type = read_type(" ".join([_SYNONYMS.get(first, first), *_rest_of_type(cursor)]))
    except UntranslatableError as error:
        if isinstance(error.code, UtilityCode):
            raise
        raise invalid(f"the type of the field {name} is not valid", line) from None
    if cursor.at("AS", "DEFERRED"):
        raise unsupported(f"{name} is read from a file for each row: put its value inline", line)
    if cursor.accept("METADATA"):
        if [token.key for token in cursor.item_list(cursor.take)] != ["FILENAME"]:
            raise unsupported(f"only FileName is known as METADATA: select a value as {name}", line)
        return Field(name, field_type, is_file_name=True)
    if first == "VARDATE":
        formats = (_date_format(cursor, "FORMATIN"), _date_format(cursor, "FORMATOUT"))
        return Field(name, field_type, date_formats=formats)
    return Field(name, field_type)


def _rest_of_type(cursor: UtilityCursor) -> list[str]:
    words: list[str] = []
    depth = 0
    while depth or cursor.at("(") or cursor.word in _TYPE_WORDS:
        token = cursor.take()
        depth += (token.key == "(") - (token.key == ")")
        words.append(token.value)
    return words


def _date_format(cursor: UtilityCursor, keyword: str) -> str:
    cursor.expect(keyword)
    bracketed = cursor.accept("(")
    pattern = cursor.string("a date format")
    if bracketed:
        cursor.expect(")")
    return pattern


def table_fields(schema: Schema, encoding: str, *, as_text: bool) -> tuple[Field, ...]:
    """The record that a utility makes of a table's columns. Its lengths count bytes."""
    width = {"utf-8": _UTF8_BYTES_PER_CHARACTER, "utf-16-le": 2}.get(encoding, 1)
    return tuple(Field(c.name, _record_type(c, width, as_text)) for c in schema.columns)


def _record_type(column: Column, width: int, as_text: bool) -> ColumnType:
    declared = column.type
    if not declared.is_text:
        return ColumnType(TypeKind.VARCHAR) if as_text else declared
    if not as_text and column.character_set != "UNICODE":
        width = min(width, 2)
    length = None if declared.length is None else declared.length * width
    return ColumnType(TypeKind.VARCHAR if as_text else declared.kind, length)
