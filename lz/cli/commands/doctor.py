from __future__ import annotations

from collections import Counter
from dataclasses import asdict

import typer

from lz.cli.failures import COULD_NOT_WORK
from lz.cli.options import (
    JsonOption,
    ProjectOption,
    WorkspaceOption,
    open_workspace,
    required_project,
)
from lz.cli.output import print_json, visible

app = typer.Typer()


@app.command()
def doctor(
    project_path: ProjectOption = None,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check a project's sources, credentials, permissions, buckets and datasets.

    It changes nothing, and says how to mend what it finds. The exit code is 2 if a check fails.
    """
    from pipelines.doctor.checks import CheckState
    from pipelines.doctor.examine import examine

    project, checks = required_project(project_path), []
    for check in examine(open_workspace(workspace, project), project):
        checks.append(check)
        if not as_json:
            state = check.state.upper() if check.state is CheckState.FAILED else check.state
            print(visible(f"{state:8} {check.subject}: {check.detail}"), flush=True)
            if check.fix:
                print(visible(f"{'':8} fix: {check.fix}"), flush=True)
    counts = Counter(check.state for check in checks)
    if as_json:
        print_json({"passed": not counts[CheckState.FAILED], "checks": list(map(asdict, checks))})
    else:
        print(
            "\n"
            + ", ".join(f"{counts[each]:,} {each}" for each in CheckState if counts[each])
            + "."
        )
    raise typer.Exit(COULD_NOT_WORK if counts[CheckState.FAILED] else 0)
