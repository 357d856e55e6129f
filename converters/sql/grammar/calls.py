"""The grammar of function calls and windows."""

from __future__ import annotations

from abc import ABC, abstractmethod

from sqlglot import exp

from converters.findings import UntranslatableError
from converters.sql.codes import SqlCode
from converters.sql.grammar.data_types import Attributes
from converters.sql.grammar.nodes import (
    Call,
    Difference,
    Numbering,
    Over,
    Span,
    TypeConversion,
    UserCall,
)
from converters.sql.grammar.operators import OperatorGrammar

_SYSTEM_DATABASES = ("TD_SYSFNLIB", "SYSLIB", "SYS_CALENDAR")
# The legacy ordered functions, and how many arguments come before their sort keys.
LEGACY_FUNCTIONS = {"CSUM": 1, "MSUM": 2, "MAVG": 2, "MDIFF": 2, "RANK": 0, "QUANTILE": 1}


class CallGrammar(OperatorGrammar, ABC):
    @abstractmethod
    def is_function(self, name: str) -> bool: ...

    def _call(self, parts: list[str]) -> exp.Expr:
        name = parts[-1] if parts[0] in _SYSTEM_DATABASES else ".".join(parts)
        if name in ("RANGE_N", "CASE_N"):
            return self._numbering(name)
        if not self.is_function(name):
            return self._user_call(parts)
        self.expect("(")
        node = self._arguments(name)
        self.expect(")")
        if self.accept("WITHIN", "GROUP", "(", "ORDER", "BY"):
            node.set("order", self.separated(self.sort_key))
            self.expect(")")
        if name == "INTERVAL":
            span = (
                [
                    Call(this=bound, expressions=[node.expressions[0].copy()])
                    for bound in ("END", "BEGIN")
                ]
                if node.expressions
                else self.fail("a PERIOD")
            )
            return Difference(this=span[0], expression=span[1], to=self.interval_fields())
        self._null_treatment(node)
        if self.accept("RETURNS"):
            return TypeConversion(
                this=node, attributes=self._attributes() or self.fail("a data type"), style="CAST"
            )
        return self._window(node) if self.accept("OVER") else node

    def _numbering(self, name: str) -> exp.Expr:
        self.expect("(")
        subject = self.operand() if name == "RANGE_N" else None
        if subject:
            self.expect("BETWEEN")
        parts: list[exp.Expr] = []
        rest: list[str] = []
        while not parts or self.accept(","):
            if parts and (self.accept("NO", "RANGE") or self.accept("NO", "CASE")):
                rest.append("NO OR UNKNOWN" if self.accept("OR", "UNKNOWN") else "NO")
            elif parts and self.accept("UNKNOWN"):
                rest.append("UNKNOWN")
            else:
                parts.append(self._span(parts) if subject else self.expression())
        self.expect(")")
        return Numbering(this=subject, expressions=parts, rest=tuple(rest))

    def _span(self, earlier: list[exp.Expr]) -> exp.Expr:
        span = Span(low=None if self.accept("*") else self.operand())
        if earlier and earlier[-1].args["before"] and (low := span.args["low"]):
            earlier[-1].set("high", low.copy())
        span.set("before", not self.accept("AND"))
        if not span.args["before"] and not self.accept("*"):
            span.set("high", self.operand())
        if self.accept("EACH"):
            span.set("step", self.operand())
        return span

    def _user_call(self, parts: list[str]) -> exp.Expr:
        """Only the catalog can tell whether it exists. Any syntax of its own shows it does not."""
        line = self.line
        try:
            arguments = [] if self.accept("(", ")") else self.bracketed(self.expression)
            if len(parts) < 3 and self.word not in ("OVER", "WITHIN", "RETURNS", "."):
                database = parts[0] if parts[1:] else None
                return UserCall(this=parts[-1], database=database, expressions=arguments)
        except UntranslatableError as error:
            if error.code is not SqlCode.SQL_SYNTAX:
                raise
        message = f"the function {'.'.join(parts)} has no translation"
        raise UntranslatableError(SqlCode.UNKNOWN_FUNCTION, message, line)

    def _arguments(self, name: str) -> exp.Expr:
        if self.word == ")":
            return Call(this=name)
        if name in LEGACY_FUNCTIONS:
            return self._legacy(name)
        match name:
            case "CAST" | "TRYCAST":
                return self._cast(name)
            case "EXTRACT":
                field = self.name().upper()
                self.expect("FROM")
                return Call(this=name, option=field, expressions=[self.expression()])
            case "TRIM":
                return self._trim()
            case "POSITION":
                sought = self.operand()
                self.expect("IN")
                return Call(this="INDEX", expressions=[self.expression(), sought])
            case "TRANSLATE" | "TRANSLATE_CHK":
                text = self.expression()
                self.expect("USING")
                option = self.name().upper() + " WITH ERROR" * self.accept("WITH", "ERROR")
                return Call(this=name, option=option, expressions=[text])
            case "COUNT" if self.accept("*"):
                return Call(this=name)
        return self._plain_arguments(name)

    def _plain_arguments(self, name: str) -> exp.Expr:
        distinct = self.accept_any(("DISTINCT", "UNIQUE", "ALL")) in ("DISTINCT", "UNIQUE")
        arguments = self.separated(self.expression)
        if name in ("SUBSTRING", "SUBSTR") and self.accept("FROM"):
            arguments.append(self.expression())
            if self.accept("FOR"):
                arguments.append(self.expression())
        node = Call(this=name, expressions=arguments, distinct=distinct)
        if name == "XMLAGG" and self.accept("ORDER", "BY"):
            node.set("order", self.separated(self.sort_key))
        if name == "XMLAGG" and self.accept("RETURNING"):
            self.accept_any(("CONTENT", "SEQUENCE"))
        self._null_treatment(node)
        return node

    def _null_treatment(self, node: exp.Expr) -> None:
        if self.accept("IGNORE", "NULLS"):
            node.set("option", "IGNORE NULLS")
        else:
            self.accept("RESPECT", "NULLS")

    def _cast(self, style: str) -> exp.Expr:
        value = self.expression()
        self.expect("AS")
        attributes = self._attributes() or self.fail("a data type")
        if self.accept("AT"):
            self.unsupported("CAST with AT")
        return TypeConversion(this=value, attributes=attributes, style=style)

    def _attributes(self) -> Attributes | None:
        found = None
        while more := self.attribute(found or Attributes()):
            found = more
            self.accept(",")
        return found

    def _trim(self) -> exp.Expr:
        side = self.accept_any(("BOTH", "LEADING", "TRAILING"))
        arguments = [] if self.word == "FROM" else [self.expression()]
        if self.accept("FROM"):
            arguments.insert(0, self.expression())
        name = {"LEADING": "LTRIM", "TRAILING": "RTRIM"}.get(side or "", "TRIM")
        return Call(this=name, expressions=arguments)

    def _legacy(self, name: str) -> exp.Expr:
        arguments = []
        for _ in range(LEGACY_FUNCTIONS[name]):
            arguments.append(self.expression())
            self.expect(",")
        return Call(this=name, expressions=arguments, order=self.separated(self.sort_key))

    def sort_key(self) -> exp.Expr:
        key = self.expression()
        direction = self.accept_any(("ASC", "DESC", "ASCENDING", "DESCENDING"))
        nulls = None
        if self.accept("NULLS"):
            nulls = self.accept_any(("FIRST", "LAST")) or self.fail("FIRST or LAST")
        return exp.Ordered(this=key, desc=direction and direction.startswith("D"), nulls=nulls)

    def _window(self, function: exp.Expr) -> exp.Expr:
        self.expect("(")
        node = Over(this=function)
        if self.accept("PARTITION", "BY"):
            node.set("partition", self.separated(self.expression))
        if self.accept("ORDER", "BY"):
            node.set("order", self.separated(self.sort_key))
        if self.accept("WITH", "TIES"):
            node.set("ties", self.accept_any(("LOW", "HIGH", "AVG", "DENSE")) or self.fail("LOW"))
        if self.accept("RESET", "WHEN"):
            node.set("reset", self.expression())
        if unit := self.accept_any(("ROWS", "RANGE")):
            node.set("frame", f"{unit} {self._frame()}")
        self.expect(")")
        return node

    def _frame(self) -> str:
        if not self.accept("BETWEEN"):
            return f"BETWEEN {self._frame_bound()} AND CURRENT ROW"
        start = self._frame_bound()
        self.expect("AND")
        return f"BETWEEN {start} AND {self._frame_bound()}"

    def _frame_bound(self) -> str:
        if self.accept("CURRENT", "ROW"):
            return "CURRENT ROW"
        rows = self.name() if self.word.startswith("${") else self.accept_any(("UNBOUNDED",))
        rows = rows or str(self.integer())
        return f"{rows} {self.accept_any(('PRECEDING', 'FOLLOWING')) or self.fail('PRECEDING')}"
