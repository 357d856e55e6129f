"""A snapshot is whole or invisible, whatever happens to its landing."""

import datetime as dt
import itertools
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from landing_zone import file_delivery
from landing_zone.parts import write_part
from landing_zone.request import Controls, FeedKind, LandingRequest
from landing_zone.store import LocalStore
from lz_core.errors import LzError
from lz_core.layouts import Delimited, RecordLayout, csv_format
from lz_core.names import TableName
from pipelines.landing import land
from pipelines.landing.land import NamedFiles, land_input, land_named
from pipelines.landing.verify import verify
from pipelines.workspace import Workspace
from tests.landing_zone.reading import schema_of
from tests.pipelines.killing import Killed, kill_at_write

FULL_DISK = Path("/dev/full")
DAY = dt.date(2025, 1, 31)
LAYOUT = RecordLayout(schema_of("id INTEGER"), csv_format())
REQUEST = LandingRequest("f", DAY, controls=Controls(max_rejects=1))


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text("id\n1\nbad\n2\n")
    return path


def visible(workspace, feed="f"):
    if workspace.warehouse.describe(TableName("landing", feed)) is None:
        return []
    return [
        v for (v,) in workspace.warehouse.run(f"SELECT id FROM landing.{feed} ORDER BY 1")[0].rows
    ]


def test_a_rerun_finishes_a_landing_killed_at_any_write(workspace, file):
    workspace.ledger.prepare()
    for fatal in itertools.count(1):
        request = replace(REQUEST, feed=f"f{fatal}")
        with pytest.MonkeyPatch.context() as patch:
            kill_at_write(patch, workspace, fatal)
            try:
                land_named(workspace, NamedFiles([file], LAYOUT), request)
                break
            except Killed:
                pass
        assert visible(workspace, request.feed) in ([], [1, 2])
        land_named(workspace, NamedFiles([file], LAYOUT), request)
        assert visible(workspace, request.feed) == [1, 2]
    assert fatal > 8
    counts = "SELECT COUNT(*), COUNT(DISTINCT name) FROM balance_control.process_history"
    assert workspace.ledger.query(counts) == [(fatal, fatal)]
    totals = "SELECT COUNT(*) / COUNT(DISTINCT name) FROM balance_control.totals"
    assert workspace.ledger.query(totals) == [(6,)]
    assert verify(workspace).faults == ()


def test_a_later_landing_publishes_what_a_killed_one_committed(workspace, file, monkeypatch):
    request = replace(REQUEST, kind=FeedKind.ADDITIVE)
    with monkeypatch.context() as patch:
        patch.setattr(land, "publish", lambda *arguments: None)
        land_named(workspace, NamedFiles([file], LAYOUT), request)
    assert "missing from the ledger" in verify(workspace).faults[0].problem
    file.write_text("id\n3\n")
    land_named(workspace, NamedFiles([file], LAYOUT), request)
    assert visible(workspace) == [1, 2, 3]


@pytest.mark.parametrize("name", ["raw", "part", "rejects", "manifest"])
def test_a_disk_that_fills_during_a_write_leaves_nothing_behind(workspace, file, monkeypatch, name):
    create = LocalStore.create

    @contextmanager
    def filling(store, key):
        with create(store, key) as stream, FULL_DISK.open("wb", buffering=0) as full:
            stream.write(b"the start" if name in key.rpartition("/")[2] else b"")
            yield full if stream.tell() else stream

    if not FULL_DISK.exists():
        pytest.skip("this system has no /dev/full")
    monkeypatch.setattr(LocalStore, "create", filling)
    with pytest.raises(OSError, match="No space"):
        land_named(workspace, NamedFiles([file], LAYOUT), REQUEST)
    left = [each.key for each in LocalStore(workspace.snapshots_folder).inventory("")]
    # After a commit that failed nobody knows that it did not work, so its files stay.
    assert len(left) == (3 if name == "manifest" else 0)
    assert visible(workspace) == []


def test_processes_that_race_with_the_same_bytes_all_succeed(workspace, file):
    words = ["land", file, "--feed=f", "--date=2025-01-31", f"--workspace={workspace.folder}"]
    command = [sys.executable, "-c", "from lz.cli.app import main; main()", *words, "--json"]
    racers = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    reports = [json.loads(racer.communicate()[0]) for racer in racers]
    assert [racer.returncode for racer in racers] == [0, 0, 0]
    (snapshot,) = {report["snapshot"] for report in reports}
    assert workspace.ledger.query("SELECT snapshot FROM balance_control.processes") == [(snapshot,)]
    assert (visible(workspace), verify(workspace).faults) == (["1", "2", "bad"], ())


def race(workspace, files):
    """Land the files at once, none committing before all have read the empty history."""
    workspace.ledger.prepare()
    barrier = threading.Barrier(len(files))

    def write_parts(files):
        parts = [write_part(file.job, each) for file in files for each in file.ranges]
        barrier.wait(60)
        return parts

    def landing(path):
        try:
            return land_named(
                Workspace(workspace.folder), NamedFiles([path], LAYOUT), REQUEST, None, write_parts
            ).snapshot
        except LzError as error:
            return str(error)

    with ThreadPoolExecutor(len(files)) as pool:
        return list(pool.map(landing, files))


def test_racers_with_the_same_bytes_all_succeed(workspace, file):
    (snapshot,) = set(race(workspace, [file] * 3))
    assert [process.snapshot for process in workspace.ledger.processes()] == [snapshot]
    assert (visible(workspace), verify(workspace).faults) == ([1, 2], ())


def test_of_racers_with_other_bytes_one_wins(workspace, file, tmp_path):
    (tmp_path / "other.csv").write_text("id\n9\n")
    outcomes = race(workspace, [file, tmp_path / "other.csv"])
    assert sum("--supersede" in outcome for outcome in outcomes) == 1
    assert visible(workspace) in ([1, 2], [9])


@pytest.mark.parametrize("copies", [0, 2])
def test_a_part_lost_or_doubled_by_its_writer_is_caught(workspace, file, monkeypatch, copies):
    def faulty(files):
        first, *rest = [write_part(file.job, each) for file in files for each in file.ranges]
        return [*[first] * copies, *rest]

    monkeypatch.setattr(file_delivery, "SMALLEST_RANGE", 1)
    (fault,) = land_named(workspace, NamedFiles([file], LAYOUT), REQUEST, write_parts=faulty).faults
    assert fault.startswith("3 were read, but")
    landed = land_named(workspace, NamedFiles([file], LAYOUT), REQUEST)
    assert (len(landed.parquet_uris), visible(workspace)) == (3, [1, 2])


def test_a_scripts_input_lands_once_for_each_layout(workspace, file):
    layout = RecordLayout(schema_of("id VARCHAR(2)"), Delimited(), first_record=2)

    def landed(layout, limit=None):
        return land_input(workspace, file, "Load.btq #3", DAY, layout, limit)

    first = landed(layout)
    assert (first.manifest.feed, first.rows, first.rejects[0].record) == ("load_btq_3", 2, 3)
    assert landed(layout).snapshot == first.snapshot
    assert not landed(layout, limit=0).balanced
    assert landed(replace(layout, last_record=2)).rows == 1
