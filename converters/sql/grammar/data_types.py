"""The grammar of data types and of the attributes that go with them."""

from __future__ import annotations

from dataclasses import dataclass, replace

from converters.sql.grammar.cursor import SqlCursor
from lz_core.types import ColumnType, TypeKind

INTERVAL_FIELDS = ("YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND")
_MAX_DIGITS = 38
_LONG_VARCHAR = 64000
_SPELLINGS = {
    ("DOUBLE", "PRECISION"): TypeKind.FLOAT,
    ("CHARACTER", "LARGE", "OBJECT"): TypeKind.CLOB,
    ("BINARY", "LARGE", "OBJECT"): TypeKind.BLOB,
    ("CHARACTER", "VARYING"): TypeKind.VARCHAR,
    ("CHAR", "VARYING"): TypeKind.VARCHAR,
}
_KINDS = {
    **{kind.value: kind for kind in TypeKind if kind is not TypeKind.BOOLEAN},
    "INT": TypeKind.INTEGER,
    "DEC": TypeKind.DECIMAL,
    "NUMERIC": TypeKind.DECIMAL,
    "REAL": TypeKind.FLOAT,
    "CHARACTER": TypeKind.CHAR,
    "GRAPHIC": TypeKind.CHAR,
    "VARGRAPHIC": TypeKind.VARCHAR,
    "ANSIDATE": TypeKind.DATE,
    "INTEGERDATE": TypeKind.DATE,
}
_MULTIPLES = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}


@dataclass(frozen=True, slots=True)
class Attributes:
    """The type and phrases that a column or a conversion declares."""

    type: ColumnType | None = None
    format: str | None = None
    title: str | None = None
    name: str | None = None
    case_specific: bool | None = None
    uppercase: bool = False
    character_set: str | None = None


class TypeGrammar(SqlCursor):
    """The rules for types, which use no other rule."""

    @property
    def at_type(self) -> bool:
        if self.word in _KINDS:
            return not self.at("CHARACTER", "SET") and not self.at("CHAR", "SET")
        return self.at("LONG", "VARCHAR") or any(self.at(*words) for words in _SPELLINGS)

    def data_type(self) -> ColumnType:
        if self.accept("LONG", "VARCHAR"):
            return ColumnType(TypeKind.VARCHAR, _LONG_VARCHAR)
        match kind := self._kind():
            case TypeKind.DECIMAL | TypeKind.NUMBER:
                return self._decimal(kind)
            case TypeKind.CHAR | TypeKind.BYTE:
                length = self._size() or 1
                if length > _LONG_VARCHAR:
                    self.fail(f"a length of at most {_LONG_VARCHAR} before this")
                return ColumnType(kind, length)
            case TypeKind.VARCHAR | TypeKind.VARBYTE | TypeKind.CLOB | TypeKind.BLOB:
                return ColumnType(kind, self._size())
            case TypeKind.TIME | TypeKind.TIMESTAMP:
                scale = self._fraction()
                zoned = self.accept("WITH", "TIME", "ZONE")
                return ColumnType(kind, scale=6 if scale is None else scale, with_time_zone=zoned)
            case TypeKind.INTERVAL:
                return self.interval_fields()
            case TypeKind.PERIOD:
                return self._period()
            case TypeKind.FLOAT | TypeKind.JSON | TypeKind.XML:
                self._size()
        return ColumnType(kind)

    def interval_fields(self) -> ColumnType:
        first = self.accept_any(INTERVAL_FIELDS) or self.fail("an interval field, such as DAY")
        sizes = self.bracketed(self.integer) if self._at_size else [2]
        scale = (sizes[1] if len(sizes) > 1 else 6) if first == "SECOND" else None
        fields = first
        if self.accept("TO"):
            end = 2 if first in INTERVAL_FIELDS[:2] else None
            later = INTERVAL_FIELDS[INTERVAL_FIELDS.index(first) + 1 : end]
            last = self.accept_any(later) or self.fail(f"a field that can follow {first}")
            fields = f"{first} TO {last}"
            if last == "SECOND":
                scale = self._fraction() if self._at_size else 6
        return ColumnType(TypeKind.INTERVAL, precision=sizes[0], scale=scale, fields=fields)

    def attribute(self, known: Attributes) -> Attributes | None:
        """`known` with the next attribute added, or None if no attribute is next."""
        if self.accept("FORMAT"):
            return replace(known, format=self.string())
        if self.accept("TITLE"):
            return replace(known, title=self.string())
        if self.accept("NAMED"):
            return replace(known, name=self.string() if self.at_string else self.name())
        if self.accept_any(("CASESPECIFIC", "CS")):
            return replace(known, case_specific=True)
        if self.accept("NOT", "CASESPECIFIC") or self.accept("NOT", "CS"):
            return replace(known, case_specific=False)
        if self.accept_any(("UPPERCASE", "UC")):
            return replace(known, uppercase=True)
        if self.accept("CHARACTER", "SET") or self.accept("CHAR", "SET"):
            return replace(known, character_set=self.name().upper())
        if known.type is None and self.at_type:
            return replace(known, type=self.data_type())
        return None

    @property
    def _at_size(self) -> bool:
        return self.word == "(" and self.token(1).text[:1].isdigit()

    def _kind(self) -> TypeKind:
        for words, kind in _SPELLINGS.items():
            if self.accept(*words):
                return kind
        return _KINDS[self.accept_any(_KINDS) or self.fail("a data type")]

    def _size(self) -> int | None:
        if not self._at_size:
            return None
        self.advance()
        size = self.integer() * _MULTIPLES.get(self.accept_any(_MULTIPLES) or "", 1)
        self.expect(")")
        return size

    def _fraction(self) -> int | None:
        digits = self._size()
        if digits is not None and digits > 6:
            self.fail("at most 6 digits of a second before this")
        return digits

    def _decimal(self, kind: TypeKind) -> ColumnType:
        if self.accept("(", "*"):
            scale = self.integer() if self.accept(",") else None
            self.expect(")")
            return ColumnType(kind, precision=None if scale is None else _MAX_DIGITS, scale=scale)
        if not self._at_size:
            bare = ColumnType(kind, precision=5, scale=0)
            return bare if kind is TypeKind.DECIMAL else ColumnType(kind)
        precision, *rest = self.bracketed(self.integer)
        scale = rest[0] if rest else 0
        if len(rest) > 1 or not (0 <= scale <= precision <= _MAX_DIGITS and precision):
            self.fail(f"a precision up to {_MAX_DIGITS} and a scale within it before this")
        return ColumnType(kind, precision=precision, scale=scale)

    def _period(self) -> ColumnType:
        self.expect("(")
        if self.word not in ("DATE", "TIME", "TIMESTAMP"):
            self.fail("DATE, TIME or TIMESTAMP")
        element = self.data_type()
        self.expect(")")
        return ColumnType(TypeKind.PERIOD, element=element)
