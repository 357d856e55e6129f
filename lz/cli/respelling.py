"""The options by which a repair reads numbers, dates and NULL otherwise than its snapshot did."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Annotated

from lz.cli.layout_options import text_option
from lz_core.layouts import TextFormat

DecimalMark = Annotated[str | None, text_option("C", "The mark before the decimals.")]
GroupMark = Annotated[str | None, text_option("C", "The mark between thousands; '' for none.")]
DateFormat = Annotated[str | None, text_option("FORMAT", "Such as DD/MM/YYYY.")]
TimestampFormat = Annotated[str | None, text_option("FORMAT", "Such as DD/MM/YYYYBHH:MI:SS.")]
NullText = Annotated[str | None, text_option("TEXT", "Stands for NULL, such as ?; '' for none.")]


@dataclass(frozen=True, slots=True)
class Respelling:
    """None keeps what the snapshot had."""

    decimal_mark: str | None
    group_mark: str | None
    date_format: str | None
    timestamp_format: str | None
    null_text: str | None
    century_break: int | None

    def __call__(self, old: TextFormat) -> TextFormat:
        return replace(
            old,
            decimal_mark=self.decimal_mark or old.decimal_mark,
            group_mark=_changed(old.group_mark, self.group_mark),
            date_format=_changed(old.date_format, self.date_format),
            timestamp_format=_changed(old.timestamp_format, self.timestamp_format),
            null_text=_changed(old.null_text, self.null_text),
            century_break=old.century_break if self.century_break is None else self.century_break,
        )


def _changed(old: str | None, given: str | None) -> str | None:
    return old if given is None else given or None
