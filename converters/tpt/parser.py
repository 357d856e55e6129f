"""The grammar of a TPT job: its schemas, operators, steps and APPLY statements."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from converters.lexing.tokens import Token, TokenKind, code_tokens
from converters.tpt.syntax import (
    ApplyStatement,
    ApplyTarget,
    Attribute,
    DmlGroup,
    Expression,
    GeneratedInsert,
    ListedSchema,
    OperatorDefinition,
    OperatorUse,
    QuerySchema,
    SchemaDefinition,
    Script,
    Select,
    SelectItem,
    TableSchema,
    Text,
)
from converters.tpt.variables import TptCursor
from converters.utilities.clauses import read_dml_options
from converters.utilities.cursor import invalid
from converters.utilities.records import Field, read_field_type

_ATTRIBUTE_TYPES = ("VARCHAR", "INTEGER", "INT", "CHARACTER VARYING", "CHAR VARYING", "CHAR")
_OPERATOR_CLAUSES = ("TYPE", "SCHEMA", "INPUT", "OUTPUT", "ATTR", "ATTRIBUTES", "DESCRIPTION")
# Clauses that matter only to the process that runs a custom operator.
_RUNTIME_CLAUSES = ("EXTERNAL", "MULTIPHASE", "MSGCATALOG", "ALLOW", "LANGUAGE")


class JobParser(TptCursor):
    """A recursive-descent parser of one job script."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        super().__init__(tokens, 1)
        self._schemas: dict[str, SchemaDefinition] = {}
        self._operators: dict[str, OperatorDefinition] = {}
        self._applies: list[ApplyStatement] = []

    def parse(self) -> Script:
        character_set = None
        if self.accept_phrase("USING CHARACTER SET", "USING CHAR SET"):
            character_set = self.take().value
        self.expect("DEFINE", "JOB")
        self.take()
        description = self._description()
        self._body(step=None)
        while self.accept_phrase(";", ")"):
            pass
        if not self.at_end:
            self.fail("nothing after the job's closing bracket")
        if not self._applies:
            raise invalid("the job has no APPLY statement", self.line)
        applies = tuple(self._applies)
        return Script(description, character_set, self._schemas, self._operators, applies)

    def _description(self) -> str | None:
        return self.text().value if self.accept("DESCRIPTION") else None

    def _body(self, step: str | None) -> None:
        self.expect("(")
        while not self.accept(")"):
            self._unfold()
            if self.accept("DEFINE", "SCHEMA"):
                name = self._label("the schema's name")
                self._schemas[name.lower()] = self._schema()
            elif self.accept("DEFINE", "OPERATOR"):
                name = self._label("the operator's name")
                self._operators[name.lower()] = self._operator()
            elif self.at("APPLY"):
                self._applies.append(self._apply(step))
            elif step is None and self.accept("STEP"):
                name = self._label("the step's name")
                self._description()
                self._body(name)
            elif not self.accept(";"):
                self.fail("DEFINE SCHEMA, DEFINE OPERATOR, STEP, APPLY or `)`")

    def _schema(self) -> SchemaDefinition:
        self._description()
        if self.accept("FROM", "SELECT"):
            self.accept("DELIMITED")
            if self.accept("OF", "OPERATOR"):
                self._label("the operator's name")
            else:
                self.text()
            return QuerySchema()
        if self.token().value.lstrip().startswith("("):
            self._unfold()
            return ListedSchema(self.item_list(self._field))
        delimited = self.accept("DELIMITED")
        self.accept("FROM", "TABLE")
        delimited |= self.accept("DELIMITED")
        return TableSchema(self.text().value.strip(), delimited)

    def _field(self) -> Field:
        self._unfold()
        return read_field_type(self, self.name("a column's name"))

    def _operator(self) -> OperatorDefinition:
        if self.accept("("):
            self.expect(")")
        self._description()
        self.expect("TYPE")
        words = [self._label("the operator's type").upper()]
        while self.token().kind is TokenKind.WORD and not self._at_clause():
            words.append(self.take().key)
        schema = None
        attributes: list[Attribute] = []
        while self._at_clause():
            clause = self.take().key
            if clause == "SCHEMA":
                schema = self._schema_reference()
            elif clause in ("ATTR", "ATTRIBUTES"):
                attributes.extend(self.item_list(self._attribute))
            elif clause == "DESCRIPTION":
                self.text()
            elif clause in _RUNTIME_CLAUSES:
                while not (self._at_clause() or self.at(";")):
                    self.take()
        return OperatorDefinition(" ".join(words), schema, tuple(attributes))

    def _at_clause(self) -> bool:
        return self.word in (*_OPERATOR_CLAUSES, *_RUNTIME_CLAUSES)

    def _apply(self, step: str | None) -> ApplyStatement:
        line = self.line
        targets = tuple(self.separated(self._target))
        selects = []
        if self.at("SELECT"):
            selects.append(self._select())
            while self.accept("UNION", "ALL"):
                selects.append(self._select())
        if not self.at(")"):
            self.expect(";")
        return ApplyStatement(line, step, targets, tuple(selects))

    def _target(self) -> ApplyTarget:
        self.accept("APPLY")
        groups: tuple[DmlGroup, ...] = ()
        if self.accept("CASE"):
            groups = self._case()
        elif not self.at("TO"):
            groups = self._groups()
        read_dml_options(self)
        self.expect("TO", "OPERATOR")
        consumer = self._operator_use()
        filters = []
        while self.accept("VIA", "OPERATOR"):
            filters.append(self._operator_use())
            if self.accept("WHERE"):
                self.expression_tokens("VIA", "SELECT", ",")
        return ApplyTarget(groups, consumer, tuple(filters))

    def _case(self) -> tuple[DmlGroup, ...]:
        branches: list[tuple[Expression, tuple[DmlGroup, ...]]] = []
        while self.accept("WHEN"):
            condition = self.expression_tokens("THEN")
            self.expect("THEN")
            branches.append((condition, self._groups()))
        if not branches:
            self.fail("`WHEN`")
        if self.accept("ELSE"):
            branches.append(((), self._groups()))
        self.expect("END")
        return tuple(
            replace(group, condition=condition, branch=number)
            for number, (condition, groups) in enumerate(branches)
            for group in groups
        )

    def _groups(self) -> tuple[DmlGroup, ...]:
        return tuple(self.separated(self._group))

    def _group(self) -> DmlGroup:
        statements = self.item_list(self._statement) if self.at("(") else (self._statement(),)
        return DmlGroup(statements, read_dml_options(self))

    def _statement(self) -> Text | GeneratedInsert:
        line = self.line
        if not self.accept("$INSERT"):
            return self.text()
        names_table = self.token().kind is TokenKind.STRING
        return GeneratedInsert(self.text().value.strip() if names_table else None, line)

    def _operator_use(self) -> OperatorUse:
        self.expect("(")
        line = self.line
        name = self._label("an operator's name")
        schema, instances = None, "1"
        if self.accept("("):
            schema = None if self.at(")") else self._schema_reference()
            self.expect(")")
        if self.accept("["):
            instances = self.text().value
            self.expect("]")
        attributes = (
            self.item_list(self._attribute) if self.accept_phrase("ATTRIBUTES", "ATTR") else ()
        )
        self.expect(")")
        return OperatorUse(name, line, schema, instances, attributes)

    def _select(self) -> Select:
        self.expect("SELECT")
        if self.peek() == "FROM":
            self._unfold()
        items = () if self.accept("*") else tuple(self.separated(self._select_item))
        self.expect("FROM", "OPERATOR")
        producer = self._operator_use()
        where: Expression = ()
        if self.accept("WHERE"):
            if self.peek() in (";", "UNION", ")"):
                self._unfold()
            where = self.expression_tokens("UNION")
        return Select(items, producer, where)

    def _select_item(self) -> SelectItem:
        expression = self.expression_tokens(",", "AS", "FROM")
        if self.accept("AS"):
            return SelectItem(expression, self._label("the column's name"))
        if len(expression) > 1 or expression[0].kind not in (TokenKind.WORD, TokenKind.QUOTED):
            raise invalid("an expression in SELECT needs a name: add AS NAME", expression[0].line)
        return SelectItem(expression, expression[0].value)

    def _attribute(self) -> Attribute:
        self._unfold()
        if self.accept_phrase(*_ATTRIBUTE_TYPES) and self.at("("):
            self.item_list(self.take)
        self.accept("ARRAY")
        line = self.line
        name = self.name("an attribute's name")
        return Attribute(name, self.values() if self.accept("=") else (), line)

    def _schema_reference(self) -> SchemaDefinition | str | None:
        """A schema's name, a table to take it from, or `*`."""
        if self.accept("*"):
            return None
        delimited = self.accept("DELIMITED")
        if delimited or self.token().kind is TokenKind.STRING:
            return TableSchema(self.text().value.strip(), delimited)
        return self.name("a schema's name")

    def _unfold(self) -> None:
        """Where no string can stand, read a variable's string as script text."""
        token = self.token()
        if token.variable and token.kind is TokenKind.STRING:
            inner = [replace(part, line=token.line) for part in code_tokens(token.value)]
            self.tokens[self.position : self.position + 1] = inner
            self._words[self.position : self.position + 1] = [part.key for part in inner]
            self.rewind(self.position)

    def _label(self, what: str) -> str:
        self._unfold()
        return self.name(what)
