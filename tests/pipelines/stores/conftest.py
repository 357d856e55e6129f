import datetime as dt
import json
import uuid
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pytest

from landing_zone.extract import Extract, Piece, PieceEnd
from landing_zone.policies import FeedPolicy
from landing_zone.request import FeedKind, LandingRequest
from landing_zone.sinks.interface import CopyState
from lz_core.arrow_types import arrow_schema
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind
from pipelines.landing.land import land_extract
from pipelines.project.file import read_project
from pipelines.stores.publish import open_sink
from tests.servers.stores import store_sections

ORDERS = {
    "id": ColumnType(TypeKind.BIGINT),
    "amount": ColumnType(TypeKind.DECIMAL, precision=9, scale=2),
    "note": TEXT,
}


@dataclass
class Published:
    """A feed of the test's own, and one store."""

    lz: object
    workspace: object
    name: str
    feed: str
    sections: dict

    def configure(self, **keys):
        feeds = {self.feed: {"file": "unused.csv", "store": self.name, **keys}}
        Path("lz.yaml").write_text(json.dumps({**self.sections, "feeds": feeds}))

    def land(self, rows, day=1, columns=ORDERS, kind="full", supersede=False):
        schema = Schema(tuple(Column(name, kind) for name, kind in columns.items()))
        named = [dict(zip(columns, row, strict=True)) for row in rows]

        def read(sink):
            sink.add(pa.RecordBatch.from_pylist(named, arrow_schema(schema)))
            return PieceEnd()

        how = {"supersede": supersede, "policy": FeedPolicy().accepting_drift()}
        request = LandingRequest(
            self.feed, dt.date(2024, 3, day), FeedKind(kind), **how, allows_empty=True
        )
        landed = land_extract(self.workspace, Extract("test", schema, [Piece("", read)]), request)
        assert landed.balanced
        return landed.manifest

    def publish(self, *options, code=0):
        result = self.lz("publish", self.feed, *options, "--json")
        assert result.code == code, result.stdout + result.stderr
        self.last = result.json["snapshots"]
        return [each["outcome"] for each in self.last]

    def open(self):
        return open_sink(read_project(Path("lz.yaml").resolve()), self.name)

    def whole(self):
        with self.open() as sink:
            return sorted(m.snapshot for m in sink.marks(self.feed) if m.state is CopyState.WHOLE)

    def rows(self, manifest, days=90):
        """Whatever the store holds of it, whole or not."""
        with self.open() as sink:
            sink.prepare(self.feed, days)
            rows = [tuple(r.values()) for batch in sink.read(manifest) for r in batch.to_pylist()]
        return sorted(rows, key=lambda row: row[0])

    def query(self, sql):
        """In a SQL store, where @ is the feed's view."""
        with self.open() as sink:
            sql = sql.replace("@", f"landing_{self.feed}")
            rows = sink._query(f"SELECT * FROM ({sql}) AS q WHERE {sink._PARAMETER} = ''", "")
            return sorted(map(tuple, rows), key=lambda row: row[0])


@pytest.fixture(params=["bigtable", "cloud_sql", "spanner", "datastore"])
def store(request, lz, workspace):
    sections = store_sections(request, request.param)
    published = Published(lz, workspace, request.param, f"t{uuid.uuid4().hex[:8]}", sections)
    published.configure()
    return published
