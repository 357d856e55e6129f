"""All of a project's checks, each given as soon as it is made."""

from __future__ import annotations

from collections.abc import Iterator

from lz_core.errors import LzError
from lz_core.google_access import require_client
from pipelines.doctor.checks import Check, CheckState
from pipelines.doctor.sources import check_feeds, check_jobs, check_workspace
from pipelines.feeds.feed_list import list_feeds
from pipelines.project.file import Project
from pipelines.project.targets import GcpTarget
from pipelines.workspace import Workspace


def examine(workspace: Workspace, project: Project) -> Iterator[Check]:
    yield Check("project file", CheckState.OK, f"describes {project.name}")
    yield check_workspace(workspace.folder)
    if workspace.gcp:
        yield from _cloud(workspace, project, workspace.gcp)
    elif project.targets.gcp:
        yield Check("Google Cloud", CheckState.SKIPPED, "the target is local", "give --target gcp")
    yield from check_feeds(project, list_feeds(workspace, project))
    yield from check_jobs(project)
    for name in project.stores:
        yield Check(f"store {name}", CheckState.SKIPPED, "only `lz publish` tries it")


def _cloud(workspace: Workspace, project: Project, target: GcpTarget) -> Iterator[Check]:
    try:
        require_client("google.cloud.storage")
        require_client("google.cloud.bigquery")
    except LzError as error:
        yield Check(
            "Google Cloud", CheckState.FAILED, "its libraries are not installed", str(error)
        )
        return
    from pipelines.doctor.cloud import check_cloud

    yield from check_cloud(workspace, project, target)
