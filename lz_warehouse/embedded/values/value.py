"""A translated expression, and the means to build one from others."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from lz_warehouse.embedded.types import (
    BIGNUMERIC_SCALE,
    BOOL,
    INT64,
    STRING,
    Digits,
    Kind,
    Type,
    array_of,
)
from lz_warehouse.interface import Interval
from lz_warehouse.results import decimal_text

UNKNOWN: Any = object()
_NAME = re.compile(r'"[^"]+"(\."[^"]+")?|_\d+_\d+')
_lambda_depth = ContextVar("lambda_depth", default=0)


@dataclass(frozen=True, slots=True)
class Value:
    sql: str  # DuckDB's; safe as an operand, and exactly of the type's physical type
    type: Type
    constant: Any = UNKNOWN
    literal: bool = False  # literals coerce more freely than other constants
    written: str = ""  # the digits of a floating point literal
    operator: str = ""  # how it was made from its operands, where a later step needs to know
    operands: tuple[Value, ...] = ()

    @property
    def kind(self) -> Kind:
        return self.type.kind

    @property
    def is_constant(self) -> bool:
        return self.constant is not UNKNOWN

    @property
    def is_untyped(self) -> bool:
        """A bare NULL or a call of ERROR, which take any type."""
        return self.literal and (self.constant is None or self.operator == "ERROR")

    def __str__(self) -> str:
        return self.sql


NULL = Value("CAST(NULL AS BIGINT)", INT64, None, literal=True)


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def quote_text(text: str) -> str:
    """A string constant. It never holds what looks like a generated name, which starts `"#`."""
    quoted = "'" + text.replace("'", "''") + "'"
    split = quoted.replace("\0", "' || chr(0) || '").replace('"#', "\"' || '#")
    return quoted if split == quoted else f"({split})"


def constant(value: Any, type_: Type) -> Value:
    """A Python value in SQL. A decimal is held in as few digits as it needs."""
    type_ = type_.plain
    if type_.is_decimal:
        whole, _, fraction = decimal_text(Decimal(value or 0)).lstrip("-0").partition(".")
        digits = Digits(len(whole) or int(not fraction), len(fraction))
        type_ = Type(type_.kind, digits=digits if digits.fit else None)
    return Value(_constant_sql(value, type_), type_, value)


def text(value: str) -> Value:
    return constant(value, STRING)


def integer(value: int) -> Value:
    return constant(value, INT64)


def truth(condition: str) -> Value:
    return Value(f"({condition})", BOOL)


def unscaled_text(number: Decimal) -> str:
    numerator, denominator = number.as_integer_ratio()
    return str(numerator * 10**BIGNUMERIC_SCALE // denominator)


def interval_sql_text(interval: Interval) -> str:
    return f"{interval.months} months {interval.days} days {interval.microseconds} microseconds"


def _constant_sql(value: Any, type_: Type) -> str:
    if value is None:
        return f"CAST(NULL AS {type_.physical})"
    match type_.kind:
        case Kind.STRING | Kind.JSON:
            return quote_text(value)
        case Kind.BOOL:
            return "TRUE" if value else "FALSE"
        case Kind.BYTES:
            return f"unhex('{value.hex()}')"
        case Kind.ARRAY:
            elements = ", ".join(_constant_sql(element, type_.item) for element in value)
            return f"CAST([{elements}] AS {type_.physical})"
        case Kind.STRUCT:
            members = zip(value.values(), type_.members, strict=True)
            return struct_sql([_constant_sql(each, member.type) for each, member in members])
        case Kind.RANGE:
            edges = (value.start or "-infinity", value.end or "infinity")
            return struct_sql([_constant_sql(edge, type_.item) for edge in edges])
    return f"CAST('{_scalar_text(value, type_)}' AS {type_.physical})"


def _scalar_text(value: Any, type_: Type) -> str:
    if type_.is_decimal:
        return unscaled_text(Decimal(value)) if type_.is_wide else decimal_text(Decimal(value))
    if isinstance(value, Interval):
        return interval_sql_text(value)
    return str(value.replace(tzinfo=None) if isinstance(value, dt.datetime) else value)


def struct_sql(members: Sequence[object]) -> str:
    return f"struct_pack({', '.join(f'f{n} := {sql}' for n, sql in enumerate(members))})"


def member_of(struct: Value, position: int) -> Value:
    type_ = struct.type.element or struct.type.members[position].type
    return Value(f"struct_extract({struct}, 'f{position}')", type_)


def failure(type_: Type, *message: str | Value) -> Value:
    """Raise an error when evaluated. DuckDB's own error() cannot stand inside its TRY."""
    parts = (quote_text(part) if isinstance(part, str) else part.sql for part in message)
    failing = f"CAST(concat('<lz-error>', {', '.join(parts)}, '</lz-error>') AS BOOLEAN)"
    return Value(f"CAST(CAST({failing} AS VARCHAR) AS {type_.physical})", type_)


def guarded(value: Value, wrong: str, *message: str | Value) -> Value:
    """`value`, or an error where the condition `wrong` holds."""
    sql = f"CASE WHEN {wrong} THEN {failure(value.type, *message)} ELSE {value} END"
    return Value(sql, value.type)


@contextmanager
def _lambda_prefix() -> Iterator[str]:
    """Names by depth, so that an expression always translates to the same text."""
    token = _lambda_depth.set(_lambda_depth.get() + 1)
    try:
        yield f"_{_lambda_depth.get()}_"
    finally:
        _lambda_depth.reset(token)


def is_random(sql: str) -> bool:
    return "random()" in sql or "uuid()" in sql


def is_cheap(value: Value) -> bool:
    return value.is_constant or bool(_NAME.fullmatch(value.sql))


def let(values: Sequence[Value], build: Callable[..., Value]) -> Value:
    """Build an expression that uses each value freely, though each is evaluated once."""
    with _lambda_prefix() as prefix:
        bound = {f"{prefix}{n}": each for n, each in enumerate(values) if not is_cheap(each)}
        names = (
            Value(f"{prefix}{n}", each.type) if f"{prefix}{n}" in bound else each
            for n, each in enumerate(values)
        )
        return invoked(bound, build(*names))


def invoked(bound: dict[str, Value], body: Value) -> Value:
    if not bound:
        return body
    arguments = ", ".join(value.sql for value in bound.values())
    return Value(f"invoke(lambda {', '.join(bound)}: {body}, {arguments})", body.type)


def each_element(array: Value, build: Callable[[Value], Value]) -> Value:
    with _lambda_prefix() as prefix:
        body = build(Value(f"{prefix}0", array.type.item))
    return Value(f"list_transform({array}, lambda {prefix}0: {body})", array_of(body.type))


def fill(template: str, type_: Type, *values: Value) -> Value:
    """Put the values in a template's {0}, {1}, ...; a repeated one is still evaluated once."""
    if all(template.count(f"{{{n}}}") < 2 for n in range(len(values))):
        return Value(template.format(*values), type_)
    return let(values, lambda *names: Value(template.format(*names), type_))


def cast_physically(value: Value, type_: Type) -> Value:
    if value.type.physical == type_.physical:
        return replace(value, type=type_, literal=False)
    return Value(f"CAST({value} AS {type_.physical})", type_)


@dataclass(frozen=True, slots=True)
class Moment:
    """The time as one statement sees it."""

    now: dt.datetime
    today: dt.date | None  # a pinned CURRENT_DATE
    zone: str
