"""An operator as one APPLY uses it: a definition or a template, with its attributes' values."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

from converters.findings import UntranslatableError
from converters.lexing.tokens import placeholder, unset_variable
from converters.tpt.cursor import TptCursor
from converters.tpt.syntax import Attribute, OperatorUse, SchemaDefinition, Script, Text
from converters.tpt.variables import JobVariables
from converters.utilities.codes import UtilityCode
from converters.utilities.cursor import invalid, needs_value, whole_number


class OperatorKind(StrEnum):
    FILE_READER = "DataConnector producer"
    FILE_WRITER = "DataConnector consumer"
    LOAD = "Load"
    UPDATE = "Update"
    STREAM = "Stream"
    INSERTER = "Inserter"
    EXPORT = "Export"
    SELECTOR = "Selector"
    DDL = "DDL"
    ODBC = "ODBC"
    OS_COMMAND = "OS Command"


_TYPES = {kind.upper(): kind for kind in OperatorKind} | {"UPDATE STANDALONE": OperatorKind.UPDATE}
# A template takes an attribute from the job variable with the first of its prefixes that has one.
_READER = (OperatorKind.FILE_READER, ("FileReader", "DCP", "Source"))
_WRITER = (OperatorKind.FILE_WRITER, ("FileWriter", "DCC", "Target"))
_TEMPLATES = {
    "$FILE_READER": _READER,
    "$DATACONNECTOR_PRODUCER": _READER,
    "$FILE_WRITER": _WRITER,
    "$DATACONNECTOR_CONSUMER": _WRITER,
    "$LOAD": (OperatorKind.LOAD, ("Load", "Target")),
    "$UPDATE": (OperatorKind.UPDATE, ("Update", "Target")),
    "$DELETER": (OperatorKind.UPDATE, ("Deleter", "Target")),
    "$STREAM": (OperatorKind.STREAM, ("Stream", "Target")),
    "$INSERTER": (OperatorKind.INSERTER, ("Inserter", "Target")),
    "$EXPORT": (OperatorKind.EXPORT, ("Export", "Source")),
    "$SELECTOR": (OperatorKind.SELECTOR, ("Selector", "Source")),
    "$DDL": (OperatorKind.DDL, ("DDL", "Target")),
    "$ODBC": (OperatorKind.ODBC, ("ODBC",)),
    "$OS_COMMAND": (OperatorKind.OS_COMMAND, ("OSCommand", "OS")),
}


@dataclass(frozen=True, slots=True)
class Operator:
    kind: OperatorKind
    name: str
    line: int
    schema: SchemaDefinition | None
    instances: str
    attributes: Mapping[str, Attribute]  # by lower-case name
    prefixes: tuple[str, ...]  # empty unless it is a template
    variables: JobVariables

    def values(self, name: str) -> tuple[Text, ...]:
        if attribute := self.attributes.get(name.lower()):
            return attribute.values
        for prefix in (*self.prefixes, "") if self.prefixes else ():
            if self.variables.has(prefix + name):
                cursor = TptCursor(self.variables.value(prefix + name, self.line), self.line)
                return cursor.values()
        return ()

    def text(self, name: str) -> str | None:
        """An attribute's value; None if it is unassigned or empty."""
        values = self.values(name)
        return (values[0].value or None) if values else None

    def trimmed(self, name: str) -> str | None:
        return (self.text(name) or "").strip() or None

    def required(self, name: str) -> str:
        if value := self.trimmed(name):
            return value
        if self.prefixes:
            return placeholder(self.prefixes[0] + name)
        raise invalid(f"the operator {self.name} needs the attribute {name}", self.line)

    def line_of(self, name: str) -> int:
        values = self.values(name)
        return values[0].line if values else self.line

    def number(self, name: str) -> int | None:
        value = self.trimmed(name)
        return None if value is None else whole_number(value, name, self.line_of(name))

    def choice(self, name: str, *choices: str) -> str | None:
        """The first of `choices` that the value starts, as TPT lets Y stand for Yes."""
        value = self.trimmed(name)
        if value is None:
            return None
        if variable := unset_variable(value):
            raise needs_value(variable, name, self.line_of(name))
        for choice in choices:
            if choice.lower().startswith(value.lower()):
                return choice
        raise invalid(f"{name} must be one of {', '.join(choices)}", self.line_of(name))

    def flag(self, name: str, default: bool = False) -> bool:
        choice = self.choice(name, "Yes", "No", "YesWithoutLog")
        return default if choice is None else choice != "No"


def resolve_operator(use: OperatorUse, script: Script, variables: JobVariables) -> Operator:
    schema, attributes = use.schema, use.attributes
    prefixes: tuple[str, ...] = ()
    if definition := script.operators.get(use.name.lower()):
        kind = _TYPES.get(definition.type)
        schema = schema or definition.schema
        attributes = definition.attributes + attributes
    elif use.name.startswith("$") and not unset_variable(use.name):
        kind, prefixes = _TEMPLATES.get(use.name.upper(), (None, ()))
    else:
        raise _undefined("operator", use.name, use.line)
    if kind is None:
        raise custom_operator(use)
    if isinstance(schema, str):
        if schema.lower() not in script.schemas:
            raise _undefined("schema", schema, use.line)
        schema = script.schemas[schema.lower()]
    by_name = {attribute.name.lower(): attribute for attribute in attributes}
    return Operator(kind, use.name, use.line, schema, use.instances, by_name, prefixes, variables)


def custom_operator(use: OperatorUse) -> UntranslatableError:
    message = (
        f"the operator {use.name} runs compiled code (an INMOD, OUTMOD, filter or custom "
        "operator): port what it does to each record into the SELECT list or a Beam transform, "
        "and use a DataConnector operator on a plain file"
    )
    return UntranslatableError(UtilityCode.UTILITY_CUSTOM_MODULE, message, use.line)


def _undefined(what: str, name: str, line: int) -> UntranslatableError:
    if variable := unset_variable(name):
        return needs_value(variable, f"the {what}'s name", line)
    return invalid(f"the {what} {name} is not defined", line)
