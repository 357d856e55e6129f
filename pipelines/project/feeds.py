"""The section `feeds`: each feed's contract with its source."""

from __future__ import annotations

import datetime as dt
import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field, model_validator

from landing_zone.drop_folder import is_in_drop
from landing_zone.request import FeedKind
from pipelines.project.database_source import DatabaseSource
from pipelines.project.drop import DropKeys
from pipelines.project.file_format import lower_case
from pipelines.project.models import FeedModelKeys
from pipelines.project.policies import PolicyKeys
from pipelines.project.pubsub_source import PubSubSource
from pipelines.project.schedule import MANUAL, Date, Dates, Schedule, Words, is_scheduled
from pipelines.project.section import ProjectPath

_DATE_FIELD = re.compile(r"\{date[^{}]*\}")
_DAYS_SEARCHED = 3660


def _wildcards(field: re.Match[str]) -> str:
    """A date may be spelled as several folders."""
    return "*" + "/*" * field[0].count("/")


class Feed(PolicyKeys, DropKeys, FeedModelKeys):
    owner: str | None = None
    description: str | None = None
    schema_file: ProjectPath | None = Field(None, alias="schema")
    given_kind: Annotated[FeedKind | None, BeforeValidator(lower_case)] = Field(None, alias="kind")
    key: Words = ()
    max_rejects: int = Field(0, ge=0)
    allow_empty: bool = False  # a full snapshot may have no rows
    schedule: Schedule = ("daily",)
    skip_dates: Dates = ()
    first_date: Date | None = None
    last_date: Date | None = None
    enabled: bool = True
    database: DatabaseSource | None = None
    pubsub: PubSubSource | None = None
    store: str | None = None  # one of `stores`, for `lz publish`

    @model_validator(mode="after")
    def _has_one_source(self) -> Feed:
        if sum(source is not None for source in (self.file, self.database, self.pubsub)) != 1:
            raise ValueError("give one source: `file`, `database` or `pubsub`")
        if self.file is None and (stray := self.model_fields_set & DropKeys.model_fields.keys()):
            raise ValueError(f"{min(stray)} applies only to a feed that has a `file`")
        if self.kind is not FeedKind.FULL and self.has_wildcard and not self.is_dated:
            raise ValueError(
                f"the files of a {self.kind} feed would land again each day: "
                "put {date} in the name or folder"
            )
        return self

    @property
    def kind(self) -> FeedKind:
        if self.given_kind:
            return self.given_kind
        if self.pubsub:
            return FeedKind.ADDITIVE
        return FeedKind.DELTA if self.database and self.database.watermark else FeedKind.FULL

    @property
    def has_history(self) -> bool:
        """Whether the source can be asked for a past date."""
        if self.database:
            return "{date" in f"{self.database.table}{self.database.query}{self.database.where}"
        return self.is_dated

    def has_file(self, path: Path, day: dt.date) -> bool:
        """Whether that is the place and name of one of its files for the date, there or not."""
        drop = self.drop(day)
        is_there = self.file is not None and is_in_drop(path, drop.pattern)
        is_named = path.name.lower() == drop.pattern.name.lower()
        return is_there and (is_named or not any(each.could_be(path) for each in drop.companions))

    def date_of_file(self, path: Path, near: dt.date) -> dt.date | None:
        """The date for which that would be its file: `near`, unless the name gives another."""
        if self.file is None:
            return None
        if not is_in_drop(path, Path(_DATE_FIELD.sub(_wildcards, str(self.file)))):
            return None
        steps = sorted(range(-_DAYS_SEARCHED, _DAYS_SEARCHED), key=abs)
        days = (near + dt.timedelta(step) for step in steps)
        return next((day for day in days if self.has_file(path, day)), None)

    def is_due(self, day: dt.date, is_named: bool = False) -> bool:
        """A manual feed is due whenever it is asked for by name."""
        in_force = (self.first_date or day) <= day <= (self.last_date or day)
        if not (self.enabled and in_force) or day in self.skip_dates:
            return False
        on_request = is_named and MANUAL in self.schedule
        return on_request or is_scheduled(self.schedule, day)
