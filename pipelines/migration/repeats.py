"""What `lz migrate` refuses or points out when it meets jobs that have run before."""

from __future__ import annotations

import datetime as dt
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from balance_control.events import Process, ProcessKind
from balance_control.ledger_schema import DATASET as LEDGER_DATASET
from converters.lineage.flows import Action, Flow, Node, NodeKind, Trait
from converters.lineage.order import footprints
from landing_zone.history import UnknownSnapshotError, find_snapshot
from landing_zone.manifest import Source
from lz_core.errors import LzError
from pipelines.conversion.lineage import lineage_of_project
from pipelines.jobs.checkpoints import jobs_that_began_writing
from pipelines.jobs.project_jobs import data_dir, job_name, job_revision
from pipelines.landing.store import snapshot_store
from pipelines.migration.project_jobs import JobOutcome
from pipelines.project.file import Project
from pipelines.project.jobs import ProjectJob
from pipelines.validation.chain import with_transfers
from pipelines.workspace import Workspace

_EMPTYING = (Action.CREATE, Action.DROP, Action.DELETE)


def doubling_notes(
    workspace: Workspace, project: Project, day: dt.date, jobs: Sequence[ProjectJob], may_add: bool
) -> list[str]:
    """Of the daily jobs that are about to run. One that has written adds rows only if it may."""
    names = [job_name(project, job) for job in jobs]
    written = _have_written(workspace, day)
    notes = []
    for name, table in _appends(workspace, project, day, names) if written & set(names) else ():
        if name in written and not may_add:
            raise LzError(
                f"{name} must run again for {day}, but it only adds to {table}, which could then "
                "hold the rows of both runs: have it delete the date's rows first, or make sure "
                "that they are gone and give --allow-append"
            )
        if name in written:
            notes.append(f"{name} ran before for this date, and what it added to {table} stays.")
    return notes


def _have_written(workspace: Workspace, day: dt.date) -> set[str]:
    """The jobs that succeeded for the date, or that failed or were killed after a write began."""
    runs = workspace.ledger.query(
        f"SELECT run_id FROM {LEDGER_DATASET}.runs WHERE business_date = DATE '{day}'"
    )
    history = workspace.ledger.processes(ProcessKind.JOB, since=day)
    succeeded = {each.name for each in history if each.business_date == day and each.status.is_good}
    return succeeded | jobs_that_began_writing(workspace.warehouse, [run for (run,) in runs])


def _appends(
    workspace: Workspace, project: Project, day: dt.date, names: Sequence[str]
) -> Iterator[tuple[str, Node]]:
    """Each job's INSERTs that neither look at their table nor follow a removal of its rows."""
    try:
        found = footprints(lineage_of_project(workspace, project, day))
    except (LzError, OSError):
        return  # the job that cannot be read will say so
    emptied: set[Node] = set()
    for name in names:
        flows, added = found[name].flows if name in found else [], set()
        for flow in flows:
            if flow.action in _EMPTYING:
                emptied.add(flow.target)
            elif flow.target not in emptied and _only_adds(flow, flows):
                added.add(flow.target)
        yield from ((name, table) for table in sorted(added))


def _only_adds(flow: Flow, others: Sequence[Flow]) -> bool:
    if flow.action is not Action.INSERT or flow.target.kind is not NodeKind.TABLE:
        return False
    is_load = any(node.kind is NodeKind.FILE for node in flow.reads)
    is_updated = any(each.action is Action.UPDATE and each.target == flow.target for each in others)
    is_upsert = Trait.MERGE in flow.traits or (is_load and is_updated)
    return not is_upsert and flow.target not in flow.reads


def standing_notes(
    workspace: Workspace, project: Project, day: dt.date, outcomes: Sequence[JobOutcome]
) -> Iterator[str]:
    """Changes that the jobs which were not repeated have not seen."""
    for job, outcome in zip(project.jobs, outcomes, strict=False):
        ran = outcome.process
        if not outcome.ran_earlier:
            continue
        if job.once and ran.revision != job_revision(project, job, ran.business_date or day):
            yield f"{ran.name} has changed since it ran, and runs only once: `lz run` runs it now."
        for file in () if job.once else _loaded_files(workspace, ran):
            path = data_dir(job, day) / file.name
            if path.is_file() and _digest(path) != file.digest:
                yield f"{path} has changed since {ran.name} loaded it: --rerun loads it again."


def _loaded_files(workspace: Workspace, job: Process) -> Iterator[Source]:
    loads = workspace.ledger.processes(ProcessKind.LOAD, since=job.business_date)
    for step in with_transfers([job], loads):
        for snapshot in step.snapshot.split(",") if step.snapshot else ():
            with suppress(UnknownSnapshotError):
                yield from find_snapshot(snapshot_store(workspace), snapshot).data_files


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
