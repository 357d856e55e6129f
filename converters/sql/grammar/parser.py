"""The grammar of queries, and the parser that statements build on."""

from __future__ import annotations

from sqlglot import exp

from converters.sql.functions.library import FUNCTION_NAMES
from converters.sql.grammar.calls import LEGACY_FUNCTIONS
from converters.sql.grammar.cursor import MAX_NESTING
from converters.sql.grammar.nodes import Derived, Expand, Select, Top, TypeConversion, WholeQuery
from converters.sql.grammar.tables import TEMPORAL_WORDS, TableGrammar

_QUERY_WORDS = ("SELECT", "SEL", "WITH")
_SET_OPERATORS = ("UNION", "INTERSECT", "EXCEPT", "MINUS")
_LOCKS = ("ACCESS", "READ", "SHARE", "WRITE", "EXCLUSIVE", "EXCL", "CHECKSUM")
_SYNTAX_FUNCTIONS = frozenset({"CAST", "TRYCAST", "POSITION", "INTERVAL", *LEGACY_FUNCTIONS})


class TeradataParser(TableGrammar):
    def is_function(self, name: str) -> bool:
        return name in FUNCTION_NAMES or name in _SYNTAX_FUNCTIONS

    @property
    def at_query(self) -> bool:
        ahead = 0
        while self.peek(ahead) == "(":
            ahead += 1
        return self.peek(ahead) in _QUERY_WORDS

    def locking(self) -> None:
        """Skip LOCKING modifiers: BigQuery reads a snapshot and takes no locks."""
        while self.accept_any(("LOCKING", "LOCK")):
            self.accept_any(("TABLE", "VIEW", "DATABASE", "ROW"))
            if self.at_name and self.word not in _LOCKS:
                self.table_name()
            self.accept_any(("FOR", "IN"))
            if not self.accept_any(_LOCKS) and not self.accept("LOAD", "COMMITTED"):
                self.fail("a kind of lock")
            while self.accept_any(("MODE", "NOWAIT", "OVERRIDE")):
                pass

    def query(self) -> exp.Expr:
        self._descend()
        self._queries_open += 1
        start = self.position
        self.locking()
        node = WholeQuery(ctes=self.separated(self._cte) if self.accept("WITH") else [])
        node.meta["line"] = self.line
        operators = []
        node.append("branches", self._branch(node))
        while operator := self.accept_any(_SET_OPERATORS):
            quantifier = self.accept_any(("ALL", "DISTINCT")) or "DISTINCT"
            operators.append(f"{operator.replace('MINUS', 'EXCEPT')} {quantifier}")
            node.append("branches", self._branch(node))
        node.args["operators"] = tuple(operators)
        self._order(node)
        if self.word == "WITH" and self.peek(2) == "(" and self.is_function(self.peek()):
            self.unsupported("a WITH summary line")
        self._queries_open -= 1
        self._depth -= 1
        return self._claim_comments(node, start)

    def _bracketed_query(self) -> exp.Expr | None:
        if self.word != "(" or not self.at_query:
            return None
        for ahead in range(1, MAX_NESTING):
            if self.peek(ahead) != "(":
                break
            if self._after_brackets(ahead) not in (*_SET_OPERATORS, ")", "ORDER"):
                return None  # ((SELECT ...) + 1), or a join that starts with a derived table
        self.advance()
        query = self.query()
        self.expect(")")
        return query

    def _after_brackets(self, ahead: int) -> str:
        depth = 0
        for index in range(self.position + ahead, len(self._words)):
            depth += (self._words[index] == "(") - (self._words[index] == ")")
            if not depth:
                return self.peek(index + 1 - self.position)
        return ""

    def _cte(self) -> exp.Expr:
        self.accept("RECURSIVE")
        name = self.name()
        columns = tuple(self.bracketed(self.name)) if self.word == "(" else ()
        self.expect("AS", "(")
        query = self.query()
        self.expect(")")
        return Derived(this=query, alias=name, columns=columns)

    def _branch(self, statement: exp.Expr) -> exp.Expr:
        if self.accept("("):
            query = self.query()
            self.expect(")")
            return query
        line = self.line
        if self.word in TEMPORAL_WORDS or self.peek() in TEMPORAL_WORDS:
            self.unsupported("a temporal qualifier")
        if not self.accept_any(("SELECT", "SEL")):
            self.fail("SELECT")
        node = self._select_list()
        node.meta["line"] = line
        while self._clause(node) or self._order(statement):
            pass
        return node

    def _select_list(self) -> exp.Expr:
        node = Select(distinct=self.accept_any(("DISTINCT", "UNIQUE", "ALL")) not in (None, "ALL"))
        if self.accept("NORMALIZE"):
            overlaps_only = self.accept("ON", "OVERLAPS") and not self.accept("OR", "MEETS")
            self.accept("ON", "MEETS", "OR", "OVERLAPS")
            node.set("normalize", "OVERLAPS" if overlaps_only else "MEETS")
        if self.word == "TOP" and self.peek() not in (",", "FROM", "AS"):
            self.advance()
            count, percent = self._primary(), self.accept("PERCENT")
            node.set("top", Top(this=count, percent=percent, ties=self.accept("WITH", "TIES")))
        node.set("expressions", self.separated(self._select_item))
        return node

    def _select_item(self) -> exp.Expr:
        start = self.position
        node: exp.Expr
        if self.accept("*"):
            node = exp.Column(this=exp.Star())
        else:
            node = self.expression()
            if alias := self.alias():
                attributes = self._postfix_attributes() if self.word == "(" else None
                if attributes:
                    node = TypeConversion(this=node, attributes=attributes)
                node = exp.Alias(this=node, alias=alias)
        return self._claim_comments(node, start)

    def _clause(self, node: exp.Expr) -> bool:
        """Read one clause; Teradata takes them in any order."""
        word, start = self.word, self.position
        key = "tables" if word == "FROM" else word.lower()
        if key in node.args:
            return False
        if self.accept("FROM"):
            node.set(key, self.separated(self.table_reference))
        elif self.accept_any(("WHERE", "HAVING", "QUALIFY")):
            condition = self.expression()
            node.set(key, self._claim_comments(condition, start))
        elif self.accept("GROUP", "BY"):
            node.set(key, self.separated(self._grouping))
        elif self.accept("SAMPLE"):
            node.set(key, self._sample())
        elif self.accept("EXPAND", "ON"):
            node.set(key, self._expand())
        return self.position > start

    def _order(self, statement: exp.Expr) -> bool:
        if statement.args.get("order") or not self.accept("ORDER", "BY"):
            return False
        statement.set("order", self.separated(self.sort_key))
        return True

    def _grouping(self) -> exp.Expr:
        self._descend()
        node: exp.Expr
        if self.accept("(", ")"):
            node = exp.Tuple(expressions=[])
        elif self.accept("GROUPING", "SETS"):
            node = exp.GroupingSets(expressions=self.bracketed(self._grouping))
        elif self.peek() == "(" and (word := self.accept_any(("ROLLUP", "CUBE"))):
            kind = exp.Rollup if word == "ROLLUP" else exp.Cube
            node = kind(expressions=self.bracketed(self._grouping))
        else:
            node = self.expression()
        self._depth -= 1
        return node

    def _sample(self) -> exp.Expr:
        self.accept("RANDOMIZED", "ALLOCATION")
        if self.word in ("WITH", "WHEN"):
            self.unsupported("a stratified SAMPLE, or one WITH REPLACEMENT,")
        size = self._primary()
        if self.word == ",":
            self.unsupported("SAMPLE with several sizes")
        return size

    def _expand(self) -> exp.Expr:
        period = self.operand()
        node = Expand(this=period, alias=self.alias() or self.fail("a name for the pieces"))
        if self.accept("BY"):
            if self.accept("ANCHOR"):
                node.set("overlapping", self.accept("PERIOD"))
                node.set("anchor", self.name().upper())
            else:
                node.set("step", self._primary())
        if self.accept("FOR"):
            node.set("within", self.operand())
        return node


def parse_expression(text: str, line: int = 1) -> exp.Expr:
    parser = TeradataParser(text, line)
    node = parser.expression()
    parser.finish()
    return node


def parse_query(text: str, line: int = 1) -> exp.Expr:
    parser = TeradataParser(text, line)
    node = parser.query()
    parser.finish()
    return node
