"""A load that reads a declared feed's file."""

import os
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from lz_core.names import TableName
from lz_warehouse.embedded.storage.connection import Connection

LOAD = """LOGON prod/etl,x;
SET RECORD VARTEXT ",";
DEFINE id (VARCHAR(10)), mail (VARCHAR(30)) FILE = pay_20250131.csv;
BEGIN LOADING stg.pay ERRORFILES stg.pay_e1, stg.pay_e2;
INSERT INTO stg.pay VALUES (:id, CHARACTER_LENGTH(:mail));
END LOADING;
"""


@pytest.fixture
def load(lz):
    def call(keys=""):
        Path("lz.yaml").write_text(
            "feeds:\n  pay: {file: 'pay_{date:%Y%m%d}.csv', header: false, schema: pay.sql, "
            f"quiet_seconds: 0, totals: {{file: pay.ctl, lines: 'rows={{rows}}'}}{keys}}}"
        )
        return lz("run", "pay.fl")

    Path("pay.fl").write_text(LOAD)
    Path("pay.sql").write_text("CREATE TABLE pay (id INTEGER, email VARCHAR(30))")
    Path("ddl.sql").write_text("CREATE MULTISET TABLE stg.pay (id INTEGER, n INTEGER);")
    Path("pay_20250131.csv").write_text("1,ann@secret.example\n2,bo@secret.example\n")
    assert lz("run", "ddl.sql").code == 0
    return call


def test_it_must_balance_whether_or_not_it_was_captured(load, lz, query):
    assert "pay.ctl has not arrived" in load().stderr
    Path("pay.ctl").write_text("rows=3")
    assert "the control file declared 3" in load().stderr
    assert lz("capture", "--date", "2025-01-31").code == 1
    assert "the control file declared 3" in load().stderr
    assert query("SELECT COUNT(*) FROM stg.pay") == [(0,)]
    Path("pay.ctl").write_text("rows=2")
    assert lz("capture", "--date", "2025-01-31").code == 0
    assert load().code == 0
    for table in ("stg.pay", "landing.pay"):
        assert query(f"SELECT COUNT(*) FROM {table}") == [(2,)]


@pytest.mark.skipif(not hasattr(os, "memfd_create"), reason="needs Linux")
def test_a_sensitive_file_and_its_rejects_are_not_stored_in_clear(
    load, lz, query, workspace, monkeypatch
):
    pytest.importorskip("tink")
    lz("keys", "create", "keys.json")
    monkeypatch.setenv("LZ_KEYSET", "keys.json")
    Path("pay.fl").write_text(LOAD.replace('","', '"," NOSTOP'))
    with Path("pay_20250131.csv").open("a") as file:
        file.write("cy@secret.example\n")
    Path("pay.ctl").write_text("rows=3")
    loaded = load(", sensitive: [email], max_rejects: 1")
    assert query("SELECT id, n FROM stg.pay ORDER BY id") == [(1, 18), (2, 17)]
    files = [path for path in workspace.folder.rglob("*") if path.is_file()]
    stored = [
        pq.read_table(f).to_pylist() if f.suffix == ".parquet" else f.read_bytes() for f in files
    ]
    assert any(path.name.startswith("rejects-") for path in files)
    assert "secret" not in str([stored, loaded.stderr])


@pytest.mark.parametrize(
    ("table", "is_loaded"),
    [
        ("feed,file,kind\npay,pay_{date:%Y%m%d}.csv,ful", False),
        ("feed,file\npay,pay_*.csv\npay,other.csv", False),
        ("feed,file,sensitiv\npay,pay_*.csv,email", False),
        ("feed,file,kind\nother,other.csv,ful", True),
    ],
)
def test_a_file_whose_contract_may_be_unreadable_is_not_loaded(load, lz, query, table, is_loaded):
    Path("feeds.csv").write_text(table)
    Path("lz.yaml").write_text("feed_tables: [feeds.csv]")
    assert ("contract cannot be read" in lz("run", "pay.fl").stderr) != is_loaded
    assert query("SELECT COUNT(*) FROM stg.pay") == [(2 * is_loaded,)]


@pytest.fixture
def load_sensitive(load, lz, monkeypatch):
    pytest.importorskip("tink")
    if not hasattr(os, "memfd_create"):
        pytest.skip("needs Linux")
    lz("keys", "create", "keys.json")
    monkeypatch.setenv("LZ_KEYSET", "keys.json")
    Path("pay.ctl").write_text("rows=2")
    return lambda: load(", sensitive: [email]")


def test_a_sensitive_load_cannot_spill(load_sensitive, workspace, monkeypatch):
    limits, close = [], Connection.close

    def closing(connection):
        limits.append(connection.read("SELECT current_setting('max_temp_directory_size')")[0][0])
        close(connection)

    monkeypatch.setattr(Connection, "close", closing)
    workspace.warehouse.run("SELECT 1")
    assert load_sensitive().code == 0
    workspace.warehouse.run("SELECT 1")
    assert "0 bytes" in limits
    assert limits[-1] == limits[0] != "0 bytes"


def test_a_sensitive_record_is_not_written_to_an_error_table(load_sensitive, query, workspace):
    Path("pay.fl").write_text(LOAD.replace("CHARACTER_LENGTH(:mail)", ":mail"))
    assert "first at pay_20250131.csv, record 1" in load_sensitive().stderr
    assert query("SELECT COUNT(*) FROM stg.pay") == [(0,)]
    assert workspace.warehouse.describe(TableName("stg", "pay_e1")) is None


def test_an_empty_control_table_does_not_block_the_load_that_fills_it(load, lz, query):
    Path("ddl.sql").write_text("CREATE TABLE stg.feeds (feed VARCHAR(9), file VARCHAR(30));")
    assert lz("run", "ddl.sql").code == 0
    Path("lz.yaml").write_text("feed_tables: [{table: stg.feeds}]")
    Path("pay_20250131.csv").write_text("a,a.csv\n")
    script = LOAD.replace("stg.pay", "stg.feeds").replace("CHARACTER_LENGTH(:mail)", ":mail")
    Path("pay.fl").write_text(script)
    loaded = lz("run", "pay.fl")
    assert query("SELECT * FROM stg.feeds") == [("a", "a.csv")], loaded.stderr
