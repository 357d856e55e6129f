from __future__ import annotations

import datetime as dt
from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lz.cli.commands.migrate import OutOfOrder
from lz.cli.options import (
    DateOption,
    JsonOption,
    OptionalDateOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    required_project,
)
from lz.cli.output import print_json
from lz.cli.target_option import Target
from lz_core.errors import LzError

if TYPE_CHECKING:
    from pipelines.runbook.runner import Runner
    from pipelines.runbook.states import StepState
    from pipelines.validation.validate import Validation

app, runbook = typer.Typer(), typer.Typer()
app.add_typer(
    runbook, name="runbook", help="Run a business date in steps, with gates and sign-offs."
)

Name = Annotated[
    str, typer.Option("--runbook", metavar="NAME", help="daily, cutover, or one of the project's.")
]
StepName = Annotated[str, typer.Argument(metavar="STEP", help="As `lz runbook plan` shows it.")]
Person = Annotated[str, typer.Option("--by", metavar="NAME", help="Who decides.")]
OutFile = Annotated[
    Path | None, typer.Option("--out", metavar="FILE", help="By default, standard output.")
]


@runbook.command()
def plan(
    date: OptionalDateOption = None,
    name: Name = "daily",
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the steps, and what each waits for. Nothing runs."""
    from lz.cli.runbook_text import plan_json, print_plan

    planned = _open(project, workspace, name, date or dt.date.today()).plan
    if as_json:
        print_json(plan_json(planned))
    else:
        print_plan(planned)


@runbook.command()
def run(
    date: DateOption,
    name: Name = "daily",
    out_of_order: OutOfOrder = False,
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Do the date's steps that are not done, up to a sign-off or a fault."""
    runner = _open(project, workspace, name, date, out_of_order)
    _report_day(runner, runner.advance().values(), as_json)


@runbook.command()
def resume(
    date: OptionalDateOption = None,
    name: Name = "daily",
    redo: Annotated[
        list[str] | None,
        typer.Option(metavar="STEP", help="Do it again, and the steps whose input that changes."),
    ] = None,
    force_restore: Annotated[
        bool,
        typer.Option("--force-restore", help="With --redo: put back what lz kept, despite doubts."),
    ] = False,
    no_restore: Annotated[
        bool, typer.Option("--no-restore", help="With --redo: you have put the job's work back.")
    ] = False,
    out_of_order: OutOfOrder = False,
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Go on with a date, by default the last that was begun."""
    from pipelines.runbook.rollback import Restore

    if force_restore and no_restore:
        raise LzError("give --force-restore or --no-restore, not both")
    restore = (
        Restore.NOTHING if no_restore else Restore.FORCED if force_restore else Restore.CHECKED
    )
    runner = _open(project, workspace, name, date, out_of_order)
    _report_day(runner, runner.advance(redo or (), restore).values(), as_json)


@runbook.command()
def status(
    date: OptionalDateOption = None,
    name: Name = "daily",
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where each step stands, by default for the last date that was begun."""
    runner = _open(project, workspace, name, date)
    _report(runner, runner.states().values(), as_json)


@runbook.command()
def step(
    step: StepName,
    date: DateOption,
    name: Name = "daily",
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Do one step, unless it is done or must wait. For schedulers."""
    from pipelines.runbook.report import report_day
    from pipelines.runbook.steps import StepKind

    runner = _open(project, workspace, name, date)
    state = runner.do_step(step)
    has_compared = state.step.kind is StepKind.VALIDATE and runner.results
    day = report_day(runner, list(runner.states().values())) if has_compared else None
    _report(runner, [state], as_json, day.validation if day else None)


@runbook.command()
def sign(
    step: StepName,
    date: DateOption,
    person: Person,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="For the record.")] = None,
    name: Name = "daily",
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Give a sign-off."""
    runner = _open(project, workspace, name, date)
    _report(runner, [runner.sign(step, person, note)], as_json)


@runbook.command()
def skip(
    step: StepName,
    date: DateOption,
    person: Person,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="For the record.")],
    name: Name = "daily",
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Pass over a step, on the record, so that those after it can run."""
    runner = _open(project, workspace, name, date)
    _report(runner, [runner.skip(step, person, reason)], as_json)


@runbook.command()
def checklist(
    date: DateOption,
    name: Name = "cutover",
    out: OutFile = None,
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write the steps and their rollback as a Markdown checklist."""
    from pipelines.runbook import exports

    runner = _open(project, workspace, name, date)
    text = exports.checklist(runner.project, runner.plan, runner.states())
    _export(text, out, as_json)


@runbook.command()
def dag(
    name: Name = "daily",
    out: OutFile = None,
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write an Airflow DAG, whose tasks run on the project's gcp target if it has one."""
    from pipelines.runbook import exports

    runner = _open(project, workspace, name, dt.date.today())
    target = Target.GCP if runner.project.targets.gcp else Target.LOCAL
    _export(exports.airflow_dag(runner.project, runner.plan, target.value), out, as_json)


def _open(
    path: Path | None, folder: Path | None, name: str, day: dt.date | None, any_order: bool = False
) -> Runner:
    from pipelines.runbook.history import latest_date
    from pipelines.runbook.plan import plan_runbook
    from pipelines.runbook.runner import Runner

    project = required_project(path)
    workspace = open_workspace(folder, project)
    day = day or latest_date(workspace.ledger, name)
    if day is None:
        raise LzError(f"the runbook {name} has not begun: `lz runbook run --date D` begins a date")
    return Runner(workspace, project, plan_runbook(workspace, project, name, day), any_order)


def _report_day(runner: Runner, states: Collection[StepState], as_json: bool) -> None:
    from pipelines.runbook.report import report_day

    day = report_day(runner, list(states))
    _report(runner, states, as_json, day.validation, day.passed)


def _report(
    runner: Runner,
    states: Collection[StepState],
    as_json: bool,
    day: Validation | None = None,
    passed: bool = True,
) -> None:
    from lz.cli.runbook_text import exit_code, print_report, print_states, states_json

    if as_json:
        report = {"verdict": day.report.verdict, "report": str(day.report_path)} if day else {}
        print_json(states_json(runner.plan, states) | report)
    else:
        print_states(runner.plan, states)
        if day:
            print_report(day)
    raise typer.Exit(exit_code(states, passed))


def _export(text: str, out: Path | None, as_json: bool) -> None:
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8")
    if as_json:
        print_json({"file": out and str(out), "text": text})
    else:
        print(f"Wrote {out}\n" if out else text, end="")
