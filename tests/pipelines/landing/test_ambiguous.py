"""What only the rest of a file, or of its feed, shows to be in doubt."""

import datetime as dt
import json

import pytest

from landing_zone.request import LandingRequest
from lz_core.schema import Column, Schema
from lz_core.types import ColumnType, TypeKind
from pipelines.capture.frames import land_frame


@pytest.mark.parametrize(
    ("text", "kind", "rejected"),
    [
        ("a;b\n1;1.500\n", "FLOAT", 1),
        ("a|b\n1|1.234\n2|2,5\n", "NUMBER", 2),
        ("a,b\n1.000.000,7\n2,-12.345\n", "DECIMAL(12,4)", 2),
    ],
)
def test_a_point_may_group_where_a_comma_may_be_decimal(land_text, query, text, kind, rejected):
    columns = f"a INTEGER, b {kind}"
    assert land_text(text, columns=columns).json["rejected"] == rejected
    assert land_text(text, "--group-mark", ".", columns=columns).code == 0
    assert query("SELECT MAX(ABS(b)) > 1000 FROM landing.f") == [(True,)]


def test_three_decimals_alone_are_no_doubt(land_text, query):
    assert land_text("a,b\n1,1.500\n", columns="a INTEGER, b FLOAT").code == 0
    assert query("SELECT b FROM landing.f") == [(1.5,)]


@pytest.mark.parametrize("first", [("name,town\nCy,Hull\n",), ("Cy,Hull\n", "--no-header")])
def test_words_that_name_none_of_the_feeds_columns_are_no_header(land_text, first):
    land_text(*first, date="2025-01-30")
    assert "none of the feed's column names" in land_text("Ann,Leeds\nBob,York\n").stderr
    assert land_text("who,place\nBob,York\n", "--header").code == 0


def test_a_dataframes_text_is_read_as_strictly_as_a_files(workspace):
    frame = pytest.importorskip("pandas").DataFrame({"v": ["1.500", "2.25"]})
    schema = Schema((Column("v", ColumnType(TypeKind.DECIMAL, precision=9, scale=2)),))
    landed = land_frame(workspace, frame, LandingRequest("f", dt.date(2025, 1, 31)), schema=schema)
    assert landed.rejected == 1


def test_a_repeat_of_a_version_1_snapshot_is_noted_only_for_other_options(land_text, workspace):
    land_text("a,b\n1,2\n")
    (path,) = workspace.snapshots_folder.rglob("manifest-*")
    stored = json.loads(path.read_text()) | {"format_version": 1}
    layout = stored["sources"][0]["layout"]
    del layout["format"]["skip_blank_lines"]
    layout["format"]["skip_empty_rows"] = True
    layout["spelling"] |= {"decimal_mark": ".", "century_break": 0}
    path.write_text(json.dumps(stored))
    assert "other options" not in str(land_text("a,b\n1,2\n"))
    assert "other options" in str(land_text("a,b\n1,2\n", "--null-text", "?"))
