"""The statements of a routine's body, as Teradata has them. Names are in lower case."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlglot import exp

from converters.job import Statement
from lz_core.schema import Column

ANY_EXCEPTION, ANY_WARNING, NOT_FOUND = "SQLEXCEPTION", "SQLWARNING", "NOT FOUND"


@dataclass(frozen=True, slots=True)
class Condition:
    """One of the three generic conditions, a declared one, or an SQLSTATE."""

    name: str | None = None
    state: str | None = None


@dataclass(frozen=True, slots=True)
class Sql:
    statement: Statement


@dataclass(frozen=True, slots=True)
class SelectInto:
    query: Statement
    targets: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Assign:
    """SET, or GET DIAGNOSTICS."""

    targets: tuple[str, ...]
    values: tuple[exp.Expr, ...]


@dataclass(frozen=True, slots=True)
class DeclareVariables:
    columns: tuple[Column, ...]
    default: exp.Expr | None


@dataclass(frozen=True, slots=True)
class DeclareCursor:
    name: str
    query: Statement | None
    prepared: str | None  # the statement's name, where there is no query
    is_returned: bool


@dataclass(frozen=True, slots=True)
class DeclareCondition:
    name: str
    state: str | None


@dataclass(frozen=True, slots=True)
class DeclareHandler:
    exits: bool
    conditions: tuple[Condition, ...]
    action: Step


@dataclass(frozen=True, slots=True)
class Compound:
    label: str | None
    declarations: Steps
    body: Steps


@dataclass(frozen=True, slots=True)
class Request:
    """Statements that succeed or fail together: a macro, or BEGIN REQUEST ... END REQUEST."""

    body: Steps


@dataclass(frozen=True, slots=True)
class Branch:
    arms: tuple[tuple[exp.Expr, Steps], ...]
    otherwise: Steps | None  # None for a CASE without ELSE, which fails


@dataclass(frozen=True, slots=True)
class Loop:
    label: str | None
    body: Steps
    while_: exp.Expr | None = None
    until: exp.Expr | None = None


@dataclass(frozen=True, slots=True)
class ForLoop:
    label: str | None
    body: Steps
    row: str
    query: Statement
    cursor: str | None = None


@dataclass(frozen=True, slots=True)
class Jump:
    verb: str  # LEAVE or ITERATE
    label: str


@dataclass(frozen=True, slots=True)
class Open:
    cursor: str
    using: tuple[exp.Expr, ...]


@dataclass(frozen=True, slots=True)
class Fetch:
    cursor: str
    targets: tuple[str, ...]
    first: bool


@dataclass(frozen=True, slots=True)
class Close:
    cursor: str


@dataclass(frozen=True, slots=True)
class Prepare:
    name: str
    text: exp.Expr


@dataclass(frozen=True, slots=True)
class Execute:
    """A dynamic statement's execution. A prepared statement is named as a variable is."""

    text: exp.Expr
    using: tuple[exp.Expr, ...] = ()


@dataclass(frozen=True, slots=True)
class Signal:
    condition: Condition | None  # None for a RESIGNAL of what the handler took
    message: exp.Expr | None


Action = (
    Sql
    | SelectInto
    | Assign
    | DeclareVariables
    | DeclareCursor
    | DeclareCondition
    | DeclareHandler
    | Compound
    | Request
    | Branch
    | Loop
    | ForLoop
    | Jump
    | Open
    | Fetch
    | Close
    | Prepare
    | Execute
    | Signal
)


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    action: Action | None  # None holds the comments at the end of a list
    line: int
    comments: tuple[str, ...] = ()
    words: tuple[str, ...] = ()  # in upper case, without those of the steps inside it


Steps = tuple[Step, ...]


def inner_steps(step: Step) -> Steps:
    match action := step.action:
        case Compound():
            return (*action.declarations, *action.body)
        case Request() | Loop() | ForLoop():
            return action.body
        case Branch():
            return (*(each for _, body in action.arms for each in body), *(action.otherwise or ()))
        case DeclareHandler():
            return (action.action,)
    return ()


def walk(steps: Iterable[Step], handlers: bool = True) -> Iterator[Step]:
    for step in steps:
        if handlers or not isinstance(step.action, DeclareHandler):
            yield step
            yield from walk(inner_steps(step), handlers)


def words_of(steps: Iterable[Step]) -> frozenset[str]:
    return frozenset(word for step in steps for word in step.words)
