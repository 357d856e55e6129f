"""A routine's scopes: what its statements share, what each can see, and its names in BigQuery.

BigQuery has no colon to tell a variable from a column, takes the column when both have a name,
and lets no inner variable hide an outer one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count

from sqlglot import exp

from converters.catalog import Routine
from converters.googlesql.tree import Node
from converters.job import Statement
from converters.lexing.tokens import COMMENT, without_comments
from converters.routine_codes import invalid
from converters.routines import status
from converters.routines import syntax as st
from converters.routines.constant_propagation import Template, fragments, known_texts
from converters.routines.status import is_fallible
from converters.session import Parameter, Session
from converters.sql.sources import Output
from converters.sql.translator import Translator
from converters.sql.values import Value
from converters.statements.context import ConvertedStatement, StatementContext
from converters.statements.parser import StatementParser
from lz_core.names import RESERVED, TableName, column_name
from lz_core.schema import Column

_NO_CODE = re.compile(rf"{COMMENT}|'[^']*'", re.DOTALL)
_WORD = r"[\w$#]+"
_TABLE = re.compile(rf'(?:({_WORD})"?\s*\.\s*"?)?({_WORD})')
_NEW_TABLE = re.compile(r"\b(?:table|ct)\b[^;]*")
_MARKED_AS_VARIABLE = re.compile(r"(?:[vpilo]|in|out|io|lv|var|par|param)_\w+")
_STATEMENT_WORDS = frozenset(
    """BEGIN BREAK CALL CONTINUE DECLARE DO ELSEIF EXCEPTION EXECUTE ITERATE LEAVE LOOP RAISE REPEAT
    RETURN UNTIL WHILE""".split()  # noqa: SIM905
)
Convert = Callable[[str, int, Session], ConvertedStatement]
_BEGINNINGS = (("BT",), ("BEGIN", "TRANSACTION"))


class Names:
    def __init__(self, text: str, session: Session) -> None:
        text = without_comments(text)
        code = _NO_CODE.sub(" ", text).lower()
        self._taken = set(re.findall(rf"\bas\s+({_WORD})", code))
        for statement in code.split(";"):
            if re.search(r"\b(?:sel|select|upd|update|del|delete|merge)\b", statement):
                self._taken |= also_columns(statement.rpartition(" begin ")[2], colon_only=True)
        for columns in _NEW_TABLE.findall(text.lower()):
            self._taken.update(re.findall(rf'[(,]\s*"?({_WORD})"?\s+\w', columns))
        for database, name in set(_TABLE.findall(text)):
            if table := session.find_table(session.table_name(database or None, name)):
                self._taken.update(column.name.lower() for column in table.schema.columns)
        self._labels: set[str] = set()

    def variable(self, name: str) -> str:
        """`total` becomes `v_total`. A name marked already stays, unless a column has it."""
        plain = _plain(name)
        marked = plain if _MARKED_AS_VARIABLE.fullmatch(plain) else f"v_{plain}"
        return _fresh(marked, self._taken)

    def label(self, name: str) -> str:
        plain = _plain(name)
        is_reserved = plain.upper() in RESERVED | _STATEMENT_WORDS or plain[0].isdigit()
        return _fresh(f"at_{plain}" if is_reserved else plain, self._labels)


def also_columns(statement: str, colon_only: bool = False) -> set[str]:
    """The names that a statement writes bare, and either also with a colon or as what it sets."""
    code = _NO_CODE.sub(" ", statement).lower()
    with_colon = set(re.findall(rf":\s*({_WORD})", code))
    bare = set(re.findall(_WORD, re.sub(rf":\s*{_WORD}", " ", code)))
    assigned = () if colon_only else re.findall(rf"(?:\bset|,)\s*({_WORD})\s*=", code)
    return {column_name(name) for name in (*(with_colon & bare), *assigned)}


def _plain(name: str) -> str:
    return re.sub(r"[^a-z0-9_]", "_", name.lower())


def _fresh(name: str, taken: set[str]) -> str:
    candidates = (f"{name}_{number}" if number > 1 else name for number in count(1))
    fresh = next(each for each in candidates if each not in taken)
    taken.add(fresh)
    return fresh


class RoutineContext:
    """One routine, while its body is being converted."""

    def __init__(
        self, routine: Routine, body: st.Step, text: str, session: Session, convert: Convert
    ) -> None:
        self.routine = routine
        self.session = session
        self.convert = convert
        self.steps = tuple(st.walk([body]))
        self.words = st.words_of(self.steps)
        self.status_read = status.read_by(self.steps)
        self.has_explicit_transactions = any(step.words[:2] in _BEGINNINGS for step in self.steps)
        self.fragments = fragments(self.steps)
        self.names = Names(text, session)
        self.texts: Mapping[st.Step, list[Template]] = known_texts(body, session)
        self.created: list[TableName] = []
        self.own_variables: dict[str, str] = {}  # the type and default of each that lz adds
        self.on_commit: dict[str, None] = {}
        self.escapes = 0  # how many handlers so far can fail away from their own block

    @property
    def is_ansi(self) -> bool:
        return self.session.settings.session_mode == "ansi"

    def own(self, name: str, declaration: str) -> str:
        self.own_variables[name] = declaration
        return name


@dataclass(frozen=True, slots=True)
class CurrentRow:
    """The key that finds the row which a cursor is at."""

    table: TableName
    keys: Mapping[str, Parameter]  # by column


@dataclass(slots=True)
class DeclaredCursor:
    declared: st.DeclareCursor
    variables: Mapping[str, Parameter]  # those that its query sees
    table: TableName
    position: str  # the variable; NULL while the cursor is closed
    size: str
    columns: tuple[Output, ...] | None = None  # once opened; none for `*` of a table without DDL
    row: CurrentRow | None = None  # once opened, if a statement changes it


@dataclass(frozen=True, slots=True)
class Handler:
    exits: bool
    conditions: tuple[st.Condition, ...]  # a declared one that has a state is that state
    action: st.Step


@dataclass(frozen=True, slots=True)
class Frame:
    """A block that declares handlers."""

    handlers: tuple[Handler, ...]
    label: str
    place: RoutineScope  # of their actions, which only the blocks around this one handle


@dataclass(frozen=True, slots=True)
class RoutineScope:
    conversion: RoutineContext
    write: Callable[[st.Steps, RoutineScope], list[Node]]
    variables: Mapping[str, Parameter]
    status_read: frozenset[str]  # the status that may be read after a statement here succeeds
    cursors: Mapping[str, DeclaredCursor] = field(default_factory=dict)
    loop_rows: Mapping[str, CurrentRow] = field(default_factory=dict)  # by a FOR loop's cursor
    conditions: Mapping[str, str | None] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    frames: tuple[Frame, ...] = ()
    is_guarded: bool = False  # inside a statement that has an exception block of its own
    handled: str | None = None  # in a handler: the variable that holds its error
    handlers_entered: int = 0
    line: int = 1

    def source(self, statement: Statement, targets: tuple[str, ...] = ()) -> StatementContext:
        """`targets` are those of a SELECT INTO."""
        columns = {*also_columns(statement.text), *targets}
        variables = {
            name: replace(each, may_be_column=True) if name in columns else each
            for name, each in self.variables.items()
        }
        # Which tables exist depends on the call, and on the branches that it takes.
        session = replace(
            self.conversion.session, parameters=variables, present=set(), written=set()
        )
        parser = StatementParser(statement.text, statement.line)
        return StatementContext(
            parser, Translator(session, statement.line), session, statement.line
        )

    @property
    def translator(self) -> Translator:
        session = replace(self.conversion.session, parameters=dict(self.variables))
        return Translator(session, self.line)

    def value(self, tree: exp.Expr) -> Value:
        return self.translator.value(tree.copy())

    def condition(self, tree: exp.Expr) -> str:
        return self.translator.condition(tree.copy()).sql

    def can_fail(self, tree: exp.Expr, target: Column | None = None) -> bool:
        return is_fallible(tree, self.translator.session, target)

    def target(self, name: str) -> tuple[str, Column]:
        variable = self.variables.get(name)
        if variable is None or variable.column is None or not variable.is_assignable:
            raise invalid(f"{name} is not a variable or an output parameter here", self.line)
        return variable.sql, variable.column
