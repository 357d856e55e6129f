"""A feed's keys `drift`, `retention` and `sensitive`."""

from __future__ import annotations

from pydantic import Field, field_validator, model_validator

from landing_zone.policies import (
    DriftPolicy,
    FeedPolicy,
    Method,
    RetentionPolicy,
    Rule,
    sensitive_column,
)
from pipelines.project.section import Names, Section, as_mistake


class Drift(Section):
    added: Rule | None = None
    widened: Rule | None = None
    narrowed: Rule | None = None
    dropped: Rule | None = None

    @model_validator(mode="before")
    @classmethod
    def _one_word(cls, value: object) -> object:
        return dict.fromkeys(cls.model_fields, value) if isinstance(value, str) else value


class Retention(Section):
    days: int = Field(default=RetentionPolicy().days, ge=0)
    archive: bool = True
    archive_days: int | None = Field(default=None, ge=0)
    consumers: Names = ()

    @model_validator(mode="before")
    @classmethod
    def _days_alone(cls, value: object) -> object:
        return {"days": value} if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _archive_lasts_longer(self) -> Retention:
        if self.archive_days is not None and self.archive_days < self.days:
            raise ValueError(
                "archive_days counts from the business date too: make it at least days"
            )
        return self

    @property
    def policy(self) -> RetentionPolicy:
        return RetentionPolicy(self.days, self.archive, self.archive_days, self.consumers)


class PolicyKeys(Section):
    drift: Drift = Drift()
    retention: Retention = Retention()
    sensitive: dict[str, Method] = {}

    @field_validator("sensitive", mode="before")
    @classmethod
    def _listed(cls, value: object) -> object:
        listed = value.split(",") if isinstance(value, str) else value
        if not isinstance(listed, list):
            return value
        with as_mistake():
            return dict(sensitive_column(str(text)) for text in listed)

    @property
    def policy(self) -> FeedPolicy:
        drift = self.drift
        policy = DriftPolicy(drift.added, drift.widened, drift.narrowed, drift.dropped)
        return FeedPolicy(policy, tuple(self.sensitive.items()))
