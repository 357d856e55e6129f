"""What one check found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum

from lz_core.errors import LzError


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
    except LzError as error:
        yield Check(subject, CheckState.FAILED, str(error), fix)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        yield Check(subject, CheckState.FAILED, cause, fix)
