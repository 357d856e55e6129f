"""Find where a wrapper starts a Teradata utility, and read the utility's arguments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from converters.bteq.reader import looks_like_bteq
from converters.findings import Finding, no_translation
from converters.shell.codes import ShellCode
from converters.shell.expansion import Assignments
from converters.shell.syntax import ASSIGNMENT, Command, ShellScript, Word
from lz_core.names import PLACEHOLDER

UTILITIES = ("bteq", "fastload", "mload", "fexp", "tpump", "tbuild")

_ANY = "|".join(UTILITIES)
_PROGRAM = re.compile(rf"(?:\S*/)?({_ANY})(?:\.exe)?")
_NAMED_FOR_IT = re.compile(rf"\$\{{(?:TD_)?({_ANY})(?:_?(?:BIN|CMD|EXE|PATH))?\}}", re.IGNORECASE)
_MENTION = re.compile(rf"""(?<![^\s/"'|;])({_ANY}|tdload)(?![^\s"'<;])""")
_PREFIXES = ("nohup", "time", "exec", "command", "env", "nice", "timeout", "sudo")
_INDIRECT = ("eval", "ssh", "rsh", "su", "sh", "bash", "ksh", "xargs", "parallel", "alias")
# The options that take a value. Sessions, logs, checkpoints and tracing mean nothing here.
_VALUED = {"bteq": "ce", "tbuild": "fvujzlLrReEhSI", "tpump": "cerifC"}
_VALUED_FOR_LOADERS = "cerinNsStMCu"


@dataclass(slots=True)
class Call:
    command: Command
    utility: str
    words: list[Word]  # the program, and its arguments
    options: dict[str, list[str]] = field(default_factory=dict)  # as written, by their letter
    operands: list[str] = field(default_factory=list)

    @property
    def first_command(self) -> list[str]:
        """A utility also takes a command as its argument: most often the logon."""
        if self.utility == "tbuild":
            return []
        return self.operands if self.utility == "bteq" else self.options.get("r", [])

    def option(self, letter: str) -> str | None:
        return self.options[letter][-1] if letter in self.options else None


def find_calls(script: ShellScript, assignments: Assignments) -> Iterator[Call | Finding]:
    for command in script.commands:
        words = _without_prefixes(command.words)
        if not words:
            continue
        program = assignments.expansion(command).word(words[0].text)
        variable = PLACEHOLDER.fullmatch(program)
        values = assignments.values(variable[1]) if variable else []
        utilities = {utility_named(each) for each in values or [program]}
        if len(utilities) == 1 and (utility := utilities.pop()):
            yield _call(command, utility, words)
            continue
        texts = values or [program] if program != words[0].text or program == "tdload" else []
        if program.rpartition("/")[2] in _INDIRECT:
            texts = [_indirect_text(script, command, assignments)]
        elif _is_handed_a_utility(command, words):
            texts = [word.text for word in words]
        if mention := _MENTION.search(" ".join(texts)):
            code, line = ShellCode.CALL_UNSUPPORTED, script.line(command.start)
            if program == "tdload":
                yield no_translation(code, program).finding(line)
            else:
                yield Finding(code, line, f"{mention[1]} is started through `{words[0].text}`")
        elif (
            program != "cat"
            and (given := command.input)
            and given.body
            and looks_like_bteq(given.body.text)
        ):
            message = f"`{words[0].text}` is given a script"
            yield Finding(ShellCode.SCRIPT_PASSED_ON, script.line(command.start), message)


def utility_named(program: str) -> str | None:
    found = _PROGRAM.fullmatch(program) or _NAMED_FOR_IT.fullmatch(program)
    return found[1].lower() if found else None


def _is_handed_a_utility(command: Command, words: list[Word]) -> bool:
    """As in `retry bteq < job.btq`, where a function or script runs its arguments."""
    if words[0].text.endswith(("grep", "awk", "sed", "echo", "print")):
        return False
    texts = [word.text for word in words[1:]]
    has_script = command.input is not None or "-f" in texts[1:]
    return has_script and any(map(_PROGRAM.fullmatch, texts))


def _indirect_text(script: ShellScript, command: Command, assignments: Assignments) -> str:
    text = script.text[command.start : command.end]
    values = [
        value for name in re.findall(r"\$\{?(\w+)", text) for value in assignments.values(name)
    ]
    return " ".join([text, *values, *(r.body.text for r in command.redirections if r.body)])


def _without_prefixes(words: list[Word]) -> list[Word]:
    if not words or words[0].text.rpartition("/")[2] not in _PREFIXES:
        return words
    if words[0].text == "command" and any(word.text in ("-v", "-V") for word in words[1:2]):
        return []
    for index, word in enumerate(words[1:], 1):
        is_value = (
            words[index - 1].text in ("-u", "-n", "-s", "-k") or word.text[0] in "-0123456789"
        )
        if not is_value and not ASSIGNMENT.match(word.text):
            return _without_prefixes(words[index:])
    return []


def _call(command: Command, utility: str, words: list[Word]) -> Call:
    call, arguments = Call(command, utility, words), (word.text for word in words[1:])
    for argument in arguments:
        if not re.match(r"-[A-Za-z]", argument):
            call.operands.append(argument)
        elif argument[1] in _VALUED.get(utility, _VALUED_FOR_LOADERS):
            call.options.setdefault(argument[1], []).append(argument[2:] or next(arguments, "''"))
    return call
