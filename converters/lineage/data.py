"""Lineage as JSON."""

from __future__ import annotations

from converters.lineage.flows import Gap, Item, Place
from converters.lineage.graph import Hop, Lineage
from converters.lineage.trace import Trace, Unmatchable

FORMAT_VERSION = 1
Json = dict[str, object]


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
