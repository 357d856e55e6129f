"""The commands for Google Cloud's other stores: advise and publish."""

from __future__ import annotations

import typer

import lz
from lz.cli.invocation import command
from lz.cli.options import argument, date_option, option
from lz.cli.output import print_table, visible, words
from pipelines.stores.advice import Met
from pipelines.stores.copying import CopyOutcome

app = typer.Typer()


@app.command()
@command(
    lz.advise,
    feed=argument(str, "[FEED]", "Add the needs that its snapshots show."),
    unstructured="It is files, not records.",
    changing_schema="Fields keep changing.",
    strong_typing="Columns keep exact types.",
    joins="It is joined to other tables.",
    purging="Old dates must go cheaply.",
    mining="Analysts scan all of it.",
    low_upkeep="Nobody will tend a server.",
    lookups="An application reads single records.",
    large="It will outgrow one server.",
)
def advise(advice: lz.Advice) -> None:
    """Recommend one of Google Cloud's six stores for a feed's needs, with reasons."""
    for need, evidence in advice.observed.items():
        print(f"Seen in {advice.feed}: {words(need)}, since {evidence}.")
    best, *others = advice.stores
    lead = "No store meets every need. The nearest is" if best.count(Met.NOT) else "Recommended:"
    print(f"{lead} {best.store}. To use it, {best.use}.\n")
    print_table(("Need", "Met", "Why"), ((words(r.need), r.met, r.why) for r in best.reasons))
    print()
    rows = []
    for other in others:
        lacks = [r for met in (Met.NOT, Met.PARTLY) for r in other.reasons if r.met is met]
        worst = f"{words(lacks[0].need)}: {lacks[0].why}" if lacks else "nothing"
        rows.append((other.store, worst))
    print_table(("Next best", "Against it"), rows)


@app.command()
@command(
    lz.publish,
    feeds=argument(list[str], "[FEED]...", "By default all that name a store."),
    to=option(str, "STORE", "One of `stores`; by default the feed's."),
    date=date_option("Only this date, even if purged there."),
    purge_before=date_option("Remove earlier dates."),
    verify="Also read back what was published before.",
    supersede="Replace what another workspace published.",
)
def publish(publication: lz.Publication) -> None:
    """Copy snapshots to Bigtable, Cloud SQL, Spanner or Datastore, and read their totals back."""
    copied = publication.snapshots
    changed = [each for each in copied if each.snapshot and each.outcome is not CopyOutcome.PRESENT]
    if changed:
        rows = (
            (c.store, c.snapshot or "", f"{c.rows:,}", words(c.outcome), c.why or "")
            for c in changed
        )
        print_table(("Store", "Snapshot", "Rows", "Outcome", "Why"), rows, right_aligned={2})
    for each in copied:
        if each.snapshot is None:
            print(visible(f"{each.feed} {each.outcome}: {each.why}"))
    if present := sum(each.outcome is CopyOutcome.PRESENT for each in copied):
        print(f"Snapshots already there: {present:,}. --verify reads them back.")
    if not copied:
        print("There is nothing to publish.")
