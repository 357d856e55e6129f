"""What the pages share: descriptions that are read from the source, and Markdown."""

import ast
import inspect
import re
import sys
from collections.abc import Iterable
from itertools import pairwise

UNDESCRIBED = "(no description)"
_NOTICE = "<!-- Generated from the code by `python -m lz.reference`. Do not edit. -->"


def own_classes(owner: type) -> list[type]:
    """The class and its bases, without those of Python and its libraries."""
    libraries = {"pydantic", *sys.stdlib_module_names}
    return [each for each in owner.__mro__ if each.__module__.partition(".")[0] not in libraries]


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


def table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    lines = [[*headings], ["---" for _ in headings], *rows]
    return "\n".join(f"| {' | '.join(map(_cell, line))} |" for line in lines)


def _cell(text: str) -> str:
    """Outside code, Markdown would take `<NAME>` for a tag and `*` for emphasis."""
    escaped = re.sub(r"(`[^`]*`)|[<*]", lambda found: found[1] or f"\\{found[0]}", text)
    return " ".join(escaped.replace("|", "\\|").split())


def link(heading: str) -> str:
    anchor = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
    return f"[`{heading}`](#{anchor})"


def document(*blocks: str) -> str:
    return "\n\n".join(block.strip("\n") for block in (_NOTICE, *blocks) if block) + "\n"
