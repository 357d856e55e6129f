"""A wrapper's variables, and the expansion of its words as far as that is known before it runs."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from converters.findings import UntranslatableError
from converters.shell.scanner import (
    ASSIGNMENT,
    Command,
    Redirection,
    ShellScript,
    expansion_end,
    scan,
)
from lz_core.names import PLACEHOLDER

_PARAMETER = re.compile(r"\$(?:([A-Za-z_]\w*|\d)|\{(\w+)\})")
_SPECIAL = re.compile(r"\$[$?#!*@-]")
_PLAIN = re.compile(r"""[^\\$`'"]+""")
MAX_SOURCED_FILES = 100
MAX_VALUE_CHARACTERS = 100_000

_DECLARING = ("export", "readonly", "typeset", "declare", "local", "integer", "let")
_READING = ("read", "unset", "getopts", "mapfile", "let", "eval")
_CHANGED_IN_PASSING = re.compile(r"\(\( *(\w+) *(?:[-+*/]?=(?!=)|\+\+|--)")
_CHANGES_THE_VALUE = re.compile(r"-\w*[ulLRZiaAn]")


@dataclass(slots=True)
class Expansion:
    """The expansion of one command's words. What only the running shell knows becomes ${NAME}."""

    constant: Callable[[str], str | None]
    deferred: dict[str, str] = field(default_factory=dict)  # the shell's text for each NAME
    fixed: dict[str, str] = field(default_factory=dict)  # the constants that were filled in

    def word(self, text: str) -> str:
        return self._joined(text, "")

    def document(self, document: Redirection) -> str:
        text = document.body.text if document.body else ""
        if document.operator == "<<-":
            text = re.sub(r"(?m)^\t+", "", text)
        return self._literal(text) if document.is_quoted else self._joined(text, "document")

    def _joined(self, text: str, quoting: str) -> str:
        return "".join(self._parts(text, quoting))

    def _parts(self, text: str, quoting: str) -> Iterator[str]:
        position = 0
        while position < len(text):
            mark, end = text[position], position + 1
            if plain := _PLAIN.match(text, position):
                end = plain.end()
                yield plain[0]
            elif mark == "\\":
                end += 1
                escapes = "$`\\" + ('"' if quoting == "double" else "")
                if braced := PLACEHOLDER.match(text, position + 1):
                    end = braced.end()
                    yield self._literal(braced[0])
                elif (escaped := text[position + 1 : end]) != "\n":
                    yield escaped if escaped in escapes or not quoting else mark + escaped
            elif mark == "'" and not quoting:
                end = text.find("'", end) + 1 or len(text)
                yield self._literal(text[position + 1 : end - 1])
            elif mark == '"' and quoting != "document":
                quoting = "" if quoting else "double"
            elif mark in "$`":
                found = _PARAMETER.match(text, position) or _SPECIAL.match(text, position)
                end = found.end() if found else expansion_end(text, position)
                yield self._expanded(text[position:end])
            else:
                yield mark
            position = end

    def _expanded(self, written: str) -> str:
        parameter = _PARAMETER.fullmatch(written)
        if parameter is None:
            return written if written == "$" else self._unnamed(written)
        name = parameter[1] or parameter[2]
        if (value := self.constant(name)) is not None:
            self.fixed[name] = value
            return value
        known_as = f"argument_{name}" if name.isdecimal() else name  # $1 of .OS is not this one
        self.deferred[known_as] = f"${{{name}}}"
        return f"${{{known_as}}}"

    def _literal(self, text: str) -> str:
        """A ${NAME} that the shell leaves alone must reach the job as those very characters."""
        return PLACEHOLDER.sub(lambda found: self._unnamed(f"\\{found[0]}"), text)

    def _unnamed(self, written: str) -> str:
        known = (name for name, text in self.deferred.items() if text == written)
        name = next(known, f"shell_{sum(each.startswith('shell_') for each in self.deferred) + 1}")
        self.deferred[name] = written
        return f"${{{name}}}"


@dataclass(frozen=True, slots=True)
class _Assignment:
    position: int  # in the wrapper; for a sourced file, of the command that sources it
    block: tuple[int, ...]
    value: str | None  # with ${NAME} for what is unknown
    is_certain: bool


class Assignments:
    """The assignments of a wrapper and the files that it sources. `given` is its environment."""

    def __init__(
        self, script: ShellScript, given: Mapping[str, str], read_file: Callable[[str], str | None]
    ) -> None:
        self.sourced: dict[str, str] = {}  # each file's text, by its path
        self.withheld: set[str] = set()  # passwords, which no output may have built in
        self.given = given
        self._read_file = read_file
        self._by_name: dict[str, list[_Assignment]] = defaultdict(list)
        self._read(script, None)

    def expansion(self, command: Command) -> Expansion:
        return Expansion(lambda name: self._constant(name, command))

    def values(self, name: str) -> list[str]:
        """What the variable is set to anywhere."""
        return [each.value for each in self._by_name.get(name, ()) if each.value is not None]

    def names(self) -> list[str]:
        return list(self._by_name)

    def changes_between(self, name: str, start: int, end: int) -> bool:
        return any(start < each.position < end for each in self._by_name.get(name, ()))

    def _constant(self, name: str, command: Command) -> str | None:
        every = self._by_name.get(name, [])
        if not every or name in self.withheld:
            return None
        earlier = [each for each in every if each.position <= command.start]
        if len(every) == 1:
            last = every[0]
            holds = command.block[: len(last.block)] == last.block and bool(
                earlier or command.block
            )
        elif earlier:
            # A function or branch may assign at any time; a block may run after any assignment.
            last = earlier[-1]
            holds = last.block == command.block and all(each.block == last.block for each in every)
        else:
            return None
        is_known = last.is_certain and last.value is not None and "${" not in last.value
        return last.value if holds and is_known else None

    def _read(self, script: ShellScript, sourcing: Command | None) -> None:
        for name in _CHANGED_IN_PASSING.findall(script.text):
            self._by_name[name].append(_Assignment(0, (-1,), None, False))
        for command in script.commands:
            place = command
            if sourcing:
                place = Command(sourcing.start, sourcing.block + command.block)
                place.is_conditional = sourcing.is_conditional or command.is_conditional
            for name, written, is_certain in _assigned(command):
                value = None if written is None else self._value(written, place)
                if value and len(value) > MAX_VALUE_CHARACTERS:
                    value = None
                certain = is_certain and not (place.is_conditional or command.piped_from)
                self._by_name[name].append(_Assignment(place.start, place.block, value, certain))
            if command.name in (".", "source") and len(command.words) > 1:
                self._source(self.expansion(place).word(command.words[1].text), place)

    def _value(self, written: str, place: Command) -> str:
        def known(name: str) -> str | None:
            return self._constant(name, place) if name in self._by_name else self.given.get(name)

        return Expansion(known).word(written)

    def _source(self, path: str, place: Command) -> None:
        if path in self.sourced or len(self.sourced) >= MAX_SOURCED_FILES:
            return
        if PLACEHOLDER.search(path.rpartition("/")[2]):  # such as $1.env, which may set anything
            for assignments in self._by_name.values():
                assignments.append(_Assignment(place.start, place.block, None, False))
        elif text := self._read_file(path):
            self.sourced[path] = text
            with suppress(UntranslatableError):
                self._read(scan(text), place)


def _assigned(command: Command) -> Iterator[tuple[str, str | None, bool]]:
    """Each name, its value as written, and whether the variable then holds just that."""
    arguments = [word.text for word in command.words[1:]]
    if command.name in ("for", "select") and arguments:
        values: list[str | None] = [*arguments[2:], None]
        yield from ((arguments[0], value, False) for value in values)
    elif command.name in _READING:
        yield from ((re.split(r"\W", each.strip("'\""))[0], None, False) for each in arguments)
    declares = command.name in _DECLARING
    is_changed = declares and any(map(_CHANGES_THE_VALUE.match, arguments))
    for text in [word.text for word in command.assignments] + (arguments if declares else []):
        if found := ASSIGNMENT.match(text):
            value = text[found.end() :]
            is_plain = not (found[2] or value.startswith(("(", "~", "$'")))
            lasts = declares or not command.words
            yield found[1], value if is_plain else None, lasts and not is_changed
        elif is_changed:
            yield text, None, False
