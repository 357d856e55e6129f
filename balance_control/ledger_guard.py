"""The check that refuses a user's GoogleSQL which would change the ledger, before it runs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from balance_control.ledger_schema import DATASET
from lz_core.errors import LzError
from lz_core.script_text import ScriptText
from lz_warehouse.targets import find_targets

# In a string: the dataset, and not a table of that name in another dataset.
_NAMED = re.compile(rf"(?<![\w.]){DATASET}\b|\b{DATASET}`?\s*\.", re.IGNORECASE)


def refuse_ledger_changes(name: str, *scripts: str) -> None:
    """What a script builds as it runs is refused if its strings name the ledger's dataset."""
    for script in scripts:
        for line in (*_changes(script), *_dynamic_changes(ScriptText(script))):
            raise LzError(
                f"{name}, line {line}: {DATASET} is the ledger, which only lz appends to:"
                " a script may read it with a plain SELECT"
            )


def _changes(script: str) -> Iterator[int]:
    for target, line in find_targets([script], every_procedure=True).lines.items():
        if DATASET in str(target.name.dataset).lower().split("."):
            yield line


def _dynamic_changes(script: ScriptText) -> Iterator[int]:
    calls = [at for at in script.places("CALL") if script.path_at(at + 1)[0].lower() != "lz"]
    defaults = [at for at in script.places("DATASET_ID") if script.word(at - 1) == "@"]
    if places := [*script.places("IMMEDIATE"), *calls, *defaults]:
        texts = [token.contents for token in script.tokens if token.kind == "string"]
        if any(map(_NAMED.search, (*texts, "".join(texts)))):
            yield script.line(places[0])
