"""The trace of one table or column: its writers, its neighbours, and what differs between runs."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from converters.lineage.flows import ANY, Action, Item, Node, Place, Role, table_node
from converters.lineage.graph import Hop, Lineage
from converters.lineage.order import footprints
from converters.lineage.statements import ALWAYS_IDENTITY


class Unmatchable(NamedTuple):
    """A column whose values differ between any two runs, so that no comparison can match it."""

    column: str
    reason: str
    place: Place  # where the value is made


def unmatchable_columns(lineage: Lineage, table: object) -> list[Unmatchable]:
    node = table_node(table)
    found = {i.column: each for i, each in all_unmatchable(lineage).items() if i.node == node}
    return [
        found[name] for name in dict.fromkeys([*lineage.columns_of(node), *found]) if name in found
    ]


def all_unmatchable(lineage: Lineage) -> dict[Item, Unmatchable]:
    """Only sure paths count: a column that is wrongly left out of a comparison hides faults."""
    made = {Item(n, each.column): each for n in lineage.nodes for each in _made_in(n, lineage)}
    found, pending = dict(made), deque((item, item) for item in made)
    while pending:
        item, start = pending.popleft()
        for link, reached, certain in lineage.steps_down(item):
            if certain and link.role < Role.TESTED and reached not in found:
                reason = f"comes from {start}, which is {made[start].reason}"
                found[reached] = Unmatchable(reached.column, reason, made[start].place)
                pending.append((reached, start))
    return found


def _made_in(node: Node, lineage: Lineage) -> Iterator[Unmatchable]:
    flows = lineage.flows_into(node)
    inserts = [flow for flow in flows if flow.action is Action.INSERT]
    for flow in flows:
        for column, origin in flow.values.items():
            if origin.unstable is None or column == ANY:
                continue
            is_default = flow.action is Action.CREATE and origin.unstable != ALWAYS_IDENTITY
            if not (is_default and inserts and all({column, ANY} & set(f.values) for f in inserts)):
                yield Unmatchable(column, origin.unstable, flow.place_of(column))


@dataclass(frozen=True, slots=True)
class Trace:
    item: Item
    writers: list[Place]
    upstream: list[Hop] | None
    downstream: list[Hop] | None
    affected_jobs: list[str]  # with those that call an affected routine
    unmatchable: list[Unmatchable]


def trace(lineage: Lineage, name: str, up: bool, down: bool, values_only: bool) -> Trace:
    item = lineage.find(name)
    upstream = lineage.upstream(item, values_only) if up else None
    downstream = lineage.downstream(item, values_only) if down else None
    affected = {hop.statement for hop in downstream or ()}
    jobs = [
        job
        for job, found in footprints(lineage).items()
        if any(flow.place in affected for flow in (*found.flows, *lineage.jobs[job]))
    ]
    unmatchable = unmatchable_columns(lineage, item.node)
    own = [each for each in unmatchable if item.column in ("", each.column)]
    return Trace(item, lineage.writers(item.node, item.column), upstream, downstream, jobs, own)
