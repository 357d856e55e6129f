"""A feed's keys for files that its source drops in a folder."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from landing_zone.drop_folder import Companion, Drop, NotReadyError, has_wildcard
from lz_core.errors import DataError
from pipelines.project.file_format import FileFormatKeys
from pipelines.project.section import Names, ProjectPath, Section, as_mistake, dated, dated_path

if TYPE_CHECKING:
    from landing_zone.declarations import Declarations

QUIET_SECONDS = 5


def _templates(texts: tuple[str, ...]) -> tuple[str, ...]:
    from landing_zone.formats.control_records import Template

    with as_mistake():
        for text in texts:
            Template(text)
    return texts


_Templates = Annotated[Names, AfterValidator(_templates)]


class TotalsKeys(Section):
    """How the source declares its totals: a template for each line that does."""

    header: _Templates = ()
    trailer: _Templates = ()
    file: str | None = None  # the control file, beside the data
    lines: _Templates = ()  # of the control file

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if bool(self.file) != bool(self.lines):
            raise ValueError("a control `file` and the templates of its `lines` go together")
        with as_mistake():
            if self.header or self.trailer:
                self.declarations()
        return self

    def declarations(self) -> Declarations:
        from landing_zone.declarations import Declarations

        return Declarations.of(self.header, self.trailer, self.lines)


class DropKeys(FileFormatKeys):
    file: ProjectPath | None = None  # may hold {date}, * and ?
    marker: str | None = None  # beside the data; may hold {date}, {file} and {stem}
    parts: int | None = Field(default=None, ge=1)
    optional: bool = False  # a date without a file is no fault
    quiet_seconds: float = Field(default=QUIET_SECONDS, ge=0, le=3600)
    totals: TotalsKeys = TotalsKeys()

    @model_validator(mode="after")
    def _can_be_read(self) -> Self:
        if self.file and (self.format or not has_wildcard(self.file.suffix or self.file.name)):
            with as_mistake():
                self.layout(self.file.name, None)
        return self

    @property
    def has_wildcard(self) -> bool:
        return self.file is not None and has_wildcard(self.file)

    @property
    def is_dated(self) -> bool:
        return "{date" in str(self.file)

    @property
    def is_one_delivery(self) -> bool:
        """Whether something says when all of a date's files are there."""
        names = filter(None, (self.marker, self.totals.file))
        return bool(self.parts) or any(Companion(name).is_shared for name in names)

    def drop(self, day: dt.date) -> Drop:
        names = self.marker, self.totals.file
        marker, control = (Companion(dated(name, day)) if name else None for name in names)
        return Drop(dated_path(self.file or Path(), day), marker, control, self.quiet_seconds)

    def check_parts(self, paths: Sequence[Path], drop: Drop) -> None:
        from landing_zone.formats.column_names import listed

        count, parts, pattern = len(paths), self.parts, drop.pattern
        names = listed([path.name for path in paths])
        if parts and count < parts:
            raise NotReadyError(f"{count} of the {parts} parts of {pattern} have arrived: {names}")
        if parts and count > parts:
            raise DataError(f"{count} files match {pattern}, and `parts` is {parts}: {names}")
