from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.options import JsonOption, WorkspaceOption, open_workspace, parse_assignments
from lz.cli.output import print_json, print_table, progress
from lz.cli.script_options import (
    CharacterSetOption,
    JobVariablesOption,
    VariablesOption,
    estate_options,
)

if TYPE_CHECKING:
    from pipelines.assessment.assess import Assessed

app = typer.Typer()
_CAUSES_SHOWN = 5


@app.command()
def assess(
    paths: Annotated[list[Path], typer.Argument(metavar="FOLDER...", help="Folders, or scripts.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For the report; by default the workspace's reports."),
    ] = None,
    var: VariablesOption = None,
    job_variables: JobVariablesOption = None,
    character_set: CharacterSetOption = "ASCII",
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Report what converts, what needs a person, and in which order to move.

    It writes assessment.html and assessment.json. The exit code is 1 if some file is blocked.
    """
    from pipelines.assessment.assess import assess_paths

    options = estate_options(parse_assignments(var, "--var"), job_variables, character_set)
    folder = out or open_workspace(workspace).reports_folder
    assessed = assess_paths(paths, folder, options, progress)
    if as_json:
        print_json({**assessed.data, "report": str(assessed.page)})
    else:
        _print(assessed)
    if assessed.assessment.blockers:
        raise typer.Exit(DATA_AT_FAULT)


def _print(assessed: Assessed) -> None:
    from lz_core.wording import counted

    found = assessed.assessment
    rows = [
        (
            kind.kind,
            *(
                f"{n:,}"
                for n in (kind.files, kind.lines, kind.converted, kind.review, kind.blocked)
            ),
        )
        for kind in found.inventory
    ]
    print_table(("Kind", "Files", "Lines", "Converted", "To review", "Blocked"), rows, range(1, 6))
    for tool, number in Counter(export.tool for export in assessed.exports).items():
        print(f"Counted, not converted: {counted(number, f'{tool} export')}.")
    if found.blockers:
        print()
        top = found.blockers[:_CAUSES_SHOWN]
        causes = [(f"{c.clears:,}", f"{len(c.files):,}", f"{c.title} [{c.code}]") for c in top]
        print_table(("Unblocks", "Files", "Finding"), causes, (0, 1))
    print()
    if advice := Counter(file.advice for file in found.files).most_common():
        print(f"Advice: {'; '.join(f'{number:,} {name}' for name, number in advice)}.")
    jobs, ready = sum(len(w.jobs) for w in found.waves), sum(w.ready for w in found.waves)
    waves = counted(len(found.waves), "wave")
    print(f"{ready:,} of {counted(jobs, 'job')} can move now, in {waves}.")
    if found.missing_ddl:
        tables = counted(len(found.missing_ddl), "table")
        print(f"No DDL for {tables}: add it to the folder, and assess again.")
    print(f"Report: {assessed.page} (and {assessed.data_file.name})")
