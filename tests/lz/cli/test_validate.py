import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

PROJECT = """
feeds:
  orders:
    file: orders_{date}.csv
    schema: orders.sql
    quiet_seconds: 0
    totals: {trailer: "TRL,{rows},{sum(amount)}"}
jobs:
  - {script: setup.btq, once: true}
  - {script: daily.btq, variables: {DAY: "{date}"}}
compare:
  mart.takings:
    expected: takings_{date}.txt
    delimiter: ";"
    decimal_mark: ","
    map: {day: sold_on}
    key: sold_on
    where: sold_on={date}
    ignore: loaded_at
    wave: finance
cutover:
  days: 2
  calendar: weekdays
"""
SETUP = (
    "CREATE MULTISET TABLE mart.takings (sold_on DATE, total DECIMAL(9,2), loaded_at TIMESTAMP(6));"
)
DAILY = """INSERT INTO mart.takings
SELECT lz_business_date,
  SUM(amount),
  CURRENT_TIMESTAMP
FROM landing.orders WHERE lz_business_date = DATE '${DAY}' GROUP BY 1;
"""
FRIDAY, MONDAY = "2025-01-31", "2025-02-03"
WAIVER = """  waivers:
    - {table: mart.takings, owner: Finance, reason: A <tie>, columns: total, expires: %s}
"""


def write(files):
    for name, text in files.items():
        Path(name).write_text(text)


def export(day, total):
    write({f"takings_{day}.txt": f"day;total;loaded_at\n{day};{total};{day} 01:00:00\n"})


@pytest.fixture
def friday(lz):
    write({"lz.yaml": PROJECT, "setup.btq": SETUP, "daily.btq": DAILY})
    write({"orders.sql": "CREATE TABLE orders (id INTEGER, amount DECIMAL(7,2));"})
    for day in (FRIDAY, MONDAY):
        write({f"orders_{day}.csv": "id,amount\n1,2.50\n2,4.00\nTRL,2,6.50\n"})
        export(day, "6,50")
    outcome = lz("migrate", "--date", FRIDAY)
    assert outcome.code == 0, outcome.stdout + outcome.stderr


def test_a_parallel_run_from_its_first_day_to_the_cutover(lz, friday, monkeypatch):
    monkeypatch.setattr(
        "pipelines.comparison.compare.QUIET_SECONDS", 600
    )  # however slow the machine

    def gate(*options):
        outcome = lz("cutover", "--date", MONDAY, "--json", *options)
        return outcome.code, [day["state"] for day in outcome.json["tables"][0]["days"][:2]]

    assert gate() == (1, ["not_compared", "equal"])
    export(MONDAY, "6,51")
    assert "total: rounding in 1, written at daily.btq:3" in lz("migrate", "--date", MONDAY).stdout
    assert gate() == (1, ["different", "equal"])

    write({"lz.yaml": PROJECT + WAIVER % "2025-02-04"})
    assert "its waiver expired on 2025-02-04" in lz("cutover", "--date", MONDAY).stdout
    write({"lz.yaml": PROJECT + WAIVER % "2999-01-01"})
    assert gate("--wave", "finance", "--report", "gate.html") == (0, ["waived", "equal"])
    assert "filtered by sold_on; without loaded_at" in Path("gate.html").read_text()
    assert "waived by Finance until 2999-01-01: A &lt;tie&gt;" in Path("gate.html").read_text()
    record = "SELECT message FROM balance_control.processes WHERE kind = 'cutover'"
    assert "waived by Finance" in lz("query", record).stdout

    write({"lz.yaml": PROJECT})
    export(MONDAY, "6,50")
    day = lz("validate", "--date", MONDAY, "--json")
    assert (day.code, day.stderr, day.json["tables"][0]["ready"]) == (0, "", True)
    chain = {
        (e["name"], e["total"]): [e[k] for k in ("source", "landed", "loaded", "teradata")]
        for e in day.json["chain"]
    }
    assert chain["orders", "rows"] == ["2", "2", "2", None]
    assert chain["orders", "sum of amount"] == ["6.50", "6.50", "6.50", None]
    assert chain["mart.takings", "sum of total"] == [None, None, "6.50", "6.50"]
    page = Path(day.json["report"]).read_text()
    assert (page.count("✓ Equal"), FRIDAY in page) == (2, True)

    assert lz("cutover", "--report", "gate.xml").code == 1  # those days are long past
    assert ElementTree.parse("gate.xml").getroot().get("failures") == "1"
    write({"lz.yaml": PROJECT.replace("ignore: loaded_at", "ignore: [loaded_at, total]")})
    assert gate() == (1, ["stale", "stale"])
    write({"lz.yaml": PROJECT, "daily.btq": DAILY.replace("SUM", "MAX")})
    assert gate() == (1, ["stale", "stale"])


def test_what_validation_points_out_and_refuses(lz, friday):
    write({"lz.yaml": PROJECT.replace("    ignore: loaded_at\n", "")})
    (found,) = lz("validate", "--date", FRIDAY, "--json").json["comparisons"]
    assert [(e["column"], e["made_at"]["line"]) for e in found["unmatchable"]] == [("loaded_at", 4)]
    assert found["columns"][0]["written_at"][0]["text"] == "CURRENT_TIMESTAMP"

    missing = lz("validate", "--date", "2025-02-04", "--report", "day.csv")
    assert (missing.code, "does not exist" in missing.stdout) == (2, True)
    assert "mart.takings,2025-02-04,comparison,,failed" in Path("day.csv").read_text()
    assert "did you mean mart.takings" in lz("validate", "--date", FRIDAY, "mart.taking").stderr
    assert "the waves are finance" in lz("cutover", "--wave", "2").stderr
    write({"lz.yaml": PROJECT.replace("takings_{date}.txt", "mart.takings")})
    assert "with itself" in lz("validate", "--date", FRIDAY).stdout
    write({"lz.yaml": PROJECT + (WAIVER % FRIDAY).replace("owner: Finance, ", "")})
    assert "owner" in lz("cutover").stderr
    write({"lz.yaml": PROJECT})
    landed = "orders_2025-01-31.csv", "landing.orders", "--schema", "orders.sql"
    assert lz("compare", *landed, "--level", "schema").code == 0


def test_a_rebaseline_takes_the_sources_rows_or_changes_nothing(lz, friday):
    def totals(table="mart.takings"):
        return lz("query", f"SELECT total FROM {table} ORDER BY sold_on", "--json").json["rows"]

    lz("migrate", "--date", MONDAY)
    command = (
        "rebaseline",
        "mart.takings",
        "--date",
        MONDAY,
        "--owner",
        "Finance",
        "--reason",
        "A late refund",
    )
    for unfit in ("7,255", "n/a"):
        export(MONDAY, unfit)
        assert lz(*command).code == 1
    export(MONDAY, "6,50")
    assert (totals(), lz("cutover", "--date", MONDAY).code) == ([["6.5"], ["6.5"]], 0)

    export(MONDAY, "7,25")
    done = lz(*command, "--json").json
    assert (totals(), totals(done["kept_in"])) == ([["6.5"], ["7.25"]], [["6.5"]])
    day = lz("validate", "--date", MONDAY, "--json")
    (table,) = day.json["tables"]
    assert (day.code, table["consecutive"]) == (0, 0)
    assert "by Finance: A late refund" in table["baselines"][0]["record"]
    write({"lz.yaml": PROJECT.replace("    where: sold_on={date}\n", "")})
    assert f"give --date {MONDAY}" in lz(*command, "--date", FRIDAY).stderr


PEOPLE = """
feeds:
  people: {file: people.csv, sensitive: email, quiet_seconds: 0}
jobs: [people.btq]
compare:
  mart.contacts: {expected: contacts.csv, key: id}
"""
CONTACTS = """
CREATE MULTISET TABLE mart.contacts (id VARCHAR(9), address VARCHAR(200), city VARCHAR(20));
INSERT INTO mart.contacts SELECT id, LOWER(email), city FROM landing.people;
"""


def test_a_sensitive_column_and_what_derives_from_it_are_masked_everywhere(lz, monkeypatch):
    pytest.importorskip("tink", reason="needs the encryption extra")
    assert lz("keys", "create", "keyset.json").code == 0
    monkeypatch.setenv("LZ_KEYSET", "keyset.json")
    write(
        {
            "lz.yaml": PEOPLE,
            "people.btq": CONTACTS,
            "people.csv": "id,email,city\n1,ann@example.com,Oslo\n",
        }
    )
    write({"contacts.csv": "id,address,city\n1,ann@example.com,OSLO\n2,bob@example.com,Rome\n"})
    said = [lz("migrate", "--date", FRIDAY, "--json").stdout]
    said += [lz("compare", "contacts.csv", "mart.contacts").stdout]
    said += [
        lz(
            "compare", "contacts.csv", "query:SELECT id, email AS address, city FROM landing.people"
        ).stdout
    ]
    said += [Path(json.loads(said[0])["report"]).read_text()]
    refusal = lz("rebaseline", "mart.contacts", "--date", FRIDAY, "--owner", "A", "--reason", "B")
    assert (refusal.code, "clear values in address" in refusal.stderr) == (2, True)
    Path("people.btq").unlink()
    blind = lz("compare", "contacts.csv", "mart.contacts").stdout
    Path("lz.yaml").unlink()
    outside = lz("compare", "people.csv", "landing.people", "--key", "id").stdout
    assert all("Rome" in text for text in said)
    assert all("(masked)" in text and "@example" not in text for text in (*said, blind, outside))


SHOP = """
variables: {RATE: "2", UNUSED: a, LOGIN_WORD: first-2024}
feeds:
  items: {file: items.csv, quiet_seconds: 0}
models:
  core.items: {pattern: overwrite, feed: items, select: SELECT id FROM batch, owner: Ann}
jobs:
  - main.btq
compare:
  mart.rates: {expected: "rates_{date}.csv", key: id}
cutover: {days: 1}
"""
SHOP_FILES = {
    "lz.yaml": SHOP,
    "items.csv": "id\na\n",
    f"rates_{FRIDAY}.csv": "id,rate\na,2\n",
    "main.btq": ".LOGON edw/etl,${LOGIN_WORD}\n.RUN FILE = rates.sql\n",
    "rates.sql": "CREATE TABLE mart.rates AS (SEL id, ${RATE} AS rate FROM core.items) WITH DATA;",
    "extra.btq": "DELETE FROM mart.rates WHERE rate > 5;",
}


def test_every_edit_that_can_change_a_table_restarts_its_count(lz):
    def obstacle(name, old, new):
        write(SHOP_FILES | {name: SHOP_FILES[name].replace(old, new)})
        return lz("cutover", "--date", FRIDAY, "--json").json["tables"][0]["obstacle"]

    write(SHOP_FILES)
    first = lz("migrate", "--date", FRIDAY)
    assert first.code == 0, first.stdout + first.stderr
    assert obstacle("lz.yaml", "a, LOGIN_WORD: first-2024", "b, LOGIN_WORD: next-2025") is None
    assert "Wave 1 of `lz assess` is not shown" in first.stdout
    assert "Not repeated: 1 job" in lz("migrate", "--date", FRIDAY).stdout
    assert obstacle("lz.yaml", "Ann", "Bob") is None
    assert "main.btq has changed" in obstacle("rates.sql", "AS rate", "+ 1 AS rate")
    assert "model core.items has changed" in obstacle("lz.yaml", "batch", "batch LIMIT 0")
    assert "main.btq has changed" in obstacle("lz.yaml", 'RATE: "2"', 'RATE: "3"')
    assert obstacle("lz.yaml", "main.btq", "{script: main.btq, name: renamed}") is None
    assert "extra.btq" in obstacle("lz.yaml", "main.btq", "main.btq\n  - extra.btq")
    assert lz("validate", "--date", FRIDAY).code == 0
    assert "extra.btq has not succeeded" in lz("cutover", "--date", FRIDAY).stdout
    write({"lz.yaml": SHOP.replace('RATE: "2"', 'RATE: "3"')})
    assert "Not repeated" not in lz("migrate", "--date", FRIDAY).stdout
