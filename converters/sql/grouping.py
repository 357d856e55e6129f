"""A grouped query: its keys, and its layers for what BigQuery cannot compute beside them."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from converters.findings import UntranslatableError
from converters.googlesql.layout import clause, subquery
from converters.sql.block import Item, QueryBlock, condition_lines
from converters.sql.codes import SqlCode
from converters.sql.googlesql import call, quoted
from converters.sql.keys import comparison_key
from converters.sql.sources import Output
from converters.sql.values import BIGINT, BOOLEAN, Precedence, Value, integer

_ALIAS = "lz_base"


@dataclass(slots=True)
class Key:
    """A key of a GROUP BY. BigQuery matches only a column or a whole select item with `term`."""

    value: Value
    term: Value
    shown: Value
    position: int | None = None  # of the select item that is this key

    @property
    def is_folded(self) -> bool:
        return self.term is not self.value


@dataclass(slots=True)
class Grouping:
    has_totals: bool = False  # ROLLUP and its kin, whose totals show NULL for a key
    keys: dict[str, Key] = field(default_factory=dict)

    def add(self, value: Value, is_column: bool) -> Key:
        if value.sql not in self.keys:
            term = value if value.constant is not None else comparison_key(value)
            as_it_is = (is_column or value.constant is not None or value.is_null) and term is value
            self.keys[value.sql] = Key(value, term, value if as_it_is else self._any(value, term))
        return self.keys[value.sql]

    def shown(self, value: Value) -> Value | None:
        key = self.keys.get(value.sql)
        if key is None:
            return None
        if key.shown is key.value:
            return value
        unchanged = (value.format, value.title) == (key.shown.format, key.shown.title)
        return (
            key.shown if unchanged else replace(key.shown, format=value.format, title=value.title)
        )

    def column(self, value: Value) -> Value:
        if shown := self.shown(value):
            return shown
        name = value.sql.rpartition(".")[2]
        if value.type is None and any(name == sql.rpartition(".")[2] for sql in self.keys):
            return value  # the same column, with and without its table
        raise UngroupedError(self, name)

    def _any(self, value: Value, term: Value) -> Value:
        # MIN picks the same spelling on every run.
        sql = call("ANY_VALUE" if term is value else "MIN", value)
        if self.has_totals:
            sql = call("IF", f"{call('GROUPING', term)} = 0", sql, "NULL")
        return replace(value, sql=sql, precedence=Precedence.ATOM, padded=None, amount=None)


class UngroupedError(UntranslatableError):
    """A column that is no key, though an expression around it may be one."""

    def __init__(self, grouping: Grouping, name: str) -> None:
        message = f"the column {name} is neither in GROUP BY nor inside an aggregate"
        super().__init__(SqlCode.INVALID_QUERY, message)
        self.grouping = grouping


@dataclass(slots=True)
class Layers:
    """The columns and aggregates that the query uses, its reset tests, and their running counts.

    RESET WHEN needs a window over a window, and a subquery can refer only to plain group keys.
    """

    lifted: dict[str, Output] = field(default_factory=dict)
    tests: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)

    def lift(self, value: Value) -> Value:
        if value.sql not in self.lifted:
            name = value.sql.rpartition(".")[2]
            taken = any(output.name.lower() == name.lower() for output in self.lifted.values())
            usable = name.isidentifier() and not taken
            self.lifted[value.sql] = Output(name if usable else f"lz_{len(self.lifted) + 1}", value)
        return replace(self.lifted[value.sql], value=value).reference(f"{_ALIAS}.").value

    def add_test(self, condition: Value) -> Value:
        name = f"lz_reset_{len(self.tests) + 1}"
        self.tests.append(f"{condition} AS {quoted(name)}")
        return Value(name, BOOLEAN)

    def add_count(self, count: str) -> Value:
        name = f"lz_run_{len(self.counts) + 1}"
        self.counts.append(f"{count} AS {quoted(name)}")
        return Value(name, BIGINT)

    def stack(self, block: QueryBlock) -> None:
        """Move the block's rows and groups to the bottom layer."""
        items = [Item(output) for output in self.lifted.values() or [Output("one", integer(1))]]
        sql = QueryBlock(items, block.tables, block.where, block.group, computed=True).sql()
        kept = block.having
        for added in filter(None, (self.tests, self.counts)):
            lines = [clause("SELECT", ["*", *added]), f"FROM {subquery(sql)} AS {_ALIAS}"]
            sql, kept = "\n".join([*lines, *condition_lines("WHERE", kept)]), []
        block.tables = [f"{subquery(sql)} AS {_ALIAS}"]
        block.where, block.group, block.having, block.as_star = kept, [], [], False
