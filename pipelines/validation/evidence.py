"""What a validation is bound to: the table's rows, the export, and the settings of both."""

from __future__ import annotations

import datetime as dt
import hashlib
from collections.abc import Iterator
from dataclasses import replace

from balance_control.events import Evidence, Process
from balance_control.fingerprint import fingerprint
from lz_core.errors import LzError
from lz_core.names import TableName
from lz_warehouse.interface import QueryError, TableInfo, Warehouse
from pipelines.comparison.files import FileSide
from pipelines.comparison.sides import Comparable, SnapshotSide, TableSide
from pipelines.jobs.emitted_revision import digest
from pipelines.landing.schema_file import read_schema
from pipelines.project.comparisons import Incidentals, TableComparison
from pipelines.project.feeds import Feed
from pipelines.project.file_format import FileFormatKeys
from pipelines.project.models import OWN_KEYS
from pipelines.project.section import dated
from pipelines.validation.origins import Origins

_OF_READING = {*FileFormatKeys.model_fields, "given_kind", "sensitive"}
_OF_PULLING = {"table", "query", "where", "columns", "watermark", "deletes"}
_OF_SHREDDING = {"pattern", "feed", "key", "document", "repeated"}


def gather_evidence(origins: Origins, table: str, expected: Comparable) -> Evidence:
    """Taken before the comparison, so that a change during it shows too."""
    warehouse = origins.workspace.warehouse
    export = _export_digest(warehouse, expected)
    needs_sources = export and not origins.project.compare[table].is_sliced
    return Evidence(
        _table_fingerprint(origins, table, origins.day),
        digest(*_source_fingerprints(origins, table)) if needs_sources else None,
        export,
    )


def change_since(origins: Origins, table: str, result: Process) -> str | None:
    """How the table now differs from the one that was validated."""
    if result.evidence.fingerprint is None or result.business_date is None:
        return "its rows were not fingerprinted: validate it again"
    found = _table_fingerprint(origins, table, result.business_date)
    if found is None:
        return "the table has been dropped since, or cannot be read"
    is_same = found == result.evidence.fingerprint
    return None if is_same else "the table's rows or columns have changed since"


def settings_revision(origins: Origins, table: str, day: dt.date) -> str:
    """A digest of what counts as equal, and of the feeds and jobs that make the table that day."""
    wanted = origins.project.compare[table]
    skipped = {*Incidentals.model_fields, "schema_file"}
    if table not in origins.settings:
        origins.settings[table] = _undated_settings(origins, table)
    return digest(
        wanted.model_dump(mode="json", exclude=skipped, exclude_defaults=True),
        origins.settings[table],
        [
            (origins.revisions.of(job, day), origins.revisions.of_definitions(job, day))
            for job in origins.daily_jobs_behind(table).values()
        ],
    )


def _undated_settings(origins: Origins, table: str) -> list[object]:
    wanted, site = origins.project.compare[table], origins.project.site
    info = None if wanted.query else _described(origins.workspace.warehouse, table)
    # The site's settings bear only on how a date or a time is read.
    is_timeless = info and not any("DATE" in f.type or "TIME" in f.type for f in info.fields)
    feeds = (origins.feeds.get(name) for name in sorted(origins.feeds_behind(table)))
    models = (origins.models.get(name) for name in sorted(origins.tables_behind(table)))
    return [
        _columns(origins, wanted),
        None if is_timeless else (wanted.time_zone or site.time_zone, site.century_break),
        [_reading(origins, feed) for feed in feeds if feed],
        # Other models keep their definitions in their journals.
        [m.model_dump(include=_OF_SHREDDING) for m in models if m and m.pattern in OWN_KEYS],
    ]


def _reading(origins: Origins, feed: Feed) -> list[object]:
    keys = feed.model_dump(mode="json", include=_OF_READING, exclude_defaults=True)
    source = feed.database and feed.database.model_dump(include=_OF_PULLING, exclude_defaults=True)
    return [keys, source, _columns(origins, feed)]


def _columns(origins: Origins, keys: Feed | TableComparison) -> list[object] | None:
    try:
        schema = keys.schema_file and read_schema(keys.schema_file, origins.project.site)
    except (LzError, OSError):
        return []
    return [(c.name, str(c.type), c.format) for c in schema.columns] if schema else None


def _export_digest(warehouse: Warehouse, expected: Comparable) -> str | None:
    match expected:
        case FileSide(path) if path.is_file():
            with path.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
        case SnapshotSide(snapshot):
            return digest(snapshot)
        case TableSide(name) if info := _described(warehouse, str(name)):
            return _of_table(warehouse, info)
    return None


def _table_fingerprint(origins: Origins, table: str, day: dt.date) -> str | None:
    """Of the whole table, whatever `where` says, and of the `query` that stands for it.

    A view's or query's ignored columns are left out, since they may read the clock.
    """
    warehouse, wanted = origins.workspace.warehouse, origins.project.compare[table]
    ignored = {name.lower() for name in wanted.ignore}
    ignored |= {right.lower() for left, right in wanted.map.items() if left.lower() in ignored}
    parts = []
    if info := _described(warehouse, table):
        kept = (f for f in info.fields if not (info.is_view and f.name.lower() in ignored))
        parts.append(_of_table(warehouse, replace(info, fields=tuple(kept))))
    if wanted.query:
        relation = f"({dated(wanted.query, day).strip().rstrip(';')}\n)"
        try:
            fields = warehouse.run(f"SELECT * FROM {relation} LIMIT 0")[0].fields
            compared = [field for field in fields if field.name.lower() not in ignored]
            parts.append(fingerprint(warehouse, relation, compared))
        except QueryError:
            return None
    return digest(*parts) if parts and all(parts) else None


def _source_fingerprints(origins: Origins, table: str) -> Iterator[str | None]:
    warehouse = origins.workspace.warehouse
    for name in origins.sources_behind(table):
        if info := _described(warehouse, name):
            yield _of_table(warehouse, info)


def _of_table(warehouse: Warehouse, info: TableInfo) -> str | None:
    """None for a view that fails. Its error is left out, since it may quote a masked value."""
    try:
        return fingerprint(warehouse, info.name.sql, info.fields)
    except QueryError:
        return None


def _described(warehouse: Warehouse, table: str) -> TableInfo | None:
    spellings = dict.fromkeys((table, table.lower())) if "." in table else ()
    return next(filter(None, (warehouse.describe(TableName.parse(s)) for s in spellings)), None)
