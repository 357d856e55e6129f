from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from lz.cli.options import JsonOption
from lz.cli.output import print_json
from pipelines.project_folder import start_project

app = typer.Typer()


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="The project's folder.")] = Path(),
    as_json: JsonOption = False,
) -> None:
    """Write a commented project file, lz.yaml."""
    path = start_project(folder)
    if as_json:
        print_json({"project": str(path)})
    else:
        print(f"Wrote {path}. List your feeds, jobs and tables in it, then run `lz migrate`.")
