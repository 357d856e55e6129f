"""A project's job on a business date: its name, script and options."""

from __future__ import annotations

import datetime as dt
import os
from dataclasses import replace
from pathlib import Path

from converters.convert import ConvertOptions, ScriptFile
from pipelines.jobs.run import read_scripts
from pipelines.jobs.values import RunOptions
from pipelines.project.file import Project
from pipelines.project.jobs import ProjectJob
from pipelines.project.section import dated, dated_path
from pipelines.scripts.project_passwords import project_passwords
from pipelines.scripts.script_files import read_text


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
        _variables(project, job, day),
        (read_text(job.job_variables),) if job.job_variables else (),
        job.character_set,
        passwords=project_passwords(project),
    )


def run_options(project: Project, job: ProjectJob, day: dt.date) -> RunOptions:
    return RunOptions(_variables(project, job, day), data_dir(job, day), day, job.os)


def _variables(project: Project, job: ProjectJob, day: dt.date) -> dict[str, str]:
    return {name: dated(value, day) for name, value in (project.variables | job.variables).items()}


def data_dir(job: ProjectJob, day: dt.date) -> Path:
    return dated_path(job.data_dir, day) if job.data_dir else job.script.parent
