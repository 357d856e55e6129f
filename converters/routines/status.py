"""SQLCODE, SQLSTATE, ACTIVITY_COUNT and the diagnostics area, kept only where they are read."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from converters.googlesql.tree import Code, Node
from converters.routines import syntax as st
from converters.routines.fallibility import SafeCode
from converters.session import Parameter
from converters.sql.values import BIGINT, INTEGER, varchar
from lz_core.schema import Column
from lz_core.types import ColumnType, TypeKind

CODE, STATE, COUNT, ERROR = "lz_sqlcode", "lz_sqlstate", "lz_activity_count", "lz_error"
DEPTH = "lz_depth"  # of the open transaction
DECLARATIONS = {
    CODE: "INT64 DEFAULT 0",
    STATE: "STRING DEFAULT '00000'",
    COUNT: "INT64 DEFAULT 0",
    ERROR: "STRING",
}
_READ_BY = {
    "SQLCODE": CODE,
    "NUMBER": CODE,
    "SQLSTATE": STATE,
    "ACTIVITY_COUNT": COUNT,
    "ROW_COUNT": COUNT,
    "DIAGNOSTICS": ERROR,
}
_STATE_TYPE = ColumnType(TypeKind.CHAR, 5)
_MESSAGE = f"lz.message_text({ERROR})"
_VALUES = {
    "sqlcode": (CODE, ColumnType(TypeKind.SMALLINT)),
    "sqlstate": (STATE, _STATE_TYPE),
    "activity_count": (COUNT, replace(BIGINT, kind=TypeKind.DECIMAL, precision=18, scale=0)),
    "diagnostics.row_count": (COUNT, INTEGER),
    "diagnostics.number": (f"IF({CODE} = 0, 0, 1)", INTEGER),
    "diagnostics.more": ("'N'", ColumnType(TypeKind.CHAR, 1)),
    "diagnostics.condition_number": ("1", INTEGER),
    "diagnostics.message_text": (_MESSAGE, varchar(128)),
    "diagnostics.message_length": (f"LENGTH({_MESSAGE})", INTEGER),
    "diagnostics.returned_sqlstate": (f"lz.sqlstate({ERROR})", _STATE_TYPE),
    "diagnostics.condition_identifier": (f"UPPER(lz.condition_name({ERROR}))", varchar(128)),
}


def status_values() -> dict[str, Parameter]:
    """Teradata's ACTIVITY_COUNT is a DECIMAL(18,0), which decides how it divides and prints."""
    values = {name: Parameter(sql, Column(name, type_)) for name, (sql, type_) in _VALUES.items()}
    count = values["activity_count"]
    assert count.column is not None
    as_decimal = f"CAST({COUNT} AS {count.column.type.bigquery_name})"
    return values | {"activity_count": replace(count, sql=as_decimal)}


def read_by(steps: Iterable[st.Step]) -> frozenset[str]:
    readers = (
        s for s in steps if not isinstance(s.action, st.DeclareHandler | st.DeclareCondition)
    )
    return frozenset(
        _READ_BY[word]
        for step in readers
        for word in step.words
        if word in _READ_BY and (word != "NUMBER" or "DIAGNOSTICS" in step.words)
    )


@dataclass(frozen=True, slots=True)
class Success(SafeCode):
    """The SET of the status variables after a statement that succeeds."""

    values: tuple[tuple[str, str], ...]  # each variable, with its expression


def assignment(values: dict[str, str], code: type[Code] = SafeCode) -> list[Node]:
    return [code(_set(values))] if values else []


def _set(values: dict[str, str]) -> str:
    names, expressions = ", ".join(values), ", ".join(values.values())
    return (
        f"SET {names} = {expressions}" if len(values) == 1 else f"SET ({names}) = ({expressions})"
    )


def succeeded(read: frozenset[str], count: str | None = None) -> list[Node]:
    values = {COUNT: count or "0", CODE: "0", STATE: "'00000'"}
    values = {name: value for name, value in values.items() if name in read}
    return [Success(_set(values), tuple(values.items()))] if values else []
