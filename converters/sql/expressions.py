"""The translation of each kind of expression tree. A kind that is not listed here is refused."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from converters.findings import UntranslatableError
from converters.sql import predicates
from converters.sql.cases import coalesced, translate_case
from converters.sql.codes import SqlCode
from converters.sql.context import Context, invalid, unsupported
from converters.sql.functions.aggregates import AGGREGATES
from converters.sql.functions.library import call_function
from converters.sql.functions.user_defined import translate_user_call
from converters.sql.googlesql import logical, negated
from converters.sql.grammar import nodes
from converters.sql.grammar.data_types import Attributes
from converters.sql.grammar.parser import PERIOD_OPERATORS
from converters.sql.grouping import UngroupedError
from converters.sql.keys import in_upper_case
from converters.sql.numbering import translate_numbering
from converters.sql.scope import Scope
from converters.sql.subqueries import exists, scalar_subquery
from converters.sql.typed.arithmetic import arithmetic, negation
from converters.sql.typed.conversions import convert, explicit_cast
from converters.sql.typed.datetimes import moment_literal
from converters.sql.typed.formats import as_text
from converters.sql.typed.intervals import difference, interval_literal
from converters.sql.typed.numbers import number_literal
from converters.sql.typed.text import concatenated
from converters.sql.unset_values import as_operands, text_with_variables
from converters.sql.values import NULL, Precedence, Value, literal, string
from converters.sql.windows import translate_aggregate, translate_window
from lz_core.types import ColumnType, TypeKind

_LONGEST_KEY_CHAIN = 50


def translate(node: exp.Expr, scope: Scope) -> Value:
    rule = _RULES.get(type(node))
    if rule is None:
        raise unsupported("a list of values in this place")
    return rule(node, scope)


def _literal(node: exp.Expr, scope: Scope) -> Value:
    text = node.this
    if not node.args["is_string"]:
        return number_literal(text)
    value = text_with_variables(scope.context, text) if "${" in text else string(text)
    return replace(value, case_specific=True) if scope.context.ansi else value


def _bytes(node: exp.Expr, scope: Scope) -> Value:
    data = bytes.fromhex(node.this)
    return literal(data, ColumnType(TypeKind.BYTE, len(data)))


def _typed_literal(node: exp.Expr, scope: Scope) -> Value:
    type_ = node.args["to"]
    if type_.kind is TypeKind.INTERVAL:
        return interval_literal(node.this, type_)
    return moment_literal(scope.context, node.this, type_.kind)


def _column(node: exp.Expr, scope: Scope) -> Value:
    if isinstance(node.this, exp.Star):
        raise invalid("`*` can only be an item of a select list")
    return scope.column(node)


def _parameter(node: exp.Expr, scope: Scope) -> Value:
    if value := scope.parameter(node.name):
        return value
    raise UntranslatableError(SqlCode.UNRESOLVED_NAME, f"nothing declares :{node.name}")


def _brackets(node: exp.Expr, scope: Scope) -> Value:
    """Brackets come back where precedence needs them; those around AND and OR always stay."""
    value = scope.value(node.this)
    if value.precedence > Precedence.AND:
        return value
    return Value(f"({value})", value.type)


def _operation(node: exp.Expr, scope: Scope) -> Value:
    """A chain is walked in a loop, so that its length does not count against the stack."""
    chain = []
    while isinstance(node, nodes.Operation):
        scope.context.comments += node.pop_comments()
        chain.append(node)
        node = node.this
    try:
        return _fold(scope.value(node), chain[::-1], scope)
    except UngroupedError as error:
        if error.grouping is scope.grouping:
            for length in range(max(1, len(chain) - _LONGEST_KEY_CHAIN), len(chain)):
                if key := scope.group_key(chain[length]):
                    return _fold(key, chain[:length][::-1], scope)
        raise


def _fold(first: Value, chain: list[nodes.Operation], scope: Scope) -> Value:
    context, operands = scope.context, [first]
    for index, link in enumerate(chain):
        operator = link.args["operator"]
        operands.append(scope.value(link.expression))
        continues = index + 1 < len(chain) and chain[index + 1].args["operator"] == operator
        if operator in ("AND", "OR", "||"):
            operands = operands if continues else [_joined(context, operator, operands)]
        elif operator in PERIOD_OPERATORS:
            operands = [call_function(context, operator, operands)]
        else:
            left, right = as_operands(context, operands)
            operands = [arithmetic(context, left, operator, right)]
    return operands[0]


def _joined(context: Context, operator: str, operands: list[Value]) -> Value:
    if operator != "||":
        return logical(operator, operands)
    if all(operand.type and operand.type.is_bytes for operand in operands):
        sql = " || ".join(operand.sql for operand in operands)
        return Value(sql, ColumnType(TypeKind.VARBYTE), Precedence.PRODUCT)
    return concatenated([as_text(context, operand) for operand in operands])


def _conversion(node: exp.Expr, scope: Scope) -> Value:
    context, style = scope.context, node.args.get("style")
    attributes: Attributes = node.args["attributes"]
    value = scope.value(node.this)
    if attributes.type is None:
        return _with_attributes(context, value, attributes)
    pattern = attributes.format
    if attributes.type.is_text and not value.is_text and pattern and pattern[:1] not in "Xx":
        value = replace(value, format=pattern)
    if style == "TRYCAST":
        with context.leniency(True):
            result = explicit_cast(context, value, attributes.type, pattern)
    elif style or value.is_text:
        result = explicit_cast(context, value, attributes.type, pattern)
    else:
        result = convert(context, value, attributes.type, pattern)
    case_specific = attributes.type.is_text and (
        value.case_specific if value.is_text else context.ansi
    )
    result = replace(result, format=None, title=value.title, case_specific=case_specific)
    return _with_attributes(context, result, attributes)


def _with_attributes(context: Context, value: Value, attributes: Attributes) -> Value:
    if attributes.uppercase:
        value = in_upper_case(as_text(context, value))
    if attributes.case_specific is not None:
        value = replace(as_text(context, value), case_specific=attributes.case_specific)
    if attributes.format is not None:
        value = replace(value, format=attributes.format)
    return value if attributes.title is None else replace(value, title=attributes.title)


def _call(node: exp.Expr, scope: Scope) -> Value:
    if node.this in AGGREGATES:
        return translate_aggregate(node, scope)
    if node.args.get("distinct") or node.args.get("order"):
        raise invalid(f"{node.this} takes neither DISTINCT nor an order")
    arguments = node.expressions
    if node.this == "OVERLAPS":
        arguments = [
            part
            for side in arguments
            for part in (side.expressions if isinstance(side, exp.Tuple) else [side])
        ]
    values = coalesced(arguments, scope) if node.this == "COALESCE" else scope.values(arguments)
    return call_function(scope.context, node.this, values, node.args.get("option"))


def _difference(node: exp.Expr, scope: Scope) -> Value:
    later, earlier = scope.value(node.this), scope.value(node.expression)
    return difference(scope.context, later, earlier, node.args["to"])


_RULES: dict[type[exp.Expr], Callable[[exp.Expr, Scope], Value]] = {
    exp.Between: predicates.translate_between,
    exp.Case: translate_case,
    exp.Column: _column,
    exp.Exists: exists,
    exp.HexString: _bytes,
    exp.Is: predicates.translate_null_test,
    exp.Literal: _literal,
    exp.Neg: lambda node, scope: negation(scope.context, scope.value(node.this)),
    exp.Not: lambda node, scope: negated(scope.value(node.this)),
    exp.Null: lambda node, scope: NULL,
    exp.Paren: _brackets,
    exp.Placeholder: _parameter,
    exp.Subquery: scalar_subquery,
    nodes.Call: _call,
    nodes.Comparison: predicates.translate_comparison,
    nodes.TypeConversion: _conversion,
    nodes.Difference: _difference,
    nodes.Numbering: translate_numbering,
    nodes.Operation: _operation,
    nodes.Over: translate_window,
    nodes.TypedLiteral: _typed_literal,
    nodes.UserCall: translate_user_call,
}
