import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from tests.servers.google_cloud.fixtures import BUCKET, LOCATION, PROJECT

REGION, STAGING = "europe-west1", "lz-loopback-staging"
TARGET = {
    "project": PROJECT,
    "location": LOCATION,
    "bucket": BUCKET,
    "staging_bucket": STAGING,
    "region": REGION,
    "labels": {"team": "data"},
}
FEED = {"file": "in/orders_{date}*.csv", "schema": "orders.sql", "quiet_seconds": 0}


@dataclass
class Folder:
    lz: Any
    path: Path

    def configure(self, feed=None, target=None, **dataflow):
        gcp = {**TARGET, **(target or {}), "dataflow": dataflow}
        gcp = {key: value for key, value in gcp.items() if value is not None}
        project = {"feeds": {"orders": {**FEED, **(feed or {})}}, "targets": {"gcp": gcp}}
        (self.path / "lz.yaml").write_text(json.dumps(project))

    def deliver(self, lines, part=""):
        file = self.path / "in" / f"orders_2025-01-31{part}.csv"
        file.write_text("".join(f"{line}\n" for line in ["id,amount", *lines]))

    def submit(self, *arguments):
        return self.lz("submit", "--date", "2025-01-31", *arguments)

    def land(self, *arguments):
        return self.submit("--feed", "orders", "--json", *arguments)

    def convert(self, *scripts):
        """Gives the job that was written for the last script."""
        names = [f"job{number}.txt" for number in range(len(scripts))]
        for name, script in zip(names, scripts, strict=True):
            (self.path / name).write_text(script)
        files = self.lz("convert", *names, "--out", "out", "--json").json["files"]
        return [f"out/{file['outputs'][0]}" for file in files]


@pytest.fixture
def folder(lz, tmp_path):
    """A project whose feed has delivered 100 orders, with amounts that add up to 5075.00."""
    pytest.importorskip("apache_beam", reason="needs the beam extra")
    (tmp_path / "in").mkdir()
    (tmp_path / "orders.sql").write_text("CREATE TABLE orders (id INTEGER, amount DECIMAL(9,2));")
    folder = Folder(lz, tmp_path)
    folder.configure()
    folder.deliver(f"{number},{number}.25" for number in range(1, 101))
    return folder


@pytest.fixture
def dataflow(folder, clock, cloud_storage, bigquery, monkeypatch):
    from tests.servers.google_cloud.dataflow import Dataflow

    cloud_storage.add_bucket(STAGING)
    with Dataflow(cloud_storage, PROJECT, REGION) as server:
        monkeypatch.setenv("DATAFLOW_EMULATOR_HOST", server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
        for module in ("dataflow.runner", "locks"):
            monkeypatch.setattr(f"pipelines.{module}.sleep", clock.sleep)
        monkeypatch.setattr("apache_beam.utils.retry.Clock.sleep", lambda _, s: clock.sleep(s))
        yield server


@pytest.fixture
def rows(bigquery):
    """Asks the server's own warehouse, and gives each row's values as text."""
    return lambda sql: [tuple(map(str, row)) for row in bigquery.warehouse.run(sql)[0].rows]
