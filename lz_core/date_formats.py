"""Teradata's FORMAT patterns for dates, times and timestamps."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass
from functools import lru_cache

from lz_core.errors import DataError


class FormatError(DataError):
    """A FORMAT pattern that cannot be read."""


# fmt: off
_MONTHS = ("January", "February", "March", "April", "May", "June", "July", "August", "September",
           "October", "November", "December")
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ELEMENTS = {
    "YYYY": "%Y", "Y4": "%Y", "YY": "%y", "MMMM": "%B", "M4": "%B", "MMM": "%b", "M3": "%b",
    "MM": "%m", "DDD": "%j", "D3": "%j", "DD": "%d", "EEEE": "%A", "E4": "%A", "EEE": "%a",
    "E3": "%a", "HH": "%H", "MI": "%M", "SS": "%S", "T": "%p", "Z": "%z", "B": " ",
}
_WIDTHS = {"%Y": 4, "%B": 9, "%b": 3, "%j": 3, "%A": 9, "%a": 3, "%z": 6}
# fmt: on
_SEPARATORS = {"D": ".", "%": "%%"}
_TOKEN = re.compile(
    r"(?P<seconds>SS[.D]S\((?P<digits>[0-6F])\)|SS\.(?P<run>S{1,6}))|"
    + "|".join(_ELEMENTS)
    + r"|[-/:.,' HMS]|(?P<other>[\W_D])",
    re.IGNORECASE,
)
_READERS = {
    "%B": "|".join(_MONTHS),
    "%b": "|".join(month[:3] for month in _MONTHS),
    "%A": "|".join(_DAYS),
    "%a": "|".join(day[:3] for day in _DAYS),
    "%p": "AM|PM",
    "%z": "[-+][0-9]{2}:[0-9]{2}",
}


def full_year(two_digits: int, century_break: int) -> int:
    return two_digits + (2000 if two_digits < century_break else 1900)


@dataclass(frozen=True, slots=True)
class DateFormat:
    parts: tuple[str, ...]  # strftime elements and literal characters
    fraction: int = 0  # digits after the seconds

    @staticmethod
    @lru_cache(maxsize=256)
    def parse(pattern: str, precision: int = 6, *, any_separator: bool = False) -> DateFormat:
        """Read a pattern. `precision` is the type's, which `S(F)` stands for.

        A column's FORMAT has few separators, and TPT's VARDATE takes any.
        """
        parts, fraction, position = [], 0, 0
        while position < len(pattern):
            token = _TOKEN.match(pattern, position)
            if token is None or (token["other"] and not any_separator):
                raise FormatError(f"FORMAT {pattern!r}: cannot read {pattern[position:]!r}")
            if token["seconds"]:
                digits = token["digits"] or str(len(token["run"]))
                fraction = int(digits) if digits.isdigit() else precision
            text = "SS" if token["seconds"] else token[0]
            parts.append((_SEPARATORS if token["other"] else _ELEMENTS).get(text.upper(), text))
            position = token.end()
        if "%p" in parts:
            parts = ["%I" if part == "%H" else part for part in parts]
        return DateFormat(tuple(parts), fraction)

    @property
    def strftime(self) -> str:
        """The pattern in % elements, without the fraction of a second."""
        return "".join(self.parts)

    @property
    def bigquery(self) -> str:
        seconds = f"%E{self.fraction}S" if self.fraction else "%S"
        return self.strftime.replace("%S", seconds).replace("%z", "%Ez")

    @property
    def two_digit_year(self) -> bool:
        return "%y" in self.parts

    @property
    def width(self) -> int:
        letters = sum(_WIDTHS.get(part, len(part)) for part in self.parts)
        return letters + (self.fraction + 1 if self.fraction else 0)

    def read(self, text: str, century_break: int = 0) -> dt.datetime:
        """The moment that `text` spells. Raises ValueError unless it has every digit.

        In a date, any separator can stand for any other.
        """
        found = re.fullmatch("".join(map(self._reader, self.parts)), text.strip(" "), re.IGNORECASE)
        if found is None:
            raise ValueError(f"{text!r} does not fit its FORMAT")
        elements = [part for part in self.parts if len(part) == 2]
        return _moment(dict(zip(elements, found.groups(), strict=True)), century_break)

    def write(self, value: dt.date | dt.time) -> str:
        if isinstance(value, dt.time):
            value = dt.datetime.combine(dt.date(1900, 1, 1), value)
        elif not isinstance(value, dt.datetime):
            value = dt.datetime.combine(value, dt.time())
        return "".join(self._written(part, value) for part in self.parts)

    def _reader(self, part: str) -> str:
        if len(part) == 1:
            is_date = not {"%H", "%I"} & set(self.parts)
            return "[-/:.,' ]" if is_date else re.escape(part)
        if part == "%S" and self.fraction:
            return rf"([0-9]{{2}}(?:\.[0-9]{{1,{self.fraction}}})?)"
        return f"({_READERS.get(part) or f'[0-9]{{{_WIDTHS.get(part, 2)}}}'})"

    def _written(self, part: str, moment: dt.datetime) -> str:
        match part:
            case "%Y":
                return f"{moment.year:04}"
            case "%B" | "%b":
                return _MONTHS[moment.month - 1][: _WIDTHS[part]]
            case "%A" | "%a":
                return _DAYS[moment.weekday()][: _WIDTHS[part]]
            case "%p":
                return "AM" if moment.hour < 12 else "PM"
            case "%z":
                return moment.isoformat()[-6:] if moment.tzinfo else "+00:00"
            case "%S" if self.fraction:
                return f"{moment.second:02}.{moment.microsecond:06}"[: 3 + self.fraction]
        return moment.strftime(part)


def _moment(fields: dict[str, str], century_break: int) -> dt.datetime:
    year = int(fields.get("%Y", 1900))
    if "%y" in fields:
        year = full_year(int(fields["%y"]), century_break)
    month = int(fields.get("%m", 1))
    if name := fields.get("%B") or fields.get("%b"):
        month = [known[:3] for known in _MONTHS].index(name[:3].title()) + 1
    day = dt.date(year, month, int(fields.get("%d", 1)))
    if "%j" in fields:
        if not 1 <= int(fields["%j"]) <= dt.date(year, 12, 31).timetuple().tm_yday:
            raise ValueError(f"{year} has no day {fields['%j']}")
        day += dt.timedelta(int(fields["%j"]) - 1)
    hour = fields.get("%H", "00")
    if "%I" in fields:
        if not 1 <= int(fields["%I"]) <= 12:
            raise ValueError(f"a 12-hour clock has no hour {fields['%I']}")
        hour = f"{int(fields['%I']) % 12 + (12 if fields['%p'].upper() == 'PM' else 0):02}"
    clock = f"{hour}:{fields.get('%M', '00')}:{fields.get('%S', '00')}{fields.get('%z', '')}"
    return dt.datetime.combine(day, dt.time.fromisoformat(clock))
