"""Read what a header, trailer or control-file line declares, by a template of that line."""

from __future__ import annotations

import datetime as dt
import re
from dataclasses import dataclass, field
from decimal import Decimal
from string import Formatter

from landing_zone.formats.casts import read_decimal, read_exact, shown
from lz_core.errors import DataError, LzError
from lz_core.layouts import TextFormat
from lz_core.totals import EXACT
from lz_core.types import ColumnType, TypeKind

LONGEST_LINE = 4096
FINGERPRINTS = ("bytes", "md5", "sha256")
_NAME = re.compile(
    r"(?P<kind>rows)(?:\+(?P<surplus>\d{1,3}))?|(?P<sum>sum)\((?P<column>.+)\)"
    r"|date|file|bytes|md5|sha256|"
)
_DIGEST_NAMES = re.compile("md5|sha-?256", re.IGNORECASE)
_SIZE = re.compile(r"(?P<width>[1-9]\d{0,2})?(?:\.(?P<places>\d\d?))?")
_FIELDS = "{rows}, {rows+N}, {sum(COLUMN)}, {date}, {file}, {bytes}, {md5}, {sha256} or {}"
_COUNT = ColumnType(TypeKind.BIGINT)
_ANY_DAY = dt.date(2000, 1, 1)
_PADDING = " \t,;|\x1a"  # spreadsheets fill a short line up with delimiters


class TemplateMismatchError(DataError):
    """A line that does not have its template's form."""


@dataclass(slots=True)
class ControlLine:
    """What one line declares."""

    rows: int | None = None
    sums: dict[str, Decimal] = field(default_factory=dict)
    file: str | None = None
    fingerprints: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class _Field:
    kind: str
    column: str = ""
    surplus: int = 0  # lines that the source counts, and that are not records
    width: int | None = None
    places: int = 0  # implied decimals
    spelling: str = ""  # of a date


class Template:
    """A line's form: `TRL|{rows}|{sum(amount)}`, or in fixed widths `T{rows:9}{sum(x):15.2}`."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            pieces = list(Formatter().parse(text.strip(" ").rstrip(_PADDING)))
        except ValueError:
            raise LzError(f"{text!r} has a lone brace: write one that is text twice") from None
        self._literals = [literal for literal, *_ in pieces]
        self._fields = [self._field(name, size or "") for _, name, size, _ in pieces]
        self._pattern(_ANY_DAY)

    @property
    def kinds(self) -> set[str]:
        return {each.kind for each in self._fields if each}

    def fits(self, line: str, day: dt.date) -> bool:
        """Whether the line has this shape, and is not the heading above such lines."""
        has_figures = self.kinds & {"rows", "sum", *FINGERPRINTS}
        is_heading = has_figures and not re.search(r"[0-9]", _DIGEST_NAMES.sub("", line))
        return not is_heading and self._values(line, day) is not None

    def read(self, line: str, day: dt.date, spelling: TextFormat) -> ControlLine:
        values = self._values(line, day)
        if values is None:
            raise TemplateMismatchError(f"{shown(line)} does not have the form {self.text!r}")
        statement = ControlLine()
        for each, text in values:
            try:
                _note(statement, each, text, day, spelling)
            except ValueError as error:
                raise DataError(f"{shown(text)} in {shown(line)} {error}") from None
        return statement

    def _values(self, line: str, day: dt.date) -> list[tuple[_Field, str]] | None:
        match = len(line) <= LONGEST_LINE and re.fullmatch(self._pattern(day), line, re.IGNORECASE)
        if not match:
            return None
        texts = (text.strip(' \t"') for text in match.groups())
        return list(zip(filter(None, self._fields), texts, strict=True))

    def _field(self, name: str | None, size: str) -> _Field | None:
        if name is None:
            return None
        if name == "date":
            return _Field(name, spelling=size)
        named, sized = _NAME.fullmatch(name), _SIZE.fullmatch(size)
        if not named:
            raise LzError(f"{self.text!r} has the unknown field {{{name}}}: use {_FIELDS}")
        if not sized or (sized["places"] and not named["sum"]):
            raise LzError(f"{self.text!r}: after {name}: comes a width, as in 9, or for a sum 15.2")
        return _Field(
            named["kind"] or named["sum"] or name,
            named["column"] or "",
            int(named["surplus"] or 0),
            int(sized["width"] or 0) or None,
            int(sized["places"] or 0),
        )

    def _pattern(self, day: dt.date) -> str:
        """A field with no width ends at the next mark, so no line has two readings."""
        pattern = " *"
        following = [*(literal[:1] for literal in self._literals[1:]), None]
        for literal, each, mark in zip(self._literals, self._fields, following, strict=False):
            pattern += '"?' + re.escape(literal).replace(",", '"?,')
            if each is None:
                continue
            width = len(format(day, each.spelling)) if each.kind == "date" else each.width
            if width and (each.width or not mark):
                pattern += f"(.{{{width}}})" if mark is not None else f" *?(.{{1,{width}}}?)"
            elif mark:
                pattern += f'( *+(?:"[^"]*+"|[^{re.escape(mark)}]*+))'
            elif mark is None:
                pattern += "(.*?)"
            else:
                raise LzError(f"{self.text!r} has two fields side by side: give the first a width")
        return f'{pattern}"?[{re.escape(_PADDING)}]*+'


def _note(
    statement: ControlLine, each: _Field, text: str, day: dt.date, spelling: TextFormat
) -> None:
    match each.kind:
        case "rows":
            statement.rows = int(read_exact(text, _COUNT, spelling)) - each.surplus
        case "sum" if each.places and spelling.point in text:
            raise ValueError("has a decimal mark, though the template implies one")
        case "sum":
            statement.sums[each.column] = read_decimal(text, spelling).scaleb(-each.places, EXACT)
        case "date" if text.lower() != (wanted := format(day, each.spelling)).lower():
            raise ValueError(f"is not the business date, {wanted}")
        case "file":
            statement.file = re.split(r"[\\/]", text.removeprefix("*"))[-1]  # md5sum writes *name
        case "bytes":
            statement.fingerprints["bytes"] = str(read_exact(text, _COUNT, spelling))
        case "md5" | "sha256":
            statement.fingerprints[each.kind] = text.lower()
