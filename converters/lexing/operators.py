"""Teradata's operators, in every spelling that SQL, BTEQ and the load utilities take."""

from __future__ import annotations

from typing import Literal

Comparator = Literal["=", "<>", "<", "<=", ">", ">="]

# Each spelling, and the usual one. The grammar also reads the two tokens `NOT =`.
COMPARISONS: dict[str, Comparator] = {
    **dict.fromkeys(("=", "EQ"), "="),
    **dict.fromkeys(("<>", "!=", "^=", "~=", "¬=", "NE"), "<>"),
    **dict.fromkeys(("<", "LT"), "<"),
    **dict.fromkeys(("<=", "LE"), "<="),
    **dict.fromkeys((">", "GT"), ">"),
    **dict.fromkeys((">=", "GE"), ">="),
}
CONCATENATIONS = ("||", "!!", "¦¦")
# The operators of two characters, which a lexer must keep together.
LONG_SYMBOLS = tuple(
    each for each in (*COMPARISONS, *CONCATENATIONS, "**") if len(each) > 1 and not each.isalpha()
)
