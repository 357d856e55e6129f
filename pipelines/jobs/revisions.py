"""The revisions of a project's jobs, which tell whether a job has changed since it ran."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from converters.catalog import Catalog
from converters.convert import ConvertOptions
from lz_core.errors import LzError
from pipelines.jobs.emitted_revision import PREFIX, Emitted, digest, emitted
from pipelines.project.file import Project
from pipelines.project.jobs import ProjectJob
from pipelines.scripts.job_scripts import convert_options, data_dir, job_source, with_project
from pipelines.workspace import Workspace


class Match(Enum):
    """How a recorded revision stands to a job as it is now."""

    SAME = auto()
    CHANGED = auto()  # or one of its files cannot be read
    UNKNOWN = auto()  # none was recorded, or one of the script's text


@dataclass(slots=True)
class _Converted:
    """A job, and what has been converted after it, by the values that a date gave."""

    emitted: Emitted | None
    catalog: Catalog
    following: dict[str, _Converted] = field(default_factory=dict)


class Revisions:
    """The revisions of a project's jobs. Each job is converted once for a date's values.

    Tables are typed by the project alone: its feeds, its `once` jobs, and the daily jobs that
    come earlier. So a revision does not depend on what the warehouse holds.
    """

    def __init__(self, workspace: Workspace, project: Project) -> None:
        self._workspace, self._project = workspace, project
        self._order = sorted(project.jobs, key=lambda job: not job.once)
        self._by_date: dict[dt.date, list[_Converted]] = {}

    def of(self, job: ProjectJob, day: dt.date) -> str | None:
        """What a run for that date records. None if one of its files cannot be read."""
        found = self._through(job, day)[-1].emitted
        return found.revision if found else None

    def of_definitions(self, job: ProjectJob, day: dt.date) -> dict[str, str]:
        """Those of the views and routines that it uses, as earlier jobs define them."""
        *earlier, own = (each.emitted for each in self._through(job, day))
        defined = {name: body for e in earlier if e for name, body in e.definitions.items()}
        used: dict[str, str] = {}
        pending = list(own.names if own else ())
        while pending:
            if body := defined.pop(name := pending.pop(), None):
                used[name] = body.revision
                pending += body.names
        return used

    def daily_definitions(self, day: dt.date) -> set[str]:
        """The views and routines that daily jobs define anew, in lower case."""
        found = (self._through(job, day)[-1].emitted for job in self._order if not job.once)
        return {name.lower() for each in found if each for name in each.definitions}

    def match(self, job: ProjectJob, day: dt.date, recorded: str | None) -> Match:
        """`day` is the business date of the run that recorded it."""
        if not (recorded and recorded.startswith(PREFIX)):
            return Match.UNKNOWN
        return Match.SAME if recorded == self.of(job, day) else Match.CHANGED

    def _through(self, job: ProjectJob, day: dt.date) -> list[_Converted]:
        done, count = self._by_date.setdefault(day, [self._start]), self._order.index(job) + 1
        for each in self._order[len(done) - 1 : count]:
            done.append(self._after(done[-1], each, day))
        return done[: count + 1]

    @cached_property
    def _start(self) -> _Converted:
        feeds = with_project(ConvertOptions(), self._project, self._workspace).tables
        return _Converted(None, Catalog(feeds))

    def _after(self, previous: _Converted, job: ProjectJob, day: dt.date) -> _Converted:
        try:
            options = convert_options(self._project, job, day)
            values = digest(options.variables, str(data_dir(job, day)))
            if values not in previous.following:
                source = job_source(self._project, job, day)
                catalog = previous.catalog.copy()
                previous.following[values] = _Converted(emitted(source, options, catalog), catalog)
        except (LzError, OSError):
            return _Converted(None, previous.catalog)
        return previous.following[values]
