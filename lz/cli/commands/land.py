"""The commands that land a file, replay a snapshot, and correct rejected records."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

import typer

import lz
from lz.cli.invocation import command
from lz.cli.key_options import by_column, format_command
from lz.cli.options import DATE, argument, option
from lz.cli.output import progress, visible
from lz_core.wording import counted
from pipelines.project.file_format import REPAIR_KEYS, FormatOptions

app, rejects = typer.Typer(), typer.Typer()
app.add_typer(rejects, name="rejects", help="Show, export and recycle rejected records.")

_CHOICE_OF_REJECTS = {
    "target": argument(str, "FEED|SNAPSHOT", "A feed, or a snapshot's full name."),
    "date": DATE,
    "reveal": "Decrypt a sensitive feed's rejects; needs LZ_KEYSET.",
}
LONGEST_RECORD_SHOWN = 200
REJECTS_SHOWN = 10
_ALLOW_EMPTY = "Take a full snapshot that has no rows."
_SENSITIVE = option(
    list[str],
    "COLUMN[:METHOD]",
    "Protect a column by tokenise, exact, caseless, encrypt or encrypt_exact; needs LZ_KEYSET.",
)


def _print_notes(landed: lz.Landed) -> None:
    for note in landed.notes:
        progress(note)


def _print_landing(landed: lz.Landed) -> None:
    manifest = landed.manifest
    counts = f"{landed.read:,} read = {landed.rows:,} landed + {landed.rejected:,} rejected"
    if not landed.balanced:
        print(f"Out of balance: {'; '.join(landed.faults)}.")
        print(f"{counts}. Snapshot {landed.snapshot} is kept, but hidden.")
    elif landed.repeated:
        print(f"Already landed as {landed.snapshot} ({counts}); nothing was added.")
    else:
        print(f"Balanced: {counts}. Snapshot {landed.snapshot} is in landing.{manifest.feed}.")
        if manifest.recycles:
            print(f"It corrects rejects of {manifest.recycles}.")
        for snapshot in manifest.supersedes:
            print(f"It supersedes {snapshot}.")
    for reject in landed.rejects[:REJECTS_SHOWN]:
        print(visible(f"  {reject.source}, {reject}"))
    if landed.rejected > REJECTS_SHOWN:
        more = landed.rejected - REJECTS_SHOWN
        print(f"  and {more:,} more: see `lz rejects show {landed.snapshot}`")


@app.command()
@format_command(
    lz.land,
    FormatOptions.model_fields,
    warn=_print_notes,
    source=argument(list[Path], "FILE...", "The file to land, or all its parts."),
    feed=option(str, "NAME", "The rows appear in the table landing.NAME."),
    date=DATE,
    schema=option(Path, "FILE", "A Teradata CREATE TABLE; without it, all is text."),
    kind=option(
        Literal["full", "delta", "additive"],
        None,
        "What the file holds; by default as its feed says, or full.",
    ),
    max_rejects=option(int, "N", "Rejects to allow; by default the feed's limit, or 0.", min=0),
    expect_rows=option(int, "N", "The source's count of records.", min=0),
    expect_sum=by_column("COLUMN=VALUE", "The source's sum of a column.", "--expect-sum"),
    header_record=option(list[str], "TEMPLATE", "A first line such as HDR|{date}|{rows}."),
    trailer_record=option(list[str], "TEMPLATE", "A last line such as TRL|{rows}|{sum(amount)}."),
    control_file=option(Path, "FILE", "It declares the totals."),
    control_line=option(list[str], "TEMPLATE", "A line of it, such as {file},{rows}."),
    supersede="Replace this date's visible snapshots.",
    allow_empty=_ALLOW_EMPTY,
    drift=option(
        Literal["accept", "refuse"],
        None,
        "What to do if the columns differ from the last snapshot's.",
    ),
    sensitive=_SENSITIVE,
)
def land(landed: lz.Landed) -> None:
    """Take a file into a balanced, insert-only snapshot, under its feed's contract."""
    _print_landing(landed)


@app.command()
@format_command(
    lz.replay,
    REPAIR_KEYS,
    warn=_print_notes,
    snapshot=argument(str, "SNAPSHOT", "Its full name."),
    schema=option(Path, "FILE", "The corrected CREATE TABLE."),
    max_rejects=option(int, "N", "Rejects to allow; by default as many as before.", min=0),
    allow_empty=_ALLOW_EMPTY,
    sensitive=_SENSITIVE,
    supersede="Replace all of its date's visible snapshots.",
)
def replay(landed: lz.Landed) -> None:
    """Rebuild a snapshot from its raw bytes, under a corrected schema or options.

    A format option that is left out stays as the snapshot had it, and '' takes it away.
    """
    _print_landing(landed)


@rejects.command()
@command(lz.rejects_show, **_CHOICE_OF_REJECTS, limit=option(int, "N", "Of each snapshot.", min=0))
def show(found: lz.OpenRejects) -> None:
    """Show the rejects that nobody has corrected yet."""
    if not found.snapshots:
        print("There are no open rejects.")
    for each in found.snapshots:
        state = "" if each.balanced else " (out of balance)"
        print(f"{each.snapshot}{state}: {each.open:,} open, {each.recycled:,} recycled")
        for reject, raw in each.rejects:
            print(visible(f"  {reject.source}, {reject}"))
            if raw:
                cut = "..." * (len(raw) > LONGEST_RECORD_SHOWN)
                print(f"    {visible(raw[:LONGEST_RECORD_SHOWN])}{cut}")
        if each.open > len(each.rejects):
            print(f"  and {each.open - len(each.rejects):,} more")


@rejects.command()
@command(lz.rejects_export, **_CHOICE_OF_REJECTS, out=option(Path, "FILE.csv", "A new file."))
def export(written: lz.RejectsFile) -> None:
    """Write a snapshot's open rejects as a CSV file to correct."""
    print(f"Wrote {counted(written.rejects, 'reject')} to {written.file}.")
    print(f"Correct the feed's columns there, and run `lz rejects recycle {written.file}`.")


@rejects.command()
@format_command(
    lz.rejects_recycle,
    REPAIR_KEYS,
    warn=_print_notes,
    file=argument(Path, "FILE", "An export, corrected."),
    max_rejects=option(int, "N", "Rows that may still fail, and stay open.", min=0),
)
def recycle(landed: lz.Landed) -> None:
    """Land corrected rejects as a snapshot linked to the one that rejected them."""
    _print_landing(landed)
