from __future__ import annotations

import datetime as dt
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from lz.cli.failures import COULD_NOT_WORK, DATA_AT_FAULT
from lz.cli.options import (
    JsonOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    parse_date,
    required_project,
)
from lz.cli.output import print_json, print_table, visible

if TYPE_CHECKING:
    from pipelines.stores.copying import Copied

app = typer.Typer()
_DATE = typer.Option(
    "--date", parser=parse_date, metavar="YYYY-MM-DD", help="Only this date, even if purged there."
)
_BEFORE = typer.Option(parser=parse_date, metavar="YYYY-MM-DD", help="Remove earlier dates.")


@app.command()
def publish(
    feeds: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FEED]...", help="By default all that name a store."),
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="STORE", help="One of `stores`; by default the feed's.")
    ] = None,
    date: Annotated[dt.date | None, _DATE] = None,
    purge_before: Annotated[dt.date | None, _BEFORE] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Also read back what was published before.")
    ] = False,
    supersede: Annotated[
        bool, typer.Option("--supersede", help="Replace what another workspace published.")
    ] = False,
    project: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Copy snapshots to Bigtable, Cloud SQL, Spanner or Datastore, and read their totals back."""
    from pipelines.stores.copying import CopyOptions, CopyOutcome
    from pipelines.stores.publish import publish_feeds

    opened, options = required_project(project), CopyOptions(date, purge_before, verify, supersede)
    copied = publish_feeds(open_workspace(workspace, opened), opened, feeds or (), to, options)
    failures = [f"{each.feed}: {each.why}" for each in copied if each.outcome is CopyOutcome.FAILED]
    if as_json:
        error = {"error": "; ".join(failures)} if failures else {}
        print_json({"snapshots": list(map(asdict, copied)), **error})
    else:
        _print(copied)
    if failures:
        raise typer.Exit(COULD_NOT_WORK)
    raise typer.Exit(0 if all(each.is_good for each in copied) else DATA_AT_FAULT)


def _print(copied: list[Copied]) -> None:
    from pipelines.stores.copying import CopyOutcome

    changed = [each for each in copied if each.snapshot and each.outcome is not CopyOutcome.PRESENT]
    if changed:
        rows = (
            (c.store, c.snapshot or "", f"{c.rows:,}", c.outcome.replace("_", " "), c.why or "")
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
