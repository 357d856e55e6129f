"""JSON documents. A value of type JSON is held as compact text with sorted keys."""

from __future__ import annotations

import base64
import datetime as dt
import json
import math
import re
from decimal import Decimal
from typing import Any

from lz_warehouse.embedded.scalars import intervals, numbers, times
from lz_warehouse.embedded.types import Kind, Type
from lz_warehouse.interface import QueryError
from lz_warehouse.results import decimal_text

_STEP = re.compile(r"""\.([^.\["]+)|\."([^"]*)"|\['([^']*)'\]|\[(\d+)\]""")
_MISSING = object()
_EXACT_IN_DOUBLE = 2**53


class _Digits(str):
    """A number as it is to be written."""


class _Members(list[tuple[str, Any]]):
    """An object whose keys may repeat, as the names of a struct's fields can."""


def _not_a_number(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def _first_of_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        members.setdefault(key, value)
    return members


def _load(text: str) -> Any:
    return json.loads(
        text,
        parse_int=_Digits,
        parse_float=_Digits,
        parse_constant=_not_a_number,
        object_pairs_hook=_first_of_each,
    )


def _dump(node: Any, normal: bool = False) -> str:
    if isinstance(node, dict | _Members):
        pairs = list(node.items()) if isinstance(node, dict) else node
        pairs = sorted(_first_of_each(pairs).items()) if normal else pairs
        return "{" + ",".join(f"{_dump(key)}:{_dump(each, normal)}" for key, each in pairs) + "}"
    if isinstance(node, list):
        return "[" + ",".join(_dump(element, normal) for element in node) + "]"
    if isinstance(node, _Digits):
        is_integer = node.lstrip("-").isdecimal() and -(2**63) <= int(node) < 2**64
        return repr(float(node)) if normal and not is_integer else node
    return json.dumps(node, ensure_ascii=False)


def parse(text: str, wide_number_mode: str = "exact") -> str:
    if wide_number_mode not in ("exact", "round"):
        raise QueryError(f"Invalid `wide_number_mode` specified: {wide_number_mode}")
    try:
        return _dump(_load(text), normal=True)
    except (ValueError, RecursionError) as error:
        raise QueryError(f"Invalid input to PARSE_JSON: syntax error: {error}") from None


def _child(node: Any, step: str | int) -> Any:
    if isinstance(step, str):
        return node.get(step, _MISSING) if isinstance(node, dict) else _MISSING
    return node[step] if isinstance(node, list) and 0 <= step < len(node) else _MISSING


def _find(text: str, path: str) -> Any:
    if not path.startswith("$") or _STEP.sub("", path[1:]):
        raise QueryError(f"Invalid JSON Path: {path}")
    try:
        node = _load(text)
    except (ValueError, RecursionError):
        return _MISSING
    for step in _STEP.finditer(path):
        node = _child(node, int(step[4]) if step[4] else step[1] or step[2] or step[3] or "")
    return node


def member(text: str, step: str | int) -> str | None:
    node = _child(_load(text), step)
    return None if node is _MISSING else _dump(node)


def query(keeps_null: bool, text: str, path: str = "$") -> str | None:
    node = _find(text, path)
    return None if node is _MISSING or (node is None and not keeps_null) else _dump(node)


def _scalar_text(node: Any) -> str | None:
    return str(node) if isinstance(node, str) else _dump(node) if isinstance(node, bool) else None


def value(text: str, path: str = "$") -> str | None:
    return _scalar_text(_find(text, path))


def query_array(text: str, path: str = "$") -> list[str] | None:
    node = _find(text, path)
    return [_dump(element) for element in node] if isinstance(node, list) else None


def value_array(text: str, path: str = "$") -> list[str | None] | None:
    node = _find(text, path)
    if not isinstance(node, list) or any(isinstance(each, list | dict) for each in node):
        return None
    return [_scalar_text(element) for element in node]


def type_name(text: str) -> str:
    names = {
        "{": "object",
        "[": "array",
        '"': "string",
        "t": "boolean",
        "f": "boolean",
        "n": "null",
    }
    return names.get(text[0], "number")


def converted(kind: Kind, text: str) -> object:
    wanted = {Kind.STRING: "string", Kind.BOOL: "boolean"}.get(kind, "number")
    if type_name(text) != wanted or (kind is Kind.INT64 and Decimal(text) != int(Decimal(text))):
        noun = "an integer" if kind is Kind.INT64 else f"a {wanted}"
        raise QueryError(f"The provided JSON input is not {noun}")
    return numbers.to_integer(Decimal(text)) if kind is Kind.INT64 else json.loads(text)


def serialised(type_: Type, normal: bool, given: Any) -> str:
    """TO_JSON if `normal`, and otherwise TO_JSON_STRING."""
    return _dump(_node(given, type_, quotes_wide=not normal), normal)


def _node(given: Any, type_: Type, quotes_wide: bool) -> Any:
    if given is None or type_.kind in (Kind.STRING, Kind.BOOL):
        return given
    match type_.kind:
        case Kind.ARRAY:
            return [_node(element, type_.item, quotes_wide) for element in given]
        case Kind.STRUCT:
            pairs = zip(type_.members, given.values(), strict=True)
            return _Members((m.name or "", _node(each, m.type, quotes_wide)) for m, each in pairs)
        case Kind.RANGE:
            edges = {"start": given.start, "end": given.end}
            return {name: _node(edge, type_.item, quotes_wide) for name, edge in edges.items()}
        case Kind.JSON:
            return _load(given)
        case Kind.INT64 | Kind.NUMERIC | Kind.BIGNUMERIC:
            digits = decimal_text(Decimal(given))
            exact = "." not in digits and abs(int(digits)) <= _EXACT_IN_DOUBLE
            return _Digits(digits) if exact or not quotes_wide else digits
        case Kind.FLOAT64:
            return _Digits(numbers.float_text(given)) if math.isfinite(given) else json.dumps(given)
    return _text(given)


def _text(given: Any) -> str:
    if isinstance(given, bytes):
        return base64.b64encode(given).decode()
    if isinstance(given, dt.datetime):
        return times.datetime_text(given).replace(" ", "T") + "Z" * bool(given.tzinfo)
    if isinstance(given, dt.date | dt.time):
        return times.time_text(given) if isinstance(given, dt.time) else str(given)
    return intervals.iso_text(given)
