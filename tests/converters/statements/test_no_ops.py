import pytest

from converters.dispatch import convert_statement
from converters.findings import UntranslatableError


@pytest.mark.parametrize(
    "statement",
    [
        "SET QUERY_BAND = 'job=a;' FOR SESSION",
        "GRANT SELECT, INSERT ON db TO someone WITH GRANT OPTION",
        "COLLECT STATS USING SAMPLE COLUMN (a), COLUMN (PARTITION) ON t",
        "COLLECT STATISTICS t INDEX (a)",
        "CREATE INDEX (a) ON t",
        "LOCKING TABLE t FOR WRITE",
        "EXPLAIN DELETE FROM t",
        "ALTER FUNCTION db.f (INTEGER) EXECUTE PROTECTED",
        "ALTER PROCEDURE p COMPILE WITH NO SPL",
        "RENAME SPECIFIC FUNCTION f_int TO f_integer",
        "ALTER JOIN INDEX j, FALLBACK",
    ],
)
def test_tuning_and_rights_become_notes(emit, session, statement):
    assert emit(f"CT t (a INT);\n{statement}") == ""
    assert [finding.code.severity for finding in session.findings] == ["note"]


@pytest.mark.parametrize(
    "statement",
    [
        "HELP TABLE t",
        "SHOW TABLE main.t",
        "HELP COLUMN t.a",
        "HELP STATS t",
        "COLLECT STATS ON t",
        "COMMENT ON t",
    ],
)
def test_a_look_at_a_table_fails_if_it_is_missing(site, statement):
    assert "Not found" in site.failure(statement)
    site.run("CT t (a INT)")
    assert site.run(statement) == 1


def test_a_type_is_left_out_and_its_uses_are_blocked(emit, session):
    assert emit("CREATE TYPE db.scores AS INTEGER ARRAY [1:4];\nDROP CSV SCHEMA layout") == ""
    assert [finding.code.code for finding in session.findings] == ["type-left-out"] * 2
    with pytest.raises(UntranslatableError):
        emit("CT t (a INT, b scores)")


@pytest.mark.parametrize(
    "statement",
    ["DROP INDEX by_a", "CREATE UNIQUE INDEX by_a ON t (a)", "SEL DATE + INTERVAL '3 days'"],
)
def test_other_databases_syntax_fails_as_in_teradata(site, statement):
    site.run("CT t (a INT)")
    assert site.failure(statement) == 3706


def test_a_join_index_can_be_named_and_dropped_later(site):
    site.run("CT t (a INT);\nCREATE JOIN INDEX j AS SELECT a, ROWID FROM t PRIMARY INDEX (a)")
    site.log_on()
    site.run("COLLECT STATS ON j COLUMN (a);\nDROP JOIN INDEX j")
    assert "Not found" in site.failure("DROP JOIN INDEX j")


def test_delete_database_drops_what_it_holds(site):
    site.run("CREATE DATABASE d FROM dbc AS PERM = 10;\nCT d.t (a INT);\nDELETE DATABASE d ALL")
    assert site.warehouse.tables("d") == []
    site.run("DROP DATABASE d")


def test_a_users_password_reaches_nothing(emit, session):
    sql = emit('CREATE USER u AS PERM = 0, PASSWORD = "s3cret" /* s3cret */')
    assert "s3cret" not in sql + repr(session.findings)


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("INTERVAL -'05:30' HOUR TO MINUTE", "-05:30"),
        ("'GMT+2'", "+02:00"),
        ("5.5", "+05:30"),
        ("'America Pacific'", "America/Los_Angeles"),
        ("LOCAL", "UTC"),
    ],
)
def test_the_sessions_time_zone(session, written, zone):
    convert_statement("SET TIME ZONE 1", 1, session)
    convert_statement(f"SET TIME ZONE {written}", 1, session)
    assert session.settings.time_zone == zone


@pytest.mark.parametrize("statement", ["DEL FROM t WHERE t.b = 1", "INS t SEL a, a FROM t"])
def test_a_statement_that_does_not_fit_the_ddl_runs_only_if_the_table_differs(site, statement):
    site.run("CT t (a INT)")
    assert site.failure(statement)
    assert "ddl-mismatch" in [finding.code.code for finding in site.session.findings]
    site.googlesql("ALTER TABLE main.t ADD COLUMN b INT64", "INSERT main.t (a, b) VALUES (1, 1)")
    assert site.run(statement) == 1


def test_a_column_of_no_table_fails_as_in_teradata(site):
    assert site.failure("SEL b") == 5628
