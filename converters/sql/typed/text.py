"""Text: padding that shows, cutting to a length, and concatenation."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from converters.googlesql.layout import chained
from converters.sql.context import Context, Failure
from converters.sql.googlesql import call, function
from converters.sql.keys import without_trailing_blanks
from converters.sql.values import Precedence, Value, literal, string, varchar
from lz_core.types import ColumnType, TypeKind

_LONGEST_FOLDED_PADDING = 40


def derived(source: Value, sql: str, length: int | None) -> Value:
    """VARCHAR made from `source`, which passes on its case rule."""
    return Value(sql, varchar(length), case_specific=source.case_specific)


def padded(value: Value) -> Value:
    """Text as Teradata holds it: a CHAR gets back the blanks that are not stored."""
    if value.type is None or value.type.kind is not TypeKind.CHAR:
        return value
    length = value.type.length or 1
    if value.padded is not None:
        result = value.padded
    elif isinstance(value.constant, str) and length <= _LONGEST_FOLDED_PADDING:
        result = string(value.constant.ljust(length))
    else:
        result = function("RPAD", varchar(length), value, length)
    return replace(result, case_specific=value.case_specific, upper=value.upper)


def fitted(context: Context, value: Value, target: ColumnType, may_fail: bool = False) -> Value:
    """Text in a character type. With `may_fail`, as in ANSI mode, only blanks may be cut off."""
    length, fixed = target.length, target.kind is TypeKind.CHAR
    if isinstance(value.constant, str):
        return _fitted_constant(context, value, target, may_fail)
    text = value if fixed or _loses_padding(value, length) else padded(value)
    if length is not None and (text.length is None or text.length > length):
        if may_fail:
            text = context.fallible("fit_text", varchar(length), Failure.TRUNCATION, text, length)
        else:
            text = function("LEFT", varchar(length), text, length)
    shown = None
    if fixed and text.kind is not TypeKind.CHAR:
        if not may_fail:
            shown = function("RPAD", varchar(length), value, length or 1)
        text = without_trailing_blanks(text)
    return Value(
        text.sql,
        target,
        text.precedence,
        case_specific=value.case_specific,
        trimmed=text.trimmed,
        printable=value.printable,
        upper=value.upper,
        padded=shown,
    )


def concatenated(parts: Sequence[Value]) -> Value:
    """Texts joined. The result is a CHAR only if each of them is."""
    lengths = [part.length for part in parts]
    length = None if None in lengths else sum(filter(None, lengths))
    case_specific = any(part.case_specific for part in parts)
    sql = chained("||", [padded(part).within(Precedence.SIGN) for part in parts])
    whole = Value(sql, varchar(length), Precedence.PRODUCT, case_specific=case_specific)
    if any(part.kind is not TypeKind.CHAR for part in parts):
        return whole
    type_ = ColumnType(TypeKind.CHAR, length)
    return Value(call("RTRIM", whole, "' '"), type_, case_specific=case_specific, padded=whole)


def _loses_padding(value: Value, length: int | None) -> bool:
    """A CHAR keeps its blanks in a VARCHAR only if all of it fits."""
    return length is not None and (value.length or 0) > length


def _fitted_constant(context: Context, value: Value, target: ColumnType, may_fail: bool) -> Value:
    text = str(value.constant)
    if value.kind is TypeKind.CHAR and not _loses_padding(value, target.length):
        text = text.ljust(value.length or 0)
    if may_fail and target.length is not None and text[target.length :].strip(" "):
        return context.failing(target, Failure.TRUNCATION)
    text = text[: target.length]
    result = literal(text.rstrip(" ") if target.kind is TypeKind.CHAR else text, target)
    return replace(result, case_specific=True) if value.case_specific else result
