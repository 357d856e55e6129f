"""The translator of one statement's queries and expressions, which other folders call."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sqlglot import exp

from converters.findings import RefusedByTeradataError, UntranslatableError
from converters.session import Session
from converters.sql.block import QueryBlock, projected, within_ranges
from converters.sql.codes import SqlCode
from converters.sql.context import Context, invalid
from converters.sql.expressions import translate
from converters.sql.from_clause import add_item, column_names, join_qualifiers
from converters.sql.grammar.nodes import in_query
from converters.sql.queries import translate_query
from converters.sql.scope import Rules, Scope
from converters.sql.sources import Output, RowSource
from converters.sql.typed.conversions import assign
from converters.sql.typed.formats import as_padded_text
from converters.sql.unset_values import rely_on_size
from converters.sql.values import Value
from lz_core.names import TableName
from lz_core.schema import Column, Schema
from lz_core.types import TypeKind

_RULES = Rules(translate, translate_query)


@dataclass(frozen=True, slots=True)
class Query:
    sql: str
    columns: tuple[Output, ...]
    has_star: bool  # it selects `*` from a table without DDL, so `columns` is incomplete
    is_recursive: bool  # it starts WITH RECURSIVE, which no subquery may

    @property
    def schema(self) -> Schema | None:
        """None unless every column and its type is known."""
        columns = [output.column for output in self.columns]
        known = tuple(column for column in columns if column is not None)
        return Schema(known) if len(known) == len(columns) and not self.has_star else None


class Translator:
    def __init__(self, session: Session, line: int, lenient: bool = False) -> None:
        self._context = Context(session, line, lenient)
        self._top = Scope(self._context, _RULES)

    @property
    def session(self) -> Session:
        return self._context.session

    @property
    def tables_read(self) -> list[TableName]:
        return self._context.tables_read

    def query(
        self,
        tree: exp.Expr,
        into: Sequence[Column] | None = None,
        names: bool | Sequence[str] = False,
        spooled: bool = False,
    ) -> Query:
        """With `into`, each value is assigned to its column. `names` aliases or renames them."""
        given = [column.name for column in into or ()] if isinstance(names, bool) else names
        self._context.column_names.update(name.lower() for name in given)
        self.foresee([tree])
        with self._located():
            block = self._top.query(tree)
            block = self.spooled(block) if spooled else block
            if into is not None and not block.has_star:
                block = self._assigned(block, into)
            elif not isinstance(names, bool):
                block = block.renamed(names)
            for output in block.outputs if names and into is None else ():
                rely_on_size(self._context, output.value, "the type of a column")
            if names:
                block.name_all()
                block.as_star = block.as_star and block.has_star
            return Query(block.sql(), tuple(block.outputs), block.has_star, block.recursive)

    def scope(self, from_items: Sequence[exp.Expr], uses: Sequence[exp.Expr] = ()) -> Scope:
        """The tables of a FROM clause, and those that `uses` name only as qualifiers."""
        scope = replace(self._top.child(), qualify=True)
        self.foresee([*from_items, *uses])
        with self._located():
            for item in from_items:
                add_item(scope, item)
            join_qualifiers(scope, [node for tree in uses for node in in_query(tree)])
        return scope

    def foresee(self, trees: Sequence[exp.Expr]) -> None:
        """Learn the names of the statement's columns, which its tables' aliases must avoid."""
        found = (name for tree in trees for name in column_names(tree, self._context.session))
        self._context.column_names.update(name.lower() for name in found)

    def row_scope(self, schema: Schema, alias: str | None = None) -> Scope:
        source = RowSource(alias or "", (alias or "").lower(), schema=schema)
        return replace(self._top.child(), sources=[source], qualify=True)

    def value(self, tree: exp.Expr, scope: Scope | None = None) -> Value:
        self.foresee([tree])
        with self._located():
            return (scope or self._top).value(tree)

    def condition(self, tree: exp.Expr, scope: Scope | None = None) -> Value:
        self.foresee([tree])
        with self._located():
            value = (scope or self._top).value(tree)
            if value.kind not in (TypeKind.BOOLEAN, None):
                raise invalid(f"a condition is needed, not a {value.type}")
            return value

    def assign(self, value: Value, column: Column) -> Value:
        with self._located():
            return assign(self._context, value, column)

    def spooled(self, block: QueryBlock) -> QueryBlock:
        """A query whose rows are kept for later, when only their types will be known."""
        return within_ranges(self._context, block)

    def text(self, value: Value) -> Value:
        """The value as its FORMAT shows it; the type's length is the width."""
        with self._located():
            return as_padded_text(self._context, value)

    def take_failure(self) -> str | None:
        """When lenient: Teradata's error code for a row, or NULL, since this was last asked."""
        return self._context.take_failure()

    def _assigned(self, block: QueryBlock, columns: Sequence[Column]) -> QueryBlock:
        if len(block.outputs) != len(columns):
            message = f"{len(block.outputs)} values are selected for {len(columns)} columns"
            code = 3812 if len(block.outputs) < len(columns) else 3813
            raise RefusedByTeradataError(SqlCode.INVALID_QUERY, message, code)
        block = projected(block, lambda index, value: self.assign(value, columns[index]))
        return block.renamed([column.name for column in columns])

    @contextmanager
    def _located(self) -> Iterator[None]:
        try:
            yield
        except UntranslatableError as error:
            error.line = error.line or self._context.line
            raise
        except RecursionError:
            message = "aliases, conversions or WITH tables build on one another too deeply"
            raise UntranslatableError(SqlCode.NESTING_LIMIT, message, self._context.line) from None
