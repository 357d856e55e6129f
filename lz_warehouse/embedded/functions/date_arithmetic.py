"""Intervals, and adding to and subtracting dates and times."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from lz_warehouse.embedded.functions.dates import (
    CLOCK_PARTS,
    WEEK_STARTS,
    checked_part,
    in_range,
    own_kind_first,
    parts_of,
    start_of,
)
from lz_warehouse.embedded.functions.signatures import Functions, Python
from lz_warehouse.embedded.scalars import intervals
from lz_warehouse.embedded.scalars.intervals import DAY, DAYS, MICROSECONDS, MONTHS
from lz_warehouse.embedded.types import DATE, DATETIME, INT64, INTERVAL, TIME_KINDS, Kind, array_of
from lz_warehouse.embedded.values.python_calls import INTERVAL_MONTHS
from lz_warehouse.embedded.values.value import Value, fill, guarded, integer, let
from lz_warehouse.interface import QueryError

FUNCTIONS = Functions()
define, builds = FUNCTIONS.define, FUNCTIONS.builds

_FIXED_LENGTHS = {**MICROSECONDS, "DAY": DAY}


@builds("INTERVAL", "INT64, DATE_PART")
def _interval(amount: Value, part: Value) -> Value:
    name = checked_part(part, (*MICROSECONDS, *DAYS, *MONTHS), Kind.INTERVAL)
    if name in MICROSECONDS:
        sql = f"to_microseconds({amount} * {MICROSECONDS[name]})"
    else:
        unit, size = ("days", DAYS[name]) if name in DAYS else ("months", MONTHS[name])
        sql = f"to_{unit}(CAST({amount} * {size} AS INTEGER))"
    return Value(sql, INTERVAL, operator=name, operands=(amount,))


def _parse(text: str, first: str, last: str | None = None) -> object:
    return intervals.parse_fields(text, first, last or first)


define("INTERVAL", "STRING, DATE_PART, DATE_PART? -> INTERVAL", Python(_parse))
define(
    "MAKE_INTERVAL",
    f"{'INT64, ' * 6} -> INTERVAL",
    "(to_months(CAST({0} * 12 + {1} AS INTEGER)) + to_days(CAST({2} AS INTEGER))"
    " + to_microseconds((({3} * 60 + {4}) * 60 + {5}) * 1000000))",
)
FUNCTIONS["MAKE_INTERVAL"].keywords = dict.fromkeys(
    ("year", "month", "day", "hour", "minute", "second"), integer(0)
)
define("JUSTIFY_DAYS", "INTERVAL -> INTERVAL", Python(intervals.justify_days))
define("JUSTIFY_HOURS", "INTERVAL -> INTERVAL", Python(intervals.justify_hours))
define("JUSTIFY_INTERVAL", "INTERVAL -> INTERVAL", Python(intervals.justify_interval))
define("UNARY -", "INTERVAL -> INTERVAL", "(- {0})")
define("*", "INTERVAL, INT64 -> INTERVAL | INT64, INTERVAL -> INTERVAL", "({0} * {1})")
define("/", "INTERVAL, INT64 -> INTERVAL", Python(intervals.divide))
define("-", "DATE, DATE -> INTERVAL", "to_days(CAST({0} - {1} AS INTEGER))")
define("-", "DATETIME, DATETIME -> INTERVAL", "({0} - {1})")
define(
    "-",
    "TIMESTAMP, TIMESTAMP -> INTERVAL | TIME, TIME -> INTERVAL",
    "to_microseconds(epoch_us({0}) - epoch_us({1}))",
)


def _days_later(symbol: str, day: Value, days: Value) -> Value:
    return in_range(f"{day} {symbol} CAST({days} AS INTEGER)", DATE, "Adding days")


def _moved(symbol: str, start: Value, interval: Value) -> Value:
    def build(x: Value, by: Value) -> Value:
        moved = in_range(f"{x} {symbol} {by}", x.type, "Adding an interval")
        if x.kind is not Kind.TIMESTAMP:
            return moved
        has_months = f"{INTERVAL_MONTHS.format(by)} != 0 AND {x} IS NOT NULL"
        return guarded(moved, has_months, "TIMESTAMP +/- INTERVAL is not supported for MONTH parts")

    if start.kind is Kind.DATE:
        start = Value(f"CAST({start} AS TIMESTAMP)", DATETIME)
    return let([start, interval], build)


for _symbol in "+-":
    define(_symbol, "INTERVAL, INTERVAL -> INTERVAL", f"({{0}} {_symbol} {{1}})")
    define(_symbol, "DATE, INT64", partial(_days_later, _symbol))
    define(_symbol, own_kind_first(Kind.DATE, "{0}, INTERVAL"), partial(_moved, _symbol))
define("+", "INT64, DATE", lambda days, day: _days_later("+", day, days))
define("+", own_kind_first(Kind.DATE, "INTERVAL, {0}"), lambda by, x: _moved("+", x, by))


def _step_part(kind: Kind, interval: Value) -> str:
    """These functions take INTERVAL n PART as written, and no other value of that type."""
    if not interval.operator:
        raise QueryError("Expected INTERVAL expression of the form INTERVAL int64 date_part")
    allowed = tuple(_FIXED_LENGTHS) if kind is Kind.TIMESTAMP else parts_of(kind)
    return checked_part(replace(interval, constant=interval.operator), allowed, kind)


def _added(symbol: str, start: Value, interval: Value) -> Value:
    _step_part(start.kind, interval)
    if start.kind is Kind.TIME:
        return Value(f"({start} {symbol} {interval})", start.type)
    return in_range(f"{start} {symbol} {interval}", start.type, f"{start.kind}_ADD")


def _difference(later: Value, earlier: Value, part: Value) -> Value:
    """Between timestamps, whole units; between civil times, the boundaries crossed."""
    if later.kind is Kind.TIMESTAMP:
        size = _FIXED_LENGTHS[checked_part(part, tuple(_FIXED_LENGTHS), later.kind)]
        return Value(f"((epoch_us({later}) - epoch_us({earlier})) // {size})", INT64)
    name = checked_part(part, parts_of(later.kind), later.kind)
    a, b = (fill(_ordinal(name, later.kind), INT64, each) for each in (later, earlier))
    return Value(f"({a} - {b})", INT64)


def _ordinal(part: str, kind: Kind) -> str:
    """A template that numbers the periods of this length."""
    if part in CLOCK_PARTS:
        since_year_one = "epoch_us({0})" + " + 62135596800000000" * (kind is not Kind.TIME)
        return f"(({since_year_one}) // {MICROSECONDS[part]})"
    if part in WEEK_STARTS:
        return f"(({start_of(part)} - DATE '0001-01-01' + 7) // 7)"
    return {
        "DAY": "(CAST({0} AS DATE) - DATE '1970-01-01')",
        "MONTH": "(year({0}) * 12 + month({0}))",
        "QUARTER": "(year({0}) * 4 + quarter({0}))",
    }.get(part, f"{part}({{0}})")


for _kind in TIME_KINDS:
    define(f"{_kind}_ADD", own_kind_first(_kind, "{0}, INTERVAL"), partial(_added, "+"))
    define(f"{_kind}_SUB", own_kind_first(_kind, "{0}, INTERVAL"), partial(_added, "-"))
    define(f"{_kind}_DIFF", own_kind_first(_kind, "{0}, {0}, DATE_PART"), _difference)


@builds("GENERATE_DATE_ARRAY", "DATE, DATE, INTERVAL?")
@builds("GENERATE_TIMESTAMP_ARRAY", "TIMESTAMP, TIMESTAMP, INTERVAL")
def _series(first: Value, last: Value, step: Value | None = None) -> Value:
    if step:
        _step_part(first.kind, step)
    type_ = array_of(first.type)

    def build(start: Value, end: Value, by: Value) -> Value:
        series = Value(f"CAST(generate_series({start}, {end}, {by}) AS {type_.physical})", type_)
        return guarded(series, f"{by} = INTERVAL 0 DAY", "Sequence step cannot be 0.")

    return let([first, last, step or Value("INTERVAL 1 DAY", INTERVAL)], build)
