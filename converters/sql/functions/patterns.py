"""TO_CHAR, TO_NUMBER, TO_DATE and TO_TIMESTAMP, whose patterns are Oracle's, not FORMAT's."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import replace
from functools import partial

from converters.findings import UntranslatableError, no_translation
from converters.sql.codes import SqlCode
from converters.sql.context import Context, Failure
from converters.sql.functions.signatures import Function, constant_text
from converters.sql.googlesql import call, cast, function
from converters.sql.typed.conversions import convert
from converters.sql.typed.datetimes import local_moment, zone_of
from converters.sql.typed.formats import as_bare_text, as_text, formatted_number, with_full_years
from converters.sql.typed.intervals import moved
from converters.sql.typed.numbers import (
    MAX_DIGITS,
    as_exact,
    is_floating,
    note_places,
    retyped,
    scale_of,
)
from converters.sql.typed.text import concatenated
from converters.sql.values import (
    DATE,
    NUMBER,
    TIMESTAMP,
    ZONED_TIMESTAMP,
    Value,
    literal,
    string,
    varchar,
)
from lz_core.number_formats import NumberFormat
from lz_core.types import TEXT, ColumnType, TypeKind

# fmt: off
_ELEMENTS = {  # each with its BigQuery element and its width
    "YYYY": ("%Y", 4), "RRRR": ("%Y", 4), "IYYY": ("%G", 4), "YY": ("%y", 2), "RR": ("%y", 2),
    "MONTH": ("%B", 9), "MON": ("%b", 3), "MM": ("%m", 2), "MI": ("%M", 2), "DDD": ("%j", 3),
    "DD": ("%d", 2), "DAY": ("%A", 9), "DY": ("%a", 3), "HH24": ("%H", 2), "HH12": ("%I", 2),
    "HH": ("%I", 2), "SS": ("%S", 2), "AM": ("%p", 2), "PM": ("%p", 2), "IW": ("%V", 2),
    "Q": ("%Q", 1), "TZH:TZM": ("%Ez", 6),
}
# fmt: on
_COMPUTED = {
    "WW": "FORMAT('%02d', DIV(EXTRACT(DAYOFYEAR FROM {}) + 6, 7))",
    "W": "CAST(DIV(EXTRACT(DAY FROM {}) + 6, 7) AS STRING)",
    "D": "CAST(EXTRACT(DAYOFWEEK FROM {}) AS STRING)",
}
_TOKEN = re.compile(
    r'SS\.FF[1-6]?|FF[1-6]?|FM|"[^"]*"|[-/,.;: _]|' + "|".join([*_ELEMENTS, *_COMPUTED]),
    re.IGNORECASE,
)
_NUMBER_PATTERN = re.compile(
    r"(?P<trim>FM)?(?P<sign>S)?(?P<currency>[$L])?(?P<whole>[90,G]*)(?:[.D](?P<fraction>[90]*))?"
    r"(?P<trailing>MI|S)?"
)


def _refused(pattern: str) -> UntranslatableError:
    return no_translation(SqlCode.UNSUPPORTED_FORMAT, f"the pattern {pattern!r}")


def _tokens(pattern: str) -> list[str]:
    tokens = _TOKEN.findall(pattern)
    if "".join(tokens) != pattern or not tokens or "SSSS" in pattern.upper():
        raise _refused(pattern)
    return tokens


def _element(token: str, reading: bool = False) -> tuple[str, int] | None:
    """None for a token that no one BigQuery element matches."""
    name = token.upper()
    if name.startswith("SS.FF"):
        digits = int(name[5:] or 6)
        return "%E*S" if reading else f"%E{digits}S", 3 + digits
    if not name[0].isalpha():
        return token.strip('"').replace("%", "%%"), len(token.strip('"'))
    return _ELEMENTS.get(name)


def _to_char(context: Context, value: Value, pattern: Value | None = None) -> Value:
    if pattern is None:
        return _default_text(context, value)
    text = constant_text(pattern, "the pattern of TO_CHAR")
    number = _NUMBER_PATTERN.fullmatch(text.upper()) if re.search("[90]", text) else None
    if number and not value.is_moment:
        return _number_text(
            context, value if value.is_number else convert(context, value, NUMBER), number
        )
    if value.is_number or value.kind is TypeKind.INTERVAL:
        raise _refused(text)
    return _moment_text(
        context, value if value.is_moment else convert(context, value, TIMESTAMP), text
    )


def _default_text(context: Context, value: Value) -> Value:
    if value.is_integer or value.type is None:
        return cast(value, varchar(20) if value.type else TEXT)
    if value.is_number:
        return context.support(
            "number_text", varchar(40), retyped(as_exact(context, value), NUMBER)
        )
    if value.kind is TypeKind.DATE:
        return _moment_text(context, value, "YYYY/MM/DD")
    return as_bare_text(context, value)


def _number_text(context: Context, value: Value, found: re.Match[str]) -> Value:
    whole, fraction = found["whole"].replace("G", ","), found["fraction"]
    optional, zero, required = whole.partition("0")
    mask = optional.replace("9", "Z") + (zero + required).replace("0", "9")
    if fraction is None:
        mask = mask[:-1] + "9"
    else:
        mask += "." + "9" * len(fraction)
    digits = "$#" if found["currency"] else "#"
    plus = "+" if "S" in (found["sign"], found["trailing"]) else "" if found["trim"] else " "
    signed = [digits + sign if found["trailing"] else sign + digits for sign in (plus, "-")]
    layout = NumberFormat(mask, signed[0], signed[1])
    assert value.type is not None
    if is_floating(value.type) or scale_of(value.type) > layout.scale:  # ties go away from zero
        exact = as_exact(context, value)
        rounded = ColumnType(TypeKind.DECIMAL, precision=38, scale=layout.scale)
        value = function("ROUND", rounded, exact, layout.scale)
    width = len(mask) + len(signed[1]) - 1
    text = call("REPLACE", formatted_number(context, value, layout), "'*'", "'#'")
    if not found["trim"]:
        return function("LPAD", varchar(width), text, width)
    if fraction and (spare := len(fraction) - len(fraction.rstrip("9"))):
        text = call("REGEXP_REPLACE", text, string(f"0{{1,{spare}}}([-+]?)$"), string(r"\1"))
    return Value(text, varchar(width))


def _moment_text(context: Context, value: Value, pattern: str) -> Value:
    assert value.type is not None
    name, zone = f"FORMAT_{value.type.bigquery_name}", []
    if name == "FORMAT_TIMESTAMP":
        zone = zone_of(context, value)
    elif name == "FORMAT_DATE" and re.search("HH|MI|SS", pattern.upper()):
        name, value = "FORMAT_DATETIME", convert(context, value, TIMESTAMP)
    parts: list[Value | tuple[str, int]] = []
    compact = False

    def written(layout: str, width: int) -> Value:
        return function(name, varchar(width), string(with_full_years(layout)), value, *zone)

    for token in _tokens(pattern):
        word, element = token.upper(), _element(token)
        if word == "FM":
            compact = not compact
        elif word in _COMPUTED:
            parts.append(
                Value(_COMPUTED[word].format(local_moment(context, value)), varchar(len(word)))
            )
        elif element is None:
            digits = int(word[2:] or 6)
            parts.append(function("RIGHT", varchar(digits), written(f"%E{digits}S", 0), digits))
        elif styled := _styled(token, written(*element), compact):
            parts.append(styled)
        elif parts and isinstance(last := parts[-1], tuple):
            parts[-1] = (last[0] + element[0], last[1] + element[1])
        else:
            parts.append(element)
    texts = [written(*part) if isinstance(part, tuple) else part for part in parts or [("", 0)]]
    return texts[0] if len(texts) == 1 else concatenated(texts)


def _styled(token: str, text: Value, compact: bool) -> Value | None:
    """Names take the letter case of their element and are padded; FM drops padding and zeros."""
    word, result = token.upper(), text
    if word in ("MONTH", "MON", "DAY", "DY", "AM", "PM") and not token.istitle():
        result = function("UPPER" if token.isupper() else "LOWER", text.type, text)
    if word in ("MONTH", "DAY") and not compact:
        result = function("RPAD", text.type, result, text.length or 0)
    if compact and word in ("MM", "DD", "DDD", "HH", "HH12", "HH24", "MI", "SS", "IW"):
        result = cast(f"CAST({text} AS INT64)", text.type or TEXT)
    return None if result is text else result


def _to_number(context: Context, value: Value, pattern: Value | None = None) -> Value:
    """Unlike a cast, it gives NULL for text that is no number."""
    if value.is_number:
        return convert(context, value, NUMBER)
    text = as_text(context, value)
    if pattern is None:
        note_places(context)
        return context.support("plain_number", NUMBER, text)
    layout = constant_text(pattern, "the pattern of TO_NUMBER")
    found = _NUMBER_PATTERN.fullmatch(layout.upper())
    if found is None:
        raise _refused(layout)
    whole = sum(letter in "90" for letter in found["whole"])
    if whole + len(found["fraction"] or "") > MAX_DIGITS:
        note_places(context)
    comma = ",?" * bool(re.search("[,G]", found["whole"]))
    fraction = "" if found["fraction"] is None else rf"(\.[0-9]{{0,{len(found['fraction'])}}})?"
    digits = r"\$?" * bool(found["currency"]) + f"([0-9]{comma}){{0,{whole}}}{fraction}"
    shape = f"^ *{digits}[-+]? *$" if found["trailing"] else f"^ *[-+]?{digits} *$"
    fits = f"{call('REGEXP_CONTAINS', text, string(shape))} AND {call('TRIM', text)} <> ''"
    return function("IF", NUMBER, fits, context.support("try_to_number", NUMBER, text), "NULL")


def _to_moment(
    context: Context, value: Value, pattern: Value | None = None, *, target: ColumnType
) -> Value:
    if pattern is None and value.is_number and target.kind is TypeKind.TIMESTAMP:
        seconds = convert(context, value, ColumnType(TypeKind.BIGINT))
        epoch = literal(dt.datetime(1970, 1, 1), TIMESTAMP)
        return convert(context, moved(context, epoch, "+", seconds, "SECOND", TIMESTAMP), target)
    if pattern is None or value.is_moment:
        return convert(context, value, target)
    text = constant_text(pattern, "the pattern of TO_DATE or TO_TIMESTAMP")
    tokens = [token for token in _tokens(text) if token.upper() != "FM"]
    elements = [_element(token, reading=True) for token in tokens]
    if None in elements:
        raise _refused(text)
    layout = "".join(element[0] for element in elements if element)
    source = as_bare_text(context, value)
    if "%Ez" in layout:
        parsed = function("SAFE.PARSE_TIMESTAMP", ZONED_TIMESTAMP, string(layout), source)
        return convert(context, context.checked(parsed, source, Failure.BAD_TIMESTAMP), target)
    moment = context.fallible(
        "parse_timestamp", TIMESTAMP, Failure.BAD_DATE, source, string(layout)
    )
    if "%y" in layout:  # YY is in this century, and RR in the nearest
        century_break = 50 if "RR" in text.upper() else 100
        day = context.support("in_century", DATE, call("DATE", moment), century_break)
        moment = replace(moment, sql=call("DATETIME", day, call("TIME", moment)))
    return convert(context, moment, target)


FUNCTIONS: dict[str, Function] = {
    "TO_CHAR": _to_char,
    "TO_DATE": partial(_to_moment, target=DATE),
    "TO_NUMBER": _to_number,
    "TO_TIMESTAMP": partial(_to_moment, target=TIMESTAMP),
    "TO_TIMESTAMP_TZ": partial(_to_moment, target=ZONED_TIMESTAMP),
}
