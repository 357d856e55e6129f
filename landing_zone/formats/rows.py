"""Sort typed columns into the rows that land and the records that are rejected."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from itertools import islice
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from landing_zone.formats.blocks import Integers
from landing_zone.formats.casts import Cast
from landing_zone.formats.records import Records, Reject
from lz_core.arrow_types import arrow_schema
from lz_core.layouts import RecordLayout
from lz_core.schema import Schema

T = TypeVar("T")
Fault = tuple[str | None, str]  # the column, if one is at fault, and the reason
Rejecter = Callable[[int, Fault], Reject]  # given the record's number

BATCH_CELLS = 200_000
SPACING_ADVICE = "--skip-empty-rows passes over rows that are only spacing"


def sorted_out(
    schema: Schema,
    casts: Iterable[Cast],
    numbers: Integers,
    reject: Rejecter,
    known_faults: Mapping[int, Fault] | None = None,
    empty_rows: int = 0,
    may_be_spacing: bool = False,
) -> Records:
    """`numbers` are the rows' record numbers, by which faults are known and rejects are made."""
    faults, columns, casts = dict(known_faults or {}), [], list(casts)
    for column, (values, reasons) in zip(schema.columns, casts, strict=True):
        if not column.nullable and values.null_count:
            empty = _empty_rows(casts) if may_be_spacing else set()
            for row in pc.indices_nonzero(values.is_null()).to_pylist():
                advice = f"; {SPACING_ADVICE}" if row in empty else ""
                reasons.setdefault(row, f"the value is missing, and the column is NOT NULL{advice}")
        for row, reason in reasons.items():
            faults.setdefault(int(numbers[row]), (column.name, reason))
        columns.append(values)
    rows = pa.RecordBatch.from_arrays(columns, schema=arrow_schema(schema))
    if faults:
        good = ~np.isin(numbers, list(faults))
        rows, numbers = rows.filter(pa.array(good)), numbers[good]
    rejects = tuple(reject(number, faults[number]) for number in sorted(faults))
    return Records(rows, pa.array(numbers, pa.int64()), rejects, empty_rows)


def _empty_rows(casts: Iterable[Cast]) -> set[int]:
    empty = reduce(pc.and_, (values.is_null() for values, _ in casts))
    return set(pc.indices_nonzero(empty).to_pylist())


def wanted_span(layout: RecordLayout, first: int, count: int) -> range:
    """The numbers that the layout asks for, of `count` records that start at `first`."""
    stop = first + count
    if layout.last_record is not None:
        stop = min(stop, layout.last_record + 1)
    return range(max(first, layout.first_record), stop)


def numbered_batches(records: Iterable[T], layout: RecordLayout) -> Iterator[dict[int, T]]:
    """The records that the layout asks for, by their numbers."""
    wanted = islice(enumerate(records, 1), layout.first_record - 1, layout.last_record)
    size = BATCH_CELLS // len(layout.known_schema.columns) + 1
    while batch := dict(islice(wanted, size)):
        yield batch
