"""The two sides of beam_load.py, each run as a process of its own.

Both check the number of fields, NOT NULL, types, ranges and lengths, set bad records aside, hash
every row and write Parquet. lz also keeps the raw file, reads the Parquet back and writes its
ledger.
"""

from __future__ import annotations

import datetime as dt
import re
import sys
from collections.abc import Callable, Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

import apache_beam as beam
import farmhash
import pyarrow.parquet as pq
from apache_beam.options.pipeline_options import PipelineOptions

from benchmarks.harness import LINEITEM_DDL
from converters.loads.beam_pipeline import pipeline_text
from converters.loads.specs import FORMAT_VERSION, LoadSpec
from converters.statements.create_table import read_table_schema
from converters.transfer_steps import Utility
from lz_core.arrow_types import arrow_schema
from lz_core.layouts import Delimited, RecordLayout
from lz_core.progress import silent
from lz_core.schema import Column
from lz_core.types import TypeKind
from pipelines.beam.launch import RUNNER, GeneratedPipeline, LocalRunner
from pipelines.landing.land import land_input
from pipelines.workspace import Workspace

SCHEMA = read_table_schema(LINEITEM_DDL, "lineitem").schema


def land_in_batches(data: Path, folder: Path) -> list[str]:
    spec = LoadSpec(
        version=FORMAT_VERSION,
        kind="load",
        name="lineitem",
        utility=Utility.TPT_LOAD,
        sql_file="lineitem.sql",
        sources=(),
        targets=(),
    )
    writer = GeneratedPipeline("lineitem.py", pipeline_text(spec), LocalRunner(silent)).write_parts
    layout = RecordLayout(SCHEMA, Delimited(ignore_extra_fields=True))
    day = dt.date.today()
    return land_input(
        Workspace(folder), data, "lineitem", day, layout, 0, None, writer
    ).parquet_uris


def reader_of(column: Column) -> Callable[[str], object]:
    kind = column.type
    if kind.kind is TypeKind.DATE:
        return dt.date.fromisoformat
    if kind.is_integer:
        low, high = kind.integer_range
        return lambda text: number if low <= (number := int(text)) <= high else refuse(text)
    if kind.is_decimal:
        precision, scale = kind.digits
        fits = re.compile(rf"-?\d{{1,{precision - scale}}}(\.\d{{0,{scale}}})?").fullmatch
        return lambda text: Decimal(text) if fits(text) else refuse(text)
    length = kind.length or sys.maxsize
    return lambda text: text if 0 < len(text) <= length else refuse(text)


def refuse(text: str) -> Any:
    raise ValueError(text)


class CheckRow(beam.DoFn):
    def setup(self) -> None:
        self.readers = [(column.name, reader_of(column)) for column in SCHEMA.columns]

    def process(self, line: str) -> Iterator[object]:
        fields = zip(self.readers, line.split("|")[: len(self.readers)], strict=True)
        try:
            row = {name: read(text) for (name, read), text in fields}
        except ValueError:
            yield beam.pvalue.TaggedOutput("bad", line)
            return
        yield row
        canonical = "\0".join(map(str, row.values()))
        yield beam.pvalue.TaggedOutput("hashes", farmhash.Fingerprint64(canonical))


def land_row_by_row(data: Path, folder: Path) -> list[str]:
    with beam.Pipeline(options=PipelineOptions([], runner=RUNNER, no_auth=True)) as pipeline:
        lines = pipeline | beam.io.ReadFromText(str(data))
        checked = lines | beam.ParDo(CheckRow()).with_outputs("bad", "hashes", main="rows")
        checked.rows | beam.io.WriteToParquet(
            str(folder / "part"), arrow_schema(SCHEMA), codec="snappy"
        )
        checked.bad | "Write rejects" >> beam.io.WriteToText(str(folder / "rejects"))
        checksum = checked.hashes | beam.CombineGlobally(sum)
        checksum | "Write the checksum" >> beam.io.WriteToText(str(folder / "checksum"))
    return [str(path) for path in folder.glob("part*")]


def main(side: str, data: str, folder: str) -> None:
    if side != "imports":
        land = {"batches": land_in_batches, "rows": land_row_by_row}[side]
        files = land(Path(data), Path(folder))
        print(f"{sum(pq.read_metadata(file).num_rows for file in files):,} rows")


if __name__ == "__main__":
    main(*sys.argv[1:])
