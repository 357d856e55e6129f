"""Rearrangements of a job's actions, which keep what they do and make the script shorter."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count

from converters.codes import ScriptCode
from converters.emit.actions import (
    Action,
    ConditionalAction,
    Driven,
    Jump,
    JumpTarget,
    Note,
    Say,
    Sql,
    Stop,
)
from converters.emit.state import tests_for_failure, values_read
from converters.job import Combination, StatusValue
from converters.session import Session
from converters.statements.batching import merge_run, run_key
from converters.statements.context import StatementKind

LONGEST_RUN = 500  # keeps a merged statement far below BigQuery's 1,024k characters
_DEFINITIONS = (StatementKind.DDL, StatementKind.TEMPORARY_DDL)


def arrange(actions: Sequence[Action], session: Session) -> list[Action]:
    return _tidied(list(_flattened(actions, count(1))), session)


def _tidied(actions: Sequence[Action], session: Session) -> list[Action]:
    tidied: list[Action] = []
    for action in actions:
        if isinstance(action, ConditionalAction):
            then, otherwise = _tidied(action.then, session), _tidied(action.otherwise, session)
            tidied.append(ConditionalAction(action.condition, tuple(then), tuple(otherwise)))
        else:
            tidied += _split_at_ddl(action, session) if isinstance(action, Sql) else [action]
    return list(_with_runs_merged(_with_checks_attached(tidied), session))


def _flattened(actions: Iterable[Action], numbers: Iterator[int]) -> Iterator[Action]:
    """Neither a jump nor the driver can enter an IF, so such a branch becomes jumps."""
    for action in actions:
        if not isinstance(action, ConditionalAction) or not _is_entered(action):
            yield action
            continue
        number = next(numbers)
        skipped, done = f"lz_else_{number}", f"lz_endif_{number}"
        negated = Combination("NOT", (action.condition,))
        yield ConditionalAction(negated, (Jump(skipped if action.otherwise else done),))
        yield from _flattened(action.then, numbers)
        if action.otherwise:
            yield from (Jump(done), JumpTarget(skipped), *_flattened(action.otherwise, numbers))
        yield JumpTarget(done)


def _is_entered(action: Action) -> bool:
    if isinstance(action, ConditionalAction):
        return any(map(_is_entered, (*action.then, *action.otherwise)))
    return isinstance(action, JumpTarget | Driven)


def _split_at_ddl(sql: Sql, session: Session) -> list[Sql]:
    """Teradata refuses such a request, so its author's tool must send statements singly."""
    work = [each.kind for each in sql.statements if not each.kind.is_boundary]
    if len(work) < 2 or not any(kind in _DEFINITIONS for kind in work):
        return [sql]
    message = "DDL cannot share a request, so each statement is sent by itself"
    session.report(ScriptCode.TRANSACTION_DIFFERS, sql.place.line, message)
    return [replace(sql, statements=(statement,)) for statement in sql.statements]


def _with_checks_attached(actions: Iterable[Action]) -> list[Action]:
    """Join each request to the test after it, such as .IF ERRORCODE <> 0 THEN .QUIT 8."""
    joined: list[Action] = []
    last = -1  # the last action that is no comment
    for action in actions:
        sql = joined[last] if last >= 0 else None
        if (
            isinstance(sql, Sql)
            and isinstance(action, ConditionalAction)
            and _can_check(sql, action)
        ):
            joined[last] = replace(sql, check=action)
        else:
            joined.append(action)
            last = last if isinstance(action, Note) else len(joined) - 1
    return joined


def _can_check(sql: Sql, branch: ConditionalAction) -> bool:
    steps = [action for action in branch.then if not isinstance(action, Note)]
    return (
        sql.check is None
        and (sql.repeat == 1 or sql.repeat_stops)
        and not branch.otherwise
        and values_read(branch.condition) in ({StatusValue.ERRORCODE}, {StatusValue.ERRORLEVEL})
        and bool(steps)
        and isinstance(steps[-1], Stop | Jump)
        and all(isinstance(step, Say) for step in steps[:-1])
    )


def _with_runs_merged(actions: Iterable[Action], session: Session) -> Iterator[Action]:
    run: list[Sql | Note] = []
    key, length = None, 0
    for action in actions:
        if run and isinstance(action, Note):
            run.append(action)
            continue
        next_key = _run_key(action)
        if next_key != key or length == LONGEST_RUN:
            yield from _merged(run, session)
            run, key, length = [], next_key, 0
        if isinstance(action, Sql) and key is not None:
            run.append(action)
            length += 1
        else:
            yield action
    yield from _merged(run, session)


def _run_key(action: Action) -> Hashable | None:
    if not isinstance(action, Sql) or len(action.statements) != 1 or action.repeat != 1:
        return None
    if action.check and not tests_for_failure(action.check.condition):
        return None
    key = run_key(action.statements[0])
    return None if key is None else (key, action.check, action.rule, action.ansi)


def _merged(run: list[Sql | Note], session: Session) -> Sequence[Action]:
    """The comments from within the run follow it."""
    requests = [each for each in run if isinstance(each, Sql)]
    merged = merge_run([sql.statements[0] for sql in requests], session) if requests[1:] else None
    if merged is None:
        return run
    whole = replace(
        requests[0],
        statements=(merged.statement,),
        safe_when=merged.safe_when,
        singly=tuple(requests) if merged.safe_when else (),
    )
    return [whole, *(each for each in run if isinstance(each, Note))]
