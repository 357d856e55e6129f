"""TOP n, with PERCENT and WITH TIES."""

from __future__ import annotations

from converters.sql.block import Condition, QueryBlock
from converters.sql.googlesql import compared, infix
from converters.sql.keys import order_key
from converters.sql.rewrites.subject import Subject
from converters.sql.values import BIGINT, Value
from converters.sql.windows import over


def top(subject: Subject, block: QueryBlock) -> QueryBlock:
    node = subject.select.args.get("top")
    if node is None:
        return block
    count = subject.scope.value(node.this)
    ties = node.args["ties"] and block.order
    fixed = isinstance(count.constant, int) or count.sql.startswith("${")
    if fixed and not ties and not node.args["percent"]:
        block.limit = count.sql
        return block
    if block.computed or block.distinct:
        block = block.wrapped()
    keys = [order_key(block.items[s.item].value).sql + s.direction for s in block.order]
    place = ("RANK()" if ties else "ROW_NUMBER()") + over([], keys)
    if node.args["percent"]:
        # The rows before this one are under the percentage: that rounds up, with no division.
        share = infix(Value("COUNT(*) OVER ()", BIGINT), "*", count, None)
        test = compared(Value(f"({place} - 1) * 100", BIGINT), "<", share)
    else:
        test = compared(Value(place, BIGINT), "<=", count)
    block.qualify.append(Condition(test))
    block.computed = True
    return block
