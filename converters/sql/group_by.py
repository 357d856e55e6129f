"""The GROUP BY clause."""

from __future__ import annotations

from dataclasses import replace
from itertools import combinations

from sqlglot import exp

from converters.googlesql.layout import bracketed
from converters.sql.block import Item
from converters.sql.context import unsupported
from converters.sql.grouping import Grouping, Key
from converters.sql.scope import Scope
from converters.sql.select_list import Selected, position_of

_MAX_CUBE = 12  # BigQuery allows 4,096 grouping sets
_TOTALS: dict[type[exp.Expr], str] = {
    exp.Rollup: "ROLLUP ",
    exp.Cube: "CUBE ",
    exp.GroupingSets: "GROUPING SETS ",
}


class GroupBy:
    def __init__(self, nodes: list[exp.Expr], selected: list[Selected], scope: Scope) -> None:
        self._scope = replace(scope, qualify=True)
        self._selected = selected
        self._nodes = nodes
        self._keys: dict[int, Key] = {}
        self.grouping = Grouping(has_totals=any(type(node) in _TOTALS for node in nodes))
        for node in nodes:
            self._add(node)

    def pin(self, items: list[Item]) -> None:
        """An item that is a key needs no aggregate around it, if GROUP BY gives its position."""
        keys = {key.shown.sql: key for key in self.grouping.keys.values() if not key.is_folded}
        for position, item in enumerate(items, 1):
            key = keys.get(item.value.sql)
            if key and key.position is None and (key.shown is not key.value or not self._varying()):
                value = replace(key.value, format=item.value.format, title=item.value.title)
                item.output, item.pinned = replace(item.output, value=value), True
                key.position = position

    def terms(self) -> list[str]:
        if self.grouping.has_totals:
            return self._with_totals()
        # Constant keys alone change one thing: an empty table gives no group.
        keys = self._varying() or list(self.grouping.keys.values())
        if keys and not self._varying() and not any(key.position for key in keys):
            raise unsupported("GROUP BY only constants that are not selected")
        return [_term(key) for key in keys if key.position or self._varying()]

    def _varying(self) -> list[Key]:
        keys = self.grouping.keys.values()
        return [key for key in keys if key.value.constant is None and not key.value.is_null]

    def _add(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Tuple) or type(node) in _TOTALS:
            for part in node.expressions:
                self._add(part)
            return
        position = position_of(node, len(self._selected))
        target = node if position is None else self._selected[position].node
        if target is None or (position and any(s.node is None for s in self._selected[:position])):
            raise unsupported("GROUP BY a position within the `*` of a table without DDL")
        value = self._scope.value(target)
        is_column = all(
            part.isidentifier() or part[:1] == "`" == part[-1:] for part in value.sql.split(".")
        )
        self._keys[id(node)] = self.grouping.add(value, is_column)

    def _with_totals(self) -> list[str]:
        """BigQuery takes one ROLLUP, CUBE or GROUPING SETS alone, so a mixture is spelled out."""
        if len(self._nodes) == 1:
            return [self._text(self._nodes[0])]
        sets: list[list[str]] = [[]]
        for node in self._nodes:
            sets = [before + after for before in sets for after in self._sets(node)]
        return ["GROUPING SETS " + bracketed(bracketed(dict.fromkeys(terms)) for terms in sets)]

    def _text(self, node: exp.Expr) -> str:
        if id(node) in self._keys:
            return self._keys[id(node)].term.sql
        return _TOTALS.get(type(node), "") + bracketed(map(self._text, node.expressions))

    def _sets(self, node: exp.Expr) -> list[list[str]]:
        if id(node) in self._keys:
            return [[self._text(node)]]
        if isinstance(node, exp.GroupingSets):
            return [terms for part in node.expressions for terms in self._sets(part)]
        parts = [self._sets(part)[0] for part in node.expressions]
        if isinstance(node, exp.Cube):
            if len(parts) > _MAX_CUBE:
                raise unsupported(f"a CUBE of more than {_MAX_CUBE} keys")
            chosen = [c for size in range(len(parts), -1, -1) for c in combinations(parts, size)]
        else:
            sizes = range(len(parts), -1, -1) if isinstance(node, exp.Rollup) else [len(parts)]
            chosen = [tuple(parts[:size]) for size in sizes]
        return [[term for part in some for term in part] for some in chosen]


def _term(key: Key) -> str:
    return key.term.sql if key.position is None else str(key.position)
