"""A landing's balance: what was stored, against what was read and what was declared.

The stored rows are measured with none of the code that wrote them.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import reduce
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from balance_control.events import ControlTotal, TotalState
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError
from lz_core.row_encoding import checksum, exact_sum, fits_a_word, words
from lz_core.schema import Schema
from lz_core.totals import EXACT, Totals, plain_digits

CHECK, LANDING = "balance_control", "landing"
BATCH_BYTES = 2 << 20
_MOST_BATCH_ROWS = 8192
_PLAIN_NUMBER = re.compile(r" *[+-]?(\d+\.?\d*|\.\d+) *", re.ASCII)


@dataclass(frozen=True, slots=True)
class Balance:
    stored: Totals  # measured from the Parquet
    rejected: int  # counted in the files of rejects
    read: int  # the records that the landing found
    empty_rows: int
    written: Totals  # the landing's own count and checksum
    unreadable: bool
    max_rejects: int | None
    declared_rows: Sequence[tuple[str, int]]  # who declared, and the count
    declared_sums: Sequence[tuple[str, str, Decimal]]  # who declared, the column, and the sum

    @property
    def control_totals(self) -> tuple[ControlTotal, ...]:
        return tuple(total for total, _ in self._checks())

    @property
    def faults(self) -> tuple[str, ...]:
        """Why the snapshot is out of balance; nothing if it balances."""
        faults = [
            fault for total, fault in self._checks() if total.state is TotalState.OUT_OF_BALANCE
        ]
        faults += [
            f"{name} cannot be summed: it holds text that is not a plain number"
            for _, name, _ in self.declared_sums
            if name not in self.stored.sums
        ]
        if self.max_rejects is not None and self.rejected > self.max_rejects:
            faults.insert(0, f"{self.rejected:,} rejected, over the limit of {self.max_rejects:,}")
        if self.unreadable:
            faults.insert(0, "a damaged record hides the rest of the file")
        return tuple(faults)

    def _checks(self) -> Iterator[tuple[ControlTotal, str]]:
        """Each total, and what to say if it disagrees."""
        stored, written, read = self.stored, self.written, self.read
        for by, count in self.declared_rows:
            yield (
                ControlTotal("read", read, LANDING, None, count, by),
                f"{read:,} records were read, and the {by} declared {count:,}",
            )
        if not self.declared_rows:
            yield ControlTotal("read", read, LANDING), ""
        yield (
            ControlTotal("landed", stored.rows, CHECK, None, written.rows, LANDING),
            f"{written.rows:,} rows were written, and {stored.rows:,} are stored",
        )
        yield ControlTotal("rejected", self.rejected, CHECK), ""
        yield (
            ControlTotal(
                "landed_plus_rejected", stored.rows + self.rejected, CHECK, None, read, LANDING
            ),
            f"{read:,} were read, but {stored.rows:,} landed and {self.rejected:,} were rejected",
        )
        if self.empty_rows:
            yield ControlTotal("empty_rows", self.empty_rows, LANDING), ""
        yield (
            ControlTotal("checksum", stored.checksum, CHECK, None, written.checksum, LANDING),
            "the stored rows do not have the checksum of the rows that were read",
        )
        yield from self._sum_checks()

    def _sum_checks(self) -> Iterator[tuple[ControlTotal, str]]:
        for name, value in self.stored.sums.items():
            figures = [(by, figure) for by, column, figure in self.declared_sums if column == name]
            for by, figure in figures:
                yield (
                    ControlTotal("sum", value, CHECK, name, figure, by),
                    f"{name} sums to {plain_digits(value)}, "
                    f"and the {by} declared {plain_digits(figure)}",
                )
            if not figures:
                yield ControlTotal("sum", value, CHECK, name), ""


def measure_parquet(stream: BinaryIO, schema: Schema, also_sum: Collection[str] = ()) -> Totals:
    file = pq.ParquetFile(stream)
    batches = file.iter_batches(_batch_rows(file), columns=schema.names, use_threads=False)
    return measure_rows(batches, schema, also_sum)


def measure_rows(
    batches: Iterable[pa.RecordBatch], schema: Schema, also_sum: Collection[str]
) -> Totals:
    """The count and checksum, and the sums of exact numbers and of the columns `also_sum`.

    A text column that holds anything but numbers has the sum NaN.
    """
    exact = [c.name for c in schema.columns if c.type.is_integer or c.type.is_decimal]
    summed = list(dict.fromkeys((*exact, *also_sum)))
    expected = arrow_schema(schema)
    totals = Totals(sums=dict.fromkeys(summed, Decimal(0)))
    for stored in batches:
        rows = stored.select(schema.names)
        if rows.schema.types != expected.types:
            raise DataError("the Parquet columns do not have the schema's types")
        totals += Totals(rows.num_rows, checksum(rows), {name: _sum(rows[name]) for name in summed})
    return totals


def count_parquet(stream: BinaryIO) -> int:
    return int(pq.ParquetFile(stream).metadata.num_rows)


def _batch_rows(file: pq.ParquetFile) -> int:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    widest = max((group.total_byte_size // (group.num_rows or 1) for group in groups), default=0)
    return int(max(1, min(_MOST_BATCH_ROWS, BATCH_BYTES // (widest or 1))))


def _sum(values: pa.Array) -> Decimal:
    """Arrow's own sums wrap round without an error."""
    if pa.types.is_string(values.type):
        texts = [text for text in values.to_pylist() if text and text.strip(" ")]
        numbers = (Decimal(text if _PLAIN_NUMBER.fullmatch(text) else "NaN") for text in texts)
        return reduce(EXACT.add, numbers, Decimal(0))
    if pa.types.is_floating(values.type):
        # The shortest digits that give each float are what its source wrote.
        if not pc.all(pc.is_finite(values), min_count=0).as_py():
            return Decimal("NaN")
        floats = values.drop_null().to_pylist()
        return reduce(EXACT.add, (Decimal(repr(number)) for number in floats), Decimal(0))
    if fits_a_word(values.type):
        scale = values.type.scale if pa.types.is_decimal(values.type) else 0
        return EXACT.scaleb(Decimal(exact_sum(words(values))), -scale)
    total: Decimal = pc.sum(values.cast(pa.decimal256(76, values.type.scale)), min_count=0).as_py()
    return total
