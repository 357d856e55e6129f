"""Jobs' scripts as the converter takes them, and what a project tells it about them."""

from __future__ import annotations

import datetime as dt
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from converters.catalog import Table
from converters.convert import ConvertOptions, ScriptFile, estate_passwords
from converters.secrets import EstatePasswords
from lz_core.errors import LzError
from lz_core.names import TableName
from lz_core.schema import Schema
from pipelines.project.file import Project
from pipelines.project.jobs import ProjectJob
from pipelines.project.section import dated, dated_path
from pipelines.script_decoding import STANDARD_INPUT, read_text
from pipelines.scripts.script_files import Includes, read_source
from pipelines.workspace import Workspace


def job_name(project: Project, job: ProjectJob) -> str:
    """The ledger's name for a job, whatever folder lz is started in."""
    return job.name or Path(os.path.relpath(job.script, project.folder)).as_posix()


def job_source(project: Project, job: ProjectJob, day: dt.date) -> ScriptFile:
    (source,) = read_scripts([job.script], data_dir(job, day))
    return replace(source, name=job_name(project, job))


def convert_options(project: Project, job: ProjectJob, day: dt.date) -> ConvertOptions:
    return ConvertOptions(
        project.site,
        project.names,
        job_variables(project, job, day),
        (read_text(job.job_variables),) if job.job_variables else (),
        job.character_set,
        passwords=project_passwords(project),
    )


def job_variables(project: Project, job: ProjectJob, day: dt.date) -> dict[str, str]:
    return {name: dated(value, day) for name, value in (project.variables | job.variables).items()}


def data_dir(job: ProjectJob, day: dt.date) -> Path:
    return dated_path(job.data_dir, day) if job.data_dir else job.script.parent


def read_scripts(
    paths: Sequence[Path], data_dir: Path, script_paths: bool = False
) -> list[ScriptFile]:
    for path in paths:
        if path.is_dir():
            raise LzError(f"{path} is a folder: name its scripts, in the order they run")
        if path != STANDARD_INPUT:
            path.stat()
    includes = Includes([file for file in data_dir.glob("*") if file.is_file()], script_paths)
    return [read_source(path, includes) for path in paths]


def with_project(options: ConvertOptions, project: Project, workspace: Workspace) -> ConvertOptions:
    """Add the feeds' landing tables, and the variables that are the same on every day."""
    # These load Arrow, which running a script does not need.
    from landing_zone.parts import AUDIT_COLUMNS
    from pipelines.feeds.feed_list import list_feeds
    from pipelines.landing.schema_file import read_schema
    from pipelines.landing.view import DATASET

    fixed = {name: value for name, value in project.variables.items() if "{date" not in value}
    listed = list_feeds(workspace, project)
    for mistake in listed.errors.values():
        workspace.progress(mistake)
    tables = tuple(
        Table(
            TableName(DATASET, name),
            Schema((*read_schema(feed.schema_file, project.site).columns, *AUDIT_COLUMNS)),
            is_view=True,
        )
        for name, feed in listed.feeds.items()
        if feed.schema_file
    )
    return replace(options, variables={**fixed, **options.variables}, tables=tables)


def project_passwords(project: Project) -> EstatePasswords:
    """Those of all its jobs, which are converted one at a time."""
    named = (path for job in project.jobs for path in (job.script, job.job_variables))
    files = tuple((path, path.stat().st_mtime_ns) for path in named if path and path.is_file())
    return _passwords(files, tuple(project.variables.items()))


@lru_cache(maxsize=1)  # every job asks
def _passwords(
    files: tuple[tuple[Path, int], ...], variables: tuple[tuple[str, str], ...]
) -> EstatePasswords:
    sources = [read_source(path, Includes([])) for path in dict(files)]
    return estate_passwords(sources, ConvertOptions(variables=dict(variables)))
