"""The function that describes tables from their data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lz.calls import (
    DATA_AT_FAULT,
    AnyPath,
    Date,
    Json,
    Names,
    Paths,
    Result,
    as_date,
    as_names,
    as_paths,
    public,
)
from lz.projects import opened
from lz_core.errors import LzError
from lz_core.names import TableName
from pipelines.profiling import files
from pipelines.profiling.bridge import Bridge
from pipelines.profiling.profile import profile as profile_tables
from pipelines.workspace import Workspace


@dataclass(frozen=True)
class Profile(Result):
    """A profile as JSON values, without what is masked. The exit code is 1 if a check fails."""

    data: Json
    files: Sequence[Path]

    @property
    def exit_code(self) -> int:
        return DATA_AT_FAULT if any(check["failures"] for check in self.data["checks"]) else 0

    def to_json(self) -> Json:
        return self.data


@public
def profile(
    tables: Names,
    *,
    report: Paths | None = None,
    schemas: AnyPath | None = None,
    mask: Names | None = None,
    bridge: str | None = None,
    into: str | None = None,
    date: Date | None = None,
    project: Workspace | None = None,
) -> Profile:
    """Describe tables from their data: columns, keys, outliers, joins and a suggested schema.

    `report` names .html or .json files, and `schemas` a folder for the suggested CREATE TABLEs.
    No value is shown of the columns in `mask`, or of the project's sensitive ones. `bridge`, as
    "FROM=TO", pairs the ids of the rows that two columns join, in the table `into`.
    """
    if bool(bridge) != bool(into) or (bridge and "=" not in bridge):
        raise LzError("write --bridge FROM=TO --into DATASET.TABLE")
    reports = as_paths(report)
    for path in reports:
        files.report_writer(path)
    source, _, target = (bridge or "").partition("=")
    pairing = Bridge(source, target, TableName.parse(into.lower())) if into else None
    workspace = opened(project).in_current_project()
    file, until = workspace.current_project, as_date(date)
    found = profile_tables(workspace, file, as_names(tables), until, as_names(mask), pairing)
    written = files.write_schemas(Path(schemas), found) if schemas else []
    for path in reports:
        files.write_report(path, found)
    return Profile(found, [*written, *reports])
