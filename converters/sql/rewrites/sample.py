"""The rewrite of SAMPLE, which draws exactly so many rows, or such a share of them."""

from __future__ import annotations

from decimal import Decimal

from converters.sql.block import Condition, QueryBlock
from converters.sql.googlesql import call, compared
from converters.sql.rewrites.subject import Subject
from converters.sql.values import BIGINT, Value


def sample(subject: Subject, block: QueryBlock) -> QueryBlock:
    node = subject.select.args.get("sample")
    if node is None:
        return block
    size = subject.scope.value(node)
    if isinstance(size.constant, Decimal) and size.constant < 1:
        size = Value(call("ROUND", f"COUNT(*) OVER () * {size}"), size.type)
    if block.qualify or block.distinct:
        block = block.wrapped()
    place = Value("ROW_NUMBER() OVER (ORDER BY RAND())", BIGINT)
    block.qualify.append(Condition(compared(place, "<=", size)))
    block.computed = True
    return block
