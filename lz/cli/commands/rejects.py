from __future__ import annotations

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import lz
from lz.cli.key_options import format_command
from lz.cli.landing_text import print_landing, print_notes
from lz.cli.options import (
    JsonOption,
    OptionalDateOption,
    WorkspaceOption,
    argument,
    open_workspace,
    option,
)
from lz.cli.output import print_json, visible
from lz_core.errors import LzError
from lz_core.wording import counted
from pipelines.project.file_format import REPAIR_KEYS

if TYPE_CHECKING:
    from landing_zone.rejects import KeptReject
    from pipelines.lifecycle.rejects import SnapshotRejects

LONGEST_RECORD_SHOWN = 200

app, rejects = typer.Typer(), typer.Typer()
app.add_typer(rejects, name="rejects", help="Show, export and recycle rejected records.")

_TARGET = typer.Argument(metavar="FEED|SNAPSHOT", help="A feed, or a snapshot's full name.")
RevealOption = Annotated[
    bool, typer.Option("--reveal", help="Decrypt a sensitive feed's rejects; needs LZ_KEYSET.")
]


@rejects.command()
def show(
    target: Annotated[str | None, _TARGET] = None,
    date: OptionalDateOption = None,
    limit: Annotated[int, typer.Option(min=0, metavar="N", help="Of each snapshot.")] = 20,
    reveal: RevealOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the rejects that nobody has corrected yet."""
    from pipelines.lifecycle.rejects import find_rejects

    found = find_rejects(open_workspace(workspace), target, date)
    shown = [(each, list(islice(each.still_open(reveal), limit))) for each in found]
    if as_json:
        print_json({"snapshots": [_json(each, first) for each, first in shown]})
    elif not found:
        print("There are no open rejects.")
    else:
        for each, first in shown:
            _print(each, first)


@rejects.command()
def export(
    target: Annotated[str, _TARGET],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="A new file.")],
    date: OptionalDateOption = None,
    reveal: RevealOption = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a snapshot's open rejects as a CSV file to correct."""
    from pipelines.lifecycle.rejects import export_rejects, find_rejects

    found = find_rejects(open_workspace(workspace), target, date)
    if len(found) != 1:
        names = ", ".join(each.manifest.snapshot for each in found[:5])
        raise LzError(f"name one snapshot, such as {names}" if found else "no rejects are open")
    count = export_rejects(found[0], out, reveal)
    if as_json:
        print_json({"snapshot": found[0].manifest.snapshot, "rejects": count, "file": str(out)})
    else:
        print(f"Wrote {counted(count, 'reject')} to {out}.")
        print(f"Correct the feed's columns there, and run `lz rejects recycle {out}`.")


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


def _raw(found: SnapshotRejects, reject: KeptReject) -> str:
    from landing_zone.corrections import layout_of, raw_text

    return raw_text(reject, layout_of(found.manifest, reject.lz_record))


def _json(found: SnapshotRejects, first: list[KeptReject]) -> dict[str, object]:
    return {
        "snapshot": found.manifest.snapshot,
        "balanced": found.manifest.balanced,
        "rejected": found.manifest.rejected,
        "recycled": found.recycled,
        "open": found.open_count,
        "rejects": [{**reject.to_json(), "raw": _raw(found, reject)} for reject in first],
    }


def _print(found: SnapshotRejects, first: list[KeptReject]) -> None:
    manifest = found.manifest
    state = "" if manifest.balanced else " (out of balance)"
    print(f"{manifest.snapshot}{state}: {found.open_count:,} open, {found.recycled:,} recycled")
    for reject in first:
        print(visible(f"  {reject.source}, {reject}"))
        if raw := _raw(found, reject):
            cut = "..." * (len(raw) > LONGEST_RECORD_SHOWN)
            print(f"    {visible(raw[:LONGEST_RECORD_SHOWN])}{cut}")
    if found.open_count > len(first):
        print(f"  and {found.open_count - len(first):,} more")
