"""Find the passwords of a wrapper, Teradata's or not, and take them out of its text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

from converters.findings import UntranslatableError
from converters.secrets import (
    HIDDEN,
    IN_PROSE,
    PASSWORD_NAME,
    Secrets,
    is_distinctive,
    logon_passwords,
    passwords_in,
    passwords_in_command,
    passwords_in_shell,
)
from converters.shell.expansion import Assignments, Expansion
from converters.shell.scanner import ASSIGNMENT, Command, Inert, ShellScript, Word

PASSWORD_VARIABLE = "LZ_PASSWORD"

_USED_AS_PASSWORD = re.compile(
    r"""(?:\bLOGON\b[^\n,]{0,200},|PASSWORD[ \t]*=)[ \t\\"']*\$\{?(\w+)""", re.IGNORECASE
)
_USED_AS_LOGON = re.compile(r"\bLOGON[ \t]+(?:\S{1,200}/)?\$\{?(\w+)\}?[ \t;]*$", re.I | re.M)
_LOGON_NAME = re.compile(r"LOGON|LOGIN|CONN|CRED", re.IGNORECASE)
_COPY = re.compile(r"""\b(\w+)="?\$\{?([A-Za-z_]\w*)\}?"?(?![^\s;])""")
_DEFAULT = re.compile(r"""\$\{(\w+):?[-=]["']?([^}"'$]+)""")
_IN_DOCUMENTS = re.compile(
    r"^[ \t]*(?:(?:quote )?user[ \t]+\S+|quote pass)[ \t]+(\S+)$", re.I | re.M
)
_PRINTING = ("echo", "print", "printf")
_TAKING_FILES = (
    *("cd", "rm", "rmdir", "mkdir", "cp", "mv", "ln", "ls", "cat", "touch", "chmod", "chown"),
    *("find", "tar", "gzip", "gunzip", ".", "source", "for", "case"),
)
_ASKING = ("tdwallet", "kinit", "passwd")  # for a password, on their standard input
_ECHOED = re.compile(r"""(\w+)="?(?:`|\$\()(?:echo|print) +["']?([^\s"'`)$]+)""")


class WrapperPasswords:
    """A wrapper's passwords. A plain word may also be a name, so it goes only where it is one."""

    def __init__(self, script: ShellScript, assignments: Assignments, secrets: Secrets) -> None:
        self._assignments = assignments
        self._secrets = secrets
        text = "\n".join([script.text, *assignments.sourced.values()])
        self._logons = set(_USED_AS_LOGON.findall(text))
        used = set(_USED_AS_PASSWORD.findall(text))
        self._names = used | set(filter(PASSWORD_NAME.fullmatch, assignments.names()))
        for name, source in reversed(_COPY.findall(text)):
            for names in (used, self._names):
                if name in names:
                    names.add(source)
        secrets.of_logons |= {value for name, value in assignments.given.items() if name in used}
        for name, default in _DEFAULT.findall(text):
            secrets.of_logons |= {default} if name in used else set()
        for name in assignments.names():
            for value in assignments.values(name):
                if found := self._in_value(name, value):
                    secrets.add(found)
                    is_logon = name in used or name in self._logons
                    secrets.of_logons |= found if is_logon else logon_passwords(value)
                    assignments.withheld.add(name)
        secrets.add(value for name, value in assignments.given.items() if name in self._names)
        for _, found in self._sites(script):
            secrets.add(found)
        for start, end, kind in script.inert:
            if kind is Inert.COMMENT:
                secrets.add(self._in_comment(script.text[start:end]))

    def removed(self, script: ShellScript) -> tuple[str, dict[str, str]]:
        """The text without them, and the variable that stands for each one."""
        known, text = self._secrets.passwords, script.text
        spans = {
            found.span(): password
            for password in filter(is_distinctive, known)
            for found in _as_written(password).finditer(text)
        }
        for word, passwords in self._sites(script):
            for password in passwords:
                for found in list(_as_written(password).finditer(text, word.start, word.end)):
                    if text[found.end() : found.end() + 1] not in (",", "=", "/"):  # not the user
                        spans[found.span()] = password
        spans |= dict(self._plain_words(script))
        prose = [(start, end) for start, end, kind in script.inert if kind is Inert.COMMENT]
        prose += [(each.words[0].end, each.end) for each in script.commands if _prints(each)]
        for start, end in prose:
            spans |= {f.span(2): f[2] for f in IN_PROSE.finditer(text, start, end)}
            for found in self._secrets.estate.plain_in(text[start:end]):
                spans[start + found.start(), start + found.end()] = found[0]
            for password in known:
                spans |= {
                    f.span(): password for f in _as_written(password).finditer(text, start, end)
                }
        variables: dict[str, str] = {}
        parts, position = [], 0
        for (start, end), password in sorted(spans.items(), key=lambda s: (s[0][0], -s[0][1])):
            if start >= position:
                parts += [text[position:start], _stand_in(script, start, password, variables)]
                position = end
        return "".join([*parts, text[position:]]), variables

    def _plain_words(self, script: ShellScript) -> Iterator[tuple[tuple[int, int], str]]:
        """Where a logon's plain password is given to a command, or to a variable."""
        estate = self._secrets.estate
        for command in script.commands:
            is_about_files = command.name.rpartition("/")[2] in _TAKING_FILES
            words = [*command.assignments, *([] if is_about_files else command.words[1:])]
            words += [each.target for each in command.redirections if each.operator == "<<<"]
            for before, word in zip(["", *(each.text for each in words)], words, strict=False):
                # Only an option, or a variable's name, tells what a word is for.
                lead = f" {before} " if before.startswith("-") else " "
                context = lead + word.text.partition("=")[0].replace("_", " ")
                for found in estate.plain_in(lead + word.text, context):
                    if found.start() >= len(lead) and found[0] in estate.words | estate.names:
                        start = word.start + found.start() - len(lead)
                        yield (start, start + len(found[0])), found[0]
            for body in filter(None, (each.body for each in command.redirections)):
                for line in re.finditer(r".+", body.text):
                    for found in estate.plain_in(line[0]):
                        if found[0] in estate.words or _is_prose(line[0]):
                            start = body.start + line.start() + found.start()
                            yield (start, start + len(found[0])), found[0]

    def _sites(self, script: ShellScript) -> Iterator[tuple[Word, set[str]]]:
        for command in script.commands:
            targets = [each.target for each in command.redirections if each.operator == "<<<"]
            words = {
                word: _plain(word.text) for word in (*command.assignments, *command.words, *targets)
            }
            line = " ".join(words.values())
            given = passwords_in_command(line)
            if _prints_a_password(command):
                given.add(_plain(command.words[-1].text))
            if re.search(r"(?i)LOGON|LOGDATA", line):
                given |= passwords_in(line)
            for word, value in words.items():
                found = given | passwords_in(value) | self._defaults(word.text)
                if assignment := ASSIGNMENT.match(value):
                    found |= self._in_value(assignment[1], value[assignment.end() :])
                    for _, default in _DEFAULT.findall(word.text):
                        found |= self._in_value(assignment[1], default)
                    if assignment[1] in ("PWD", "OLDPWD"):
                        continue
                yield word, {each for each in found if "${" not in each}
            for each in command.redirections:
                if each.body:
                    body = each.body.text
                    with suppress(UntranslatableError):
                        body = Expansion(lambda _: None).document(each)
                    found = passwords_in(body) | set(_IN_DOCUMENTS.findall(body))
                    found |= self._defaults(each.body.text)
                    if command.name in _ASKING:
                        found |= set(body.split())
                    yield each.body, {password for password in found if "${" not in password}

    def _in_value(self, name: str, value: str) -> set[str]:
        found = passwords_in(value)
        if name in self._names and not (value.isdecimal() and len(value) < 4):
            found.add(value)
        if (
            name in self._logons
            or _LOGON_NAME.search(name)
            or re.fullmatch(r"[\w.-]+/\w+,[^\s,/]+", value)
        ):
            found |= passwords_in(f".LOGON {value}")
        return {each for each in found if each and "${" not in each}

    def _defaults(self, written: str) -> set[str]:
        return {
            password
            for name, value in (*_DEFAULT.findall(written), *_ECHOED.findall(written))
            for password in (
                {value} if PASSWORD_NAME.fullmatch(name) else self._in_value(name, value)
            )
        }

    def _in_comment(self, comment: str) -> set[str]:
        assigned = re.findall(r"""(\w+)=["']?([^\s"'$`]+)""", comment)
        found = passwords_in(comment) | passwords_in_shell(comment)
        found = found.union(*(self._in_value(*each) for each in assigned))
        return {each for each in found if not each.startswith("$")}


def _plain(word: str) -> str:
    return Expansion(lambda _: None).word(word)


def _is_prose(line: str) -> bool:
    """Of a here-document, which may be SQL that runs."""
    return line.lstrip().startswith(("--", "/*", "#"))


def _prints(command: Command) -> bool:
    """To a person: what is piped or stored may be a script."""
    return command.name in _PRINTING and not (
        command.piped_to or command.output or command.is_captured
    )


def _prints_a_password(command: Command) -> bool:
    reader = command.piped_to
    if command.name not in _PRINTING or len(command.words) < 2 or reader is None:
        return False
    options = {word.text for word in reader.words}
    return reader.name in _ASKING or "--password-stdin" in options or {"sudo", "-S"} <= options


def _as_written(password: str) -> re.Pattern[str]:
    letters = "".join(c if c.isalnum() else rf"\\?{re.escape(c)}" for c in password)
    if is_distinctive(password):
        return re.compile(rf"(?<!\$)(?<!\$\{{){letters}")
    return re.compile(rf"(?:(?<=-[pP])|(?<![\w$])(?<!\$\{{)){letters}(?!\w)")


def _stand_in(script: ShellScript, position: int, password: str, variables: dict[str, str]) -> str:
    inert = next((kind for start, end, kind in script.inert if start <= position < end), None)
    if inert in (Inert.COMMENT, Inert.DOCUMENT):
        return HIDDEN
    number = f"_{len(variables) + 1}" if variables else ""
    name = variables.setdefault(password, PASSWORD_VARIABLE + number)
    return f"""'"${{{name}-}}"'""" if inert else f"${{{name}-}}"
