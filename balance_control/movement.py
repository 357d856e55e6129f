"""Whether what a table is made from changed between two business dates, by the ledger."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterator, Sequence

from balance_control.events import Process, ProcessKind


def changed_inputs(
    history: Sequence[Process],
    feeds: Collection[str],
    tables: Collection[str],
    earlier: dt.date,
    later: dt.date,
) -> Iterator[str]:
    """The feeds, and the files loaded into the tables, that brought other rows after `earlier`."""
    good = [each for each in history if each.status.is_good and each.business_date]
    checksums = {
        each.snapshot: total.value
        for each in good
        for total in each.totals
        if each.kind is ProcessKind.LANDING and total.measure == "checksum"
    }
    brought: dict[str, dict[dt.date, set[object]]] = {}
    for each in good:
        if each.kind is ProcessKind.LANDING and each.name.lower() in feeds:
            subject = f"the feed {each.name}"
        elif each.kind is ProcessKind.LOAD and any(t in tables for t in each.name.split(", ")):
            subject = f"the load of {each.name}"
        else:
            continue
        rows = brought.setdefault(subject, {}).setdefault(each.business_date or later, set())
        rows.update(checksums.get(name, name) for name in (each.snapshot or "").split(","))
    for subject, by_date in brought.items():
        before = by_date.get(max((day for day in by_date if day <= earlier), default=earlier))
        # A checksum of 0 is that of no rows, which change nothing.
        news = (rows for day, rows in by_date.items() if earlier < day <= later and rows != {0})
        if any(rows != before for rows in news):
            yield f"{subject} brought other rows"
