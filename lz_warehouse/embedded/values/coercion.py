"""The conversions that GoogleSQL makes unasked, and the common supertype of several values."""

from __future__ import annotations

from collections.abc import Sequence

from lz_warehouse.embedded.types import (
    NUMBER_KINDS,
    TIME_KINDS,
    Kind,
    Member,
    Type,
    scalar,
    struct_of,
)
from lz_warehouse.embedded.values import decimals
from lz_warehouse.embedded.values.casts import cast, held_as, parse_text
from lz_warehouse.embedded.values.value import Value, constant, member_of
from lz_warehouse.interface import QueryError


def widens(source: Type, target: Type) -> bool:
    """Whether any value of `source` coerces to `target`."""
    if source.kind in NUMBER_KINDS and target.kind in NUMBER_KINDS:
        return NUMBER_KINDS.index(source.kind) <= NUMBER_KINDS.index(target.kind)
    if source.kind is target.kind is Kind.STRUCT:
        return _alike(source, target)
    return _alike(source, target) or (source.kind, target.kind) == (Kind.DATE, Kind.DATETIME)


def _alike(a: Type, b: Type) -> bool:
    """Equal but for the names of fields."""
    if a.kind is not b.kind or len(a.members) != len(b.members):
        return False
    if a.element and b.element:
        return _alike(a.element, b.element)
    return all(_alike(x.type, y.type) for x, y in zip(a.members, b.members, strict=True))


def coerces(value: Value, target: Type) -> bool:
    if value.is_untyped or widens(value.type, target):
        return True
    if value.kind is target.kind is Kind.STRUCT:
        members = _members(value)
        return len(members) == len(target.members) and all(
            coerces(each, member.type) for each, member in zip(members, target.members, strict=True)
        )
    if not value.literal:
        return False
    if value.kind is target.kind is Kind.ARRAY:
        return all(coerces(element, target.item) for element in value.operands)
    if value.kind is Kind.STRING:
        return target.kind in TIME_KINDS
    return bool(value.written) and target.is_decimal


def coerce(value: Value, target: Type, zone: str) -> Value:
    """Convert a value that `coerces`."""
    if value.literal and isinstance(value.constant, str) and target.kind in TIME_KINDS:
        try:
            return constant(parse_text(value.constant, target, zone), target)
        except QueryError:
            raise QueryError(
                f'Could not cast literal "{value.constant}" to type {target}'
            ) from None
    return cast(value, target, zone)


def supertype(values: Sequence[Value]) -> Type | None:
    typed = [value for value in values if not value.is_untyped] or values[:1]
    if all(value.kind is Kind.STRUCT for value in typed):
        return _struct_supertype(typed)
    fixed = [value.type for value in typed if not value.literal]
    literal = [value.type for value in typed if value.literal]
    # A literal takes the type of the others if it can: `amount * 1.5` stays NUMERIC.
    for candidates in (fixed, literal + fixed):
        for candidate in sorted(dict.fromkeys(candidates), key=_preference):
            if all(coerces(value, candidate) for value in typed):
                return candidate
    return None


def _preference(type_: Type) -> int:
    return list(Kind).index((type_.element or type_).kind)


def _members(struct: Value) -> Sequence[Value]:
    if struct.operator == "STRUCT":
        return struct.operands
    return [member_of(struct, position) for position in range(len(struct.type.members))]


def _struct_supertype(structs: Sequence[Value]) -> Type | None:
    if len({len(struct.type.members) for struct in structs}) > 1:
        return None
    members = []
    columns = zip(*map(_members, structs), strict=True)
    for first, column in zip(structs[0].type.members, columns, strict=True):
        type_ = supertype(column)
        if type_ is None:
            return None
        members.append(Member(first.name, type_))
    return struct_of(*members)


def coerce_all(values: Sequence[Value], zone: str) -> list[Value] | None:
    """The values in their common supertype, each decimal in its own width."""
    type_ = supertype(values)
    return [coerce(value, type_, zone) for value in values] if type_ else None


def held_alike(values: Sequence[Value]) -> list[Value]:
    """Values of one type, in one physical type."""
    type_ = values[0].type
    if type_.is_decimal:
        type_ = decimals.holding(type_.kind, [value.type for value in values])
    elif any(value.type.physical != type_.physical for value in values):
        type_ = type_.general
    return [held_as(value, type_) for value in values]


def unify(values: Sequence[Value], zone: str) -> list[Value] | None:
    coerced = coerce_all(values, zone)
    return coerced and held_alike(coerced)


def require(value: Value, kind: Kind, what: str) -> Value:
    if value.is_untyped:
        return cast(value, scalar(kind), "UTC")
    if value.kind is not kind:
        raise QueryError(f"{what} should return type {kind}, but returns {value.type}")
    return value
