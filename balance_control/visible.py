"""Show values so that a difference which cannot be seen, such as a trailing blank, can be."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import groupby

LONGEST_SHOWN = 120
_SIGNS = {" ": "\N{MIDDLE DOT}", "\t": "\\t", "\n": "\\n", "\r": "\\r"}


@dataclass(frozen=True, slots=True)
class TextSpan:
    text: str
    is_sign: bool = False  # it stands for characters, and is not the value's own text
    differs: bool = False


def pieces(value: str, other: str | None = None) -> Iterator[TextSpan]:
    """The value, cut to the part round its first difference from `other`."""
    first, last = _differing_span(value, other)
    start = max(0, min(first - LONGEST_SHOWN // 2, len(value) - LONGEST_SHOWN))
    stop = min(len(value), start + LONGEST_SHOWN)
    inside = range(len(value) - len(value.lstrip(" ")), len(value.rstrip(" ")))

    def piece(index: int) -> TextSpan:
        character, differs = value[index], first <= index < last
        is_odd_blank = index not in inside or (differs and not value[first:last].strip(" "))
        if _is_invisible(character, differs) or (character == " " and is_odd_blank):
            return TextSpan(_SIGNS.get(character, f"\\u{ord(character):04x}"), True, differs)
        return TextSpan(character, False, differs)

    if start:
        yield TextSpan("\N{HORIZONTAL ELLIPSIS}", is_sign=True)
    for style, run in groupby(map(piece, range(start, stop)), lambda p: (p.is_sign, p.differs)):
        yield TextSpan("".join(each.text for each in run), *style)
    if stop < len(value):
        yield TextSpan("\N{HORIZONTAL ELLIPSIS}", is_sign=True)


def quoted(value: str | None, other: str | None = None) -> str:
    """The value as plain text, in quotes so that NULL and the empty string stand out."""
    return "NULL" if value is None else f"'{''.join(p.text for p in pieces(value, other))}'"


def named_values(names: Sequence[str], values: Sequence[str | None]) -> str:
    return ", ".join(f"{name}={quoted(value)}" for name, value in zip(names, values, strict=True))


def printable(text: str) -> str:
    """Text without the control characters that a terminal obeys and XML forbids."""
    return "".join(each if each.isprintable() else f"\\u{ord(each):04x}" for each in text)


def _is_invisible(character: str, differs: bool) -> bool:
    return not character.isprintable() or (differs and bool(unicodedata.combining(character)))


def _differing_span(value: str, other: str | None) -> tuple[int, int]:
    if other is None:
        return 0, 0
    first = _shared_start(value, other)
    return first, len(value) - _shared_start(value[first:][::-1], other[first:][::-1])


def _shared_start(one: str, other: str) -> int:
    unlike = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unlike, min(len(one), len(other)))


def figure_text(figure: int | Decimal | str | None) -> str | None:
    return format(Decimal(figure), "f") if isinstance(figure, int | Decimal) else figure
