"""What the cutover gate is bound to: the table, the export, the jobs and the ledger."""

import hashlib
from pathlib import Path

import pytest

FIRST, LAST = "2025-01-30", "2025-01-31"
COMPARE = 'compare:\n  fin.t: {expected: "td_{date}.csv", key: id}\ncutover: {days: 2}\n'
JOBS = "jobs:\n  - {script: ddl.sql, once: true}\n  - daily.btq\n"
FILES = {
    "lz.yaml": JOBS + COMPARE,
    "ddl.sql": "CREATE MULTISET TABLE fin.t (id INTEGER, v VARCHAR(9));",
    "daily.btq": "DELETE FROM fin.t;\nINSERT INTO fin.t VALUES (1, 'a');\n",
    **{f"td_{day}.csv": "id,v\n1,a\n" for day in (FIRST, LAST)},
}
pytestmark = pytest.mark.usefixtures("files_kept_open")


def write(files):
    for name, text in files.items():
        Path(name).write_text(text)


def migrate(lz, *days):
    for day in days:
        outcome = lz("migrate", "--date", day)
        assert outcome.code == 0, outcome.stdout + outcome.stderr


def obstacle(lz):
    return lz("cutover", "--date", LAST, "--json").json["tables"][0]["obstacle"]


@pytest.fixture(params=["local", "gcp"])
def warehouse(request, lz, monkeypatch):
    """With a table that was validated on two dates. It goes past lz's commands."""
    is_local = request.param == "local"
    workspace = request.getfixturevalue("workspace" if is_local else "gcp_workspace")
    write(FILES | {"lz.yaml": COMPARE + ("" if is_local else request.getfixturevalue("gcp_yaml"))})
    monkeypatch.setenv("LZ_TARGET", request.param)
    workspace.warehouse.run("CREATE TABLE fin.t AS SELECT 1 AS id, 'a' AS v")
    assert [lz("validate", "--date", day).code for day in (FIRST, LAST)] == [0, 0]
    return workspace.warehouse


def test_a_later_edit_or_drop_shows(lz, warehouse):
    restore = "CREATE OR REPLACE TABLE fin.t AS SELECT 1 AS id, 'a' AS v;"
    for edit in (
        "UPDATE fin.t SET v = 'A' WHERE TRUE",
        "INSERT INTO fin.t VALUES (NULL, NULL), (NULL, NULL)",
        "CREATE OR REPLACE TABLE fin.t AS SELECT '1' AS id, 'a' AS v",
    ):
        warehouse.run(restore + edit)
        assert "rows or columns have changed" in obstacle(lz)
    warehouse.run("DROP TABLE fin.t")
    assert "dropped" in obstacle(lz)
    warehouse.run(restore)
    assert obstacle(lz) is None
    recorded = (
        "SELECT DISTINCT expected_digest FROM balance_control.processes WHERE kind = 'comparison'"
    )
    digest = hashlib.sha256(Path(f"td_{LAST}.csv").read_bytes()).hexdigest()
    assert warehouse.run(recorded)[0].rows == [(digest,)]


def test_after_damage_to_the_ledger_only_new_validations_count(lz, warehouse):
    write({f"td_{LAST}.csv": "id,v\n1,b\n"})
    assert lz("validate", "--date", LAST).code == 1
    warehouse.run("DELETE FROM balance_control.process_history WHERE status = 'different'")
    assert "found damaged" in obstacle(lz)
    write({f"td_{LAST}.csv": "id,v\n1,a\n"})
    assert [lz("validate", "--date", day).code for day in (FIRST, LAST)] == [0, 0]
    ready = lz("cutover", "--date", LAST)
    assert (ready.code, "(different) was removed" in ready.stdout) == (0, True)


def test_a_days_report_is_no_readier_than_the_gate(lz, warehouse):
    def is_ready():
        return lz("validate", "--date", FIRST, "--json").json["tables"][0]["ready"]

    assert is_ready()
    write({f"td_{LAST}.csv": "id,v\n1,b\n"})
    assert (is_ready(), "export has been replaced" in obstacle(lz)) == (False, True)
    Path(f"td_{LAST}.csv").unlink()
    assert is_ready()
    warehouse.run(f"DELETE FROM balance_control.run_control WHERE business_date = '{LAST}'")
    assert not is_ready()


@pytest.mark.parametrize(
    ("where", "old", "new", "edit"),
    [
        ("d={date}", "DATE '2024-12-01'", f"DATE '{LAST}'", "UPDATE fin.t SET v = 0"),
        ("d={date:%Y%m%d}", "20241201", "20250131", "DELETE FROM fin.t"),
        ("d>={date}", "TIMESTAMP '2024-12-01 09:00:00'", f"TIMESTAMP '{LAST}'", "DELETE fin.t"),
    ],
)
def test_an_earlier_dates_rows_are_held_though_no_later_date_compares_them(
    lz, workspace, where, old, new, edit
):
    def project(more=""):
        table = f'fin.t: {{expected: td.t, where: "{where}", ignore: seen{more}}}'
        write({"lz.yaml": f"compare:\n  {table}\ncutover: {{days: 1}}"})

    project()
    for day, sql in (
        ("2024-12-01", f"CREATE TABLE %s AS SELECT {old} AS d, 1 AS v, 0 AS seen;"),
        (LAST, f"INSERT INTO %s VALUES ({new}, 2, 0); UPDATE fin.t SET seen = 1 WHERE TRUE;"),
    ):
        workspace.warehouse.run(sql % "td.t" + sql % "fin.t")
        assert lz("validate", "--date", day).code == 0
    assert obstacle(lz) is None
    workspace.warehouse.run(f"{edit} WHERE v = 1")
    assert [lz("validate", "--date", day).code for day in ("2024-12-01", LAST)] == [1, 0]
    assert "the rows of 2024-12-01 have changed" in obstacle(lz)
    project(", may_be_restated: true")
    assert obstacle(lz) is None
    project()
    workspace.warehouse.run(f"{edit.replace('fin.t', 'td.t')} WHERE v = 1")
    assert lz("validate", "--date", "2024-12-01").code == 0
    assert obstacle(lz) is None


def test_comments_settings_and_a_rename_keep_the_count_of_a_constant_table(lz):
    write(FILES)
    migrate(lz, FIRST, LAST)
    unrelated = "names: {databases: {HR: people}}\nsite: {time_zone: Europe/Oslo}\n"
    write({"lz.yaml": JOBS.replace("daily", "nightly") + COMPARE + unrelated})
    write({"nightly.btq": "-- Moved down.\n\n" + FILES["daily.btq"]})
    ready = lz("cutover", "--date", LAST)
    assert (ready.code, f"an earlier date's export on {LAST}" in ready.stdout) == (0, True)
    write({"nightly.btq": FILES["daily.btq"].replace("(1,", "(2 - 1,")})
    assert [lz("validate", "--date", day).code for day in (FIRST, LAST)] == [0, 0]
    assert "nightly.btq has not succeeded" in obstacle(lz)


def test_a_view_or_macro_that_the_jobs_use_counts_and_no_other(lz):
    ddl = f"""{FILES["ddl.sql"]}
        REPLACE VIEW fin.one AS SELECT 1 AS id;
        REPLACE VIEW fin.other AS SELECT 7 AS id;
        REPLACE MACRO fin.fill AS (INSERT INTO fin.t SELECT id, 'a' FROM fin.one;);"""
    write(FILES | {"ddl.sql": ddl, "daily.btq": "DELETE FROM fin.t; EXEC fin.fill;"})
    migrate(lz, FIRST)
    assert [lz(*each, "--date", LAST).code for each in (("run", "daily.btq"), ("validate",))] == [
        0,
        0,
    ]
    for old, new, is_ready in (("7", "8", True), ("1 AS", "2 AS", False), ("'a'", "'b'", False)):
        write({"ddl.sql": ddl.replace(old, new)})
        assert (obstacle(lz) is None) == is_ready
    lz("validate", "--date", LAST)
    assert "since that date was run" in obstacle(lz)
    write({"ddl.sql": ddl})
    lz("validate", "--date", LAST)
    assert obstacle(lz) is None


FROM = "DELETE FROM fin.t; INSERT INTO fin.t SELECT DISTINCT 1, 'a' FROM %s;"
FEED = 'feeds:\n  f: {file: "in_{date}.txt", quiet_seconds: 0}\n'
LOAD = """DELETE FROM fin.s;
.IMPORT VARTEXT ',' FILE=in_${DAY}.txt
.REPEAT *
USING (a VARCHAR(9)) INSERT INTO fin.s VALUES (:a);
"""
DATED = "variables: {DAY: '{date}'}\n"


@pytest.mark.parametrize(
    ("keys", "job", "second_input", "reason"),
    [
        (FEED, FROM % "landing.f", "x\n1\n", None),
        (FEED, FROM % "landing.f", "x\n2\n", "the feed f brought other rows"),
        (DATED, LOAD + FROM % "fin.s", "x\n2\n", "the load of fin.s brought other rows"),
        (DATED, FROM % "fin.s WHERE x < '${DAY}'", "", "the statements of daily.btq differ"),
        ("", FROM % "fin.s", "", "a table that it is made from has changed"),
    ],
)
def test_one_export_does_not_prove_a_table_that_should_have_moved(
    lz, keys, job, second_input, reason
):
    source = "CREATE MULTISET TABLE fin.s (x VARCHAR(9)); INSERT INTO fin.s VALUES ('0');"
    write(FILES | {"lz.yaml": keys + JOBS + COMPARE, "daily.btq": job})
    write({"ddl.sql": FILES["ddl.sql"] + source})
    write({f"in_{FIRST}.txt": "x\n1\n", f"in_{LAST}.txt": second_input})
    migrate(lz, FIRST)
    lz("query", "INSERT INTO fin.s VALUES ('1')")
    migrate(lz, LAST)
    if reason:
        assert f"the same as that of {FIRST}, though {reason}" in obstacle(lz)
        write({"lz.yaml": keys + JOBS + COMPARE.replace("key:", "may_be_unchanged: true, key:")})
    assert obstacle(lz) is None
    if keys is FEED:
        write({"lz.yaml": FEED.replace("quiet", "null_text: '1', quiet") + JOBS + COMPARE})
        assert "a feed, job or definition" in obstacle(lz)
        assert [lz("validate", "--date", day).code for day in (FIRST, LAST)] == [0, 0]
        assert "since that date was run" in obstacle(lz)


@pytest.mark.parametrize("compare", ["", COMPARE.replace("key:", "schedule: month_end, key:")])
def test_a_day_without_a_comparison_is_not_passed(lz, compare):
    job = FILES["daily.btq"] + "INSERT INTO fin.u SELECT * FROM fin.t;"
    ddl = FILES["ddl.sql"] + FILES["ddl.sql"].replace("fin.t", "fin.u")
    write(FILES | {"lz.yaml": JOBS + compare, "daily.btq": job, "ddl.sql": ddl})
    day = lz("migrate", "--date", FIRST)
    unseen = "fin.u" if compare else "fin.t, fin.u"
    verdict = f"Nothing was compared. Written by the jobs, but never compared: {unseen}."
    assert (day.code, f"NOT COMPARED {FIRST}: {verdict}" in day.stdout) == (0, True)
    last = lz("migrate", "--date", LAST, "--json").json
    assert last["outcome"] == ("passed" if compare else "not_compared")
    assert last["uncompared"] == unseen.split(", ")


VIEWED = FILES | {
    "ddl.sql": FILES["ddl.sql"]
    + """REPLACE VIEW fin.one AS SELECT 1 AS id;
    REPLACE MACRO fin.fill AS (INSERT INTO fin.t SELECT id, 'a' FROM fin.one;);""",
    "daily.btq": "DELETE FROM fin.t; EXEC fin.fill;",
}


@pytest.mark.parametrize("edit", ["VIEW fin.one AS SELECT 2 id", "PROCEDURE fin.fill() BEGIN END"])
def test_a_view_or_routine_that_is_redefined_by_hand_shows(lz, workspace, edit):
    write(VIEWED)
    migrate(lz, FIRST, LAST)
    assert obstacle(lz) is None
    workspace.warehouse.run(f"CREATE OR REPLACE {edit}")
    assert "definition behind it" in (obstacle(lz) or "")


@pytest.mark.parametrize(
    "damage", ["DELETE FROM %s WHERE kind = 'job'", "UPDATE %s SET message = '' WHERE kind = 'job'"]
)
def test_jobs_whose_rows_were_damaged_are_not_taken_to_run_elsewhere(lz, workspace, damage):
    write(FILES)
    migrate(lz, FIRST, LAST)
    workspace.warehouse.run(damage % "balance_control.process_history")
    lz("verify", "--accept-damage", "a slip")
    write({"lz.yaml": JOBS + COMPARE.replace("key:", "may_be_unchanged: true, key:")})
    assert [lz("validate", "--date", day).code for day in (FIRST, LAST)] == [0, 0]
    assert "daily.btq has not succeeded" in (obstacle(lz) or "")


@pytest.mark.parametrize("query", ["", ", query: \"SELECT * FROM fin.u WHERE d <= '{date}'\""])
def test_the_gate_accounts_for_the_rows_of_dates_before_the_count(lz, workspace, query):
    table = f'fin.t: {{expected: td.t, where: "d={{date}}"{query}}}'
    write({"lz.yaml": f"compare:\n  {table}\ncutover: {{days: 1}}"})
    own, run = "fin.u" if query else "fin.t", workspace.warehouse.run
    rows = f"SELECT d, 1 AS v FROM UNNEST([DATE '2024-11-01', '2024-12-01', '{LAST}']) AS d"
    run(f"CREATE TABLE td.t AS {rows}; CREATE TABLE {own} AS {rows}")
    edit = f"UPDATE {own} SET v = %d WHERE d = '2024-12-01'"

    def validated(value, *days):
        run(edit % value)
        return [lz("validate", "--date", day).code for day in days]

    assert validated(2, "2024-12-01", LAST) == [1, 0]
    assert "the rows of 2024-12-01 differed" in (obstacle(lz) or "")
    assert validated(1, "2024-12-01", LAST) == [0, 0]
    ready = lz("cutover", "--date", LAST)
    assert (ready.code, "1 of its 3 rows" in ready.stdout) == (0, True)
    assert validated(2, LAST) == [0]
    assert "the rows of 2024-12-01 have changed" in (obstacle(lz) or "")


def test_a_point_in_a_file_of_semicolons_proves_nothing_until_it_is_declared(lz, workspace):
    workspace.warehouse.run("CREATE TABLE fin.t AS SELECT 1 AS id, NUMERIC '1.234' AS v")
    write({"td.csv": "id;v\n1;1.234\n"})
    command = ("compare", "td.csv", "fin.t", "--delimiter", ";")
    refused = lz(*command)
    assert (refused.code, "line 2, column v" in refused.stderr) == (2, True)
    assert [lz(*command, mark, ".").code for mark in ("--decimal-mark", "--group-mark")] == [0, 1]
