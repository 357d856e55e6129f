"""Expressions with GoogleSQL's precedence. Every operator and function becomes a `Call`.

Stock sqlglot rewrites calls as it reads them and takes other dialects' operators, so the
translation could neither see what was written nor reject what BigQuery rejects.
"""

from __future__ import annotations

import re

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from lz_warehouse.embedded.errors import unsupported
from lz_warehouse.embedded.syntax import nodes
from lz_warehouse.embedded.syntax.nodes import Call, Constant, Construction, Nested, Path
from lz_warehouse.embedded.syntax.tokens import TokenReader
from lz_warehouse.embedded.types import BOOL, BYTES, DATE_PART, FLOAT64, INT64, STRING, Kind
from lz_warehouse.interface import QueryError

_TYPED_LITERALS = frozenset(
    ("DATE", "DATETIME", "TIME", "TIMESTAMP", "JSON", "NUMERIC", "BIGNUMERIC", "DECIMAL")
) | {"BIGDECIMAL"}
_CLOCKS = ("CURRENT_DATE", "CURRENT_DATETIME", "CURRENT_TIME", "CURRENT_TIMESTAMP")
_RESERVED_FUNCTIONS = ("IF", "LEFT", "RIGHT", "GROUPING", "RANGE", "COLLATE")
_SUBSCRIPTS = ("OFFSET", "ORDINAL", "SAFE_OFFSET", "SAFE_ORDINAL")
_PART_POSITIONS = {
    **{f"{kind}_DIFF": 2 for kind in ("DATE", "DATETIME", "TIME", "TIMESTAMP")},
    **{f"{kind}_TRUNC": 1 for kind in ("DATE", "DATETIME", "TIME", "TIMESTAMP")},
    **dict.fromkeys(("LAST_DAY", "NORMALIZE", "NORMALIZE_AND_CASEFOLD"), 1),
}
_FLOAT = re.compile(r"\d*\.?\d*(E[+-]?\d+)?")
_LEVELS = (("|",), ("^",), ("&",), ("<<", ">>"), ("+", "-"), ("*", "/", "||"))
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_COMPARISONS = ("=", "!=", "<>", "<", "<=", ">", ">=")


def call(name: str, *arguments: exp.Expr) -> Call:
    return Call(this=name, expressions=list(arguments))


class ExpressionReader(TokenReader):
    """The grammar of operands, and of the operators between them."""

    positional_parameters = 0

    def query(self) -> exp.Expr:
        if self.at("FROM"):
            raise unsupported("pipe syntax")
        query = self._parse_select(nested=True, parse_subquery_alias=False)
        if isinstance(query, exp.Subquery):
            query = self._parse_query_modifiers(self._parse_set_operations(query))
        return query or self.expected("a query")

    def enclosed_query(self) -> exp.Expr | None:
        """A query in parentheses, if one comes next."""
        depth = 0
        while self.word(depth) == "(":
            depth += 1
        starts = self.word(depth) in ("SELECT", "WITH") and not self.at(*"(" * depth, "WITH", "(")
        if not depth or not starts or (depth > 1 and not self._query_goes_on()):
            return None
        self.need("(")
        query = self.query()
        self.need(")")
        return query

    def _query_goes_on(self) -> bool:
        """Tell `((SELECT 1) UNION ...)` from `((SELECT 1) + 1)`."""
        depth, ahead = 1, 2
        while depth and self._index + ahead < self._tokens_size:
            depth += {"(": 1, ")": -1}.get(self.word(ahead), 0)
            ahead += 1
        if self.word(ahead) == ")":
            self._advance()
            inner = self.word(1) != "(" or self._query_goes_on()
            self._advance(-1)
            return inner
        return self.word(ahead) in ("UNION", "INTERSECT", "EXCEPT", "ORDER BY", "LIMIT")

    def aliased(self) -> exp.Expr:
        value = self.value()
        return exp.Alias(this=value, alias=self.name()) if self.take("AS") else value

    def operand(self) -> exp.Expr:
        node = self._primary()
        while True:
            if self.at(".") and self.word(1) != "*":
                self._advance()
                node = nodes.FieldAccess(this=node, field=self.name(after_dot=True))
            elif self.take("["):
                mode = self.take_any(*_SUBSCRIPTS) if self.word(1) == "(" else None
                node = call(f"[{mode or ''}]", node, self.value())
                self.need("]")
            else:
                return node

    def number(self, sign: str = "") -> exp.Expr:
        text = self.written(self._curr).upper()
        if self.take("."):
            text += self.word()
        self._advance()
        if text.isdecimal() or text.startswith("0X"):
            number = int(sign + text, 10 if text.isdecimal() else 16)
            if not -(2**63) <= number < 2**63:
                raise QueryError(f"Invalid integer literal: {sign}{text}", self._prev.line)
            return Constant(value=number, type=INT64)
        if not _FLOAT.fullmatch(text) or float(text) == float("inf"):
            raise QueryError(f"Invalid floating point literal: {text}", self._prev.line)
        return Constant(value=float(sign + text), type=FLOAT64, written=sign + text)

    def _primary(self) -> exp.Expr:
        word = self.word()
        if self._curr.token_type in (TokenType.NUMBER, TokenType.HEX_STRING) or word == ".":
            return self.number()
        if self.at_quoted():
            text = self.quoted()
            return Constant(value=text, type=STRING if isinstance(text, str) else BYTES)
        if (word in _TYPED_LITERALS and self.at_quoted(1)) or self.at("RANGE", "<"):
            return Constant(type=self.data_type(), value=self.quoted(), typed=True)
        if self.take_any("TRUE", "FALSE", "NULL"):
            return Constant(value={"TRUE": True, "FALSE": False}.get(word), type=BOOL)
        if word == "(":
            return self._parenthesised()
        if word in ("[", "ARRAY", "STRUCT"):
            return self._construction()
        if word in ("@", "?"):
            return self._parameter()
        return self._special_form(word) or self._named()

    def _special_form(self, word: str) -> exp.Expr | None:
        if self.take("CASE"):
            return self._case()
        if self.take("INTERVAL"):
            return self._interval()
        if self.word(1) != "(":
            return call(word) if self.take_any(*_CLOCKS) else None
        if self.take_any("CAST", "SAFE_CAST"):
            return self._conversion(safe=word == "SAFE_CAST")
        if self.take("EXTRACT", "("):
            return self._extract()
        if self.take("EXISTS"):
            return Nested(this=self.enclosed_query() or self.expected("a query"), kind="EXISTS")
        if self.take("WITH"):
            *bindings, result = self.enclosed(lambda: self._maybe_named("AS"))
            return nodes.Let(this=result, expressions=bindings)
        return self._call(word) if self.take_any(*_RESERVED_FUNCTIONS) else None

    def _named(self) -> exp.Expr:
        if not self.at_name():
            self.raise_error(f"Unexpected {self.upcoming()}")
        names = [self.name()]
        while self.at(".") and self.word(1) != "*":
            self._advance()
            names.append(self.name(after_dot=True))
        return self._call(".".join(names)) if self.at("(") else Path(names=tuple(names))

    def _parenthesised(self) -> exp.Expr:
        if query := self.enclosed_query():
            return Nested(this=query, kind="SCALAR")
        items = self.enclosed(self.value) or self.raise_error('Unexpected ")"')
        if len(items) == 1:
            return items[0]
        return Construction(kind=Kind.STRUCT, expressions=list(items), anonymous=True)

    def _construction(self) -> exp.Expr:
        kind = Kind.STRUCT if self.at("STRUCT") else Kind.ARRAY
        type_ = self.data_type() if self.word(1) == "<" else None
        if type_ is None and self.take(kind) and kind is Kind.ARRAY and self.at("("):
            return Nested(this=self.enclosed_query() or self.expected("a query"), kind="ARRAY")
        if kind is Kind.ARRAY:
            items = self.enclosed(self.value, "[]")
        else:
            items = self.enclosed(self.value if type_ else self.aliased)
        return Construction(kind=kind, type=type_, expressions=list(items))

    def _parameter(self) -> exp.Expr:
        if self.take("?"):
            self.positional_parameters += 1
            return nodes.Parameter(key=str(self.positional_parameters))
        self.need("@")
        if self.take("@"):
            return nodes.Parameter(key=".".join(self.object_name()).lower(), system=True)
        return nodes.Parameter(key=self.name(after_dot=True).lower())

    def _maybe_named(self, sign: str) -> exp.Expr:
        """A value, which a name and `sign` may come before."""
        if self.word(1) != sign:
            return self.value()
        name = self.name()
        self.need(sign)
        return exp.Alias(this=self.value(), alias=name)

    def _case(self) -> exp.Expr:
        subject = [] if self.at("WHEN") else [self.value()]
        branches = []
        while self.take("WHEN"):
            branches.append(self.value())
            self.need("THEN")
            branches.append(self.value())
        if not branches:
            self.expected("WHEN")
        otherwise = self.value() if self.take("ELSE") else Constant(value=None, type=BOOL)
        self.need("END")
        return call("CASE VALUE" if subject else "CASE WHEN", *subject, *branches, otherwise)

    def _date_part(self) -> exp.Expr:
        part = self.name().upper()
        if part == "WEEK" and self.at("("):
            part = f"WEEK({''.join(self.enclosed(self.name)).upper()})"
        return Constant(value=part, type=DATE_PART)

    def _interval(self) -> exp.Expr:
        amount, first = self.value(), self._date_part()
        last = [self._date_part()] if self.take("TO") else []
        return call("INTERVAL", amount, first, *last)

    def _zone(self) -> list[exp.Expr]:
        return [self.value()] if self.take("AT", "TIME", "ZONE") else []

    def _extract(self) -> exp.Expr:
        part = self._date_part()
        self.need("FROM")
        node = call("EXTRACT", part, self.value(), *self._zone())
        self.need(")")
        return node

    def _conversion(self, safe: bool) -> exp.Expr:
        self.need("(")
        value = self.value()
        self.need("AS")
        type_ = self.data_type()
        if str(type_) != str(type_.plain):
            raise QueryError("Parameterized types are not allowed in CAST expressions")
        pattern = [self.value(), *self._zone()] if self.take("FORMAT") else []
        self.need(")")
        return nodes.CastCall(this=value, to=type_, safe=safe, expressions=pattern)

    def _call(self, name: str) -> exp.Expr:
        self.need("(")
        distinct = self.take("DISTINCT")
        star = self.take("*")
        arguments: list[exp.Expr] = []
        part_position = _PART_POSITIONS.get(name.upper().removeprefix("SAFE."))
        while not self.at(")") and (not arguments or self.take(",")):
            is_part = len(arguments) == part_position
            arguments.append(self._date_part() if is_part else self._maybe_named("=>"))
        node = call(name, *arguments)
        if distinct or star or not self.at(")"):
            self._aggregate_modifiers(node, distinct, star)
        self.need(")")
        if self.take("OVER"):
            node.set("over", self.window())
        return node

    def _aggregate_modifiers(self, node: Call, distinct: bool, star: bool) -> None:
        node.set("distinct", distinct)
        node.set("star", star)
        if nulls := self.take_any("IGNORE", "RESPECT"):
            self.need("NULLS")
            node.set("nulls", nulls)
        if self.take("HAVING"):
            extreme = self.take_any("MAX", "MIN") or self.expected("MAX or MIN")
            if node.this.upper() != "ANY_VALUE":
                raise unsupported(f"HAVING {extreme} in {node.this}")
            node.set("this", f"{extreme}_BY")
            node.append("expressions", self.value())
        node.set("order", self._parse_order())
        node.set("limit", self.value() if self.take("LIMIT") else None)

    def window(self) -> exp.Expr:
        if not self.take("("):
            return exp.Window(base=self.name())
        window = exp.Window(base=self.name() if self.at_name() else None)
        if self.take("PARTITION BY"):
            window.set("partition_by", list(self.listed(self.value)))
        window.set("order", self._parse_order())
        if unit := self.take_any("ROWS", "RANGE"):
            between, start = self.take("BETWEEN"), self._frame_edge()
            if between:
                self.need("AND")
            end = self._frame_edge() if between else call("CURRENT ROW")
            window.set("spec", call(unit, start, end))
        self.need(")")
        return window

    def _frame_edge(self) -> exp.Expr:
        if self.take("CURRENT", "ROW"):
            return call("CURRENT ROW")
        distance = [] if self.take("UNBOUNDED") else [self.value()]
        side = self.take_any("PRECEDING", "FOLLOWING") or self.expected("PRECEDING or FOLLOWING")
        return call(side if distance else f"UNBOUNDED {side}", *distance)

    def value(self) -> exp.Expr:
        terms = [self._conjunction()]
        while self.take("OR"):
            terms.append(self._conjunction())
        return call("OR", *terms) if len(terms) > 1 else terms[0]

    def _conjunction(self) -> exp.Expr:
        terms = [self._negation()]
        while self.take("AND"):
            terms.append(self._negation())
        return call("AND", *terms) if len(terms) > 1 else terms[0]

    def _negation(self) -> exp.Expr:
        return call("NOT", self._negation()) if self.take("NOT") else self._comparison()

    def _comparison(self) -> exp.Expr:
        left = self.arithmetic()
        if symbol := self.take_any(*_COMPARISONS):
            return call("!=" if symbol == "<>" else symbol, left, self.arithmetic())
        if self.take("IS"):
            negated, test = self.take("NOT"), self._is(left)
        elif self.word(self.at("NOT")) in ("BETWEEN", "LIKE", "IN"):
            negated, test = self.take("NOT"), self._membership(left)
        else:
            return left
        return call("NOT", test) if negated else test

    def _is(self, left: exp.Expr) -> exp.Expr:
        if self.take("DISTINCT", "FROM"):
            return call("IS DISTINCT FROM", left, self.arithmetic())
        what = self.take_any("NULL", "TRUE", "FALSE", "UNKNOWN")
        return call(f"IS {what or self.expected('NULL, TRUE, FALSE or UNKNOWN')}", left)

    def _membership(self, left: exp.Expr) -> exp.Expr:
        if self.take("BETWEEN"):
            low = self.arithmetic()
            self.need("AND")
            return call("BETWEEN", left, low, self.arithmetic())
        negated = self._prev.token_type is TokenType.NOT
        if self.take("LIKE"):
            return self._like(left, negated)
        self.need("IN")
        if self.take("UNNEST"):
            return call("IN UNNEST", left, *self.enclosed(self.value))
        if query := self.enclosed_query():
            return Nested(this=query, kind="IN", left=left)
        return call("IN", left, *self.enclosed(self.value))

    def _like(self, left: exp.Expr, negated: bool) -> exp.Expr:
        quantifier = self.take_any("ANY", "SOME", "ALL")
        if quantifier is None:
            return call("LIKE", left, self.arithmetic())
        tests = [call("LIKE", left, pattern) for pattern in self.enclosed(self.value)]
        # NOT LIKE ANY is "some pattern does not match", the negation of LIKE ALL.
        return call("AND" if (quantifier == "ALL") != negated else "OR", *tests)

    def arithmetic(self, lowest: int = 0) -> exp.Expr:
        left = self._signed()
        while True:
            symbol = self.word()
            doubled = symbol in ("<", ">") and self.word(1) == symbol
            level = _PRECEDENCE.get(symbol * (1 + doubled), -1)
            if level < lowest:
                return left
            self._advance(1 + doubled)
            left = call(symbol * (1 + doubled), left, self.arithmetic(level + 1))

    def _signed(self) -> exp.Expr:
        sign = self.take_any("-", "+", "~")
        if sign is None:
            return self.operand()
        if sign == "-" and self._curr.token_type is TokenType.NUMBER:
            return self.number(sign)
        return call(f"UNARY {sign}", self._signed())

    def _parse_disjunction(self) -> exp.Expr | None:
        return self.value()

    def _parse_assignment(self) -> exp.Expr | None:
        return self.value()

    def _parse_bitwise(self) -> exp.Expr | None:
        return self.arithmetic()

    def _parse_term(self, parse_mod: bool = True) -> exp.Expr | None:
        return self.arithmetic()


def is_call(node: exp.Expr, name: str) -> bool:
    return isinstance(node, Call) and node.this.upper() == name


def literal_value(node: exp.Expr) -> object:
    return node.args["value"] if isinstance(node, Constant) else None
