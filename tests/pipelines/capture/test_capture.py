"""Database feeds and DataFrames, from the project file or the API to the landing tables."""

import datetime as dt
import json
from decimal import Decimal

import pandas as pd
import pytest

from landing_zone.parts import read_rows
from landing_zone.request import Controls, LandingRequest
from lz_core.errors import DataError
from lz_core.schema import Column, Schema
from lz_core.types import ColumnType, TypeKind
from pipelines.capture.frames import land_frame


def test_feeds_land_verify_and_repeat(lz, tmp_path, teradata, sqlite):
    teradata.execute(
        "CREATE TABLE @t (id INTEGER NOT NULL, code CHAR(2), valid PERIOD(DATE), "
        "shift PERIOD(TIME(0)), wait INTERVAL DAY) UNIQUE PRIMARY INDEX (id)"
    )
    teradata.insert(
        "t",
        "1, 'a', PERIOD(DATE '2025-01-01', DATE '2025-02-01'), "
        "PERIOD(TIME '01:00:00', TIME '02:00:00'), INTERVAL '3' DAY",
    )
    sqlite.execute('CREATE TABLE sales (day DATE, "amt$" TEXT)')
    sqlite.insert("sales", "'2025-01-30', '1.10'", "'2025-01-31', '2.20'")
    (tmp_path / "sales.sql").write_text("CREATE TABLE sales (amt$ DECIMAL(5,2));")
    project = {
        "connections": {"edw": teradata.settings, "shop": {"url": "sqlite:///source.db"}},
        "feeds": {
            "t": {
                "database": {"connection": "edw", "table": "t", "watermark": "id", "deletes": True}
            },
            "sales": {
                "schema": "sales.sql",
                "database": {
                    "connection": "shop",
                    "query": "SELECT * FROM sales WHERE day = '{date}'",
                },
            },
        },
    }
    (tmp_path / "lz.yaml").write_text(json.dumps(project))
    first = lz("capture", "--date", "2025-01-31")
    assert first.code == 0, first.stdout
    sqlite.execute("DELETE FROM sales")
    assert lz("capture", "--date", "2025-01-31").code == 0
    found = lz(
        "query",
        "SELECT code, RANGE_END(valid), shift, amt_ "
        "FROM landing.t JOIN landing.t__keys USING (id), landing.sales",
        "--json",
    )
    assert found.json["rows"] == [["a", "2025-02-01", "[01:00:00, 02:00:00)", "2.2"]]
    assert lz("verify").code == 0
    stored = b"".join(path.read_bytes() for path in (tmp_path / ".lz").rglob("*") if path.is_file())
    assert b"s3cret" not in stored


@pytest.fixture
def land(workspace, feed):
    def call(frame, schema=None, **more):
        request = LandingRequest("frame", dt.date(2025, 1, 31), **more)
        landed = land_frame(workspace, frame, request, schema)
        batches = read_rows(landed.store, landed.manifest)
        return landed, [row for batch in batches for row in batch.to_pylist()]

    return call


def test_a_frame_keeps_its_values_and_its_named_index(land):
    frame = pd.DataFrame(
        {
            "Unit Price": [Decimal("1.10"), None],
            "count": pd.array([2**63 - 1, None], "Int64"),
            "ratio": [0.5, float("nan")],
            "at": pd.to_datetime(["2025-01-31 10:00+01:00", None]),
            "kind": pd.Categorical(["a", None]),
            "mixed": [1, "x"],
            "month": pd.period_range("2025-01", periods=2, freq="M"),
        },
        index=pd.Index([7, 8], name="id"),
    )
    landed, rows = land(frame)
    at = dt.datetime(2025, 1, 31, 9, tzinfo=dt.UTC)
    assert landed.manifest.schema.names[:2] == ["id", "unit_price"]
    assert [tuple(row.values()) for row in rows] == [
        (7, Decimal("1.10"), 2**63 - 1, 0.5, at, "a", "1", "2025-01"),
        (8, None, None, None, None, None, "x", "2025-02"),
    ]
    assert land(frame[::-1])[0].repeated


def test_a_frame_is_not_rounded_into_its_schema(land):
    schema = Schema((Column("amount", ColumnType(TypeKind.DECIMAL, precision=5, scale=2)),))
    at = pd.to_datetime(
        ["2025-01-31 00:00:00.0", "2025-01-31 00:00:00.0", "2025-01-31 00:00:00.000000001"]
    )
    frame = pd.DataFrame({"amount": [1.1, 1.239, 2], "at": at})
    landed, rows = land(frame, schema, controls=Controls(2))
    assert (landed.balanced, [row["amount"] for row in rows]) == (True, [Decimal("1.10")])
    assert [(each.record, each.column) for each in landed.rejects] == [(2, "amount"), (3, "at")]
    with pytest.raises(DataError, match="the DataFrame lacks 'amount'"):
        land(frame[["at"]], schema)
