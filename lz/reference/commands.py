"""The page that lists every command, with its arguments and options."""

from collections.abc import Iterator
from typing import Any

from typer import Context
from typer.main import get_group

from lz.cli.app import app
from lz.cli.menu import MENU
from lz.reference.writing import UNDESCRIBED, document, link, table

_INTRODUCTION = """\
# Commands

```sh
lz land orders.csv --feed orders --date 2025-01-31 --schema orders.sql
lz convert jobs --out converted
lz migrate --date 2025-01-31 --json
```

`lz COMMAND --help` prints what this page says of one command, and `lz --version` prints the
version. A command uses the nearest [`lz.yaml`](lz-yaml.md) at or above the current folder.
"""


def page() -> str:
    root, contents, blocks = get_group(app), [], []
    for group, entries in MENU.items():
        blocks.append(f"## {group}")
        for entry in entries:
            name = f"lz {entry.name}"
            contents.append((group if entry is entries[0] else "", link(name), entry.summary))
            blocks += _described(name, root.get_command(Context(root), entry.name))
    return document(_INTRODUCTION, table(("To", "Command", "What it does"), contents), *blocks)


def _described(name: str, command: Any) -> Iterator[str]:
    context = Context(command)
    yield f"### `{name}`"
    yield command.help or UNDESCRIBED
    parameters = [each for each in command.params if not each.hidden]
    rows = [_row(each, context) for each in parameters]
    subcommands = getattr(command, "commands", {})
    usage = [
        row[0].strip("`")
        for each, row in zip(parameters, rows, strict=True)
        if each.required or each.param_type_name == "argument"
    ]
    rest = ["[COMMAND]" if command.invoke_without_command else "COMMAND"] if subcommands else []
    yield f"```text\n{' '.join([name, *usage, *rest, '[OPTIONS]'])}\n```"
    if rows:
        yield table(("Argument or option", "Meaning"), rows)
    for word, inner in subcommands.items():
        yield from _described(f"{name} {word}", inner)


def _row(parameter: Any, context: Context) -> tuple[str, str]:
    spelling, meaning = parameter.get_help_record(context)
    if parameter.param_type_name == "argument":
        spelling = spelling.partition(" <")[0]  # without its Python type
    repeats = " It may be given several times." if parameter.multiple else ""
    notes = meaning.removeprefix(parameter.help or "")
    return f"`{spelling}`", f"{parameter.help or UNDESCRIBED}{repeats} {notes}"
