"""The ways of loading a table that recur, and the jobs that are copies of one template."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from enum import Enum
from itertools import groupby

from converters.lineage.flows import Action, Flow, Node, NodeKind, Trait
from lz_core.wording import counted

_CLOSES_A_VERSION = re.compile(r"(?:^|_)(?:end|to|thru|until|exp\w*|curr\w*|active|latest)(?:_|$)")


class Pattern(Enum):
    """A way of loading a table, with what could take its place."""

    FILE_LOAD = "Load a file into a table", "a feed"
    RELOAD = "Empty a table and fill it again", "the pattern overwrite"
    REPLACE_ROWS = "Delete some rows and insert them again", None
    HISTORY = "Close the old version of a row and add the new", "the pattern scd2"
    UPSERT = "Update the rows that match and insert the rest", "the pattern merge"
    NEW_ROWS = "Insert rows after looking in the target", None
    APPEND = "Append rows", "the pattern append"
    UPDATE = "Update from another table", None
    RANKED = "Keep the top rows of each group", None
    WORK_TABLE = "Work in volatile tables", None
    EXPORT = "Export to a file", None

    def __init__(self, title: str, replacement: str | None) -> None:
        self.title = title
        self.replacement = replacement


def patterns_of(flows: Sequence[Flow], logs: Collection[Node]) -> list[Pattern]:
    found: set[Pattern | None] = set()
    by_table: dict[Node, list[Flow]] = defaultdict(list)
    for flow in flows:
        if flow.action is Action.EXPORT:
            found.add(Pattern.EXPORT)
        elif flow.target.kind is NodeKind.TEMPORARY and flow.action is Action.CREATE:
            found.add(Pattern.WORK_TABLE)
        elif flow.target.kind is NodeKind.TABLE and flow.target not in logs:
            by_table[flow.target].append(flow)
        if Trait.RANKED in flow.traits and flow.action is Action.INSERT:
            found.add(Pattern.RANKED)
        if flow.action is not Action.EXPORT and any(n.kind is NodeKind.FILE for n in flow.reads):
            found.add(Pattern.FILE_LOAD)
    found.update(_of_table(table, own) for table, own in by_table.items())
    return [pattern for pattern in Pattern if pattern in found]


def _of_table(table: Node, flows: list[Flow]) -> Pattern | None:
    updates = [flow for flow in flows if flow.action is Action.UPDATE]
    inserts = [flow for flow in flows if flow.action is Action.INSERT and flow.sources]
    if not inserts:
        return Pattern.UPDATE if any(flow.sources for flow in updates) else None
    before = flows[: flows.index(inserts[-1])]
    if any(f.action in (Action.DROP, Action.CREATE) or Trait.ALL_ROWS in f.traits for f in before):
        return Pattern.RELOAD
    if any(_closes_versions(flow) for flow in updates):
        return Pattern.HISTORY
    if any(flow.sources for flow in updates):
        return Pattern.UPSERT
    if any(flow.action is Action.DELETE for flow in before):
        return Pattern.REPLACE_ROWS
    return Pattern.NEW_ROWS if any(table in flow.reads for flow in inserts) else Pattern.APPEND


def _closes_versions(update: Flow) -> bool:
    """It sets an end date or a flag, and nothing else but by a constant."""
    closing = [name for name in update.values if _CLOSES_A_VERSION.search(name)]
    others = (origin for name, origin in update.values.items() if name not in closing)
    return bool(closing) and not any(origin.inputs for origin in others)


def shape_of(flows: Iterable[Flow]) -> tuple[str, ...]:
    """A job's steps without its names. Jobs that were made from one template have one shape."""
    runs = ((step, len(list(run))) for step, run in groupby(map(_step, flows)))
    return tuple(step if count == 1 else f"{step} ({count} times)" for step, count in runs)


def _step(flow: Flow) -> str:
    if Trait.ALL_ROWS in flow.traits:
        return "delete all"
    verb = {Action.REJECT: "error table"}.get(flow.action, flow.action)
    others = flow.sources
    if any(node.kind is NodeKind.FILE for node in others):
        return f"{verb} from a file"
    return f"{verb} from {counted(len(others), 'table')}" if others else verb
