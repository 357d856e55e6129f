"""The functions that build tables from feeds: load patterns, and a project's models."""

from __future__ import annotations

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from balance_control.events import Process, Run
from lz.calls import (
    COULD_NOT_WORK,
    AnyPath,
    Date,
    Json,
    Names,
    Result,
    as_date,
    as_names,
    exit_code_of,
    public,
)
from lz.projects import opened, with_project_file
from lz_core.errors import LzError
from lz_core.totals import plain_digits
from pipelines.workspace import Workspace

if TYPE_CHECKING:
    from pipelines.models.propose import Draft
    from pipelines.models.task import Applied

ROW_COUNTS = ("read", "inserted", "updated", "deleted")


@dataclass(frozen=True)
class AppliedTable(Result):
    """What became of one table. `model.steps` has a process for each date that was applied."""

    model: Applied

    @property
    def counts(self) -> list[dict[str, int]]:
        """The rows read, inserted, updated and deleted on each of those dates."""
        return list(map(_counts, self.model.steps))

    @property
    def exit_code(self) -> int:
        return exit_code_of([self.model])

    def to_json(self) -> Json:
        model = self.model
        return {
            "table": model.table,
            "pattern": model.pattern,
            "status": "applied" if model.is_good else "failed",
            "applied": list(map(_step_json, model.steps)),
            "notes": list(model.notes),
            **({"error": model.error} if model.error else {}),
        }


def _counts(step: Process) -> dict[str, int]:
    return {each.measure: int(each.value) for each in step.totals if each.measure in ROW_COUNTS}


def _step_json(step: Process) -> Json:
    totals = [
        {"measure": each.measure, "column": each.column, "value": plain_digits(each.value)}
        for each in step.totals
    ]
    seconds = (step.ended_at - step.started_at).total_seconds()
    when = {"business_date": str(step.business_date), "seconds": round(seconds, 3)}
    return {**when, **_counts(step), "totals": totals}


@public
def apply(
    feed: str,
    *,
    pattern: str,
    into: str,
    key: Names | None = None,
    order_by: Names | None = None,
    ignore: Names | None = None,
    deleted_when: str | None = None,
    deletes: str = "proven",
    reference: Mapping[str, str] | None = None,
    document: str | None = None,
    date: Date | None = None,
    rebuild: bool = False,
    project: Workspace | None = None,
) -> AppliedTable:
    """Apply a feed's new snapshots to the table `into` by a load pattern, up to `date` if given.

    The options are the keys of a model in lz.yaml, and `key` is by default the feed's.
    `reference` gives the columns for each hub or dimension, by its table. `rebuild` makes the
    table anew from the snapshots that exist.
    """
    keys = {
        "feed": feed,
        "pattern": pattern,
        "key": ",".join(as_names(key)) or (),
        "order_by": as_names(order_by) or (),
        "ignore": as_names(ignore) or (),
        "deleted_when": deleted_when,
        "document": document,
        **({"deletes": deletes} if deletes != "proven" else {}),
    }
    return _apply(project, into, keys, reference or {}, date, rebuild)


@public
def assemble(
    facts: str,
    properties: Mapping[str, str],
    *,
    into: str,
    pattern: str = "merge",
    latest_by: str | None = None,
    date: Date | None = None,
    rebuild: bool = False,
    project: Workspace | None = None,
) -> AppliedTable:
    """Keep a typed table of each record's current values, from a table of the pattern facts.

    `properties` gives each property's type, and `latest_by` orders a record's versions.
    """
    assembly = {"facts": facts, "properties": dict(properties), "latest_by": latest_by}
    return _apply(project, into, {"pattern": pattern, "assemble": assembly}, {}, date, rebuild)


def _apply(
    project: Workspace | None,
    into: str,
    keys: Mapping[str, object],
    references: Mapping[str, str],
    date: Date | None,
    rebuild: bool,
) -> AppliedTable:
    from pipelines.models.project_models import apply_feed

    workspace = opened(project).in_current_project()
    file, until = workspace.current_project, as_date(date)
    return AppliedTable(apply_feed(workspace, file, into, keys, references, until, rebuild))


@dataclass(frozen=True)
class ListedModel:
    """One of a project's models, and the last date that it has applied."""

    table: str
    pattern: str
    inputs: list[str]
    owner: str | None
    applied_through: dt.date | None


@dataclass(frozen=True)
class ModelListing(Result):
    """A project's models, and the `errors` of those that cannot run, which give exit code 2."""

    models: list[ListedModel]
    errors: Mapping[str, str]

    @property
    def exit_code(self) -> int:
        return COULD_NOT_WORK if self.errors else 0

    def to_json(self) -> Json:
        models = [
            {**vars(each), "applied_through": each.applied_through and str(each.applied_through)}
            for each in self.models
        ]
        return {"models": models, "mistakes": self.errors}


@public
def model_list(*, project: Workspace | None = None) -> ModelListing:
    """List the project's models in the order in which they run, and how far each has come."""
    from pipelines.models.project_models import applied_through, list_models

    workspace, file = with_project_file(project)
    listed, models = list_models(workspace, file), []
    for name, each in listed.models.items():
        inputs, through = sorted(listed.inputs[name]), applied_through(workspace, name)
        models.append(ListedModel(name, each.pattern, inputs, each.owner, through))
    return ModelListing(models, listed.errors)


@dataclass(frozen=True)
class ModelRun(Result):
    """What became of each model's table."""

    tables: list[AppliedTable]

    @property
    def exit_code(self) -> int:
        return exit_code_of([each.model for each in self.tables])

    def to_json(self) -> Json:
        return {"passed": not self.exit_code, "models": [each.to_json() for each in self.tables]}


@public
def model_run(
    tables: Names | None = None,
    *,
    date: Date | None = None,
    rebuild: bool = False,
    project: Workspace | None = None,
) -> ModelRun:
    """Apply what has landed to these models, by default all, up to `date` if it is given.

    `rebuild` makes the named tables anew from what exists.
    """
    from pipelines.models.project_models import apply_project_models, list_models, named_or_all
    from pipelines.models.task import Rebuild

    if rebuild and not tables:
        raise LzError("--rebuild needs the tables to make anew: name them")
    workspace, file = with_project_file(project)
    listed, when = list_models(workspace, file), Rebuild.NOW if rebuild else Rebuild.IF_LOSSLESS
    names, run = named_or_all(listed, as_names(tables)), Run("model", as_date(date))
    applied = apply_project_models(workspace, file, listed, names, run, when)
    return ModelRun(list(map(AppliedTable, applied)))


@dataclass(frozen=True)
class ModelScripts(Result):
    """Each model's GoogleSQL by its table, and the files that were written."""

    scripts: dict[str, str]
    files: list[Path]

    def to_json(self) -> Json:
        return {"scripts": self.scripts}


@public
def model_sql(
    tables: Names | None = None,
    *,
    out: AnyPath | None = None,
    date: Date | None = None,
    project: Workspace | None = None,
) -> ModelScripts:
    """Give the GoogleSQL that makes each model's table and applies its latest date up to `date`.

    With the folder `out`, it also writes a file for each model.
    """
    from pipelines.models.project_models import project_sql

    scripts = project_sql(*with_project_file(project), as_names(tables), as_date(date))
    files = {Path(out, f"{name}.sql"): text for name, text in scripts.items() if out}
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return ModelScripts(scripts, list(files))


@dataclass(frozen=True)
class Proposal(Result):
    """A `draft` of models and its YAML `text`; or without a draft, the text of the stock rules."""

    text: str
    draft: Draft | None = None

    def to_json(self) -> Json:
        if self.draft is None:
            return {"rules": self.text}
        return {"models": self.draft.models, "review": self.draft.remarks, "yaml": self.text}


@public
def model_propose(
    feeds: Names | None = None,
    *,
    style: str = "vault",
    show_rules: bool = False,
    project: Workspace | None = None,
) -> Proposal:
    """Draft models from the keys and foreign keys of these feeds' sources, by default of all.

    `style` is vault, star, or one in the project's rules. `show_rules` gives the stock rules
    instead, to edit as model_rules.yaml.
    """
    from pipelines.models.propose import STOCK_RULES, propose_models

    if show_rules:
        return Proposal(STOCK_RULES.read_text(encoding="utf-8"))
    draft = propose_models(*with_project_file(project), style, as_names(feeds))
    return Proposal(draft.text, draft)
