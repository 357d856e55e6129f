"""Add a project's models to its lineage. Each is one statement, without its pattern's plumbing."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Iterable
from contextlib import suppress

from converters.lineage.flows import Gap, Place
from converters.lineage.googlesql import add_googlesql
from converters.lineage.graph import Lineage
from landing_zone.request import keys_feed
from lz_core.errors import LzError
from lz_core.names import TableName
from pipelines.models.apply import prepare
from pipelines.models.design import Design
from pipelines.models.expressions import name, same
from pipelines.models.project_models import ModelList
from pipelines.models.source import landing_table, select_of
from pipelines.models.task import Task
from pipelines.project.file import Project
from pipelines.project.models import OWN_KEYS
from pipelines.project.section import dated
from pipelines.project_folder import PROJECT_FILE_NAME
from pipelines.workspace import Workspace

_OF_THE_SCRIPT = "NULL AS lz_date, NULL AS lz_change, NULL AS lz_sequence, NULL AS lz_deleted"


def model_job(table: str) -> str:
    """A model's name among the jobs of a lineage."""
    return f"model {table}"


def add_models(
    lineage: Lineage,
    workspace: Workspace,
    project: Project,
    listed: ModelList,
    tables: Iterable[str],
    day: dt.date,
) -> None:
    for table in tables:
        job = model_job(table)
        if table in listed.errors:
            lineage.gaps.append(Gap(Place(job, PROJECT_FILE_NAME, 0), listed.errors[table]))
            continue
        model, inputs = listed.models[table], sorted(map(TableName.parse, listed.inputs[table]))
        task, design = Task(TableName.parse(table), model, day, project.folder), None
        if model.pattern in OWN_KEYS:
            add_googlesql(lineage, _shredding(table, listed, inputs[0]), job)
            continue
        if workspace.gcp or workspace.folder.exists():
            keys = [landing_table(keys_feed(model.feed))] if model.feed else []
            found = list(filter(None, map(workspace.warehouse.describe, [*inputs, *keys])))
            for each in found:
                lineage.declare(each.name, [field.name for field in each.fields])
            inputs += [each.name for each in found if each.name in keys]
            with suppress(LzError):  # what it reads is not there yet
                design = (prepare(workspace, task) or [None])[0]
        file = os.path.relpath(model.select_file, project.folder) if model.select_file else None
        add_googlesql(lineage, _statement(task, design, inputs, day), job, file)


def _shredding(table: str, listed: ModelList, source: TableName) -> str:
    read = {each for tables in listed.inputs.values() for each in tables}
    made = sorted({table, *(each for each in read if listed.maker(each) == table)})
    return "".join(
        f"INSERT INTO {TableName.parse(t).sql} SELECT * FROM {source.sql};" for t in made
    )


def _statement(task: Task, design: Design | None, inputs: list[TableName], day: dt.date) -> str:
    """The SELECT starts on line 1, as in its file. Without a design, its columns are `*`."""
    model = task.model
    select = design.source.select if design else select_of(model)
    rows = landing_table(model.feed).sql if model.feed else inputs[0].sql if inputs else ""
    kept = f" WHERE NOT ({model.deleted_when}\n)" if model.deleted_when else ""
    batch = f" WITH batch AS (SELECT * FROM {rows}{kept})" if model.feed or not select else ""
    values = " ".join(", ".join(_values(design)).splitlines()) if design else "s.*"
    source = f"({dated(select, day)}\n)" if select else "batch"
    if design:
        source = f"(SELECT *, {_OF_THE_SCRIPT} FROM {source})"
    uses = " AND ".join(f"EXISTS (SELECT 1 FROM {each.sql})" for each in inputs) or "TRUE"
    return (
        f"CREATE TABLE {task.table.sql} AS{batch} SELECT {values} FROM {source} AS s WHERE {uses}"
    )


def _values(design: Design) -> list[str]:
    values = {own.field.name: own.value for own in design.traits.columns}
    for each in design.references:
        if found := each.dimension:
            on = same(each.columns, "s", "d", found.key)
            lookup = f"(SELECT {name(found.surrogate, 'd')} FROM {found.table} AS d WHERE {on})"
            values[f"{each.name}_sk"] = lookup
    return [f"{values.get(f.name, name(f, 's'))} AS {name(f)}" for f in design.fields]
