"""The chain of totals: what the source declared, what landed, what was loaded, and Teradata's."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from balance_control.compare.results import Comparison, Figure
from balance_control.events import Process

Loaded = Mapping[str | None, int | Decimal]  # each column's sum, and under None the rows


@dataclass(frozen=True, slots=True)
class Link:
    column: str | None  # of a sum; None for the rows
    is_balanced: bool
    source: Figure = None
    landed: Figure = None
    loaded: Figure = None
    teradata: Figure = None
    remark: str = ""

    @property
    def title(self) -> str:
        return "rows" if self.column is None else f"sum of {self.column}"


@dataclass(frozen=True, slots=True)
class Stage:
    kind: str  # feed, load or table
    name: str
    links: tuple[Link, ...]
    fed_by: tuple[str, ...] = ()

    @property
    def is_balanced(self) -> bool:
        return all(link.is_balanced for link in self.links)

    @property
    def main_links(self) -> list[Link]:
        """The rows, and the sums that a source declared or that differ."""
        return [e for e in self.links if not e.column or e.source is not None or not e.is_balanced]

    @property
    def agreeing_sums(self) -> int:
        """Of the others, those that were held against a second figure."""
        others = (each for each in self.links if each not in self.main_links)
        return sum(each.loaded is not None for each in others)


def feed_stage(landing: Process, loaded: Loaded) -> Stage:
    """`loaded` is what the warehouse shows of the snapshot."""
    return Stage("feed", landing.name, tuple(_feed_links(landing, loaded)))


def load_stage(load: Process) -> Stage:
    counts = {total.measure: total.value for total in load.totals}
    set_aside = (
        f"{counts[n]:,} {n}" for n in ("errors", "duplicates", "filtered") if counts.get(n)
    )
    read, remark = counts.get("read"), ", ".join(set_aside)
    landed = read if load.snapshot else None
    link = Link(None, load.status.is_good, read, landed, counts.get("applied"), remark=remark)
    return Stage("load", load.name, (link,))


def table_stage(found: Comparison, fed_by: Sequence[str]) -> Stage:
    links = (
        Link(total.column, total.equal, loaded=total.right, teradata=total.left)
        for total in found.totals
        if total.measure in ("rows", "sum")
    )
    return Stage("table", found.name, tuple(links), tuple(fed_by))


def _feed_links(landing: Process, loaded: Loaded) -> Iterator[Link]:
    counts = {total.measure: total.value for total in landing.totals}
    for total in landing.totals:
        if total.measure not in ("read", "sum"):
            continue
        is_rows = total.measure == "read"
        landed = counts["landed"] if is_rows else total.value
        remarks = [f"declared by the {total.expected_by}"] if total.expected_by else []
        remarks += [f"{counts['rejected']:,} rejected"] if is_rows and counts["rejected"] else []
        source = total.value if is_rows and total.expected is None else total.expected
        shown = loaded.get(total.column)
        agree = total.expected in (None, total.value) and shown in (None, landed)
        is_balanced = agree and (landing.status.is_good or not is_rows)
        yield Link(total.column, is_balanced, source, landed, shown, remark=", ".join(remarks))
