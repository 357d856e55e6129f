"""The grammar of a TPT job: its schemas, operators and steps."""

from __future__ import annotations

from collections.abc import Sequence

from converters.lexing.tokens import Token, TokenKind
from converters.tpt.apply_parser import parse_apply
from converters.tpt.cursor import TptCursor
from converters.tpt.syntax import (
    ApplyStatement,
    Attribute,
    ListedSchema,
    OperatorDefinition,
    QuerySchema,
    SchemaDefinition,
    Script,
    TableSchema,
)
from converters.utilities.cursor import invalid
from converters.utilities.fields import Field, read_field_type

_OPERATOR_CLAUSES = ("TYPE", "SCHEMA", "INPUT", "OUTPUT", "ATTR", "ATTRIBUTES", "DESCRIPTION")
# Clauses that matter only to the process that runs a custom operator.
_RUNTIME_CLAUSES = ("EXTERNAL", "MULTIPHASE", "MSGCATALOG", "ALLOW", "LANGUAGE")


class JobParser:
    def __init__(self, tokens: Sequence[Token]) -> None:
        self._cursor = TptCursor(tokens, 1)
        self._schemas: dict[str, SchemaDefinition] = {}
        self._operators: dict[str, OperatorDefinition] = {}
        self._applies: list[ApplyStatement] = []

    def parse(self) -> Script:
        cursor = self._cursor
        character_set = None
        if cursor.accept_phrase("USING CHARACTER SET", "USING CHAR SET"):
            character_set = cursor.take().value
        cursor.expect("DEFINE", "JOB")
        cursor.take()
        description = self._description()
        self._body(step=None)
        while cursor.accept_phrase(";", ")"):
            pass
        if not cursor.at_end:
            cursor.fail("nothing after the job's closing bracket")
        if not self._applies:
            raise invalid("the job has no APPLY statement", cursor.line)
        applies = tuple(self._applies)
        return Script(description, character_set, self._schemas, self._operators, applies)

    def _description(self) -> str | None:
        return self._cursor.text().value if self._cursor.accept("DESCRIPTION") else None

    def _body(self, step: str | None) -> None:
        cursor = self._cursor
        cursor.expect("(")
        while not cursor.accept(")"):
            cursor.unfold()
            if cursor.accept("DEFINE", "SCHEMA"):
                name = cursor.label("the schema's name")
                self._schemas[name.lower()] = self._schema()
            elif cursor.accept("DEFINE", "OPERATOR"):
                name = cursor.label("the operator's name")
                self._operators[name.lower()] = self._operator()
            elif cursor.at("APPLY"):
                self._applies.append(parse_apply(cursor, step))
            elif step is None and cursor.accept("STEP"):
                name = cursor.label("the step's name")
                self._description()
                self._body(name)
            elif not cursor.accept(";"):
                cursor.fail("DEFINE SCHEMA, DEFINE OPERATOR, STEP, APPLY or `)`")

    def _schema(self) -> SchemaDefinition:
        cursor = self._cursor
        self._description()
        if cursor.accept("FROM", "SELECT"):
            cursor.accept("DELIMITED")
            if cursor.accept("OF", "OPERATOR"):
                cursor.label("the operator's name")
            else:
                cursor.text()
            return QuerySchema()
        if cursor.token().value.lstrip().startswith("("):
            cursor.unfold()
            return ListedSchema(cursor.item_list(self._field))
        delimited = bool(cursor.accept("DELIMITED"))
        cursor.accept("FROM", "TABLE")
        delimited |= bool(cursor.accept("DELIMITED"))
        return TableSchema(cursor.text().value.strip(), delimited)

    def _field(self) -> Field:
        cursor = self._cursor
        cursor.unfold()
        return read_field_type(cursor, cursor.name("a column's name"))

    def _operator(self) -> OperatorDefinition:
        cursor = self._cursor
        if cursor.accept("("):
            cursor.expect(")")
        self._description()
        cursor.expect("TYPE")
        words = [cursor.label("the operator's type").upper()]
        while cursor.token().kind is TokenKind.WORD and not self._at_clause():
            words.append(cursor.take().key)
        schema = None
        attributes: list[Attribute] = []
        while self._at_clause():
            clause = cursor.take().key
            if clause == "SCHEMA":
                schema = cursor.schema_reference()
            elif clause in ("ATTR", "ATTRIBUTES"):
                attributes.extend(cursor.attributes())
            elif clause == "DESCRIPTION":
                cursor.text()
            elif clause in _RUNTIME_CLAUSES:
                while not (self._at_clause() or cursor.at(";")):
                    cursor.take()
        return OperatorDefinition(" ".join(words), schema, tuple(attributes))

    def _at_clause(self) -> bool:
        return self._cursor.word in (*_OPERATOR_CLAUSES, *_RUNTIME_CLAUSES)
