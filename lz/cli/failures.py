"""Turn every failure into one message and the documented exit code."""

from __future__ import annotations

import io
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any, NoReturn

import typer

from lz.calls import COULD_NOT_WORK, DATA_AT_FAULT
from lz.cli.interruption import INTERRUPTED, heard
from lz.cli.menu import MenuGroup
from lz.cli.output import print_json, progress
from lz_core.errors import DataError, LzError, cause_of, shortage_behind

# These commands pass on the exit codes of scripts, so their own failures need a code apart.
SCRIPT_COMMANDS = ("run", "exec")
COULD_NOT_RUN_SCRIPTS = 125
_SHARED_OPTIONS = (
    "--json",
    "--project",
    "--workspace",
    "--target",
)  # all but the first take a value


class _InterruptedError(LzError):
    """Ctrl-C."""


class ReportingGroup(MenuGroup):
    def invoke(self, ctx: Any) -> Any:
        """Typer would end these two without a word, and a closed pipe with a warning's code."""
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except KeyboardInterrupt:
            raise _InterruptedError from None
        except BrokenPipeError:
            raise LzError("stopped, since a pipe that it writes to was closed") from None

    def main(self, args: Sequence[str] | None = None, *rest: Any, **options: Any) -> NoReturn:
        words = list(sys.argv[1:] if args is None else args) or ["--help"]
        words = _command_first(words)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a scheduler's locale may lack a letter
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            code = super().main(words, *rest, **{**options, "standalone_mode": False})
        except Exception as error:
            was_interrupted = heard.is_set() or isinstance(error, _InterruptedError)
            report_failure("interrupted" if was_interrupted else _describe(error), words)
            code = INTERRUPTED if was_interrupted else _exit_code(error, words[0])
        sys.exit(code or 0)


def report_failure(message: str, words: Sequence[str]) -> None:
    try:
        progress(f"lz: {message}")
        if "--json" in words:
            print_json({"error": message})
        sys.stdout.flush()
    except BrokenPipeError:  # Python's last flush must not fail too
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _command_first(words: list[str]) -> list[str]:
    """The options that commands share may also be typed before the command."""
    count = 0
    while count < len(words) and words[count].partition("=")[0] in _SHARED_OPTIONS:
        count += 2 if words[count] in _SHARED_OPTIONS[1:] else 1
    return words[count:] + words[:count]


def _describe(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} (see --help)"
    if os.environ.get("LZ_DEBUG") and not isinstance(error, LzError | OSError):
        traceback.print_exception(error)
    return cause_of(error)


def _exit_code(error: Exception, command: str) -> int:
    if command in SCRIPT_COMMANDS:
        return COULD_NOT_RUN_SCRIPTS
    is_data = isinstance(error, DataError) and not shortage_behind(error)
    return DATA_AT_FAULT if is_data else COULD_NOT_WORK
