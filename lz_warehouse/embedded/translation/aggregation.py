"""Sort keys and limits, and the aggregate and analytic calls that an earlier stage computes."""

from __future__ import annotations

from sqlglot import exp

from lz_warehouse.embedded.functions.aggregates import AGGREGATES, ANALYTICS, Aggregation
from lz_warehouse.embedded.syntax.nodes import Call, Constant, Parameter, expect_only
from lz_warehouse.embedded.translation.scope import GENERATED_NAME, Scope
from lz_warehouse.embedded.types import NUMBER_KINDS, Kind
from lz_warehouse.embedded.values.value import Value, is_random
from lz_warehouse.interface import QueryError

_NEED_ORDER = frozenset(("RANK", "DENSE_RANK", "PERCENT_RANK", "CUME_DIST", "NTILE", "LAG", "LEAD"))
_VALUE_PICKERS = frozenset(("FIRST_VALUE", "LAST_VALUE", "NTH_VALUE"))
_COLLECTORS = frozenset(("ARRAY_AGG", "STRING_AGG", "ARRAY_CONCAT_AGG"))
_SKIP_NULLS = _VALUE_PICKERS | {"ARRAY_AGG", "PERCENTILE_CONT", "PERCENTILE_DISC"}
_EDGES = ("UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING")


def sort_key(value: Value, ordered: exp.Expr, alone: bool = False) -> str:
    """One key. `alone` keeps it to one expression, as a RANGE frame needs."""
    expect_only(ordered, "this", "desc", "nulls_first")
    if not value.type.is_orderable:
        raise QueryError(f"ORDER BY does not support expressions of type {value.type}")
    direction = "DESC" if ordered.args.get("desc") else "ASC"
    placing = f"{direction} NULLS {'FIRST' if ordered.args.get('nulls_first') else 'LAST'}"
    if value.kind is Kind.FLOAT64 and not alone:  # NaN is the least number, and DuckDB's greatest
        return f"(NOT isnan({value})) {placing}, {value} {placing}"
    return (
        f"CAST({value} AS {value.type.physical}) {placing}"
        if value.is_constant
        else f"{value} {placing}"
    )


def sort_keys(order: exp.Expr | None, scope: Scope) -> str:
    keys = order.expressions if order else []
    return ", ".join(sort_key(scope.value(key.this), key) for key in keys)


def row_count(node: exp.Expr, scope: Scope, what: str) -> int:
    """The count of a LIMIT, OFFSET or frame edge, which no column or variable can give."""
    count = scope.value(node).constant if isinstance(node, Constant | Parameter) else None
    if type(count) is not int or count < 0:
        raise QueryError(f"{what} expects a non-negative integer literal or parameter")
    return count


def limit_clause(query: exp.Expr, scope: Scope) -> str:
    return "".join(
        f" {word} {row_count(clause.expression, scope, word)}"
        for word in ("LIMIT", "OFFSET")
        if (clause := query.args.get(word.lower()))
    )


def is_aggregate_or_analytic(name: str) -> bool:
    return name in AGGREGATES or name in ANALYTICS


def translate(name: str, node: Call, scope: Scope) -> Value:
    window = node.args.get("over")
    _check_place(name, node, scope)
    inner = scope.within("an aggregate or analytic function", aggregates=window is not None)
    values = [inner.value(argument) for argument in node.expressions]
    if name == "GROUPING":
        values = [scope.as_key(value) for value in values]
    order = sort_keys(node.args.get("order"), inner)
    over = f" OVER ({_window(name, window, inner)})" if window else ""
    _check_nesting(" ".join([*map(str, values), order, over]), scope, analytic=bool(window))
    distinct = bool(node.args.get("distinct"))
    if distinct and values and (not values[0].type.is_orderable):
        raise QueryError(f"Aggregate functions with DISTINCT cannot be used with {values[0].type}")
    if name in _COLLECTORS and not (order or distinct or window):
        order = scope.stages.natural_order or ""
    stage = scope.stages.windows if window else scope.stages.aggregates

    def computed(call: str) -> str:
        if call + over not in stage:
            stage[call + over] = scope.context.new_name()
        return stage[call + over]

    limit = node.args.get("limit")
    how = Aggregation(
        computed,
        distinct,
        order,
        node.args.get("nulls"),
        limit and row_count(limit, scope, "LIMIT"),
    )
    function = AGGREGATES.get(name) or ANALYTICS[name]
    return function.call(values, [None] * len(values), scope.context.moment, how)


def _check_place(name: str, node: Call, scope: Scope) -> None:
    window = node.args.get("over")
    if window and not scope.allows_windows:
        raise QueryError(f"Analytic function not allowed in {scope.clause}")
    if not window and name in ANALYTICS:
        raise QueryError(f"Analytic function {name} cannot be called without an OVER clause")
    if not window and not scope.allows_aggregates:
        if scope.clause.startswith("an aggregate"):
            raise QueryError("Aggregations of aggregations are not allowed")
        raise QueryError(f"Aggregate function {name} not allowed in {scope.clause}")
    if bool(node.args.get("star")) != (name == "COUNT" and not node.expressions):
        raise QueryError(f"No matching signature for aggregate function {name}")
    if (node.args.get("order") or node.args.get("limit")) and (window or name not in _COLLECTORS):
        raise QueryError(f"ORDER BY and LIMIT in arguments are not supported on this use of {name}")
    if node.args.get("nulls") and (name not in _SKIP_NULLS or (window and name == "ARRAY_AGG")):
        raise QueryError(f"IGNORE NULLS and RESPECT NULLS are not allowed on this use of {name}")


def _check_nesting(sql: str, scope: Scope, analytic: bool) -> None:
    """A select alias can bring in what could not be written here."""
    names = set(GENERATED_NAME.findall(sql))
    if not names.isdisjoint(scope.stages.windows.values()):
        raise QueryError("Analytic function cannot be an argument of another analytic or aggregate")
    if not analytic and not names.isdisjoint(scope.stages.aggregates.values()):
        raise QueryError("Aggregations of aggregations are not allowed")


def _clause(window: exp.Expr, name: str, scope: Scope) -> exp.Expr | None:
    """A part of a window, its own or of the named window that it builds on."""
    own: exp.Expr | None = window.args.get(name)
    base = window.args.get("base")
    if own or not base:
        return own
    if base.lower() not in scope.stages.named_windows:
        raise QueryError(f"Unrecognized window alias {base}")
    return _clause(scope.stages.named_windows[base.lower()], name, scope)


def _window(name: str, window: exp.Expr, scope: Scope) -> str:
    order, frame = _clause(window, "order", scope), _clause(window, "spec", scope)
    if not order and name in _NEED_ORDER | _VALUE_PICKERS:
        raise QueryError(f"Window ORDER BY is required for analytic function {name.lower()}")
    if order and name.startswith("PERCENTILE"):
        raise QueryError(f"Window ORDER BY is not allowed for analytic function {name.lower()}")
    if frame and name in ANALYTICS and name not in _VALUE_PICKERS:
        raise QueryError(
            f"Window framing clause is not allowed for analytic function {name.lower()}"
        )
    clauses = []
    if partition := _clause(window, "partition_by", scope):
        clauses.append(
            f"PARTITION BY {', '.join(_partition(key, scope) for key in list(partition))}"
        )
    by_distance = frame and frame.this == "RANGE" and any(e.expressions for e in frame.expressions)
    if by_distance:
        clauses.append(f"ORDER BY {_distance_key(order, scope)}")
    elif order:
        keys = (sort_key(_settled(scope.value(k.this), scope), k) for k in order.expressions)
        clauses.append(f"ORDER BY {', '.join(keys)}")
    if frame:
        clauses.append(_frame(frame, scope))
    return " ".join(clauses)


def _settled(key: Value, scope: Scope) -> Value:
    """DuckDB orders no window by a random expression, so it is computed beforehand."""
    if not is_random(key.sql):
        return key
    return Value(scope.stages.random_keys.setdefault(key.sql, scope.context.new_name()), key.type)


def _partition(node: exp.Expr, scope: Scope) -> str:
    key = scope.value(node)
    if key.kind is Kind.FLOAT64 or not key.type.is_groupable:
        raise QueryError(f"Partitioning by expressions of type {key.type} is not allowed")
    return key.sql


def _distance_key(order: exp.Expr | None, scope: Scope) -> str:
    keys = order.expressions if order else []
    key = scope.value(keys[0].this) if len(keys) == 1 else None
    if key is None or key.kind not in NUMBER_KINDS or key.type.is_wide:
        raise QueryError(
            "A RANGE-based window with OFFSET PRECEDING or OFFSET FOLLOWING boundaries must have "
            "exactly one numeric ORDER BY key"
        )
    return sort_key(key, keys[0], alone=True)


def _frame(frame: exp.Expr, scope: Scope) -> str:
    first, last = (_EDGES.index(edge.this) for edge in frame.expressions)
    if first > last or first == len(_EDGES) - 1 or last == 0:
        raise QueryError("Window frame cannot start after its end")
    start, end = (
        " ".join([*(str(row_count(n, scope, "A frame")) for n in edge.expressions), edge.this])
        for edge in frame.expressions
    )
    return f"{frame.this} BETWEEN {start} AND {end}"
