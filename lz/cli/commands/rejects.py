"""The commands for rejected records."""

from __future__ import annotations

from pathlib import Path

import typer

import lz
from lz.cli.invocation import command
from lz.cli.key_options import format_command
from lz.cli.landing_text import print_landing, print_notes
from lz.cli.options import DATE, argument, option
from lz.cli.output import visible
from lz_core.wording import counted
from pipelines.project.file_format import REPAIR_KEYS

LONGEST_RECORD_SHOWN = 200

app, rejects = typer.Typer(), typer.Typer()
app.add_typer(rejects, name="rejects", help="Show, export and recycle rejected records.")

_CHOICE_OF_REJECTS = {
    "target": argument(str, "FEED|SNAPSHOT", "A feed, or a snapshot's full name."),
    "date": DATE,
    "reveal": "Decrypt a sensitive feed's rejects; needs LZ_KEYSET.",
}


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
    warn=print_notes,
    file=argument(Path, "FILE", "An export, corrected."),
    max_rejects=option(int, "N", "Rows that may still fail, and stay open.", min=0),
)
def recycle(landed: lz.Landed) -> None:
    """Land corrected rejects as a snapshot linked to the one that rejected them."""
    print_landing(landed)
