"""Every function that has a translation. Any other is refused."""

from __future__ import annotations

from collections.abc import Sequence

from converters.findings import UntranslatableError
from converters.sql.codes import SqlCode
from converters.sql.context import Context, invalid
from converters.sql.functions import (
    conditionals,
    dates,
    numeric,
    patterns,
    periods,
    regexps,
    strings,
    system,
)
from converters.sql.functions.aggregates import AGGREGATES, ORDERED_FUNCTIONS
from converters.sql.functions.signatures import Function, check_arguments
from converters.sql.values import Value

_SCALARS: dict[str, Function] = {
    **conditionals.FUNCTIONS,
    **dates.FUNCTIONS,
    **numeric.FUNCTIONS,
    **patterns.FUNCTIONS,
    **periods.FUNCTIONS,
    **regexps.FUNCTIONS,
    **strings.FUNCTIONS,
    **system.FUNCTIONS,
}
FUNCTION_NAMES = frozenset({*_SCALARS, *AGGREGATES, *ORDERED_FUNCTIONS})


def call_function(
    context: Context, name: str, arguments: Sequence[Value], option: str | None = None
) -> Value:
    function = _SCALARS.get(name)
    if function is None:
        if name in FUNCTION_NAMES:
            raise invalid(f"{name} needs an OVER clause")
        raise UntranslatableError(SqlCode.UNKNOWN_FUNCTION, f"{name} has no translation here")
    if option == "IGNORE NULLS":
        raise invalid(f"{name} does not take IGNORE NULLS")
    check_arguments(name, function, len(arguments))
    return function(context, *arguments, option=option) if option else function(context, *arguments)
