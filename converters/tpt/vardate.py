"""VARDATE's FORMATIN and FORMATOUT strings as GoogleSQL format elements."""

from __future__ import annotations

import re

from converters.utilities.cursor import unsupported

_ELEMENTS = {
    "YYYY": "%Y",
    "Y4": "%Y",
    "YY": "%y",
    "MMMM": "%B",
    "M4": "%B",
    "MMM": "%b",
    "M3": "%b",
    "MM": "%m",
    "EEEE": "%A",
    "E4": "%A",
    "EEE": "%a",
    "E3": "%a",
    "DDD": "%j",
    "D3": "%j",
    "DD": "%d",
    "HH": "%H",
    "MI": "%M",
    "SS": "%S",
    "T": "%p",
    "B": " ",
    "D": ".",
    "%": "%%",
}
_PIECE = re.compile(r"SS[.D]S\((?P<digits>[0-6])\)|" + "|".join(_ELEMENTS) + "|.", re.DOTALL)


def date_pattern(pattern: str, line: int, *, reading: bool) -> str:
    pieces = list(_PIECE.finditer(pattern.upper()))
    twelve_hours = any(piece[0] == "T" for piece in pieces)
    elements = _ELEMENTS | {"HH": "%I"} if twelve_hours else _ELEMENTS
    written = []
    for piece in pieces:
        if piece["digits"]:
            written.append("%E*S" if reading else f"%E{piece['digits']}S")
        elif piece[0] in elements or not piece[0].isalnum():
            written.append(elements.get(piece[0], piece[0]))
        else:
            message = f"{piece[0]} in the VARDATE format {pattern}: reformat the value in the DML"
            raise unsupported(message, line)
    return "".join(written)
