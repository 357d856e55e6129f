"""GoogleSQL that casts text to a type, and that tests whether the cast keeps the value."""

from __future__ import annotations

# Without a point or a sign, 23E5 is as likely a code.
_MANTISSA = r"-?(0|[1-9]\d{0,7})(\.\d+[eE][+-]?|[eE][+-])"
NUMBER = r"-?((0|[1-9]\d*)(\.\d+)?|\.\d+)|" + _MANTISSA + r"\d{1,3}"
_DAY = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"
_ZONE = r"(Z|[+-](0\d|1[0-3])(:[0-5]\d)?|\+14:00)"
_REAL_DAY = "SAFE_CAST(SUBSTR({0}, 1, 10) AS DATE) IS NOT NULL"
_FLOAT_DIGITS = r"LENGTH(LTRIM(REGEXP_REPLACE({0}, r'[eE].*|\D', ''), '0'))"


def _decimal(whole: int, places: int) -> str:
    return rf"-?((0|[1-9]\d{{0,{whole - 1}}})(\.\d{{1,{places}}}0*)?|\.\d{{1,{places}}}0*)"


# Narrowest first: each type's pattern, and what a text of that pattern must also meet.
_RULES = {
    "BOOL": ("(?i)true|false", None),
    "INT64": (r"0|-?[1-9]\d{0,18}", "SAFE_CAST({0} AS INT64) IS NOT NULL"),
    "NUMERIC": (_decimal(29, 9), None),
    "BIGNUMERIC": (_decimal(38, 38), None),
    # Programs print a float with up to 17 digits. A whole number must be exact.
    "FLOAT64": (
        rf"{_decimal(15, 38)}|{_MANTISSA}([0-2]?\d)?\d",
        f"{_FLOAT_DIGITS} <= 17",
    ),
    "DATE": (_DAY, _REAL_DAY),
    "TIME": (_CLOCK, None),
    "DATETIME": (f"{_DAY}[ T]{_CLOCK}", _REAL_DAY),
    # In the first and last year, an offset could take it out of range.
    "TIMESTAMP": (f"{_DAY}[ T]{_CLOCK}{_ZONE}", _REAL_DAY + " AND {0} BETWEEN '0002' AND '9999'"),
}
TYPES = tuple(_RULES)


def matches(text: str, pattern: str) -> str:
    return f"REGEXP_CONTAINS({text}, r'^(?:{pattern})$')"


def fits(text: str, type_: str) -> str:
    if type_ == "STRING":
        return "TRUE"
    pattern, condition = _RULES[type_]
    found = matches(text, pattern)
    return f"IF({found}, {condition.format(text)}, FALSE)" if condition else found


def typed(text: str, type_: str) -> str:
    """The value, or NULL if it does not fit."""
    if type_ == "STRING":
        return text
    fitting = f"IF({fits(text, type_)}, {text}, NULL)"
    if type_ in ("DATETIME", "TIMESTAMP"):
        fitting = f"REPLACE(REPLACE({fitting}, 'T', ' '), 'Z', '')"
    return f"CAST({fitting} AS {type_})"
