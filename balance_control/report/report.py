"""What one report covers, its chain of totals from the source to Teradata, and its verdict."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from typing import TYPE_CHECKING

from balance_control.compare.options import Level
from balance_control.compare.results import MASK, Comparison, Figure, FindingRow, findings_frame
from balance_control.cutover import DAYS_SHOWN, DayState, Standing
from balance_control.events import Process, ProcessKind, Status, now
from balance_control.recorded import RecordedComparison
from lz_core.wording import counted, first_few

if TYPE_CHECKING:
    import pandas as pd

TABLES_NAMED = 10
Loaded = Mapping[str | None, int | Decimal]  # each column's sum, and under None the rows


class DayOutcome(StrEnum):
    PASSED = "passed"
    NOT_COMPARED = "not_compared"  # nothing failed, and nothing was proved
    UNFINISHED = "unfinished"  # nothing failed, and steps are still to be done
    FAILED = "failed"

    @property
    def word(self) -> str:
        return self.upper().replace("_", " ")


@dataclass(frozen=True, slots=True)
class Report:
    title: str
    comparisons: Sequence[Comparison] = ()
    processes: Sequence[Process] = ()  # the landings, jobs and loads that led to them
    notes: Sequence[str] = ()
    standings: Sequence[Standing] = ()
    chain: Sequence[Stage] = ()
    is_gate: bool = False  # its verdict is the cutover's, not one day's
    uncompared: Sequence[str] = ()  # tables that the jobs write, and that nothing compares
    unfinished: Sequence[str] = ()  # the date's steps that are still to be done
    skipped: Sequence[str] = ()  # those that a person passed over
    written_at: dt.datetime = field(default_factory=now)

    @property
    def steps(self) -> list[Process]:
        """The processes that are not among the comparisons, which speak for themselves."""
        shown = {(each.name, each.business_date) for each in self.comparisons}
        return [
            process
            for process in self.processes
            if process.kind is not ProcessKind.COMPARISON
            or process.status is Status.FAILED
            or (process.name, process.business_date) not in shown
        ]

    def masks(self, column: str | None) -> bool:
        """A feed's total is masked if any comparison masks a column of that name."""
        masked = {name.lower() for each in self.comparisons for name in each.masked}
        return column is not None and column.lower() in masked

    def figures(self, link: Link) -> list[Figure]:
        figures = [link.source, link.landed, link.loaded, link.teradata]
        is_masked = self.masks(link.column)
        return [MASK if is_masked and each is not None else each for each in figures]

    def message(self, step: Process) -> str:
        """A step's message may quote its totals, so it is left out where one is masked."""
        is_safe = not any(self.masks(total.column) for total in step.totals)
        return (step.message if is_safe else None) or step.status.replace("_", " ")

    @property
    def faulty_steps(self) -> list[Process]:
        return [step for step in self.steps if not step.status.is_good]

    @property
    def broken_feeds(self) -> list[Stage]:
        """Feeds that landed in balance, but of which the warehouse shows other totals."""
        known = {step.name for step in self.faulty_steps}
        feeds = (each for each in self.chain if each.kind == "feed" and each.name not in known)
        return [each for each in feeds if not each.is_balanced]

    @property
    def passed(self) -> bool:
        if self.is_gate:
            return bool(self.standings) and all(each.is_ready for each in self.standings)
        are_equal = all(each.equal for each in self.comparisons)
        return are_equal and not (self.faulty_steps or self.broken_feeds)

    @property
    def outcome(self) -> DayOutcome:
        if not self.passed:
            return DayOutcome.FAILED
        if self.unfinished:
            return DayOutcome.UNFINISHED
        has_compared = self.is_gate or self.comparisons or self._earlier_comparisons
        return DayOutcome.PASSED if has_compared else DayOutcome.NOT_COMPARED

    @property
    def is_unqualified(self) -> bool:
        """Passed, with nothing waived and every row compared."""
        if self.is_gate:
            return self.passed and not any(each.waived for each in self.standings)
        of_rows = [each.proven is Level.ROWS for each in self.comparisons]
        of_rows += [each.compared_every_row for each in self._earlier_comparisons]
        return self.outcome is DayOutcome.PASSED and all(of_rows)

    @property
    def verdict(self) -> str:
        verdict = self._gate_verdict if self.is_gate else self._day_verdict
        if self.unfinished and self.passed:
            steps = counted(len(self.unfinished), "step")
            verdict = f"{steps} still to do, from {self.unfinished[0]}"
        if self.skipped:
            verdict += f". Skipped: {', '.join(self.skipped)}"
        if names := first_few(self.uncompared, TABLES_NAMED):
            verdict += f". Written by the jobs, but never compared: {names}"
        return verdict

    @property
    def waves(self) -> dict[str, list[Standing]]:
        names = {each.gate.wave for each in self.standings}
        return {
            name: [each for each in self.standings if each.gate.wave == name]
            for name in sorted(names, key=lambda name: name.zfill(9) if name.isdigit() else name)
        }

    @property
    def dates(self) -> list[dt.date]:
        """Those that decide a table's count, and the latest others on which any was compared."""
        days = [day for each in self.standings for day in each.days]
        deciding = (day.date for each in self.standings for day in each.days[: each.gate.days])
        compared = sorted({day.date for day in days if day.state is not DayState.MISSING})
        own = (each.business_date for each in self.comparisons if each.business_date)
        return sorted({*compared[-DAYS_SHOWN:], *(deciding if self.is_gate else own)})

    def number_of(self, table: str, day: dt.date) -> int | None:
        """Of that comparison's section, if the report has one."""
        places = [(each.name, each.business_date) for each in self.comparisons]
        return places.index((table, day)) + 1 if (table, day) in places else None

    def to_pandas(self) -> pd.DataFrame:
        """The table of the CSV report."""
        return findings_frame(self.findings())

    def findings(self) -> Iterator[FindingRow]:
        """A faulty step's message, and what a table's date showed, stand under `left`."""
        for step in self.faulty_steps:
            day = str(step.business_date or "") or None
            yield FindingRow(
                step.name, day, step.kind.value, None, step.status.value, left=self.message(step)
            )
        for stage in self.broken_feeds:
            yield FindingRow(stage.name, None, "chain", cause="out_of_balance")
        for found in self.comparisons:
            yield from found.findings()
        for each in self.standings if self.is_gate else ():
            table, verdict = each.gate.table, "ready" if each.is_ready else "not_ready"
            yield FindingRow(table, None, "cutover", cause=verdict, left=each.summary)
            for one in each.days:
                yield FindingRow(
                    table, str(one.date), "day", cause=one.state.value, left=one.detail
                )

    @property
    def _earlier_comparisons(self) -> list[RecordedComparison]:
        """Those of the day that an earlier run made, of which only the ledger's rows are here."""
        ended = (Status.EQUAL, Status.DIFFERENT)
        return [RecordedComparison(step) for step in self.steps if step.status in ended]

    @property
    def _gate_verdict(self) -> str:
        count = len(self.standings)
        if waiting := sum(not each.is_ready for each in self.standings):
            verb = "is" if waiting == 1 else "are"
            return f"{waiting} of {counted(count, 'table')} {verb} not ready for the cutover"
        waived = sum(bool(each.waived) for each in self.standings)
        verdict = f"{counted(count, 'table')} {'is' if count == 1 else 'are'} ready for the cutover"
        return verdict + (f", {waived} under a waiver" if waived else "")

    @property
    def _day_verdict(self) -> str:
        earlier = self._earlier_comparisons
        differed = sum(each.process.status is Status.DIFFERENT for each in earlier)
        count = len(self.comparisons) + len(earlier)
        different = sum(not each.equal for each in self.comparisons) + differed
        faults = len(self.faulty_steps) + len(self.broken_feeds) - differed
        verdicts = [f"{counted(faults, 'step')} failed or did not balance"] if faults else []
        if different:
            verb = "differs" if different == 1 else "differ"
            of_many = f"{different} of {counted(count, 'table')} {verb}"
            verdicts.insert(0, of_many if count > 1 or self.standings else "The sides differ")
        if verdicts:
            return ", and ".join(verdicts)
        if not count:
            return "Nothing was compared"
        if not self.is_unqualified:
            return "No difference found, but not all rows were compared"
        tolerated = [e.tolerated for e in self.comparisons] + [e.tolerated for e in earlier]
        within = " within tolerance" if any(tolerated) else ""
        return f"Every compared row is equal{within}"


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
