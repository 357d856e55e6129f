"""A business date's steps and totals, from each feed's source to the compared tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from decimal import Decimal

from balance_control.compare.results import Comparison
from balance_control.events import Process, ProcessKind, Status
from balance_control.report.chain import Loaded, Stage, feed_stage, load_stage, table_stage
from lz_core.names import TableName, identifier, string_literal
from lz_warehouse.interface import Warehouse
from pipelines.landing.view import DATASET
from pipelines.validation.origins import Origins


def recorded_steps(origins: Origins, tables: Sequence[str]) -> list[Process]:
    """What the ledger holds for the date, of the feeds and jobs behind these tables."""
    feeds = {name for table in tables for name in origins.feeds_behind(table)}
    jobs = {name for table in tables for name in origins.jobs_behind(table)}
    history = origins.workspace.ledger.processes(since=origins.day)
    history = [each for each in history if each.business_date == origins.day]
    landings = [each for each in history if each.kind is ProcessKind.LANDING and each.name in feeds]
    hidden = {name for each in landings if each.status.is_good for name in each.supersedes}
    current = [each for each in landings if each.status.is_good and each.snapshot not in hidden]
    landed = {each.name for each in current}
    refused = {each.name: each for each in landings if each.name not in landed}
    kinds = (ProcessKind.JOB, ProcessKind.RESTORE)
    runs = {e.name: _as_ended(e) for e in history if e.kind in kinds and e.name in jobs}
    return [*current, *refused.values(), *with_transfers(runs.values(), history)]


def _as_ended(last: Process) -> Process:
    """A job's last row, as a failure if it leaves the job's work undone."""
    if last.kind is ProcessKind.RESTORE:
        message = "what it wrote was put back, and it has not run since"
    elif last.status is Status.STARTED:
        message = "it is still running, or was killed"
    else:
        return last
    return replace(last, kind=ProcessKind.JOB, status=Status.FAILED, message=message)


def with_transfers(jobs: Iterable[Process], history: Sequence[Process]) -> list[Process]:
    """Each job, after the loads and exports that it made."""
    transfers = [each for each in history if each.kind in (ProcessKind.LOAD, ProcessKind.EXPORT)]
    steps = []
    for job in jobs:
        steps += [each for each in transfers if job.started_at <= each.started_at <= job.ended_at]
        steps.append(job)
    return steps


def chain_of_totals(
    origins: Origins, steps: Sequence[Process], comparisons: Sequence[Comparison]
) -> list[Stage]:
    workspace = origins.workspace
    landings = [each for each in steps if each.kind is ProcessKind.LANDING and each.totals]
    loads = [each for each in steps if each.kind is ProcessKind.LOAD and each.totals]
    shown = workspace.ledger.current_snapshots(*(each.name for each in landings))
    stages = [
        feed_stage(each, _loaded(workspace.warehouse, each) if each.snapshot in shown else {})
        for each in landings
    ]
    stages += map(load_stage, loads)
    for found in comparisons:
        behind = origins.tables_behind(found.name)
        fed_by = [f"feed {each.name}" for each in landings if f"{DATASET}.{each.name}" in behind]
        fed_by += [f"load of {e.name}" for e in loads if behind & set(e.name.split(", "))]
        stages.append(table_stage(found, list(dict.fromkeys(fed_by))))
    return stages


def _loaded(warehouse: Warehouse, landing: Process) -> Loaded:
    """Measured now, from the view that the jobs read. A BIGNUMERIC's sum could overflow."""
    view = warehouse.describe(TableName(DATASET, landing.name))
    if view is None:
        return {None: 0}
    numbers = {field.name for field in view.fields if field.type in ("INT64", "NUMERIC")}
    summed = [t.column for t in landing.totals if t.measure == "sum" and t.column in numbers]
    sums = (f", SUM(CAST({identifier(str(name))} AS BIGNUMERIC))" for name in summed)
    ((rows, *figures),) = warehouse.run(
        f"SELECT COUNT(*){''.join(sums)} FROM {view.name.sql} "
        f"WHERE lz_snapshot = {string_literal(str(landing.snapshot))}"
    )[0].rows
    landed = {total.column: total.value for total in landing.totals if total.measure == "sum"}
    found: dict[str | None, int | Decimal] = {None: rows}
    for name, figure in zip(summed, figures, strict=True):
        # An equal sum is spelt as the landing's, without BIGNUMERIC's 38 places.
        found[name] = landed[name] if (figure or 0) == landed[name] else figure or 0
    return found
