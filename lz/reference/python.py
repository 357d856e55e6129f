"""The page that lists what `import lz` exports."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from typing import Any

import lz
from lz.cli.key_options import declared_fields, own_classes
from lz.reference.writing import UNDESCRIBED, document, link, table

_WIDTH = 100


def page() -> str:
    names = sorted(dir(lz), key=lambda name: name[0].isupper())  # functions first
    exports = {f"lz.{name}": getattr(lz, name) for name in names}
    contents = [(link(name), _about(each).partition("\n\n")[0]) for name, each in exports.items()]
    blocks = [block for name, each in exports.items() for block in _described("##", name, each)]
    return document("# Python", _about(lz), table(("Name", "What it is"), contents), *blocks)


def _about(thing: Any) -> str:
    text = inspect.cleandoc(thing.__doc__ or "")
    is_made_up = re.match(r"\w+\(", text)  # a dataclass that has none is given its signature
    return text if text and not is_made_up else UNDESCRIBED


def _described(level: str, name: str, thing: Any) -> Iterator[str]:
    yield f"{level} `{name}`"
    if inspect.isroutine(thing):
        yield f"```python\n{_signature(name, thing)}\n```"
    yield _about(thing)
    if isinstance(thing, type) and issubclass(thing, Enum):
        yield f"Its members are {', '.join(f'`{each.name}`' for each in thing)}."
    elif isinstance(thing, type):
        if rows := list(_attributes(thing)):
            yield table(("Attribute", "Type", "Meaning"), rows)
        for key, method in _members(thing).items():
            if key.startswith("to_") and method.__doc__:  # the others are for lz itself
                yield from _described("###", f"{thing.__name__}.{key}", method)


def _members(owner: type) -> dict[str, Any]:
    declared = (each for base in reversed(own_classes(owner)) for each in vars(base).items())
    return {k: getattr(v, "__func__", v) for k, v in declared if not k.startswith("_")}


def _attributes(owner: type) -> Iterator[tuple[str, str, str]]:
    for name, (annotation, meaning) in declared_fields(owner).items():
        if not name.startswith("_"):
            yield f"`{name}`", f"`{annotation}`", meaning
    for name, member in _members(owner).items():
        if isinstance(member, property | cached_property):
            getter = member.fget if isinstance(member, property) else member.func
            yield f"`{name}`", f"`{_source(getter)[1]}`", member.__doc__ or ""


def _source(function: Any) -> tuple[str, str]:
    """Its parameters and its result's type, as they are written."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef) and definition.returns
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(definition.args))
    return parameters, ast.unparse(definition.returns)


def _signature(name: str, function: Any) -> str:
    parameters, returned = _source(function)
    if len(line := f"{name}({parameters}) -> {returned}") > _WIDTH:
        listed = re.sub(r", (?=\*|\w+: )", ",\n    ", parameters)
        line = f"{name}(\n    {listed},\n) -> {returned}"
    return re.sub(r"(?<=[\w\]])=", " = ", line)
