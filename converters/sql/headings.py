"""The heading that a report gives an expression with no name or TITLE."""

from __future__ import annotations

from sqlglot import exp

from converters.sql.grammar.nodes import Call, Operation, TypeConversion

_FUNCTIONS = {"AVG": "Average", "MAX": "Maximum", "MIN": "Minimum", "CURRENT_DATE": "Date"}
_DEEPEST = 8


def heading(node: exp.Expr, depth: int = 0) -> str:
    """Teradata writes the expression back in its own way; only the common forms are known."""
    if depth > _DEEPEST:
        return "..."
    if isinstance(node, TypeConversion | exp.Paren):
        return heading(node.this, depth + 1)
    if isinstance(node, exp.Literal):
        return f"'{node.this}'" if node.is_string else node.name
    if isinstance(node, Operation):
        left, right = heading(node.this, depth + 1), heading(node.expression, depth + 1)
        return f"({left}{node.text('operator').replace('MOD', ' MOD ')}{right})"
    if isinstance(node, Call):
        name = _FUNCTIONS.get(node.name, node.name.capitalize())
        inner = ",".join(heading(argument, depth + 1) for argument in node.expressions)
        inner = f"Distinct({inner})" if node.args.get("distinct") else inner
        return f"{name}({inner or '*'})" if inner or name == "Count" else name
    if isinstance(node, exp.Case):
        return "<CASE  expression>"
    return node.name if isinstance(node, exp.Column) else ""
