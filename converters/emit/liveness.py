"""Which status values a script goes on to read, so that only those are kept."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from converters.emit.actions import Action, ConditionalAction, Driven, Jump, JumpTarget, Sql, Stop
from converters.emit.conditions import tests_for_failure, values_read
from converters.googlesql.job_file import Transfer
from converters.job import StatusValue

Values = frozenset[StatusValue]


@dataclass(frozen=True, slots=True)
class ReadAfter:
    success: Values
    failure: Values


def values_read_after(actions: Sequence[Action]) -> dict[Sql, ReadAfter]:
    """For each request, what may be read before the next request changes it."""
    found: dict[Sql, ReadAfter] = {}
    at_label: dict[str, Values] = {}

    def before(steps: Sequence[Action], read: Values) -> Values:
        for action in reversed(steps):
            match action:
                case Sql(check=check):
                    checked = before([check], read) if check else read
                    skips_check = check is not None and tests_for_failure(check.condition)
                    failure = before(check.then, read) if check and skips_check else checked
                    after = ReadAfter(read if skips_check else checked, failure)
                    found.update(dict.fromkeys((action, *action.singly), after))
                    read = frozenset()
                case Driven(step=Transfer()):
                    read = frozenset()
                case ConditionalAction():
                    either = before(action.otherwise, read) | before(action.then, read)
                    read = either | values_read(action.condition)
                case Jump():
                    read = at_label[action.label]
                case JumpTarget():
                    at_label[action.label] = read
                case Stop(code=code):
                    read = frozenset([code] if isinstance(code, StatusValue) else [])
        return read

    before(actions, frozenset())
    return found
