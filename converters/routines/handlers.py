"""Teradata's condition handlers, on BigQuery's exception blocks.

An EXIT handler is its block's EXCEPTION section. BigQuery cannot resume after an error, so where a
CONTINUE handler applies, each statement that can fail gets a block with a copy of the handler.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from converters.googlesql.tree import Block, Code, Leave, Node, Prose, Raise, When
from converters.routine_codes import invalid
from converters.routines import status
from converters.routines import syntax as st
from converters.routines.scope import Frame, Handler, RoutineScope
from converters.routines.status import DEPTH, SafeCode, can_fail
from converters.sql.typed.text import concatenated
from converters.sql.values import string, varchar
from converters.statements.codes import TeradataError
from lz_core.names import string_literal
from lz_core.schema import Column

NO_DATA = "02000"
_USER_DEFINED = "45000"
_SIGNALLED = 7603
_ESCAPING = "lz_escaping"  # the level of the block whose handler has failed
_MESSAGE_TEXT = Column("text", varchar(128))
_AGAIN = Raise("RAISE")
_COMPLETIONS = {"01": st.ANY_WARNING, "02": st.NOT_FOUND}

Write = Callable[[RoutineScope], list[Node]]
_Choice = tuple[str | None, Frame, Handler]  # the test that picks a handler; None always does


def declared_handler(declared: st.DeclareHandler, place: RoutineScope) -> Handler:
    conditions = tuple(_resolved(each, place) for each in declared.conditions)
    return Handler(declared.exits, conditions, declared.action)


def guarded(write: Write, place: RoutineScope) -> list[Node]:
    """A statement, so that a CONTINUE handler can resume after it."""
    choices = _exception_choices(place.frames)
    while choices and choices[-1][2].exits:
        choices.pop()
    if not choices:
        return write(place)
    escapes = place.conversion.escapes
    body = write(replace(place, is_guarded=True))
    if not can_fail(body):
        return body
    opening = _caught(place, escapes)
    arms: list[tuple[str | None, list[Node]]] = [
        (test, [_AGAIN] if h.exits else _inlined(h, frame, place)) for test, frame, h in choices
    ]
    return [Block(tuple(body), (*opening, *_dispatch(arms)))]


def with_exit_handlers(body: st.Steps, place: RoutineScope) -> list[Node]:
    """The body of the innermost block of `place`."""
    escapes, frame = place.conversion.escapes, place.frames[-1]
    nodes = place.write(body, place)
    choices = [each for each in _exception_choices([frame]) if each[2].exits]
    if not choices:
        return nodes
    opening = _caught(place, escapes)
    arms = [(test, _action(handler, frame, place)) for test, _, handler in choices]
    return [Block(tuple(nodes), (*opening, *_dispatch(arms)))]


def completed(
    state: str, code: int, message: str, place: RoutineScope, is_risky: bool = False
) -> list[Node]:
    """A warning, or no data. Without a handler the routine goes on. `message` is GoogleSQL."""
    read = place.conversion.status_read
    if "RESIGNAL" in place.conversion.words:
        read |= {status.ERROR}
    values = {
        status.COUNT: "0",
        status.CODE: str(code),
        status.STATE: string_literal(state),
        status.ERROR: message,
    }
    found = completion_handler(state, place)
    read = read if found else place.status_read
    kept = {name: value for name, value in values.items() if name in read}
    nodes = status.assignment(kept, Code if is_risky else SafeCode)
    if found is None:
        return nodes
    frame, handler = found
    return [*nodes, *_inlined(handler, frame, place), *([Leave(frame.label)] * handler.exits)]


def no_data(place: RoutineScope) -> list[Node]:
    return completed(NO_DATA, 7632, string_literal(str(TeradataError(7632, "No data."))), place)


def completion_handler(state: str, place: RoutineScope) -> tuple[Frame, Handler] | None:
    wanted = (st.Condition(state=state), st.Condition(_COMPLETIONS[state[:2]]))
    found = (
        (frame, handler)
        for frame in reversed(place.frames)
        for condition in wanted
        for handler in frame.handlers
        if condition in handler.conditions
    )
    return next(found, None)


def signal(action: st.Signal, place: RoutineScope) -> list[Node]:
    if action.condition is None:
        return _resignal(action, place)
    condition = _resolved(action.condition, place)
    state, name = condition.state or _USER_DEFINED, action.condition.name
    text = string("Unhandled user-defined exception.")
    if action.message is not None:
        text = place.translator.assign(place.value(action.message), _MESSAGE_TEXT)
    head, tail = str(TeradataError(_SIGNALLED, "")), f" [SQLSTATE {state}{f' {name}' * bool(name)}]"
    if isinstance(text.constant, str):
        message = string_literal(head + text.constant + tail)
    else:
        known = replace(text, sql=f"COALESCE({text}, '')")
        message = concatenated([string(head), known, string(tail)]).sql
    if state[:2] in _COMPLETIONS:
        is_risky = action.message is not None and place.can_fail(action.message, _MESSAGE_TEXT)
        return completed(state, _SIGNALLED, message, place, is_risky)
    return [Raise.using(message)]


def _resignal(action: st.Signal, place: RoutineScope) -> list[Node]:
    if place.handled is None:
        raise invalid("RESIGNAL can only stand in a handler", place.line)
    error = message = place.handled
    if action.message is not None:
        text = place.translator.assign(place.value(action.message), _MESSAGE_TEXT)
        message = (
            f"FORMAT('Teradata error %d: %s [SQLSTATE %s]', lz.error_code({error}),"
            f" COALESCE({text}, ''), lz.sqlstate({error}))"
        )
    return [Raise.using(message)]


def _resolved(condition: st.Condition, place: RoutineScope) -> st.Condition:
    if condition.name is None or condition.name.isupper():
        return condition
    if condition.name not in place.conditions:
        raise invalid(f"no condition {condition.name} is declared here", place.line)
    state = place.conditions[condition.name]
    return st.Condition(state=state) if state else condition


def _exception_choices(frames: Sequence[Frame]) -> list[_Choice]:
    """The innermost block first and, in a block, the specific handlers before the generic one."""
    choices: list[_Choice] = []
    for frame in reversed(frames):
        general = [h for h in frame.handlers if st.Condition(st.ANY_EXCEPTION) in h.conditions]
        for handler in frame.handlers:
            if handler not in general and (tests := [*_tests(handler)]):
                choices.append((" OR ".join(tests), frame, handler))
        if general:
            return [*choices, (None, frame, general[0])]
    return choices


def _tests(handler: Handler) -> Iterator[str]:
    for condition in handler.conditions:
        if condition.state and condition.state[:2] not in _COMPLETIONS:
            yield f"{status.STATE} = {string_literal(condition.state)}"
        elif condition.name and not condition.name.isupper():
            yield f"lz.condition_name({status.ERROR}) = {string_literal(condition.name)}"


def _dispatch(arms: Sequence[tuple[str | None, list[Node]]]) -> tuple[Node, ...]:
    nodes: tuple[Node, ...] = (_AGAIN,)
    for test, body in reversed(arms):
        nodes = (When(test, tuple(body), nodes),) if test else tuple(body)
    return nodes


def _caught(place: RoutineScope, escapes: int) -> list[Node]:
    """The start of an EXCEPTION section. `escapes` is the count from before its body."""
    conversion, nodes = place.conversion, list[Node]()
    if conversion.escapes > escapes:
        nodes += [
            When(f"{_ESCAPING} <= {len(place.frames)}", (_AGAIN,)),
            SafeCode(f"SET {_ESCAPING} = NULL"),
        ]
    rolls_back = "FALSE" if conversion.is_ansi else "TRUE"
    arguments = f"@@error.message, {rolls_back}, {status.ERROR}, {status.CODE}, {status.STATE}"
    nodes.append(Code(f"CALL lz.caught({arguments})"))
    if status.COUNT in conversion.status_read:
        nodes += status.assignment({status.COUNT: "0"})
    if conversion.has_explicit_transactions:
        nodes.append(Code(f"CALL lz.track_transaction({DEPTH})"))
    return nodes


def _action(handler: Handler, frame: Frame, place: RoutineScope) -> list[Node]:
    conversion, steps = place.conversion, tuple(st.walk([handler.action]))
    read = status.read_by(steps)
    inside = replace(
        frame.place,
        status_read=read,
        handled=None,
        is_guarded=place.is_guarded,
        handlers_entered=place.handlers_entered + 1,
    )
    nodes: list[Node] = []
    if "RESIGNAL" in st.words_of(steps):
        handled = conversion.own(f"lz_handled_{handler.action.line}", "STRING")
        inside = replace(inside, handled=handled)
        nodes += status.assignment({handled: status.ERROR})
    nodes += place.write((handler.action,), inside)
    last = [node for node in nodes if not isinstance(node, Prose)][-1:]
    raises = any(isinstance(node, Raise) for node in last)
    return nodes if raises else nodes + status.succeeded(frame.place.status_read)


def _inlined(handler: Handler, frame: Frame, place: RoutineScope) -> list[Node]:
    """A handler's own failure must pass the exception blocks between here and its declaration."""
    nodes, level = _action(handler, frame, place), len(frame.place.frames) + 1
    between = place.frames[level - 1 :]
    has_exits = any(each[2].exits for one in between for each in _exception_choices([one]))
    if not (has_exits or place.is_guarded) or not can_fail(nodes):
        return nodes
    place.conversion.escapes += 1
    place.conversion.own(_ESCAPING, "INT64")
    marking = Code(f"SET {_ESCAPING} = LEAST(COALESCE({_ESCAPING}, {level}), {level})")
    return [Block(tuple(nodes), (marking, _AGAIN))]
