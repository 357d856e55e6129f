"""The page that lists what `import lz` exports."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from enum import Enum
from typing import Any

import lz
from lz.reference.writing import UNDESCRIBED, document, field_docstrings, link, table

_WIDTH = 100


def page() -> str:
    exports = {f"lz.{name}": getattr(lz, name) for name in getattr(lz, "__all__", ())}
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
        if rows := [row for row in _attributes(thing) if not row[0].startswith("`_")]:
            yield table(("Attribute", "Type", "Meaning"), rows)
        for key in vars(thing):
            if not key.startswith("_") and inspect.isroutine(method := getattr(thing, key, None)):
                yield from _described("###", f"{thing.__name__}.{key}", method)


def _attributes(owner: type) -> Iterator[tuple[str, str, str]]:
    types = {
        k: v for each in reversed(owner.__mro__) for k, v in inspect.get_annotations(each).items()
    }
    for name, meaning in field_docstrings(owner).items():
        yield f"`{name}`", f"`{_type(types[name])}`", meaning
    for name, member in inspect.getmembers(owner, lambda each: isinstance(each, property)):
        returned = inspect.signature(member.fget).return_annotation
        yield f"`{name}`", f"`{_type(returned)}`", member.__doc__ or ""


def _type(annotation: object) -> str:
    return annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)


def _signature(name: str, function: Any) -> str:
    """As the source has it, so that defaults read as they were written."""
    definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    assert isinstance(definition, ast.FunctionDef)
    parameters = re.sub(r"^(self|cls)(, |$)", "", ast.unparse(definition.args))
    returned = f" -> {ast.unparse(definition.returns)}" if definition.returns else ""
    if len(line := f"{name}({parameters}){returned}") <= _WIDTH:
        return line
    listed = re.sub(r", (?=\*|\w+: )", ",\n    ", parameters)
    return f"{name}(\n    {listed},\n){returned}"
