"""A project's models, with what each reads, in an order in which they can run."""

from __future__ import annotations

from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from landing_zone.history import newest_first
from landing_zone.manifest import feed_dates
from landing_zone.request import KEYS_SUFFIX, FeedKind
from lz_core.errors import LzError
from pipelines.feeds.feed_list import list_feeds
from pipelines.landing.store import snapshot_store
from pipelines.landing.view import DATASET as LANDING
from pipelines.models.propose import read_keys
from pipelines.models.source import tables_read
from pipelines.project.feeds import Feed
from pipelines.project.file import Project
from pipelines.project.models import OWN_KEYS, Model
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
