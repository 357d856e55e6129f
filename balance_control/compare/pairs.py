"""A column of each side, and the SQL that brings their values into one form."""

from __future__ import annotations

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from balance_control.compare.columns import DUCKDB_DIGITS, Family, SideColumn
from balance_control.compare.options import Tolerance
from balance_control.compare.results import MASK
from balance_control.compare.scratch import literal

_NATIVE_TYPES = {
    Family.FLOAT: "DOUBLE",
    Family.TEXT: "VARCHAR",
    Family.BYTES: "BLOB",
    Family.BOOL: "BOOLEAN",
    Family.DATE: "DATE",
    Family.TIME: "TIME",
    Family.DATETIME: "TIMESTAMP",
    Family.TIMESTAMP: "TIMESTAMP",
}
# A STRING '007' has something that the number 7 has lost, unlike 007 in an export.
_STRING_THAT_IS_A_NUMBER = r"'-?((0|[1-9]\d*)(\.\d*)?|\.\d+)'"
# Such as 1.500, which may be 1500 where the other side cannot have three decimals.
_THOUSANDS_OR_DECIMALS = r"'-?[1-9]\d{0,2}\.\d\d0'"
_CANONICAL_NUMBER = re.compile(r"(-?)(?=\.?\d)(0$|[1-9]\d*|)(?:\.(\d*[1-9]))?")


class Which(IntEnum):
    LEFT = 0
    RIGHT = 1

    @property
    def other(self) -> Which:
        return Which(1 - self)

    @property
    def word(self) -> str:
        return self.name.lower()


@dataclass(frozen=True)
class Pair:
    columns: tuple[SideColumn, SideColumn]
    positions: tuple[int, int]
    time_zone: str
    tolerance: Tolerance | None = None
    is_sensitive: bool = False

    @property
    def name(self) -> str:
        return self.columns[Which.LEFT].name

    @property
    def alias(self) -> str:
        return f"v{self.positions[Which.LEFT]}"

    @cached_property
    def family(self) -> Family:
        """What the values are compared as. Text is read as the other side's type."""
        families = {column.family for column in self.columns}
        if families == {Family.TEXT, Family.BYTES} or len(families) == 1:
            return Family.BYTES if Family.BYTES in families else families.pop()
        typed = families - {Family.TEXT}
        if len(typed) == 1:
            return typed.pop()
        if typed <= {Family.EXACT, Family.FLOAT, Family.BOOL}:
            return Family.EXACT
        if typed <= {Family.DATE, Family.DATETIME, Family.TIMESTAMP}:
            return Family.DATETIME
        return Family.OTHER

    @cached_property
    def native_type(self) -> str | None:
        """DuckDB's type that holds both sides exactly. Without one, they are canonical text."""
        if any(map(self.reads_text, Which)) or any(each.has_nanoseconds for each in self.columns):
            return None
        if self.family is not Family.EXACT:
            return _NATIVE_TYPES.get(self.family)
        whole = max(column.digits[0] for column in self.columns)
        if any(each.family is not Family.EXACT for each in self.columns):
            return None
        if all(each.type_name == "INT64" and whole == 19 for each in self.columns):
            return "BIGINT"
        fits = whole + self.scale <= DUCKDB_DIGITS
        return f"DECIMAL({whole + self.scale}, {self.scale})" if fits else None

    @property
    def scale(self) -> int:
        return max(column.digits[1] for column in self.columns)

    @property
    def _has_few_places(self) -> bool:
        return any(c.family is Family.EXACT and c.places in (0, 1, 2) for c in self.columns)

    def reads_text(self, which: Which) -> bool:
        """Whether this side spells its values, so that some may not be of the type."""
        column = self.columns[which]
        if self.family in (Family.TEXT, Family.OTHER):
            return False
        is_string = column.family is Family.TEXT and self.family is not Family.BYTES
        return column.from_text_file or is_string

    def ignores_padding(self, which: Which) -> bool:
        """A side without a declaration of its own takes the other's CHAR."""
        own, other = self.columns[which], self.columns[which.other]
        return self.family is Family.TEXT and (own.is_char if own.declared else other.is_char)

    def raw(self, which: Which) -> str:
        return f"c{self.positions[which]}"

    def value(self, which: Which) -> str:
        """This side's value in the form in which it is compared."""
        column, raw = self.columns[which], self.raw(which)
        if self.reads_text(which):
            if self.family.is_number and not column.from_text_file:
                is_number = f"regexp_full_match({raw}, {_STRING_THAT_IS_A_NUMBER})"
                if self._has_few_places:
                    is_number += f" AND NOT regexp_full_match({raw}, {_THOUSANDS_OR_DECIMALS})"
                return f"CASE WHEN {is_number} THEN {self.read(raw)} ELSE {raw} END"
            if column.from_text_file and self.family is not Family.BYTES:
                # As when a file lands, a blank field is NULL in every type but text.
                return f"CASE WHEN trim({raw}, ' ') <> '' THEN {self.read(raw)} END"
            return self.read(raw)
        if any(each.type_name == "INTERVAL" for each in self.columns):
            return f"lz_interval_text(CAST({raw} AS VARCHAR))"
        if self.family is Family.TEXT and any(each.type_name == "JSON" for each in self.columns):
            return f"lz_json_text(CAST({raw} AS VARCHAR))"
        if self.ignores_padding(which):
            return f"rtrim(CAST({raw} AS VARCHAR), ' ')"
        if self.family is Family.BYTES and column.family is Family.TEXT:
            raw = f"encode({raw})"
        if self.native_type is None:
            return self._canonical_text(column, raw)
        value = f"CAST({raw} AS {self.native_type})"
        if column.family is Family.TIMESTAMP and self.family is Family.DATETIME:
            return f"lz_in_zone({value}, 'UTC', {literal(self.time_zone)})"
        return value

    def read(self, text: str) -> str:
        """Text as the canonical text of this pair's values, or unchanged if it is none."""
        zone = literal(self.time_zone)
        return {
            Family.EXACT: f"lz_number({text})",
            Family.FLOAT: f"lz_float_text({text})",
            Family.BYTES: f"lz_bytes_text({text})",
            Family.BOOL: f"lz_bool_text({text})",
            Family.DATE: f"lz_date_text({text}, {zone})",
            Family.TIME: f"lz_time_text({text}, {zone})",
            Family.DATETIME: f"lz_timestamp_text({text}, {zone}, {zone})",
            Family.TIMESTAMP: f"lz_timestamp_text({text}, {zone}, 'UTC')",
        }.get(self.family, text)

    def fits(self, text: str) -> str:
        """Whether what `read` gave is a value of the type."""
        if self.family.is_temporal:
            has_date = "NOT " if self.family is Family.TIME else ""
            return f"(lz_nanoseconds({text}) IS NOT NULL AND {has_date}contains({text}, '-'))"
        return {
            Family.EXACT: f"lz_is_number({text})",
            Family.FLOAT: f"coalesce(lz_float(TRY_CAST({text} AS DOUBLE)) = {text}, false)",
            Family.BYTES: f"regexp_full_match({text}, '([0-9A-F]{{2}})*')",
            Family.BOOL: f"{text} IN ('true', 'false')",
        }.get(self.family, "true")

    def text(self, value: str) -> str:
        """A compared value as canonical text."""
        if self.native_type is None:
            return value
        return _typed_text(self.family, value)

    def shown(self, text: str | None, which: Which = Which.LEFT) -> str | None:
        """Canonical text as a person expects it."""
        if text is None:
            return None
        if self.is_sensitive:
            return MASK
        if self.family is Family.EXACT and (number := _CANONICAL_NUMBER.fullmatch(text)):
            column = self.columns[which if self.columns[which].type_name else which.other]
            fraction = (number[3] or "").ljust(column.places or 0, "0")
            return f"{number[1]}{number[2] or 0}.{fraction}".rstrip(".")
        if self.family is Family.TIMESTAMP and re.fullmatch(r"[\d-]{10} [\d:.]{8,}", text):
            return f"{text}+00:00"
        return text

    def _canonical_text(self, column: SideColumn, raw: str) -> str:
        if column.from_text_file or column.family in (Family.TEXT, Family.OTHER):
            return f"hex({raw})" if self.family is Family.BYTES else f"CAST({raw} AS VARCHAR)"
        if self.family is Family.EXACT:
            if column.family is Family.EXACT and sum(column.digits) <= DUCKDB_DIGITS - 1:
                return _typed_text(Family.EXACT, raw)
            number = f"CAST({raw} AS INTEGER)" if column.family is Family.BOOL else raw
            return f"lz_number(CAST({number} AS VARCHAR))"
        to_clock = column.family is Family.TIMESTAMP and self.family is Family.DATETIME
        zone = literal(self.time_zone if to_clock else "UTC")
        if column.has_nanoseconds:
            text = f"lz_no_zeros({raw})"
            return f"lz_timestamp_text({text}, 'UTC', {zone})" if to_clock else text
        family = column.family if self.family is Family.OTHER else self.family
        value = f"CAST({raw} AS {_NATIVE_TYPES[family]})" if family in _NATIVE_TYPES else raw
        return _typed_text(family, f"lz_in_zone({value}, 'UTC', {zone})" if to_clock else value)


def _typed_text(family: Family, value: str) -> str:
    return {
        Family.EXACT: f"lz_plain_number(CAST({value} AS VARCHAR))",
        Family.FLOAT: f"lz_float({value})",
        Family.BYTES: f"hex({value})",
    }.get(family, f"CAST({value} AS VARCHAR)")
