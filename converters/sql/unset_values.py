"""Variables without a value. A literal's type depends on its size, and some results on its type.

What is reported here, `lz exec` refuses to fill in.
"""

from __future__ import annotations

from dataclasses import replace

from converters.findings import Finding
from converters.sql.codes import SqlCode
from converters.sql.context import Context
from converters.sql.values import BIGINT, INTEGER, Value, string
from lz_core.names import PLACEHOLDER
from lz_core.types import TEXT, ColumnType, TypeKind

# The narrowest type gives way to any other, and the size goes with the value through a query.
_NARROWEST, _ANY_SIZE = ColumnType(TypeKind.BYTEINT), BIGINT.integer_range[1]


def number_variable(context: Context, name: str, is_position: bool) -> Value:
    """`lz exec` gives an unquoted variable nothing but a whole number."""
    message, names = f"{name} is taken for a whole number", tuple(PLACEHOLDER.findall(name))
    context.session.add_finding(Finding(SqlCode.UNTYPED_VARIABLE, context.line, message, names))
    context.number_variables.add(name)
    if is_position:
        _report(context, {name}, "the item that is sorted or grouped by")
    if not context.session.types_variables:
        return Value(name, None)
    return Value(name, _NARROWEST, largest=_ANY_SIZE)


def text_with_variables(context: Context, text: str) -> Value:
    context.text_variables.update(found[0] for found in PLACEHOLDER.finditer(text))
    return Value(string(text).sql, TEXT)


def as_operands(context: Context, operands: list[Value]) -> list[Value]:
    """Arithmetic takes a variable for an INTEGER, though a longer literal is a DECIMAL."""
    takes_numbers = all(each.is_number for each in operands if each.type)

    def operand(value: Value) -> Value:
        is_untyped = value.type is None and PLACEHOLDER.fullmatch(value.sql)
        if not (_has_any_size(context, value) or (is_untyped and takes_numbers)):
            return value
        context.session.integer_variables |= _named_in(value, context.number_variables)
        return replace(value, type=INTEGER, largest=None)

    return list(map(operand, operands))


def printed_type(context: Context, value: Value, type_: ColumnType) -> ColumnType:
    """A type whose default FORMAT has room for the value. A DECIMAL's would show a point."""
    if not _has_any_size(context, value):
        return type_
    context.session.integer_variables |= _named_in(value, context.number_variables)
    return INTEGER


def rely_on_size(context: Context, value: Value, what: str) -> None:
    """Report the variables that `value` takes its size from, since that decides `what`."""
    if value.kind is TypeKind.VARCHAR and value.length is None:
        _report(context, _named_in(value, context.text_variables), what)
    elif _has_any_size(context, value):
        _report(context, _named_in(value, context.number_variables), what)


def _has_any_size(context: Context, value: Value) -> bool:
    is_open = value.largest == _ANY_SIZE and value.kind is not TypeKind.BIGINT
    return is_open and bool(context.number_variables)


def _named_in(value: Value, variables: set[str]) -> set[str]:
    """A derived table's column shows no variable, and may hold any of the statement's."""
    return {name for name in variables if name in value.sql} or variables


def _report(context: Context, variables: set[str], what: str) -> None:
    if variables:
        written = " or ".join(sorted(variables))
        message, names = f"the value of {written} decides {what}", PLACEHOLDER.findall(written)
        context.session.add_finding(Finding(SqlCode.VALUE_NEEDED, context.line, message, (*names,)))
