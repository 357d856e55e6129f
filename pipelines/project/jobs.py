"""The sections `jobs`, `site` and `names`: Teradata's scripts, settings and databases."""

from __future__ import annotations

import re
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from converters.name_mapping import NameMapping
from converters.settings import SiteSettings
from pipelines.project.section import Abbreviated, ProjectPath, Section, lower_case

_STOCK = SiteSettings()
_DATASET = re.compile(r"([a-z][a-z0-9-]{4,28}[a-z0-9]\.)?\w{1,1024}", re.ASCII)


def _whole_number(value: object) -> object:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def _known_zone(zone: str) -> str:
    if zone != "UTC" and zone not in available_timezones():
        raise ValueError(f"expected a time zone such as Europe/Paris, not {zone!r}")
    return zone


def _dataset(name: str) -> str:
    if not _DATASET.fullmatch(name):
        raise ValueError(f"expected DATASET or PROJECT.DATASET, not {name!r}")
    return name


class Site(Section):
    session_mode: Annotated[Literal["teradata", "ansi"], BeforeValidator(lower_case)] = (
        _STOCK.session_mode
    )
    round_halfway_mag_up: bool = _STOCK.round_halfway_mag_up
    date_form: Annotated[Literal["integerdate", "ansidate"], BeforeValidator(lower_case)] = (
        _STOCK.date_form
    )
    default_date_format: str = _STOCK.default_date_format
    century_break: int = Field(default=_STOCK.century_break, ge=0, le=100)
    max_decimal: Annotated[Literal[15, 18, 38], BeforeValidator(_whole_number)] = _STOCK.max_decimal
    time_zone: Annotated[str, AfterValidator(_known_zone)] = _STOCK.time_zone

    @property
    def settings(self) -> SiteSettings:
        is_declared = "century_break" in self.model_fields_set
        return SiteSettings(**dict(self), century_break_is_declared=is_declared)


class DatabaseNames(Section):
    """The datasets of Teradata's databases. One that is not listed keeps its name."""

    default_database: str | None = None
    """The database of a script that names none. Without it, the dataset is `main`."""
    databases: dict[str, Annotated[str, AfterValidator(_dataset)]] = {}
    """The `DATASET` or `PROJECT.DATASET` of each database, by the database's name."""

    @property
    def mapping(self) -> NameMapping:
        return NameMapping(self.databases, self.default_database)


class ProjectJob(Abbreviated):
    """A Teradata script that runs on each business date. Its path alone will do."""

    short_form = ("script",)

    script: ProjectPath
    """The BTEQ, SQL, TPT, FastLoad, MultiLoad, TPump or FastExport script."""
    name: str | None = None
    """Its name in the ledger, by default its path. A script that is listed twice needs one."""
    once: bool = False
    """Whether it only sets up tables. After it has succeeded, no other date runs it."""
    data_dir: ProjectPath | None = None
    """The folder of the files that it names, by default its own. It may hold `{date}`."""
    variables: dict[str, str] = {}
    """Values for this job's `${NAME}` variables. A value may hold `{date}`."""
    job_variables: ProjectPath | None = None
    """A TPT job-variable file."""
    character_set: str = "ASCII"
    """The character set of data files, where the script names none. ASCII takes any byte."""
    os: Literal["run", "skip"] | None = None
    """Whether `.OS` commands are run, with `sh` in the data folder, or skipped. A job that has one
    does not start without this key."""
