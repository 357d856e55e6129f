"""What `lz convert`, `lz run` and `lz exec` share."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NoReturn

import typer

from lz.cli.options import open_workspace, project_here
from lz.cli.output import print_json
from lz_core.errors import LzError
from pipelines.project_folder import PROJECT_FILE_NAME

if TYPE_CHECKING:
    from balance_control.events import Run
    from converters.convert import ConvertOptions
    from lz_warehouse.interface import ResultSet
    from pipelines.jobs.values import RunResult
    from pipelines.workspace import Workspace

VariablesOption = Annotated[
    list[str] | None,
    typer.Option("--var", metavar="NAME=VALUE", help="A script variable's value; repeatable."),
]
JobVariablesOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--job-variables", metavar="FILE", help="A TPT job-variable file; the first wins."
    ),
]
CharacterSetOption = Annotated[
    str,
    typer.Option(
        "--character-set", metavar="NAME", help="Of data files, where a script names none: UTF8."
    ),
]
DataDirOption = Annotated[
    Path,
    typer.Option("--data-dir", metavar="DIR", help="The folder of the files that scripts name."),
]
ScriptPathsOption = Annotated[
    bool, typer.Option("--script-paths", help="Read and write files at the scripts' own paths.")
]
OsOption = Annotated[
    Literal["run", "skip"] | None, typer.Option("--os", help="What to do with .OS commands.")
]
ResumeOption = Annotated[
    str | None, typer.Option("--resume", metavar="RUN", help="Go on with a run that stopped.")
]
RunnerOption = Annotated[
    Literal["local", "beam"], typer.Option("--runner", help="What reads and writes data files.")
]


def resumed(workspace: Workspace, run_id: str | None, paths: list[Path]) -> Run | None:
    from pipelines.jobs.execute import run_to_resume

    return None if run_id is None else run_to_resume(workspace, run_id, paths)


def convert_options(
    variables: dict[str, str],
    job_variables: list[Path] | None,
    character_set: str,
    job_values: Sequence[str] = (),
) -> ConvertOptions:
    from converters.convert import ConvertOptions
    from lz_core.layouts import codec_name
    from pipelines.script_decoding import read_text

    codec_name(character_set)  # refuses an unknown one
    texts = (*job_values, *map(read_text, job_variables or ()))
    project = project_here()
    site = ConvertOptions(project.site, project.names) if project else ConvertOptions()
    return replace(site, variables=variables, job_variables=texts, character_set=character_set)


def estate_options(
    variables: dict[str, str], job_variables: list[Path] | None, character_set: str = "ASCII"
) -> ConvertOptions:
    """For scripts that are read together and not run, with what the project knows."""
    options = convert_options(variables, job_variables, character_set)
    if project := project_here():
        from pipelines.scripts.job_scripts import with_project

        try:
            return with_project(options, project, open_workspace(None, project))
        except FileNotFoundError as error:
            named_in = project.folder / PROJECT_FILE_NAME
            raise LzError(f"{named_in} names {error.filename}, which is not there") from None
    return options


def show_result(result: ResultSet) -> None:
    from lz.cli.result_table import print_result

    print_result(result)
    print(flush=True)


def finish(result: RunResult, as_json: bool) -> NoReturn:
    from lz_warehouse.results import result_json

    if as_json:
        jobs = [
            {"name": job.name, "exit": job.exit_code, "failures": list(map(asdict, job.failures))}
            for job in result.jobs
        ]
        results = list(map(result_json, result.results))
        print_json(
            {"exit": result.exit_code, "results": results, "jobs": jobs, "run_id": result.run_id}
        )
    raise typer.Exit(result.exit_code)
