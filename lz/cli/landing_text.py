"""What the commands that land share: their options of policy, and the words for a landing."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lz.cli.options import option
from lz.cli.output import progress, visible

if TYPE_CHECKING:
    from lz import Landed

REJECTS_SHOWN = 10
ALLOW_EMPTY = "Take a full snapshot that has no rows."
SENSITIVE = option(
    list[str],
    "COLUMN[:METHOD]",
    "Protect a column by tokenise, exact, caseless, encrypt or encrypt_exact; needs LZ_KEYSET.",
)


def print_notes(landed: Landed) -> None:
    for note in landed.notes:
        progress(note)


def print_landing(landed: Landed) -> None:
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
