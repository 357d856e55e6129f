from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from lz.cli.failures import COULD_NOT_WORK
from lz.cli.options import (
    JsonOption,
    OptionalDateOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    required_project,
)
from lz.cli.output import print_json, print_table, progress

app = typer.Typer()
model = typer.Typer(help="List, run, write out and propose a project's models.")
app.add_typer(model, name="model")

_Tables = Annotated[list[str] | None, typer.Argument(metavar="[TABLE]...", help="By default all.")]


@model.command("list")
def list_(
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the models in the order in which they run, and how far each has come."""
    from pipelines.models.listing import list_models
    from pipelines.models.project_models import applied_through

    project = required_project(project_path)
    opened = open_workspace(workspace, project)
    listed = list_models(opened, project)
    rows = [
        (name, each.pattern, sorted(listed.inputs[name]), each.owner, applied_through(opened, name))
        for name, each in listed.models.items()
    ]
    if as_json:
        models = [
            {"table": t, "pattern": p, "inputs": i, "owner": o, "applied_through": d and str(d)}
            for t, p, i, o, d in rows
        ]
        print_json({"models": models, "mistakes": listed.errors})
    else:
        cells = [(t, p, str(d or ""), o or "", ", ".join(i)) for t, p, i, o, d in rows]
        print_table(("Table", "Pattern", "Applied", "Owner", "Reads"), cells)
    for name, mistake in listed.errors.items():
        progress(f"lz: {name}: {mistake}")
    raise typer.Exit(COULD_NOT_WORK if listed.errors else 0)


@model.command()
def run(
    tables: _Tables = None,
    date: OptionalDateOption = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Make the named tables anew from what exists.")
    ] = False,
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply what has landed, up to --date if it is given."""
    from balance_control.events import Run
    from lz.cli.model_text import applied_json, exit_of, print_applied, print_remarks
    from pipelines.models.listing import list_models
    from pipelines.models.project_models import apply_project_models, named_or_all
    from pipelines.models.task import Rebuild

    if rebuild and not tables:
        raise typer.BadParameter("name the tables to make anew", param_hint="--rebuild")
    project = required_project(project_path)
    opened = open_workspace(workspace, project)
    listed, when = list_models(opened, project), Rebuild.NOW if rebuild else Rebuild.IF_LOSSLESS
    names = named_or_all(listed, tables)
    models = list(apply_project_models(opened, project, listed, names, Run("model", date), when))
    if as_json:
        passed = all(each.is_good for each in models)
        print_json({"passed": passed, "models": list(map(applied_json, models))})
    else:
        print_applied(models)
    print_remarks(models)
    raise exit_of(models)


@model.command()
def sql(
    tables: _Tables = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write a file for each model.")
    ] = None,
    date: OptionalDateOption = None,
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the GoogleSQL that makes each model's table and applies its latest date."""
    from pipelines.models.project_models import project_sql

    project = required_project(project_path)
    scripts = project_sql(open_workspace(workspace, project), project, tables, date)
    if out:
        out.mkdir(parents=True, exist_ok=True)
        for name, text in scripts.items():
            (out / f"{name}.sql").write_text(text, encoding="utf-8")
    if as_json:
        print_json({"scripts": scripts})
    else:
        print("\n".join(str(out / f"{n}.sql") if out else text for n, text in scripts.items()))


@model.command()
def propose(
    feeds: Annotated[
        list[str] | None, typer.Argument(metavar="[FEED]...", help="By default all.")
    ] = None,
    style: Annotated[
        str, typer.Option(metavar="WORD", help="vault, star, or a style in the project's rules.")
    ] = "vault",
    show_rules: Annotated[
        bool, typer.Option("--show-rules", help="Print the rules, to edit as model_rules.yaml.")
    ] = False,
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Draft models from the sources' keys and foreign keys, to review and put in lz.yaml."""
    from pipelines.models.propose import STOCK_RULES, propose_models

    if show_rules:
        text = STOCK_RULES.read_text(encoding="utf-8")
        print_json({"rules": text}) if as_json else print(text, end="")
        return
    project = required_project(project_path)
    draft = propose_models(open_workspace(workspace, project), project, style, feeds or ())
    if as_json:
        print_json({"models": draft.models, "review": draft.remarks, "yaml": draft.text})
    else:
        print(draft.text, end="")
