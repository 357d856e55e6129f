from __future__ import annotations

import sys
from typing import Annotated

import typer

from lz.cli.options import JsonOption, WorkspaceOption, open_workspace
from lz.cli.output import print_json, progress

app = typer.Typer()


@app.command(context_settings={"ignore_unknown_options": True})  # SQL may start with --
def query(
    sql: Annotated[
        str, typer.Argument(help="A GoogleSQL query or script; - reads standard input.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Have BigQuery check it and estimate its bytes.")
    ] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run GoogleSQL on the workspace's warehouse, and print the last result."""
    from balance_control.ledger_guard import refuse_ledger_changes
    from lz.cli.result_table import print_result
    from lz_warehouse.interface import ResultSet
    from lz_warehouse.results import result_json

    opened, script = open_workspace(workspace), sys.stdin.read() if sql == "-" else sql
    if dry_run:
        from pipelines.google_cloud import estimate_bytes

        size = estimate_bytes(opened.gcp, script)
        if as_json:
            print_json({"bytes": size})
        else:
            print(f"BigQuery accepts it, and would read about {size:,} bytes.")
        return
    refuse_ledger_changes("the query", script)
    results = opened.warehouse.run(script)
    if as_json:
        print_json(result_json(results[-1] if results else ResultSet((), [])))
    elif results:
        print_result(results[-1])
    else:
        progress("Done; there is no result to show.")
