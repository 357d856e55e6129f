"""A SELECT's items, with * expanded; its GROUP BY keys; and the rule that joins the two."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

from sqlglot import exp

from lz_warehouse.embedded.syntax.expressions import literal_value
from lz_warehouse.embedded.syntax.nodes import Call, Construction, Expansion, Path
from lz_warehouse.embedded.translation.expressions import implicit_name
from lz_warehouse.embedded.translation.scope import (
    GENERATED_NAME,
    Column,
    RangeVariable,
    Scope,
    Stages,
    fields_of,
)
from lz_warehouse.embedded.types import Kind
from lz_warehouse.embedded.values.value import Value
from lz_warehouse.interface import QueryError

_SETS = ("ROLLUP", "CUBE", "GROUPING SETS")


@dataclass(frozen=True, slots=True, eq=False)
class Item:
    name: str | None
    source: exp.Expr | Value

    def value(self, scope: Scope) -> Value:
        if isinstance(self.source, exp.Expr):
            return scope.whole_value(self.source)
        return scope.as_key(self.source)


def select_items(select: exp.Expr, scope: Scope) -> list[Item]:
    items = []
    for node in select.expressions:
        if isinstance(node, Expansion):
            items += _expanded(node, scope)
        else:
            items.append(Item(implicit_name(node), node.unalias()))
    return items


def _expanded(star: Expansion, scope: Scope) -> list[Item]:
    columns = _star_columns(star.this, scope)
    without = {name.lower() for name in star.args["without"]}
    replaced = {node.args["alias"].lower(): node.this for node in star.args["replacements"]}
    known = {(column.name or "").lower() for column in columns}
    if missing := sorted({*without, *replaced} - known):
        raise QueryError(f"Column {missing[0]} in SELECT * EXCEPT or REPLACE list does not exist")
    items = [
        Item(column.name, replaced.get((column.name or "").lower(), column.value))
        for column in columns
        if (column.name or "").lower() not in without
    ]
    if not items:
        raise QueryError("SELECT * must have a FROM clause, and expand to at least one column")
    return items


def _star_columns(node: exp.Expr | None, scope: Scope) -> tuple[Column, ...]:
    if node is None:
        return scope.columns
    if isinstance(node, Path) and len(node.args["names"]) == 1:
        found = scope.lookup(node.args["names"][0])
        if isinstance(found, RangeVariable) and found.value is None:
            return found.columns
    value = scope.value(node)
    if value.kind is not Kind.STRUCT:
        raise QueryError(f"Dot-star is not supported for type {value.type}")
    return fields_of(value)


class Grouping:
    def __init__(self, group: exp.Expr | None, items: list[Item], scope: Scope) -> None:
        self._items = items
        self._scope = scope.within("GROUP BY")
        self.keys: dict[str, str] = {}  # the name of each key, by its SQL
        self.item_values: dict[Item, Value] = {}  # of the select items that are keys
        elements = [] if group is None else self._elements(group)
        self.clause = f" GROUP BY {', '.join(elements)}" if elements else ""
        scope.stages.keys.update(self.keys)

    def _elements(self, group: exp.Expr) -> list[str]:
        if group.args.get("all"):
            return [self._key(item) for item in self._items if self._is_plain(item)]
        return [self._element(node, nested=False) for node in group.expressions]

    def _is_plain(self, item: Item) -> bool:
        stages = Stages(named_windows=self._scope.stages.named_windows)
        value = item.value(replace(self._scope.within("SELECT", True, True), stages=stages))
        names = set(GENERATED_NAME.findall(value.sql))
        computed = {*stages.aggregates.values(), *stages.windows.values()}
        return names.isdisjoint(computed) and bool(names & own_names(self._scope).keys())

    def _element(self, node: exp.Expr, nested: bool) -> str:
        is_set = isinstance(node, Call) and node.this in _SETS
        if is_set or (nested and isinstance(node, Construction) and node.args.get("anonymous")):
            listed = ", ".join(self._element(each, nested=True) for each in node.expressions)
            return f"{node.this if is_set and listed else ''} ({listed})"
        return self._key(self._item(node) or Item(None, node))

    def _item(self, node: exp.Expr) -> Item | None:
        """The select item that a key names by position or alias."""
        position = literal_value(node)
        if type(position) is int:
            if not 1 <= position <= len(self._items):
                raise QueryError(f"GROUP BY is out of SELECT column number range: {position}")
            return self._items[position - 1]
        if position is not None:
            raise QueryError("Cannot GROUP BY literal values")
        if not isinstance(node, Path) or len(node.args["names"]) > 1:
            return None
        name = node.args["names"][0]
        named = [item for item in self._items if (item.name or "").lower() == name.lower()]
        if len(named) > 1 and len({item.value(self._scope).sql for item in named}) > 1:
            raise QueryError(f"Name {name} in GROUP BY clause is ambiguous")
        return named[0] if named else None

    def _key(self, item: Item) -> str:
        if item in self.item_values:
            return self.item_values[item].sql
        value = item.value(self._scope)
        if not value.type.is_groupable:
            raise QueryError(f"Grouping by expressions of type {value.type} is not allowed")
        if value.sql not in self.keys:
            is_column = value.sql in own_names(self._scope)
            self.keys[value.sql] = value.sql if is_column else self._scope.context.new_name()
        self.item_values[item] = Value(self.keys[value.sql], value.type)
        return self.keys[value.sql]


def own_names(scope: Scope) -> dict[str, str | None]:
    """The columns of this scope's own FROM clause, by their generated names."""
    columns = [*scope.columns, *(column for each in scope.ranges for column in each.columns)]
    return {name: c.name for c in columns for name in GENERATED_NAME.findall(c.value.sql)}


def check_uses_only(names: Collection[str], sql: str, scope: Scope, message: str) -> None:
    """Fail with `message` if the SQL uses another column of the FROM clause."""
    columns = own_names(scope)
    for name in GENERATED_NAME.findall(sql):
        if name in columns and name not in names:
            raise QueryError(message.format(columns[name]))
