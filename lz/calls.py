"""What the functions of `lz` share: the plain values that they take, their results and errors."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, Protocol, TypeAlias, TypeVar, overload

from lz_core.errors import LzError, ShortageError, cause_of, shortage_behind

AnyPath: TypeAlias = str | PathLike[str]
Paths: TypeAlias = AnyPath | Iterable[AnyPath]
Names: TypeAlias = str | Iterable[str]
Date: TypeAlias = dt.date | str
Json: TypeAlias = Mapping[str, Any]

DATA_AT_FAULT = 1
COULD_NOT_WORK = 2

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Result(Protocol):
    """What a function of `lz` returns. A verdict against the data is a result, not an error."""

    @property
    def exit_code(self) -> int:
        """The command's exit code: 0 if all is well, 1 if the data or scripts are at fault."""
        return 0

    def to_json(self) -> Json:
        """The object that the command prints with `--json`."""


def public(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Mark a function of `lz`: a missing file or a full disk leaves it as an `LzError`."""

    @wraps(function)
    def call(*arguments: _P.args, **options: _P.kwargs) -> _R:
        try:
            return function(*arguments, **options)
        except (BrokenPipeError, ShortageError):
            raise
        except Exception as error:
            if shortage := shortage_behind(error):
                raise ShortageError(shortage) from error
            if isinstance(error, OSError):
                raise LzError(cause_of(error)) from error
            raise

    return call


class _Outcome(Protocol):
    @property
    def is_good(self) -> bool: ...
    @property
    def could_not_work(self) -> bool: ...


def exit_code_of(outcomes: Collection[_Outcome]) -> int:
    """For work in several parts, where one that fails does not stop the others."""
    if any(each.could_not_work for each in outcomes):
        return COULD_NOT_WORK
    return 0 if all(each.is_good for each in outcomes) else DATA_AT_FAULT


@overload
def as_date(date: Date) -> dt.date: ...
@overload
def as_date(date: None) -> None: ...
def as_date(date: Date | None) -> dt.date | None:
    if isinstance(date, dt.date | None):
        return date.date() if isinstance(date, dt.datetime) else date
    try:
        return dt.date.fromisoformat(str(date))
    except ValueError:
        raise LzError(f"{date!r} is not a date; write it as YYYY-MM-DD") from None


def as_paths(paths: Paths | None) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else list(map(Path, paths or ()))


def some_paths(paths: Paths) -> list[Path]:
    """A search that found nothing must not pass for work that succeeded."""
    if found := as_paths(paths):
        return found
    raise LzError("name at least one file")


def as_count(name: str, count: int) -> int:
    if count < 0:
        raise LzError(f"{name} is {count}, and cannot be negative")
    return count


def require_choice(name: str, value: str | None, *choices: str) -> None:
    if value is not None and value not in choices:
        raise LzError(f"{name} is {value!r}: expected {' or '.join(choices)}")


def as_texts(values: Mapping[str, object] | None) -> dict[str, str]:
    """A number or a date stands for its text, and None for no value."""
    return {name: str(value) for name, value in (values or {}).items() if value is not None}


def as_names(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
