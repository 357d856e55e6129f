"""A project's models: apply them, write out their GoogleSQL, and tell which have changed."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterator, Mapping

from pydantic import TypeAdapter, ValidationError

from balance_control.events import Run, now
from landing_zone.history import newest_first
from landing_zone.manifest import feed_dates
from lz_core.errors import DataError, LzError
from lz_core.names import TableName, string_literal
from pipelines.feeds.feed_list import list_feeds
from pipelines.landing.store import snapshot_store
from pipelines.landing.view import DATASET as LANDING
from pipelines.models.apply import apply_model, day_of, failed, prepare
from pipelines.models.batches import Batch
from pipelines.models.design import entity_of
from pipelines.models.journal import JOURNAL, JOURNAL_DDL, read_journal
from pipelines.models.listing import ModelList, list_models, with_feed
from pipelines.models.script import Script, layouts
from pipelines.models.task import Applied, Rebuild, Task
from pipelines.project.document import expectation
from pipelines.project.file import Project
from pipelines.project.models import OWN_KEYS, Model, Table
from pipelines.workspace import Workspace


def apply_project_model(
    workspace: Workspace,
    project: Project,
    name: str,
    day: dt.date | None,
    run: Run | None = None,
    listed: ModelList | None = None,
    rebuild: Rebuild = Rebuild.IF_LOSSLESS,
) -> Applied:
    """Apply its dates up to and including `day`. A failure is recorded and returned."""
    listed, run = listed or list_models(workspace, project), run or Run("model", day)
    (name,) = chosen(listed, [name])
    if name in listed.errors:
        return failed(workspace, Applied(name, ""), LzError(listed.errors[name]), run, now())
    task = Task(TableName.parse(name), listed.models[name], day, project.folder, rebuild, project)
    return apply_model(workspace, task, run)


def apply_project_models(
    workspace: Workspace,
    project: Project,
    listed: ModelList,
    names: Collection[str],
    run: Run,
    rebuild: Rebuild = Rebuild.IF_LOSSLESS,
) -> Iterator[Applied]:
    """For the run's date. A failure stops only the models that read the one that failed."""
    stopped: set[str] = set()
    for name in chosen(listed, names):
        if waits := stopped.intersection(listed.needs(name)):
            error = DataError(f"not applied, since {min(waits)} failed")
            applied = failed(
                workspace, Applied(name, listed.models[name].pattern), error, run, now()
            )
        else:
            applied = apply_project_model(
                workspace, project, name, run.business_date, run, listed, rebuild
            )
        if not applied.is_good:
            stopped.add(name)
        yield applied


def chosen(listed: ModelList, names: Collection[str]) -> list[str]:
    """The named models, in the order in which they run."""
    known, wanted = [*listed.errors, *listed.models], {name.lower() for name in names}
    if unknown := wanted.difference(known):
        raise LzError(f"the project has no model {min(unknown)}; `lz model list` shows them")
    return [name for name in known if name in wanted]


def named_or_all(listed: ModelList, names: Collection[str] | None) -> list[str]:
    if not (listed.models or listed.errors):
        raise LzError("the project has no models: list them under `models` in lz.yaml")
    return chosen(listed, names or [*listed.errors, *listed.models])


def applied_through(workspace: Workspace, name: str) -> dt.date | None:
    table = TableName.parse(name)
    if table.dataset == LANDING:
        newest = next(newest_first(snapshot_store(workspace), table.name), None)
        return newest.business_date if newest else None
    return max(read_journal(workspace.warehouse, table).applied, default=None)


def project_sql(
    workspace: Workspace, project: Project, names: Collection[str] | None, day: dt.date | None
) -> dict[str, str]:
    listed, scripts = list_models(workspace, project), {}
    for name in named_or_all(listed, names):
        try:
            if name in listed.errors:
                raise LzError(listed.errors[name])
            if names or listed.models[name].pattern not in OWN_KEYS:
                task = Task(TableName.parse(name), listed.models[name], day, project.folder)
                scripts[name] = model_sql(workspace, task)
        except LzError as error:
            raise LzError(f"{name}: {error}") from None
    return scripts


def model_sql(workspace: Workspace, task: Task) -> str:
    """The tables, and the script for the latest date up to the task's, without its record."""
    if task.model.pattern in OWN_KEYS:
        raise LzError(f"the pattern {task.model.pattern} runs in Python, without a script")
    prepared, day = prepare(workspace, task), day_of(workspace, task)
    batches = [Batch(day, ())] if not task.model.feed else prepared[1] if prepared else []
    batches = [batch for batch in batches if batch.day <= (task.until or batch.day)]
    if not (prepared and batches):
        raise LzError(f"its columns are not known until the feed {task.model.feed} has landed")
    design, journal = prepared[0], read_journal(workspace.warehouse, task.table)
    if (
        journal.table
        and journal.own
        and journal.own[-1].definition.structure == design.definition.structure
    ):
        design = design.onto(journal.table)
    build = journal.build or 1
    tables = "\n".join(layout.creation() for layout in layouts(design, task.table, build))
    guard = (
        f"ASSERT NOT EXISTS (\n  SELECT 1 FROM {JOURNAL.sql}\n"
        f"  WHERE table_name = {string_literal(str(task.table))} AND business_date > lz_date\n"
        ") AS 'lz has applied later dates, which this would undo';"
    )
    script = Script(design, batches[-1], workspace.warehouse)
    return script.text(task.table, build, guard, f"{JOURNAL_DDL}{tables}") + "\n"


def redefined_models(
    workspace: Workspace, project: Project, tables: Collection[str]
) -> Iterator[tuple[str, dt.date]]:
    """Those that applied dates under another definition, each with the last such date.

    Until the new definition is applied, that is any date.
    """
    listed = list_models(workspace, project)
    for name in sorted(tables):
        model = listed.models.get(name)
        if name in listed.errors:
            yield name, dt.date.max
        elif model and model.pattern not in OWN_KEYS:
            task = Task(TableName.parse(name), model, None, project.folder)
            if day := _last_outdated(workspace, task):
                yield name, day


def _last_outdated(workspace: Workspace, task: Task) -> dt.date | None:
    entries = read_journal(workspace.warehouse, task.table).entries
    try:
        prepared = prepare(workspace, task) if entries else None
    except (LzError, OSError):
        return dt.date.max
    if prepared is None:
        return None
    now = prepared[0].definition
    applied = {entry.day: entry.definition for entry in entries}
    outdated = [
        day
        for day, was in applied.items()
        if (was.structure, was.logic) != (now.structure, now.logic)
    ]
    return dt.date.max if entries[-1].day in outdated else max(outdated, default=None)


def apply_feed(
    workspace: Workspace,
    project: Project | None,
    into: str,
    keys: Mapping[str, object],
    references: Mapping[str, str],
    until: dt.date | None,
    rebuild: bool,
) -> Applied:
    """Apply a feed, or assemble facts, to a table that has no model in a project file.

    `keys` are a model's, and `references` the columns for each hub's or dimension's table.
    """
    referred = {
        entity_of(TableName.parse(table)): {"model": table, "columns": columns}
        for table, columns in references.items()
    }
    try:
        table = TableName.parse(TypeAdapter(Table).validate_python(into))
        model = Model.model_validate({**keys, "references": referred})
    except ValidationError as error:
        raise LzError("; ".join(expectation(Model, each) for each in error.errors())) from None
    store, feed = snapshot_store(workspace), model.feed or ""
    if feed and not feed_dates(store, feed):
        known = ", ".join(store.folders()) or "none"
        raise LzError(f"the feed {feed} has no snapshots; those that have are: {known}")
    if project:
        model = with_feed(model, list_feeds(workspace, project).feeds.get(feed))
    when = Rebuild.NOW if rebuild else Rebuild.IF_UNCHANGED
    task = Task(table, model, until, project.folder if project else None, when, project)
    return apply_model(workspace, task, Run("apply", until))
