"""The options that commands share, and how a command ends: as text or JSON, with an exit code."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn, TypeVar

import typer

import lz
from lz.cli.output import print_json, progress

if TYPE_CHECKING:
    from lz import Result, Workspace

_R = TypeVar("_R", bound="Result")
_PROJECT = typer.Option(
    "--project", metavar="PATH", help="The project file; by default the nearest."
)
_WORKSPACE = typer.Option(
    "--workspace",
    envvar="LZ_WORKSPACE",
    metavar="DIR",
    help="The folder for snapshots, warehouse and ledger; by default .lz in the project.",
)
_TARGET = typer.Option(
    "--target",
    help="Where to run; by default LZ_TARGET, or local. gcp reads targets.gcp in lz.yaml.",
)


@dataclass(frozen=True)
class Invocation:
    """The shared options of one command line."""

    project_path: Annotated[Path | None, _PROJECT] = None
    workspace: Annotated[Path | None, _WORKSPACE] = None
    lz_target: Annotated[Literal["local", "gcp"] | None, _TARGET] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False

    def open(self) -> Workspace:
        return lz.open_project(
            self.project_path, workspace=self.workspace, target=self.lz_target, progress=progress
        )

    def finish(self, result: _R, show: Callable[[_R], object]) -> NoReturn:
        if self.as_json:
            print_json(result.to_json())
        else:
            show(result)
        raise typer.Exit(result.exit_code)


def shared_options(
    project: bool = False, workspace: bool = True
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command `--json`, `--workspace`, `--target` and perhaps `--project`.

    Its first parameter receives them as an `Invocation`.
    """
    is_offered = {"project_path": project, "workspace": workspace, "lz_target": workspace}
    fields = inspect.signature(Invocation, eval_str=True).parameters.values()
    shared = [each for each in fields if is_offered.get(each.name, True)]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def invoke(**options: Any) -> None:
            command(Invocation(**{each.name: options.pop(each.name) for each in shared}), **options)

        own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared)]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {each.name: each.annotation for each in parameters}
        return invoke

    return decorate
