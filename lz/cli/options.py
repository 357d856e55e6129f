"""The options that most commands share."""

from __future__ import annotations

import datetime as dt
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lz.cli.output import progress
from lz.cli.target_option import Target, chosen_target
from lz_core.errors import LzError
from pipelines.project_folder import PROJECT_FILE_NAME, find_project_file, workspace_folder

if TYPE_CHECKING:
    from converters.settings import SiteSettings
    from pipelines.project.file import Project
    from pipelines.project.targets import GcpTarget
    from pipelines.workspace import Workspace


def option(kind: Any, metavar: str | None, help_text: str, *names: str, **more: Any) -> Any:
    """The annotation of an option whose value has the type `kind`."""
    return Annotated[kind | None, typer.Option(*names, metavar=metavar, help=help_text, **more)]


def argument(kind: Any, metavar: str, help_text: str | None = None) -> Any:
    return Annotated[kind | None, typer.Argument(metavar=metavar, help=help_text)]


def date_option(help_text: str, *names: str) -> Any:
    return option(dt.date, "YYYY-MM-DD", help_text, *names, parser=parse_date)


def as_mapping(annotation: Any, hint: str) -> Any:
    """The same repeated NAME=VALUE option or argument, which `command` passes as a mapping."""
    return Annotated[annotation, partial(parse_assignments, option=hint)]


def parse_date(text: str) -> dt.date:
    try:
        return dt.date.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a date; write it as YYYY-MM-DD") from None


JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
WorkspaceOption = Annotated[
    Path | None,
    typer.Option(
        "--workspace",
        envvar="LZ_WORKSPACE",
        metavar="DIR",
        help="The folder for snapshots, warehouse and ledger; by default .lz in the project.",
    ),
]
ProjectOption = Annotated[
    Path | None,
    typer.Option("--project", metavar="PATH", help="The project file; by default the nearest."),
]
_DATE = typer.Option("--date", parser=parse_date, metavar="YYYY-MM-DD", help="The business date.")
DateOption = Annotated[dt.date, _DATE]
OptionalDateOption = Annotated[dt.date | None, _DATE]


def project_here() -> Project | None:
    """The project around the current folder."""
    project_file = find_project_file(Path.cwd())
    return required_project(Path(os.path.relpath(project_file))) if project_file else None


def required_project(path: Path | None) -> Project:
    """The project of this file or folder, or else the one around the current folder."""
    from pipelines.project.file import read_project

    if path is not None:
        return read_project(path / PROJECT_FILE_NAME if path.is_dir() else path)
    if project := project_here():
        return project
    raise LzError(f"there is no {PROJECT_FILE_NAME} here or above: `lz init` writes one")


def open_workspace(folder: Path | None, project: Project | None = None) -> Workspace:
    from pipelines.workspace import Workspace

    in_cloud = chosen_target() is Target.GCP
    if folder is None or in_cloud:
        project = project or project_here()
    folder = folder or (project.workspace_folder if project else workspace_folder(Path.cwd()))
    if folder.is_file():
        raise LzError(f"the workspace must be a folder, and {folder} is a file")
    return Workspace(folder, progress, gcp_target(project) if in_cloud else None, project)


def gcp_target(project: Project | None) -> GcpTarget:
    if project is None or project.targets.gcp is None:
        raise LzError(
            f"the target gcp needs `targets.gcp` in {PROJECT_FILE_NAME}, with the keys "
            "project, location and bucket (`lz init` writes an example)"
        )
    return project.targets.gcp


def site_settings() -> SiteSettings:
    """The settings of the project around the current folder, or else Teradata's stock values."""
    from converters.settings import SiteSettings

    project = project_here()
    return project.site if project else SiteSettings()


def parse_assignments(texts: list[str] | None, option: str) -> dict[str, str]:
    """Read repeated NAME=VALUE options."""
    assignments = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise typer.BadParameter(f"{text!r} is not NAME=VALUE", param_hint=option)
        assignments[name] = value
    return assignments
