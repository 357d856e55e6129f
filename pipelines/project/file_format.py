"""How a file is to be read: a feed's keys, which `lz land` takes as options of the same names."""

from __future__ import annotations

from dataclasses import replace
from pathlib import PurePath
from typing import Annotated

from pydantic import BeforeValidator, Field

from converters.settings import SiteSettings
from lz_core.date_formats import DateFormat
from lz_core.errors import DataError, LzError
from lz_core.layouts import (
    PRESUMED,
    Avro,
    Binary,
    Delimited,
    FileFormat,
    FixedWidth,
    FormatName,
    Framing,
    Header,
    JsonLines,
    Opaque,
    Parquet,
    Quoting,
    RecordLayout,
    TextFormat,
    Xlsx,
    codec_name,
    csv_format,
)
from lz_core.schema import Schema
from pipelines.project.section import Section

_DELIMITER_NAMES = {"\\t": "\t", "tab": "\t", "comma": ",", "pipe": "|", "semicolon": ";"}
_BY_SUFFIX = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), FormatName.JSONL),
    **dict.fromkeys((".parquet", ".pq"), FormatName.PARQUET),
    **dict.fromkeys((".xlsx", ".xlsm"), FormatName.XLSX),
    ".avro": FormatName.AVRO,
    **dict.fromkeys(
        (".xml", ".log", ".pdf", ".png", ".jpg", ".jpeg", ".gif", ".tif", ".tiff"),
        FormatName.OPAQUE,
    ),
}
_UNREAD_SUFFIXES = {
    **dict.fromkeys((".xls", ".xlsb", ".ods"), "save it as .xlsx"),
    **dict.fromkeys((".zip", ".7z", ".tar", ".tgz", ".bz2", ".xz", ".zst"), "unpack it"),
}
_DELIMITED_KEYS = ("delimiter", "header", "quoting", "encoding")
_BINARY_KEYS = ("indicators", "mainframe", "ansi_dates", "bytes_per_character", "encoding")
_KEYS_OF = {
    FormatName.DELIMITED: (*_DELIMITED_KEYS, "mainframe"),
    FormatName.VARTEXT: (*_DELIMITED_KEYS, "mainframe"),
    FormatName.TEXT: ("widths", "indicators", "mainframe", "encoding"),
    **{name: _BINARY_KEYS for name in FormatName if name.name in Framing.__members__},
    FormatName.JSONL: ("encoding",),
    FormatName.XLSX: ("sheet", "header"),
}


def lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def _joined(value: object) -> object:
    return ",".join(map(str, value)) if isinstance(value, list) else value


class FileFormatKeys(Section):
    format: Annotated[FormatName | None, BeforeValidator(lower_case)] = None  # None: by suffix
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    quoting: Annotated[Quoting | None, BeforeValidator(lower_case)] = None
    sheet: str | None = None
    widths: Annotated[str | None, BeforeValidator(_joined)] = None
    indicators: bool = False
    mainframe: bool = False
    ansi_dates: bool = False
    bytes_per_character: int | None = Field(default=None, ge=1)
    decimal_mark: str | None = None
    group_mark: str | None = None
    date_format: str | None = None
    timestamp_format: str | None = None
    null_text: str | None = None
    century_break: int | None = Field(default=None, ge=0, le=100)  # None: the site's, if it has one
    keep_empty_rows: bool | None = None
    first_record: int = Field(default=1, ge=1)
    last_record: int | None = Field(default=None, ge=1)

    def layout(
        self, name: str, schema: Schema | None, site: SiteSettings | None = None
    ) -> RecordLayout:
        """For the file of that name."""
        for pattern in filter(None, (self.date_format, self.timestamp_format)):
            DateFormat.parse(pattern)
        spelling = TextFormat(
            decimal_mark=self.decimal_mark,
            group_mark=self.group_mark,
            date_format=self.date_format,
            timestamp_format=self.timestamp_format,
            century_break=self._century_break(site),
            null_text=self.null_text,
        )
        encoding = codec_name(self.encoding or ("ebcdic" if self.mainframe else "utf-8"))
        form = self._file_format(self.format or self._format_by_name(name, schema))
        return RecordLayout(schema, form, encoding, self.first_record, self.last_record, spelling)

    def _century_break(self, site: SiteSettings | None) -> int | None:
        """Teradata's stock value says nothing of the system that wrote the file."""
        if self.century_break is not None:
            return self.century_break
        is_declared = site and (site.century_break or site.century_break_is_declared)
        return site.century_break if site and is_declared else None

    @property
    def _header(self) -> Header:
        return PRESUMED if self.header is None else self.header

    def _format_by_name(self, name: str, schema: Schema | None) -> FormatName:
        suffix = PurePath(name.lower().removesuffix(".gz")).suffix
        if advice := _UNREAD_SUFFIXES.get(suffix):
            raise DataError(f"{name}: {advice}, or land it unparsed with --format opaque")
        if suffix == ".log" and (schema or self.delimiter):
            return FormatName.DELIMITED
        return _BY_SUFFIX.get(suffix, FormatName.DELIMITED)

    def _file_format(self, name: FormatName) -> FileFormat:
        for key in sorted({key for keys in _KEYS_OF.values() for key in keys}):
            if getattr(self, key) and key not in _KEYS_OF.get(name, ()):
                raise LzError(f"--{key.replace('_', '-')} does not apply to --format {name}")
        match name:
            case FormatName.DELIMITED | FormatName.VARTEXT:
                return self._delimited(name)
            case FormatName.TEXT:
                return FixedWidth(
                    widths=self._widths(),
                    counts_characters=True,
                    indicators=self.indicators,
                    skip_blank_lines=True,
                    skip_empty_rows=self.keep_empty_rows is False,
                )
            case FormatName.JSONL:
                return JsonLines()
            case FormatName.PARQUET:
                return Parquet()
            case FormatName.AVRO:
                return Avro()
            case FormatName.XLSX:
                skips = None if self.keep_empty_rows is None else not self.keep_empty_rows
                return Xlsx(sheet=self.sheet, header=self._header, skip_empty_rows=skips)
            case FormatName.OPAQUE:
                return Opaque()
        return Binary(
            framing=Framing(name.value),
            indicators=self.indicators,
            byte_order="big" if self.mainframe else "little",
            packed_decimals=self.mainframe,
            ansi_dates=self.ansi_dates,
            bytes_per_character=self.bytes_per_character or 1,
        )

    def _delimited(self, name: FormatName) -> Delimited:
        delimiter = _DELIMITER_NAMES.get((self.delimiter or "").lower(), self.delimiter)
        if name is FormatName.VARTEXT:
            form = Delimited(delimiter=delimiter or "|", header=bool(self.header))
        else:
            form = csv_format(delimiter, header=self._header)
        skips = self.keep_empty_rows is False
        return replace(form, quoting=self.quoting or form.quoting, skip_empty_rows=skips)

    def _widths(self) -> tuple[int, ...] | None:
        try:
            return tuple(map(int, self.widths.split(","))) if self.widths else None
        except ValueError:
            raise LzError("write the --widths as 5,10,8") from None
