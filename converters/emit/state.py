"""What is known of a session at one place in its script, whichever way led there."""

from __future__ import annotations

from dataclasses import dataclass, replace

from converters.emit.conditions import answer
from converters.googlesql.protocol import Variable
from converters.job import Condition, FailureRule, SetSeverity, StatusValue
from lz_core.names import string_literal

NO_MAXERROR = 1000
WARNING, USER_ERROR = 4, 8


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
    """None stands for a value that only the running script knows."""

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
