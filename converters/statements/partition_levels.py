"""The levels of a table's PARTITION BY, read from Teradata's text and written back."""

from __future__ import annotations

from dataclasses import dataclass, replace

from converters.catalog import Table
from converters.statements.parser import StatementParser
from lz_core.schema import Column

Span = tuple[str, str]
"""The first and last value of some ranges, as written. `*` is no limit."""

_CATCH_ALLS = ("NO RANGE", "NO CASE", "UNKNOWN")
_RANGE_ENDS = (",", "AND", "EACH", "ADD", "DROP", "WITH")


@dataclass(frozen=True, slots=True)
class Level:
    """One level, in Teradata's SQL: a RANGE_N with `spans`, or a CASE_N with `conditions`."""

    written: str = ""
    column: Column | None = None  # the one that it divides
    expression: str = ""
    spans: tuple[Span, ...] = ()
    step: str = ""
    conditions: tuple[str, ...] = ()
    takes_others: bool = False  # NO RANGE or NO CASE
    takes_null: bool = False  # UNKNOWN

    @property
    def bounds(self) -> list[str]:
        return [bound for span in self.spans for bound in span]

    def rewritten(self) -> Level:
        each = f" EACH {self.step}" * bool(self.step)
        parts = [f"{low} AND {high}{each * ('*' not in (low, high))}" for low, high in self.spans]
        parts += ["NO RANGE"] * self.takes_others + ["UNKNOWN"] * self.takes_null
        return replace(self, written=f"RANGE_N({self.expression} BETWEEN {', '.join(parts)})")


def levels(table: Table) -> list[Level]:
    parser = StatementParser(table.partitioning or "")
    parser.accept("(")
    found = []
    while not parser.at_end and not parser.at(")"):
        start = parser.position
        written = parser.skip_to(",", "ADD")
        parser.rewind(start)
        found.append(replace(_level(parser, table, written), written=written))
        parser.rewind(start)
        parser.skip_to(",")
        parser.accept_any((",", ";"))
    return found


def read_ranges(parser: StatementParser, level: Level) -> Level:
    """Add the ranges after BETWEEN. One without an end reaches to the start of the next."""
    low = None
    while True:
        if parser.at_phrase(*_CATCH_ALLS):
            level = _with_catch_all(parser, level)
        else:
            bound = parser.skip_to(*_RANGE_ENDS)
            low = low or bound
            high = parser.skip_to(*_RANGE_ENDS) if parser.accept("AND") else None
            if high or (bound == "*" and not parser.at(",")):
                level, low = replace(level, spans=(*level.spans, (low, high or "*"))), None
            if parser.accept("EACH"):
                level = replace(level, step=parser.skip_to(*_RANGE_ENDS))
        if parser.peek() in ("ADD", "DROP", ",") or not parser.accept(","):
            return level


def _level(parser: StatementParser, table: Table, written: str) -> Level:
    if parser.accept("RANGE_N", "("):
        return _range_level(parser, table)
    if not parser.accept("CASE_N", "("):
        return Level(column=table.schema.find(written.strip('"')))
    level = Level()
    while True:
        if parser.at_phrase(*_CATCH_ALLS):
            level = _with_catch_all(parser, level)
        else:
            level = replace(level, conditions=(*level.conditions, parser.skip_to(",")))
        if not parser.accept(","):
            return level


def _range_level(parser: StatementParser, table: Table) -> Level:
    start = parser.position
    while parser.accept_any(("CAST", "(")):
        pass
    column = table.schema.find(parser.name()) if parser.at_name else None
    parser.rewind(start)
    level = Level(column=column, expression=parser.skip_to("BETWEEN"))
    if not parser.accept("BETWEEN"):
        return Level()
    level = read_ranges(parser, level)
    is_open = level.spans == (("*", "*"),)
    return replace(level, takes_others=True, takes_null=True) if is_open else level


def _with_catch_all(parser: StatementParser, level: Level) -> Level:
    words = parser.skip_to(*_RANGE_ENDS).upper()
    return replace(
        level,
        takes_others=level.takes_others or words.startswith("NO"),
        takes_null=level.takes_null or words.endswith("UNKNOWN"),
    )
