from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from typing import TYPE_CHECKING, Annotated

import typer

from lz.cli.options import JsonOption, WorkspaceOption, open_workspace
from lz.cli.output import print_json, print_table
from lz_core.wording import counted

if TYPE_CHECKING:
    from balance_control.events import Process
    from balance_control.status import FeedStatus, RunStatus

app = typer.Typer()


@app.command()
def status(
    runs: Annotated[int, typer.Option(min=0, metavar="N", help="How many runs to show.")] = 10,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the feeds and the latest runs."""
    from balance_control.status import feed_statuses, run_statuses
    from pipelines.jobs.attempts import status_word

    opened = open_workspace(workspace)
    feeds, latest = feed_statuses(opened.ledger), run_statuses(opened.ledger, runs)
    word = cache(partial(status_word, opened))
    if as_json:
        runs_json = [_run_json(each, word) for each in latest]
        print_json({"feeds": list(map(_feed_json, feeds)), "runs": runs_json})
    elif not feeds and not latest:
        print(f"Nothing has run in {opened.folder} yet. Try `lz demo` or `lz land`.")
    else:
        _print_feeds(feeds)
        _print_runs(latest, word)


def _print_feeds(feeds: list[FeedStatus]) -> None:
    if feeds:
        rows = (
            (f.name, f"{f.visible_snapshots:,}", str(f.latest_date or ""), _words(f.latest_status))
            for f in feeds
        )
        print_table(("Feed", "Snapshots", "Latest date", "Latest landing"), rows, right_aligned={1})
        print()


def _print_runs(runs: list[RunStatus], word: Callable[[Process], str]) -> None:
    rows = []
    for each in runs:
        run = each.run
        started = f"{run.started_at:%Y-%m-%d %H:%M:%S}"
        day = str(run.business_date or "")
        rows.append((run.run_id[:8], started, run.command, day, _summary(each, word)))
        rows += [("", "", "", "", f"  {f.kind} {f.name}: {_words(word(f))}") for f in each.faults]
    if rows:
        print_table(("Run", "Started (UTC)", "Command", "Business date", "Outcome"), rows)


def _summary(run: RunStatus, word: Callable[[Process], str]) -> str:
    work = [each for each in run.outcomes if each.kind != "step"] or run.outcomes
    counts = Counter((outcome.kind, word(outcome)) for outcome in work)
    parts = [f"{counted(n, kind)} {_words(state)}" for (kind, state), n in counts.items()]
    return ", ".join(parts) or "nothing recorded"


def _words(state: str) -> str:
    return state.replace("_", " ")


def _feed_json(feed: FeedStatus) -> dict[str, object]:
    return {
        "name": feed.name,
        "snapshots": feed.visible_snapshots,
        "latest_date": feed.latest_date and feed.latest_date.isoformat(),
        "latest_status": feed.latest_status,
    }


def _run_json(each: RunStatus, word: Callable[[Process], str]) -> dict[str, object]:
    run = each.run
    return {
        "run_id": run.run_id,
        "command": run.command,
        "business_date": run.business_date and run.business_date.isoformat(),
        "started_at": run.started_at.isoformat(),
        "processes": [
            {"kind": o.kind, "name": o.name, "status": word(o), "message": o.message}
            for o in each.outcomes
        ],
    }
