"""Put `lz` in the place of a utility, and leave the rest of the wrapper as it is."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePosixPath

from converters.googlesql import protocol
from converters.shell.calls import Call, InputPiece, utility_named
from converters.shell.scanner import Command, Redirection

OUTPUT_FOLDER = "LZ_OUT"
_LOOKING = ("which", "whence", "type", "hash")


@dataclass(frozen=True, slots=True, order=True)
class Edit:
    start: int
    end: int
    text: str = ""


def exec_in_place(
    call: Call, piece: InputPiece, output: str, values: Mapping[str, str], options: Iterable[str]
) -> Iterator[Edit]:
    """`values` are the shell's text for each variable of the output."""
    path = re.sub(r'[\\$`"]', r"\\\g<0>", output)
    variables = [f'--var {name}="{written}"' for name, written in values.items()]
    yield from _program(call, ["lz exec", f'"${OUTPUT_FOLDER}/{path}"', *options, *variables])
    if piece.input:
        yield Edit(piece.input.start, piece.input.target.end)
        yield from _without_body(piece.input)
    if piece.producer:
        yield Edit(piece.producer.start, call.command.start)
        for redirection in piece.producer.redirections:
            yield from _without_body(redirection)
    if piece.stored and piece.stored.body:
        note = re.sub(r"[\\$`]", "_", f"-- Converted to {output}\n")
        yield Edit(piece.stored.body.start, piece.stored.body.end, note)


def run_in_place(call: Call) -> Iterator[Edit]:
    """The script is converted when the wrapper has put it together."""
    words = ["lz run", call.option("f") or "-"] if call.utility == "tbuild" else ["lz run -"]
    words.append("--script-paths --os run")
    options = {"c": "--character-set"}
    if call.utility == "tbuild":
        options = {"u": "--job-values", "v": "--job-variables"}
    for letter, option in options.items():
        words += [f"{option} {written}" for written in call.options.get(letter, ())]
    if first := call.first_command:
        words.append("--first-command " + "' '".join(first))
    return _program(call, words)


def lz_looked_for(command: Command) -> Edit | None:
    """A wrapper that first checks that the utility is installed must now find lz."""
    words = command.words
    for before, word in pairwise(words):
        if utility_named(word.text.strip("'\"")):
            if command.name in _LOOKING or (command.name == "command" and before.text == "-v"):
                return Edit(word.start, word.end, "lz")
            if command.name in ("[", "[[", "test") and before.text == "-x":
                return Edit(word.start, word.end, '"$(command -v lz)"')
    return None


def edited(text: str, edits: Iterable[Edit]) -> str:
    """An edit inside another is covered by it."""
    parts, position = list[str](), 0
    for edit in sorted(edits, key=lambda each: (each.start, -each.end)):
        if edit.start >= position:
            kept = text[position : edit.start]
            is_in_a_line = not edit.text and text[edit.end : edit.end + 1] in " \n;)"
            parts += [kept.rstrip(" ") if is_in_a_line and kept[-2:] != "\\ " else kept, edit.text]
            position = edit.end
    return "".join([*parts, text[position:]])


def with_heading(text: str, source_name: str, path: PurePosixPath, blocked: list[int]) -> str:
    """A file that is sourced keeps its caller's folder, which is the same."""
    first, _, rest = text.partition("\n")
    lines, rest = ([first], rest) if first.startswith("#!") else ([], text)
    lines.append(f"{protocol.WRAPPER_HEADER} from {source_name} (shell).")
    if blocked:
        places = f"line{'s' * (len(blocked) > 1)} {', '.join(map(str, blocked[:20]))}"
        message = f"Not converted: {places} of {source_name}. Port that, then delete this line."
        lines.append(f"echo {shlex.quote(message)} >&2; exit 125")
    if f"${OUTPUT_FOLDER}/" in text:
        folder = '"$(dirname "${BASH_SOURCE:-$0}")' + "/.." * (len(path.parts) - 1) + '"'
        lines.append(f"{OUTPUT_FOLDER}=${{{OUTPUT_FOLDER}:-$(CDPATH= cd {folder} && pwd)}}")
    return "\n".join([*lines, rest.removesuffix("\n"), ""])


def _program(call: Call, words: list[str]) -> Iterator[Edit]:
    program, *arguments = call.words
    yield Edit(program.start, program.end, " ".join(words))
    yield from (Edit(word.start, word.end) for word in arguments)


def _without_body(redirection: Redirection) -> Iterator[Edit]:
    if redirection.body:
        yield Edit(redirection.body.start, redirection.closing_end)
