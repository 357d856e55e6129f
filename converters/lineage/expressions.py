"""Which columns an expression uses, and how."""

from __future__ import annotations

from collections.abc import Iterator

from sqlglot import exp

from converters.lineage.flows import Role
from converters.sql.functions.aggregates import AGGREGATES
from converters.sql.grammar.nodes import Call, Over, TypeConversion, UserCall, WholeQuery
from lz_core.types import TypeKind

_CLOCK = "the time of the run"
_UNSTABLE_CALLS = {
    **dict.fromkeys(["CURRENT_TIMESTAMP", "CURRENT_TIME", "TIME", "TEMPORAL_TIMESTAMP"], _CLOCK),
    **dict.fromkeys(["RANDOM", "GENERATE_UUID"], "a random value"),
    **dict.fromkeys(["USER", "CURRENT_USER", "ACCOUNT"], "the name of the user"),
    **dict.fromkeys(["HASHROW", "HASHBUCKET", "HASHAMP"], "Teradata's own hash"),
    "SESSION": "the number of the session",
}
_UNSTABLE_NODES: dict[type[exp.Expr], str] = {
    **dict.fromkeys([exp.CurrentTimestamp, exp.CurrentDatetime, exp.CurrentTime], _CLOCK),
    **dict.fromkeys([exp.Rand, exp.Uuid], "a random value"),
    **dict.fromkeys([exp.SessionUser, exp.CurrentUser], "the name of the user"),
}
_LEAVES = (exp.Column, exp.Placeholder, WholeQuery)
_TRANSPARENT = (exp.Alias, exp.Paren, exp.Subquery, exp.Ordered)


def leaves(tree: exp.Expr) -> Iterator[tuple[exp.Expr, Role]]:
    """The columns, parameters, subqueries and notable calls. Chains of OR can be very long."""
    pending = [(tree, Role.COPIED)]
    while pending:
        node, role = pending.pop()
        if isinstance(node, _LEAVES):
            yield node, role
            continue
        if isinstance(node, UserCall) or instability(node):
            yield node, role
        if _is_day_of_clock(node):
            continue
        parts = reversed(list(node.iter_expressions()))
        pending += ((part, max(role, _role_in(node, part))) for part in parts)


def instability(node: exp.Expr) -> str | None:
    """Why the function differs from run to run. CURRENT_DATE does not: --date pins it."""
    if isinstance(node, Call):
        return _UNSTABLE_CALLS.get(node.name)
    return _UNSTABLE_NODES.get(type(node))


def is_total(node: exp.Expr) -> bool:
    is_sum = isinstance(node, exp.Count | exp.Sum) or _calls(node, "COUNT", "SUM")
    return is_sum and not isinstance(node.parent, Over | exp.Window)


def _role_in(node: exp.Expr, part: exp.Expr) -> Role:
    if isinstance(node, _TRANSPARENT):
        return Role.COPIED
    if isinstance(node, exp.Case | exp.If):
        return Role.TESTED if part.arg_key == "this" else Role.COMPUTED
    if isinstance(node, Over | exp.Window):
        return Role.COMPUTED if part.arg_key == "this" else Role.TESTED
    if isinstance(node, exp.Count | exp.Exists) or _calls(node, "COUNT") or part.arg_key == "order":
        return Role.TESTED
    if isinstance(node, exp.AggFunc) or (isinstance(node, Call) and node.name in AGGREGATES):
        return Role.AGGREGATED
    return Role.COMPUTED


def _calls(node: exp.Expr, *names: str) -> bool:
    return isinstance(node, Call) and node.name in names


def _is_day_of_clock(node: exp.Expr) -> bool:
    if isinstance(node, TypeConversion):
        type_ = node.args["attributes"].type
        is_day = type_ is not None and type_.kind is TypeKind.DATE
    else:
        is_day = isinstance(node, exp.Date) or (isinstance(node, exp.Cast) and node.is_type("date"))
    return is_day and node.this is not None and instability(node.this) == _CLOCK
