import json
import runpy
from pathlib import Path

import pytest
from typer.testing import CliRunner

import lz.examples
from lz.cli.app import app

EXAMPLE = Path(lz.examples.__file__).parent / "retail"


def test_the_demo_finds_only_its_planted_fault(tmp_path):
    result = CliRunner().invoke(app, ["demo", str(tmp_path), "--json"], catch_exceptions=False)
    demo = json.loads(result.stdout)
    assert (result.exit_code, demo["as_planned"]) == (0, True)
    assert [day["passed"] for day in demo["days"]] == [True, True, False]
    (different,) = [each for each in demo["days"][2]["comparisons"] if not each["equal"]]
    assert [(c["name"], c["causes"]) for c in different["columns"]] == [
        ("loyalty_credit", {"rounding": 1})
    ]
    steps = [(step["kind"], step["status"]) for step in demo["days"][1]["steps"]]
    assert (steps.count(("landing", "balanced")), steps.count(("load", "balanced"))) == (3, 2)
    assert "is planted" in Path(demo["report"]).read_text()


def test_googles_analyzer_accepts_the_demos_sql(lz, tmp_path, monkeypatch):
    pytest.importorskip("zetasql", reason="needs the check extra")
    monkeypatch.chdir(EXAMPLE)
    options = "--check", "--json", "--var", "BUSINESS_DATE=2025-03-03"
    converted = lz("convert", "ddl", "jobs", "--out", tmp_path, *options)
    files = converted.json["files"]
    assert len(files) == 9
    assert [f for file in files for f in file["findings"] if f["severity"] != "note"] == []


def test_the_expected_tables_are_what_their_script_works_out(tmp_path):
    runpy.run_path(EXAMPLE / "expected" / "work_out.py")["write_exports"](tmp_path)
    worked_out = {path.relative_to(tmp_path): path.read_bytes() for path in tmp_path.glob("*/*")}
    assert len(worked_out) == 12
    assert worked_out == {name: (EXAMPLE / "expected" / name).read_bytes() for name in worked_out}


def test_a_folder_that_holds_anything_is_left_alone(lz, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    outcome = lz("demo", tmp_path)
    assert (outcome.code, [path.name for path in tmp_path.iterdir()]) == (2, ["notes.txt"])
