"""Which dates a model applied under another definition than it has now."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterator

from lz_core.errors import LzError
from lz_core.names import TableName
from pipelines.models.apply import prepare
from pipelines.models.journal import read_journal
from pipelines.models.listing import list_models
from pipelines.models.task import Task
from pipelines.project.file import Project
from pipelines.project.models import OWN_KEYS
from pipelines.workspace import Workspace


def redefined_models(
    workspace: Workspace, project: Project, tables: Collection[str]
) -> Iterator[tuple[str, dt.date]]:
    """Each with the last such date. Until the new definition is applied, that is any date."""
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
