"""The test of whether a routine's statement can fail, and so needs an exception block."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from sqlglot import exp

from converters.googlesql.tree import Code, Loop, Node, When, walk
from converters.session import Session
from converters.sql.grammar import nodes
from converters.sql.translator import Translator
from lz_core.schema import Column

_PLAIN_NODES = (
    *(exp.Column, exp.Identifier, exp.Placeholder, exp.Literal, exp.Null, exp.Paren, exp.Neg),
    *(exp.Not, exp.Is, exp.Between, exp.Case, exp.If),
)
_PLAIN_OPERATORS = ("AND", "OR", "||", "=", "<>", "<", "<=", ">", ">=")
_PLAIN_FUNCTIONS = ("COALESCE", "NULLIF", "LENGTH", "UPPER", "LOWER", "TRIM", "LTRIM", "RTRIM")


class SafeCode(Code):
    """A statement that cannot fail. Any other is taken to be able to."""


class FallibleWhen(When):
    """An IF whose condition can fail."""


class FallibleLoop(Loop):
    """A loop whose condition or query can fail."""


def can_fail(written: Iterable[Node]) -> bool:
    return any(
        isinstance(node, Code | FallibleWhen | FallibleLoop) and not isinstance(node, SafeCode)
        for node in walk(written)
    )


def is_fallible(tree: exp.Expr, session: Session, target: Column | None = None) -> bool:
    """Whether an expression can fail, or its assignment to `target`."""
    is_typed = all(each.column for each in session.parameters.values())
    if not is_typed or not all(map(_is_plain, tree.walk())):
        return True
    # What is left is the conversions that the types imply, which a lenient translation lists.
    trial = Translator(replace(session, findings=[], support=set()), 1, lenient=True)
    value = trial.value(tree.copy())
    if target:
        trial.assign(value, target)
    return trial.take_failure() is not None or not (value.type or value.is_null)


def _is_plain(node: exp.Expr) -> bool:
    if isinstance(node, nodes.Operation | nodes.Comparison):
        return node.args["operator"] in _PLAIN_OPERATORS
    if isinstance(node, nodes.Call):
        return node.this in _PLAIN_FUNCTIONS
    return type(node) in _PLAIN_NODES
