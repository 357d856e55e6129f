"""Expression nodes beside sqlglot's, which keep a call or a type exactly as it was written."""

from __future__ import annotations

from sqlglot import exp

from lz_warehouse.embedded.errors import unsupported


class Node(exp.Expression):
    """Its arguments are whatever the grammar gives it."""


class Constant(Node):
    """`value` of the literal's `type`; text still, for a typed literal such as DATE '...'."""


class Path(Node):
    """The dotted `names` of a column, variable or table, and the fields within it."""


class Parameter(Node):
    """A query parameter or, if `system`, a system variable; `key` is its name or position."""


class Call(Node):
    """A function or operator `this`, its `expressions` and the modifiers of an aggregate."""


class CastCall(Node):
    """CAST of `this` `to` a type, maybe `safe`, with a `format` and `zone`."""


class Construction(Node):
    """An array or struct (`kind`) of `expressions`, with its `type` if one is written."""


class Nested(Node):
    """The query `this`, used as a `kind` of expression: SCALAR, ARRAY, EXISTS or IN `left`."""


class FieldAccess(Node):
    """The `field` of `this`."""


class Expansion(Node):
    """`*` or `this.*`, with the names to leave out (`without`) and `replacements`."""


class Let(Node):
    """WITH(name AS value, ..., result): aliased `expressions`, then `this`."""


class FromItem(Node):
    """An item of FROM: a path, query or UNNEST `this`, its `label`, `offset` and `joins`."""


def expect_only(node: exp.Expr, *known: str) -> None:
    """Refuse a clause that sqlglot accepts and the translation would otherwise ignore."""
    for name, value in node.args.items():
        if value and name not in known:
            raise unsupported(f"{name.strip('_').upper()} in {node.key.upper()}")
