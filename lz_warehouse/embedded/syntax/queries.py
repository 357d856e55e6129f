"""The parts of a query where sqlglot's grammar is looser than GoogleSQL's."""

from __future__ import annotations

from typing import Any

from sqlglot import exp

from lz_warehouse.embedded.errors import unsupported
from lz_warehouse.embedded.syntax.expressions import ExpressionReader, call
from lz_warehouse.embedded.syntax.nodes import Expansion, FromItem, Path

_AFTER_ITEMS = ("FROM", ")", ";", "UNION", "INTERSECT", "EXCEPT")


class QueryReader(ExpressionReader):
    def label(self) -> str | None:
        """An alias, with or without AS."""
        return self.name() if self.take("AS") or self.at_name() else None

    def source(self) -> FromItem:
        offset = None
        this: exp.Expr
        if self.take("UNNEST"):
            this = call("UNNEST", *self.enclosed(self.value))
        elif query := self.enclosed_query():
            this = exp.Subquery(this=query)
        elif self.take("("):
            joined = FromItem(this=self.source(), joins=list(self._parse_joins()))
            self.need(")")
            return joined
        else:
            is_whole = self.at_name() and "." in self._curr.text  # quoted, so it is no array's path
            this = Path(names=self.object_name(), whole=is_whole)
        self._refuse_table_operators()
        label = self.label()
        if self.take("WITH", "OFFSET"):
            offset = self.label() or "offset"
        self._refuse_table_operators()
        return FromItem(this=this, label=label, offset=offset)

    def _refuse_table_operators(self) -> None:
        if self.at("("):
            raise unsupported("table functions")
        if self.word() in ("TABLESAMPLE", "FOR", "MATCH_RECOGNIZE", "|>") or (
            self.word() in ("PIVOT", "UNPIVOT") and self.word(1) in ("(", "INCLUDE", "EXCLUDE")
        ):
            raise unsupported(f"{self.word()} after a table")

    def _parse_table(self, *_: Any, **__: Any) -> exp.Expr | None:
        return self.source()

    def _parse_join(self, *_: Any, **__: Any) -> exp.Join | None:
        if self.take(","):
            return exp.Join(this=self.source(), kind="CROSS")
        start = self._index
        kind = self.take_any("INNER", "CROSS", "LEFT", "RIGHT", "FULL") or "INNER"
        if kind not in ("INNER", "CROSS"):
            self.take("OUTER")
        if not self.take("JOIN"):
            self._retreat(start)
            return None
        join = exp.Join(this=self.source(), kind=kind)
        if kind != "CROSS" and self.take("ON"):
            join.set("on", self.value())
        elif kind != "CROSS" and self.take("USING"):
            join.set("using", self.enclosed(self.name))
        return join

    def _parse_wrapped_select(self, table: bool = False) -> exp.Expr | None:
        return self.query()

    def _parse_statement(self) -> exp.Expr | None:
        return self.query()

    def _parse_table_alias(self, *_: Any, **__: Any) -> exp.TableAlias | None:
        return exp.TableAlias(this=self._parse_id_var()) if self.at_name() else None

    def _parse_query_modifiers(self, this: Any) -> Any:
        """The clauses after FROM, each at most once and in its place."""
        if isinstance(this, exp.Select):
            this.set("joins", list(self._parse_joins()))
            this.set("where", self._parse_where())
            this.set("group", self._parse_group())
            this.set("having", self._parse_having())
            this.set("qualify", self._parse_qualify())
            this.set("windows", self._parse_window_clause())
        if order := self._parse_order():
            this.set("order", order)
        if self.take("LIMIT"):
            this.set("limit", exp.Limit(expression=self.value()))
            if self.take("OFFSET"):
                this.set("offset", exp.Offset(expression=self.value()))
        return this

    def _parse_projections(self) -> tuple[list[exp.Expr], list[exp.Expr] | None]:
        items = [self._item()]
        while self.take(",") and self._curr and self.word() not in _AFTER_ITEMS:
            items.append(self._item())
        return items, None

    def _item(self) -> exp.Expr:
        if self.take("*"):
            return self._expansion(None)
        value = self.value()
        if self.take(".", "*"):
            return self._expansion(value)
        label = self.label()
        return value if label is None else exp.Alias(this=value, alias=label)

    def _expansion(self, this: exp.Expr | None) -> exp.Expr:
        has_exceptions = self.word(1) == "(" and self.take("EXCEPT")
        without = self.enclosed(self.name) if has_exceptions else ()
        replacements = self.enclosed(self.aliased) if self.take("REPLACE") else ()
        return Expansion(this=this, without=without, replacements=list(replacements))

    def _parse_group(self, skip_group_by_token: bool = False) -> exp.Group | None:
        if not self.take("GROUP BY"):
            return None
        if self.take("ALL"):
            return exp.Group(all=True)
        return exp.Group(expressions=list(self.listed(self._grouping)))

    def _grouping(self) -> exp.Expr:
        if self.take("(", ")"):
            return call("GROUPING SETS", call("GROUPING SETS"))
        if form := self.take_any("ROLLUP", "CUBE", "GROUPING SETS"):
            return call(form, *self.enclosed(self._grouping))
        return self.value()

    def _parse_window_clause(self) -> list[exp.Expr] | None:
        return list(self.listed(self._named_window)) if self.take("WINDOW") else None

    def _named_window(self) -> exp.Expr:
        name = self.name()
        self.need("AS")
        return exp.Alias(this=self.window(), alias=name)
