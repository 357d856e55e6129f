"""The commands for the keyset of sensitive columns."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

import lz
from lz.cli.invocation import Invocation, command, shared_options
from lz.cli.options import argument
from lz.cli.output import visible

app, keys = typer.Typer(), typer.Typer()
app.add_typer(keys, name="keys", help="Make and use the keyset for sensitive columns.")


@keys.command()
@command(lz.keys_create, file=argument(Path, "FILE", "A new file, outside the project."))
def create(new: lz.NewKeyset) -> None:
    """Make a keyset."""
    print(f"Wrote the keyset {new.keyset} to {new.file}. Set LZ_KEYSET to that file.")
    print("Keep a copy in a secret store: without it, encrypted data cannot be read again.")


@keys.command()
@shared_options(project=False)
def protect(
    call: Invocation,
    encrypt: Annotated[bool, typer.Option("--encrypt", help="As an encrypted column.")] = False,
) -> None:
    """Give the token of each line of standard input, to search a sensitive column for it."""
    call.finish(lz.keys_protect(_lines(), encrypt=encrypt), _print)


@keys.command()
@shared_options(project=False)
def reveal(call: Invocation) -> None:
    """Decrypt each line of standard input, a value of an encrypted column."""
    call.finish(lz.keys_reveal(_lines()), _print)


def _lines() -> Iterator[str]:
    """Values on the command line would stay in the shell's history."""
    return (line.rstrip("\r\n") for line in sys.stdin)


def _print(result: lz.KeyedValues) -> None:
    sys.stdout.writelines(f"{visible(value)}\n" for value in result.values)
