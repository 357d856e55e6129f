"""Command options that are made from the keys of lz.yaml, with their types, bounds and words."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable, Collection
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from pydantic import BaseModel

from lz.cli.invocation import command
from lz.cli.options import option, parse_assignments
from pipelines.project.file_format import FormatOptions


def format_command(
    function: Callable[..., Any], keys: Collection[str], /, **options: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """`command`, with an option for each of these format keys. Together they are `format`."""

    def call(**arguments: Any) -> Any:
        typed = {key: value for key in keys if (value := arguments.pop(key)) is not None}
        return function(**arguments, format=FormatOptions(**typed))

    added = {k: inspect.Parameter(k, inspect.Parameter.KEYWORD_ONLY, default=None) for k in keys}
    parameters = inspect.signature(function).parameters | added
    call.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    return command(call, **options, **key_options(FormatOptions, keys))


def key_options(section: type[BaseModel], keys: Collection[str]) -> dict[str, Any]:
    """The options for those of a section's keys that take one value."""
    schema = section.model_json_schema()
    return {
        key: _key_option(key, schema, key_help(section, name))
        for name, field in section.model_fields.items()
        if (key := field.alias or name) in keys
    }


def key_help(section: type[BaseModel], field: str) -> str:
    return declared_fields(section)[field][1]


def _key_option(key: str, schema: dict[str, Any], text: str) -> Any:
    """`schema` is the section's JSON Schema. Of a key's shapes, an option takes the first."""
    shape = schema["properties"][key]
    if default := shape.get("default"):
        text += f" By default it is {default}."
    while "anyOf" in shape:
        shape = shape["anyOf"][0]
    shape = schema["$defs"][shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
    name, metavar = key.replace("_", "-"), key.replace("_by", "_column").rpartition("_")[2].upper()
    match shape:
        case {"enum": choices}:
            text += f" The choices are {', '.join(choices)}."
            return option(Literal[tuple(choices)], metavar, text, f"--{name}", case_sensitive=False)
        case {"type": "integer"}:
            return option(int, "N", text, min=shape.get("minimum"), max=shape.get("maximum"))
        case {"type": "boolean"}:
            opposite = name.replace("keep-", "skip-") if "keep-" in name else f"no-{name}"
            flags = f"--{name}/--{opposite}" if default is None else f"--{name}"
            return option(bool, None, text, flags)
        case {"format": "path"}:
            return option(Path, "FILE", text)
    return option(str, metavar, text, f"--{name}")


def by_column(metavar: str, text: str, name: str) -> Any:
    """A repeated COLUMN=VALUE option, in which no value silently replaces another."""

    def distinct(texts: list[str] | None) -> dict[str, str]:
        values = parse_assignments(texts, name)
        if len(values) < len(set(texts or ())):
            raise typer.BadParameter("a column is given twice", param_hint=name)
        return values

    return Annotated[option(list[str], metavar, text), distinct]


def own_classes(owner: type) -> list[type]:
    """The class and its bases, without those of Python and its libraries."""
    libraries = {"pydantic", *sys.stdlib_module_names}
    return [each for each in owner.__mro__ if each.__module__.partition(".")[0] not in libraries]


@cache
def declared_fields(owner: type) -> dict[str, tuple[str, str]]:
    """Each field's type and the docstring under it, the class's own fields first.

    Pydantic can read such docstrings too, but would then read the source whenever lz starts.
    """
    found: dict[str, tuple[str, str]] = {}
    for each in own_classes(owner):
        definition = ast.parse(inspect.getsource(each)).body[0]
        for field, below in pairwise([*ast.iter_child_nodes(definition), None]):
            if isinstance(field, ast.AnnAssign):
                text = ast.literal_eval(below.value) if isinstance(below, ast.Expr) else ""
                described = ast.unparse(field.annotation), " ".join(text.split())
                found.setdefault(ast.unparse(field.target), described)
    return found
