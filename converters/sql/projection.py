"""Changing the values that a finished query selects."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from converters.sql.block import QueryBlock
from converters.sql.context import Context
from converters.sql.typed.numbers import within_range
from converters.sql.values import Value


def projected(block: QueryBlock, change: Callable[[int, Value], Value]) -> QueryBlock:
    """The query with `change` applied to each column, in an outer query if its rows need that."""
    values = [change(index, output.value) for index, output in enumerate(block.outputs)]
    if not block.can_take(values):
        # A column of NULLs has any type here, but would be INTEGER from outside.
        nulls = [output.value.is_null and not block.branches for output in block.outputs]
        block = block.wrapped()
        values = [
            values[index] if nulls[index] else change(index, output.value)
            for index, output in enumerate(block.outputs)
        ]
    for item, value in zip(block.items, values, strict=False):
        block.as_star = block.as_star and value.sql == item.value.sql
        item.output = replace(item.output, value=value)
    return block


def within_ranges(context: Context, block: QueryBlock) -> QueryBlock:
    """The query with each integer held to its type."""
    if block.has_star:
        return block
    return projected(block, lambda _, value: within_range(context, value))
