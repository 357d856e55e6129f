"""A day's validation, the cutover and a re-baseline, as a terminal shows them and as JSON."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from balance_control.report.data import report_json
from balance_control.report.report import Report
from lz.cli.output import print_table, visible
from lz_core.wording import counted
from pipelines.validation.rebaseline import Baseline
from pipelines.validation.validate import Validated, Validation

Line = tuple[str, str, str, str]


def print_validation(day: Validation, earlier: Iterable[Line] | None = None) -> None:
    """`earlier` tells of the steps before the comparisons; by default only of their faults."""
    report = day.report
    if earlier is None:
        faults = (step for step in report.faulty_steps if step.kind != "comparison")
        earlier = [(step.kind, step.name, "FAILED", report.message(step)) for step in faults]
    unseen = "the warehouse does not show the totals that landed"
    broken = [("feed", each.name, "OUT OF BALANCE", unseen) for each in report.broken_feeds]
    lines = [*earlier, *broken, *map(_table_line, day.tables)]
    print_table(("Step", "Name", "Outcome", "Detail"), _unfolded(lines))
    _print_notes(report)
    print(f"{report.outcome.word} {day.run.business_date}: {visible(report.verdict)}.")
    print(f"Report: {os.path.relpath(day.report_path)}", flush=True)


def validation_json(day: Validation) -> dict[str, object]:
    run = {"business_date": str(day.run.business_date), "run_id": day.run.run_id}
    return {**run, "report": str(day.report_path), **report_json(day.report)}


def print_cutover(report: Report, paths: Sequence[Path]) -> None:
    print_table(
        ("Wave", "Table", "Outcome", "Consecutive business dates"),
        (
            (wave, each.gate.table, "ready" if each.is_ready else "NOT READY", each.summary)
            for wave, tables in report.waves.items()
            for each in tables
        ),
    )
    print()
    for wave, tables in report.waves.items():
        ready = sum(each.is_ready for each in tables)
        word = "ready" if ready == len(tables) else "NOT READY"
        print(visible(f"Wave {wave}: {word}, {ready} of {counted(len(tables), 'table')}"))
    for each in report.standings:
        for waiver in each.gate.waivers:
            lapsed = " (EXPIRED)" if waiver.expires < each.judged_on else ""
            print(visible(f"{each.gate.table}: {waiver}{lapsed}"))
    _print_notes(report)
    last = max((each.days[0].date for each in report.standings if each.days), default="today")
    print(f"{'READY' if report.passed else 'NOT READY'} as of {last}: {visible(report.verdict)}.")
    if paths:
        print(f"Report: {', '.join(map(str, paths))}")


def print_baseline(done: Baseline, day: dt.date) -> None:
    print(visible(f"{done.table} now has the {counted(done.rows, 'row')} of {done.source}."))
    print(f"{done.kept_in} keeps the {counted(done.rows_before, 'row')} that they replace.")
    print(f"Its count starts again with the first business date after {day}.")


def baseline_json(done: Baseline) -> dict[str, object]:
    return {
        "table": done.table,
        "source": done.source,
        "rows": done.rows,
        "rows_replaced": done.rows_before,
        "kept_in": str(done.kept_in),
    }


def _print_notes(report: Report) -> None:
    for note in report.notes:
        print(f"Note: {visible(note)}")


def _unfolded(lines: list[Line]) -> Iterator[Line]:
    for step, name, outcome, detail in lines:
        first, *rest = detail.split("\n")
        yield step, name, outcome, first
        yield from (("", "", "", text) for text in rest)


def _table_line(table: Validated) -> Line:
    found = table.comparison
    if found is None:
        return "table", table.table, "NOT COMPARED", table.error or ""
    causes = (
        f"{column.name}: {each.cause.words} in {each.count:,}"
        + "".join(f", written at {place}" for place in column.writers[:1])
        for column in found.columns
        for each in column.causes
    )
    detail = "\n".join([found.summary, *causes, *map(str, found.unmatchable)])
    agreed = "equal" if found.compared_every_row else f"{found.level} only"
    return "table", table.table, agreed if found.equal else "DIFFERENT", detail
