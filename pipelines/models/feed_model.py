"""Apply one feed, or assemble facts, to one table, with no model in a project file."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from balance_control.events import Run
from landing_zone.manifest import feed_dates
from lz_core.errors import LzError
from lz_core.names import TableName
from pipelines.feeds.feed_list import list_feeds
from pipelines.landing.store import snapshot_store
from pipelines.models.apply import apply_model
from pipelines.models.design import entity_of
from pipelines.models.listing import with_feed
from pipelines.models.task import Applied, Rebuild, Task
from pipelines.project.document import expectation
from pipelines.project.file import Project
from pipelines.project.models import Model, Table
from pipelines.workspace import Workspace


def apply_feed(
    workspace: Workspace,
    project: Project | None,
    into: str,
    keys: Mapping[str, object],
    references: Mapping[str, str],
    until: dt.date | None,
    rebuild: bool,
) -> Applied:
    """`keys` are a model's, and `references` the columns for each hub's or dimension's table."""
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
