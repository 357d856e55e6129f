"""Refuse a user's GoogleSQL that would change the ledger, before any of it runs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from balance_control.ledger_schema import DATASET
from lz_core.errors import LzError
from lz_core.script_text import ScriptText

_VERBS = ("INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "INTO", "OVERWRITE")
# In a string: the dataset, and not a table of that name in another dataset.
_NAMED = re.compile(rf"(?<![\w.]){DATASET}\b|\b{DATASET}`?\s*\.", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:[0-7]{3}|[xuU][0-9a-fA-F]+)")


def refuse_ledger_changes(name: str, *scripts: str) -> None:
    """What a script builds as it runs is refused if its strings name the ledger's dataset."""
    for script in map(ScriptText, scripts):
        for at in (*_changes(script), *_dynamic_changes(script)):
            line = script.sql.count("\n", 0, script.tokens[at].start) + 1
            raise LzError(
                f"{name}, line {line}: {DATASET} is the ledger, which only lz appends to:"
                " a script may read it with a plain SELECT"
            )


def _changes(script: ScriptText) -> Iterator[int]:
    for each in script.definitions():
        if DATASET in _path(script, each.name)[slice(None if each.kind == "SCHEMA" else -1)]:
            yield each.name
    for verb in script.places(*_VERBS):
        at = verb + 1 + (script.word(verb + 1) in ("FROM", "TABLE"))
        if DATASET in _path(script, at)[:-1]:
            yield at


def _dynamic_changes(script: ScriptText) -> Iterator[int]:
    calls = [at for at in script.places("CALL") if _path(script, at + 1)[:1] != ["lz"]]
    defaults = [at for at in script.places("DATASET_ID") if script.word(at - 1) == "@"]
    if places := [*script.places("IMMEDIATE"), *calls, *defaults]:
        texts = [token.contents for token in script.tokens if token.kind == "string"]
        if any(map(_NAMED.search, (*texts, "".join(texts)))):
            yield places[0]


def _path(script: ScriptText, at: int) -> list[str]:
    """The parts of the name that starts there, which may have blanks around its dots."""
    last = at
    while script.word(last + 1) in (".", "-"):
        last += 2
    text = "".join(token.text for token in script.tokens[at : last + 1]).replace("`", "")
    plain = _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape", "ignore"), text)
    return plain.lower().split(".")
