from __future__ import annotations

from pathlib import Path

import typer

import lz
from lz.cli.key_options import format_command
from lz.cli.landing_text import ALLOW_EMPTY, SENSITIVE, print_landing, print_notes
from lz.cli.options import argument, option
from pipelines.project.file_format import REPAIR_KEYS

app = typer.Typer()


@app.command()
@format_command(
    lz.replay,
    REPAIR_KEYS,
    warn=print_notes,
    snapshot=argument(str, "SNAPSHOT", "Its full name."),
    schema=option(Path, "FILE", "The corrected CREATE TABLE."),
    max_rejects=option(int, "N", "Rejects to allow; by default as many as before.", min=0),
    allow_empty=ALLOW_EMPTY,
    sensitive=SENSITIVE,
    supersede="Replace all of its date's visible snapshots.",
)
def replay(landed: lz.Landed) -> None:
    """Rebuild a snapshot from its raw bytes, under a corrected schema or options.

    A format option that is left out stays as the snapshot had it, and '' takes it away.
    """
    print_landing(landed)
