"""The layout of GoogleSQL: each part on one line where it fits, and else one item to a line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

WIDTH = 96  # of a part by itself, before it is indented


def fits(text: str) -> bool:
    return len(text) <= WIDTH and "\n" not in text


def indent(text: str) -> str:
    """Safe on any output, since its literals hold no line breaks."""
    return "  " + text.replace("\n", "\n  ")


def lines(*parts: str | None) -> str:
    return "\n".join(part for part in parts if part)


def subquery(sql: str) -> str:
    """Brackets that are never on one line."""
    return f"(\n{indent(sql)}\n)"


def bracketed(items: Iterable[object], before: str = "") -> str:
    """`before (a, b)`."""
    texts, head = [str(item) for item in items], before and f"{before} "
    line = f"{head}({', '.join(texts)})"
    return line if fits(line) else head + subquery(",\n".join(texts))


def clause(keyword: str, items: Iterable[str], stacked: bool = True) -> str:
    """`keyword a, b`. Unless `stacked`, a long item too starts on the keyword's line."""
    texts = list(items)
    line = f"{keyword} {', '.join(texts)}"
    if fits(line) or not (stacked or texts[0].startswith("--")):
        return line
    return keyword + "\n" + indent(",\n".join(texts))


def filled(items: Iterable[str]) -> str:
    """`a, b`, with as many items on each line as fit."""
    rows = [""]
    for item in items:
        if rows[-1] and len(rows[-1]) + len(item) > WIDTH:
            rows.append("")
        rows[-1] += f"{item}, "
    return "\n".join(row.rstrip() for row in rows).removesuffix(",")


def chained(operator: str, texts: Sequence[str]) -> str:
    line = f" {operator} ".join(texts)
    if fits(line):
        return line
    return "\n".join([texts[0], *(indent(f"{operator} {text}") for text in texts[1:])])


def from_clause(tables: Sequence[str]) -> str:
    return clause("FROM", tables, stacked=len(tables) > 1)


def select(
    items: Iterable[str],
    source: str | Sequence[str] = (),
    conditions: Iterable[str | None] = (),
    *rest: str,
    keyword: str = "SELECT",
) -> str:
    """A query of a table or tables. The conditions are joined by AND, just as they are."""
    parts = [clause(keyword, items)]
    if source:
        parts.append(from_clause([source] if isinstance(source, str) else source))
    if tests := [*filter(None, conditions)]:
        parts.append(f"WHERE {chained('AND', tests)}")
    line = " ".join([*parts, *rest])
    return line if fits(line) else lines(*parts, *rest)


def union_all(queries: Iterable[str]) -> str:
    return "\nUNION ALL\n".join(queries)


def with_queries(named: Mapping[str, str], query: str) -> str:
    steps = ",\n".join(f"{name} AS {subquery(body)}" for name, body in named.items())
    return f"WITH {steps}\n{query}"


def temporary_table(name: str, query: str, comment: str | None = None) -> str:
    return lines(comment and f"-- {comment}", f"CREATE OR REPLACE TEMP TABLE {name} AS", query)


def case(
    branches: Iterable[tuple[object, object]], default: object = None, subject: object = None
) -> str:
    head = "CASE" if subject is None else f"CASE {subject}"
    arms = [chained("THEN", [f"WHEN {test}", str(result)]) for test, result in branches]
    if default is not None:
        arms.append(f"ELSE {default}")
    line = f"{head} {' '.join(arms)} END"
    return line if fits(line) else lines(head, *map(indent, arms), "END")


def comment_lines(comments: Iterable[str]) -> list[str]:
    """The contents of the comments within a statement, as comments of one line each."""
    texts = [line.strip() for comment in comments for line in comment.splitlines()]
    return [f"-- {text}" for text in texts if text]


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
