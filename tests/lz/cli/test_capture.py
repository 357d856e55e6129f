import gzip
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from balance_control.events import ProcessKind, Status

DAY = "2025-01-31"


def put(name, content):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    os.utime(path, (0, 0))


@pytest.fixture
def capture(lz):
    def call(*options):
        outcome = lz("capture", "--json", *(options or ("--date", DAY)))
        feeds = outcome.json["feeds"]
        call.messages = {each["feed"]: each["message"] for each in feeds}
        return outcome.code, [each["status"] for each in feeds]

    return call


def rows(lz, sql):
    return lz("query", sql, "--json").json["rows"]


def test_one_failing_feed_does_not_stop_the_others(lz, capture, workspace):
    put(
        "lz.yaml",
        """feeds:
          no_schema: {file: a.csv, schema: gone.sql}
          cut: {file: a.csv, owner: Tills, totals: {trailer: "T,{rows}"}}
          short: {file: b.csv, totals: {trailer: "T,{rows}"}}
          late: {file: "late_{date}.csv"}
          versions: {file: "?.csv"}
          empty: {file: e.jsonl}
          spare: {file: spare.csv, optional: true}
          monday: {file: a.csv, schedule: weekly}
          good: {file: a.csv}""",
    )
    put("a.csv", "n,m\n1,2\n")
    put("b.csv", "n,m\n1,2\nT,2\n")
    put("e.jsonl", "")
    failing = ["failed", "failed", "out_of_balance", "waiting", "failed", "failed"]
    assert capture() == (2, [*failing, "nothing_new", "not_due", "balanced"])
    assert "2 files match" in capture.messages["versions"]
    assert "the file is empty" in capture.messages["empty"]
    recorded = workspace.ledger.processes(ProcessKind.LANDING)
    failed = [each.name for each in recorded if each.status is Status.FAILED]
    assert failed == ["no_schema", "cut", "late", "versions", "empty"]
    shown = lz("capture", "--date", DAY, "--feed", "cut", "--feed", "GOOD")
    assert shown.code == 1
    assert "is the file cut off?" in shown.stdout
    assert "owner: Tills" in shown.stdout
    assert "from a.csv (landed earlier)" in shown.stdout


def test_parts_land_as_one_snapshot_once_all_are_there(lz, capture):
    put("orders.sql", "CREATE TABLE o (placed DATE, amount DECIMAL(9,2))")
    put(
        "lz.yaml",
        """feeds:
          orders:
            file: in/orders_{date:%Y%m%d}_*
            schema: orders.sql
            decimal_mark: ","
            group_mark: .
            date_format: DD/MM/YYYY
            totals:
              header: H;{date}
              trailer: T;{sum(amount)}
              file: orders_{date:%Y%m%d}_all.ctl
              lines: "{file};{rows}"
        """,
    )
    part = "H;2025-01-31\nplaced;amount\n01/02/2025;{0}\nT;{0}\n".format
    put("in/orders_20250131_1.csv", part("1.234,50"))
    assert capture() == (1, ["waiting"])
    put("in/orders_20250131_all.ctl", "orders_20250131_1.csv;1\norders_20250131_2.csv.gz;1")
    assert capture() == (1, ["waiting"])
    put("in/orders_20250131_2.csv.gz", gzip.compress(part("0,25").encode()))
    assert capture() == (0, ["balanced"])
    total = "SELECT MAX(placed), SUM(amount), COUNT(DISTINCT lz_snapshot) FROM landing.orders"
    assert rows(lz, total) == [["2025-02-01", "1234.75", "1"]]
    for path in Path("in").iterdir():
        path.unlink()
    assert capture() == (0, ["balanced"])


def test_each_files_rows_land_once(lz, capture):
    put("lz.yaml", "feeds: {sales: {file: 'in/{date}_*.csv', kind: additive}}")
    put(f"in/{DAY}_1.csv", "n\n1\n")
    put(f"in/{DAY}_2.csv.part", "n\n")
    assert capture() == (1, ["waiting"])
    Path(f"in/{DAY}_2.csv.part").unlink()
    put(f"in/{DAY}_1.csv", "n\n1\n10\n")
    put(f"in/{DAY}_2.csv", "n\n2\n")
    assert capture() == (1, ["failed"])
    assert "has changed since it landed" in capture.messages["sales"]
    assert capture("--date", DAY, "--feed", "sales", "--supersede") == (0, ["balanced"])
    put(f"in/{DAY}_3.csv", "n\n3\n")
    assert capture() == (0, ["balanced"])
    assert rows(lz, "SELECT n FROM landing.sales ORDER BY n") == [["1"], ["10"], ["2"], ["3"]]


def test_a_late_part_and_a_stale_file_do_not_double_rows(capture):
    put(
        "lz.yaml",
        """feeds:
          marked: {file: "{date}/*.csv", marker: _SUCCESS, kind: additive}
          fixed: {file: sales.csv, kind: additive}""",
    )
    for name in (f"{DAY}/1.csv", f"{DAY}/_SUCCESS", "sales.csv"):
        put(name, "n\n1\n")
    assert capture() == (0, ["balanced", "balanced"])
    put(f"{DAY}/2.csv", "n\n2\n")
    assert capture() == (1, ["failed", "balanced"])
    assert capture("--date", "2025-02-01", "--feed", "fixed") == (1, ["waiting"])
    assert f"the bytes that landed for {DAY}" in capture.messages["fixed"]


def test_a_backfill_keeps_changes_in_order_and_dates_true(lz, capture):
    put("lz.yaml", "feed_tables: [feeds.csv]")
    put("feeds.csv", "feed,file,kind,schedule\nd,{date}.csv,delta,weekdays\nnow,now.csv,,\n")
    put("now.csv", "n\n0\n")
    put("2025-02-03.csv", "n\n3\n")
    days = "--from", DAY, "--to", "2025-02-03"
    assert capture(*days) == (1, ["waiting", *["not_due"] * 5, "waiting", "not_due"])
    put(f"{DAY}.csv", "n\n31\n")
    assert capture(*days, "--feed", "d") == (0, ["balanced", "not_due", "not_due", "balanced"])
    landed = rows(lz, "SELECT lz_business_date, n FROM landing.d ORDER BY 1")
    assert landed == [[DAY, "31"], ["2025-02-03", "3"]]
    assert capture(*days, "--feed", "now") == (2, ["failed"] * 4)


def test_a_row_of_a_control_table_is_enough_to_pull_a_table(lz, capture):
    pytest.importorskip("sqlalchemy", reason="needs the sql extra")
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript("CREATE TABLE items (id INTEGER); INSERT INTO items VALUES (7)")
    put("feeds.csv", "feed\nmissing\nitems\n")
    put(
        "lz.yaml",
        """
        connections: {shop: {url: "sqlite:///shop.db"}}
        feed_tables: [{file: feeds.csv, defaults: {database: {connection: shop, table: "{feed}"}}}]
        """,
    )
    assert capture()[1] == ["failed", "balanced"]
    assert rows(lz, "SELECT id FROM landing.items") == [["7"]]


def test_lz_land_goes_by_the_suffix_and_takes_parts_with_their_totals(lz):
    pq.write_table(pa.table({"N": [1, 2]}), "1.parquet")
    pq.write_table(pa.table({"n": [3]}), "2.parquet")
    put("all.ctl", "rows: 3\nsum: 6\n")
    totals = "--control-line", "rows: {rows}", "--control-line", "sum: {sum(n)}"
    parts = "1.parquet", "2.parquet", "--control-file", "all.ctl", *totals
    assert lz("land", *parts, "--feed", "p", "--date", DAY, "--json").json["sums"] == {"n": "6"}
    put("a.xml.gz", gzip.compress(b"<a/>"))
    put("a.jsonl", '{"a": 1.10}\nEND 1')
    assert lz("land", "a.xml.gz", "--feed", "x", "--date", DAY).code == 0
    ended = "--trailer-record", "END {rows}"
    assert lz("land", "a.jsonl", *ended, "--feed", "j", "--date", DAY).code == 0
    both = "SELECT file_name, CAST(content AS STRING), record FROM landing.x, landing.j"
    assert rows(lz, both) == [["a.xml.gz", "<a/>", '{"a": 1.10}']]
    assert lz("verify").code == 0


def test_a_delta_waits_for_an_earlier_date_that_has_not_landed(capture):
    project = 'feeds: {d: {file: "d_{date}.csv", kind: delta, schedule: weekdays, skip_dates: []}}'
    put("lz.yaml", project)
    for day, text in (("03", "1,2"), ("06", "3"), ("08", "5,6")):
        put(f"d_2025-01-{day}.csv", f"a,b\n{text}\n")
    assert capture("--date", "2025-01-03") == (0, ["balanced"])
    assert capture("--date", "2025-01-06") == (1, ["out_of_balance"])
    assert capture("--date", "2025-01-08") == (1, ["waiting"])
    assert "2025-01-06 has not" in capture.messages["d"]
    put("lz.yaml", project.replace("[]", "[2025-01-06]"))
    assert capture("--date", "2025-01-08") == (1, ["waiting"])
    assert "2025-01-07 has not" in capture.messages["d"]
    put("lz.yaml", project.replace("[]", "[2025-01-06, 2025-01-07]"))
    assert capture("--date", "2025-01-08") == (0, ["balanced"])


def test_a_purged_date_with_rejects_stays_landed(lz, capture):
    put("lz.yaml", 'feeds: {d: {file: "d_{date}.csv", kind: additive, max_rejects: 1}}')
    put(f"d_{DAY}.csv", "a,b\n1,2\n3\n")
    assert capture() == (0, ["balanced"])
    assert lz("retain", "--apply", "--date", "2025-06-01").code == 0
    assert capture() == (0, ["balanced"])


def test_marking_a_column_sensitive_does_not_land_a_file_again(lz, capture, monkeypatch):
    put("lz.yaml", "feeds: {d: {file: d.csv, kind: additive}}")
    put("d.csv", "a,b\n1,2\n")
    capture()
    lz("keys", "create", "keyset.json")
    monkeypatch.setenv("LZ_KEYSET", "keyset.json")
    put("lz.yaml", "feeds: {d: {file: d.csv, kind: additive, sensitive: {a: tokenise}}}")
    assert capture() == (0, ["balanced"])
    assert capture("--date", "2025-02-01") == (1, ["waiting"])
