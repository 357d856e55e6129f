"""A side's columns, described alike whether Arrow, BigQuery or Teradata typed them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto

import pyarrow as pa

from lz_core.schema import Column
from lz_core.types import TypeKind
from lz_warehouse.interface import Field

DUCKDB_DIGITS = 38
INT64_DIGITS = 19
MICROSECONDS = 6
NANOSECONDS = 9
PANDAS_ROW_NUMBER = "__index_level_"


class Family(Enum):
    """The types whose values can be held against each other as they are."""

    EXACT = auto()
    FLOAT = auto()
    TEXT = auto()
    BYTES = auto()
    BOOL = auto()
    DATE = auto()
    TIME = auto()
    DATETIME = auto()
    TIMESTAMP = auto()
    OTHER = auto()  # intervals, ranges, arrays and structs

    @property
    def is_number(self) -> bool:
        return self in (Family.EXACT, Family.FLOAT)

    @property
    def is_temporal(self) -> bool:
        return self in (Family.DATE, Family.TIME, Family.DATETIME, Family.TIMESTAMP)


@dataclass(frozen=True, slots=True)
class SideColumn:
    name: str
    family: Family
    type_name: str | None  # BigQuery's; None where the side has no type for it
    digits: tuple[int, int] = (0, 0)  # of an exact number: before and after the point
    places: int | None = None  # the last decimal place, of a number or of seconds, if declared
    nullable: bool | None = None  # None where the side cannot say
    declared: Column | None = None  # what Teradata says of it
    from_text_file: bool = False
    has_nanoseconds: bool = False
    is_audit: bool = False  # a tool's own, so left out unless it is a key or a group
    is_sensitive: bool = False

    @property
    def is_char(self) -> bool:
        return self.declared is not None and self.declared.type.kind is TypeKind.CHAR

    @property
    def type_label(self) -> str:
        return str(self.declared.type) if self.declared else self.type_name or "untyped"

    @property
    def mapped_type(self) -> object:
        """Equal for columns of one BigQuery type.

        A view's decimals lose their digits, and intervals and periods travel as text, so there
        the declaration tells.
        """
        declared = self.declared.type if self.declared else None
        if self.family is Family.EXACT and self.type_name != "INT64":
            if declared and declared.is_decimal and self.type_name in _EXACT_DIGITS:
                precision, scale = declared.digits
                return precision - scale, scale
            return self.digits
        if declared and declared.kind in (TypeKind.INTERVAL, TypeKind.PERIOD):
            return declared.bigquery_name
        return self.type_name

    def declared_as(self, column: Column | None) -> SideColumn:
        """This column with Teradata's declaration, which also types a column of a text file."""
        if column is None:
            return self
        typed = self
        if self.from_text_file:
            field = Field(self.name, column.type.bigquery_column_type)
            typed = replace(warehouse_column(field), from_text_file=True)
        places = column.type.scale if typed.family.is_temporal else typed.places
        if column.type.is_decimal and typed.family is Family.EXACT:
            places = None if column.type.precision is None else column.type.digits[1]
        return replace(typed, declared=column, nullable=column.nullable, places=places)


def text_file_column(name: str) -> SideColumn:
    return SideColumn(name, Family.TEXT, None, from_text_file=True)


_FAMILIES = {
    "FLOAT64": Family.FLOAT,
    "STRING": Family.TEXT,
    "JSON": Family.TEXT,
    "BYTES": Family.BYTES,
    "BOOL": Family.BOOL,
    "DATE": Family.DATE,
    "TIME": Family.TIME,
    "DATETIME": Family.DATETIME,
    "TIMESTAMP": Family.TIMESTAMP,
}
_EXACT_DIGITS = {"INT64": (INT64_DIGITS, 0), "NUMERIC": (29, 9), "BIGNUMERIC": (39, 38)}


def warehouse_column(field: Field, knows_nullability: bool = True) -> SideColumn:
    base = field.base
    nullable = field.nullable if knows_nullability else None
    if base not in _EXACT_DIGITS:
        family = _FAMILIES.get(base, Family.OTHER)
        type_name = field.type if family is Family.OTHER else base
        return SideColumn(field.name, family, type_name, nullable=nullable)
    digits, places = _EXACT_DIGITS[base], 0 if base == "INT64" else None
    if field.precision is not None:
        places = field.scale or 0
        digits = (field.precision - places, places)
    return SideColumn(field.name, Family.EXACT, field.type, digits, places, nullable)


def arrow_column(field: pa.Field) -> SideColumn:
    """Writers of Parquet and DataFrames mark columns nullable by default, so that says nothing."""
    kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
    column = warehouse_column(Field(field.name, _bigquery_type(kind), field.nullable))
    if kind == pa.uint64():
        column = replace(column, digits=(INT64_DIGITS + 1, 0))
    elif pa.types.is_null(kind):
        column = SideColumn(field.name, Family.TEXT, None)
    elif column.family.is_temporal and hasattr(kind, "unit"):
        places = {"s": 0, "ms": 3}.get(kind.unit)
        column = replace(column, places=places, has_nanoseconds=kind.unit == "ns")
    is_row_number = field.name.startswith(PANDAS_ROW_NUMBER) and pa.types.is_integer(kind)
    return replace(column, nullable=None if field.nullable else False, is_audit=is_row_number)


def _bigquery_type(kind: pa.DataType) -> str:
    types = pa.types
    if types.is_decimal(kind):
        scale = max(kind.scale, 0)
        whole = max(kind.precision - kind.scale, 0)
        name = "NUMERIC" if whole <= 29 and scale <= 9 else "BIGNUMERIC"
        return f"{name}({whole + scale}, {scale})"
    if types.is_timestamp(kind):
        return "TIMESTAMP" if kind.tz else "DATETIME"
    tests = {
        "INT64": (types.is_integer,),
        "FLOAT64": (types.is_floating,),
        "STRING": (types.is_string, types.is_large_string, types.is_string_view),
        "BYTES": (
            types.is_binary,
            types.is_large_binary,
            types.is_fixed_size_binary,
            types.is_binary_view,
        ),
        "BOOL": (types.is_boolean,),
        "DATE": (types.is_date,),
        "TIME": (types.is_time,),
        "INTERVAL": (types.is_interval, types.is_duration),
        "JSON": (lambda each: isinstance(each, pa.JsonType),),
    }
    return next((name for name, any_of in tests.items() if any(t(kind) for t in any_of)), str(kind))
