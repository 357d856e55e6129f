from __future__ import annotations

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from lz.cli.options import (
    JsonOption,
    OptionalDateOption,
    WorkspaceOption,
    open_workspace,
    project_here,
)

app = typer.Typer()

_Columns = list[str] | None


def _column(help_text: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar="COLUMN", help=help_text)
    return option


class _WithKeyList(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """After the feed, `--key a b` is `--key a --key b`."""
        words: list[str] = []
        for word in args:
            goes_on = words[-2:-1] == ["--key"] and not word.startswith("-")
            words += ["--key", word] if goes_on and not args[0].startswith("-") else [word]
        return super().parse_args(ctx, words)


@app.command(cls=_WithKeyList)
def apply(
    feed: Annotated[str, typer.Argument(metavar="FEED")],
    pattern: Annotated[
        str,
        typer.Option(
            metavar="WORD",
            help="overwrite, append, merge, persistent_staging, scd2, hub, link, satellite, "
            "dimension, dimension_scd1, fact, shred, facts, or one of the project's.",
        ),
    ],
    into: Annotated[str, typer.Option(metavar="DATASET.TABLE", help="It is made if need be.")],
    key: Annotated[_Columns, _column("By default the feed's; may be repeated.")] = None,
    order_by: Annotated[_Columns, _column("Orders a delta's changes to one key.")] = None,
    ignore: Annotated[_Columns, _column("A change in this alone is no change.")] = None,
    deleted_when: Annotated[
        str | None, typer.Option(metavar="SQL", help="Marks a row as a delete, as op = 'D'.")
    ] = None,
    deletes: Annotated[
        str, typer.Option(metavar="WHEN", help="A missing key is deleted: proven, always, never.")
    ] = "proven",
    reference: Annotated[
        list[str] | None,
        typer.Option(metavar="TABLE=COLUMNS", help="A link's hub, or a fact's dimension."),
    ] = None,
    document: Annotated[str | None, _column("The JSON or XML to shred.")] = None,
    date: OptionalDateOption = None,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Make the table anew from the snapshots that exist.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Apply a feed's new snapshots to a table by a load pattern, up to --date if it is given."""
    from lz.cli.model_text import report_applied
    from lz.cli.options import parse_assignments
    from pipelines.models.project_models import apply_feed

    keys = {
        "feed": feed,
        "pattern": pattern,
        "key": ",".join(key or ()) or (),
        "order_by": order_by or (),
        "ignore": ignore or (),
        "deleted_when": deleted_when,
        "document": document,
        **({"deletes": deletes} if deletes != "proven" else {}),
    }
    project, references = project_here(), parse_assignments(reference, "--reference")
    opened = open_workspace(workspace, project)
    applied = apply_feed(opened, project, into, keys, references, date, rebuild)
    report_applied(applied, as_json)
