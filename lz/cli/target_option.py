"""`--target`, which every command that has `--workspace` is given."""

from __future__ import annotations

import os
from contextvars import ContextVar
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer.main import get_command

from lz_core.errors import LzError


class Target(StrEnum):
    LOCAL = "local"
    GCP = "gcp"


_given: ContextVar[Target | None] = ContextVar("target", default=None)


def chosen_target() -> Target:
    name = _given.get() or os.environ.get("LZ_TARGET") or Target.LOCAL
    try:
        return Target(name)
    except ValueError:
        raise LzError(f"LZ_TARGET is {name!r}: expected {' or '.join(Target)}") from None


def _remember(context: typer.Context, target: Target | None) -> None:
    if target:
        token = _given.set(target)
        context.find_root().call_on_close(lambda: _given.reset(token))


_OPTION = typer.Option(
    "--target",
    callback=_remember,
    expose_value=False,
    help="Where to run; by default LZ_TARGET, or local. gcp reads targets.gcp in lz.yaml.",
)


def _with_target(lz_target: Annotated[Target | None, _OPTION] = None) -> None:
    """Typer makes options only from a function's parameters. No command's has this name."""


def offer_target(group: Any) -> None:
    holder = typer.Typer(add_completion=False)
    holder.command()(_with_target)
    _add(get_command(holder).params[0], group)


def _add(option: Any, command: Any) -> None:
    names = [each.opts[0] for each in command.params]
    if "--workspace" in names and "--target" not in names:
        command.params.insert(names.index("--workspace") + 1, option)
    for each in getattr(command, "commands", {}).values():
        _add(option, each)
