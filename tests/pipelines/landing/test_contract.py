"""A feed's contract holds on every way in."""

import datetime as dt
import sqlite3
from pathlib import Path

import pandas as pd
import pytest

from landing_zone.request import LandingRequest
from lz_core.errors import LzError
from pipelines.capture.frames import land_frame
from pipelines.landing.land import NamedFiles, land_named
from pipelines.project.file_format import FormatOptions
from pipelines.workspace import Workspace

DAY = dt.date(2025, 1, 31)
STRICT = (
    "file: 'in/f_*_{date}.txt', parts: 2, kind: delta, key: id, schema: f.sql, header: false, "
    "delimiter: '|', decimal_mark: ',', max_rejects: 1, allow_empty: false, drift: refuse, "
    "totals: {trailer: 'T|{rows}'}"
)


@pytest.fixture
def declare(lz, tmp_path):
    def call(keys, more=""):
        (tmp_path / "f.sql").write_text("CREATE TABLE f (id INTEGER, amount DECIMAL(5,2))")
        (tmp_path / "lz.yaml").write_text(f"feeds:\n  f: {{{keys}}}\n{more}")

    return call


@pytest.fixture
def land(lz):
    return lambda *words: lz("land", *words, "--feed", "f", "--date", DAY, "--json")


def test_the_command_and_land_file_read_a_file_as_its_feed_declares(
    declare, land, workspace, query
):
    declare(STRICT)
    Path("late.txt").write_text("1|1,50\nx|2\nT|2\n")
    Path("cut.txt").write_text("2|1,50\nT|2\n")
    assert land("late.txt").code == 0
    assert query("SELECT id, CAST(amount AS STRING) FROM landing.f") == [(1, "1.5")]
    cut = land_named(
        workspace, NamedFiles([Path("cut.txt")], FormatOptions()), LandingRequest("F", DAY)
    )
    assert cut.faults == ("1 records were read, and the trailer declared 2",)
    assert (cut.manifest.kind, cut.manifest.keys) == ("delta", ("id",))


def test_a_frame_gets_its_feeds_kind_schema_and_limit(declare, workspace):
    declare(STRICT)
    frame = pd.DataFrame({"id": ["1", "x"], "amount": [2, 3]})
    landed = land_frame(workspace, frame, LandingRequest("f", DAY))
    assert (landed.balanced, landed.rejected, landed.manifest.kind) == (True, 1, "delta")
    assert str(landed.manifest.schema.columns[1].type) == "DECIMAL(5,2)"


def test_options_that_contradict_the_contract_are_refused(declare, land, workspace):
    declare(STRICT + ", sensitive: [amount]")
    Path("late.txt").write_text("1|1,50\nT|1\n")
    Path("other.sql").write_text("CREATE TABLE f (amount INTEGER, id INTEGER)")
    for option in (
        "--kind full",
        "--schema other.sql",
        "--max-rejects 2",
        "--header",
        "--last-record 1",
        "--allow-empty",
        "--drift accept",
        "--sensitive amount:clear",
        "--trailer-record T|{}",
    ):
        refused = land("late.txt", *option.split())
        assert (refused.code, "contradicts" in refused.json["error"]) == (2, True), option
    assert not workspace.snapshots_folder.exists()


def test_a_delivery_is_landed_whole_and_held_against_its_control_file(declare, land):
    declare("file: 'p*.csv', totals: {file: all.ctl, lines: 'rows={rows}'}")
    for number in (1, 2):
        Path(f"p{number}.csv").write_text(f"id\n{number}\n")
    assert "p2.csv is a part of the same delivery" in land("p1.csv").json["error"]
    assert "all.ctl has not arrived" in land("p1.csv", "p2.csv").json["error"]
    Path("all.ctl").write_text("rows=3\n")
    assert "control file declared 3" in land("p1.csv", "p2.csv").json["faults"][0]


@pytest.mark.parametrize("place", ["default", "declared", "option"])
def test_a_caller_in_another_folder_finds_the_project(
    declare, lz, place, tmp_path, tmp_path_factory, monkeypatch
):
    folder = tmp_path / ".lz" if place == "default" else tmp_path_factory.mktemp("state")
    target = f"targets: {{local: {{workspace: '{folder}'}}}}" if place == "declared" else ""
    declare("file: f.csv, sensitive: [email]", target)
    lz(*(("retain", "--workspace", folder) if place == "option" else ("query", "SELECT 1")))
    monkeypatch.delenv("LZ_KEYSET", raising=False)
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    with pytest.raises(LzError, match="sensitive columns need a key"):
        land_frame(Workspace(folder), pd.DataFrame({"email": ["a"]}), LandingRequest("f", DAY))


def test_a_replay_takes_the_corrected_contract(declare, land, lz):
    declare("file: f.csv, schema: f.sql")
    Path("f.csv").write_text("id,amount\n1,1234.50\nx,1\n")
    snapshot = land("f.csv").json["snapshot"]
    declare("file: f.csv, schema: f.sql, max_rejects: 1")
    Path("f.sql").write_text("CREATE TABLE f (id INTEGER, amount DECIMAL(9,2))")
    replayed = lz("replay", snapshot, "--json").json
    assert (replayed["status"], replayed["rows"]) == ("balanced", 1)


def test_a_full_snapshot_without_rows_is_a_failed_export(declare, land, lz, workspace):
    Path("f.csv").write_text("id\nT|0\n")
    failed = land("f.csv", "--trailer-record", "T|{rows}")
    assert (failed.code, "failed export" in failed.json["faults"][0]) == (1, True)
    assert lz("replay", failed.json["snapshot"], "--allow-empty").code == 0
    frame = pd.DataFrame({"id": pd.Series([], dtype="int64")})
    for feed in ("g", "g__keys"):
        assert not land_frame(workspace, frame, LandingRequest(feed, DAY)).balanced
    declare("file: f.csv", "  g: {file: g.csv, allow_empty: true}")
    for feed in ("g", "g__keys"):
        assert land_frame(Workspace(Path(".lz")), frame, LandingRequest(feed, DAY)).balanced


def test_an_emptied_table_and_its_keys_are_failed_pulls(lz):
    with sqlite3.connect("s.db") as source:
        source.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)")
    source.close()
    Path("lz.yaml").write_text(
        "connections: {s: {url: 'sqlite:///s.db'}}\nfeeds:\n"
        "  whole: {database: {connection: s, table: t}}\n"
        "  changes: {database: {connection: s, table: t, watermark: n, deletes: true}}\n"
        "  allowed: {database: {connection: s, table: t}, allow_empty: true}\n"
    )
    captured = lz("capture", "--date", DAY, "--json").json
    assert [each["status"] for each in captured["feeds"]] == [*["out_of_balance"] * 2, "balanced"]


def test_a_file_in_the_drop_does_not_land_twice_by_hand(declare, land, lz):
    declare("file: f.csv, kind: additive")
    Path("f.csv").write_text("id\n1\n")
    assert land("f.csv").code == 0
    assert "would land twice" in lz("land", "f.csv", "--feed", "f", "--date", "2025-02-01").stderr
    Path("f.csv").write_text("id\n1\n2\n")
    assert "has changed since it landed" in land("f.csv").json["error"]
    assert land("f.csv", "--supersede").json["rows"] == 2
