"""What a project's file tells the converter about scripts that are converted together."""

from __future__ import annotations

from dataclasses import replace

from converters.catalog import Table
from converters.convert import ConvertOptions
from landing_zone.parts import AUDIT_COLUMNS
from lz_core.names import TableName
from lz_core.schema import Schema
from pipelines.feeds.feed_list import list_feeds
from pipelines.landing.schema_file import read_schema
from pipelines.landing.view import DATASET
from pipelines.project.file import Project
from pipelines.workspace import Workspace


def with_project(options: ConvertOptions, project: Project, workspace: Workspace) -> ConvertOptions:
    """Add the feeds' landing tables, and the variables that are the same on every day."""
    fixed = {name: value for name, value in project.variables.items() if "{date" not in value}
    listed = list_feeds(workspace, project)
    for mistake in listed.errors.values():
        workspace.progress(mistake)
    tables = tuple(
        Table(
            TableName(DATASET, name),
            Schema((*read_schema(feed.schema_file, project.site).columns, *AUDIT_COLUMNS)),
            is_view=True,
        )
        for name, feed in listed.feeds.items()
        if feed.schema_file
    )
    return replace(options, variables={**fixed, **options.variables}, tables=tables)
