"""A query built in layers: its groups first, then what BigQuery cannot compute beside them.

RESET WHEN needs a window over a window, and a subquery can refer only to plain group keys.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from converters.googlesql.layout import clause, subquery
from converters.sql.block import Item, QueryBlock, condition_lines
from converters.sql.googlesql import quoted
from converters.sql.sources import Output
from converters.sql.values import BIGINT, BOOLEAN, Value, integer

_ALIAS = "lz_base"


@dataclass(slots=True)
class Layers:
    """The columns and aggregates that the query uses, its reset tests, and their running counts."""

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
