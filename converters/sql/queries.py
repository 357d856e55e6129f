"""Whole queries: WITH, set operations and the final order."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

from sqlglot import exp

from converters.findings import UntranslatableError
from converters.googlesql.layout import subquery
from converters.sql.block import Item, QueryBlock, Sort, within_ranges
from converters.sql.codes import SqlCode
from converters.sql.context import invalid
from converters.sql.from_clause import query_source
from converters.sql.googlesql import quoted
from converters.sql.grammar.nodes import Select, WholeQuery, children
from converters.sql.scope import Scope
from converters.sql.selects import sort_position, translate_select
from converters.sql.set_operations import combined, in_types_of
from converters.sql.sources import Output, RowSource
from converters.sql.windows import direction


def translate_query(statement: exp.Expr, outer: Scope) -> QueryBlock:
    comments = statement.pop_comments()
    tables = _WithTables(outer, children(statement, "ctes")) if statement.args.get("ctes") else None
    try:
        block = _body(statement, tables.scope if tables else outer)
    except UntranslatableError as error:
        error.line = error.line or statement.meta.get("line")
        raise
    if tables:
        block.ctes = [*tables.definitions, *block.ctes]
        block.recursive = block.recursive or tables.recursive
    block.comments = [*comments, *block.comments]
    return block


def _body(statement: exp.Expr, scope: Scope) -> QueryBlock:
    branches, order = statement.args["branches"], children(statement, "order")
    if len(branches) == 1 and isinstance(branches[0], Select):
        return translate_select(branches[0], order, scope)
    blocks = [_branch(branch, scope) for branch in branches]
    block = combined(scope.context, blocks, statement.args["operators"])
    if order and (block.order or block.limit):
        block = block.wrapped()
    if order:
        visible = block.visible
        block.order = [Sort(_position(key, visible, block, scope), direction(key)) for key in order]
    return block


def _branch(node: exp.Expr, scope: Scope) -> QueryBlock:
    if isinstance(node, WholeQuery):
        return translate_query(node, scope)
    return translate_select(node, [], scope)


def _position(key: exp.Expr, items: list[Item], block: QueryBlock, scope: Scope) -> int:
    position = sort_position(key, items)
    if position is not None:
        return position
    if not block.has_star:
        raise invalid("the ORDER BY of a set operation can only name or number its columns")
    untyped = replace(scope.child(), sources=[RowSource("", is_open=True)])
    block.items.append(Item(Output("lz_sort", untyped.value(key.this)), hidden=True))
    return len(block.items) - 1


@dataclass(slots=True)
class _WithTables:
    """The tables of a WITH. Teradata takes any order, but BigQuery's follow those they read."""

    scope: Scope
    nodes: list[exp.Expr]
    definitions: list[str] = field(default_factory=list)
    sources: dict[str, RowSource | None] = field(default_factory=dict)  # None while it is built
    recursive: bool = False

    def __post_init__(self) -> None:
        own = {node.alias.lower(): partial(self._source, node) for node in self.nodes}
        self.scope = replace(self.scope.child(), ctes={**self.scope.ctes, **own})
        for node in self.nodes:
            self._source(node)

    def _source(self, node: exp.Expr) -> RowSource:
        name = node.alias.lower()
        if name not in self.sources:
            self.sources[name] = None
            block = (
                self._recursion(node)
                if _reads(node.this, name)
                else self._named(node, self.scope.query(node.this))
            )
            source = self.sources[name] = query_source(block, node.alias)
            self.definitions.append(f"{quoted(source.alias)} AS {subquery(block.sql())}")
        found = self.sources[name]
        if found is None:
            raise invalid(f"{node.alias} is defined in terms of itself, with no first SELECT")
        return found

    def _named(self, node: exp.Expr, block: QueryBlock) -> QueryBlock:
        return block.renamed(node.args["columns"]) if node.args.get("columns") else block

    def _recursion(self, node: exp.Expr) -> QueryBlock:
        statement, name, context = node.this, node.alias.lower(), self.scope.context
        *first, last = statement.args["branches"]
        *operators, operator = statement.args["operators"] or [""]
        if operator != "UNION ALL" or any(_reads(branch, name) for branch in first):
            message = f"BigQuery allows {node.alias} one recursive SELECT, after the last UNION ALL"
            raise UntranslatableError(SqlCode.UNSUPPORTED_QUERY, message, statement.meta["line"])
        self.recursive = True
        seeds = [_branch(branch, self.scope) for branch in first]
        seed = within_ranges(context, self._named(node, combined(context, seeds, operators)))
        for item in seed.items:  # later rows need not be as tidy as the first
            item.output = replace(
                item.output, value=replace(item.value, trimmed=False, upper=False, printable=False)
            )
        self.sources[name] = query_source(seed, node.alias)
        # Each round feeds the next, so no bound on a counter's size holds unless it is enforced.
        step = within_ranges(context, in_types_of(context, seed, _branch(last, self.scope)))
        items = seed.references()
        for item, later in zip(items, step.items, strict=False):
            item.output = replace(item.output, sources=item.output.sources | later.output.sources)
        return QueryBlock(
            items, branches=[seed, step], operator=operator, comments=statement.pop_comments()
        )


def _reads(query: exp.Expr, name: str) -> bool:
    return any(not t.text("db") and t.name.lower() == name for t in query.find_all(exp.Table))
