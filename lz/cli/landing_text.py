"""What a command says of a landing."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, NoReturn

import typer

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.output import print_json, progress, visible

if TYPE_CHECKING:
    from landing_zone.rejects import KeptReject
    from pipelines.landing.landed import Landed

REJECTS_SHOWN = 10


def report_landing(landed: Landed, as_json: bool) -> NoReturn:
    for note in landed.notes:
        progress(note)
    if as_json:
        print_json(landing_json(landed))
    else:
        _print(landed)
    raise typer.Exit(0 if landed.balanced else DATA_AT_FAULT)


def reject_json(reject: KeptReject) -> dict[str, object]:
    return {
        "line": reject.line,
        "column": reject.column,
        "reason": reject.reason,
        "record": reject.record,
        "offset": reject.offset,
        "source": reject.source,
        "lz_record": reject.lz_record,
    }


def landing_json(landed: Landed) -> dict[str, object]:
    manifest = landed.manifest
    return {
        "snapshot": landed.snapshot,
        "status": landed.status,
        "rows": landed.rows,
        "rejected": landed.rejected,
        "rejects": list(map(reject_json, landed.rejects)),
        "drift": list(map(asdict, manifest.drift)),
        "faults": landed.faults,
        "repeated": landed.repeated,
        "supersedes": manifest.supersedes,
        "replays": manifest.replays,
        "recycles": manifest.recycles,
        "empty_rows": manifest.reading.empty_rows,
        "checksum": str(manifest.totals.checksum),
        "sums": {name: format(value, "f") for name, value in manifest.totals.sums.items()},
    }


def _print(landed: Landed) -> None:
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
