"""What became of each feed, as a terminal shows it and as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from lz.cli.output import print_table
from pipelines.capture.due_feeds import Captured, CaptureOutcome

REJECTS_SHOWN = 3


def print_capture(feeds: Sequence[Captured]) -> None:
    lines = [line for each in feeds if each.was_due for line in _lines(each)]
    if lines:
        print_table(("Date", "Feed", "Outcome", "Detail"), lines)
    counts = Counter(each.outcome for each in feeds)
    print(
        ", ".join(f"{counts[each]:,} {_words(each)}" for each in CaptureOutcome if counts[each])
        + "."
    )


def capture_json(feeds: Sequence[Captured]) -> dict[str, object]:
    return {
        "passed": all(each.is_good for each in feeds),
        "feeds": [
            {
                "feed": each.feed,
                "business_date": str(each.business_date),
                "status": each.outcome,
                "owner": each.owner,
                "message": each.error,
                "snapshots": [landed.to_json() for landed in each.landed],
            }
            for each in feeds
        ],
    }


def _words(outcome: CaptureOutcome) -> str:
    return outcome.replace("_", " ")


def _lines(feed: Captured) -> Iterator[tuple[str, str, str, str]]:
    first, *rest = list(_details(feed)) or [""]
    outcome = _words(feed.outcome)
    yield str(feed.business_date), feed.feed, outcome if feed.is_good else outcome.upper(), first
    yield from (("", "", "", detail) for detail in rest)


def _details(feed: Captured) -> Iterator[str]:
    for landed in feed.landed:
        counts = f"{landed.read:,} read = {landed.rows:,} landed + {landed.rejected:,} rejected"
        files = [source.name for source in landed.manifest.data_files]
        if files:
            counts += f", from {files[0]}" + f" and {len(files) - 1} more" * (len(files) > 1)
        if landed.manifest.feed != feed.feed.lower():
            counts += f", in {landed.manifest.feed}"
        yield counts + " (landed earlier)" * (landed.repeated and landed.balanced)
        yield from landed.faults
        if not (landed.repeated and landed.balanced):
            yield from (f"{each.source}, {each}" for each in landed.rejects[:REJECTS_SHOWN])
    yield from (feed.error or "").splitlines()
    if feed.owner and not feed.is_good:
        yield f"owner: {feed.owner}"
