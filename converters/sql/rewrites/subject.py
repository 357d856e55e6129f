"""The subject of a rewrite: a SELECT and its scope."""

from __future__ import annotations

from dataclasses import dataclass, field

from sqlglot import exp

from converters.sql.block import Condition
from converters.sql.grammar.nodes import in_query
from converters.sql.scope import Scope


@dataclass(slots=True)
class Subject:
    """A SELECT whose FROM clause is resolved, and the ORDER BY that goes with it."""

    select: exp.Expr
    order: list[exp.Expr]
    scope: Scope
    nodes: list[exp.Expr] = field(init=False)  # of its other clauses, outside subqueries
    filters: list[Condition] = field(default_factory=list)  # that rewrites add to its WHERE

    def __post_init__(self) -> None:
        self.find_nodes()

    def find_nodes(self) -> None:
        clauses = [node for node in self.select.iter_expressions() if node.arg_key != "tables"]
        self.nodes = [node for clause in (*clauses, *self.order) for node in in_query(clause)]
