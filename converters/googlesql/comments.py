"""Carry the source's comments into GoogleSQL, where they must stay comments."""

from __future__ import annotations

import re


def as_comment(text: str) -> str:
    text = text.strip()
    is_block = text.startswith("/*") and text.find("*/", 2) == len(text) - 2
    if is_block and not re.search(r"-- lz:|Not converted", text):
        return text
    if text.startswith("--") and len(text.splitlines()) == 1 and not text.startswith("-- lz:"):
        return text
    return commented_out(text)


def commented_out(text: str) -> str:
    """A line of the source cannot pass for one of the driver's marks."""
    lines = (re.sub(r"^lz:", "lz :", line) for line in text.splitlines())
    return "\n".join(f"-- {line}".rstrip() for line in lines)
