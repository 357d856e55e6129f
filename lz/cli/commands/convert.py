from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lz.cli.failures import DATA_AT_FAULT
from lz.cli.options import JsonOption, WorkspaceOption, parse_assignments
from lz.cli.output import print_json, progress
from lz.cli.script_options import (
    CharacterSetOption,
    JobVariablesOption,
    VariablesOption,
    estate_options,
)
from lz_core.wording import counted

if TYPE_CHECKING:
    from converters.convert import ConvertedFile
    from pipelines.conversion.convert import Conversion

app = typer.Typer()


@app.command()
def convert(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Scripts, or folders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the outputs.")],
    var: VariablesOption = None,
    job_variables: JobVariablesOption = None,
    character_set: CharacterSetOption = "ASCII",
    check: Annotated[
        bool, typer.Option("--check", help="Have Google's analyzer read the outputs.")
    ] = False,
    notes: Annotated[bool, typer.Option("--notes", help="Print the notes too.")] = False,
    workspace: WorkspaceOption = None,
    as_json: JsonOption = False,
) -> None:
    """Convert Teradata scripts into BigQuery scripts.

    The exit code is 1 if some file is blocked.
    """
    from pipelines.conversion.convert import convert_paths

    options = estate_options(parse_assignments(var, "--var"), job_variables, character_set)
    conversion = convert_paths(paths, out, options, check, progress)
    if as_json:
        files = list(map(_file_json, conversion.files))
        print_json({"files": files, "support": conversion.support, "skipped": conversion.skipped})
    else:
        _print(conversion, out, notes)
    if any(file.status == "blocked" for file in conversion.files):
        raise typer.Exit(DATA_AT_FAULT)


def _print(conversion: Conversion, out: Path, with_notes: bool) -> None:
    from converters.convert import FileStatus

    remedies, hidden = {}, 0
    for file in conversion.files:
        print(f"{file.status:9}  {file.source} -> {out / next(iter(file.outputs))}")
        for finding in file.findings:
            code = finding.code
            if code.severity == "note" and not with_notes:
                hidden += 1
                continue
            print(f"{'':11}line {finding.line}: {code.severity}: {finding.message} [{code.code}]")
            remedies[code.code] = code.remedy
    print()
    for name, remedy in remedies.items():
        print(f"{name}: {remedy}")
    print(end="\n" if remedies else "")
    counts = Counter(file.status for file in conversion.files)
    summary = [
        f"{counts[FileStatus.CONVERTED]} converted, {counts[FileStatus.REVIEW]} to review,"
        f" {counts[FileStatus.BLOCKED]} blocked."
    ]
    if hidden:
        summary.append(f"--notes shows {counted(hidden, 'more finding')}.")
    if conversion.skipped:
        summary.append(f"Skipped, as not Teradata scripts: {len(conversion.skipped)} (see --json).")
    for name in conversion.support:
        print(f"The scripts call {out / name}, which `lz exec` installs.")
    print(" ".join(summary))


def _file_json(file: ConvertedFile) -> dict[str, object]:
    findings = [
        {"code": f.code.code, "severity": f.code.severity, "line": f.line, "message": f.message}
        for f in file.findings
    ]
    return {
        "source": file.source,
        "kind": file.kind,
        "status": file.status,
        "outputs": list(file.outputs),
        "findings": findings,
    }
