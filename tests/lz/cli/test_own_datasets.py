from pathlib import Path

import pytest

from converters.convert import ConvertOptions, ScriptFile, convert_text, learn_tables
from converters.name_mapping import NameMapping
from converters.sql.support import definitions
from lz_core.names import OWN_DATASETS

DDL = "CT d.t (a INT);\n"
LOAD = (
    ".LOGTABLE d.log;\n.LOGON h/u,p;\n.BEGIN IMPORT MLOAD TABLES {0} {1};\n.LAYOUT l;\n"
    ".FIELD a * VARCHAR(9);\n.DML LABEL i;\nINSERT INTO {0} (a) VALUES (:a);\n"
    ".IMPORT INFILE f FORMAT VARTEXT '|' LAYOUT l APPLY i;\n.END MLOAD;\n.LOGOFF;"
)
CHANGES = [
    "INS landing.t (1);",
    "INS INTO Landing.t SEL 1;",
    "UPD balance_control.t SET a = 1;",
    "DEL lz.transfers;",
    "MERGE INTO lz_models.t USING (SEL 1 AS b) s ON a = b WHEN MATCHED THEN DELETE;",
    "CT landing_parts.t (a INT);",
    "DROP TABLE lz_rollback.t;",
    "DROP VIEW landing.t;",
    "REPLACE VIEW landing.t AS SEL 1 AS a;",
    "ALTER TABLE lz_baselines.t ADD b INT;",
    "RENAME TABLE landing.t TO landing.u;",
    "CT landing.t (a INT);\nCOMMENT ON TABLE landing.t IS 'x';",
    "COMMENT ON DATABASE landing IS 'x';",
    "DELETE DATABASE landing ALL;",
    "DROP DATABASE lz;",
    "DROP USER landing;",
    "DATABASE landing;\nDEL t;",
    "DROP PROCEDURE lz.failed;",
    "REPLACE MACRO lz.failed AS (SEL 1;);",
    "REPLACE MACRO d.m AS (DEL landing.t;);",
    "REPLACE PROCEDURE d.p () BEGIN CALL DBC.SysExecSQL('DROP VIEW landing.t'); END;",
    "CT landing.t (a INT);\nCV d.v AS SEL a FROM landing.t;\nDEL d.v;",
    ".IMPORT VARTEXT '|' FILE=f\n.REPEAT *\nUSING (a VARCHAR(9)) INS landing.t (a) VALUES (:a);",
    LOAD.format("landing.t", ""),
    LOAD.format("d.t", "ERRORTABLES landing.e landing.u"),
]


def blockers(converted):
    return [each for each in converted.findings if each.code.severity == "blocked"]


@pytest.mark.parametrize("script", CHANGES)
def test_a_change_is_blocked(script):
    options = ConvertOptions(tables=tuple(tables_of(DDL)))
    last = blockers(convert_text(script, options=options))[-1]
    assert "names.databases" in last.message
    if script.startswith("CT landing"):
        assert last.line == script.count("\n") + 1


def tables_of(ddl):
    return learn_tables([ScriptFile("ddl.sql", ddl)], ConvertOptions())


@pytest.mark.parametrize(
    "names", [NameMapping({"stage": "landing"}, "stage"), NameMapping({"s": "acme-dwh.lz"}, "s")]
)
def test_no_mapping_opens_one(names):
    assert blockers(convert_text("DEL t;", options=ConvertOptions(names=names)))


def test_a_database_of_that_name_can_be_mapped_and_feeds_can_be_read():
    names = NameMapping({"LANDING": "td_landing", "feeds": "landing"})
    converted = convert_text(
        "INS landing.t SEL a FROM feeds.f;", options=ConvertOptions(names=names)
    )
    assert not blockers(converted)
    assert "INTO td_landing.t" in converted.outputs["job.sql"]
    assert "FROM landing.f" in converted.outputs["job.sql"]


@pytest.fixture
def feed_rows(lz):
    Path("f.csv").write_text("id\n1\n")
    lz("land", "f.csv", "--feed", "f", "--date", "2025-01-31")
    return lambda: lz("query", "SELECT id FROM landing.f", "--json").json["rows"]


def test_no_value_given_to_an_output_opens_one(lz, feed_rows):
    scripts = {
        "drop": "DROP VIEW ${DB}.f;",
        "empty": "DELETE DATABASE ${DB};",
        "whole": "SEL 1;\n${SQL};",
        "later": "REPLACE MACRO d.m AS (DELETE FROM ${DB}.f;);",
        "read": "SEL id FROM ${DB}.f;",
    }
    for name, text in scripts.items():
        Path(f"{name}.btq").write_text(text)
    lz("convert", *(f"{name}.btq" for name in scripts), "--out", "out")
    values = ("--var", "DB=Landing", "--var", "SQL=DROP VIEW landing.f")
    codes = [lz("exec", f"out/{name}.sql", *values).code for name in scripts]
    assert (codes, feed_rows()) == ([125, 125, 125, 125, 0], [["1"]])
    Path("lz.yaml").write_text("names:\n  databases:\n    landing: td_landing\n")
    lz("exec", "out/empty.sql", *values)
    assert feed_rows() == [["1"]]


@pytest.mark.parametrize(
    "script", ["DROP VIEW their.f;", "DELETE DATABASE their ALL;", LOAD.format("their.f", "")]
)
def test_no_output_that_an_earlier_lz_allowed_opens_one(lz, feed_rows, script):
    Path("job.btq").write_text(script)
    lz("convert", "job.btq", "--out", "out")
    for output in Path("out").glob("job*"):
        output.write_text(output.read_text().replace("their", "landing"))
    refused = lz("exec", "out/job.sql")
    assert "lz's own dataset" in refused.stderr
    assert (refused.code, feed_rows()) == (125, [["1"]])


def test_no_name_that_dynamic_sql_computes_opens_one(lz, feed_rows):
    Path("p.btq").write_text(
        "REPLACE PROCEDURE d.p (IN n VARCHAR(30))"
        " BEGIN CALL DBC.SysExecSQL('DROP VIEW ' || n); END;\n"
        "CV d.v$ AS SEL 1 AS a;\nCALL d.p('d.v$');\nCALL d.p('\"LANDING\".f');"
    )
    ran = lz("run", "p.btq")
    assert "line 4" in ran.stderr and "line 3" not in ran.stderr
    assert feed_rows() == [["1"]]


def test_the_list_is_whole():
    from balance_control.ledger_schema import DATASET as LEDGER
    from pipelines.landing.view import DATASET, PARTS_DATASET
    from pipelines.models.journal import DATASET as MODELS
    from pipelines.profiling.checks import DATASET as PROFILE
    from pipelines.validation.rebaseline import DATASET as BASELINES

    assert {LEDGER, DATASET, PARTS_DATASET, MODELS, BASELINES, PROFILE} <= OWN_DATASETS
    assert f"({'|'.join(sorted(OWN_DATASETS))})" in definitions()["changeable"]
