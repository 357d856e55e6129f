"""Reports of lineage: the trace of one table or column, and the whole graph as JSON."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from converters.lineage.flows import ANY, Action, Gap, Item, Node, Place, Role, table_node
from converters.lineage.graph import Hop, Lineage
from converters.lineage.order import footprints
from converters.lineage.statements import ALWAYS_IDENTITY

FORMAT_VERSION = 1
Json = dict[str, object]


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


def graph_json(lineage: Lineage) -> Json:
    nodes = [
        {"id": node.id, "kind": lineage.kind_of(node), "columns": lineage.columns_of(node)}
        for node in lineage.nodes
    ]
    statements = [
        {
            **place_json(flow.place),
            "action": flow.action,
            "routine": flow.routine and flow.routine.name,
            "target": node.id,
            "reads": sorted(read.id for read in flow.reads),
            "columns": [
                {"from": item_json(link.source), "to": link.target.column or None}
                | {"role": str(link.role)}
                for link in flow.links()
                if link.source.column
            ],
        }
        for node in lineage.nodes
        for flow in lineage.flows_into(node)
    ]
    gaps = list(map(gap_json, lineage.gaps))
    return {"format": FORMAT_VERSION, "nodes": nodes, "statements": statements, "gaps": gaps}


def hop_json(hop: Hop) -> Json:
    return {
        **item_json(hop.item),
        "depth": hop.depth,
        "via": item_json(hop.parent),
        "role": str(hop.role),
        "action": hop.action,
        "certain": hop.certain,
        **place_json(hop.place),
    }


def item_json(item: Item) -> Json:
    return {"node": item.node.id, "column": item.column or None}


def place_json(place: Place) -> Json:
    return {"job": place.job, "file": place.file, "line": place.line or None}


def gap_json(gap: Gap) -> Json:
    return {**place_json(gap.place), "reason": gap.reason}


def unmatchable_json(found: Unmatchable) -> Json:
    return {"column": found.column, "reason": found.reason, **place_json(found.place)}


def trace_json(found: Trace, lineage: Lineage) -> Json:
    walks = {"upstream": found.upstream, "downstream": found.downstream}
    return {
        "format": FORMAT_VERSION,
        **item_json(found.item),
        "writers": list(map(place_json, found.writers)),
        **{name: list(map(hop_json, hops)) for name, hops in walks.items() if hops is not None},
        **({} if found.downstream is None else {"affected_jobs": found.affected_jobs}),
        "unmatchable": list(map(unmatchable_json, found.unmatchable)),
        "gaps": list(map(gap_json, lineage.gaps)),
    }
