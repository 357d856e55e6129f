"""Expand a word or here-document as the shell would, as far as that is known beforehand."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from converters.shell.scanner import expansion_end
from converters.shell.syntax import Redirection
from lz_core.names import PLACEHOLDER

_PARAMETER = re.compile(r"\$(?:([A-Za-z_]\w*|\d)|\{(\w+)\})")
_SPECIAL = re.compile(r"\$[$?#!*@-]")
_PLAIN = re.compile(r"""[^\\$`'"]+""")


@dataclass(slots=True)
class Expansion:
    """What only the running shell knows becomes ${NAME}."""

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
