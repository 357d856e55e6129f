"""The commands that look after a workspace: status, verify and retain."""

from __future__ import annotations

import datetime as dt
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import lz
from lz.cli.invocation import Invocation, command, shared_options
from lz.cli.options import argument, date_option, option, parse_date
from lz.cli.output import print_table, visible, words
from lz_core.wording import counted

if TYPE_CHECKING:
    from balance_control.status import RunStatus

app, retention = typer.Typer(), typer.Typer(subcommand_metavar="[hold|release]")
app.add_typer(retention, name="retain")


@app.command()
@command(lz.status, runs=option(int, "N", "How many runs to show.", min=0))
def status(found: lz.WorkspaceStatus) -> None:
    """Show the feeds and the latest runs."""
    if not found.feeds and not found.runs:
        print(f"Nothing has run in {found.folder} yet. Try `lz demo` or `lz land`.")
    if found.feeds:
        rows = (
            (f.name, f"{f.visible_snapshots:,}", str(f.latest_date or ""), words(f.latest_status))
            for f in found.feeds
        )
        print_table(("Feed", "Snapshots", "Latest date", "Latest landing"), rows, right_aligned={1})
        print()
    if found.runs:
        lines = (line for each in found.runs for line in _run_lines(each, found.states))
        print_table(("Run", "Started (UTC)", "Command", "Business date", "Outcome"), lines)


def _run_lines(each: RunStatus, states: dict[str, str]) -> Iterator[tuple[str, ...]]:
    run, work = each.run, [p for p in each.outcomes if p.kind != "step"] or each.outcomes
    counts = Counter((process.kind, states[process.process_id]) for process in work)
    parts = [f"{counted(n, kind)} {words(state)}" for (kind, state), n in counts.items()]
    started, day = f"{run.started_at:%Y-%m-%d %H:%M:%S}", str(run.business_date or "")
    yield run.run_id[:8], started, run.command, day, ", ".join(parts) or "nothing recorded"
    for fault in each.faults:
        yield "", "", "", "", f"  {fault.kind} {fault.name}: {words(states[fault.process_id])}"


@app.command()
@command(
    lz.verify,
    feed=option(str, "NAME", "Check only this feed."),
    archive="Read the archive too.",
    accept_damage=option(str, "REASON", "Record that the ledger stays as it is."),
)
def verify(verified: lz.Verified) -> None:
    """Check every stored snapshot against its manifest, and the ledger against its receipts."""
    from pipelines.landing.verify import LEDGER

    found, feed = verified.found, verified.feed
    for damage in found.accepted:
        print(visible(f"{LEDGER}: {damage}"))
    snapshots = counted(found.snapshots, "snapshot")
    if found.faults:
        for fault in found.faults:
            print(f"{fault.snapshot}: {fault.problem}")
        print(f"Checked {snapshots}: {counted(len(found.faults), 'fault')}.")
        if any(fault.snapshot == LEDGER for fault in found.faults):
            print("Put the ledger's rows back, or record why not with --accept-damage REASON.")
    elif found.snapshots or found.purged:
        rows = counted(found.rows, "row")
        hidden = f" {found.out_of_balance:,} recorded as out of balance."
        purged = f" {found.purged:,} more purged by retention." if found.purged else ""
        print(f"Intact: {snapshots}, {rows}.{hidden if found.out_of_balance else ''}{purged}")
    else:
        print(f"There are no snapshots{f' of {feed}' if feed else ''} in {verified.folder}.")
        if not feed and verified.has_receipts and not found.accepted:
            print("The ledger agrees with its receipts.")


@retention.callback(invoke_without_command=True)
@shared_options()
def retain(
    call: Invocation,
    context: typer.Context,
    apply: Annotated[bool, typer.Option("--apply", help="Carry out the plan.")] = False,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed.")] = None,
    days: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="By default the feed's, or 90.")
    ] = None,
    date: Annotated[
        dt.date | None,
        typer.Option(parser=parse_date, metavar="YYYY-MM-DD", help="Count back from this day."),
    ] = None,
) -> None:
    """Plan, or with --apply do, the archiving and purging of old snapshots."""
    if not (subcommand := context.invoked_subcommand):
        retained = lz.retain(apply=apply, feed=feed, days=days, date=date, project=call.open())
        call.finish(retained, _print_retention)
    if apply or call.as_json or feed or date or days is not None:
        raise typer.BadParameter(f"give options after `{subcommand}`")
    context.default_map = {subcommand: vars(call)}  # it takes the shared options given here


@retention.command()
@command(
    lz.retain_hold,
    feed=argument(str, "FEED", "The feed to keep."),
    reason=option(str, "TEXT", "Why; it is kept in the ledger."),
    first=date_option("By default the first.", "--from"),
    last=date_option("By default without end.", "--to"),
)
def hold(placed: lz.ChangedHold) -> None:
    """Keep a feed's dates, and their archive, until the hold is released."""
    print(visible(f"Placed {placed.hold}"))


@retention.command()
@command(lz.retain_release, hold=argument(str, "HOLD", "Its id, as `lz retain` lists it."))
def release(released: lz.ChangedHold) -> None:
    """End a hold."""
    print(visible(f"Released {released.hold}"))


def _print_retention(retained: lz.Retention) -> None:
    from rich.filesize import decimal

    from landing_zone.retention import RetentionAction

    steps = retained.steps
    if steps:
        rows = ((s.feed, str(s.business_date), decimal(s.size), s.action, s.reason) for s in steps)
        print_table(("Feed", "Date", "Size", "Action", "Why"), rows, right_aligned={2})
        print()
    for held in retained.holds:
        print(visible(f"In force: {held}"))
    for fault in retained.faults:
        print(visible(f"Left alone: {fault}"))
    removed = [step for step in steps if step.action is not RetentionAction.KEEP]
    size = decimal(sum(step.size for step in removed))
    if not removed:
        print("There is nothing to remove.")
    elif retained.applied:
        print(f"Done: {size} removed.")
    else:
        print(f"This is the plan, to remove {size}. Nothing has changed: --apply carries it out.")
