"""The phrases that recur in TPT's grammar: names, joined strings and attribute lists."""

from __future__ import annotations

from dataclasses import replace

from converters.lexing.tokens import TokenKind, code_tokens
from converters.tpt.syntax import Attribute, SchemaDefinition, TableSchema, Text
from converters.utilities.cursor import UtilityCursor

_ATTRIBUTE_TYPES = ("VARCHAR", "INTEGER", "INT", "CHARACTER VARYING", "CHAR VARYING", "CHAR")


class TptCursor(UtilityCursor):
    """A position in a job script whose variables have their values."""

    def unfold(self) -> None:
        """Where no string can stand, read a variable's string as script text."""
        token = self.token()
        if token.variable and token.kind is TokenKind.STRING:
            inner = [replace(part, line=token.line) for part in code_tokens(token.value)]
            self.tokens[self.position : self.position + 1] = inner
            self._words[self.position : self.position + 1] = [part.key for part in inner]
            self.rewind(self.position)

    def label(self, what: str) -> str:
        self.unfold()
        return self.name(what)

    def text(self) -> Text:
        """Strings and numbers joined by `||`."""
        line = self.line
        parts = [self._text_part()]
        while self.accept("||"):
            parts.append(self._text_part())
        return Text("".join(parts), line)

    def _text_part(self) -> str:
        sign = "-" if self.accept("-") else ""
        token = self.token()
        is_bare_value = token.kind is TokenKind.WORD and (
            token.variable or token.text.startswith("${")
        )
        if (
            token.kind not in (TokenKind.STRING, TokenKind.NUMBER, TokenKind.QUOTED)
            and not is_bare_value
        ):
            self.fail("a string in single quotes or a number")
        return sign + self.take().value

    def values(self) -> tuple[Text, ...]:
        if not self.accept("["):
            return (self.text(),)
        values = () if self.at("]") else tuple(self.separated(self.text))
        self.expect("]")
        return values

    def attributes(self) -> tuple[Attribute, ...]:
        return self.item_list(self._attribute)

    def _attribute(self) -> Attribute:
        self.unfold()
        if self.accept_phrase(*_ATTRIBUTE_TYPES) and self.at("("):
            self.item_list(self.take)
        self.accept("ARRAY")
        line = self.line
        name = self.name("an attribute's name")
        return Attribute(name, self.values() if self.accept("=") else (), line)

    def schema_reference(self) -> SchemaDefinition | str | None:
        """A schema's name, a table to take it from, or `*`."""
        if self.accept("*"):
            return None
        delimited = self.accept("DELIMITED")
        if delimited or self.token().kind is TokenKind.STRING:
            return TableSchema(self.text().value.strip(), delimited)
        return self.name("a schema's name")
