"""Intervals from text, and their scaling."""

from __future__ import annotations

import calendar
import datetime as dt
import re
from fractions import Fraction

from lz_warehouse.interface import Interval, QueryError

SECOND = 1_000_000
DAY = 86_400 * SECOND
MICROSECONDS = {
    "MICROSECOND": 1,
    "MILLISECOND": 1000,
    "SECOND": SECOND,
    "MINUTE": 60 * SECOND,
    "HOUR": 3600 * SECOND,
}
DAYS = {"DAY": 1, "WEEK": 7}
MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}
MOST_MONTHS, MOST_DAYS, MOST_MICROSECONDS = 120_000, 3_660_000, 87_840_000 * 3600 * SECOND

_FIELDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_SEPARATORS = {"MONTH": "-", "DAY": " ", "HOUR": " ", "MINUTE": ":", "SECOND": ":"}
_UNAMBIGUOUS = (
    *(("YEAR", last) for last in _FIELDS[1:]),
    *(("MONTH", last) for last in _FIELDS[3:]),
    ("DAY", "MINUTE"),
    ("DAY", "SECOND"),
    ("HOUR", "SECOND"),
)
_ISO = re.compile(
    r"P(?:(?P<YEAR>-?\d+)Y)?(?:(?P<MONTH>-?\d+)M)?(?:(?P<WEEK>-?\d+)W)?(?:(?P<DAY>-?\d+)D)?"
    r"(?:T(?:(?P<HOUR>-?\d+)H)?(?:(?P<MINUTE>-?\d+)M)?(?:(?P<SECOND>-?\d+(?:\.\d{1,6})?)S)?)?"
)


def checked(months: int, days: int, microseconds: int) -> Interval:
    if abs(months) > MOST_MONTHS or abs(days) > MOST_DAYS or abs(microseconds) > MOST_MICROSECONDS:
        raise QueryError("Interval field is out of range: overflow")
    return Interval(months, days, microseconds)


def _total(amounts: dict[str, Fraction]) -> Interval:
    return checked(
        *(
            int(sum(amounts.get(part, 0) * size for part, size in sizes.items()))
            for sizes in (MONTHS, DAYS, MICROSECONDS)
        )
    )


def _read_fields(text: str, first: str, last: str) -> Interval | None:
    if first not in _FIELDS or last not in _FIELDS[_FIELDS.index(first) :]:
        return None
    fields = _FIELDS[_FIELDS.index(first) : _FIELDS.index(last) + 1]
    signed = [field == first or _SEPARATORS[field] == " " for field in fields]
    pattern = "".join(
        ("" if field == first else _SEPARATORS[field])
        + f"({'[+-]?' * has_sign}[0-9]{{1,18}}{'(?:[.][0-9]{1,6})?' * (field == 'SECOND')})"
        for field, has_sign in zip(fields, signed, strict=True)
    )
    if not (match := re.fullmatch(pattern, text)):
        return None
    amounts, negative = {}, False
    for field, has_sign, digits in zip(fields, signed, match.groups(), strict=True):
        negative = digits.startswith("-") if has_sign else negative
        amounts[field] = abs(Fraction(digits)) * (-1 if negative else 1)
    return _total(amounts)


def parse_fields(text: str, first: str, last: str) -> Interval:
    interval = _read_fields(text, first, last)
    if interval is None:
        raise QueryError(f"Invalid INTERVAL value '{text}'")
    return interval


def parse_interval(text: str) -> Interval:
    if (match := _ISO.fullmatch(text)) and text != "P":
        return _total({part: Fraction(n) for part, n in match.groupdict().items() if n})
    for first, last in _UNAMBIGUOUS:
        if interval := _read_fields(text, first, last):
            return interval
    raise QueryError(f"Invalid INTERVAL value '{text}'")


def _split(amount: int, size: int) -> tuple[int, int]:
    """Quotient and remainder, toward zero."""
    quotient = int(Fraction(amount, size))
    return quotient, amount - quotient * size


def divide(interval: Interval, divisor: int) -> Interval:
    if not divisor:
        raise QueryError("division by zero: Interval division by zero")
    months, spare_months = _split(interval.months, divisor)
    days, spare_days = _split(interval.days + 30 * spare_months, divisor)
    return checked(months, days, _split(interval.microseconds + DAY * spare_days, divisor)[0])


def after(start: dt.date, interval: Interval) -> dt.date | None:
    """None if that is past the year 9999."""
    year, month = divmod(start.year * 12 + start.month - 1 + interval.months, 12)
    try:
        day = min(start.day, calendar.monthrange(year, month + 1)[1])
        rest = dt.timedelta(interval.days, microseconds=interval.microseconds)
        return start.replace(year, month + 1, day) + rest
    except (ValueError, OverflowError):
        return None


def justify_hours(interval: Interval) -> Interval:
    days, microseconds = _split(interval.days * DAY + interval.microseconds, DAY)
    return checked(interval.months, days, microseconds)


def justify_days(interval: Interval) -> Interval:
    months, days = _split(interval.months * 30 + interval.days, 30)
    return checked(months, days, interval.microseconds)


def justify_interval(interval: Interval) -> Interval:
    total = (interval.months * 30 + interval.days) * DAY + interval.microseconds
    months, rest = _split(total, 30 * DAY)
    return checked(months, *_split(rest, DAY))


def iso_text(interval: Interval) -> str:
    years, months = _split(interval.months, 12)
    hours, rest = _split(interval.microseconds, MICROSECONDS["HOUR"])
    minutes, rest = _split(rest, MICROSECONDS["MINUTE"])
    seconds = rest and f"{rest / SECOND:.6f}".rstrip("0").rstrip(".")
    day, clock = (
        "".join(f"{amount}{unit}" for amount, unit in zip(amounts, units, strict=True) if amount)
        for amounts, units in (
            ((years, months, interval.days), "YMD"),
            ((hours, minutes, seconds), "HMS"),
        )
    )
    return f"P{day}T{clock}" if clock else f"P{day or '0Y'}"
