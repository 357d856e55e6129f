from __future__ import annotations

from typing import Annotated

import typer

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.options import JsonOption, WorkspaceOption, open_workspace
from lz.cli.output import print_json, visible
from lz_core.wording import counted

app = typer.Typer()


@app.command()
def verify(
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Check only this feed.")] = None,
    archive: Annotated[bool, typer.Option("--archive", help="Read the archive too.")] = False,
    reason: Annotated[
        str | None,
        typer.Option(
            "--accept-damage", metavar="REASON", help="Record that the ledger stays as it is."
        ),
    ] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check every stored snapshot against its manifest, and the ledger against its receipts."""
    from balance_control.audit import accept_damage
    from pipelines.landing.verify import LEDGER
    from pipelines.landing.verify import verify as verify_snapshots

    opened = open_workspace(workspace)
    if reason is not None:
        accept_damage(opened.ledger, reason)
    found = verify_snapshots(opened, feed and feed.lower(), archive)
    for damage in () if as_json else found.accepted:
        print(visible(f"{LEDGER}: {damage}"))
    snapshots = f"{counted(found.snapshots, 'snapshot')}"
    if as_json:
        print_json(
            {
                "ok": not found.faults,
                "snapshots": found.snapshots,
                "out_of_balance": found.out_of_balance,
                "rows": found.rows,
                "purged": found.purged,
                "faults": [{"snapshot": f.snapshot, "problem": f.problem} for f in found.faults],
                "accepted": list(found.accepted),
            }
        )
    elif found.faults:
        for fault in found.faults:
            print(f"{fault.snapshot}: {fault.problem}")
        print(f"Checked {snapshots}: {counted(len(found.faults), 'fault')}.")
        if any(fault.snapshot == LEDGER for fault in found.faults):
            print("Put the ledger's rows back, or record why not with --accept-damage REASON.")
    elif found.snapshots or found.purged:
        rows = f"{counted(found.rows, 'row')}"
        hidden = f" {found.out_of_balance:,} recorded as out of balance."
        purged = f" {found.purged:,} more purged by retention." if found.purged else ""
        print(f"Intact: {snapshots}, {rows}.{hidden if found.out_of_balance else ''}{purged}")
    else:
        print(f"There are no snapshots{f' of {feed}' if feed else ''} in {opened.folder}.")
        if not feed and opened.ledger.receipts.is_open and not found.accepted:
            print("The ledger agrees with its receipts.")
    raise typer.Exit(DATA_AT_FAULT if found.faults else 0)
