"""The keys by which Teradata compares, groups and sorts: text without case or trailing blanks."""

from __future__ import annotations

from dataclasses import replace

from converters.googlesql.layout import bracketed
from converters.sql.googlesql import call, cast, infix
from converters.sql.values import Value, integer, string, varchar
from lz_core.types import TEXT, TypeKind


def comparison_key(value: Value) -> Value:
    """The value itself if BigQuery already compares it as Teradata does."""
    return text_key(value, not value.case_specific) if value.is_text else value


def order_key(value: Value) -> Value:
    """What BigQuery sorts as Teradata does, which pads the shorter text with blanks."""
    if not value.is_text or is_printable(value):
        return comparison_key(value)
    return padded_key(value, not value.case_specific)


def is_printable(value: Value) -> bool:
    """Whether it is known to hold nothing below the blank, so that trimming equals padding."""
    if isinstance(value.constant, str):
        return all(character >= " " for character in value.constant)
    return value.printable or value.is_null


def padded_key(value: Value, case_blind: bool) -> Value:
    text = in_upper_case(value) if case_blind else value
    return Value(f"lz.order_key{bracketed([text])}", TEXT)


def partition_key(value: Value) -> Value:
    """BigQuery cannot partition by FLOAT64. Adding 0 makes -0 and 0 one value."""
    if value.kind is TypeKind.FLOAT:
        return cast(infix(value, "+", integer(0), None), TEXT)
    return comparison_key(value)


def text_key(value: Value, case_blind: bool, plainly: bool = False) -> Value:
    trimmed = without_trailing_blanks(value)
    return in_upper_case(trimmed, plainly) if case_blind else trimmed


def without_trailing_blanks(value: Value) -> Value:
    if value.trimmed or value.is_null or value.kind is TypeKind.CHAR:
        return value
    if isinstance(value.constant, str):
        return _refolded(value, value.constant.rstrip(" "))
    sql = call("RTRIM", value, "' '")
    type_ = varchar(value.length)
    return Value(sql, type_, case_specific=value.case_specific, trimmed=True, upper=value.upper)


def in_upper_case(value: Value, plainly: bool = False) -> Value:
    """`plainly` is for where it cannot matter that BigQuery's UPPER makes SS of ß, or FI of ﬁ."""
    if value.upper or value.is_null:
        return value
    if isinstance(value.constant, str) and value.constant.isascii():
        return _refolded(value, value.constant.upper())
    return Value(
        call("UPPER", value) if plainly else f"lz.upper{bracketed([value])}",
        value.type,
        case_specific=value.case_specific,
        trimmed=value.trimmed,
        upper=True,
    )


def _refolded(value: Value, text: str) -> Value:
    if text == value.constant:
        return value
    return replace(value, sql=string(text).sql, constant=text, padded=None)
