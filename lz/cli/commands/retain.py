from __future__ import annotations

import datetime as dt
from typing import TYPE_CHECKING, Annotated

import typer

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.options import JsonOption, WorkspaceOption, open_workspace, parse_date
from lz.cli.output import print_json, print_table, visible

if TYPE_CHECKING:
    from landing_zone.retention import Hold
    from pipelines.lifecycle.retain import Retained

app, retention = typer.Typer(), typer.Typer(subcommand_metavar="[hold|release]")
app.add_typer(retention, name="retain")


def _date_option(name: str, help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, parser=parse_date, metavar="YYYY-MM-DD", help=help_text
    )
    return option


@retention.callback(invoke_without_command=True)
def retain(
    context: typer.Context,
    apply: Annotated[bool, typer.Option("--apply", help="Carry out the plan.")] = False,
    feed: Annotated[str | None, typer.Option(metavar="NAME", help="Only this feed.")] = None,
    days: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="By default the feed's, or 90.")
    ] = None,
    date: Annotated[dt.date | None, _date_option("--date", "Count back from this day.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Plan, or with --apply do, the archiving and purging of old snapshots."""
    if context.invoked_subcommand:
        if apply or as_json or feed or date or days is not None:
            raise typer.BadParameter(f"give options after `{context.invoked_subcommand}`")
        context.obj = workspace
        return
    from pipelines.lifecycle.policies import retention_policies
    from pipelines.lifecycle.retain import retain as retain_feeds

    opened = open_workspace(workspace)
    policy_of = retention_policies(opened, days)
    retained = retain_feeds(opened, policy_of, date or dt.date.today(), feed, apply)
    if as_json:
        print_json(_json(retained, apply))
    else:
        _print(retained, apply)
    raise typer.Exit(DATA_AT_FAULT if retained.faults else 0)


@retention.command()
def hold(
    context: typer.Context,
    feed: Annotated[str, typer.Argument(metavar="FEED")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why; it is kept in the ledger.")],
    first: Annotated[dt.date | None, _date_option("--from", "By default the first.")] = None,
    last: Annotated[dt.date | None, _date_option("--to", "By default without end.")] = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Keep a feed's dates, and their archive, until the hold is released."""
    from pipelines.lifecycle.retain import place_hold

    placed = place_hold(open_workspace(workspace or context.obj), feed, first, last, reason)
    _report("Placed", placed, as_json)


@retention.command()
def release(
    context: typer.Context,
    hold_id: Annotated[
        str, typer.Argument(metavar="HOLD", help="Its id, as `lz retain` lists it.")
    ],
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """End a hold."""
    from pipelines.lifecycle.retain import release_hold

    _report("Released", release_hold(open_workspace(workspace or context.obj), hold_id), as_json)


def _report(verb: str, held: Hold, as_json: bool) -> None:
    if as_json:
        print_json(_hold_json(held))
    else:
        print(visible(f"{verb} {held}"))


def _hold_json(held: Hold) -> dict[str, object]:
    first, last = (day and day.isoformat() for day in (held.first_date, held.last_date))
    return {"hold": held.id, "feed": held.feed, "from": first, "to": last, "reason": held.reason}


def _json(retained: Retained, applied: bool) -> dict[str, object]:
    steps = [
        {
            "feed": step.feed,
            "date": step.business_date.isoformat(),
            "action": step.action.name.lower(),
            "reason": step.reason,
            "bytes": step.size,
        }
        for step in retained.steps
    ]
    holds = list(map(_hold_json, retained.holds))
    return {"applied": applied, "steps": steps, "holds": holds, "faults": retained.faults}


def _print(retained: Retained, applied: bool) -> None:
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
    elif applied:
        print(f"Done: {size} removed.")
    else:
        print(f"This is the plan, to remove {size}. Nothing has changed: --apply carries it out.")
