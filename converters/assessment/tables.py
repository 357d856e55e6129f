"""Each table's neighbours in the lineage, one step up and down, for the report to link."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from converters.lineage.flows import ANY, CHANGES, DEFINITIONS, Item, Link, Node, NodeKind, Role
from converters.lineage.graph import Lineage
from converters.lineage.trace import Unmatchable, all_unmatchable

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Neighbour:
    node: str
    column: str | None  # None where the column chooses the table's rows
    role: str


@dataclass(frozen=True, slots=True)
class TracedColumn:
    name: str
    written_at: list[str]
    comes_from: list[Neighbour]
    affects: list[Neighbour]
    unmatchable: str | None


@dataclass(frozen=True, slots=True)
class TracedTable:
    name: str
    kind: str
    defined_by: list[str]
    written_by: list[str]
    read_by: list[str]
    comes_from: list[str]
    affects: list[str]
    columns: list[TracedColumn]


def traced_tables(lineage: Lineage) -> list[TracedTable]:
    unmatchable = all_unmatchable(lineage)
    nodes = (node for node in lineage.nodes if node.kind is not NodeKind.RESULT)
    return [_table(node, lineage, unmatchable) for node in nodes]


def _table(node: Node, lineage: Lineage, unmatchable: Mapping[Item, Unmatchable]) -> TracedTable:
    into, out = lineage.flows_into(node), lineage.flows_from(node)
    inputs: dict[str, list[Link]] = defaultdict(list)
    uses: dict[str, list[Link]] = defaultdict(list)
    for link in (link for flow in into for link in flow.links() if link.role <= Role.TESTED):
        inputs[link.target.column].append(link)
    for link in lineage.links_from(node):
        if link.target.node.kind is not NodeKind.RESULT:
            uses[link.source.column].append(link)
    names = [*lineage.columns_of(node), *([ANY] if ANY in inputs or ANY in uses else [])]
    columns = [
        TracedColumn(
            name,
            _once(str(flow.place_of(name)) for flow in into if name in flow.values),
            _once(_neighbour(link.source, link.role) for link in inputs[name]),
            _once(_neighbour(link.target, link.role) for link in uses[name]),
            found.reason if (found := unmatchable.get(Item(node, name))) else None,
        )
        for name in names
    ]
    return TracedTable(
        node.id,
        lineage.kind_of(node),
        _once(flow.place.job for flow in into if flow.action in DEFINITIONS),
        _once(flow.place.job for flow in into if flow.action in CHANGES),
        _once(flow.place.job for flow in out),
        sorted({read.id for flow in into for read in flow.reads if read != node}),
        sorted({link.target.node.id for link in uses[""] if link.target.node != node}),
        columns,
    )


def _neighbour(item: Item, role: Role) -> Neighbour:
    return Neighbour(item.node.id, item.column or None, str(role))


def _once(values: Iterable[T]) -> list[T]:
    return list(dict.fromkeys(values))
