"""The one type that the branches of CASE, COALESCE and their kin take."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from converters.sql.context import Context, invalid
from converters.sql.typed.arithmetic import common_interval
from converters.sql.typed.conversions import convert
from converters.sql.typed.datetimes import fraction_digits
from converters.sql.typed.formats import as_text
from converters.sql.typed.numbers import decimal_type, is_floating, retyped, scale_of
from converters.sql.values import DATE, FLOAT, NULL, NUMBER, Value, reach
from lz_core.number_formats import whole_digits
from lz_core.types import INTEGER_BITS, ColumnType, TypeKind


def unified(context: Context, branches: Sequence[Value]) -> tuple[list[Value], Value]:
    """The branches in their common type, and a result of that type that lacks only its text."""
    present = [branch for branch in branches if not branch.is_null]
    if not present:
        typed = next((branch for branch in branches if branch.type), NULL)
        return [typed] * len(branches), Value("", typed.type, is_null=True)
    if any(branch.type is None for branch in present):
        return list(branches), Value("", None)
    if any(branch.is_text for branch in present) and all(b.is_text or b.is_number for b in present):
        branches = [branch if branch.is_null else as_text(context, branch) for branch in branches]
    type_ = _common_type([b.type for b in branches if b.type and not b.is_null])
    converted = [_widened(context, branch, type_) for branch in branches]
    if type_.is_decimal and all(b.is_null or b.is_integer for b in converted):
        converted = [branch if branch.is_null else retyped(branch, type_) for branch in converted]
    case_specific = any(branch.case_specific for branch in branches)
    largest = reach(*converted) if type_.is_integer else None
    return converted, Value("", type_, case_specific=case_specific, largest=largest)


def chosen(result: Value, sql: str) -> Value:
    return replace(result, sql=sql)


def _widened(context: Context, branch: Value, type_: ColumnType) -> Value:
    if branch.is_null:
        return NULL
    if branch.is_number and type_.is_number:
        same = branch.is_integer and type_.kind is not TypeKind.FLOAT
        return branch if same else retyped(branch, type_)
    return convert(context, branch, type_)


def _common_type(types: list[ColumnType]) -> ColumnType:
    kinds = {type_.kind for type_ in types}
    if all(t.is_text for t in types) or all(t.is_bytes for t in types):
        lengths = [type_.length for type_ in types]
        varying = TypeKind.VARCHAR if types[0].is_text else TypeKind.VARBYTE
        length = None if None in lengths else max(filter(None, lengths), default=0)
        return ColumnType(types[0].kind if len(kinds) == 1 else varying, length)
    if all(type_.is_number for type_ in types):
        return _common_number(types)
    others = [type_ for type_ in types if not type_.is_text and not type_.is_number]
    kinds = {type_.kind for type_ in others}
    if kinds == {TypeKind.DATE}:
        return DATE
    if kinds == {TypeKind.INTERVAL}:
        return reduce(common_interval, others)
    if kinds in ({TypeKind.TIME}, {TypeKind.TIMESTAMP}, {TypeKind.DATE, TypeKind.TIMESTAMP}):
        timed = [type_ for type_ in others if type_.kind is not TypeKind.DATE]
        zoned = any(type_.with_time_zone for type_ in timed)
        return replace(timed[0], scale=max(map(fraction_digits, timed)), with_time_zone=zoned)
    if len(kinds) == 1:
        return others[0]
    raise invalid(f"the branches have no type in common: {', '.join(sorted(kinds))}")


def _common_number(types: list[ColumnType]) -> ColumnType:
    if FLOAT in types:
        return FLOAT
    if all(type_.is_integer for type_ in types):
        return max(types, key=lambda type_: INTEGER_BITS[type_.kind])
    if any(map(is_floating, types)):
        return NUMBER
    scale = max(map(scale_of, types))
    common = decimal_type(max(map(whole_digits, types)) + scale, scale)
    return (
        replace(common, kind=TypeKind.NUMBER)
        if any(t.kind is TypeKind.NUMBER for t in types)
        else common
    )
