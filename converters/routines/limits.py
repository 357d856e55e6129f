"""How large a converted routine may be."""

from __future__ import annotations

from collections.abc import Sequence

from converters.findings import InternalCode, UntranslatableError
from converters.googlesql.tree import Node, When, children
from converters.routines import syntax as st
from converters.sql.scope import MAX_EXPRESSION_LENGTH

MOST_STATEMENTS = 20_000  # with a copy of the CONTINUE handlers at each
DEEPEST_BLOCKS = 44  # BigQuery nests to 50, and a script puts blocks around a definition


def check_source(body: st.Step) -> None:
    if _size(body, 0) > MOST_STATEMENTS:
        raise _too_large(f"has more than {MOST_STATEMENTS:,} statements")


def check_output(nodes: Sequence[Node], text: str) -> None:
    if len(text) > MAX_EXPRESSION_LENGTH:
        raise _too_large("is longer than BigQuery allows")
    if max(map(_depth, nodes), default=0) > DEEPEST_BLOCKS:
        raise _too_large("nests deeper than BigQuery allows")


def _size(step: st.Step, copied: int) -> int:
    """`copied` is the size of the handlers that each statement here may get."""
    inner = st.inner_steps(step)
    handlers = [each.action for each in inner if isinstance(each.action, st.DeclareHandler)]
    sizes = [(each.exits, _size(each.action, copied)) for each in handlers]
    inside = copied + sum(size for exits, size in sizes if not exits)
    once = 1 + copied + sum(size for exits, size in sizes if exits)
    others = (each for each in inner if not isinstance(each.action, st.DeclareHandler))
    return once + sum(_size(each, inside) for each in others)


def _depth(node: Node) -> int:
    """An ELSEIF is no deeper than its IF."""
    arms = list(children(node))
    while isinstance(node, When) and len(node.otherwise) == 1 and isinstance(arms[-1], When):
        node = arms.pop()
        arms += children(node)
    return 1 + max(map(_depth, arms)) if arms else 0


def _too_large(fault: str) -> UntranslatableError:
    message = f"with a copy of its CONTINUE handlers at each statement, the routine {fault}"
    return UntranslatableError(InternalCode.NESTING_TOO_DEEP, message)
