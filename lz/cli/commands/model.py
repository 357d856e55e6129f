"""The commands that build tables from feeds: apply, assemble and model."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand

import lz
from lz.cli.invocation import command
from lz.cli.options import DATE, argument, as_mapping, option
from lz.cli.output import print_table, progress, visible
from lz.modelling import ROW_COUNTS

app, model = typer.Typer(), typer.Typer(help="List, run, write out and propose a project's models.")
app.add_typer(model, name="model")

_TABLES = argument(list[str], "[TABLE]...", "By default all.")
_INTO = option(str, "DATASET.TABLE", "It is made if need be.")


class _WithKeyList(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """After the feed, `--key a b` is `--key a --key b`."""
        words: list[str] = []
        for word in args:
            goes_on = words[-2:-1] == ["--key"] and not word.startswith("-")
            words += ["--key", word] if goes_on and not args[0].startswith("-") else [word]
        return super().parse_args(ctx, words)


def _print_remarks(*tables: lz.AppliedTable) -> None:
    for applied in (each.model for each in tables):
        for note in applied.notes:
            progress(visible(f"{applied.table}: {note}"))
        if applied.error:
            progress(visible(f"lz: {applied.table}: {applied.error}"))


@app.command(cls=_WithKeyList)
@command(
    lz.apply,
    warn=_print_remarks,
    feed=argument(str, "FEED", "The feed whose snapshots are applied."),
    pattern=option(
        str,
        "WORD",
        "overwrite, append, merge, persistent_staging, scd2, hub, link, satellite, "
        "dimension, dimension_scd1, fact, shred, facts, or one of the project's.",
    ),
    into=_INTO,
    key=option(list[str], "COLUMN", "By default the feed's; may be repeated."),
    order_by=option(list[str], "COLUMN", "Orders a delta's changes to one key."),
    ignore=option(list[str], "COLUMN", "A change in this alone is no change."),
    deleted_when=option(str, "SQL", "Marks a row as a delete, as op = 'D'."),
    deletes=option(str, "WHEN", "A missing key is deleted: proven, always, never."),
    reference=as_mapping(
        option(list[str], "TABLE=COLUMNS", "A link's hub, or a fact's dimension."), "--reference"
    ),
    document=option(str, "COLUMN", "The JSON or XML to shred."),
    date=DATE,
    rebuild="Make the table anew from the snapshots that exist.",
)
def apply(table: lz.AppliedTable) -> None:
    """Apply a feed's new snapshots to a table by a load pattern, up to --date if it is given."""
    _print_applied(table)


@app.command()
@command(
    lz.assemble,
    warn=_print_remarks,
    facts=argument(str, "FACTS", "A table of the pattern facts."),
    properties=as_mapping(
        argument(list[str], "PROPERTY=TYPE...", "Such as user.age=INT64."), "PROPERTY=TYPE"
    ),
    into=_INTO,
    pattern=option(str, "WORD", "Such as scd2."),
    latest_by=option(str, "PROPERTY", "Orders a record's versions."),
    date=DATE,
    rebuild="Make the table anew.",
)
def assemble(table: lz.AppliedTable) -> None:
    """Keep a typed table of each record's current values, from its facts."""
    _print_applied(table)


def _print_errors(listed: lz.ModelListing) -> None:
    for name, error in listed.errors.items():
        progress(f"lz: {name}: {error}")


@model.command("list")
@command(lz.model_list, warn=_print_errors)
def list_(listed: lz.ModelListing) -> None:
    """Show the models in the order in which they run, and how far each has come."""
    rows = (
        (m.table, m.pattern, str(m.applied_through or ""), m.owner or "", ", ".join(m.inputs))
        for m in listed.models
    )
    print_table(("Table", "Pattern", "Applied", "Owner", "Reads"), rows)


@model.command()
@command(
    lz.model_run,
    warn=lambda ran: _print_remarks(*ran.tables),
    tables=_TABLES,
    date=DATE,
    rebuild="Make the named tables anew from what exists.",
)
def run(ran: lz.ModelRun) -> None:
    """Apply what has landed, up to --date if it is given."""
    _print_applied(*ran.tables)


@model.command()
@command(
    lz.model_sql,
    tables=_TABLES,
    out=option(Path, "DIR", "Write a file for each model."),
    date=DATE,
)
def sql(written: lz.ModelScripts) -> None:
    """Print the GoogleSQL that makes each model's table and applies its latest date."""
    print(*written.files or written.scripts.values(), sep="\n")


@model.command()
@command(
    lz.model_propose,
    feeds=argument(list[str], "[FEED]...", "By default all."),
    style=option(str, "WORD", "vault, star, or a style in the project's rules."),
    show_rules="Print the rules, to edit as model_rules.yaml.",
)
def propose(proposal: lz.Proposal) -> None:
    """Draft models from the sources' keys and foreign keys, to review and put in lz.yaml."""
    print(proposal.text, end="")


def applied_summary(table: lz.AppliedTable) -> str:
    """One line for all of its dates."""
    if table.model.error or not (counts := table.counts):
        return table.model.error or "nothing new"
    sums = {name: sum(each.get(name, 0) for each in counts) for name in ROW_COUNTS}
    figures = ", ".join(f"{n:,} {name}" for name, n in sums.items() if n or name == "read")
    return figures if len(counts) == 1 else f"{len(counts)} dates: {figures}"


def _print_applied(*tables: lz.AppliedTable) -> None:
    rows = []
    for each in tables:
        for step, counts in zip(each.model.steps, each.counts, strict=True):
            figures = [f"{counts[name]:,}" if name in counts else "" for name in ROW_COUNTS]
            rows.append([each.model.table, each.model.pattern, str(step.business_date), *figures])
    if rows:
        titles = ["Table", "Pattern", "Date", *(name.title() for name in ROW_COUNTS)]
        print_table(titles, rows, right_aligned=range(3, len(titles)))
    if idle := [each.model.table for each in tables if each.model.is_good and not each.counts]:
        print(f"Nothing new for {', '.join(idle)}.")
