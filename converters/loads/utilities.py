"""The rules in which the load utilities differ."""

from __future__ import annotations

from dataclasses import dataclass, replace

from converters.transfer_steps import Utility


@dataclass(frozen=True, slots=True)
class UtilityRules:
    failure_exit: int = 12
    exit_with_errors: int = 0  # when records were rejected, below the limit
    error_limit: int | None = None
    needs_empty_target: bool = False
    drops_duplicate_rows: bool = False  # even for a MULTISET table, unless it has no primary index
    # Default names, with {} for the target's. With one name, that table takes key clashes too.
    error_tables: tuple[str, ...] = ()
    appends_errors: bool = False  # or else error tables left by an earlier run stop the load


_FASTLOAD = UtilityRules(
    error_limit=1_000_000,
    needs_empty_target=True,
    drops_duplicate_rows=True,
    error_tables=("{}_ET", "{}_UV"),
)
_STREAM = UtilityRules(error_tables=("{}_ET",), appends_errors=True)

RULES = {
    Utility.BTEQ: UtilityRules(failure_exit=8),
    Utility.FASTLOAD: _FASTLOAD,
    Utility.MULTILOAD: UtilityRules(error_tables=("ET_{}", "UV_{}")),
    Utility.TPUMP: _STREAM,
    Utility.FASTEXPORT: UtilityRules(),
    Utility.TPT_LOAD: replace(_FASTLOAD, exit_with_errors=4, error_limit=None),
    Utility.TPT_UPDATE: UtilityRules(exit_with_errors=4, error_tables=("{}_ET", "{}_UV")),
    Utility.TPT_STREAM: replace(_STREAM, exit_with_errors=4),
    Utility.TPT_INSERTER: UtilityRules(exit_with_errors=4, error_limit=1),
    Utility.TPT_EXPORT: UtilityRules(exit_with_errors=4),
}
