from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from landing_zone.keyset import KEYSET_VARIABLE, Keyset, create_keyset
from landing_zone.policies import Method
from lz.cli.options import JsonOption
from lz.cli.output import print_json, visible

app, keys = typer.Typer(), typer.Typer()
app.add_typer(keys, name="keys", help="Make and use the keyset for sensitive columns.")


@keys.command()
def create(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, outside the project.")],
    as_json: JsonOption = False,
) -> None:
    """Make a keyset."""
    keyset = create_keyset(file)
    if as_json:
        print_json({"file": str(file), "keyset": keyset.id})
    else:
        print(f"Wrote the keyset {keyset.id} to {file}. Set {KEYSET_VARIABLE} to that file.")
        print("Keep a copy in a secret store: without it, encrypted data cannot be read again.")


@keys.command()
def protect(
    encrypt: Annotated[bool, typer.Option("--encrypt", help="As an encrypted column.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Give the token of each line of standard input, to search a sensitive column for it."""
    from landing_zone.protection import protect as protect_value

    keyset, method = Keyset.from_environment(), Method.ENCRYPT if encrypt else Method.TOKENISE
    _report([protect_value(keyset, method, line) for line in _lines()], as_json)


@keys.command()
def reveal(as_json: JsonOption = False) -> None:
    """Decrypt each line of standard input, a value of an encrypted column."""
    from landing_zone.protection import reveal as reveal_value

    keyset = Keyset.from_environment()
    _report([reveal_value(keyset, line) for line in _lines()], as_json)


def _lines() -> Iterator[str]:
    """Values on the command line would stay in the shell's history."""
    return (line.rstrip("\r\n") for line in sys.stdin)


def _report(values: list[str], as_json: bool) -> None:
    if as_json:
        print_json({"values": values})
    else:
        sys.stdout.writelines(f"{visible(value)}\n" for value in values)
