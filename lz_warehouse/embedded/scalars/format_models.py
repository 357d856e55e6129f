"""The format models of CAST ... FORMAT, such as YYYY-MM-DD and 9,990.00."""

from __future__ import annotations

import datetime as dt
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Any

from lz_warehouse.embedded.errors import unsupported
from lz_warehouse.embedded.scalars import time_patterns
from lz_warehouse.embedded.types import Kind
from lz_warehouse.interface import QueryError

_DATE_ELEMENTS = {
    **{"YYYY": "%E4Y", "YY": "%y", "MONTH": "%B", "MON": "%b", "MM": "%m"},
    **{"DDD": "%j", "DD": "%d", "DAY": "%A", "DY": "%a"},
}
_CLOCK_ELEMENTS = {
    **{"HH24": "%H", "HH12": "%I", "HH": "%I", "MI": "%M", "SS": "%S", "AM": "%p", "PM": "%p"},
    **{f"FF{places}": f"%E{places}S" for places in range(1, 10)},
}
_ELEMENTS = _DATE_ELEMENTS | _CLOCK_ELEMENTS
_PIECE = re.compile(rf'"[^"\\]*"|[-./,\';: ]|SSSSS|YYY(?!Y)|{"|".join(_ELEMENTS)}|.', re.I | re.S)
_READABLE = {  # each element's field, and its most digits
    **{"YYYY": ("year", 4), "MM": ("month", 2), "DD": ("day", 2), "HH24": ("hour", 2)},
    **{"MI": ("minute", 2), "SS": ("second", 2)},
    **{f"FF{places}": ("microsecond", places) for places in range(1, 7)},
}
_NUMBER_MODEL = re.compile(r"(FM)?([09]+(?:,[09]+)*)(?:\.([09]+))?", re.IGNORECASE)


def _pieces(model: str, kind: Kind) -> list[str]:
    pieces: list[str] = _PIECE.findall(model)
    foreign = {Kind.DATE: _CLOCK_ELEMENTS, Kind.TIME: _DATE_ELEMENTS}.get(kind, {})
    for piece in pieces:
        if piece.upper() in foreign:
            raise QueryError(f"{kind} does not support the format element '{piece}'")
        if piece.upper() not in _ELEMENTS and not _is_text(piece):
            raise unsupported(f"the format model '{model}' in CAST")
    return pieces


def _is_text(piece: str) -> bool:
    return piece in "-./,';: " or (len(piece) > 1 and piece[0] == '"')


def write_time(kind: Kind, value: Any, model: str, zone: str) -> str:
    return "".join(
        piece.strip('"') if _is_text(piece) else _written(kind, piece, value, zone)
        for piece in _pieces(model, kind)
    )


def _written(kind: Kind, element: str, value: Any, zone: str) -> str:
    name = element.upper()
    text = time_patterns.write(kind, _ELEMENTS[name], value, zone).rpartition(".")[2]
    if element[0].islower():
        return text.lower()
    return text.upper() if element[:2].isupper() else text


def read_time(kind: Kind, text: str, model: str, zone: str) -> dt.date | dt.time:
    pieces = _pieces(model.strip(), kind)
    match = re.fullmatch("".join(_reading(each, model) for each in pieces), text.strip(), re.I)
    if match is None:
        raise QueryError(f'Failed to parse input string "{text}"')
    elements = [piece.upper() for piece in pieces if not _is_text(piece)]
    fields = dict(map(_field, elements, match.groups()))
    if kind is not Kind.TIME and not {"year", "month"} <= fields.keys():
        raise unsupported("a format model without a year and a month, in CAST from STRING")
    try:
        civil = time_patterns.civil_from(fields)
    except (ValueError, OverflowError):
        raise QueryError(f'Failed to parse input string "{text}": out-of-range field') from None
    return time_patterns.as_kind(kind, civil, zone)


def _reading(piece: str, model: str) -> str:
    name = piece.upper()
    if _is_text(piece):
        return r"\s+" if piece == " " else re.escape(piece.strip('"'))
    if name in ("MON", "MONTH"):
        return (
            f"({'|'.join(month[: 3 if name == 'MON' else None] for month in time_patterns.MONTHS)})"
        )
    if name not in _READABLE:
        raise unsupported(f"the format model '{model}' in CAST from STRING")
    return f"([0-9]{{1,{_READABLE[name][1]}}}+)"


def _field(element: str, text: str) -> tuple[str, int]:
    if element not in _READABLE:
        return "month", [month[:3] for month in time_patterns.MONTHS].index(text[:3].title()) + 1
    return _READABLE[element][0], int(text.ljust(6, "0") if element.startswith("FF") else text)


def write_number(number: Decimal | int, model: str) -> str:
    match = _NUMBER_MODEL.fullmatch(model)
    if match is None:
        raise unsupported(f"the format model '{model}' in CAST")
    compact, whole_model, fraction_model = match[1], match[2], match[3] or ""
    with localcontext(rounding=ROUND_HALF_UP):
        whole, _, fraction = f"{Decimal(number).copy_abs():.{len(fraction_model)}f}".partition(".")
    slots = whole_model.replace(",", "")
    whole = whole.lstrip("0").zfill(max(len(slots.lstrip("9")), not fraction_model))
    if len(whole) > len(slots):
        return ("-" if number < 0 else " " * (not compact)) + re.sub(
            "[09]", "#", model[match.start(2) :]
        )
    digits = list(whole)
    placed = [
        (slot if slot == "," else digits.pop()) if digits else "" for slot in whole_model[::-1]
    ]
    if compact:
        fraction = fraction.rstrip("0").ljust(len(fraction_model.rstrip("9")), "0")
    text = "-" * (number < 0) + "".join(placed[::-1]) + "." * bool(fraction_model) + fraction
    return text if compact else text.rjust(len(model) + 1)
