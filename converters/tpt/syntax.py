"""A TPT job script as it is written, after variables and included files are in place."""

from __future__ import annotations

from dataclasses import dataclass

from converters.lexing.tokens import Token
from converters.utilities.records import Field

Expression = tuple[Token, ...]


@dataclass(frozen=True, slots=True)
class Text:
    value: str
    line: int


@dataclass(frozen=True, slots=True)
class Attribute:
    name: str
    values: tuple[Text, ...]  # several for an array; none if it is declared but not assigned
    line: int


@dataclass(frozen=True, slots=True)
class ListedSchema:
    fields: tuple[Field, ...]


@dataclass(frozen=True, slots=True)
class TableSchema:
    table: str
    delimited: bool


@dataclass(frozen=True, slots=True)
class QuerySchema:
    """The columns of a SELECT, whichever they are."""


SchemaDefinition = ListedSchema | TableSchema | QuerySchema


@dataclass(frozen=True, slots=True)
class OperatorDefinition:
    type: str
    schema: SchemaDefinition | str | None  # a string names a schema; None is `SCHEMA *`
    attributes: tuple[Attribute, ...]


@dataclass(frozen=True, slots=True)
class OperatorUse:
    name: str
    line: int
    schema: SchemaDefinition | str | None
    instances: str
    attributes: tuple[Attribute, ...]


@dataclass(frozen=True, slots=True)
class GeneratedInsert:
    table: str | None
    line: int


@dataclass(frozen=True, slots=True)
class DmlGroup:
    statements: tuple[Text | GeneratedInsert, ...]
    options: tuple[str, ...]  # such as "IGNORE DUPLICATE INSERT"
    condition: Expression = ()
    branch: int | None = None  # which WHEN or ELSE of a CASE the group is under


@dataclass(frozen=True, slots=True)
class ApplyTarget:
    groups: tuple[DmlGroup, ...]
    consumer: OperatorUse
    filters: tuple[OperatorUse, ...]


@dataclass(frozen=True, slots=True)
class SelectItem:
    expression: Expression
    name: str


@dataclass(frozen=True, slots=True)
class Select:
    items: tuple[SelectItem, ...]  # empty for `*`
    producer: OperatorUse
    where: Expression


@dataclass(frozen=True, slots=True)
class ApplyStatement:
    line: int
    step: str | None
    targets: tuple[ApplyTarget, ...]
    selects: tuple[Select, ...]


@dataclass(frozen=True, slots=True)
class Script:
    description: str | None
    character_set: str | None
    schemas: dict[str, SchemaDefinition]  # by lower-case name, as are operators
    operators: dict[str, OperatorDefinition]
    applies: tuple[ApplyStatement, ...]
