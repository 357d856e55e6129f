"""A project and workspace with version 1 of every format, as make_workspace.sh stored them."""

import gzip
import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def rows(lz, monkeypatch, files_kept_open):
    with tarfile.open(Path(__file__).with_name("formats_1.tar.xz")) as archive:
        archive.extractall(filter="data")
    monkeypatch.setenv("LZ_KEYSET", "keys.json")
    return lambda sql: lz("query", sql, "--json").json["rows"]


def test_it_opens_whole(lz, rows):
    assert lz("verify").code == 0
    assert [run["command"] for run in lz("status", "--json").json["runs"]][-1] == "migrate"
    assert lz("runbook", "status").code == 0
    assert rows("SELECT SUM(amount) FROM landing.sales") == [["4"]]
    assert rows("SELECT COUNT(*) FROM dw.people") == [["2"]]
    Path("read.btq").write_text(
        "SELECT SUM(n) FROM dw.rate$ WHERE code = 'EUR';\nSEL half FROM dw.rates;"
    )
    results = lz("run", "read.btq", "--json").json["results"]
    assert [each["rows"] for each in results] == [[["14"]], [["3"], ["3"]]]
    assert lz("exec", "converted/bonus.sql").code == 0
    assert rows("SELECT SUM(total) FROM dw.takings") == [["6"]]


def test_its_last_date_stands_and_the_next_follows(lz, rows):
    sales = Path("sales_2025-01-02.csv")
    Path(f"{sales}.gz").write_bytes(gzip.compress(sales.read_bytes()))
    sales.unlink()
    again = lz("migrate", "--date", "2025-01-02")
    assert (again.code, "Running" in again.stderr) == (0, False), again.stdout
    assert "no copy is kept" in lz("migrate", "--date", "2025-01-02", "--rerun").stderr

    following = lz("migrate", "--date", "2025-01-03")
    assert following.code == 0, following.stdout
    counts = (f"(SELECT COUNT(*) FROM {t})" for t in ("landing.orders", "dw.people", "dw.rates"))
    assert rows(f"SELECT {', '.join(counts)}") == [["2", "3", "3"]]
    assert (lz("verify").code, lz("cutover", "--date", "2025-01-03").code) == (0, 0)
