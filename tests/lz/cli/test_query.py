def test_json_has_plain_digits_and_iso_dates(lz):
    outcome = lz(
        "query",
        "SELECT 1e21 AS f, NUMERIC '1e-9' AS n, DATE '2024-01-02' AS d, NULL AS x",
        "--json",
    )
    assert [column["type"] for column in outcome.json["columns"]] == [
        "FLOAT64",
        "NUMERIC",
        "DATE",
        "INT64",
    ]
    assert outcome.json["rows"] == [["1" + "0" * 21, "0.000000001", "2024-01-02", None]]


def test_text_shows_the_last_result_aligned(lz):
    outcome = lz("query", "SELECT 0; SELECT 5 AS count, CAST(NULL AS STRING) AS name")
    assert outcome.stdout.splitlines() == ["count  name", "-----  ----", "    5  NULL"]


def test_a_mistake_is_one_message_with_its_line(lz):
    outcome = lz("query", "\nSELECT nothing", "--json")
    assert (outcome.code, outcome.json) == (1, {"error": "Unrecognized name: nothing (line 2)"})


def test_sql_may_start_with_a_comment(lz):
    assert lz("query", "-- a = b\nSELECT 1", "--json").json["rows"] == [["1"]]


def test_shared_options_may_come_first_and_the_workspace_is_a_folder(lz, tmp_path):
    (tmp_path / "run").touch()
    outcome = lz("--json", "--workspace", "run", "query", "SELECT 1")
    assert (outcome.code, "run is a file" in outcome.json["error"]) == (2, True)
