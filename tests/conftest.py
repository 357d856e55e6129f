"""Keep every test on loopback, and run the command line in this process."""

import json
import os
from dataclasses import dataclass

import pytest
from hypothesis import settings
from typer.testing import CliRunner

_CALLERS_ENVIRONMENT = dict(os.environ)
os.environ.update(
    NO_GCE_CHECK="true",
    GCE_METADATA_HOST="127.0.0.1:9",
    GCE_METADATA_IP="127.0.0.1:9",
    CLOUDSDK_CONFIG=os.devnull,
    LZ_DEBUG="1",
)
os.environ.pop("GOOGLE_APPLICATION_CREDENTIALS", None)
os.environ.pop("LZ_WORKSPACE", None)
os.environ.pop("LZ_TARGET", None)

pytest_plugins = [
    "tests.servers.fixtures",
    "tests.servers.google_cloud.fixtures",
    "tests.servers.stores",
    "tests.tiers",
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@dataclass
class Outcome:
    code: int
    stdout: str
    stderr: str

    @property
    def json(self):
        return json.loads(self.stdout)


@pytest.fixture
def lz(tmp_path, monkeypatch):
    """Call `lz` with these arguments in an empty folder, whose workspace is `.lz`."""
    from lz.cli.app import app

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        result = CliRunner().invoke(app, [str(word) for word in arguments], catch_exceptions=False)
        return Outcome(result.exit_code, result.stdout, result.stderr)

    return call


@pytest.fixture
def workspace(tmp_path):
    """The workspace that the `lz` fixture uses."""
    from pipelines.workspace import Workspace

    return Workspace(tmp_path / ".lz")


@pytest.fixture
def files_kept_open(monkeypatch):
    """For a long test in one process: reopening the ledger for each statement is slow."""
    from lz_warehouse.embedded.storage.connection import Database, DatabaseFile

    kept, databases, hold, connect = set(), set(), DatabaseFile.hold, Database.connect

    def keep(file, *waiting):
        hold(file, *waiting)
        if file not in kept:
            kept.add(file)
            hold(file, *waiting)

    monkeypatch.setattr(DatabaseFile, "hold", keep)
    monkeypatch.setattr(Database, "connect", lambda each: databases.add(each) or connect(each))
    yield
    for file in kept:
        file.release()


@pytest.fixture
def callers_google_sign_in(monkeypatch):
    """Lift the guards above, for a test that LZ_TEST_GCP sends to a real project."""
    for name in ("CLOUDSDK_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"):
        monkeypatch.delenv(name, raising=False)
        if name in _CALLERS_ENVIRONMENT:
            monkeypatch.setenv(name, _CALLERS_ENVIRONMENT[name])
