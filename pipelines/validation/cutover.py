"""Judge whether a project's tables are ready to be cut over, and put that on the record."""

from __future__ import annotations

import datetime as dt
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from difflib import get_close_matches
from functools import cache, partial
from zoneinfo import ZoneInfo

from balance_control.compare.options import Filter
from balance_control.cutover import ONE_DAY, DayState, Gate, Standing, Waiver, standing
from balance_control.events import ControlTotal, Process, ProcessKind, Run, Status, now
from balance_control.report.report import Report
from lz_core.errors import LzError
from pipelines.jobs.emitted_revision import digest
from pipelines.jobs.project_jobs import job_name, job_revision
from pipelines.models.redefinitions import redefined_models
from pipelines.project.comparisons import Incidentals, TableComparison
from pipelines.project.file import Project
from pipelines.validation.origins import Origins
from pipelines.workspace import Workspace

TABLES_NAMED = 10

_Revisions = dict[str, Callable[[dt.date], str | None]]


def cutover(
    workspace: Workspace,
    project: Project,
    until: dt.date | None = None,
    tables: Sequence[str] = (),
    wave: str | None = None,
) -> Report:
    """The count ends with yesterday, unless `until` or the ledger names a later date."""
    until = until or _today(project) - ONE_DAY
    origins = Origins(workspace, project, until)
    found = standings(origins, chosen_tables(origins, tables, wave), until)
    workspace.ledger.record(Run("cutover", until), list(map(_judgement, found)))
    notes = () if tables or wave else (*_uncompared(origins), *skipped_waves(origins))
    return Report(f"{project.name}: cutover", notes=notes, standings=found, is_gate=True)


def chosen_tables(origins: Origins, names: Sequence[str], wave: str | None) -> list[str]:
    """As the project spells them. Choosing none is an error, so that no gate passes on nothing."""
    known = {name.lower(): name for name in origins.project.compare}
    if not known:
        raise LzError("the project has no tables to compare: list them under `compare` in lz.yaml")
    for name in names:
        if name.lower() not in known:
            close = get_close_matches(name.lower(), known, 1)
            hint = f"; did you mean {known[close[0]]}?" if close else ""
            raise LzError(f"{name} is not under `compare` in lz.yaml{hint}")
    chosen = list(dict.fromkeys(known[name.lower()] for name in names or known))
    in_wave = [name for name in chosen if wave is None or origins.wave(name) == wave]
    if not in_wave:
        waves = ", ".join(sorted({origins.wave(name) for name in chosen}))
        raise LzError(f"no table is in the wave {wave}; the waves are {waves}")
    return in_wave


def standings(origins: Origins, tables: Sequence[str], until: dt.date) -> list[Standing]:
    if not tables:
        return []
    project = origins.project
    revisions: _Revisions = {
        job_name(project, job): cache(partial(job_revision, project, job)) for job in project.jobs
    }
    behind = {name for table in tables for name in origins.tables_behind(table)}
    redefined = dict(redefined_models(origins.workspace, project, behind))
    gates = [_gate(origins, table, revisions, redefined) for table in tables]
    since = min((day for gate in gates for day in gate.window(until)), default=until)
    ledger, today = origins.workspace.ledger, _today(project)
    history = [p for p in ledger.processes(since=since) if p.kind is not ProcessKind.REBASELINE]
    history += ledger.processes(ProcessKind.REBASELINE)
    return [standing(gate, history, until, today) for gate in gates]


def settings_revision(origins: Origins, table: str) -> str:
    """A digest of what counts as equal, the site's settings, and which jobs make the table."""
    wanted = origins.project.compare[table]
    skipped = {*Incidentals.model_fields, "schema_file"}
    schema = wanted.schema_file
    return digest(
        wanted.model_dump(mode="json", exclude=skipped, exclude_defaults=True),
        schema.read_bytes().hex() if schema and schema.is_file() else None,
        asdict(origins.project.site),
        _daily_jobs(origins, table),
    )


def _today(project: Project) -> dt.date:
    zone = project.site.time_zone
    return now().astimezone(dt.UTC if zone == "UTC" else ZoneInfo(zone)).date()


def _daily_jobs(origins: Origins, table: str) -> list[str]:
    once = {job_name(origins.project, job) for job in origins.project.jobs if job.once}
    return [name for name in origins.jobs_behind(table) if name not in once]


def _gate(
    origins: Origins, table: str, revisions: _Revisions, redefined: dict[str, dt.date]
) -> Gate:
    project, behind = origins.project, origins.tables_behind(table)
    wanted, rules = project.compare[table], project.cutover
    waivers = (each for each in rules.waivers if each.table.lower() == table.lower())
    return Gate(
        table,
        origins.wave(table),
        wanted.days or rules.days,
        # A month's end that falls on a Sunday is still a date of a monthly table.
        wanted.is_due if "schedule" in wanted.model_fields_set else rules.is_business_date,
        settings_revision(origins, table),
        {name: revisions[name] for name in _daily_jobs(origins, table)},
        frozenset(origins.feeds_behind(table)),
        frozenset(behind),
        {name: day for name, day in redefined.items() if name in behind},
        wanted.is_dated,
        wanted.may_be_empty,
        tuple(Waiver(**dict(each)) for each in waivers),
        "; ".join(_terms(wanted)),
    )


def _terms(wanted: TableComparison) -> Iterator[str]:
    """A filter's value is left out, since its column may be masked."""
    yield f"against {wanted.expected}"
    if wanted.query:
        yield "through a query"
    if wanted.where:
        yield f"filtered by {', '.join(Filter.parse(text).column for text in wanted.where)}"
    if wanted.ignore:
        yield f"without {', '.join(wanted.ignore)}"
    for column, rule in wanted.tolerances.items():
        yield f"{column} within {rule}"


def _judgement(found: Standing) -> Process:
    waived = (f"{day.date}: {day.detail}" for day in found.run if day.state is DayState.WAIVED)
    return Process(
        uuid.uuid4().hex,
        ProcessKind.CUTOVER,
        found.gate.table,
        Status.SUCCEEDED if found.is_ready else Status.FAILED,
        now(),
        business_date=found.days[0].date if found.days else None,
        message="; ".join([found.summary, *waived]),
        totals=(ControlTotal("dates", len(found.run), "ledger", None, found.gate.days, "project"),),
        revision=found.gate.revision,
    )


def skipped_waves(origins: Origins) -> Iterator[str]:
    """Why the numbers that `lz assess` gave the compared tables' waves have gaps."""
    compared = {origins.wave(name) for name in origins.project.compare}
    last = max((n for n in origins.written_tables.values() if str(n) in compared), default=0)
    for number in range(1, last):
        if str(number) not in compared:
            yield f"Wave {number} of `lz assess` is not shown: no compared table moves with it."


def _uncompared(origins: Origins) -> Iterator[str]:
    """Tables that no compared table would show to be wrong."""
    covered = {name for table in origins.project.compare for name in origins.tables_behind(table)}
    if names := sorted(origins.written_tables.keys() - covered):
        more = f" and {len(names) - TABLES_NAMED} more" if names[TABLES_NAMED:] else ""
        yield f"Written by the jobs, but never compared: {', '.join(names[:TABLES_NAMED])}{more}."
