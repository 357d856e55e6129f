"""Refuse, before anything is committed, what the warehouse could not show afterwards."""

from __future__ import annotations

from collections import Counter

from landing_zone.formats.column_names import listed
from landing_zone.parts import AUDIT_COLUMNS
from lz_core.errors import DataError, LzError
from lz_core.names import TableName, column_name
from lz_core.schema import Schema
from pipelines.landing.view import DATASET, SCHEMAS_LABEL, empty_view_ddl
from pipelines.workspace import Workspace

# https://cloud.google.com/bigquery/quotas#standard_tables
MOST_COLUMNS = 10_000 - len(AUDIT_COLUMNS)
LONGEST_NAME = 300


def check_columns(schema: Schema) -> None:
    names = schema.names
    if len(names) > MOST_COLUMNS:
        raise DataError(f"there are {len(names):,} columns, and a feed can have {MOST_COLUMNS:,}")
    for audit in AUDIT_COLUMNS:
        if schema.find(audit.name):
            raise DataError(f"the landing adds a column {audit.name}: rename the source's")
    if long := [name for name in names if len(name) > LONGEST_NAME]:
        raise DataError(f"the column name {listed(long, 1)} is over {LONGEST_NAME} characters long")
    if refused := [name for name in names if not name or "$" in name or column_name(name) != name]:
        raise DataError(f"BigQuery takes no column called {listed(refused)}")
    if repeated := [name for name, count in Counter(map(str.lower, names)).items() if count > 1]:
        raise DataError(f"two columns are called {listed(repeated)}")


def check_view(workspace: Workspace, feed: str, schema: Schema) -> None:
    """The feed's view has the columns of all its snapshots."""
    name = TableName(DATASET, feed)
    empty_view_ddl(feed, schema)  # refuses a definition that no column description can hold
    view = workspace.warehouse.describe(name)
    if view is None:
        return
    if not view.is_view:
        raise LzError(f"{name} is a table that lz did not make: drop it, or use another feed name")
    shown = () if view.labels.get(SCHEMAS_LABEL) == "none" else view.fields[: -len(AUDIT_COLUMNS)]
    count = len({each.lower() for each in (*schema.names, *(field.name for field in shown))})
    if count > MOST_COLUMNS:
        raise DataError(
            f"with those of earlier snapshots {name} would have {count:,} columns, "
            f"and a feed can have {MOST_COLUMNS:,}"
        )
