"""BigQuery as the warehouse."""

from __future__ import annotations

import datetime as dt
from collections.abc import Callable, Sequence
from contextlib import closing

from lz_core.names import TableName
from lz_core.progress import Progress, silent
from lz_warehouse.bigquery.jobs import Jobs, JobSettings
from lz_warehouse.bigquery.loading import Loader
from lz_warehouse.bigquery.metadata import Metadata
from lz_warehouse.bigquery.session import BigQuerySession
from lz_warehouse.interface import Field, ObjectName, ObjectState, ResultSet, RoutineInfo, TableInfo


class BigQueryWarehouse:
    """The warehouse. With `empty_parquet`, the URI of a file without rows, Parquet stays put."""

    def __init__(
        self,
        settings: JobSettings,
        progress: Progress = silent,
        empty_parquet: Callable[[], str] | None = None,
    ) -> None:
        self._jobs = Jobs(settings, progress)
        self._metadata = Metadata(self._jobs)
        self._loader = Loader(self._jobs, self._metadata, empty_parquet)

    def session(self, current_date: dt.date | None = None) -> closing[BigQuerySession]:
        return closing(BigQuerySession(self._jobs, self._metadata, current_date, lasts=True))

    def run(self, script: str) -> list[ResultSet]:
        return list(BigQuerySession(self._jobs, self._metadata, None, lasts=False).run(script))

    def dry_run(self, script: str) -> int:
        """The bytes that the script would read. BigQuery checks it, and runs nothing."""
        return self._jobs.dry_run(script)

    def add_parquet(
        self, table: TableName, fields: Sequence[Field], parquet_uris: Sequence[str], load_id: str
    ) -> None:
        self._loader.add(table, fields, parquet_uris, load_id)

    def remove_parquet(self, table: TableName, load_id: str) -> None:
        self._loader.remove(table, load_id)

    def describe(self, table: TableName) -> TableInfo | None:
        return self._metadata.describe(table)

    def state(self, name: ObjectName) -> ObjectState | None:
        return self._metadata.state(name)

    def stop(self, session_id: str) -> None:
        self._jobs.cancel_session(session_id)

    def tables(self, dataset: str | None = None) -> list[TableInfo]:
        return self._metadata.tables(dataset)

    def routines(self) -> list[RoutineInfo]:
        return self._metadata.routines()
