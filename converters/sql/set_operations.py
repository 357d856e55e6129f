"""UNION, INTERSECT and EXCEPT: the first SELECT sets the types, and text matches as it compares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from converters.sql.block import Condition, Item, QueryBlock, projected
from converters.sql.context import Context, invalid, unsupported
from converters.sql.googlesql import function
from converters.sql.keys import partition_key
from converters.sql.rewrites.distinct import folds_text, without_duplicates
from converters.sql.sources import Output
from converters.sql.typed.conversions import convert
from converters.sql.unset_values import rely_on_size
from converters.sql.values import BIGINT, BOOLEAN, INTEGER, Value, excess, integer
from converters.sql.windows import over

_KEPT = {"INTERSECT": "MIN(lz_side) = 1 AND MAX(lz_side) = 2", "EXCEPT": "MAX(lz_side) = 1"}


def combined(context: Context, blocks: list[QueryBlock], operators: Sequence[str]) -> QueryBlock:
    if not operators:
        return blocks[0]
    first = blocks[0]
    blocks = [first, *(in_types_of(context, first, block) for block in blocks[1:])]
    terms, between = [first], []
    for operator, block in zip(operators, blocks[1:], strict=True):
        if operator.startswith("INTERSECT"):  # it binds more tightly than the others
            terms[-1] = _apply(operator, [terms[-1], block])
        else:
            terms.append(block)
            between.append(operator)
    result = terms[0]
    for operator, run in groupby(zip(between, terms[1:], strict=True), key=lambda pair: pair[0]):
        rest = [block for _, block in run]
        for others in [[block] for block in rest] if operator == "EXCEPT ALL" else [rest]:
            result = _apply(operator, [result, *others])
    return result


def in_types_of(context: Context, first: QueryBlock, block: QueryBlock) -> QueryBlock:
    if first.has_star or block.has_star:
        return block
    leads = [output.value for output in first.outputs]
    if len(leads) != len(block.outputs):
        raise invalid(f"a set operation joins {len(leads)} columns with {len(block.outputs)}")

    def change(index: int, value: Value) -> Value:
        lead = leads[index]
        if value.sql != lead.sql or "${" not in lead.sql:
            rely_on_size(context, lead, "the type that later branches are cut to")
        target = INTEGER if lead.is_null and lead.type is None else lead.type
        if target is None or (value.type is None and not target.is_text):
            return value
        converted = convert(context, value, target, lead.format)
        if converted.case_specific == lead.case_specific:
            return converted
        return replace(converted, case_specific=lead.case_specific)

    return projected(block, change)


def _apply(operator: str, blocks: list[QueryBlock]) -> QueryBlock:
    kind, quantifier = operator.split()
    native = _chain(operator, blocks)
    if operator == "UNION ALL" or (quantifier == "DISTINCT" and not folds_text(native)):
        return native
    if kind == "UNION":
        return without_duplicates(_chain("UNION ALL", blocks))
    if native.has_star:
        raise unsupported(f"{operator} on the `*` of a table without DDL")
    width = len(native.items)
    tagged = [_tagged(block, index == 0, quantifier == "ALL") for index, block in enumerate(blocks)]
    rows = _chain("UNION ALL", tagged).wrapped()
    side = rows.items.pop()
    # The row shown is one of the first query's, whatever spelling the others have.
    shown = f"{side.value} = 1"
    result = without_duplicates(rows, only_where=shown, by_position=False)
    result.items = result.items[:width]
    result.having = [Condition(Value(_KEPT[kind], BOOLEAN))]
    return result


def _chain(operator: str, blocks: list[QueryBlock]) -> QueryBlock:
    items = blocks[0].references()[: len(blocks[0].visible)]
    for index, item in enumerate(items):
        column = [block.items[index].output for block in blocks if index < len(block.items)]
        value = replace(
            item.value,
            trimmed=all(output.value.trimmed for output in column),
            printable=all(output.value.printable for output in column),
            upper=all(output.value.upper for output in column),
            largest=excess(*(output.value for output in column)),
            is_null=all(output.value.is_null for output in column) and item.value.is_null,
        )
        sources = frozenset().union(*(output.sources for output in column))
        item.output = replace(item.output, value=value, sources=sources)
    return QueryBlock(items, branches=blocks, operator=operator)


def _tagged(block: QueryBlock, is_first: bool, numbered: bool) -> QueryBlock:
    """Rows with their side. Numbering the copies of a row makes the ALL forms plain ones."""
    outer = block.opened()
    outer.items, outer.order = outer.visible, []
    if numbered:
        keys = [partition_key(output.value).sql for output in outer.outputs]
        copy = function("ROW_NUMBER", BIGINT).sql + over(keys, [])
        outer.items.append(Item(Output("lz_copy", Value(copy, BIGINT))))
    outer.items.append(Item(Output("lz_side", integer(1 if is_first else 2))))
    return outer
