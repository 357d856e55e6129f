"""Fit a value to a column or variable: its type, and the limits that the type declares."""

from __future__ import annotations

from lz_warehouse.embedded.scalars.numbers import HALF_AWAY
from lz_warehouse.embedded.types import BIGNUMERIC_SCALE, INT64, Kind, Type, declared_digits
from lz_warehouse.embedded.values import decimals
from lz_warehouse.embedded.values.casts import held_as, map_parts
from lz_warehouse.embedded.values.value import Value, guarded, integer, let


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
