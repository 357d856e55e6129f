import datetime as dt
import gzip
import json
from pathlib import Path

import pandas as pd
import pytest

from landing_zone import file_delivery
from landing_zone.request import LandingRequest
from pipelines.capture.frames import land_frame
from pipelines.workspace import Workspace

ROWS = b"id\n1\n2\n"
ADDITIVE = ("--kind", "additive")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ROWS, gzip.compress(ROWS)),
        (gzip.compress(ROWS), ROWS),
        (gzip.compress(ROWS, 1), gzip.compress(ROWS[:3]) + gzip.compress(ROWS[3:])),
    ],
    ids=["compressed", "unpacked", "recompressed"],
)
def test_the_same_content_is_a_repeat(land_text, first, second):
    assert land_text(first, *ADDITIVE).code == 0
    again = land_text(second, *ADDITIVE)
    assert (again.json["repeated"], again.stderr) == (True, "")


def test_a_manifest_without_the_unpacked_digest_is_matched_by_its_raw_bytes(land_text, workspace):
    land_text(gzip.compress(ROWS), *ADDITIVE)
    path = next(workspace.snapshots_folder.rglob("manifest-*"))
    manifest = json.loads(path.read_text())
    del manifest["sources"][0]["unpacked"]
    path.write_text(json.dumps(manifest))
    assert land_text(ROWS, *ADDITIVE).json["repeated"]


def test_capture_knows_a_compressed_file_on_its_own_date_and_on_a_later_one(lz, query):
    feed = "{file: f.csv, kind: additive, quiet_seconds: 0}"
    Path("lz.yaml").write_text(f"feeds: {{f: {feed}}}")
    Path("f.csv").write_bytes(ROWS)
    assert lz("capture", "--date", "2025-01-30").code == 0
    Path("f.csv").write_bytes(gzip.compress(ROWS))
    assert lz("capture", "--date", "2025-01-30").code == 0
    assert "would land twice" in lz("capture", "--date", "2025-01-31").stdout
    assert query("SELECT COUNT(*) FROM landing.f") == [(2,)]


def wide(prefix, count):
    return ",".join(f"{prefix}{n}" for n in range(count)) + "\n" + ",".join("1" * count) + "\n"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (wide("c", 9998), "there are 9,998 columns"),
        (wide("c", 9997), "with those of earlier snapshots"),
        (wide("c" * 300, 2), "over 300 characters"),
    ],
    ids=["wide", "wide with the earlier", "long name"],
)
def test_what_the_warehouse_would_refuse_leaves_the_feed_as_it_was(
    land_text, workspace, text, cause
):
    land_text(ROWS, date="2025-01-30")
    before = sorted(workspace.snapshots_folder.rglob("*"))
    assert cause in land_text(text).json["error"]
    assert sorted(workspace.snapshots_folder.rglob("*")) == before
    assert land_text(ROWS).code == 0


def test_a_table_in_the_views_place_is_refused_before_the_commit(land_text, workspace):
    workspace.warehouse.run("CREATE TABLE landing.f (a INT64)")
    assert "a table that lz did not make" in land_text(ROWS).json["error"]
    assert not workspace.snapshots_folder.exists()


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_hopeless_file_is_not_read_to_its_end(land_text, lz, workspace, monkeypatch, pack):
    monkeypatch.setattr(file_delivery, "SMALLEST_RANGE", 1)
    text = b"id\n" + b"x\n" * 2000 + b"1\n" * 100_000
    failed = land_text(pack(text), "--expect-rows", 102_000, columns="id INTEGER").json
    assert failed["rows"] < 50_000
    assert failed["faults"][1:] == [
        f"reading stopped early, after {failed['rows'] + 2000:,} records"
    ]
    assert len(list(workspace.snapshots_folder.rglob("part-*"))) == 1
    assert lz("verify").code == 0
    replayed = lz("replay", failed["snapshot"], "--max-rejects", 2000, "--json").json
    assert (replayed["status"], replayed["rows"]) == ("balanced", 100_000)


def test_rejects_add_up_over_files_and_refused_drift_stops_a_frame(lz):
    Path("t.sql").write_text("CREATE TABLE t (id INTEGER)")
    for number in range(4):
        Path(f"{number}.csv").write_text(f"id\n{number}\n" + "x\n" * 600)
    files = [f"{number}.csv" for number in range(4)]
    options = ("--feed", "f", "--date", "2025-01-30", "--schema", "t.sql", "--json")
    assert lz("land", *files, *options).json["rejected"] == 1200
    Path("lz.yaml").write_text("feeds: {f: {file: f.csv, drift: refuse}}")
    lz("land", "0.csv", *options, "--max-rejects", 600)
    frame = pd.DataFrame({"other": range(40_000)})
    landed = land_frame(Workspace(Path(".lz")), frame, LandingRequest("f", dt.date(2025, 1, 31)))
    assert landed.faults[-1] == "reading stopped early, after 16,384 records"
