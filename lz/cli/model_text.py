"""What became of models, as text and as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import typer

from lz.cli.failures import COULD_NOT_WORK, DATA_AT_FAULT
from lz.cli.output import print_json, print_table, progress, visible

if TYPE_CHECKING:
    from balance_control.events import Process
    from pipelines.models.task import Applied

_COUNTS = ("read", "inserted", "updated", "deleted")


def applied_json(applied: Applied) -> dict[str, object]:
    return {
        "table": applied.table,
        "pattern": applied.pattern,
        "status": "applied" if applied.is_good else "failed",
        "applied": [_step_json(step) for step in applied.steps],
        "notes": list(applied.notes),
        **({"error": applied.error} if applied.error else {}),
    }


def applied_summary(applied: Applied) -> str:
    """One line for all of its dates."""
    if applied.error or not applied.steps:
        return applied.error or "nothing new"
    counts = [_counts(step) for step in applied.steps]
    sums = {name: sum(each.get(name, 0) for each in counts) for name in _COUNTS}
    figures = ", ".join(f"{n:,} {name}" for name, n in sums.items() if n or name == "read")
    return figures if len(counts) == 1 else f"{len(counts)} dates: {figures}"


def print_applied(models: Sequence[Applied]) -> None:
    rows = []
    for applied in models:
        for step in applied.steps:
            counts = _counts(step)
            figures = [f"{counts[name]:,}" if name in counts else "" for name in _COUNTS]
            rows.append([applied.table, applied.pattern, str(step.business_date), *figures])
    if rows:
        titles = ["Table", "Pattern", "Date", *(name.title() for name in _COUNTS)]
        print_table(titles, rows, right_aligned=range(3, len(titles)))
    if idle := [each.table for each in models if each.is_good and not each.steps]:
        print(f"Nothing new for {', '.join(idle)}.")


def print_remarks(models: Sequence[Applied]) -> None:
    for applied in models:
        for note in applied.notes:
            progress(visible(f"{applied.table}: {note}"))
        if applied.error:
            progress(visible(f"lz: {applied.table}: {applied.error}"))


def exit_of(models: Sequence[Applied]) -> typer.Exit:
    if any(each.could_not_work for each in models):
        return typer.Exit(COULD_NOT_WORK)
    return typer.Exit(0 if all(each.is_good for each in models) else DATA_AT_FAULT)


def report_applied(applied: Applied, as_json: bool) -> NoReturn:
    if as_json:
        print_json(applied_json(applied))
    else:
        print_applied([applied])
    print_remarks([applied])
    raise exit_of([applied])


def _counts(step: Process) -> dict[str, int]:
    return {each.measure: int(each.value) for each in step.totals if each.measure in _COUNTS}


def _step_json(step: Process) -> dict[str, object]:
    from lz_core.totals import plain_digits

    totals = [
        {"measure": each.measure, "column": each.column, "value": plain_digits(each.value)}
        for each in step.totals
    ]
    seconds = (step.ended_at - step.started_at).total_seconds()
    when = {"business_date": str(step.business_date), "seconds": round(seconds, 3)}
    return {**when, **_counts(step), "totals": totals}
