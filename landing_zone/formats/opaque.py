"""Land a file's bytes unparsed: as one row, or as several where they exceed a record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import pyarrow as pa

from landing_zone.formats.blocks import LONGEST_RECORD, read_chunks
from landing_zone.formats.reading import Reader
from landing_zone.formats.records import FileRange, Records
from lz_core.arrow_types import arrow_schema
from lz_core.errors import LzError
from lz_core.layouts import Opaque, RecordLayout
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

OPAQUE_SCHEMA = Schema(
    (
        Column("file_name", TEXT),
        Column("piece", ColumnType(TypeKind.INTEGER)),
        Column("content", ColumnType(TypeKind.BLOB)),
    )
)


class OpaqueReader(Reader[Opaque]):
    starts_with_any_bytes = True

    def resolve(self, name: str) -> RecordLayout:
        if self.layout.schema not in (None, OPAQUE_SCHEMA):
            raise LzError("opaque bytes are not parsed, so they take no schema")
        name = name.encode(errors="replace").decode() or self.form.file_name
        return replace(self.layout, schema=OPAQUE_SCHEMA, format=Opaque(file_name=name))

    def split(self, size: int) -> Iterator[FileRange]:
        length = sum(map(len, read_chunks(self.stream, self.layout)))
        yield FileRange.whole(max(-(-length // LONGEST_RECORD), 1))

    def read(self, within: FileRange | None) -> Iterator[Records]:
        for number, content in enumerate(_pieces(read_chunks(self.stream, self.layout)), 1):
            rows = pa.record_batch(
                [[self.form.file_name], [number], [content]], arrow_schema(OPAQUE_SCHEMA)
            )
            yield Records(rows, pa.array([number], pa.int64()), ())


READER = OpaqueReader


def _pieces(chunks: Iterator[bytes]) -> Iterator[bytearray]:
    held = bytearray()
    for chunk in chunks:
        held += chunk
        while len(held) > LONGEST_RECORD:
            yield held[:LONGEST_RECORD]
            del held[:LONGEST_RECORD]
    yield held
