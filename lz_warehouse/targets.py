"""The lasting objects that GoogleSQL scripts can change, read from their text."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from lz_core.names import TableName, is_own_dataset
from lz_core.script_text import Definition, ScriptText
from lz_warehouse.interface import Namespace, ObjectName, Warehouse

_DML = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE")
_AFTER_DYNAMIC_TEXT = ("", ";", "INTO", "USING")
_NAMESPACES = {"TABLE": Namespace.TABLE, "VIEW": Namespace.TABLE}


@dataclass(slots=True)
class Targets:
    objects: set[ObjectName] = field(default_factory=set)
    emptied: set[str] = field(default_factory=set)  # datasets dropped with all that they hold
    is_complete: bool = True  # not if a statement is put together as the script runs


def find_targets(scripts: Iterable[str], stored_ddl: Callable[[TableName], str | None]) -> Targets:
    """Whichever branches run. A procedure counts where it is called, as stored or as redefined."""
    reader = _Reader(stored_ddl)
    for script in scripts:
        reader.read(ScriptText(script))
    reader.follow_calls()
    return reader.found


def stored_procedures(warehouse: Warehouse) -> Callable[[TableName], str | None]:
    """Looks up a procedure's DDL. lz's own procedures change nothing of a user's."""

    @cache
    def ddl(name: TableName) -> str | None:
        is_own = is_own_dataset(name.dataset or "")
        state = None if is_own else warehouse.state(ObjectName(Namespace.ROUTINE, name))
        return state.ddl if state else None

    return ddl


class _Reader:
    def __init__(self, stored_ddl: Callable[[TableName], str | None]) -> None:
        self.found = Targets()
        self._stored_ddl = stored_ddl
        self._called: set[TableName] = set()
        self._bodies: list[tuple[TableName | None, ScriptText]] = []  # not yet read

    def read(self, script: ScriptText) -> None:
        definitions = {each.first: each for each in script.definitions()}
        index = 0
        while index < len(script.tokens) - 1:
            word, following = script.word(index), script.word(index + 1)
            if definition := definitions.get(index):
                index = self._define(script, definition)
            elif word in _DML:
                self._add(script, index + 1 + (following in ("INTO", "FROM", "TABLE")))
            elif word == "CALL" and (name := script.object_at(index + 1, "")):
                self._call(name)
            elif (word, following) == ("EXECUTE", "IMMEDIATE"):
                self._execute(script, index + 2)
            index += 1

    def follow_calls(self) -> None:
        while body := next((each for each in self._bodies if each[0] in self._called), None):
            self._bodies.remove(body)
            self.read(body[1])

    def _add(self, script: ScriptText, index: int) -> None:
        if index < len(script.tokens) and (name := script.object_at(index, "")):
            self.found.objects.add(ObjectName(Namespace.TABLE, name))

    def _define(self, script: ScriptText, definition: Definition) -> int:
        """Gives the last token that it has dealt with."""
        if definition.kind == "SCHEMA":
            dataset = ".".join(script.tokens[definition.name].parts)
            self.found.objects.add(ObjectName(Namespace.DATASET, TableName(dataset, "")))
            if script.word(definition.last) == "CASCADE":
                self.found.emptied.add(dataset)
        elif name := script.object_at(definition.name, ""):
            namespace = _NAMESPACES.get(definition.kind, Namespace.ROUTINE)
            self.found.objects.add(ObjectName(namespace, name))
            if (script.word(definition.name + 1), script.word(definition.name + 2)) == (
                "RENAME",
                "TO",
            ):
                renamed = TableName(name.dataset, script.tokens[definition.name + 3].parts[-1])
                self.found.objects.add(ObjectName(namespace, renamed))
            if (definition.verb, definition.kind) == ("CREATE", "PROCEDURE"):
                self._bodies.append((name, _body(script, definition)))
                return definition.last
        return definition.name

    def _call(self, name: TableName) -> None:
        if name not in self._called:
            self._called.add(name)
            stored = ScriptText(self._stored_ddl(name) or "")
            if definition := next(stored.definitions(), None):
                self._bodies.append((name, _body(stored, definition)))

    def _execute(self, script: ScriptText, index: int) -> None:
        is_whole = script.word(index + 1) in _AFTER_DYNAMIC_TEXT
        if is_whole and index < len(script.tokens) and script.tokens[index].kind == "string":
            self.read(ScriptText(script.tokens[index].contents))
        else:
            self.found.is_complete = False


def _body(script: ScriptText, procedure: Definition) -> ScriptText:
    start, end = script.span(procedure.name, procedure.last)
    return ScriptText(script.sql[start:end])
