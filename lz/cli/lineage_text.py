"""Lineage for the terminal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from converters.lineage.flows import DEFINITIONS, Action, Gap, Item, NodeKind, Role
from converters.lineage.graph import Hop, Lineage
from converters.lineage.trace import Trace
from lz.cli.output import print_table, progress, visible
from lz_core.wording import counted

_GAPS_SHOWN = 10
_DEEPEST_INDENT = 20


def print_tables(lineage: Lineage) -> None:
    rows = [
        (str(node), flow.action, ", ".join(sorted(map(str, flow.reads - {node}))), str(flow.place))
        for node in lineage.nodes
        if node.kind is not NodeKind.RESULT
        for flow in lineage.flows_into(node)
        if flow.action is Action.VIEW or flow.action not in (*DEFINITIONS, Action.ASSIGN)
    ]
    print_table(
        ("Target", "Action", "Where", "From"),
        dict.fromkeys((target, action, place, reads) for target, action, reads, place in rows),
    )
    print("\n--of TABLE or --of TABLE.COLUMN follows one of these up and down.")


def print_trace(found: Trace) -> None:
    lines = [str(found.item)]
    if found.writers:
        lines.append(f"Written at {', '.join(map(str, found.writers))}")
    for each in found.unmatchable:
        lines.append(f"{each.column} differs on every run: {each.reason} ({each.place})")
    if found.upstream is not None:
        lines += ["", "Comes from:", *(_tree(found.item, found.upstream, "<-") or ["  nothing"])]
    if found.downstream is not None:
        lines += ["", "Affects:", *(_tree(found.item, found.downstream, "->") or ["  nothing"])]
    if found.affected_jobs:
        jobs = found.affected_jobs
        lines += ["", f"A change reaches {counted(len(jobs), 'file')}: {', '.join(jobs)}"]
    if not all(hop.certain for hop in (*(found.upstream or ()), *(found.downstream or ()))):
        lines += ["", "? marks a column that is not certain, for want of a table's DDL."]
    print("\n".join(map(visible, lines)))


def _tree(start: Item, hops: Sequence[Hop], arrow: str) -> list[str]:
    """An item's own branches are drawn once, where it is nearest the start."""
    branches: dict[Item, list[Hop]] = defaultdict(list)
    first: dict[Item, Hop] = {}
    for hop in sorted(hops, key=lambda hop: (hop.depth, hop.role)):
        branches[hop.parent].append(hop)
        first.setdefault(hop.item, hop)
    lines, pending = [], branches.pop(start, [])[::-1]
    while pending:
        hop = pending.pop()
        how = hop.action if hop.role is Role.READ else f"{hop.role}, {hop.action}"
        indent = "  " * min(hop.depth, _DEEPEST_INDENT)
        lines.append(f"{indent}{arrow} {hop.item}{'?' * (not hop.certain)}  ({how} at {hop.place})")
        if first[hop.item] is hop:
            pending += branches.pop(hop.item, [])[::-1]
    return lines


def print_gaps(gaps: Sequence[Gap]) -> None:
    if gaps:
        progress(f"\nThis may be incomplete: {counted(len(gaps), 'statement')} not followed fully.")
    for gap in gaps[:_GAPS_SHOWN]:
        progress(visible(f"  {gap.place}: {gap.reason}"))
    if len(gaps) > _GAPS_SHOWN:
        progress("  --json lists them all.")
