"""Files as Teradata's utilities, spreadsheets and other engines really write them."""

import datetime as dt
import math
from decimal import Decimal
from pathlib import Path

import fastavro
import pyarrow as pa
import pytest
from openpyxl import Workbook

from tests.lz.cli.test_no_guessed_reading import land, landed, parquet, saved, schema


@pytest.mark.parametrize(
    "data",
    [
        b"\x06\0fern|1\n",
        b"\0\x06fern|1\r\n",
        b"\n\0fernery|12\n",
        b"\x2c\x01" + b"a" * 298 + b"|1\n",
    ],
    ids=["little", "big", "line feed", "long"],
)
def test_length_bytes_are_rejected(lz, data):
    Path("a.txt").write_bytes(data)
    found = land(lz, "a.txt", "--format", "vartext", *schema("s VARCHAR(400), k INT")).json
    assert found["rows"] == 0
    assert "its length in two bytes" in found["rejects"][-1]["reason"]


@pytest.mark.parametrize("text", ["id  name\n--  ----\n 1  fern\n", "name\n--------\nfern\n"])
def test_the_dashes_of_a_report_are_no_row(lz, text):
    (reject,) = land(lz, saved(text)).json["rejects"]
    assert reject["line"] == 2
    assert "BTEQ report" in reject["reason"]


@pytest.mark.parametrize("mark", ["?", "NULL"])
def test_a_padded_null_mark_is_null(lz, mark):
    path = saved(f"x,b,c\n{mark:6},{mark:>6},{mark}x \n")
    options = *schema("x CHAR(6), b VARCHAR(6), c VARCHAR(6)"), "--null-text", mark
    land(lz, path, *options)
    assert landed(lz, "x, b, c") == [[None, None, f"{mark}x "]]
    assert lz("compare", path, "landing.a", *options, "--json").json["equal"]


@pytest.mark.parametrize(
    ("text", "value"), [("k|s\n1|a \\| b\\c\n", "a | b\\c"), ('k,s\n1,"a \\"b\\""\n', 'a "b"')]
)
def test_escapes(lz, text, value):
    land(lz, saved(text), "--escape", "\\")
    assert landed(lz, "s") == [[value]]
    assert lz("compare", "a.csv", "landing.a", "--escape", "\\", "--json").json["equal"]


@pytest.mark.parametrize(
    ("header", "names"),
    [("Sales %,Sales $", "sales_percent, sales_dollar"), ("C#,C", "c_number, c")],
)
def test_names_that_differ_in_a_sign(lz, header, names):
    land(lz, saved(f"{header}\n1,2\n"))
    assert landed(lz, names) == [["1", "2"]]


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ([["by", "me", None], ["name", "kind", "n"], ["fern", "plant", 3]], "fern"),
        ("by,,me,now\nname,kind,n,m\nfern,plant,3,4\n", "fern"),
        (",name,n\nx,moss,unknown\ny,fern,3\n", "moss"),
    ],
)
def test_notes_above_a_table_are_not_its_header(lz, content, first):
    land(lz, saved(content))
    assert landed(lz, "name")[0] == [first]


def test_excels_leap_day_of_1900_is_rejected(lz):
    book = Workbook()
    book.active.append(["d"])
    for line, days in enumerate([59, 60, 60.5, 61], 2):
        book.active.cell(line, 1, days).number_format = "yyyy-mm-dd"
    book.save("a.xlsx")
    assert [r["line"] for r in land(lz, "a.xlsx", "--max-rejects", "2").json["rejects"]] == [3, 4]
    assert landed(lz, "d") == [["1900-02-28"], ["1900-03-01"]]


@pytest.mark.parametrize("path", ["t.parquet", "t.avro"])
def test_typed_floats_need_not_be_finite(lz, path):
    values = [1.5, math.nan, math.inf, -math.inf]
    parquet(x=values)
    with Path("t.avro").open("wb") as stream:
        record = {"type": "record", "name": "t", "fields": [{"name": "x", "type": "double"}]}
        fastavro.writer(stream, record, [{"x": x} for x in values])
    assert land(lz, path).json["status"] == "balanced"
    assert [str(float(x)) for (x,) in landed(lz, "x")] == list(map(str, values))
    assert lz("compare", path, "landing.a", "--json").json["equal"]
    assert "error" not in lz("verify", "--json").json


@pytest.mark.parametrize(
    "far", [pa.array([4 * 10**17], pa.timestamp("us")), pa.array([4_000_000], pa.date32())]
)
def test_no_format_is_advised_for_a_typed_value(lz, far):
    (reject,) = land(lz, parquet(t=far)).json["rejects"]
    assert reject["reason"].endswith("within the years 1 to 9999")


@pytest.mark.parametrize(
    ("value", "other"), [(["a", None], ["a"]), ({"d": dt.date(2025, 1, 1), "n": 1.5}, {"n": 2.5})]
)
def test_nested_parquet_equals_its_landing(lz, value, other):
    snapshot = land(lz, parquet(k=[1, 2], v=[value, None])).json["snapshot"]
    for side in ("landing.a", f"snapshot:{snapshot}"):
        assert lz("compare", "t.parquet", side, "--key", "k", "--json").json["equal"]
    parquet(k=[1, 2], v=[other, None])
    assert lz("compare", "landing.a", "t.parquet", "--key", "k", "--json").json["rows"]["changed"]


@pytest.mark.parametrize("kind", [pa.decimal128(38, 9), pa.float64()])
def test_a_difference_of_type_shows_two_types(lz, kind):
    right = parquet(n=pa.array([Decimal(1)]).cast(kind))
    found = lz("compare", saved("n\n1\n"), right, *schema("n NUMBER(20)"), "--json").json
    (difference,) = found["schema"]
    assert difference["left"] != difference["right"]


def test_an_option_applies_to_the_side_that_takes_it(lz):
    Path("l.csv").write_bytes(b"s\nni\xf1o\n")
    for other in ([parquet(s=["niño"])], [saved([["s"], ["niño"]]), "--sheet", "Sheet"]):
        assert lz("compare", "l.csv", *other, "--encoding", "latin-1", "--json").json["equal"]


@pytest.mark.parametrize("gap", ["  ", "|"])
def test_a_report_lands_and_equals_its_landing(lz, gap):
    lines = ["  id~name", "----" + " " * len(gap) + "--------", "   1~moss pot", "   ?~?"]
    path = saved("\n".join(lines).replace("~", gap) + "\n")
    land(lz, path, "--format", "report", *schema("name CHAR(8), id INT"))
    assert landed(lz, "id, name") == [["1", "moss pot"], [None, None]]
    assert lz("compare", path, "landing.a", "--format", "report", "--json").json["equal"]
    assert lz("verify", "--json").json.get("error") is None


@pytest.mark.parametrize("line", ["id  name", "", "123 fern", " 1  ferns"])
def test_a_line_that_is_no_row_of_a_report(lz, line):
    path = saved(f"id  name\n--  ----\n{line}\n 2  moss\n")
    assert [each["line"] for each in land(lz, path, "--format", "report").json["rejects"]] == [3]


@pytest.mark.parametrize(
    ("session", "record"),
    [("UTF8", "05:06:07é b   ".encode()), ("UTF16", "05:06:07éb ".encode("utf-16-le"))],
)
def test_the_widths_of_a_session(lz, session, record):
    Path("a.dat").write_bytes(len(record).to_bytes(2, "little") + record + b"\n")
    columns = schema("t TIME(0), u CHAR(1) CHARACTER SET UNICODE, l CHAR(2)")
    land(lz, "a.dat", "--format", "formatted", "--character-set", session, *columns)
    assert landed(lz, "t, u, l") == [["05:06:07", "é", "b"]]


def test_a_repeat_is_known_whichever_row_was_the_header(lz, monkeypatch):
    path = saved("by,,me,now\nname,kind,n,m\nfern,plant,3,4\n")
    with monkeypatch.context() as released:
        released.setattr("landing_zone.formats.header._is_note", lambda *_: False)
        first = land(lz, path).json["snapshot"]
    assert land(lz, path).json["snapshot"] == first


@pytest.mark.parametrize("values", [[math.inf, -math.inf], [1.0, math.nan]])
def test_floats_that_are_not_finite_meet_no_sum(lz, values):
    assert land(lz, parquet(x=values), "--expect-sum", "x=1").json["status"] == "out_of_balance"
