"""The passwords of all of a project's jobs, which are converted one at a time."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from converters.convert import ConvertOptions, estate_passwords
from converters.secrets import EstatePasswords
from pipelines.project.file import Project
from pipelines.scripts.script_files import Includes, read_source


def project_passwords(project: Project) -> EstatePasswords:
    named = (path for job in project.jobs for path in (job.script, job.job_variables))
    files = tuple((path, path.stat().st_mtime_ns) for path in named if path and path.is_file())
    return _passwords(files, tuple(project.variables.items()))


@lru_cache(maxsize=1)  # every job asks
def _passwords(
    files: tuple[tuple[Path, int], ...], variables: tuple[tuple[str, str], ...]
) -> EstatePasswords:
    sources = [read_source(path, Includes([])) for path in dict(files)]
    return estate_passwords(sources, ConvertOptions(variables=dict(variables)))
