import pytest

from converters.dispatch import convert_statement
from converters.findings import UntranslatableError

STOCK = """
CREATE MULTISET TABLE stock (k INTEGER NOT NULL, n INTEGER CHECK (n >= 0), s VARCHAR(4))
UNIQUE PRIMARY INDEX (k);
INSERT INTO stock VALUES (1, 10, 'a');
INSERT INTO stock VALUES (2, 20, 'b');
INSERT INTO stock VALUES (3, 30, 'c');
CREATE MULTISET TABLE delta (j INTEGER, v DECIMAL(5,1), code CHAR(3));
INSERT INTO delta VALUES (2, 5.9, 'B');
INSERT INTO delta VALUES (9, 7, 'z');
"""
ALL = "SELECT k, n FROM stock ORDER BY k"


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE a FROM stock a, delta b SET n = a.n + b.v WHERE a.k = b.j",
        "UPD stock FROM (SEL code, v FROM delta) d SET stock.n = n + v WHERE s = code",
        "UPDATE stock SET n = n + delta.v WHERE k = delta.j",
        "UPDATE a FROM delta b JOIN stock a ON a.k = b.j SET n = n + v",
        "UPDATE stock AS x SET n = n + (SELECT MAX(v) FROM delta WHERE j = x.k) "
        "WHERE k IN (SEL j FROM delta)",
        "MERGE stock USING delta ON k = j WHEN MATCHED THEN UPD SET n = n + v",
        "UPDATE stock SET n = n + 5.9 WHERE k = 2 ELSE INSERT stock (2, 0, NULL)",
    ],
)
def test_every_form_of_update(site, statement):
    site.run(STOCK)
    assert site.run(statement) == 1
    assert site.rows(ALL) == [("1", "10"), ("2", "25"), ("3", "30")]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM stock WHERE stock.k = delta.j",
        "DEL a FROM stock a, delta b WHERE a.s = b.code AND (a.n = 20 OR a.n = 10)",
        "DELETE stock, delta WHERE n BETWEEN v * 2 AND v * 4",
        "DELETE FROM stock WHERE k IN (SELECT j FROM delta)",
        "MERGE INTO stock t USING delta d ON t.k = d.j WHEN MATCHED THEN DELETE",
    ],
)
def test_every_form_of_delete(site, statement):
    site.run(STOCK)
    assert site.run(statement) == 1
    assert site.rows(ALL) == [("1", "10"), ("3", "30")]


def test_only_the_rules_on_changed_columns_are_guarded(emit):
    emit(STOCK)
    assert emit("UPDATE stock SET s = 'quince'") == "UPDATE main.stock\nSET s = 'quin'\nWHERE TRUE"
    assert emit("DELETE stock ALL") == "DELETE FROM main.stock WHERE TRUE"


def test_a_join_without_an_equality_is_no_correlated_subquery(emit):
    emit(STOCK)
    assert "EXISTS" not in emit("DELETE FROM stock WHERE stock.k < delta.j")


@pytest.mark.parametrize("mode", ["teradata", "ansi"])
def test_a_broken_rule_undoes_the_statement(site, mode):
    site.run(STOCK)
    site.log_on(session_mode=mode)
    assert site.failure("UPDATE stock SET k = 1 WHERE k = 2") == 2801
    assert site.failure("UPDATE stock SET n = n - 15") == 5317
    assert (
        site.failure("MERGE stock USING delta ON k = j WHEN NOT MATCHED THEN INSERT (1, v, code)")
        == 2801
    )
    assert site.run("UPDATE stock SET k = k + 1") == 3
    assert site.rows(ALL) == [("2", "10"), ("3", "20"), ("4", "30")]


def test_a_column_may_be_named_like_its_table(site):
    site.run("CT tally (tally INT);\nINS tally (1);\nUPDATE tally SET tally = tally + 1")
    site.run("UPDATE tally SET tally = 5 WHERE tally = 2 ELSE INSERT tally (0)")
    assert site.run("INSERT INTO tally SELECT tally FROM tally") == 0
    assert site.rows("SELECT tally FROM tally") == [("5",)]


def test_an_upsert_inserts_what_is_missing(site):
    site.run(STOCK)
    assert (
        site.run("UPDATE stock SET n = 0 WHERE k = 4 ELSE INSERT INTO stock (k, n) VALUES (4, 40)")
        == 1
    )
    assert site.rows(ALL)[-1] == ("4", "40")


def test_a_merge_reads_unqualified_names_of_its_insert_from_the_source(site):
    site.run(STOCK)
    count = site.run("""
        MERGE INTO stock t USING (SELECT j, v, code FROM delta) AS d (k, n, s) ON t.k = d.k
        WHEN NOT MATCHED THEN INSERT VALUES (k, n, s) WHEN MATCHED THEN UPDATE SET n = DEFAULT
    """)
    assert count == 2
    assert site.rows(ALL) == [("1", "10"), ("2", None), ("3", "30"), ("9", "7")]


def test_rows_are_written_through_simple_views(site):
    site.run(
        STOCK
        + """
        CREATE VIEW big (id, amount, twice) AS LOCKING ROW FOR ACCESS
        SELECT k, n, n * 2 FROM stock WHERE n > 10;
        CREATE VIEW other.bigger AS (SELECT * FROM main.big b WHERE b.id > 2)
    """
    )
    site.log_on()
    assert site.run("UPDATE big SET amount = twice + 1") == 2
    assert site.run("INSERT INTO other.bigger (id, amount) VALUES (4, 5)") == 1
    assert site.run("DELETE FROM other.bigger WHERE twice > 0") == 1
    assert site.failure("INSERT INTO big (id) VALUES (1)") == 2801
    assert site.failure("UPDATE big SET twice = 1") == 3659
    assert site.rows(ALL) == [("1", "10"), ("2", "41"), ("4", "5")]


def test_a_view_that_groups_takes_no_rows(site):
    site.run(STOCK + "CREATE VIEW total AS SELECT SUM(n) AS n FROM stock")
    assert site.failure("DELETE FROM total") == 3823


def test_an_outer_join_to_the_target_is_refused(emit):
    with pytest.raises(UntranslatableError, match="outer join"):
        emit("UPDATE a FROM stock a LEFT JOIN delta b ON a.k = b.j SET n = 0")


@pytest.mark.parametrize(
    ("statement", "happens"),
    [
        ("ABORT 'negative' FROM stock WHERE n < 0", "false"),
        ("ABORT WHERE stock.k = delta.j", "true"),
        ("ROLLBACK WORK FROM stock WHERE COUNT(*) = 3", "true"),
        ("ABORT WHERE (SELECT COUNT(*) FROM delta) = 0", "false"),
    ],
)
def test_abort_tests_its_condition(site, statement, happens):
    site.run(STOCK)
    condition = convert_statement(statement, 1, site.session).condition
    assert site.googlesql(f"SELECT {condition}") == [[happens]]


def test_a_checked_view_takes_only_rows_that_it_and_those_under_it_show(site):
    site.run("""
        CREATE MULTISET TABLE t (k INTEGER, s CHAR(1));
        CREATE VIEW low AS SELECT k AS n, s FROM t WHERE k < 5;
        CREATE VIEW v AS SELECT n AS z, s FROM low WHERE s = 'a' WITH CHECK OPTION;
        INS low (7, 'b');
        INS v (3, 'A')
    """)
    site.log_on()
    assert site.failure("INS v (7, 'a')") == 3564
    assert site.failure("INS v SELECT 1, NULL") == 3564
    assert site.failure("UPDATE v SET z = z + 2") == 3564
    assert site.failure("UPDATE v SET s = 'a' WHERE z = 9 ELSE INSERT v (9, 'a')") == 3564
    assert site.run("UPDATE v SET z = z + 1") == 1
    assert site.rows("SELECT k FROM t ORDER BY 1") == [("4",), ("7",)]
