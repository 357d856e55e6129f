"""The section `compare`: each table, and the rows of Teradata's that it must equal."""

from __future__ import annotations

import datetime as dt
from typing import Annotated

from pydantic import BeforeValidator, Field, field_validator

from balance_control.compare.options import CompareOptions, Filter, Level, Tolerance
from pipelines.project.file_format import FileFormatKeys, lower_case
from pipelines.project.schedule import Schedule, is_scheduled
from pipelines.project.section import Names, ProjectPath, Section, as_mistake, dated

_STOCK = CompareOptions()


class ExportKeys(FileFormatKeys):
    """How a file that is compared is laid out."""

    schema_file: ProjectPath | None = Field(None, alias="schema")


class ReportKeys(Section):
    """The keys that cannot change whether a comparison finds the sides equal."""

    mask: Names = ()
    examples: int = Field(_STOCK.examples, ge=0, le=10_000)
    memory: int = Field(_STOCK.memory_mib, ge=256)
    level: Annotated[Level, BeforeValidator(lower_case)] = Level.ROWS  # the gate has its own rule
    group_by: Names = ()
    slice_by: str | None = None
    slice_rows: int = Field(_STOCK.slice_rows, ge=1)
    schedule: Schedule = ("daily",)
    wave: str | None = None
    days: int | None = Field(None, ge=1, le=1000)
    may_be_empty: bool = False
    may_be_unchanged: bool = False
    may_be_restated: bool = False


class TableComparison(ExportKeys, ReportKeys):
    expected: str  # a side, as `lz compare` takes it; this, `query` and `where` may hold {date}
    query: str | None = None  # GoogleSQL, in place of the table's rows
    key: Names = ()
    ignore: Names = ()
    map: dict[str, str] = {}
    where: Names = ()
    tolerances: dict[str, str] = {}
    time_zone: str | None = None

    @field_validator("where")
    @classmethod
    def _are_filters(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        with as_mistake():
            for text in texts:
                Filter.parse(text)
        return texts

    @field_validator("tolerances")
    @classmethod
    def _are_tolerances(cls, rules: dict[str, str]) -> dict[str, str]:
        with as_mistake():
            for column, rule in rules.items():
                Tolerance.parse(column, rule)
        return rules

    @property
    def is_dated(self) -> bool:
        return "{date" in self.expected or self.is_sliced

    @property
    def is_sliced(self) -> bool:
        """Whether each date compares rows of its own, even from one export."""
        return any("{date" in text for text in self.where)

    def is_due(self, day: dt.date) -> bool:
        return is_scheduled(self.schedule, day)

    def options(self, business_date: dt.date, time_zone: str) -> CompareOptions:
        return CompareOptions(
            keys=self.key,
            ignore=self.ignore,
            mapping=tuple(self.map.items()),
            filters=tuple(Filter.parse(dated(text, business_date)) for text in self.where),
            group_by=self.group_by,
            tolerances=tuple(Tolerance.parse(*each) for each in self.tolerances.items()),
            sensitive=self.mask,
            level=self.level,
            slice_by=self.slice_by,
            slice_rows=self.slice_rows,
            time_zone=self.time_zone or time_zone,
            examples=self.examples,
            memory_mib=self.memory,
        )
