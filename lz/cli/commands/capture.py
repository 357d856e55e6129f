from __future__ import annotations

import datetime as dt
import sys
from typing import Annotated

import typer

from lz.cli.failures import COULD_NOT_WORK, DATA_AT_FAULT
from lz.cli.options import (
    JsonOption,
    OptionalDateOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    parse_date,
    required_project,
)
from lz.cli.output import print_json, progress

app = typer.Typer()


def _date_option(name: str, help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        name, parser=parse_date, metavar="YYYY-MM-DD", help=help_text
    )
    return option


@app.command()
def capture(
    date: OptionalDateOption = None,
    first: Annotated[dt.date | None, _date_option("--from", "A backfill's first date.")] = None,
    last: Annotated[dt.date | None, _date_option("--to", "Its last date.")] = None,
    feed: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this feed; may be repeated.")
    ] = None,
    ignore_schedule: Annotated[
        bool, typer.Option("--ignore-schedule", help="Land feeds that are not due, too.")
    ] = False,
    supersede: Annotated[
        bool, typer.Option("--supersede", help="Replace what the named feeds have for the date.")
    ] = False,
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Land every feed of the project that is due on a date, or on each date of a range."""
    from lz.cli.capture_text import capture_json, print_capture
    from pipelines.capture.due_feeds import Capture, CaptureOptions

    if date and not (first or last):
        first = last = date
    elif date or not (first and last):
        raise typer.BadParameter("give either --date, or --from and --to")
    if supersede and not feed:
        raise typer.BadParameter("name the feeds to replace with --feed", param_hint="--supersede")
    project = required_project(project_path)
    options = CaptureOptions(feed or (), ignore_schedule, supersede)
    feeds = []
    for each in Capture(open_workspace(workspace, project), project, options).of_days(first, last):
        feeds.append(each)
        if each.was_due and sys.stderr.isatty():
            progress(f"{each.feed}, {each.business_date}: {each.outcome.replace('_', ' ')}")
        for note in dict.fromkeys(note for landed in each.landed for note in landed.notes):
            progress(f"{each.feed}, {each.business_date}: {note}")
    if as_json:
        print_json(capture_json(feeds))
    else:
        print_capture(feeds)
    if any(each.could_not_work for each in feeds):
        raise typer.Exit(COULD_NOT_WORK)
    raise typer.Exit(0 if all(each.is_good for each in feeds) else DATA_AT_FAULT)
