"""Rejects are shown, exported and recycled, and a snapshot is replayed."""

import datetime as dt
from decimal import Decimal

import pytest

from landing_zone.corrections import CorrectionsFile
from lz_core.errors import LzError
from pipelines.lifecycle import recycle

COLUMNS = "id INTEGER NOT NULL, note VARCHAR(9), amount DECIMAL(7,2), day DATE"
TEXT = (
    "id;note;amount;day\n"
    "1;ok;1,50;31/01/2025\n"
    "2;=SUM(A1);-1.200,559;01/02/2025\n"
    '3;"";x;\n'
    "4;too;many;fields;here\n"
)
SPELLING = ("--decimal-mark", ",", "--group-mark", ".", "--date-format", "DD/MM/YYYY")


@pytest.fixture
def exported(land_text, lz, tmp_path):
    parent = land_text(TEXT, *SPELLING, "--max-rejects", 3, columns=COLUMNS).json["snapshot"]
    assert lz("rejects", "export", "f", "--out", "fix.csv").code == 0
    return parent, tmp_path / "fix.csv"


def correct(path, old, new):
    path.write_text(path.read_text().replace(old, new, 1))


def test_corrected_rejects_land_once_each(exported, lz, query, tmp_path):
    parent, path = exported
    assert (
        "in.csv, line 4, column amount: 'x' is not a number\n    3;" in lz("rejects", "show").stdout
    )
    assert '"\'=SUM(A1)","-1.200,559"' in path.read_text()
    assert lz("rejects", "export", "f", "--out", "fix.csv").code == 2

    correct(path, ",559", ",55")
    assert lz("rejects", "recycle", path).code == 1
    first = lz("rejects", "recycle", path, "--max-rejects", 1, "--json")
    assert (first.json["rows"], first.json["recycles"]) == (1, parent)
    assert "passed over as empty: 1" in first.stderr
    assert lz("rejects", "recycle", path, "--max-rejects", 1, "--json").json["repeated"]

    correct(path, '"x"', '"7.000"')
    marks = ("--decimal-mark", ".", "--group-mark", "")
    assert lz("rejects", "recycle", path, *marks, "--json").json["rows"] == 1
    assert query("SELECT lz_record, note, amount, day FROM landing.f ORDER BY id") == [
        (1, "ok", Decimal("1.5"), dt.date(2025, 1, 31)),
        (2, "=SUM(A1)", Decimal("-1200.55"), dt.date(2025, 2, 1)),
        (3, "", 7, None),
    ]
    (shown,) = lz("rejects", "show", "f", "--json").json["snapshots"]
    assert (shown["recycled"], [r["raw"] for r in shown["rejects"]]) == (2, [TEXT.split()[-1]])
    correct(path, f'"{parent}","4"', f'"{parent}","1"')
    assert "lz_record '1' is not a reject" in lz("rejects", "recycle", path).stderr

    (tmp_path / "wide.sql").write_text(f"CREATE TABLE t ({COLUMNS.replace('7,2', '9,3')})")
    replayed = lz("replay", parent, "--schema", "wide.sql", "--json").json
    assert (len(replayed["supersedes"]), replayed["drift"][0]["kind"]) == (3, "widened")
    assert query("SELECT SUM(amount) FROM landing.f") == [(Decimal("-1199.059"),)]
    assert "is superseded" in lz("rejects", "recycle", path).stderr
    assert lz("verify").code == 0


def test_two_people_cannot_correct_the_same_record(
    exported, workspace, tmp_path, monkeypatch, query
):
    _, path = exported
    other = tmp_path / "other.csv"
    other.write_text(path.read_text().replace(",559", ",56", 1))
    correct(path, ",559", ",55")
    land = recycle.land_extract

    def overtaken(*arguments):
        monkeypatch.undo()
        recycle.recycle(workspace, CorrectionsFile(other), 1)
        return land(*arguments)

    monkeypatch.setattr(recycle, "land_extract", overtaken)
    with pytest.raises(LzError, match="changed meanwhile"):
        recycle.recycle(workspace, CorrectionsFile(path), 1)
    assert query("SELECT COUNT(*) FROM landing.f WHERE id = 2") == [(1,)]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("  1 1,239\n", ["text", "--widths", "3,6", "--decimal-mark", ","]),
        ('{"id": 1, "Amount": 1.239}\n', ["jsonl", "--decimal-mark", ","]),
    ],
)
def test_other_formats_are_corrected_in_the_same_way(land_text, lz, query, tmp_path, text, options):
    columns = "id INTEGER, amount DECIMAL(5,2)"
    land_text(text, "--format", *options, "--max-rejects", 1, columns=columns)
    lz("rejects", "export", "f", "--out", "fix.csv")
    correct(tmp_path / "fix.csv", '239"', '24"')
    assert lz("rejects", "recycle", "fix.csv").code == 0
    assert query("SELECT id, amount FROM landing.f") == [(1, Decimal("1.24"))]


def test_a_replay_replaces_only_its_own_snapshot(land_text, lz, query, workspace):
    land_text("id\n1\n", "--kind", "delta", columns="id INTEGER")
    failed = land_text("id\n2\n?\n", "--kind", "delta", columns="id INTEGER").json["snapshot"]
    assert "(out of balance): 1 open" in lz("rejects", "show").stdout
    second = lz("replay", failed, "--max-rejects", 1, "--json").json["snapshot"]
    assert lz("replay", second, "--json").json["repeated"]
    assert lz("replay", second, "--null-text", "?", "--json").json["supersedes"] == [second]
    assert query("SELECT id FROM landing.f ORDER BY id") == [(None,), (1,), (2,)]
    assert "these bytes are now in" in lz("replay", second).stderr
    assert lz("rejects", "show").stdout == "There are no open rejects.\n"
    next(workspace.snapshots_folder.glob(f"*/*/{failed[-21:]}/raw.csv")).write_text("id\n3\n?\n")
    assert "raw.csv is altered" in lz("replay", failed).stderr


def test_no_file_lands_twice_by_a_replay_or_in_other_company(land_text, lz, query, tmp_path):
    failed = land_text("id\n1\n?\n", "--kind", "additive", columns="id INTEGER").json["snapshot"]
    land_text("id\n1\n2\n", "--kind", "additive", columns="id INTEGER")
    assert "would land twice" in lz("replay", failed, "--max-rejects", 1).stderr
    for name, text in (("a.csv", "id\n1\n2\n"), ("b.csv", "id\n3\n"), ("none.csv", "id\n")):
        (tmp_path / name).write_text(text)
    land = ("land", "--feed", "f", "--date", "2025-01-31", "--kind", "additive")
    assert "would land twice" in lz(*land, "b.csv", "a.csv").stderr
    assert lz(*land, "none.csv").code == lz(*land, "none.csv", "b.csv").code == 0
    assert query("SELECT COUNT(*) FROM landing.f") == [(3,)]
