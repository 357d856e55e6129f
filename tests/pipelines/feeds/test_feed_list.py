import datetime as dt
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from landing_zone.request import FeedKind
from lz_core.errors import LzError
from pipelines.feeds.feed_list import list_feeds
from pipelines.project.feeds import Feed
from pipelines.project.file import read_project

TABLE = """
feed_tables:
  - file: feeds.csv
    columns: {Frequency: schedule}
    ignore: [ticket]
    defaults:
      file: in/{system}/{feed}_{date}.csv
      retention: {days: 30, archive: false}
"""


@pytest.fixture
def listed(tmp_path, workspace):
    def read(project, rows=""):
        (tmp_path / "lz.yaml").write_text(project)
        (tmp_path / "feeds.csv").write_text(rows, newline="")
        return list_feeds(workspace, read_project(tmp_path / "lz.yaml"))

    return read


@pytest.mark.parametrize(
    ("keys", "days"),
    [
        ({"schedule": "weekly"}, [5, 12, 19, 26]),
        ({"schedule": "Sat-Mon", "last_date": "2024-02-10"}, [3, 4, 5, 10]),
        ({"schedule": "15, 31"}, [15, 29]),
        ({"schedule": ["monthly", "Month End"]}, [1, 29]),
        (
            {"schedule": "weekdays", "first_date": "2024-02-23", "skip_dates": "2024-02-27"},
            [23, 26, 28, 29],
        ),
        ({"schedule": "quarterly, manual"}, []),
        ({"enabled": "no"}, []),
    ],
)
def test_when_a_feed_is_due(keys, days):
    feed = Feed.model_validate({"file": "a.csv", **keys})
    assert [day for day in range(1, 30) if feed.is_due(dt.date(2024, 2, day))] == days


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("owner: me", "give one source"),
        ("file: a.csv, schedule: often", "schedule: expected daily"),
        ("file: a*.csv, kind: additive", "would land again each day"),
        ("file: a.parquet, delimiter: tab", "does not apply"),
        ("file: a.csv, totals: {trailer: 'T{count}'}", "totals.trailer: .*unknown field"),
        ("file: a.csv, totals: {file: a.ctl}", "go together"),
        ("file: a.csv, marekr: x", "did you mean marker"),
        ("database: {connection: c, table: t}, marker: x", "marker applies only"),
    ],
)
def test_a_mistaken_contract_is_refused_with_its_line(listed, keys, cause):
    with pytest.raises(LzError, match=f"line 2: feeds.a.*{cause}"):
        listed(f"feeds:\n  a: {{{keys}}}")


def test_a_control_csv_as_a_spreadsheet_saves_it(listed, tmp_path):
    rows = (
        "\ufeffOur feeds;;;;;;;\r\n\r\n"
        "FEED;System;Kind;Key;Frequency;Retention Days;Ticket;Notes\r\n"
        'Orders;erp;Delta;id, line;Mon,Thu;400;7;"two\r\nlines"\r\n;;;;;;;\r\n'
        "stores;pos;;;;;;\r\nstock;pos;fool;;;;;\r\nprices;;;;;;;\r\n"
    )
    found = listed(TABLE, rows)
    orders, stores = found.feeds.values()
    assert orders.file == tmp_path / "in/erp/Orders_{date}.csv"
    assert (orders.kind, orders.key) == (FeedKind.DELTA, ("id", "line"))
    assert orders.schedule == ("mon", "thu")
    assert [feed.retention.days for feed in (orders, stores)] == [400, 30]
    assert not orders.retention.archive
    assert "feeds.csv, line 8: kind: expected 'full'" in found.errors["stock"]
    assert "line 9: {system} stands for a cell" in found.errors["prices"]
    with pytest.raises(LzError, match="line 8"):
        found.find("stock")


def test_a_misspelled_column_is_not_passed_over(listed):
    found = listed(TABLE + "feeds: {own: {file: a.csv}}", "feed,system,sensitiv\na,b,email\n")
    assert list(found.feeds) == ["own"]
    with pytest.raises(LzError, match="did you mean sensitive"):
        found.find("a")


def test_a_feed_that_is_defined_twice_is_not_landed(listed):
    found = listed(TABLE + "feeds: {A: {file: a.csv}}", "feed,system\na,b\n")
    assert not found.feeds
    assert "line 2: the feed a is also defined in the project file" in found.errors["a"]


def test_control_tables_in_the_warehouse_and_in_a_database(listed, workspace, tmp_path):
    pytest.importorskip("sqlalchemy", reason="needs the sql extra")
    workspace.warehouse.run("CREATE TABLE meta.feeds AS SELECT 'a' AS feed, 3 AS max_rejects")
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(
            "CREATE TABLE feeds (name TEXT, database_watermark TEXT);"
            "INSERT INTO feeds VALUES ('b', 'changed'), ('c', NULL)"
        )
    found = listed(f"""
        connections: {{shop: {{url: "sqlite:///{tmp_path}/shop.db"}}}}
        feed_tables:
          - {{table: meta.feeds, defaults: {{file: "{{feed}}.csv"}}}}
          - table: feeds
            connection: shop
            columns: {{name: feed}}
            defaults: {{database: {{connection: shop, table: "{{feed}}"}}}}
    """)
    assert not found.errors
    assert found.feeds["a"].max_rejects == 3
    assert [(f.database.table, f.kind) for f in map(found.find, "bc")] == [
        ("b", FeedKind.DELTA),
        ("c", FeedKind.FULL),
    ]


def test_a_control_tables_feed_types_the_scripts_that_read_it(lz):
    Path("lz.yaml").write_text("feed_tables: [{file: feeds.csv}]")
    Path("feeds.csv").write_text("feed,file,schema\norders,o.csv,o.ddl\n")
    Path("o.ddl").write_text("CREATE TABLE o (items INTEGER, boxes INTEGER);")
    Path("a.btq").write_text("SEL items / boxes FROM landing.orders;")
    assert lz("convert", "a.btq", "--out", "out").code == 0
    assert "DIV(items, boxes)" in Path("out/a.sql").read_text()
