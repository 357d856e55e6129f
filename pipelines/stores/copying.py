"""Bring a store's copy of a feed up to date. Every step can be repeated.

A snapshot's mark is set before its first row and changed before any row goes, so the next run
finds whatever a stopped one left.
"""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from balance_control.balance import measure_rows
from balance_control.events import ControlTotal, Process, ProcessKind, Run, Status, TotalState, now
from landing_zone.history import History, newest_first
from landing_zone.manifest import Manifest, feed_dates
from landing_zone.parts import read_rows
from landing_zone.retention import read_holds
from landing_zone.sinks.interface import RECORD, CopyState, Mark, Sink
from lz_core.errors import DataError, LzError
from lz_core.totals import Totals, plain_digits
from pipelines.landing.store import snapshot_store
from pipelines.workspace import Workspace


class CopyOutcome(StrEnum):
    PUBLISHED = "published"
    PRESENT = "present"  # whole since an earlier run, and not read again
    VERIFIED = "verified"
    REMOVED = "removed"
    KEPT = "kept"
    REFUSED = "refused"
    OUT_OF_BALANCE = "out_of_balance"
    FAILED = "failed"


@dataclass(frozen=True, slots=True)
class Copied:
    """What became of one snapshot in a store; without a snapshot, of the whole feed."""

    feed: str
    store: str
    outcome: CopyOutcome
    snapshot: str | None = None
    rows: int | None = None
    why: str | None = None

    @property
    def could_not_work(self) -> bool:
        return self.outcome is CopyOutcome.FAILED

    @property
    def is_good(self) -> bool:
        return self.outcome not in (
            CopyOutcome.REFUSED,
            CopyOutcome.OUT_OF_BALANCE,
            CopyOutcome.FAILED,
        )


@dataclass(frozen=True, slots=True)
class CopyOptions:
    day: dt.date | None = None  # only this date, even if it was purged from the store
    purge_before: dt.date | None = None
    verify: bool = False
    supersede: bool = False  # what another workspace published


class StoreCopy:
    def __init__(
        self,
        workspace: Workspace,
        sink: Sink,
        store: str,
        feed: str,
        days: int,
        run: Run,
        options: CopyOptions,
    ) -> None:
        self._workspace, self._sink, self._store, self._feed = workspace, sink, store, feed
        self._run, self._options = run, options
        self._snapshots = snapshot_store(workspace)
        self._lifetime = sink.prepare(feed, days)

    def update(self) -> Iterator[Copied]:
        marks, only = self._sink.marks(self._feed), self._options.day
        days = {*feed_dates(self._snapshots, self._feed), *(mark.business_date for mark in marks)}
        if only and only not in days:
            raise LzError(f"the feed {self._feed} has no snapshot for {only}")
        for day in [only] if only else sorted(days):
            history, settled = History.read(self._snapshots, self._feed, day), None
            # There is no lock, so whoever changes a date looks again until it is up to date.
            while history != settled:
                own = {mark.snapshot: mark for mark in marks if mark.business_date == day}
                done = list(self._update_day(day, history, own))
                yield from done
                settled = history
                if any(each.outcome is CopyOutcome.PUBLISHED for each in done):
                    history = History.read(self._snapshots, self._feed, day)
                    marks = marks if history == settled else self._sink.marks(self._feed)

    def _update_day(
        self, day: dt.date, history: History, marks: dict[str, Mark]
    ) -> Iterator[Copied]:
        yield from self._finish(
            [m for m in marks.values() if m.state is CopyState.REMOVING], "resumed"
        )
        present = {name: mark for name, mark in marks.items() if mark.has_rows}
        wanted, known = history.visible, {each.snapshot for each in history.manifests}
        if why := self._purge_reason(day, wanted, marks):
            hold = self._hold_on(day)
            if hold is None:
                # Those that were never written are marked too, or the next run would write them.
                unseen = [self._mark(each) for each in wanted if each.snapshot not in marks]
                yield from self._switch([], list(present.values()), why, unseen)
                return
            yield Copied(self._feed, self._store, CopyOutcome.KEPT, why=f"{day}: {hold}")
        if foreign := sorted(present.keys() - known):
            if not wanted:
                present = {name: present[name] for name in present.keys() & known}
            elif not self._options.supersede:
                why = "another workspace published it for this date: --supersede replaces it"
                yield self._copied(present[foreign[0]], CopyOutcome.REFUSED, why)
                return
        if not self._options.day and any(
            not marks[each.snapshot].has_rows for each in wanted if each.snapshot in marks
        ):
            return  # the date was purged from the store
        yield from self._replace(wanted, present, "purged" if history.purged else "superseded")

    def _replace(
        self, wanted: Sequence[Manifest], present: dict[str, Mark], why: str
    ) -> Iterator[Copied]:
        """A date changes at once or not at all: a failure leaves readers what they had."""
        arriving = []
        for manifest in wanted:
            mark = present.pop(manifest.snapshot, None)
            is_whole = mark and mark.state is CopyState.WHOLE and not mark.has_expired(now())
            if mark and is_whole:
                yield self._verify(manifest, mark)
                continue
            mark = self._mark(manifest)
            if failure := self._write(manifest, mark):
                yield failure
                return
            arriving.append(replace(mark, state=CopyState.WHOLE))
        yield from self._switch(arriving, list(present.values()), why)

    def _purge_reason(
        self, day: dt.date, wanted: Sequence[Manifest], marks: dict[str, Mark]
    ) -> str | None:
        if day < (self._options.purge_before or day):
            return f"before {self._options.purge_before}"
        whole = (marks.get(each.snapshot) for each in wanted)
        if self._options.day or not any(
            mark and mark.state is CopyState.WHOLE and mark.has_expired(now()) for mark in whole
        ):
            return None
        newest = next(newest_first(self._snapshots, self._feed, now().date()), None)
        return "expired" if newest and day < newest.business_date else None

    def _hold_on(self, day: dt.date) -> str | None:
        return next(
            (str(h) for h in read_holds(self._snapshots, self._feed) if h.covers(day)), None
        )

    def _mark(self, manifest: Manifest) -> Mark:
        written_at = now()
        return Mark(
            snapshot=manifest.snapshot,
            feed=manifest.feed,
            business_date=manifest.business_date,
            state=CopyState.PARTIAL,
            rows=manifest.totals.rows,
            written_at=written_at,
            expires_at=written_at + self._lifetime if self._lifetime else None,
        )

    def _write(self, manifest: Manifest, mark: Mark) -> Copied | None:
        self._workspace.progress(f"{self._store}: writing {mark.snapshot}, {mark.rows:,} rows")
        self._sink.set_marks([mark])
        try:
            rows = read_rows(self._snapshots, manifest, [*manifest.schema.names, RECORD])
            self._sink.write(manifest, rows)
        except DataError as error:
            self._sink.remove(mark)
            self._record(mark, Status.FAILED, mark.written_at, str(error))
            return self._copied(mark, CopyOutcome.REFUSED, str(error))
        return self._balance(manifest, mark, mark.written_at)

    def _verify(self, manifest: Manifest, mark: Mark) -> Copied:
        if not self._options.verify:
            return self._copied(mark, CopyOutcome.PRESENT)
        return self._balance(manifest, mark, now()) or self._copied(mark, CopyOutcome.VERIFIED)

    def _balance(self, manifest: Manifest, mark: Mark, started: dt.datetime) -> Copied | None:
        """Read every row back. A copy that differs is withdrawn, for the next run to write anew."""
        totals: list[ControlTotal] = []
        try:
            found = measure_rows(self._sink.read(manifest), manifest.schema, manifest.totals.sums)
            totals += self._totals(found, manifest.totals)
            faults = [_fault(t) for t in totals if t.state is TotalState.OUT_OF_BALANCE]
        except DataError as error:
            faults = [str(error)]
        why = "; ".join(faults) or None
        if faults:
            self._sink.set_marks([replace(mark, state=CopyState.PARTIAL)])
            self._sink.remove(mark)
        self._record(mark, Status.OUT_OF_BALANCE if why else Status.BALANCED, started, why, totals)
        return self._copied(mark, CopyOutcome.OUT_OF_BALANCE, why) if why else None

    def _totals(self, found: Totals, expected: Totals) -> Iterator[ControlTotal]:
        yield ControlTotal("rows", found.rows, self._store, None, expected.rows, "manifest")
        yield ControlTotal(
            "checksum", found.checksum, self._store, None, expected.checksum, "manifest"
        )
        for name, total in expected.sums.items():
            if not found.sums[name].is_nan():  # else the checksum differs too
                yield ControlTotal("sum", found.sums[name], self._store, name, total, "manifest")

    def _switch(
        self, arriving: list[Mark], leaving: list[Mark], why: str, unseen: Sequence[Mark] = ()
    ) -> Iterator[Copied]:
        marks = [*arriving, *(replace(mark, state=CopyState.REMOVING) for mark in leaving)]
        marks += [replace(mark, state=CopyState.REMOVED) for mark in unseen]
        if marks:
            self._sink.set_marks(marks)
        yield from (self._copied(mark, CopyOutcome.PUBLISHED) for mark in arriving)
        yield from self._finish(leaving, why)

    def _finish(self, leaving: Sequence[Mark], why: str) -> Iterator[Copied]:
        for mark in leaving:
            started = now()
            self._sink.remove(mark)
            self._record(mark, Status.SUCCEEDED, started, f"removed: {why}")
            self._sink.set_marks([replace(mark, state=CopyState.REMOVED)])
            yield self._copied(mark, CopyOutcome.REMOVED, why)

    def _record(
        self,
        mark: Mark,
        status: Status,
        started: dt.datetime,
        message: str | None,
        totals: Sequence[ControlTotal] = (),
    ) -> None:
        process = Process(
            ProcessKind.PUBLICATION,
            f"{self._store}.{self._feed}",
            status,
            started,
            business_date=mark.business_date,
            snapshot=mark.snapshot,
            message=message,
            totals=tuple(totals),
        )
        self._workspace.ledger.record(self._run, [process])

    def _copied(self, mark: Mark, outcome: CopyOutcome, why: str | None = None) -> Copied:
        return Copied(self._feed, self._store, outcome, mark.snapshot, mark.rows, why)


def _fault(total: ControlTotal) -> str:
    if total.measure == "checksum":
        return "the row checksum differs"
    name = f"the sum of {total.column}" if total.column else "the row count"
    return f"{name} is {plain_digits(total.value)}, not {plain_digits(total.expected or 0)}"
