"""One SELECT: its clauses typed in the order in which they take effect."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from converters.sql.block import Item, QueryBlock, Sort, unique_names
from converters.sql.codes import SqlCode
from converters.sql.context import unsupported
from converters.sql.from_clause import add_item
from converters.sql.functions.aggregates import AGGREGATES
from converters.sql.grammar.nodes import Call, Over, WholeQuery, children, in_query
from converters.sql.group_by import GroupBy
from converters.sql.layers import Layers
from converters.sql.rewrites.order import AFTER_TYPING, BEFORE_TYPING
from converters.sql.rewrites.subject import Subject
from converters.sql.scope import Scope
from converters.sql.select_list import (
    Selected,
    aliases_of,
    columns_named_like_aliases,
    position_of,
    selected_items,
)
from converters.sql.sources import Output
from converters.sql.values import Precedence
from converters.sql.windows import direction
from lz_core.names import column_name

# Rewrites after typing move these queries' items to clauses where aliases hide columns.
_QUALIFIED_THROUGHOUT = ("distinct", "top", "sample")


def translate_select(select: exp.Expr, order: list[exp.Expr], outer: Scope) -> QueryBlock:
    scope = outer.child()
    scope.aliases = aliases_of(select.expressions)
    for table in children(select, "tables"):
        add_item(scope, table)
    subject = Subject(select, order, scope)
    for rewrite in BEFORE_TYPING:
        rewrite(subject)
    if scope.aliases and any(source.is_open for source in scope.sources):
        columns = columns_named_like_aliases(select.expressions, subject.nodes)
        scope.aliases = {name: node for name, node in scope.aliases.items() if name not in columns}
    block = _typed(subject)
    for finish in AFTER_TYPING:
        block = finish(subject, block)
    if scope.outer_reads and not _is_a_join(block, scope.outer_reads):
        message = "this subquery is tied to its outer query by more than a WHERE with an equality"
        line = select.meta.get("line", scope.context.line)
        scope.context.session.report(SqlCode.CORRELATED_SUBQUERY, line, message)
    return block


def _is_a_join(block: QueryBlock, outer_columns: list[str]) -> bool:
    tests = [c.value.sql for c in block.where if c.value.precedence is Precedence.COMPARISON]
    equated = any(" = " in test and column in test for test in tests for column in outer_columns)
    return not block.tables or (equated and not block.limit and not block.qualify)


def sort_position(key: exp.Expr, items: list[Item]) -> int | None:
    """The item that an ORDER BY key names or numbers. A name means the item before the column."""
    node = key.this
    if isinstance(node, exp.Column) and not node.args.get("table"):
        name = column_name(node.name).lower()
        matches = (i for i, item in enumerate(items) if item.output.name.lower() == name)
        return next((index for index in matches if items[index].output.named), None)
    if any(item.is_star for item in items) and position_of(node, 1 << 16) is not None:
        return None
    return position_of(node, len(items))


def _typed(subject: Subject) -> QueryBlock:
    select, scope = subject.select, subject.scope
    scope.qualify = any(select.args.get(key) for key in _QUALIFIED_THROUGHOUT)
    selected = selected_items(select.expressions, scope)
    block = QueryBlock(
        [], scope.items, [*scope.conditions(select.args.get("where")), *subject.filters]
    )
    group_by = _group_by(subject, selected)
    layers = Layers() if _needs_layers(subject, group_by) else None
    if layers and any(item.node is None for item in selected):
        raise unsupported("RESET WHEN beside the `*` of a table without DDL")
    after = replace(
        scope,
        grouping=group_by.grouping if group_by else None,
        layers=layers,
        qualify=scope.qualify or bool(layers),
        allows_windows=True,
    )
    block.items = [item.translate(after, position) for position, item in enumerate(selected, 1)]
    block.as_star = unique_names(block.items) and _is_star(select, scope) and not group_by
    if group_by and not layers and not group_by.grouping.has_totals:
        group_by.pin(block.items)
    _filters(select, block, after)
    block.order = _order(subject.order, block, replace(after, qualify=True))
    block.group = group_by.terms() if group_by else []
    block.computed = bool(group_by) or any(isinstance(n, Over | WholeQuery) for n in subject.nodes)
    block.comments = scope.context.take_comments()
    if layers:
        layers.stack(block)
    return block


def _needs_layers(subject: Subject, group_by: GroupBy | None) -> bool:
    if any(isinstance(node, Over) and node.args.get("reset") for node in subject.nodes):
        return True
    folded = (
        [key.value.sql for key in group_by.grouping.keys.values() if key.is_folded]
        if group_by
        else []
    )
    if not folded:
        return False
    where = subject.select.args.get("where")
    before = {id(node) for node in in_query(where)} if where else set()
    later = (
        node for node in subject.nodes if isinstance(node, WholeQuery) and id(node) not in before
    )
    names = {sql.rpartition(".")[2].lower() for sql in folded}
    return any(c.name.lower() in names for query in later for c in query.find_all(exp.Column))


def _is_star(select: exp.Expr, scope: Scope) -> bool:
    first, *rest = select.expressions
    plain = not rest and all(source.starred for source in scope.sources)
    return plain and isinstance(first.this, exp.Star) and not first.args.get("table")


def _group_by(subject: Subject, selected: list[Selected]) -> GroupBy | None:
    keys = children(subject.select, "group")
    aggregates = any(
        isinstance(node, Call)
        and node.this in AGGREGATES
        and not (isinstance(node.parent, Over) and node.parent.this is node)
        for node in subject.nodes
    )
    if keys or aggregates:
        return GroupBy(keys, selected, subject.scope)
    return None


def _filters(select: exp.Expr, block: QueryBlock, after: Scope) -> None:
    having, qualify = select.args.get("having"), select.args.get("qualify")
    if not having and not qualify:
        return
    # An alias reads better than its expression, and BigQuery sees aliases in these two clauses.
    named = {
        item.output.name.lower(): item.output.reference().value
        for item in block.items
        if item.output.named and not item.is_star
    }
    groups = replace(after, qualify=True, allows_windows=False)
    if after.grouping is None:  # with nothing grouped, HAVING is one more WHERE
        block.where += groups.rows().conditions(having)
    else:
        block.having = replace(groups, named={} if after.layers else named).conditions(having)
    block.qualify = replace(after, qualify=True, named=named).conditions(qualify)
    block.names_used = bool(after.names_used)


def _order(keys: list[exp.Expr], block: QueryBlock, scope: Scope) -> list[Sort]:
    visible, order = list(block.items), []
    for key in keys:
        position = sort_position(key, visible)
        if position is None:
            value = scope.value(key.this)
            if (value.constant is not None or value.is_null) and not block.has_star:
                continue
            spellings = [
                value.sql,
                *(
                    value.sql.removeprefix(f"{s.alias}.")
                    for s in scope.sources[:1]
                    if len(scope.sources) == 1 and value.sql.count(".") == 1
                ),
            ]
            same = (
                index
                for index, item in enumerate(block.items)
                if item.value.sql in spellings and item.value.case_specific == value.case_specific
            )
            position = next(same, len(block.items))
            if position == len(block.items):
                block.items.append(Item(Output(f"lz_sort_{position}", value), hidden=True))
        order.append(Sort(position, direction(key)))
    return order
