"""The analysis of a script's status values: what is known of them, and which are read later."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace

from converters.emit.actions import Action, ConditionalAction, Driven, Jump, JumpTarget, Sql, Stop
from converters.googlesql.protocol import Transfer, Variable
from converters.job import Comparison, Condition, FailureRule, SetSeverity, StatusValue
from lz_core.names import string_literal

NO_MAXERROR = 1000
WARNING, USER_ERROR = 4, 8
_COMPARE = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
Values = frozenset[StatusValue]


@dataclass(frozen=True, slots=True)
class Severities:
    """The rules of .SET ERRORLEVEL, latest first, as `lz.severity` reads them."""

    rules: tuple[tuple[str, int], ...] = ()

    @classmethod
    def of_setting(cls, setting: SetSeverity) -> Severities:
        codes = [*map(str, setting.codes)] or ["unknown"]
        return cls(tuple((code, setting.severity) for code in codes))

    @classmethod
    def of_rule(cls, rule: FailureRule) -> Severities:
        return cls((*((str(code), 0) for code in sorted(rule.tolerated)), ("all", rule.exit_code)))

    def over(self, earlier: Severities) -> Severities:
        kept = (rule for rule in earlier.rules if rule[0] not in dict(self.rules))
        return Severities((*self.rules, *kept))

    @property
    def sql(self) -> str:
        return string_literal(" ".join(f"{code}={severity}" for code, severity in self.rules))

    def possible(self, can_warn: bool) -> frozenset[int]:
        named = frozenset(severity for _, severity in self.rules)
        if "all" in dict(self.rules):
            return named
        return named | ({WARNING, USER_ERROR} if can_warn else {USER_ERROR})


@dataclass(frozen=True, slots=True)
class KnownStatus:
    """The status at one place, whichever way led there. None is known only when the script runs."""

    reachable: bool = True
    depths: frozenset[int] = frozenset({0})  # of BT ... ET
    after_ddl: bool = False  # in every open transaction
    on_commit: tuple[str, ...] = ()
    may_have_failed: bool = False  # so ERRORCODE may not be 0
    levels: frozenset[int] | None = frozenset({0})  # of ERRORLEVEL
    severities: Severities | None = Severities()
    max_error: int | None = NO_MAXERROR

    @property
    def may_be_in_transaction(self) -> bool:
        return self.depths != {0}

    @property
    def severities_sql(self) -> str:
        return self.severities.sql if self.severities else Variable.SEVERITIES

    def outside_transaction(self) -> KnownStatus:
        return replace(self, depths=frozenset({0}), after_ddl=False, on_commit=())

    def raised_to(self, severities: frozenset[int] | None) -> KnownStatus:
        levels = None
        if self.levels is not None and severities is not None:
            levels = frozenset(max(old, new) for old in self.levels for new in severities)
        return replace(self, levels=levels, may_have_failed=True)

    def answers(self, condition: Condition) -> set[bool | None]:
        if self.levels is None:
            return {None}
        return {answer(condition, StatusValue.ERRORLEVEL, level) for level in self.levels}

    def given(self, condition: Condition, holds: bool) -> KnownStatus:
        if self.levels is None:
            return self
        levels = frozenset(
            level
            for level in self.levels
            if answer(condition, StatusValue.ERRORLEVEL, level) in (holds, None)
        )
        return replace(self, levels=levels) if levels else self

    def either(self, other: KnownStatus) -> KnownStatus:
        if not (self.reachable and other.reachable):
            return other if other.reachable else self
        open_states = [state for state in (self, other) if state.may_be_in_transaction]
        return KnownStatus(
            depths=self.depths | other.depths,
            after_ddl=bool(open_states) and all(state.after_ddl for state in open_states),
            on_commit=tuple(dict.fromkeys(self.on_commit + other.on_commit)),
            may_have_failed=self.may_have_failed or other.may_have_failed,
            levels=self.levels | other.levels if self.levels and other.levels else None,
            severities=self.severities if self.severities == other.severities else None,
            max_error=self.max_error if self.max_error == other.max_error else None,
        )


def variable_of(value: StatusValue) -> Variable:
    return Variable[value.name]


def condition_sql(condition: Condition) -> str:
    if isinstance(condition, Comparison):
        return f"{variable_of(condition.value)} {condition.operator} {condition.number}"
    if condition.operator == "NOT":
        return f"NOT ({condition_sql(condition.operands[0])})"
    operands = (
        condition_sql(each) if isinstance(each, Comparison) else f"({condition_sql(each)})"
        for each in condition.operands
    )
    return f" {condition.operator} ".join(operands)


def values_read(condition: Condition) -> set[StatusValue]:
    if isinstance(condition, Comparison):
        return {condition.value}
    return set().union(*map(values_read, condition.operands))


def answer(condition: Condition, value: StatusValue, number: int) -> bool | None:
    """Whether a simple test holds when `value` is `number`; None if that does not settle it."""
    if not isinstance(condition, Comparison) or condition.value is not value:
        return None
    if isinstance(condition.number, str):
        return None
    return bool(_COMPARE[condition.operator](number, condition.number))


def tests_for_failure(condition: Condition) -> bool:
    return (
        isinstance(condition, Comparison)
        and condition.value is StatusValue.ERRORCODE
        and (condition.operator, condition.number) in (("<>", 0), (">", 0), (">=", 1))
    )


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
