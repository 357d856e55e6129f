"""A view keeps the types that it was created with, also when those of its tables change."""

from __future__ import annotations

from converters.catalog import Table
from converters.sql.codes import SqlCode
from converters.statements.context import StatementContext


def report_stale_views(table: Table, source: StatementContext) -> None:
    """Call it before `table` replaces its namesake. A view of one table is reported where read."""
    session = source.session
    old = session.catalog.find(table.name)
    types = {column.name.lower(): column.type for column in old.schema.columns} if old else {}
    changed = [c.name for c in table.schema.columns if types.get(c.name.lower(), c.type) != c.type]
    if not changed:
        return
    views = [
        str(view.name)
        for view in session.catalog
        if view.is_view
        and view.view_source is None
        and view.name not in {table.name, *session.dropped}
        and (view.view_sql is None or table.name.sql in view.view_sql)
    ]
    if views:
        named = ", ".join(sorted(views)[:3]) + " and others" * bool(views[3:])
        message = f"{changed[0]} of {table.name} changes its type, which {named} may still show"
        source.report(SqlCode.STALE_VIEW, message)
