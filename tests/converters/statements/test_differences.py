"""Where BigQuery differs from Teradata, the output gives Teradata's answer or a finding."""

import pytest

FAMILY = """CREATE TABLE parent (k INTEGER NOT NULL PRIMARY KEY);
CREATE TABLE child (k INTEGER REFERENCES parent (k));
"""


def test_a_parent_is_dropped_only_after_its_children(site):
    site.run(FAMILY)

    assert site.failure("DROP TABLE parent") == 5313
    site.log_on()
    assert site.failure("DROP TABLE parent") == 5313
    site.run("DROP TABLE child;\nDROP TABLE parent")


@pytest.mark.parametrize(
    ("script", "code"),
    [
        ("CREATE TABLE t (n NUMBER)", "column-type-changed"),
        ("CREATE TABLE t (s CHAR(2));\nSEL CHAR2HEXINT(s) FROM t", "character-set-assumed"),
        (
            "CREATE TABLE t (k INTEGER, n DECIMAL(5,2));\nREPLACE VIEW v AS SEL * FROM t;\n"
            "DROP TABLE t;\nCREATE TABLE t (k INTEGER, n DECIMAL(9,4));\nSEL n / 3 FROM v",
            "stale-view",
        ),
        (
            "CREATE TABLE t (n DECIMAL(5,2));\nREPLACE VIEW v AS SEL MAX(n) AS m FROM t;\n"
            "DROP TABLE t;\nCREATE TABLE t (n DECIMAL(9,4))",
            "stale-view",
        ),
        (
            "CREATE TABLE t (k INT, n SMALLINT);\nREPLACE VIEW v AS SEL a.n FROM t a, t b;\n"
            "ALTER TABLE t ADD n INTEGER",
            "stale-view",
        ),
        (
            "CREATE TABLE t (k INT) PRIMARY INDEX (k) PARTITION BY RANGE_N(k BETWEEN 1 AND 9);"
            "\nALTER TABLE t MODIFY PRIMARY INDEX DROP RANGE BETWEEN 1 AND 2 EACH 1 WITH DELETE",
            "range-dropped",
        ),
    ],
)
def test_what_cannot_be_kept_is_for_review(emit, session, script, code):
    emit(script)

    assert [f.code.code for f in session.findings if f.code.severity == "review"] == [code]


def test_a_year_below_1000_keeps_its_zeros(site):
    site.run(
        "CREATE TABLE t (d DATE FORMAT 'YYYY-MM-DD', ts TIMESTAMP(0));\n"
        "INSERT t VALUES (DATE '0001-01-01', TIMESTAMP '0999-12-31 00:00:00')"
    )

    rows = site.rows("SEL CAST(d AS CHAR(10)), CAST(ts AS CHAR(19)), TO_CHAR(d, 'DDYYYY') FROM t")

    assert rows == [("0001-01-01", "0999-12-31 00:00:00", "010001")]


def test_letters_beyond_ascii_stay_one_letter(site):
    site.run("CREATE TABLE t (s VARCHAR(9), l VARCHAR(2));\nINSERT t VALUES ('ﬁxŉ', 'Oß')")

    assert site.rows("SEL UPPER(s), CHAR2HEXINT(l), CHAR2HEXINT('Oß') FROM t") == [
        ("ﬁXŉ", "4FDF", "004F00DF")
    ]
    assert site.rows("SEL s FROM t WHERE s LIKE 'FI%' OR LEFT(s, 2) = 'FIX'") == []


def test_polytonic_greek_stays_letter_for_letter(site):
    assert site.rows("SEL UPPER('aᾳῶᾷµß')") == [("Aᾳῶᾷµß",)]


def test_json_must_be_well_formed(site):
    site.run(
        """CREATE TABLE t (k INT, j JSON(99));\nINSERT t VALUES (1, '[0.12345678901234567891]')"""
    )

    assert site.failure("INSERT t VALUES (2, '{')") == 7548
    assert site.failure("UPDATE t SET j = 'text'") == 7548
