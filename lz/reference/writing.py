"""What the pages share: descriptions that are read from the source, and Markdown."""

import ast
import inspect
import re
from collections.abc import Iterable
from itertools import pairwise

UNDESCRIBED = "(no description)"
_NOTICE = "<!-- Generated from the code by `python -m lz.reference`. Do not edit. -->"


def field_docstrings(owner: type) -> dict[str, str]:
    """The docstring under each field, its own fields first.

    Pydantic can read these too, but would then read the source whenever lz starts.
    """
    found: dict[str, str] = {}
    for each in owner.__mro__:
        if each.__module__.partition(".")[0] in ("builtins", "pydantic", "typing", "enum", "abc"):
            continue
        definition = ast.parse(inspect.getsource(each)).body[0]
        for field, below in pairwise([*ast.iter_child_nodes(definition), None]):
            match field, below:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found.setdefault(name, " ".join(text.split()))
                case ast.AnnAssign(ast.Name(name)), _:
                    found.setdefault(name, "")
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
