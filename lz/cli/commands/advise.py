from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lz.cli.options import JsonOption, WorkspaceOption, open_workspace
from lz.cli.output import print_json, print_table

if TYPE_CHECKING:
    from pipelines.stores.advice import Choice

app = typer.Typer()


def _need(name: str, meaning: str) -> Any:
    return typer.Option(f"--{name}", help=meaning)


@app.command()
def advise(
    context: typer.Context,
    feed: Annotated[
        str | None, typer.Argument(metavar="[FEED]", help="Add the needs that its snapshots show.")
    ] = None,
    unstructured: Annotated[bool, _need("unstructured", "It is files, not records.")] = False,
    changing_schema: Annotated[bool, _need("changing-schema", "Fields keep changing.")] = False,
    strong_typing: Annotated[bool, _need("strong-typing", "Columns keep exact types.")] = False,
    joins: Annotated[bool, _need("joins", "It is joined to other tables.")] = False,
    purging: Annotated[bool, _need("purging", "Old dates must go cheaply.")] = False,
    mining: Annotated[bool, _need("mining", "Analysts scan all of it.")] = False,
    low_upkeep: Annotated[bool, _need("low-upkeep", "Nobody will tend a server.")] = False,
    lookups: Annotated[bool, _need("lookups", "An application reads single records.")] = False,
    large: Annotated[bool, _need("large", "It will outgrow one server.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Recommend one of Google Cloud's six stores for a feed's needs, with reasons."""
    from pipelines.landing.store import snapshot_store
    from pipelines.stores.advice import Need, observed_needs, rank_stores

    observed = observed_needs(snapshot_store(open_workspace(workspace)), feed) if feed else {}
    choices = rank_stores({*observed, *(need for need in Need if context.params[need])})
    if as_json:
        stores = list(map(asdict, choices))
        print_json({"recommended": choices[0].store, "observed": observed, "stores": stores})
        return
    for need, evidence in observed.items():
        print(f"Seen in {feed}: {_words(need)}, since {evidence}.")
    _print(*choices)


def _print(best: Choice, *others: Choice) -> None:
    from pipelines.stores.advice import Met

    lead = "No store meets every need. The nearest is" if best.count(Met.NOT) else "Recommended:"
    print(f"{lead} {best.store}. To use it, {best.use}.\n")
    print_table(("Need", "Met", "Why"), ((_words(r.need), r.met, r.why) for r in best.reasons))
    print()
    rows = []
    for other in others:
        lacks = [r for met in (Met.NOT, Met.PARTLY) for r in other.reasons if r.met is met]
        worst = f"{_words(lacks[0].need)}: {lacks[0].why}" if lacks else "nothing"
        rows.append((other.store, worst))
    print_table(("Next best", "Against it"), rows)


def _words(need: str) -> str:
    return need.replace("_", " ")
