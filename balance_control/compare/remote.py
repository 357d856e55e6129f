"""Sides that are totalled and filtered where they live: in a source database, or the warehouse.

The warehouse also finds the differing rows of two of its own sides. Only those rows are fetched,
to be paired and explained like any others.
"""

from __future__ import annotations

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from decimal import MAX_PREC, Context, Decimal
from functools import partial
from typing import Any

import pyarrow as pa

from balance_control.compare.columns import Family, SideColumn, text_file_column
from balance_control.compare.pairs import Pair, Which
from balance_control.compare.plan import ComparisonPlan, RowFilter
from balance_control.compare.results import Figure, Values
from balance_control.compare.scratch import Scratch, without_exponent
from balance_control.compare.sides import Batches, DatabaseRows, Side, WarehouseRows
from balance_control.compare.staging import stage
from balance_control.compare.totals import MOST_GROUPS, Measure, Statistic
from lz_core.errors import LzError
from lz_core.names import identifier, string_literal
from lz_core.types import NUMERIC_MAX_SCALE, NUMERIC_MAX_WHOLE_DIGITS

# Teradata limits the size of a request's expressions, and the columns of its result.
FIGURES_IN_A_QUERY = 200
_DATE_WEIGHTS = {"YEAR": 372, "MONTH": 31, "DAY": 1}
_TIME_WEIGHTS = {"HOUR": 60, "MINUTE": 1}

Filters = Sequence[tuple[RowFilter, str]]  # each with its value as canonical text
ORDERED = (Family.EXACT, Family.DATE, Family.DATETIME)
SUM_DIGITS = 38
LOW_DIGITS = 18


class RemoteSide(ABC):
    def __init__(self, side: Side, which: Which, filters: Filters) -> None:
        self.side, self.which = side, which
        own = [(each, value) for each, value in filters if which in each.sides]
        self._conditions = [self._condition(*each) for each in own if self._can_filter(*each)]
        self.applies_every_filter = len(self._conditions) == len(own)

    @abstractmethod
    def can_read(self, pair: Pair) -> bool:
        """Whether `value` is what this machine would compare. Other columns are only counted."""

    @abstractmethod
    def can_match(self, pair: Pair) -> bool:
        """Whether it also groups and orders those values as this machine would."""

    @abstractmethod
    def value(self, pair: Pair) -> str: ...

    @abstractmethod
    def literal(self, pair: Pair, text: str) -> str: ...

    @abstractmethod
    def batches(self, *conditions: str) -> Iterable[pa.RecordBatch]:
        """The rows that pass the conditions, and those filters that it can apply."""

    @abstractmethod
    def _figure(self, measure: Measure) -> str: ...

    @abstractmethod
    def _condition(self, row_filter: RowFilter, value: str) -> str: ...

    @abstractmethod
    def _select(self, outputs: list[str], groups: int, where: str) -> Sequence[Sequence[Any]]:
        """Aggregates, grouped by the first `groups` outputs."""

    def aggregate(
        self, measures: Sequence[Measure], labels: Sequence[str] = (), *conditions: str
    ) -> dict[Values, tuple[Figure, ...]]:
        figures: dict[Values, tuple[Figure, ...]] = {}
        for start in range(0, len(measures), FIGURES_IN_A_QUERY):
            some = measures[start : start + FIGURES_IN_A_QUERY]
            outputs = [*labels, *map(self._figure, some)]
            for row in self._select(outputs, len(labels), self.where(*conditions)):
                group = tuple(map(_text, row[: len(labels)]))
                found = map(_figure, some, row[len(labels) :])
                figures[group] = (*figures.get(group, ()), *found)
        return figures

    def where(self, *conditions: str) -> str:
        return " AND ".join(f"({each})" for each in (*self._conditions, *conditions))

    def _can_filter(self, row_filter: RowFilter, value: str) -> bool:
        return self.can_match(row_filter.pair)


def weighted_fields(value: str, family: Family) -> str:
    """A number that changes with a date or time, in SQL that every engine shares."""
    weights = {Family.DATE: _DATE_WEIGHTS, Family.TIME: _TIME_WEIGHTS}
    fields = weights.get(family, _DATE_WEIGHTS | _TIME_WEIGHTS)
    return " + ".join(f"EXTRACT({name} FROM {value}) * {n}" for name, n in fields.items())


def _figure(measure: Measure, value: Any) -> Figure:
    if measure.pair and isinstance(value, Decimal) and not value.is_finite():
        raise LzError(f"{measure.pair.name} holds {value}, which no exact number of BigQuery's can")
    if measure.statistic in (Statistic.MIN, Statistic.MAX):
        return _text(value)
    if measure.statistic is not Statistic.SUM:
        is_count = measure.statistic in (Statistic.ROWS, Statistic.COUNT)
        return None if value is None and not is_count else int(value or 0)
    if isinstance(value, str):  # in two parts
        return Context(prec=MAX_PREC).add(*map(Decimal, value.split()))
    return None if value is None else Decimal(value)


def _text(value: object) -> str | None:
    """One spelling for each value, as the canonical text has it."""
    match value:
        case None | str():
            return value
        case bool():
            return str(value).lower()
        case int() | Decimal():
            return without_exponent(str(value))
        case float():
            return str(value + 0.0)
        case bytes():
            return value.hex().upper()
        case dt.datetime() if value.utcoffset():
            return _text(value.astimezone(dt.UTC))
        case dt.datetime() | dt.time():
            text = str(value.replace(tzinfo=None))
            return text.rstrip("0") if value.microsecond else text
    return str(value)


class DatabaseSide(RemoteSide):
    """A table or query of a source database, in standard SQL that needs no function installed.

    Text is never hashed, joined up, matched or ordered there: its character set, padding and
    letter case follow the database's rules, not those of the comparison.
    """

    def __init__(self, side: Side, source: DatabaseRows, which: Which, filters: Filters) -> None:
        self._source = source
        super().__init__(side, which, filters)

    def can_read(self, pair: Pair) -> bool:
        is_plain = pair.positions[self.which] not in self._source.opaque
        return is_plain and pair.columns[self.which].family is pair.family

    def can_match(self, pair: Pair) -> bool:
        return self.can_read(pair) and pair.family in ORDERED

    def value(self, pair: Pair) -> str:
        column = self._source.values[pair.positions[self.which]]
        return f"TRIM(TRAILING ' ' FROM {column})" if pair.ignores_padding(self.which) else column

    def literal(self, pair: Pair, text: str) -> str:
        """Canonical text of these families holds no quote."""
        if pair.family is Family.EXACT:
            return f"{Decimal(text):f}"
        return f"{'TIMESTAMP' if ' ' in text else 'DATE'} '{text}'"

    def batches(self, *conditions: str) -> Iterable[pa.RecordBatch]:
        return self._source.batches(self.where(*conditions))

    def _select(self, outputs: list[str], groups: int, where: str) -> Sequence[Sequence[Any]]:
        return self._source.aggregates(outputs, groups, where)

    def _can_filter(self, row_filter: RowFilter, value: str) -> bool:
        is_clock_for_a_date = row_filter.pair.family is Family.DATE and " " in value
        return self.can_match(row_filter.pair) and not is_clock_for_a_date

    def _condition(self, row_filter: RowFilter, value: str) -> str:
        pair, operator = row_filter.pair, row_filter.condition.operator
        own, wanted = self.value(pair), self.literal(pair, value)
        if operator == "!=":
            return f"{own} <> {wanted} OR {own} IS NULL"
        return f"{own} {operator} {wanted}"

    def _figure(self, measure: Measure) -> str:
        """Teradata counts and sums in 32 bits, unless it is told to use more."""
        pair = measure.pair
        if pair is None:
            return "CAST(COUNT(*) AS BIGINT)"
        value = self.value(pair)
        match measure.statistic:
            case Statistic.COUNT:  # COUNT takes no large object
                column = self._source.values[pair.positions[self.which]]
                return _whole_sum(f"CASE WHEN {column} IS NULL THEN 0 ELSE 1 END")
            case Statistic.SUM:
                scale = pair.columns[self.which].digits[1]
                return f"SUM(CAST({value} AS DECIMAL({SUM_DIGITS}, {scale})))"
            case Statistic.LENGTH:
                return _whole_sum(f"CHARACTER_LENGTH({value})")
            case Statistic.FIELDS:
                return _whole_sum(weighted_fields(value, pair.family))
        return f"{measure.statistic.upper()}({value})"


def _whole_sum(value: str) -> str:
    return f"SUM(CAST({value} AS BIGINT))"


class WarehouseSide(RemoteSide):
    """A table or query of the warehouse, which its SQL calls `side`."""

    def __init__(self, side: Side, source: WarehouseRows, which: Which, filters: Filters) -> None:
        self.warehouse, self._relation = source.warehouse, source.relation
        super().__init__(side, which, filters)

    def can_read(self, pair: Pair) -> bool:
        column = pair.columns[self.which]
        is_plain = column.family is not Family.OTHER and column.type_name != "JSON"
        return is_plain and column.family is pair.family

    def can_match(self, pair: Pair) -> bool:
        return self.can_read(pair)

    def value(self, pair: Pair) -> str:
        column = self._column(pair)
        if pair.family is Family.TEXT:
            # Bytes have no collation, which in a case-blind column would hide letter case.
            column = f"CAST(CAST({column} AS BYTES) AS STRING)"
        return f"RTRIM({column}, ' ')" if pair.ignores_padding(self.which) else column

    def literal(self, pair: Pair, text: str) -> str:
        quoted = string_literal(text)
        match pair.family:
            case Family.TEXT:
                return quoted
            case Family.BYTES:
                return f"FROM_HEX({quoted})"
            case Family.DATE:
                return f"{'DATETIME' if ' ' in text else 'DATE'} {quoted}"
            case Family.EXACT:
                whole, _, fraction = text.lstrip("-").partition(".")
                if not fraction and len(whole) <= LOW_DIGITS:
                    return text  # an INT64 lets BigQuery skip an integer column's partitions
                fits = len(whole) <= NUMERIC_MAX_WHOLE_DIGITS and len(fraction) <= NUMERIC_MAX_SCALE
                return f"{'NUMERIC' if fits else 'BIGNUMERIC'} '{Decimal(text):f}'"
        return f"CAST({quoted} AS {pair.columns[self.which].type_name})"

    def batches(self, *conditions: str) -> Iterator[pa.RecordBatch]:
        names = ", ".join(map(_selected, self.side.columns))
        yield from self.stream(f"SELECT {names} {self.source(self.where(*conditions))}")

    def stream(self, query: str) -> Iterator[pa.RecordBatch]:
        with self.warehouse.session() as session:
            yield from session.stream(query)

    def source(self, where: str) -> str:
        return f"FROM {self._relation} AS side" + (f" WHERE {where}" if where else "")

    def _select(self, outputs: list[str], groups: int, where: str) -> Sequence[Sequence[Any]]:
        numbers = ", ".join(str(number + 1) for number in range(groups))
        grouping = f" GROUP BY {numbers} LIMIT {MOST_GROUPS + 1}" if groups else ""
        query = f"SELECT {', '.join(outputs)} {self.source(where)}{grouping}"
        return self.warehouse.run(query)[0].rows

    def _column(self, pair: Pair) -> str:
        return f"side.{identifier(pair.columns[self.which].name)}"

    def _condition(self, row_filter: RowFilter, value: str) -> str:
        pair, operator = row_filter.pair, row_filter.condition.operator
        words = {"!=": "IS DISTINCT FROM", "=": "IS NOT DISTINCT FROM" if value == "nan" else "="}
        return f"{self.value(pair)} {words.get(operator, operator)} {self.literal(pair, value)}"

    def _figure(self, measure: Measure) -> str:
        pair = measure.pair
        if pair is None:
            return "COUNT(*)"
        value = self.value(pair)
        match measure.statistic:
            case Statistic.COUNT:
                return f"COUNTIF({self._column(pair)} IS NOT NULL)"
            case Statistic.SUM:
                return _sum(value, pair.columns[self.which])
            case Statistic.LENGTH:
                return f"SUM(LENGTH({value}))"
            case Statistic.FIELDS:
                return f"SUM({weighted_fields(value, pair.family)})"
            case Statistic.PLACES:
                return rf"MAX(LENGTH(REGEXP_EXTRACT(CAST({value} AS STRING), r'\.(\d*)')))"
            case Statistic.PADDED:
                return f"COUNTIF(ENDS_WITH({self._column(pair)}, ' '))"
        return f"{measure.statistic.upper()}({value})"


def _selected(column: SideColumn) -> str:
    """Ranges and intervals come as BigQuery's text, which is also how snapshots keep them."""
    name = identifier(column.name)
    as_text = (column.type_name or "").startswith(("RANGE", "INTERVAL"))
    return f"CAST(side.{name} AS STRING) AS {name}" if as_text else f"side.{name}"


def _sum(value: str, column: SideColumn) -> str:
    """A sum that cannot overflow. One of the widest numbers comes as its high and low digits."""
    if column.type_name == "INT64":
        return f"SUM(CAST({value} AS NUMERIC))"
    if column.digits[0] <= NUMERIC_MAX_WHOLE_DIGITS:
        return f"SUM(CAST({value} AS BIGNUMERIC))"
    high, low = (f"CAST(SUM({f}({value}, {10**LOW_DIGITS})) AS STRING)" for f in ("DIV", "MOD"))
    return f"CONCAT({high}, 'E{LOW_DIGITS} ', {low})"


def in_one_warehouse(plan: ComparisonPlan, remotes: Sequence[RemoteSide]) -> list[WarehouseSide]:
    """Both sides, if one warehouse has them and compares their columns exactly as we do."""
    sides = [
        side
        for side in remotes
        if isinstance(side, WarehouseSide)
        and side.applies_every_filter
        and all(map(side.can_match, plan.pairs))
    ]
    return sides if sides[1:] and sides[0].warehouse is sides[1].warehouse else []


def fetch_differing_rows(
    scratch: Scratch, plan: ComparisonPlan, sides: Sequence[WarehouseSide]
) -> None:
    """Create left_rows and right_rows, without the keys whose rows are the same on both sides."""
    pairs = plan.pairs
    names = [*(pair.alias for pair in pairs), "copies_left", "copies_right"]
    rows = Batches(partial(sides[0].stream, _differing_rows_query(plan, sides)))
    stage(scratch, "fetched", Side("", tuple(map(text_file_column, names)), rows))
    values = ", ".join(
        f"{_fetched_value(pair, f'c{position}')} AS {pair.alias}"
        for position, pair in enumerate(pairs)
    )
    for which in Which:
        scratch.run(
            f"CREATE VIEW {which.word}_rows AS SELECT {values} FROM "
            f"(SELECT *, unnest(range(CAST(c{len(pairs) + which} AS BIGINT))) FROM fetched)"
        )


def _differing_rows_query(plan: ComparisonPlan, sides: Sequence[WarehouseSide]) -> str:
    """The distinct rows of each key that differs, and how often each side has them."""
    aliases = ", ".join(pair.alias for pair in plan.pairs)
    selects = [
        f"SELECT {', '.join(f'{side.value(pair)} AS {pair.alias}' for pair in plan.pairs)}, "
        f"{side.which.value} AS which {side.source(side.where())}"
        for side in sides
    ]
    counted = (
        f"SELECT {aliases}, COUNTIF(which = 0) AS copies_left, "
        f"COUNTIF(which = 1) AS copies_right FROM ({' UNION ALL '.join(selects)}) "
        f"GROUP BY {aliases}"
    )
    differs = "copies_left != copies_right"
    if not plan.keys:
        return f"SELECT * FROM ({counted}) WHERE {differs}"
    # BigQuery partitions by no float.
    keys = ", ".join(
        f"CAST({key.alias} + 0 AS STRING)" if key.family is Family.FLOAT else key.alias
        for key in plan.keys
    )
    return f"SELECT * FROM ({counted}) QUALIFY LOGICAL_OR({differs}) OVER (PARTITION BY {keys})"


def _fetched_value(pair: Pair, fetched: str) -> str:
    if pair.native_type is None:  # numbers that are too wide for DuckDB
        return f"lz_number(CAST({fetched} AS VARCHAR))"
    return f"CAST({fetched} AS {pair.native_type})"
