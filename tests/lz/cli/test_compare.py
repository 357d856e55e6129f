import datetime as dt
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

DDL = """CREATE TABLE sales.orders (
  id INTEGER NOT NULL, code CHAR(4), city VARCHAR(20), amount DECIMAL(7,2),
  placed DATE FORMAT 'DD/MM/YYYY')"""
EXPORT = "id|code|city|amount|placed\n1|AB  |Oslo|   .50|05/03/2024\n2|C   ||12.00|06/03/2024\n"


def file(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.fixture
def orders(lz):
    table = {
        "id": [1, 2],
        "code": ["AB", "C"],
        "city": ["Oslo", None],
        "amount": [Decimal("0.50"), Decimal("12.00")],
        "placed": [dt.date(2024, 3, 5), dt.date(2024, 3, 6)],
    }
    pq.write_table(pa.table(table), "orders.parquet")
    file("orders.ddl", DDL)
    return "orders.parquet"


def test_the_json_of_a_difference(lz):
    left = file("a.csv", "id,city\n1,Oslo\n2,Rome\n3,Bern\n4,Kyiv\n")
    right = file("b.csv", "CITY;ID\nOslo ;1\nMilan;2\nBern;3\nRiga;5\n")
    outcome = lz("compare", left, right, "--key", "id", "--json", "--report", "r.html")
    assert (outcome.code, outcome.json["equal"]) == (1, False)
    rows = {"left": 4, "right": 4, "only_left": 1, "only_right": 1, "changed": 2}
    assert outcome.json["rows"] == rows
    (city,) = outcome.json["columns"]
    assert (city["name"], city["changed"]) == ("city", 2)
    assert city["causes"] == {"trailing_blanks": 1, "other": 1}
    assert "Milan" in Path("r.html").read_text()


def test_people_get_the_verdict_first_and_can_see_a_blank(lz):
    left, right = file("a.csv", "id,c\n1,x\n"), file("b.csv", "id,c\n1,x \n")
    printed = lz("compare", left, right, "--key", "id").stdout
    assert printed.startswith("DIFFERENT: 1 row changed\n")
    assert "'x·'" in printed
    tolerant = lz("compare", left, right, "--key", "id", "--tolerance", "c=trailing_blanks")
    assert tolerant.code == 0
    assert tolerant.stdout.startswith("EQUAL: 1 row equal, 1 value within tolerance\n")


def test_a_schema_gives_an_export_its_padding_and_formats(lz, orders):
    export = file("export.txt", EXPORT)
    assert lz("compare", export, orders, "--key", "id", "--schema", "orders.ddl").code == 0
    found = lz("compare", export, orders, "--key", "id", "--json").json
    assert [column["name"] for column in found["columns"]] == ["code", "placed"]
    assert "--date-format" in found["notes"][0]


def test_a_value_too_long_for_its_declared_type_is_a_difference(lz, orders):
    export = file("export.txt", EXPORT.replace(".50", ".504").replace("Oslo", "Oslo" * 9))
    found = lz("compare", export, orders, "--key", "id", "--schema", "orders.ddl", "--json").json
    assert [each["causes"] for each in found["columns"]] == [{"truncation": 1}, {"rounding": 1}]


def test_an_export_without_a_header_takes_the_other_sides_names(lz, orders):
    export = file("export.txt", "1|AB|Oslo|0,5|05.03.2024\n2|C|?|12|06.03.2024\n")
    spelling = ("--decimal-mark", ",", "--null-text", "?", "--date-format", "DD.MM.YYYY")
    assert lz("compare", export, orders, "--format", "vartext", *spelling).code == 0


def test_a_binary_export_against_a_delimited_file(lz):
    record = bytes.fromhex("13 00 10 07000000 6affffff f1ec1200 0000 0200 6869 0a")
    ddl = "CREATE TABLE t (a INTEGER, b DECIMAL(7,2), c DATE, d SMALLINT, e VARCHAR(5))"
    sides = file("t.dat", record), file("t.csv", "a,b,c,d,e\n7,-1.5,2024-03-05,,hi\n")
    layout = ("--format", "formatted", "--indicators", "--format-of", "left")
    assert lz("compare", *sides, "--schema", file("t.ddl", ddl), *layout).code == 0


def test_a_landed_feed_equals_its_file_without_the_audit_columns(lz, orders):
    export = file("export.txt", EXPORT)
    landing = ("--feed", "orders", "--date", "2024-03-06", "--schema", "orders.ddl", "--json")
    snapshot = lz("land", export, *landing).json["snapshot"]
    found = lz(
        "compare", export, "landing.orders", "--where", "lz_business_date=2024-03-06", "--json"
    )
    assert (found.code, found.json["rows"]["right"]) == (0, 2)
    assert "lz_snapshot" in found.json["ignored"]
    assert lz("compare", f"snapshot:{snapshot}", export, "--key", "id").code == 0
    assert lz("compare", orders, "query:SELECT * FROM landing.orders").code == 1


def test_teradatas_spellings_equal_their_landed_values(lz):
    ddl = "CREATE TABLE t (i INTERVAL DAY TO SECOND, p PERIOD(DATE), z TIMESTAMP WITH TIME ZONE)"
    row = "5 03:00:00|('2020-01-01', '2021-01-01')|2024-01-01 10:00:00+02:00"
    export = file("t.txt", f"i|p|z\n{row}\n")
    lz("land", export, "--feed", "t", "--date", "2024-03-06", "--schema", file("t.ddl", ddl))
    assert lz("compare", export, "landing.t").stdout.startswith("EQUAL: 1 row equal")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("missing.csv", "a.csv"), "missing.csv does not exist"),
        (("a.csv", "sales.nothing"), "neither a file nor a table"),
        (("a.csv", "snapshot:nothing"), "no snapshot"),
        (("a.csv", "query:SELECT nothing"), "Unrecognized name"),
        (("a.csv", "ragged.csv"), "ragged.csv, line 4: the record has 3 fields"),
        (("a.csv", "latin.csv"), "latin.csv, line 2"),
        (("a.csv", "fake.parquet"), "fake.parquet cannot be read as Parquet"),
        (("a.csv", "a.csv", "--report", "a.csv"), "is being compared"),
        (("a.csv", "a.csv", "--report", "r.pdf"), "ends in .html"),
        (("a.csv", "a.csv", "--tolerance", "c=much"), "not a tolerance"),
    ],
)
def test_what_cannot_be_compared_exits_2_with_its_cause(lz, arguments, message):
    file("a.csv", "id,c\n1,x\n")
    file("ragged.csv", "id,c\n1,x\n2,y\n3,y,z\n")
    file("latin.csv", b"id,c\n1,Z\xfcrich\n")
    file("fake.parquet", "id,c\n")
    outcome = lz("compare", *arguments, "--json")
    assert outcome.code == 2
    assert message in outcome.json["error"]


@pytest.mark.parametrize("literal", ["'4111222233'", "CAST(4111222233 AS STRING)"])
def test_a_mask_hides_the_literals_of_a_query(lz, literal):
    query = f"query:SELECT card FROM (SELECT 'x' AS card) WHERE card != {literal}"
    outcome = lz("compare", file("a.csv", "card\nx\n"), query, "--mask", "card", "--json")
    assert (outcome.code, "4111222233" in outcome.stdout) == (0, False)
    assert outcome.json["right"].startswith("SELECT card FROM")
