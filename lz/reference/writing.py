"""What the pages share: their Markdown."""

import re
from collections.abc import Iterable

UNDESCRIBED = "(no description)"
_NOTICE = "<!-- Generated from the code by `python -m lz.reference`. Do not edit. -->"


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
