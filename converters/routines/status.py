"""Which statements can fail, and the SQLCODE, SQLSTATE, ACTIVITY_COUNT and diagnostics they set."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sqlglot import exp

from converters.googlesql.tree import Code, Loop, Node, When, walk
from converters.routines import syntax as st
from converters.session import Parameter, Session
from converters.sql.grammar import nodes
from converters.sql.translator import Translator
from converters.sql.values import BIGINT, INTEGER, varchar
from lz_core.schema import Column
from lz_core.types import ColumnType, TypeKind

_PLAIN_NODES = (
    *(exp.Column, exp.Identifier, exp.Placeholder, exp.Literal, exp.Null, exp.Paren, exp.Neg),
    *(exp.Not, exp.Is, exp.Between, exp.Case, exp.If),
)
_PLAIN_OPERATORS = ("AND", "OR", "||", "=", "<>", "<", "<=", ">", ">=")
_PLAIN_FUNCTIONS = ("COALESCE", "NULLIF", "LENGTH", "UPPER", "LOWER", "TRIM", "LTRIM", "RTRIM")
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


class SafeCode(Code):
    """A statement that cannot fail. Any other is taken to be able to."""


class FallibleWhen(When):
    """An IF whose condition can fail."""


class FallibleLoop(Loop):
    """A loop whose condition or query can fail."""


def can_fail(written: Iterable[Node]) -> bool:
    return any(
        isinstance(node, Code | FallibleWhen | FallibleLoop) and not isinstance(node, SafeCode)
        for node in walk(written)
    )


def is_fallible(tree: exp.Expr, session: Session, target: Column | None = None) -> bool:
    """Whether an expression can fail, or its assignment to `target`."""
    is_typed = all(each.column for each in session.parameters.values())
    if not is_typed or not all(map(_is_plain, tree.walk())):
        return True
    # What is left is the conversions that the types imply, which a lenient translation lists.
    trial = Translator(replace(session, findings=[], support=set()), 1, lenient=True)
    value = trial.value(tree.copy())
    if target:
        trial.assign(value, target)
    return trial.take_failure() is not None or not (value.type or value.is_null)


def _is_plain(node: exp.Expr) -> bool:
    if isinstance(node, nodes.Operation | nodes.Comparison):
        return node.args["operator"] in _PLAIN_OPERATORS
    if isinstance(node, nodes.Call):
        return node.this in _PLAIN_FUNCTIONS
    return type(node) in _PLAIN_NODES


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
