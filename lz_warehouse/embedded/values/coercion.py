"""Coercion: GoogleSQL's implicit conversions, supertypes, and the fit of a value to a column."""

from __future__ import annotations

from collections.abc import Sequence

from lz_warehouse.embedded.scalars.numbers import HALF_AWAY
from lz_warehouse.embedded.types import (
    BIGNUMERIC_SCALE,
    INT64,
    NUMBER_KINDS,
    TIME_KINDS,
    Kind,
    Member,
    Type,
    declared_digits,
    scalar,
    struct_of,
)
from lz_warehouse.embedded.values import decimals
from lz_warehouse.embedded.values.casts import cast, held_as, map_parts, parse_text
from lz_warehouse.embedded.values.value import Value, constant, guarded, integer, let, member_of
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


def fitted(value: Value, type_: Type, what: str, rounding: str = HALF_AWAY) -> Value:
    """A value already coerced to `type_`, as it is stored."""
    if str(type_) == str(type_.plain) or value.constant is None:
        return held_as(value, type_)
    if type_.is_decimal:
        return _within_digits(value, type_, what, rounding)
    if type_.parameters:
        return let([value], lambda given: _within_length(given, type_, what))
    return map_parts(value, type_, lambda part, inner: fitted(part, inner, what, rounding))


def _within_length(value: Value, type_: Type, what: str) -> Value:
    measure = "length" if type_.kind is Kind.STRING else "octet_length"
    length, limit = Value(f"{measure}({value})", INT64), type_.parameters[0]
    message = f"{what}: {type_} has maximum length {limit} but got a value with length "
    return guarded(value, f"{length} > {limit}", message, length)


def _within_digits(value: Value, type_: Type, what: str, rounding: str) -> Value:
    declared = declared_digits(type_.parameters)
    rounded = decimals.round_to(value, integer(declared.scale), rounding)
    digits = rounded.type.digits
    if digits and digits.whole <= declared.whole:
        return held_as(rounded, type_)
    largest = f"{'9' * declared.whole or '0'}.{'9' * declared.scale}".rstrip(".")
    message = (
        f"{what}: {type_} has precision {type_.parameters[0]} and scale {declared.scale} but got "
        f"a value that is not in range of [-{largest}, {largest}]"
    )
    if digits:
        bound = f"CAST('1e{declared.whole}' AS {digits.physical})"
        outside = f"abs({{0}}) >= {bound}"
    else:
        bound = str(10 ** (declared.whole + BIGNUMERIC_SCALE))
        outside = f"{{0}} >= CAST('{bound}' AS BIGNUM) OR {{0}} <= CAST('-{bound}' AS BIGNUM)"
    return let([rounded], lambda x: guarded(held_as(x, type_), outside.format(x), message))


def stored_array(array: Value, name: str) -> Value:
    """BigQuery writes a NULL array as an empty one, and cannot write a NULL element."""
    message = f"Array cannot have a null element; error in writing field {name}"
    return let(
        [array],
        lambda each: guarded(
            Value(f"coalesce({each}, [])", array.type), f"list_count({each}) < len({each})", message
        ),
    )
