"""The checks of a call's arguments. A translation takes the context, then Teradata's arguments."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from functools import cache

from converters.findings import UntranslatableError
from converters.sql.codes import SqlCode
from converters.sql.context import invalid
from converters.sql.values import Value
from lz_core.wording import counted

Function = Callable[..., Value]


def check_arguments(name: str, function: Function, count: int) -> None:
    least, most = _arity(function)
    if not least <= count <= most:
        raise invalid(f"{name} cannot take {counted(count, 'argument')}")


def constant_text(value: Value, what: str) -> str:
    if not isinstance(value.constant, str):
        raise UntranslatableError(SqlCode.UNSUPPORTED_FORMAT, f"{what} must be a constant")
    return value.constant


@cache
def _arity(function: Function) -> tuple[int, float]:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    plain = [p for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    unbounded = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    return sum(p.default is p.empty for p in plain), math.inf if unbounded else len(plain)
