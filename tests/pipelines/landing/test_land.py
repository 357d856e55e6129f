import pytest

from lz_core.names import TableName
from pipelines.scripts.warehouse_catalog import table_definition

DDL = "CREATE TABLE orders (id INTEGER NOT NULL, code CHAR(4), amount DECIMAL(7,2));"
GOOD = "id,code,amount\n1,AB  ,1.50\n2,,2.25\n"
OTHER = "id,code,amount\n3,CD,9\n"
BAD = GOOD + "3,EF,1.239\n"


@pytest.fixture
def land(lz, tmp_path):
    def call(text, *options, date="2025-01-31", ddl=DDL):
        (tmp_path / "in.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        (tmp_path / "t.sql").write_text(ddl or "")
        schema = ("--schema", "t.sql") if ddl else ()
        return lz("land", "in.csv", "--feed", "Orders", "--date", date, *schema, *options)

    return call


def ids(query):
    return [id_ for (id_,) in query("SELECT id FROM landing.orders ORDER BY id")]


def test_a_file_becomes_a_table_and_ledger_rows(land, lz, workspace, query):
    landed = land(GOOD, "--expect-rows", 2, "--expect-sum", "AMOUNT=3.75", "--json")
    report = landed.json
    assert (landed.code, report["status"], report["rows"]) == (0, "balanced", 2)
    table = lz("query", "SELECT * FROM landing.orders ORDER BY id", "--json").json
    assert [column["type"] for column in table["columns"]][:3] == ["INT64", "STRING", "NUMERIC"]
    assert table["rows"] == [
        ["1", "AB", "1.5", report["snapshot"], "2025-01-31", "1"],
        ["2", None, "2.25", report["snapshot"], "2025-01-31", "2"],
    ]
    view = table_definition(workspace.warehouse.describe(TableName("landing", "orders")))
    assert [str(c.type) for c in view.schema.columns[:3]] == ["INTEGER", "CHAR(4)", "DECIMAL(7,2)"]
    (process,) = workspace.ledger.processes()
    held = {(t.measure, t.column) for t in process.totals if t.state == "balanced"}
    assert held >= {("read", None), ("checksum", None), ("sum", "amount")}
    assert [path.read_text() for path in workspace.folder.rglob("raw.csv")] == [GOOD]


def test_the_same_bytes_add_nothing_but_must_meet_new_totals(land, query):
    first = land(GOOD, "--json").json
    again = land(GOOD, "--expect-sum", "amount=3.750", "--json")
    assert (again.code, again.json["snapshot"]) == (0, first["snapshot"])
    assert query("SELECT COUNT(*) FROM balance_control.process_history") == [(1,)]
    wrong = land(GOOD, "--expect-rows", 3)
    assert (wrong.code, "the source declared 3" in wrong.stdout) == (1, True)
    assert "--supersede" in land(GOOD, ddl=None).stderr
    assert ids(query) == [1, 2]


def test_rejects_hide_a_snapshot_until_the_limit_allows_them(land, lz, workspace, query):
    refused = land(BAD, "--json")
    assert (refused.code, refused.json["status"], ids(query)) == (1, "out_of_balance", [])
    (reject,) = refused.json["rejects"]
    assert (reject["line"], reject["column"]) == (4, "amount")
    assert land(BAD, "--json").json["snapshot"] == refused.json["snapshot"]
    assert [path.read_text() for path in workspace.folder.rglob("raw.csv")] == [BAD]
    allowed = land(BAD, "--max-rejects", 1, "--expect-rows", 3)
    assert "3 read = 2 landed + 1 rejected" in allowed.stdout
    assert "in.csv, line 4, column amount: '1.239' has more decimal places" in allowed.stdout
    assert (land(BAD).code, land(BAD, "--max-rejects", 0).code) == (0, 1)
    assert (ids(query), lz("verify").code) == ([1, 2], 0)


def test_other_bytes_need_supersede(land, lz, query):
    land(GOOD)
    for kind in ("full", "delta"):
        refused = land(OTHER, "--kind", kind)
        assert (refused.code, "--supersede" in refused.stderr) == (2, True)
    assert (land(BAD, "--supersede").code, ids(query)) == (1, [1, 2])
    assert (land(OTHER, "--supersede").code, ids(query)) == (0, [3])
    assert ("was then superseded" in land(GOOD).stderr, ids(query)) == (True, [3])
    assert (land(GOOD, "--supersede").code, ids(query)) == (0, [1, 2])
    assert lz("verify").code == 0


def test_additive_files_add_up_once_each(land, query):
    assert [land(text, "--kind", "additive").code for text in (GOOD, OTHER, GOOD)] == [0, 0, 0]
    assert ids(query) == [1, 2, 3]


def test_columns_that_change_lose_nothing(land, query):
    land(GOOD)
    wider = "CREATE TABLE t (ID DECIMAL(38,1), amount VARCHAR(9), extra DATE)"
    land("id,amount,extra\n3.5,n/a,2025-02-01\n", date="2025-02-01", ddl=wider)
    rows = query("SELECT id, code, amount, extra FROM landing.orders ORDER BY id")
    assert [tuple(value and str(value) for value in row) for row in rows] == [
        ("1", "AB", "1.5", None),
        ("2", None, "2.25", None),
        ("3.5", None, "n/a", "2025-02-01"),
    ]


def test_a_corrected_schema_retypes_the_table(land, query):
    assert land(GOOD, "--expect-sum", "amount=3.75", ddl=None).code == 0
    assert ids(query) == ["1", "2"]
    land(GOOD, "--supersede")
    assert ids(query) == [1, 2]


def test_a_header_alone_is_an_empty_snapshot(land, lz, query):
    assert land("id,code,amount\n", "--expect-sum", "amount=0", "--allow-empty").code == 0
    assert (ids(query), lz("verify").code) == ([], 0)


def test_an_unreadable_file_is_named_and_recorded(land, workspace):
    refused = land("id,cost\n1,2\n", "--json")
    assert refused.code == 1
    assert refused.json["error"].startswith("in.csv: line 1: the header lacks 'code', 'amount'")
    assert [process.status for process in workspace.ledger.processes()] == ["failed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--expect-sum", "cost=1"), "the columns are id, code, amount"),
        (("--expect-sum", "amount=1,5"), "amount=1234.50"),
        (("--encoding", "klingon"), "not a known encoding"),
        (("--feed", "../x"), "cannot name a feed"),
        (("--indicators",), "does not apply"),
        (("--format", "text", "--widths", "1,2"), "3 columns need as many widths"),
    ],
)
def test_a_mistaken_option_gives_one_message(land, options, message):
    refused = land(GOOD, *options)
    assert (refused.code, message in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (b"7|AB|1.5\n", ["vartext"]),
        (b"  7AB   1,5\n", ["text", "--widths", "3,4,4", "--decimal-mark", ","]),
        (b"\x0d\0\0\x07\0\0\0AB  \x96\0\0\0\n", ["formatted", "--indicators"]),
        (b"\0\0\0\x07\xc1\xc2\x40\x40\x00\x00\x15\x0c", ["unformat", "--mainframe"]),
    ],
)
def test_teradata_formats(land, data, options):
    landed = land(data, "--format", *options, "--json").json
    assert (landed["status"], landed["sums"]) == ("balanced", {"id": "7", "amount": "1.50"})


def test_a_cut_off_binary_file_never_balances(land):
    landed = land(b"\x0c\0\x07\0", "--format", "formatted", "--max-rejects", 9)
    assert (landed.code, "record 1 at byte 0" in landed.stdout) == (1, True)
