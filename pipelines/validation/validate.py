"""Compare a project's tables with Teradata's rows for a business date."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from balance_control.compare.results import Comparison
from balance_control.events import Process, ProcessKind, Run, now
from balance_control.report.report import Report
from balance_control.report.writing import write_report
from lz_core.errors import LzError, cause_of, shortage_behind
from lz_core.names import TableName
from pipelines.comparison.compare import check_report_paths, compare
from pipelines.comparison.sides import Comparable, QuerySide, TableSide, export_layout, parse_side
from pipelines.project.section import dated
from pipelines.validation.chain import chain_of_totals, recorded_steps
from pipelines.validation.cutover import chosen_tables, skipped_waves, standings
from pipelines.validation.evidence import gather_evidence, settings_revision
from pipelines.validation.origins import Origins


@dataclass(frozen=True, slots=True)
class Validated:
    table: str
    comparison: Comparison | None = None
    error: str | None = None  # why it could not be compared

    @property
    def is_good(self) -> bool:
        return self.comparison is not None and self.comparison.equal


@dataclass(frozen=True, slots=True)
class Validation:
    run: Run
    tables: Sequence[Validated]
    report: Report
    report_path: Path

    @property
    def passed(self) -> bool:
        return self.report.passed


def validate(
    origins: Origins,
    tables: Sequence[str] = (),
    wave: str | None = None,
    reports: Sequence[Path] = (),
) -> Validation:
    """A table that is named is compared even on a date when it is not due."""
    project, day = origins.project, origins.day
    chosen = chosen_tables(origins, tables, wave)
    due = [name for name in chosen if tables or project.compare[name].is_due(day)]
    exports = (project.folder / dated(each.expected, day) for each in project.compare.values())
    check_report_paths(reports, *exports)
    run = Run("validate", day)
    origins.workspace.ledger.record(run)
    steps = recorded_steps(origins, due)
    found = reconciled(origins, run, [validate_table(origins, name, run) for name in due], steps)
    for path in reports:
        write_report(path, found.report)
    return found


def validate_table(origins: Origins, table: str, run: Run) -> Validated:
    """A table that cannot be compared is recorded as a failure, and so never passes unseen."""
    workspace, project, day = origins.workspace, origins.project, origins.day
    wanted, started_at = project.compare[table], now()
    revision = settings_revision(origins, table, day)
    try:
        actual = QuerySide(dated(wanted.query, day)) if wanted.query else TableName.parse(table)
        expected = expected_side(origins, table)
        found = compare(
            workspace,
            expected,
            actual,
            wanted.options(day, project.site.time_zone),
            name=table,
            run=run,
            origins=origins,
            revision=revision,
            evidence=gather_evidence(origins, table, expected),
        )
    except (LzError, OSError) as error:
        failure = Process.failed(ProcessKind.COMPARISON, table, started_at, cause_of(error), day)
        workspace.ledger.record(run, [replace(failure, revision=revision)])
        if shortage_behind(error):
            raise
        return Validated(table, error=cause_of(error))
    return Validated(table, found)


def expected_side(origins: Origins, table: str) -> Comparable:
    project = origins.project
    wanted = project.compare[table]
    layout = export_layout(wanted, project.site)
    side = parse_side(
        dated(wanted.expected, origins.day), project.folder, layout, project.connections
    )
    if isinstance(side, TableSide) and str(side.table).lower() == table.lower():
        raise LzError(f"{table} would be compared with itself: `expected` names Teradata's rows")
    return side


def reconciled(
    origins: Origins,
    run: Run,
    tables: Sequence[Validated],
    steps: Sequence[Process],
    notes: Sequence[str] = (),
    unfinished: Sequence[str] = (),
    skipped: Sequence[str] = (),
) -> Validation:
    """Write the day's report, of these tables and of the steps that led to them."""
    workspace, project, day = origins.workspace, origins.project, origins.day
    comparisons = [table.comparison for table in tables if table.comparison]
    if resting := [name for name, each in project.compare.items() if not each.is_due(day)]:
        notes = [*notes, f"Not due on this date: {', '.join(resting)}."]
    report = Report(
        f"{project.name}: reconciliation of {day}",
        comparisons,
        [*steps, *workspace.ledger.processes(ProcessKind.COMPARISON, run_id=run.run_id)],
        [*notes, *skipped_waves(origins)],
        standings(origins, [each.table for each in tables] or list(project.compare), run),
        chain_of_totals(origins, steps, comparisons),
        uncompared=origins.uncompared,
        unfinished=unfinished,
        skipped=skipped,
    )
    path = workspace.reports_folder / f"{day}-{run.run_id[:8]}.html"
    write_report(path, report)
    return Validation(run, tables, report, path)
