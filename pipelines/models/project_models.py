"""A project's models in an order in which they can run: applying them, their SQL, their changes."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from pydantic import TypeAdapter, ValidationError

from balance_control.events import Run, now
from landing_zone.history import newest_first
from landing_zone.manifest import feed_dates
from landing_zone.request import KEYS_SUFFIX, FeedKind
from lz_core.errors import DataError, LzError
from lz_core.names import TableName, string_literal
from pipelines.feeds.feed_list import list_feeds
from pipelines.landing.store import snapshot_store
from pipelines.landing.view import DATASET as LANDING
from pipelines.models.apply import apply_model, day_of, failed, prepare
from pipelines.models.batches import Batch
from pipelines.models.design import entity_of
from pipelines.models.journal import JOURNAL, JOURNAL_DDL, read_journal
from pipelines.models.propose import read_keys
from pipelines.models.script import Script, layouts
from pipelines.models.source import tables_read
from pipelines.models.task import Applied, Rebuild, Task
from pipelines.project.document import expectation
from pipelines.project.feeds import Feed
from pipelines.project.file import Project
from pipelines.project.models import OWN_KEYS, Model, Table
from pipelines.workspace import Workspace

DEFAULT_DATASET = "warehouse"


@dataclass(frozen=True, slots=True)
class ModelList:
    models: dict[str, Model] = field(default_factory=dict)  # by table
    inputs: dict[str, frozenset[str]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)

    def feeds(self, name: str) -> list[str]:
        """The captured feeds that it reads."""
        own = (table for table in self.inputs[name] if not self.maker(table))
        tables = (table.partition(".") for table in own)
        return sorted(
            {f.removesuffix(KEYS_SUFFIX) for dataset, _, f in tables if dataset == LANDING}
        )

    def maker(self, table: str) -> str | None:
        """The model that writes a table."""
        if table in self.models or table in self.errors:
            return table
        dividers = (name for name, model in self.models.items() if model.pattern in OWN_KEYS)
        return max(
            (name for name in dividers if table.startswith(f"{name}__")), key=len, default=None
        )

    def needs(self, name: str) -> list[str]:
        """The models that must run before it."""
        return sorted(set(filter(None, map(self.maker, self.inputs.get(name, ())))))

    def around_jobs(self) -> tuple[list[str], list[str]]:
        """The models that run before a project's jobs, and those that run after them."""
        names = list(dict.fromkeys((*self.errors, *self.models)))
        late = [name for name in names if self._follows_jobs(name)]
        return [name for name in names if name not in late], late

    def _follows_jobs(self, name: str) -> bool:
        """Whether it reads a table that is neither a feed's nor a model's, even through others."""
        own = (table for table in self.inputs.get(name, ()) if not self.maker(table))
        reads_others = any(not table.startswith(f"{LANDING}.") for table in own)
        return reads_others or any(map(self._follows_jobs, self.needs(name)))


def list_models(workspace: Workspace, project: Project) -> ModelList:
    """A mistake in one model leaves the others usable."""
    defined, listed = list_feeds(workspace, project), ModelList()
    feeds = defined.feeds
    models = dict(project.models)
    for name, feed in feeds.items():
        if feed.into or feed.pattern or feed.history is not None:
            table = feed.into or f"{DEFAULT_DATASET}.{name}"
            if table in models:
                listed.errors[table] = f"the feed {name} and another model both write it"
            try:
                models[table] = _own_model(workspace, project, name, feed)
            except (LzError, OSError) as error:
                listed.errors[table] = str(error)
    for table, model in models.items():
        try:
            referred = (each.model for each in model.references.values() if each.model)
            if table not in listed.errors:
                listed.inputs[table] = tables_read(model).union(referred)
                listed.models[table] = with_feed(model, feeds.get(model.feed or ""))
        except (LzError, OSError) as error:
            listed.errors[table] = str(error)
    for table, model in list(listed.models.items()):
        name = (model.feed or "").removesuffix(KEYS_SUFFIX)
        is_expected = name in feeds or name in defined.errors or listed.maker(f"{LANDING}.{name}")
        if name and not is_expected and not feed_dates(snapshot_store(workspace), name):
            listed.errors[table] = f"the project has no feed {name}, and none has landed"
            del listed.models[table]
    return _ordered(listed)


def feed_readers(workspace: Workspace, project: Project) -> dict[str, list[str]]:
    """Each feed's models. One that has a mistake is waited for too."""
    readers: dict[str, list[str]] = {}
    for table, model in (project.models | list_models(workspace, project).models).items():
        if model.feed:
            readers.setdefault(model.feed, []).append(table)
    return readers


def with_feed(model: Model, feed: Feed | None) -> Model:
    """What a model does not say of itself, it has from its feed."""
    if feed is None:
        return model
    inherited: dict[str, object] = {
        "owner": model.owner or feed.owner,
        "description": model.description or feed.description,
    }
    return model.model_copy(update=inherited)


def _own_model(workspace: Workspace, project: Project, name: str, feed: Feed) -> Model:
    """A database's key comes with its snapshots. A file's may stand only in its DDL."""
    key: tuple[str, ...] = ()
    if feed.schema_file and not (feed.key or feed.database):
        (declared,) = read_keys(project, {name: feed})
        key, feed = declared.key, feed.model_copy(update={"key": declared.key})
    return Model(pattern=_pattern(workspace, name, feed), feed=name, key=key)


def _pattern(workspace: Workspace, name: str, feed: Feed) -> str:
    if feed.pattern:
        return feed.pattern
    if feed.kind is FeedKind.ADDITIVE:
        return "append"
    if feed.history:
        return "scd2"
    newest = next(newest_first(snapshot_store(workspace), name), None)
    has_key = feed.key or (newest.keys if newest else feed.database)
    return "merge" if has_key or feed.kind is FeedKind.DELTA else "overwrite"


def _ordered(listed: ModelList) -> ModelList:
    while True:
        try:
            order = list(
                TopologicalSorter({n: listed.needs(n) for n in listed.models}).static_order()
            )
        except CycleError as error:
            for name in set(error.args[1]):
                listed.errors[name] = f"it reads itself: {' -> '.join(error.args[1])}"
                del listed.models[name], listed.inputs[name]
        else:
            models = {name: listed.models[name] for name in order if name in listed.models}
            return ModelList(models, listed.inputs, listed.errors)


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
