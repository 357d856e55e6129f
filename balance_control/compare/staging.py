"""Staging: put a side's rows where DuckDB can scan them, and type them, losing no digit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

from balance_control.compare.columns import DUCKDB_DIGITS, Family, SideColumn
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan, plan_comparison
from balance_control.compare.scratch import Scratch, interval_text, read_parquet
from balance_control.compare.sides import Batches, ParquetFile, Side
from lz_warehouse.results import decimal_text

ROW_GROUP_BYTES = 16 << 20
NANOSECONDS_IN = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
_DATE = r"\d{4}-\d\d-\d\d"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"


def stage(scratch: Scratch, view: str, side: Side) -> None:
    """Create a view of the side's rows, whose columns are c0, c1 and so on."""
    names = [f"c{position}" for position in range(len(side.columns))]
    if isinstance(side.source, ParquetFile) and _is_read_exactly(side.source):
        rows = read_parquet(side.source.path)
    else:
        path = scratch.folder / f"{view}.parquet"
        tables = _row_groups(_batches(side), names)
        first = next(tables, None)
        rows = f"(SELECT {', '.join('NULL::VARCHAR' for _ in names)} WHERE false)"
        if first is not None:
            with pq.ParquetWriter(path, first.schema, write_statistics=False) as writer:
                writer.write_table(first)
                for table in tables:
                    writer.write_table(table)
            rows = read_parquet(path)
    scratch.run(f"CREATE VIEW {view} AS FROM {rows} AS side({', '.join(names)})")


def _is_read_exactly(source: ParquetFile) -> bool:
    with source.open() as file:
        empty = [pa.nulls(0, field.type) for field in file.schema_arrow]
    return all(_exactly_readable(array) is array for array in empty)


def _batches(side: Side) -> Iterable[pa.RecordBatch]:
    if isinstance(side.source, ParquetFile):
        return side.source.batches()
    assert isinstance(side.source, Batches), "a side with SQL of its own is fetched"
    return side.source.open()


def _row_groups(batches: Iterable[pa.RecordBatch], names: list[str]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(pa.record_batch(list(map(_exactly_readable, batch.columns)), names=names))
        size += batch.nbytes
        if size >= ROW_GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _exactly_readable(array: pa.Array) -> pa.Array:
    """The array itself, or its values in a type that DuckDB does not round."""
    kind, types = array.type, pa.types
    if types.is_dictionary(kind):
        return _exactly_readable(array.dictionary_decode())
    if types.is_timestamp(kind) and kind.unit == "ns":
        return array.cast(pa.timestamp("ns")).cast(pa.string())
    if types.is_decimal(kind):
        fits = 0 <= kind.scale <= kind.precision <= DUCKDB_DIGITS
        return array if fits else array.cast(pa.string())
    if types.is_null(kind) or kind == pa.time64("ns"):
        return array.cast(pa.string())
    if types.is_float16(kind):
        return array.cast(pa.float32())
    if types.is_duration(kind):
        counts, unit = array.cast(pa.int64()).to_pylist(), NANOSECONDS_IN[kind.unit]
        return _intervals(None if count is None else (0, 0, count * unit) for count in counts)
    if types.is_interval(kind):
        return _intervals(array.to_pylist())
    if types.is_nested(kind):
        return pa.array(map(_nested_text, array.to_pylist()), pa.string())
    return array


def _intervals(values: Iterable[tuple[int, int, int] | None]) -> pa.Array:
    return pa.array([value and interval_text(*value) for value in values], pa.string())


def _nested_text(value: object) -> str | None:
    return None if value is None else _member_text(value)


def _member_text(value: object) -> str:
    match value:
        case None:
            return "NULL"
        case dict():
            fields = (f"{name!r}: {_member_text(each)}" for name, each in value.items())
            return "{" + ", ".join(fields) + "}"
        case list() | tuple():
            return "[" + ", ".join(map(_member_text, value)) + "]"
        case Decimal():
            return decimal_text(value)
        case str() | bytes():
            return repr(value)
    return str(value)


def with_plain_text_typed(scratch: Scratch, plan: ComparisonPlan) -> ComparisonPlan:
    """The plan with the text columns typed whose every value a cast reads exactly.

    It gives the same results, several times faster.
    """
    candidates = [(pair, typed) for pair in plan.pairs if (typed := _typed_column(pair))]
    probed = [_probe_side(scratch, candidates, which) for which in Which]
    columns = [list(side.columns) for side in plan.sides]
    for pair, typed in candidates:
        found = {which: probed[which][pair] for which in Which if pair in probed[which]}
        if all(is_plain for is_plain, _ in found.values()):
            for which, (_, written_places) in found.items():
                own = pair.columns[which]
                columns[which][pair.positions[which]] = replace(
                    typed,
                    name=own.name,
                    places=own.places if own.declared else written_places,
                    from_text_file=False,
                    is_audit=own.is_audit,
                    is_sensitive=own.is_sensitive,
                )
    left, right = (replace(plan.sides[which], columns=tuple(columns[which])) for which in Which)
    return plan_comparison(left, right, plan.options)


def _typed_column(pair: Pair) -> SideColumn | None:
    """The one type of a pair in which a file's text is read, if DuckDB holds it as it is."""
    typed = [column for column in pair.columns if column.family is not Family.TEXT]
    has_string = any(c.family is Family.TEXT and not c.from_text_file for c in pair.columns)
    if has_string or len({(column.family, column.digits) for column in typed}) != 1:
        return None
    column = typed[0]
    is_held = sum(column.digits) <= DUCKDB_DIGITS and not any(c.has_nanoseconds for c in typed)
    has_plain_form = column.family in (Family.EXACT, Family.DATE, Family.DATETIME)
    return column if is_held and has_plain_form else None


def _probe_side(
    scratch: Scratch, candidates: list[tuple[Pair, SideColumn]], which: Which
) -> dict[Pair, tuple[bool, int | None]]:
    probes = {p: _probe(p.raw(which), typed) for p, typed in candidates if p.reads_text(which)}
    if not probes:
        return {}
    found = scratch.row(f"SELECT {', '.join(probes.values())} FROM {which.word}_staged")
    return dict(zip(probes, found, strict=True))


def _probe(raw: str, typed: SideColumn) -> str:
    """An aggregate: whether all values are plain, and the most decimal places written."""
    places = "NULL"
    if typed.family is Family.EXACT:
        whole, scale = typed.digits
        whole = whole - 1 if typed.type_name == "INT64" else whole  # not all of 19 digits fit
        fraction = rf"(\.\d{{0,{scale}}})?" if scale else ""
        test = rf"regexp_full_match({raw}, ' *-?0?\d{{0,{whole}}}{fraction} *')"
        test += f" AND TRY_CAST({raw} AS DOUBLE) IS NOT NULL"
        places = f"coalesce(max(length(rtrim(split_part({raw}, '.', 2)))), 0)" if scale else "0"
    else:
        pattern = _DATE if typed.family is Family.DATE else f"{_DATE}([ T]{_CLOCK})?"
        test = f"regexp_full_match({raw}, '{pattern}') AND TRY_CAST({raw} AS TIMESTAMP) IS NOT NULL"
    return f"row(bool_and({raw} IS NULL OR ({test})), {places})"
