"""A routine's signature reaches later runs, and the other files of a folder."""

from pathlib import Path

import pytest

from converters.routines.signatures import read_routine
from lz_core.errors import LzError
from lz_core.names import TableName

DEFINITIONS = """\
CREATE MULTISET TABLE shop.item (id INTEGER, name VARCHAR(8));
REPLACE MACRO shop.add_item (id INTEGER NOT NULL, "the name" VARCHAR(3) DEFAULT 'it''s') AS (
  INSERT INTO shop.item VALUES (:id, :"the name");
);
REPLACE FUNCTION shop.initial (s VARCHAR(9)) RETURNS CHAR(2) CONTAINS SQL RETURN SUBSTR(s, 1, 1);
REPLACE PROCEDURE shop.pick (IN low DECIMAL(3,1), OUT n INTEGER)
BEGIN
  CREATE VOLATILE TABLE picked (name CHAR(4)) UNIQUE PRIMARY INDEX (name) ON COMMIT PRESERVE ROWS;
  INSERT INTO picked SELECT name FROM shop.item WHERE id > low;
  SET n = ACTIVITY_COUNT;
END;
"""
JOB = """\
EXEC shop.add_item (id = 2);
EXEC shop.add_item (1, 'washer');
CALL shop.pick (0.96, n);
SELECT name || shop.initial(name) || '.' FROM picked WHERE name = 'IT''';
"""
ROWS = [[["1"]], [["it' i ."]]]


def rows(outcome):
    assert outcome.code == 0, outcome.stderr
    return [result["rows"] for result in outcome.json["results"]]


def test_a_later_run_knows_the_routines(lz):
    Path("definitions.sql").write_text(DEFINITIONS)
    Path("job.btq").write_text(JOB)
    assert lz("run", "definitions.sql").code == 0
    assert rows(lz("run", "job.btq", "--json")) == ROWS


def test_a_folder_s_files_know_them_in_any_order(lz):
    Path("src").mkdir()
    Path("src/a_job.btq").write_text(JOB)
    Path("src/z_definitions.sql").write_bytes(DEFINITIONS.replace("\n", "\r\n").encode("utf-8-sig"))
    report = lz("convert", "src", "--out", "out", "--json").json
    assert [file["status"] for file in report["files"]] == ["converted", "converted"]
    assert rows(lz("exec", "out/z_definitions.sql", "out/a_job.sql", "--json")) == ROWS


def test_an_import_can_run_a_macro_for_each_record(lz):
    Path("items.csv").write_text("1,washer\n2,nut\n")
    Path("job.btq").write_text(
        f"{DEFINITIONS}.IMPORT VARTEXT ',' FILE = items.csv\n.REPEAT *\n"
        "USING (id VARCHAR(5), name VARCHAR(9)) EXEC shop.add_item (:id, :name);\n"
        "SELECT * FROM shop.item ORDER BY 1;\n"
    )
    assert rows(lz("run", "job.btq", "--data-dir", ".", "--json")) == [[["1", "was"], ["2", "nut"]]]


def test_version_1_is_read():
    macro = read_routine(
        TableName("a", "m"), "Teradata (lz 1): MACRO (k CHAR(2) NOT NULL DEFAULT 'x')"
    )
    (k,) = macro.parameters
    assert (str(k.column.type), k.column.nullable, k.default) == ("CHAR(2)", False, "'x'")
    assert read_routine(TableName("a", "m"), "Written in BigQuery.") is None


@pytest.mark.parametrize(
    ("description", "advice"),
    [("Teradata (lz 3): MACRO ()", "upgrade lz"), ("Teradata (lz 1): MACRO (k", "undo the edit")],
)
def test_a_signature_that_cannot_be_read_is_named(description, advice):
    with pytest.raises(LzError, match=rf"a\.m .*{advice}"):
        read_routine(TableName("a", "m"), description)
