"""The functions that exist only over an ordered window."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from converters.sql.context import Context, invalid, unsupported
from converters.sql.googlesql import call
from converters.sql.typed.conversions import convert
from converters.sql.values import FLOAT, INTEGER, Value, excess, unbounded

_RANKS = {
    "ROW_NUMBER": INTEGER,
    "RANK": INTEGER,
    "DENSE_RANK": INTEGER,
    "PERCENT_RANK": FLOAT,
    "CUME_DIST": FLOAT,
}
_NEIGHBOURS = {
    "LAG": ("LAST_VALUE", "ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING"),
    "LEAD": ("FIRST_VALUE", "ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING"),
}
ORDERED_FUNCTIONS = frozenset({*_RANKS, *_NEIGHBOURS, "FIRST_VALUE", "LAST_VALUE"})

Window = Callable[[str | None], str]  # the OVER clause, given a frame that replaces its own


def ordered_function(
    context: Context, name: str, arguments: Sequence[Value], window: Window, ignore_nulls: bool
) -> Value:
    counts = (0,) if name in _RANKS else (1, 2, 3) if name in _NEIGHBOURS else (1,)
    if len(arguments) not in counts:
        raise invalid(f"{name} cannot take {len(arguments)} arguments")
    if name in _RANKS:
        return unbounded(Value(call(name) + window(None), _RANKS[name]))
    value, *rest = arguments
    if len(rest) == 2 and value.type is not None:
        rest[1] = convert(context, rest[1], value.type)
    if name in _NEIGHBOURS and rest and rest[0].constant == 0:
        return value
    if name in _NEIGHBOURS and ignore_nulls:
        if rest and rest[0].constant != 1:
            raise unsupported(f"{name} with IGNORE NULLS and an offset other than 1")
        name, frame = _NEIGHBOURS[name]
        sql = call(name, f"{value} IGNORE NULLS") + window(frame)
        sql = call("COALESCE", sql, rest[1]) if len(rest) == 2 else sql
    else:
        sql = call(name, f"{value}{' IGNORE NULLS' * ignore_nulls}", *rest) + window(None)
    result = Value(sql, value.type, largest=excess(value, *rest[1:]))
    return replace(result, case_specific=value.case_specific, format=value.format)
