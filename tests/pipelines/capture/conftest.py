import datetime as dt

import pytest

from landing_zone.parts import read_rows
from landing_zone.request import FeedKind, LandingRequest
from pipelines.capture.pull import pull_feed
from pipelines.project.feed_sources import DatabaseSource


class Feed:
    """The feed `t`, pulled from the table of that name."""

    def __init__(self, workspace, source, kind="delta", **settings):
        self.workspace, self.source, self.kind = workspace, source, FeedKind(kind)
        self.settings = DatabaseSource(connection="db", table=source.sql("@t"), **settings)

    def capture(self, day=1, schema=None, **more):
        request = LandingRequest("t", dt.date(2025, 2, day), self.kind, **more)
        connections = {"db": self.source.connection}
        self.landed = list(pull_feed(self.workspace, request, self.settings, connections, schema))
        return self.landed[0]

    def pull(self, day=1, column="id", **more):
        """Capture, and give the values that landed."""
        assert self.capture(day, **more).faults == ()
        return self.values(column)

    def pairs(self, key, value):
        batches = read_rows(self.landed[0].store, self.landed[0].manifest)
        return {row[key]: row[value] for batch in batches for row in batch.to_pylist()}

    def values(self, column, snapshot=0):
        landed = self.landed[snapshot]
        batches = read_rows(landed.store, landed.manifest, [column])
        return sorted((v for batch in batches for v in batch[column].to_pylist()), key=str)


@pytest.fixture
def feed(tmp_path, monkeypatch):
    """Snapshots are not published here: the ledger is the slowest part, and has its own tests."""
    from pipelines.workspace import Workspace

    for module in ("landing.land", "capture.order"):
        monkeypatch.setattr(f"pipelines.{module}.publish", lambda *arguments: None)
    monkeypatch.setattr("balance_control.ledger.Ledger.current_snapshots", lambda *_, **__: {})
    return lambda *arguments, **more: Feed(Workspace(tmp_path / ".lz"), *arguments, **more)
