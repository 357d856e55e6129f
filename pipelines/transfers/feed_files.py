"""What a feed's contract means for a load that reads the feed's file."""

from __future__ import annotations

import datetime as dt
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from balance_control.events import Run
from converters.loads.script import RECORD
from landing_zone.file_delivery import SourceFile
from landing_zone.formats.reading import read_records
from landing_zone.history import History
from landing_zone.keyset import Keyset
from landing_zone.manifest import Manifest
from landing_zone.raw_bytes import file_digests, raw_bytes
from landing_zone.request import LandingRequest
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError, LzError
from lz_core.names import TableName
from lz_warehouse.interface import Field, Session
from pipelines.capture.push import DropLanding
from pipelines.landing.contract import Contract, Contracts
from pipelines.landing.landed import Landed
from pipelines.landing.store import landed_digests, snapshot_store
from pipelines.landing.view import stored_fields
from pipelines.project.feeds import Feed
from pipelines.transfers.context import TransferFailedError
from pipelines.workspace import Workspace

_OF_SNAPSHOTS = ("lz_snapshot", "lz_business_date")


class FeedFiles:
    def __init__(self, workspace: Workspace, targets: Sequence[TableName]) -> None:
        self._targets = {str(target).lower() for target in targets}
        self._workspace, self._contracts = workspace, Contracts(workspace)
        self._store = snapshot_store(workspace)

    def admit(self, path: Path, business_date: dt.date | None) -> bool:
        """Refuses a feed's file that does not balance. Says whether it has sensitive columns."""
        is_sensitive, near = False, business_date or dt.date.today()
        self._refuse_unknown_contract(path, near)
        for name, feed in self._contracts.listed.feeds.items():
            if day := feed.date_of_file(path, near):
                if feed.policy.protects:
                    self._require_memory_files(path, name)
                    is_sensitive = True
                if fault := self._fault(self._contracts.of(name), feed, path, day):
                    raise TransferFailedError(
                        f"{path.name} belongs to the feed {name}, which does not balance "
                        f"for {day}: {fault}"
                    )
        return is_sensitive

    def _refuse_unknown_contract(self, path: Path, near: dt.date) -> None:
        listed = self._contracts.listed
        for name, outline in listed.outlines:
            fills_control_table = name in listed.unread and name.lower() in self._targets
            if not fills_control_table and (outline is None or outline.date_of_file(path, near)):
                raise LzError(
                    f"{path.name} may belong to a feed whose contract cannot be read, so it is not "
                    f"loaded: {listed.errors[name]}"
                )

    def _require_memory_files(self, path: Path, name: str) -> None:
        if self._workspace.gcp or not hasattr(os, "memfd_create"):
            raise LzError(
                f"{path.name} belongs to the feed {name}, which has sensitive columns, and here "
                f"the load would have to store it in clear: have the job read landing.{name}"
            )

    def _fault(self, contract: Contract, feed: Feed, path: Path, day: dt.date) -> str | None:
        keyset = Keyset.from_environment() if feed.policy.protects else None
        own = file_digests(SourceFile(path, None).open, keyset)
        landed = landed_digests(self._workspace)

        def holds_it(manifest: Manifest) -> bool:
            return any(landed.of(manifest, source) & own for source in manifest.data_files)

        history = History.read(self._store, contract.name, day)
        if any(map(holds_it, history.current)):
            return None
        if tried := [each for each in history.manifests if holds_it(each)]:
            fault = "; ".join(tried[-1].faults) or f"{tried[-1].snapshot} has been superseded"
            return f"{fault}. After the repair, run `lz capture` for that date"
        # It has not been captured, and running a script is not the moment to publish it.
        with tempfile.TemporaryDirectory(prefix="lz-trial-") as folder:
            request = contract.request(LandingRequest(contract.name, day))
            schema, run = contract.declared_schema, Run("capture", day)
            trial = DropLanding(Workspace(Path(folder)), request, feed, schema, contract.site, run)
            try:
                return "; ".join(trial.land_with(path).faults) or None
            except DataError as error:
                return str(error)


@contextmanager
def clear_records(
    landed: Landed, session: Session
) -> Iterator[tuple[Sequence[Field], Sequence[str]]]:
    """The fields and Parquet files of a load's input. Decrypted records stay in memory."""
    manifest = landed.manifest
    fields = [f for f in stored_fields(manifest.source_schema) if f.name not in _OF_SNAPSHOTS]
    if manifest.protected is None:
        yield fields, landed.parquet_uris
        return
    from lz_warehouse.embedded.warehouse import EmbeddedSession

    assert isinstance(session, EmbeddedSession)  # `admit` refuses any other
    session.catalog.connection.keep_in_memory()
    (source,) = manifest.data_files
    assert source.file
    assert source.layout
    schema = arrow_schema(manifest.source_schema).append(pa.field(RECORD, pa.int64()))
    with open(os.memfd_create("lz-input"), "wb") as memory:  # noqa: PTH123
        with (
            raw_bytes(landed.store, manifest, source.file) as opener,
            opener() as stream,
            pq.ParquetWriter(memory, schema, store_schema=False) as writer,
        ):
            for records in read_records(stream, source.layout):
                writer.write(pa.record_batch([*records.rows.columns, records.numbers], schema))
        memory.flush()
        yield fields, [f"/proc/self/fd/{memory.fileno()}"]
