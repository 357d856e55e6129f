"""The command that lands a project's feeds."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator, Sequence

import typer

import lz
from lz.cli.invocation import command
from lz.cli.options import DATE, date_option, option
from lz.cli.output import print_table, progress, unfolded, words
from lz_core.wording import first_few
from pipelines.capture.due_feeds import Captured, CaptureOutcome

app = typer.Typer()
REJECTS_SHOWN = 3


def _show_progress(feed: Captured) -> None:
    if feed.was_due and sys.stderr.isatty():
        progress(f"{feed.feed}, {feed.business_date}: {words(feed.outcome)}")


@app.command()
@command(
    lz.capture,
    tell=_show_progress,
    date=DATE,
    first=date_option("A backfill's first date.", "--from"),
    last=date_option("Its last date.", "--to"),
    feed=option(list[str], "NAME", "Only this feed; may be repeated."),
    ignore_schedule="Land feeds that are not due, too.",
    supersede="Replace what the named feeds have for the date.",
)
def capture(captured: lz.CapturedFeeds) -> None:
    """Land every feed of the project that is due on a date, or on each date of a range."""
    print_capture(captured.feeds)


def print_capture(feeds: Sequence[Captured]) -> None:
    if lines := [_line(each) for each in feeds if each.was_due]:
        print_table(("Date", "Feed", "Outcome", "Detail"), unfolded(lines))
    counts = Counter(each.outcome for each in feeds)
    print(
        ", ".join(f"{counts[each]:,} {words(each)}" for each in CaptureOutcome if counts[each])
        + "."
    )


def _line(feed: Captured) -> tuple[str, str, str, str]:
    outcome = words(feed.outcome) if feed.is_good else words(feed.outcome).upper()
    return str(feed.business_date), feed.feed, outcome, "\n".join(_details(feed))


def _details(feed: Captured) -> Iterator[str]:
    for landed in feed.landed:
        counts = f"{landed.read:,} read = {landed.rows:,} landed + {landed.rejected:,} rejected"
        files = [source.name for source in landed.manifest.data_files]
        if files:
            counts += f", from {first_few(files, 1)}"
        if landed.manifest.feed != feed.feed.lower():
            counts += f", in {landed.manifest.feed}"
        yield counts + " (landed earlier)" * (landed.repeated and landed.balanced)
        yield from landed.faults
        if not (landed.repeated and landed.balanced):
            yield from (f"{each.source}, {each}" for each in landed.rejects[:REJECTS_SHOWN])
    yield from (feed.error or "").splitlines()
    if feed.owner and not feed.is_good:
        yield f"owner: {feed.owner}"
