"""Migrate one business date: the daily runbook, and its report."""

from __future__ import annotations

import datetime as dt

from pipelines.project.file import Project
from pipelines.project.runbooks import DAILY
from pipelines.runbook.history import MIGRATE, neighbours
from pipelines.runbook.plan import plan_runbook
from pipelines.runbook.report import DayReport, report_day, with_changed_files
from pipelines.runbook.runner import Runner
from pipelines.runbook.steps import StepKind
from pipelines.workspace import Workspace

_REFRESHED = (StepKind.CAPTURE, StepKind.MODEL, StepKind.VALIDATE)


def migrate(
    workspace: Workspace,
    project: Project,
    day: dt.date,
    rerun: bool = False,
    any_date_order: bool = False,
) -> DayReport:
    """It looks at the input and compares afresh, unless the tables have moved on to a later date.

    `rerun` puts back what the daily jobs did for the date, and runs them again.
    """
    plan = plan_runbook(workspace, project, DAILY, day)
    runner = Runner(workspace, project, plan, any_date_order, MIGRATE)
    daily = [step.id for step in plan.steps.values() if step.job and not step.once]
    is_past = neighbours(workspace.ledger, day).later is not None
    states = runner.advance(daily if rerun else (), refresh=() if is_past else _REFRESHED)
    found = list(states.values())
    return report_day(runner, found if is_past else with_changed_files(runner, found))
