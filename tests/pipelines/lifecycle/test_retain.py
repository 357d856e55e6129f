import datetime as dt
import itertools
import os
import shutil

import pytest

from balance_control.events import Process, ProcessKind, Run, Status, now
from landing_zone.extract import Extract, Piece, PieceEnd
from landing_zone.policies import RetentionPolicy
from landing_zone.request import FeedKind, LandingRequest
from pipelines.landing.land import land_extract
from pipelines.landing.verify import verify
from pipelines.lifecycle.retain import retain
from pipelines.workspace import Workspace
from tests.landing_zone.reading import schema_of
from tests.pipelines.killing import Killed, kill_at_write

TODAY = ("--date", "2025-06-01")


def plan(lz, *options):
    steps = lz("retain", *TODAY, *options, "--json").json["steps"]
    return [(step["date"], step["action"], step["reason"]) for step in steps]


def test_old_partitions_are_archived_and_can_come_back(land_text, lz, workspace, query):
    first = land_text("id\n1\n", date="2025-01-01").json["snapshot"]
    land_text("id\n2\n", date="2025-01-02")
    land_text("id\n3\n", "--kind", "delta", date="2025-03-03")
    land_text("id\n4\n", date="2052-01-01", feed="typo")
    land_text("id\n4\n", date="2025-01-01", feed="typo")
    assert [step[1] for step in plan(lz, "--feed", "typo")] == ["keep"]
    assert plan(lz, "--feed", "f") == [
        ("2025-01-01", "archive", "older than 90 days"),
        ("2025-01-02", "keep", "it is the last full snapshot"),
    ]
    assert "Nothing has changed" in lz("retain", *TODAY).stdout
    assert query("SELECT COUNT(*) FROM landing.f") == [(3,)]

    assert lz("retain", *TODAY, "--apply").code == 0
    partition = workspace.snapshots_folder / "f" / "dt=2025-01-01"
    assert sorted(p.stem for p in partition.iterdir()) == ["manifest-000001", "tombstone-000001"]
    assert query("SELECT id FROM landing.f ORDER BY id") == [("2",), ("3",)]
    assert lz("verify", "--archive").stdout.endswith("4 rows. 1 more purged by retention.\n")
    again = land_text("id\n1\n", date="2025-01-01")
    assert (again.json["repeated"], "purged" in again.stderr) == (True, True)
    assert lz("replay", first).code == 0
    assert (query("SELECT COUNT(*) FROM landing.f"), lz("verify").code) == ([(3,)], 0)

    next((workspace.folder / "archive").rglob("raw.csv")).unlink()
    assert "in the archive" in lz("verify", "--archive").stdout
    (partition / "tombstone-000001.json").unlink()
    assert "its tombstone is missing" in lz("verify").stdout


def test_holds_and_the_projects_policy(land_text, lz, workspace, tmp_path):
    policy = "feeds:\n  f: {file: in.csv, retention: {days: 10, archive_days: 30}}\n"
    (tmp_path / "lz.yaml").write_text(policy)
    for day in ("2025-04-01", "2025-05-15"):
        land_text(f"id\n{day}\n", "--kind", "additive", date=day)
    hold = lz("retain", "hold", "f", "--to", "2025-04-30", "--reason", "audit", "--json").json
    assert [step[1] for step in plan(lz, "--apply")] == ["keep", "archive"]
    assert lz("retain", "release", hold["hold"]).code == 0
    assert [step[1] for step in plan(lz, "--apply", "--date", "2025-07-01")] == ["purge", "expire"]
    assert list((workspace.folder / "archive").rglob("*.*")) == []
    assert (lz("verify", "--archive").code, plan(lz, "--date", "2025-07-01")) == (0, [])
    assert lz("retain", "hold", "typo", "--reason", "audit").code == 2
    assert "in the future" in lz("retain", "--date", "2999-01-01", "--apply").stderr


def test_the_watermark_and_unapplied_snapshots_stay(workspace, lz):
    def land(day):
        pieces = [Piece("", lambda sink: PieceEnd(state={"mark": str(day)}))]
        request = LandingRequest("f", dt.date(2025, 1, day), FeedKind.DELTA)
        return land_extract(workspace, Extract("db", schema_of("id INTEGER"), pieces), request)

    first, _, _ = map(land, (1, 2, 3))
    named = retain(
        workspace, lambda feed: RetentionPolicy(consumers=("dw.t",)), dt.date(2026, 1, 1)
    )
    assert {step.action for step in named.steps} == {"keep"}
    applied = Process(
        ProcessKind.APPLY, "dw.t", Status.BALANCED, now(), snapshot=first.snapshot, process_id="a"
    )
    workspace.ledger.record(Run("apply"), [applied])
    reasons = ["older than 90 days", "dw.t has yet to apply it", "it holds the watermark"]
    assert [step[2] for step in plan(lz)] == reasons


def test_only_old_abandoned_attempts_are_cleared(land_text, lz, workspace):
    land_text("id\n1\n", "--kind", "delta", date="2025-05-30")
    partition = workspace.snapshots_folder / "f" / "dt=2025-05-30"
    (partition / "manifest-000001.json").unlink()  # its files are now all that is left of it
    for name in ("old/part-1.parquet", "old/.unfinished-1", "running/part-1.parquet"):
        (partition / name).parent.mkdir(exist_ok=True)
        (partition / name).write_text("x")
    for path in partition.rglob("*"):
        if path.parent.name != "running":
            os.utime(path, (0, 0))
    assert [step[1] for step in plan(lz, "--apply")] == ["clear"]
    assert (len(list(partition.iterdir())), (partition / "old").exists()) == (2, False)


def test_a_damaged_partition_is_left_alone(land_text, lz, workspace):
    land_text("id\n1\n", "--kind", "delta")
    next(workspace.snapshots_folder.rglob("raw.csv")).write_text("id\n2\n")
    outcome = lz("retain", "--apply")
    assert (outcome.code, "raw.csv is altered" in outcome.stdout) == (1, True)
    assert len(list(workspace.snapshots_folder.rglob("part-*"))) == 1


def test_a_rerun_finishes_a_purge_killed_at_any_write(land_text, workspace, tmp_path):
    land_text("id\n1\n", "--kind", "delta")
    for fatal in itertools.count(1):
        copy = Workspace(shutil.copytree(workspace.folder, tmp_path / str(fatal)))
        arguments = (copy, lambda feed: RetentionPolicy(), dt.date(2025, 6, 1), None, True)
        with pytest.MonkeyPatch.context() as patch:
            kill_at_write(patch, copy, fatal)
            try:
                retain(*arguments)
                break
            except Killed:
                pass
        assert copy.warehouse.run("SELECT id FROM landing.f")[0].rows in ([], [("1",)])
        retain(*arguments)
        assert verify(copy, archive=True).faults == ()
        assert len(list(copy.snapshots_folder.rglob("*.*"))) == 2
    assert fatal > 8
