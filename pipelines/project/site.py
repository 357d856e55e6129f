"""The sections `site` and `names`: how the Teradata system is set up, and what it is called."""

from __future__ import annotations

import re
from typing import Annotated, Literal
from zoneinfo import available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from converters.name_mapping import NameMapping
from converters.settings import SiteSettings
from pipelines.project.section import Section

_STOCK = SiteSettings()
_DATASET = re.compile(r"([a-z][a-z0-9-]{4,28}[a-z0-9]\.)?\w{1,1024}", re.ASCII)


def _lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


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
    session_mode: Annotated[Literal["teradata", "ansi"], BeforeValidator(_lower_case)] = (
        _STOCK.session_mode
    )
    round_halfway_mag_up: bool = _STOCK.round_halfway_mag_up
    date_form: Annotated[Literal["integerdate", "ansidate"], BeforeValidator(_lower_case)] = (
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
    default_database: str | None = None
    databases: dict[str, Annotated[str, AfterValidator(_dataset)]] = {}

    @property
    def mapping(self) -> NameMapping:
        return NameMapping(self.databases, self.default_database)
