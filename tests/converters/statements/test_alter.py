import pytest

from converters.dispatch import convert_statement, learn_statement
from converters.session import Session
from pipelines.scripts.warehouse_catalog import read_catalog

TABLE = """
CREATE MULTISET TABLE t (k INTEGER NOT NULL, s VARCHAR(2), d DECIMAL(3,1)) UNIQUE PRIMARY INDEX (k);
INSERT INTO t VALUES (1, 'a', 1);
INSERT INTO t VALUES (2, 'A', 1);
"""


@pytest.mark.parametrize(
    "script",
    [
        "ALTER TABLE t ADD c CHAR(1) DEFAULT 'x' NOT NULL, DROP d, RENAME s TO \"s$\"",
        "ALTER TABLE t ADD s VARCHAR(9) CASESPECIFIC TITLE 'It''s', ADD d DECIMAL(9,1) DEFAULT 1",
        "ALTER TABLE t ADD CONSTRAINT c1 CHECK (d > 0), ADD CHECK (k < 9);\n"
        "ALTER TABLE t DROP CONSTRAINT c1",
        "COMMENT ON TABLE t IS 'two\nlines';\nCOMMENT ON COLUMN t.d 'it''s `x`';\n"
        "RENAME TABLE t TO u",
        "CREATE UNIQUE INDEX ix (k, s) ON t;\nALTER TABLE t MODIFY NOT UNIQUE PRIMARY INDEX",
        "CT c (k INT);\nALTER TABLE c ADD FOREIGN KEY (K) REFERENCES WITH NO CHECK OPTION t (k)",
    ],
)
def test_the_warehouse_remembers_what_the_converter_knows(site, script):
    site.run(TABLE + script)
    stored = list(read_catalog(site.warehouse))
    assert stored == [site.session.find_table(table.name) for table in stored]


def test_a_new_column_gives_stored_rows_its_default_and_stays_not_null(site):
    site.run(TABLE + "ALTER TABLE t ADD n INTEGER NOT NULL DEFAULT 7")
    site.log_on()
    assert site.rows("SELECT SUM(n) FROM t") == [("14",)]
    assert site.failure("UPDATE t SET n = NULL") == 3604
    assert site.failure("ALTER TABLE t ADD m INTEGER NOT NULL") == 3559


def test_a_wider_column_takes_longer_values(site):
    site.run(
        TABLE + "ALTER TABLE t ADD s VARCHAR(4), ADD d DECIMAL(5,1);\nINS t (3, 'longer', 1234)"
    )
    assert site.rows("SELECT s, d FROM t WHERE k = 3") == [("long", "1234")]
    assert site.failure("ALTER TABLE t ADD s VARCHAR(1)") == 3558
    assert site.failure("ALTER TABLE t DROP k") == 3557


def test_a_new_rule_must_hold_for_stored_rows(site):
    site.run(TABLE)
    assert site.failure("CREATE UNIQUE INDEX (s) ON t") == 2803
    site.log_on()
    assert site.failure("ALTER TABLE t ADD CHECK (k > 1)") == 5317
    site.log_on()
    site.run("CREATE UNIQUE INDEX (d, k) ON t;\nDROP INDEX (k, d) ON t;\nINS t (0, 'a', 1)")
    assert (
        read_catalog(site.warehouse).find(site.session.table_name(None, "t")).unique_indexes == ()
    )


def test_a_foreign_key_is_declared_only_to_a_primary_key(emit, session):
    emit(TABLE + "CT c (k INT, s VARCHAR(2))")
    soft = "ALTER TABLE c ADD FOREIGN KEY ({0}) REFERENCES WITH NO CHECK OPTION t ({0})"
    assert "fk_k_t FOREIGN KEY (k) REFERENCES main.t (k) NOT ENFORCED" in emit(soft.format("k"))
    assert "NOT ENFORCED" not in emit(soft.format("s"))
    assert [finding.code.code for finding in session.findings] == ["foreign-key-undeclared"]
    assert "DROP CONSTRAINT IF EXISTS fk_k_t" in emit(soft.format("k").replace("ADD", "DROP"))


def test_a_change_that_was_learnt_beforehand_is_still_made(session):
    for text in ("CT t (a INT)", "ALTER TABLE t ADD b DATE"):
        learn_statement(text, 1, session)
    converted = convert_statement("ALTER TABLE t ADD b DATE", 1, Session(catalog=session.catalog))
    assert "ADD COLUMN IF NOT EXISTS b DATE" in converted.statements[0]


def test_a_new_default_for_a_learnt_column_fills_no_rows(session):
    learn_statement("CT t (a INT, b INT)", 1, session)
    change = "ALTER TABLE t ADD b INT DEFAULT 1"
    converted = convert_statement(change, 1, Session(catalog=session.catalog))
    assert [one.split()[0] for one in converted.statements] == ["ALTER"] * len(converted.statements)


def test_dropped_ranges_take_their_rows_with_them(site):
    site.run("""
        CT t (d DATE) PRIMARY INDEX (d)
        PARTITION BY RANGE_N(d BETWEEN DATE '2023-01-01' AND DATE '2024-12-31'
            EACH INTERVAL '1' MONTH);
        CT old (d DATE);
        INS t (DATE '2023-06-01');
        INS t (DATE '2024-06-01');
        ALTER TABLE t MODIFY PRIMARY INDEX
        DROP RANGE BETWEEN DATE '2023-01-01' AND DATE '2023-12-31' EACH INTERVAL '1' MONTH
        ADD RANGE BETWEEN DATE '2025-01-01' AND DATE '2025-12-31' EACH INTERVAL '1' MONTH
        WITH INSERT INTO old
    """)
    assert site.rows("SELECT t.d, old.d FROM t, old") == [("2024-06-01", "2023-06-01")]


def test_tables_swap_names_with_their_rules(site):
    site.run(
        TABLE
        + "CREATE TABLE fresh AS t WITH NO DATA;\nRENAME TABLE t TO old;\nRENAME TABLE fresh AS t"
    )
    assert site.run("INS t (1, 'a', 1)") == 1
    assert site.failure("INS old (1, 'a', 1)") == 2801


def test_a_renamed_view_answers_to_its_new_name_only(site):
    site.run(TABLE + "CV v AS SEL k FROM t;\nRENAME VIEW v TO w")
    assert site.rows("SELECT COUNT(*) FROM w") == [("2",)]
    assert "Not found" in site.failure("SHOW VIEW v")
