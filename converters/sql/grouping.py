"""The keys of a GROUP BY, and what shows each of them in the clauses after it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from converters.findings import UntranslatableError
from converters.sql.codes import SqlCode
from converters.sql.googlesql import call
from converters.sql.keys import comparison_key
from converters.sql.values import Precedence, Value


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
