"""`lz profile`."""

import csv
import datetime as dt
import json
import random
from decimal import Decimal
from pathlib import Path

import pytest

from tests.servers.google_cloud.analysis import analyzer_problems

# Each column's texts, the type to suggest, and how to read a text as the value that must land.
AWKWARD = {
    "id": (["1", "-20", "3"], "INTEGER", int),
    "big": (["9223372036854775807", "0", "5"], "BIGINT", int),
    "bigger": (["9223372036854775808", "0", "5"], "DECIMAL(38,0)", Decimal),
    "vast": (["1" * 39, "0", "5"], "VARCHAR(50)", str),
    "zip": (["01234", "90210", "10001"], "VARCHAR(10)", str),
    "phone": (["+4412", "+4413", "12"], "VARCHAR(10)", str),
    "select": (["1.50", "-.125", "1000"], "DECIMAL(18,3)", Decimal),
    "round": (["1.000", "2.000", "3"], "DECIMAL(18,3)", Decimal),
    "rate": (["1.5e+3", "2", "1.55e+3"], "FLOAT", float),
    "gene": (["23E5", "1E5", "2"], "VARCHAR(10)", str),
    "padded": ([" 1", "2", "3 "], "VARCHAR(10)", str),
    "emptied": (["1", "", "2"], "VARCHAR(10)", str),
    "day": (["2024-02-29", "0001-01-01", "9999-12-31"], "DATE", dt.date.fromisoformat),
    "no_day": (["2023-02-29", "2023-02-28", "2023-01-01"], "VARCHAR(10)", str),
    "british": (
        ["13/01/2025", "01/02/2025", "02/12/1999"],
        "DATE FORMAT 'DD/MM/YYYY'",
        lambda text: dt.datetime.strptime(text, "%d/%m/%Y").date(),
    ),
    "either": (["03/01/2025", "01/02/2025", "02/12/1999"], "VARCHAR(10)", str),
    "clock": (["23:59:59.5", "00:00:00", "01:02:03"], "TIME(6)", dt.time.fromisoformat),
    "moment": (
        ["2025-01-01T10:00:00", "2025-01-01 11:00:00", "2025-01-01 09:00:00"],
        "TIMESTAMP(0)",
        dt.datetime.fromisoformat,
    ),
    "instant": (
        ["2025-01-01T10:00:00.123Z", "2025-01-01T11:00:00+05:30", "2025-01-01T09:00:00-08"],
        "TIMESTAMP(6) WITH TIME ZONE",
        dt.datetime.fromisoformat,
    ),
    "nanos": (["10:00:00.123456789", "10:00:00", "11:00:00"], "VARCHAR(20)", str),
    "flag": (["true", "false", "true"], "VARCHAR(10)", str),
    "name": (["Zoë 😀", "<script>x</script>", "a\nb "], "VARCHAR(20) CHARACTER SET UNICODE", str),
}


def land(lz, feed, rows, *options, day=1):
    with Path(f"{feed}.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows(rows)
    outcome = lz("land", f"{feed}.csv", "--feed", feed, "--date", f"2025-01-0{day}", *options)
    assert outcome.code == 0, outcome.stderr


def profiled(lz, *arguments):
    outcome = lz("profile", *arguments, "--json")
    assert outcome.code == 0, outcome.stdout
    return outcome.json


def columns_of(table):
    return {column["name"]: column for column in table["columns"]}


def joins_of(report):
    return {(join["from"], join["to"], join["cardinality"]) for join in report["joins"]}


@pytest.mark.parametrize("file", ["raw.csv", "raw.jsonl"])
def test_the_suggested_schema_lands_the_same_file_with_no_changed_value(lz, workspace, file):
    rows = list(zip(*(texts for texts, _, _ in AWKWARD.values()), strict=True))
    if file == "raw.csv":
        land(lz, "raw", [AWKWARD, *rows])
    else:
        Path(file).write_text(
            "".join(json.dumps(dict(zip(AWKWARD, r, strict=True))) + "\n" for r in rows)
        )
        lz("land", file, "--feed", "raw", "--date", "2025-01-01")
    (table,) = profiled(lz, "landing.raw", "--schemas", "ddl", "--report", "p.html")["tables"]
    columns = columns_of(table)
    assert {n: c["suggested_type"] for n, c in columns.items()} == {
        n: a[1] for n, a in AWKWARD.items()
    }
    for name, (texts, _, read) in AWKWARD.items():
        ends = columns[name]["min"], columns[name]["max"]
        read = int if name == "vast" else read
        assert ends == (min(texts, key=read), max(texts, key=read)), name
    options = "--feed", "typed", "--date", "2025-01-01", "--schema", "ddl/landing.raw.sql"
    assert lz("land", file, *options, "--json").json["rejected"] == 0
    (landed,) = workspace.warehouse.run("SELECT * FROM landing.typed ORDER BY lz_record")
    assert [list(row[: len(AWKWARD)]) for row in landed.rows] == [
        [read(text) for text, (_, _, read) in zip(row, AWKWARD.values(), strict=True)]
        for row in rows
    ]
    assert "<script>" not in Path("p.html").read_text(encoding="utf-8")
    again = profiled(lz, "landing.typed")["tables"][0]
    assert columns_of(again)["british"]["suggested_type"] == "DATE FORMAT 'DD/MM/YYYY'"
    Path("ddl/landing.raw.sql").write_text("edited")
    assert "remove it first" in lz("profile", "landing.raw", "--schemas", "ddl").stderr


def test_columns_of_every_type_and_an_empty_table(lz, workspace):
    workspace.warehouse.run("""CREATE TABLE d.t AS SELECT
  n, IF(n > 1, NULL, 'x') AS rare, IF(n = 20, 'n/a', CAST(n AS STRING)) AS nearly, n > 2 AS b,
  IF(n = 1, CAST('nan' AS FLOAT64), n / 2) AS f, b'ab' AS raw, [n] AS list, STRUCT(n AS m) AS s,
  JSON '{}' AS j, INTERVAL n DAY AS i, TIMESTAMP '9999-12-31 23:59:59' AS position
FROM UNNEST(GENERATE_ARRAY(1, 20)) AS n;
CREATE TABLE d.empty (a INT64)""")
    table, empty = profiled(lz, "d.t", "D.EMPTY", "--report", "p.html")["tables"]
    columns = columns_of(table)
    figures = {n: (c["filled"], c["distinct"], c["min"], c["max"]) for n, c in columns.items()}
    assert figures["n"] == (20, 20, "1", "20")
    assert figures["rare"] == (1, 1, "x", "x")
    assert figures["f"] == (20, 20, "1", "10")
    assert (columns["n"]["mean"], columns["rare"]["fill"]) == (10.5, 0.05)
    assert columns["n"]["fits"] == ["INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64", "STRING"]
    assert columns["nearly"]["nearly_fits"] == {"type": "INT64", "misfits": 1}
    assert (empty["rows"], empty["candidate_keys"]) == (0, [])
    assert "did you mean d.empty?" in lz("profile", "d.emty").stderr


@pytest.fixture
def shop(workspace):
    """Runs of ids, into which any small number falls, and keys whose names say nothing."""
    r = random.Random(1)
    codes = r.sample(range(1000, 9999), 40)
    tables = {
        "customers": [
            {"id": n, "age": r.randrange(18, 80), "c": r.choice(["NO", "SE", "DK"])}
            for n in range(1, 101)
        ],
        "countries": [{"iso": iso} for iso in ("NO", "SE", "DK", "FI")],
        "products": [{"sku": code, "rank": n} for n, code in enumerate(codes, 1)],
        "passports": [{"customer_id": n, "id": n + 3} for n in range(1, 50)],
        "orders": [
            {"id": n, "customer_id": r.randrange(1, 106), "status": r.randrange(1, 4)}
            for n in range(1, 201)
        ],
        "lines": [
            {"order_id": n, "line": m, "x": r.choice(codes[:30]), "quantity": r.randrange(1, 13)}
            for n in range(1, 201)
            for m in range(1, 2 + n % 3)
        ],
    }
    for name, rows in tables.items():
        structs = ", ".join(
            f"STRUCT({', '.join(f'{v!r} AS {k}' for k, v in row.items())})" for row in rows
        )
        workspace.warehouse.run(f"CREATE TABLE s.{name} AS SELECT * FROM UNNEST([{structs}])")
    return tables


def test_joins_keys_and_a_bridge(lz, workspace, shop):
    bridge = "--bridge", "s.lines.x=s.products.sku", "--into"
    report = profiled(lz, *(f"s.{name}" for name in shop), *bridge, "s.pairs", "--report", "p.html")
    assert joins_of(report) == {
        ("s.customers.c", "s.countries.iso", "many_to_one"),
        ("s.passports.customer_id", "s.customers.id", "one_to_one"),
        ("s.orders.customer_id", "s.customers.id", "many_to_one"),
        ("s.lines.order_id", "s.orders.id", "many_to_one"),
        ("s.lines.x", "s.products.sku", "many_to_one"),
    }
    known = sum(order["customer_id"] <= 100 for order in shop["orders"])
    assert [j["matched_rows"] for j in report["joins"] if j["from"].startswith("s.orders")] == [
        known
    ]
    assert report["tables"][-1]["candidate_keys"][0] == ["order_id", "line"]
    (pairs,) = workspace.warehouse.run("SELECT from_order_id, from_line, to_sku FROM s.pairs")
    assert sorted(pairs.rows) == [
        (each["order_id"], each["line"], each["x"]) for each in shop["lines"]
    ]
    assert Path("p.html").read_text(encoding="utf-8").count("marker-start=") == 5
    assert (
        "is no bridge table" in lz("profile", "s.lines", "s.products", *bridge, "s.orders").stderr
    )


def test_outliers_against_earlier_dates(lz):
    r, header = random.Random(2), ["id", "amount", "city", "code"]
    for day in (1, 2, 3):
        rows = [
            [day * 1000 + n, r.randrange(50, 150), r.choice("ABC"), n % 7] for n in range(200 + day)
        ]
        land(lz, "sales", [header, *rows], day=day)
    rows = [[9000 + n // 2, r.randrange(5000, 15000), n % 7 or "?"] for n in range(90)]
    land(lz, "sales", [["id", "amount", "code"], *rows], day=4)
    (usual,) = profiled(lz, "landing.sales", "--date", "2025-01-03")["tables"]
    assert (usual["rows"], usual["outliers"], usual["candidate_keys"]) == (203, [], [["id"]])
    shown = lz("profile", "landing.sales", "--report", "p.json").stdout
    (odd,) = json.loads(Path("p.json").read_text())["tables"]
    assert {(each["column"], each["measure"]) for each in odd["outliers"]} == {
        (None, "rows"),
        ("id", "repeats"),
        *(("amount", figure) for figure in ("mean", "lowest", "highest")),
        ("city", "fill"),
        ("code", "type"),
    }
    assert "city" not in odd["suggested_schema"]
    assert "Outlier: rows 90, against 201 to 203 on 3 earlier" in shown


def test_masked_values_reach_no_output(lz, workspace, monkeypatch):
    pytest.importorskip("tink", reason="needs the encryption extra")
    lz("keys", "create", "keyset.json")
    monkeypatch.setenv("LZ_KEYSET", "keyset.json")
    for day, pay in ((1, 1111), (2, 987654)):
        rows = [
            ["email", "pay", "badge"],
            *([f"secret{n}@x", pay, f"secret-{n}"] for n in range(4)),
        ]
        land(lz, "staff", rows, "--sensitive", "email", day=day)
    workspace.warehouse.run("""CREATE TABLE d.copy AS
SELECT 'secret@x' AS email, badge AS b FROM landing.staff""")
    ((token,),) = workspace.warehouse.run("SELECT MIN(email) FROM landing.staff")[0].rows
    masks, files = (
        ("--mask", "pay", "--mask", "badge"),
        ("--report", "p.html", "--report", "p.json"),
    )
    shown = lz("profile", "landing.staff", "d.copy", *masks, *files).stdout
    assert "pay mean (masked)" in shown
    shown += Path("p.html").read_text(encoding="utf-8") + Path("p.json").read_text()
    assert [
        each for each in ("secret", "987654", "987,654", "1,111", token[:12]) if each in shown
    ] == []
    assert "has a column emial" in lz("profile", "d.copy", "--mask", "emial").stderr


def test_a_mask_covers_its_name_inside_documents_and_facts(lz):
    record = {"id": 1, "user": {"E-mail": "secret"}, "xml": "<a email='secret'/>", "z": "zsecret"}
    record |= {"to": "<x:Email>secret</x:Email>", "open": {"city": "Leeds"}}
    Path("c.jsonl").write_text(json.dumps(record) + "\n")
    lz("land", "c.jsonl", "--feed=c", "--date=2025-01-01")
    lz("apply", "c", "--pattern=facts", "--key=id", "--into=dw.facts")
    shown = lz("profile", "landing.c", "dw.facts", "--mask=email", "--mask=z", "--json").stdout
    assert ("secret" in shown, "Leeds" in shown) == (False, True)


def test_a_table_that_is_no_feed(lz, workspace):
    workspace.warehouse.run(
        f"CREATE TABLE d.t AS SELECT BIGNUMERIC '{'1' * 25}' a, BIGNUMERIC '.{'1' * 25}' b"
    )
    (table,) = lz("profile", "d.t", "--date=2020-01-01", "--json").json["tables"]
    assert [c["suggested_type"] for c in table["columns"]] == ["DECIMAL(38,0)", "DECIMAL(38,25)"]
    assert "--date leaves out none" in table["notes"][0]
    Path("t.csv").write_text("a\n1\n")
    assert "t.csv is a file: `lz land` it" in lz("profile", "t.csv").stderr


def test_checks_store_their_results_and_googles_analyzer_accepts_all_the_sql(
    lz, gcp_yaml, bigquery, monkeypatch
):
    Path("lz.yaml").write_text(gcp_yaml)
    monkeypatch.setenv("LZ_TARGET", "gcp")
    Path("checks").mkdir()
    Path("checks/negative.sql").write_text(
        "{% if 'amount' in columns %}SELECT * FROM {{ rows }} WHERE amount LIKE '-%';{% endif %}"
    )
    Path("users.jsonl").write_text('{"id": 1}\n{"id": 2}\n')
    lz("land", "users.jsonl", "--feed", "users", "--date", "2025-01-01")
    for day in (1, 2):
        land(lz, "sales", [["user_id", "n", "amount"], [1, 1, 5], [1, 2, -5], [2, 1, 5]], day=day)
    bridge = "--bridge", "landing.sales.user_id=landing.users.id", "--into", "d.pairs"
    outcome = lz("profile", "landing.sales", "landing.users", *bridge, "--json")
    assert outcome.code == 1, outcome.stdout
    (check,) = outcome.json["checks"]
    assert (check["failures"], outcome.json["bridge"]["rows"], len(outcome.json["joins"])) == (
        1,
        3,
        1,
    )
    stored = f"SELECT amount, failures FROM `{check['stored_in']}`, lz_profile.checks"
    assert lz("query", stored, "--json").json["rows"] == [["-5", "1"]]
    assert analyzer_problems(bigquery.statements) == []
    Path("checks/negative.sql").write_text("SELECT nothing FROM {{ rows }}")
    assert "negative.sql, on landing.users: " in lz("profile", "landing.users").stderr
