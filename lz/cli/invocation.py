"""How a function of `lz` becomes a command: its options, those that commands share, and its end."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from inspect import Parameter
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn, TypeVar

import typer

import lz
from lz.cli.output import print_json, progress

_R = TypeVar("_R", bound="lz.Result")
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

    def open(self) -> lz.Workspace:
        return lz.open_project(
            self.project_path, workspace=self.workspace, target=self.lz_target, progress=progress
        )

    def finish(self, result: _R, show: Callable[[_R], object]) -> NoReturn:
        if self.as_json:
            print_json(result.to_json())
        else:
            show(result)
        raise typer.Exit(result.exit_code)


_SHARED = inspect.signature(Invocation, eval_str=True).parameters


def command(
    function: Callable[..., _R],
    /,
    *,
    show: Callable[[Any], None] | None = None,
    tell: Callable[[Any], None] | None = None,
    warn: Callable[[_R], None] | None = None,
    **options: Any,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make a command that calls `function`, out of a function that prints its result as text.

    `options` describe the parameters of `function`, whose signature gives their defaults. Each is
    an annotation for Typer, or the help of a flag. A function after Typer's part of an annotation
    converts the value. The printer's docstring is the command's help, and its further parameters
    are options too. `show` prints results as they come. `tell` does so to standard error, and
    so also with --json. `warn` writes there at the end.
    """
    taken = inspect.signature(function).parameters
    declared = [
        (taken.get(name) or _SHARED[name]).replace(annotation=_annotation(name, option))
        for name, option in options.items()
    ]

    def decorate(printer: Callable[..., None]) -> Callable[..., None]:
        def run(call: Invocation, values: dict[str, Any]) -> None:
            arguments = {
                p.name: _converted(p, values.pop(p.name)) for p in declared if p.name in taken
            }
            if "project" in taken:
                arguments["project"] = call.open()
            if "progress" in taken:
                arguments["progress"] = progress
            if tell or (show and not call.as_json):
                arguments["show"] = tell or show
            result = function(**arguments)
            try:
                call.finish(result, lambda result: printer(result, **values))
            finally:
                if warn:
                    warn(result)

        return _for_typer(printer, run, declared, "project" in taken)

    return decorate


def shared_options(project: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """For a command that makes its own call: its first parameter receives the `Invocation`."""
    return lambda body: _for_typer(body, lambda call, values: body(call, **values), (), project)


def _for_typer(
    written: Callable[..., None],
    run: Callable[[Invocation, dict[str, Any]], None],
    declared: Iterable[Parameter],
    has_project: bool,
) -> Callable[..., None]:
    """Typer takes a command's name, help and options from a function."""
    parameters = {each.name: each for each in (*declared, *_own_options(written))}
    shared = list(_SHARED) if has_project else ["as_json"]
    for name in shared:
        parameters.setdefault(name, _SHARED[name])

    def invoke(**values: Any) -> None:
        run(Invocation(**{name: values.pop(name) for name in shared}), values)

    keywords = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters.values()]
    invoke.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    invoke.__annotations__ = {each.name: each.annotation for each in keywords}
    invoke.__name__, invoke.__doc__ = written.__name__, written.__doc__
    return invoke


def _own_options(written: Callable[..., None]) -> list[Parameter]:
    first = next(iter(inspect.signature(written).parameters))
    del written.__annotations__[first]  # evaluating a result's type would load its module
    return list(inspect.signature(written, eval_str=True).parameters.values())[1:]


def _annotation(name: str, option: Any) -> Any:
    if isinstance(option, str):
        return Annotated[bool, typer.Option(f"--{name.replace('_', '-')}", help=option)]
    return option


def _converted(parameter: Parameter, value: Any) -> Any:
    for convert in parameter.annotation.__metadata__[1:]:
        value = convert(value)
    return value
