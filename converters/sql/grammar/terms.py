"""The grammar of literals, columns, CASE and the conversions that follow a value."""

from __future__ import annotations

import re
from abc import ABC

from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from converters.findings import RefusedByTeradataError
from converters.sql.codes import SqlCode
from converters.sql.grammar.calls import CallGrammar
from converters.sql.grammar.data_types import INTERVAL_FIELDS, Attributes
from converters.sql.grammar.nodes import Call, Difference, Operation, TypeConversion, TypedLiteral
from converters.sql.grammar.operators import STRENGTH
from lz_core.types import ColumnType, TypeKind

_NILADIC_WORDS = """
    CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP DATE TIME USER CURRENT_USER SESSION DATABASE ACCOUNT
    ROLE CURRENT_ROLE PROFILE UNTIL_CHANGED UNTIL_CLOSED TEMPORAL_DATE TEMPORAL_TIMESTAMP DEFAULT
"""
_NILADIC = frozenset(_NILADIC_WORDS.split())
_ATTRIBUTES = frozenset({"FORMAT", "TITLE", "NAMED", "CASESPECIFIC", "UPPERCASE"})
_ALSO_VALUES = frozenset(
    {"DATE", "TIME", "INTERVAL", "PERIOD", "NUMBER", "JSON", "XML", "CS", "UC"}
)
_CHARACTER_SETS = {"_LATIN": "latin-1", "_UNICODE": "utf-16-be"}
_RESERVED_FUNCTIONS = frozenset({"LEFT", "RIGHT", "END", "MOD"})
_HEX_INTEGERS = {"XI1": 1, "XI2": 2, "XI": 4, "XI4": 4, "XI8": 8}


class TermGrammar(CallGrammar, ABC):
    def term(self) -> exp.Expr:
        line = self.line
        node = self._primary()
        node.meta["line"] = line
        while self.accept("AT"):
            node = self._at_zone(node)
        if self.word != "(":
            return node
        start, converted = self.position, self._converted(node)
        if self.word in STRENGTH:
            return converted
        self.rewind(start)
        return node

    def _converted(self, node: exp.Expr) -> exp.Expr:
        """A final phrase converts all before it: `a / 12 (FORMAT '99')` formats the quotient."""
        node = self._difference(node) or node
        while self.word in ("(", "AT"):
            if self.accept("AT"):
                node = self._at_zone(node)
            elif attributes := self._postfix_attributes():
                node = TypeConversion(this=node, attributes=attributes)
            else:
                break
        return node

    def _difference(self, node: exp.Expr) -> exp.Expr | None:
        if self.word not in INTERVAL_FIELDS:
            return None
        inner = node.unnest()
        if not isinstance(inner, Operation) or inner.args["operator"] != "-":
            return None
        return Difference(this=inner.this, expression=inner.expression, to=self.interval_fields())

    def _primary(self) -> exp.Expr:
        word = self.word
        if self.at_number or word == ".":
            return self._number()
        if self.at_string or word in _CHARACTER_SETS:
            return self._string()
        if self.at("U", "&"):
            return self._escaped_string(4)
        if word == "(":
            return self._brackets()
        if self.accept(":"):
            return self._parameter()
        if self.accept("NULL"):
            return exp.Null()
        if self.accept("CASE"):
            return self._case()
        if self.accept("EXISTS"):
            return exp.Exists(this=self._bracketed_query() or self.fail("a subquery"))
        if word in ("DATE", "TIME", "TIMESTAMP", "INTERVAL") and (literal := self._typed_literal()):
            return literal
        if word == "PERIOD" and self._next.token_type is TokenType.STRING:
            return self._period_literal()
        if not self.at_name and not (word in _RESERVED_FUNCTIONS and self.peek() == "("):
            self.fail("an expression")
        return self._named()

    def _number(self) -> exp.Expr:
        text = "." + self.number() if self.accept(".") else self.number()
        if text[-1] in "eE" or len(text) > 80:
            self.fail("a valid number before this")
        return exp.Literal(this=text, is_string=False)

    def _string(self) -> exp.Expr:
        encoding = _CHARACTER_SETS[self.accept_any(_CHARACTER_SETS) or "_LATIN"]
        if self.at("U", "&"):
            return self._escaped_string(2 if encoding == "latin-1" else 4)
        text = self.string()
        if not (self.touches_previous and self.word.startswith("X")):
            return exp.Literal(this=text, is_string=True)
        try:
            if self.word in _HEX_INTEGERS:
                raw = bytes.fromhex(text.zfill(2 * _HEX_INTEGERS[self.name().upper()]))
                number = int.from_bytes(raw, signed=True)
                digits = exp.Literal(this=str(abs(number)), is_string=False)
                return exp.Neg(this=digits) if number < 0 else digits
            if self.accept_any(("XC", "XCV", "XCF")):
                return exp.Literal(this=bytes.fromhex(text).decode(encoding), is_string=True)
            if self.accept_any(("XB", "XBV", "XBF")):
                return exp.HexString(this=bytes.fromhex(text + "0" * (len(text) % 2)).hex())
        except ValueError:
            self.fail("hexadecimal digits in the literal before this")
        return exp.Literal(this=text, is_string=True)

    def _escaped_string(self, digits: int) -> exp.Expr:
        """`U&'Stra#00DFe' UESCAPE '#'`."""
        self.expect("U", "&")
        text = self.string()
        mark = self.string() if self.accept("UESCAPE") else "\\"
        if len(mark) != 1:
            self.fail("one escape character before this")

        def letter(found: re.Match[str]) -> str:
            if found[1] is None:
                self.fail("hexadecimal digits after each escape in the literal before this")
            return mark if found[1] == mark else chr(int(found[1], 16))

        escape = re.escape(mark)
        code = rf"\+0[0-9A-F]{{5}}|\+10[0-9A-F]{{4}}|[0-9A-F]{{{digits}}}"
        text = re.sub(f"{escape}({escape}|{code})?", letter, text, flags=re.IGNORECASE)
        paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return exp.Literal(this=paired, is_string=True)

    def _typed_literal(self) -> exp.Expr | None:
        start, kind = self.position, TypeKind(self.name().upper())
        sign = (self.accept_any(("-", "+")) or "") if kind is TypeKind.INTERVAL else ""
        if not self.at_string:
            self.rewind(start)
            return None
        text = sign.strip("+") + self.string().strip()
        if kind is TypeKind.INTERVAL and text[-1:].isalpha():
            message = "Syntax error: an interval's unit belongs after its quotes."
            raise RefusedByTeradataError(SqlCode.SQL_SYNTAX, message, 3706)
        type_ = self.interval_fields() if kind is TypeKind.INTERVAL else ColumnType(kind)
        return TypedLiteral(this=text.removeprefix("--"), to=type_)

    def _period_literal(self) -> exp.Expr:
        self.advance()
        bounds: list[exp.Expr] = []
        for text in (part.strip(" '") for part in self.string().strip(" ()").split(",")):
            kind = TypeKind.TIMESTAMP if ":" in text else TypeKind.DATE
            forever = text.upper() == "UNTIL_CHANGED"
            bounds.append(
                Call(this=text.upper()) if forever else TypedLiteral(this=text, to=ColumnType(kind))
            )
        return Call(this="PERIOD", expressions=bounds)

    def _parameter(self) -> exp.Expr:
        name = self.name()
        while self.accept("."):
            name += "." + self.name()
        return exp.Placeholder(this=name)

    def _brackets(self) -> exp.Expr:
        if query := self._bracketed_query():
            return exp.Subquery(this=query)
        items = self.bracketed(self.expression)
        if len(items) > 1:
            return exp.Tuple(expressions=items)
        return self._difference(items[0]) or exp.Paren(this=items[0])

    def _case(self) -> exp.Expr:
        subject = None if self.word == "WHEN" else self.expression()
        branches: list[exp.Expr] = []
        while self.word == "WHEN" or not branches:
            self.expect("WHEN")
            test = self.expression()
            self.expect("THEN")
            branches.append(exp.If(this=test, true=self.expression()))
        default = self.expression() if self.accept("ELSE") else None
        self.expect("END")
        return exp.Case(this=subject, ifs=branches, default=default)

    def _named(self) -> exp.Expr:
        word, parts = self.word, [self.name()]
        while self.accept("."):
            if self.accept("*"):
                return _column(exp.Star(), parts)
            parts.append(self.name())
        if self.word == "(" and not self._at_conversion(parts[-1].upper()):
            return self._call([part.upper() for part in parts])
        if len(parts) == 1 and word in _NILADIC:
            return Call(this=word)
        if len(parts) > 3:
            self.fail("at most database.table.column before this")
        return _column(exp.Identifier(this=parts[-1]), parts[:-1])

    def _at_conversion(self, name: str) -> bool:
        """Tell `x (DATE)` from `f(DATE)`: only a known function can take such an argument."""
        if self.peek() in _ATTRIBUTES and self.peek(2) not in ("(", ",", "."):
            return self.peek(2) != ")" or self.peek() in ("CASESPECIFIC", "UPPERCASE")
        if self.is_function(name) and name not in _NILADIC and self.peek() in _ALSO_VALUES:
            return False
        start = self.position
        found = self._postfix_attributes() is not None
        self.rewind(start)
        return found

    def _postfix_attributes(self) -> Attributes | None:
        start = self.position
        self.expect("(")
        literal = self.word in ("DATE", "TIME", "TIMESTAMP", "INTERVAL") and not self.peek()
        attributes = None if literal else self._attributes()
        if attributes is None or not self.accept(")"):
            self.rewind(start)
            return None
        return attributes

    def _at_zone(self, node: exp.Expr) -> exp.Expr:
        if self.accept("LOCAL"):
            return Call(this="AT TIME ZONE", expressions=[node])
        self.accept("TIME", "ZONE")
        sign = self.accept_any(("-", "+"))
        zone = self._primary()
        return Call(
            this="AT TIME ZONE", expressions=[node, exp.Neg(this=zone) if sign == "-" else zone]
        )


def _column(this: exp.Expr, qualifiers: list[str]) -> exp.Expr:
    names = [exp.Identifier(this=part) for part in reversed(qualifiers)]
    return exp.Column(this=this, **dict(zip(("table", "db"), names, strict=False)))
