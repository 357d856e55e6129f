"""Migrate the packaged example, a small retailer, day by day."""

from __future__ import annotations

import datetime as dt
import shutil
from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import as_file, files
from pathlib import Path

from balance_control.compare.options import Cause
from balance_control.report.writing import write_report
from lz_core.errors import LzError
from pipelines.project.file import Project, read_project
from pipelines.project_folder import PROJECT_FILE_NAME
from pipelines.validation.validate import Validation
from pipelines.workspace import Workspace

DAYS = tuple(dt.date(2025, 3, day) for day in (3, 4, 5))
PLANTED_FAULT = (DAYS[-1], "mart.customer_value", "loyalty_credit", Cause.ROUNDING)
PLANTED_NOTE = (
    f"The difference in {PLANTED_FAULT[1]} on {PLANTED_FAULT[0]} is planted, to show a failed "
    "comparison: that export rounds ties up, where Teradata rounds them to even."
)


def copy_example(folder: Path) -> Project:
    """The copy is the user's to play with, so a folder that holds anything is left alone."""
    if folder.exists() and any(folder.iterdir()):
        raise LzError(f"{folder} is not empty: remove it, or name another folder")
    with as_file(files("lz.examples")) as examples:
        leave_out = shutil.ignore_patterns("__pycache__", ".lz")
        shutil.copytree(examples / "retail", folder, ignore=leave_out, dirs_exist_ok=True)
    return read_project(folder / PROJECT_FILE_NAME)


def free_folder(wanted: Path) -> Path:
    """`wanted`, or else the first of wanted-2, wanted-3 and so on that is not there."""
    folder, number = wanted, 1
    while folder.exists():
        number += 1
        folder = wanted.with_name(f"{wanted.name}-{number}")
    return folder


def only_the_planted_fault(days: Sequence[Validation]) -> bool:
    differing = [
        (table.table, table.comparison)
        for day in days
        for table in day.tables
        if not table.is_good and table.comparison
    ]
    causes = [
        (found.business_date, table, column.name, each.cause)
        for table, found in differing
        for column in found.columns
        for each in column.causes
    ]
    all_ran = all(day.tables and not day.report.faulty_steps for day in days)
    return all_ran and len(differing) == 1 and causes == [PLANTED_FAULT]


def write_demo_report(workspace: Workspace, days: Sequence[Validation]) -> Path:
    path = workspace.reports_folder / "demo.html"
    write_report(path, replace(days[-1].report, notes=[PLANTED_NOTE]))
    return path
