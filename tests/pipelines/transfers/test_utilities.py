import sqlite3
import struct

import pytest

from tests.pipelines.transfers.site import (
    DELETE,
    FIELDS,
    INSERT,
    STOCK,
    UPDATE,
    UPSERT,
    fastload,
    multiload,
    tpt,
)

ONE_ROW = "INSERT INTO stock VALUES (1, 'old', 1);\n"


def test_fastload_sorts_rejects_into_its_error_tables(site):
    ddl = STOCK.replace("n INTEGER)", "n SMALLINT CHECK (n > 0))")
    records = ["1|ink|1", "1|ink|1", "2|a|x", "3|b|40000", "|c|1", "4|d|0", "1|pad|2", "5|e|"]

    outcome = site.run(ddl, fastload(), records=records)

    assert outcome.code == 0
    assert site.rows() == ["1|ink|1", "5|e|"]
    assert site.rows("SELECT * FROM main.stock_et") == [
        "2616|n|b'3|b|40000'",
        "2620|n|b'2|a|x'",
        "3604|k|b'|c|1'",
        "5317||b'4|d|0'",
    ]
    assert site.rows("SELECT * FROM main.stock_uv") == ["1|pad|2"]
    assert site.tally() == (8, 2, 5, 1, 0)


def test_empty_error_tables_are_dropped_and_full_ones_stop_the_next_run(site):
    site.run(STOCK, fastload(), records=["1|a|1", "2|b|x"])
    assert site.tables() == ["stock", "stock_et"]

    outcome = site.run("DELETE FROM stock;", fastload())

    assert outcome.code == 12
    assert "main.stock_et holds an earlier load's rows" in outcome.stderr
    assert len(site.rows("SELECT * FROM main.stock_et")) == 1


def test_fastload_needs_an_empty_target(site):
    outcome = site.run(STOCK + ONE_ROW, fastload(), records=["2|b|2"])

    assert outcome.code == 12
    assert "2636" in outcome.stderr
    assert site.rows() == ["1|old|1"]


def test_fastload_keeps_duplicates_only_without_a_primary_index(site):
    ddl = "CREATE MULTISET TABLE stock (k INTEGER, name VARCHAR(5), n INTEGER) {};"
    site.run(ddl.format("PRIMARY INDEX (k)"), fastload(), records=["1|a|1", "1|a|1"])
    assert site.rows() == ["1|a|1"]

    site.run("DROP TABLE stock;\n" + ddl.format("NO PRIMARY INDEX"), fastload())
    assert site.rows() == ["1|a|1", "1|a|1"]


def test_the_error_limit_stops_the_job_and_leaves_the_target_unchanged(site):
    records = ["1|a|1", "2|b|x", "3|c|y"]

    outcome = site.run(STOCK, fastload("ERRLIMIT 2;"), "SELECT 1;", records=records)

    assert (outcome.code, outcome.json["results"]) == (12, [])
    assert "first at in.txt, record 2: Teradata error 2620" in outcome.stderr
    assert site.rows() == []
    assert len(site.rows("SELECT * FROM main.stock_et")) == 2
    assert site.loads()[-1].status == "failed"


def test_a_malformed_record_stops_fastload_unless_told_otherwise(site):
    outcome = site.run(STOCK, fastload(), records=["1|a|1", "2|b", "3|c|3"])
    assert (outcome.code, site.rows()) == (12, [])
    assert "in.txt, line 2" in outcome.stderr

    assert site.run(fastload(record='VARTEXT "|" NOSTOP')).code == 0
    assert site.tally() == (3, 2, 1, 0, 0)


def test_a_cut_binary_record_is_reported_with_its_position(site):
    data = b"".join(struct.pack("<H", len(text)) + text for text in (b"1", b"a", b"2"))
    record = struct.pack("<H", len(data)) + data + b"\n"
    (site.folder / "in.txt").write_bytes(record + record[:-4])

    outcome = site.run(STOCK, fastload(record="FORMATTED"))

    assert (outcome.code, site.rows()) == (12, [])
    assert f"in.txt, record 2 at byte {len(record)}" in outcome.stderr


def test_a_failing_cast_in_the_insert_rejects_only_its_record(site):
    insert = "INSERT INTO stock VALUES (:k, :name, 100 / CAST(:n AS INTEGER));"

    site.run(STOCK, fastload(insert=insert), records=["1|a|7", "2|b|0", "3|c|x"])

    assert site.rows() == ["1|a|14"]
    assert site.rows("SELECT ErrorCode FROM main.stock_et") == ["2618", "2620"]


def test_multiload_marks_missing_rows_and_clashes_unless_told_to_ignore_them(site):
    labels = f""".DML LABEL i; {INSERT}
.DML LABEL u; {UPDATE}
.DML LABEL d IGNORE MISSING DELETE ROWS; {DELETE}"""
    applies = "APPLY i WHERE op = 'I' APPLY u WHERE op = 'U' APPLY d WHERE op = 'D'"
    records = ["I|1|old|1", "U|2|b|2", "D|3||", "?|4||", "U|1|new|x", "U|x|new|1", "U|1|new|5"]

    outcome = site.run(STOCK + ONE_ROW, multiload(labels, applies), records=records)

    assert outcome.code == 0
    assert site.rows() == ["1|new|5"]
    assert site.rows("SELECT SourceSeq, k, DBCErrorCode FROM main.uv_stock") == [
        "1|1|2801",
        "2|2|2797",
    ]
    assert site.rows("SELECT SourceSeq, ErrorField FROM main.et_stock") == ["5|n", "6|k"]
    assert site.tally() == (7, 1, 4, 0, 2)


def test_one_record_feeds_two_tables_with_their_own_duplicate_rules(site):
    ddl = """CREATE MULTISET TABLE stock (k INTEGER, name VARCHAR(5), n INTEGER) PRIMARY INDEX (k);
CREATE SET TABLE names (name VARCHAR(5)) PRIMARY INDEX (name);"""
    labels = f""".DML LABEL a; {INSERT}
.DML LABEL b IGNORE DUPLICATE INSERT ROWS; INSERT INTO names VALUES (:name);"""
    script = multiload(labels, "APPLY a APPLY b", "stock, names", " NULLIF name = 'n/a'")

    site.run(ddl, script, records=["|1|a|1", "|1|a|1", "|2|n/a|2"])

    assert site.rows() == ["1|a|1", "1|a|1", "2||2"]
    assert site.rows("SELECT * FROM main.names") == ["", "a"]
    assert site.tables() == ["names", "stock"]


def test_tpump_logs_everything_in_one_table(site):
    labels = f".DML LABEL up {UPSERT}; {UPDATE} {INSERT}\n.DML LABEL i; {INSERT}"
    applies = "APPLY up WHERE op = 'U' APPLY i WHERE op = 'I'"
    script = multiload(labels, applies, begin="LOAD SESSIONS 2 ERRORTABLE errors")

    site.run(STOCK, script, records=["U|1|a|1", "U|1|b|2", "I|1|c|3", "U|2|d|x"])

    assert site.rows() == ["1|b|2"]
    assert site.rows("SELECT SourceSeq, ErrorCode FROM main.errors") == ["3|2801", "4|2620"]


def test_a_delete_task_takes_its_value_from_a_record(site):
    rows = "".join(f"INSERT INTO stock VALUES ({k}, 'a', {k});\n" for k in range(1, 5))
    task = (
        ".LOGTABLE log;\n.LOGON tdp/etl,secret;\n.BEGIN DELETE MLOAD TABLES stock;\n{}\n.END MLOAD;"
    )
    site.run(STOCK + rows, task.format("DELETE FROM stock WHERE n > 3;"))
    assert len(site.rows()) == 3

    body = """.LAYOUT rec;\n.FIELD n * VARCHAR(5);\nDELETE FROM stock WHERE n > :n;
.IMPORT INFILE in.txt FORMAT VARTEXT '|' LAYOUT rec;"""
    site.run(task.format(body), records=["1"])

    assert site.rows() == ["1|a|1"]
    assert site.tally() == (1, 1, 0, 0, 0)


def test_tpt_warns_of_error_rows_and_counts_filtered_ones(site):
    script = tpt(where="WHERE name <> 'skip'")

    outcome = site.run(STOCK, script, records=["1|a|1", "2|skip|x", "3|c|x", "4||4"])

    assert (outcome.code, site.rows()) == (4, ["1|a|1"])
    assert site.tally() == (4, 1, 1, 0, 2)


def test_wildcard_files_load_in_name_order_with_a_snapshot_each(site):
    site.write("part_2.txt", "k|name|n", "1|late|2", "2|b|2")
    site.write("PART_1.txt", "other|files|differ")
    site.write("part_1.txt", "k|name|n", "1|early|1")
    reader = r"VARCHAR DirectoryPath = 'C:\feeds', VARCHAR FileName = 'part_*.txt'"

    site.run(STOCK, tpt(f"{reader}, INTEGER SkipRows = 1, VARCHAR SkipRowsEveryFile = 'Y'"))

    assert site.rows() == ["1|early|1", "2|b|2"]
    assert site.tally() == (3, 2, 1, 0, 0)
    assert len(site.loads()[-1].snapshot.split(",")) == 2


def copy_job(producer):
    return f"""DEFINE JOB copy (
DEFINE SCHEMA rec ({FIELDS.replace("k VARCHAR(12)", "k INTEGER")});
DEFINE OPERATOR reader TYPE {producer};
DEFINE OPERATOR writer TYPE UPDATE SCHEMA * ATTRIBUTES (VARCHAR TargetTable = 'stock');
APPLY ('{INSERT}') TO OPERATOR (writer) SELECT * FROM OPERATOR (reader);
);"""


def test_a_query_is_a_source(site):
    query = "SELECT k + 1, name, TRIM(n) FROM stock;"

    site.run(STOCK + ONE_ROW, copy_job(f"EXPORT SCHEMA rec ATTRIBUTES (SelectStmt = '{query}')"))

    assert site.rows() == ["1|old|1", "2|old|1"]
    assert site.tally() == (1, 1, 0, 0, 0)


def test_another_database_is_a_source(site, monkeypatch):
    database = sqlite3.connect(site.folder / "crm.db")
    database.executescript(
        """CREATE TABLE t AS SELECT 1 k, 'a,"b' name, NULL n UNION SELECT 2, '', '5'"""
    )
    database.close()
    attributes = "VARCHAR DSNName = 'crm', VARCHAR SelectStmt = 'SELECT * FROM t'"
    job = copy_job(f"ODBC SCHEMA rec ATTRIBUTES ({attributes})")
    assert "set LZ_ODBC_CRM" in site.run(STOCK, job).stderr

    monkeypatch.setenv("LZ_ODBC_CRM", f"sqlite:///{site.folder}/crm.db")
    site.run(job)

    assert site.rows("SELECT k, name, n FROM main.stock WHERE name IS NOT NULL") == [
        '1|a,"b|',
        "2||5",
    ]


@pytest.mark.parametrize(
    ("value", "code"),
    [
        ("CAST(:n AS INTEGER) + 2147483640", 2616),
        ("CAST(:n AS BIGINT) * 2000000000 * 2000000000 / 2000000000 / 2000000000", 2616),
        ("EXTRACT(DAY FROM DATE '9999-12-25' + CAST(:n AS INTEGER))", 2665),
        ("EXTRACT(DAY FROM DATE '9999-12-25' + CAST(:n AS INTERVAL DAY))", 2665),
    ],
)
def test_an_overflow_fails_its_own_record_alone(site, value, code):
    label = f".DML LABEL a; INSERT INTO stock VALUES (:k, :name, {value});"

    site.run(STOCK, multiload(label, "APPLY a"), records=["|1|a|1", "|2|b|9", "|3|c|"])

    assert site.rows("SELECT k FROM main.stock") == ["1", "3"]
    assert site.rows("SELECT SourceSeq, ErrorCode FROM main.et_stock") == [f"2|{code}"]


def test_release_mload_and_no_break_spaces_do_not_stop_a_job(site):
    script = multiload(f".DML LABEL a; {INSERT}", "APPLY a").replace("in.txt ", "in.txt\xa0")

    assert site.run(STOCK + "RELEASE MLOAD stock IN APPLY;", script, records=["|1|a|1"]).code == 0
    assert site.rows() == ["1|a|1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("k|name|n\r1|a|1\r2|b|2\r", "carriage return alone"), ("k\n1|a|1\n\n", "line is empty")],
)
def test_stray_line_ends_stop_a_load_and_are_named(site, text, cause):
    (site.folder / "in.txt").write_bytes(text.encode())

    outcome = site.run(STOCK, fastload("RECORD 2;"))

    assert (outcome.code, site.rows()) == (12, [])
    assert cause in outcome.stderr


def test_an_identity_value_that_a_load_deleted_is_not_used_again(site):
    table = """CREATE MULTISET TABLE stock (k INTEGER, id INTEGER GENERATED ALWAYS AS IDENTITY);
INSERT INTO stock (k) VALUES (1);"""
    delete = multiload(f".DML LABEL d; {DELETE}", "APPLY d")

    site.run(table, delete, "INSERT INTO stock (k) VALUES (2);", records=["d|1||"])

    assert site.rows() == ["2|2"]
