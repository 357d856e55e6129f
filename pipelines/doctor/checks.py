"""The result of a check of a project, and the guard that turns an error into one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from lz_core.errors import LzError, cause_of


class CheckState(StrEnum):
    OK = "ok"
    WARNING = "warning"  # the project runs, but not all of it, or not safely
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True, slots=True)
class Check:
    """What one check found, and how to mend it."""

    subject: str
    state: CheckState
    detail: str
    fix: str | None = None

    @property
    def has_failed(self) -> bool:
        return self.state is CheckState.FAILED


def guarded(subject: str, checks: Iterable[Check], fix: str) -> Iterator[Check]:
    """An error in a generator of checks is its last finding, and stops no other."""
    try:
        yield from checks
    except (LzError, OSError) as error:
        yield Check(subject, CheckState.FAILED, cause_of(error), fix)
