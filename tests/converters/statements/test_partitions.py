import pytest

from converters.dispatch import convert_statement, learn_statement
from converters.session import Session

YEARS = """CREATE MULTISET TABLE t (k INT, d DATE) PRIMARY INDEX (k) PARTITION BY RANGE_N(
    d BETWEEN DATE '2023-01-01' AND '2024-12-31' EACH INTERVAL '1' MONTH)"""
NEXT_YEAR = """ALTER TABLE t MODIFY PRIMARY INDEX
    DROP RANGE BETWEEN DATE '2023-01-01' AND DATE '2023-12-31' EACH INTERVAL '1' MONTH
    ADD RANGE BETWEEN DATE '2025-01-01' AND DATE '2025-12-31' EACH INTERVAL '1' MONTH WITH DELETE"""


def test_no_statement_stores_a_row_outside_the_ranges(site):
    site.run(f"{YEARS};\nINS t (1, DATE '2024-12-31')")
    site.log_on()
    assert site.failure("INS t (2, DATE '2025-01-01')") == 5728
    assert site.failure("INS t SELECT 2, NULL") == 5728
    assert site.failure("UPDATE t SET d = d + 1") == 5728
    assert site.rows("SELECT * FROM t") == [("1", "2024-12-31")]


def test_later_jobs_keep_to_the_altered_ranges(site):
    site.run(f"{YEARS};\n{NEXT_YEAR}")
    site.log_on()
    assert site.run("INS t (1, DATE '2025-12-31')") == 1
    assert site.failure("INS t (1, DATE '2023-12-31')") == 5728
    site.run("ALTER TABLE t MODIFY PRIMARY INDEX ADD RANGE NO RANGE")
    assert site.run("INS t (1, DATE '2023-12-31')") == 1


def test_a_change_in_another_file_only_widens_the_ranges(session):
    for text in (YEARS, NEXT_YEAR):
        learn_statement(text, 1, Session(catalog=session.catalog))
    (guard,) = convert_statement("INS t (1, DATE)", 1, session).before
    assert "BETWEEN DATE '2023-01-01' AND DATE '2025-12-31'" in guard


@pytest.mark.parametrize(
    ("level", "taken", "refused"),
    [
        ("RANGE_N(k BETWEEN *, 1, 5 AND 9, 20 AND 29 EACH 2, UNKNOWN)", "-1 9 NULL", "10 30"),
        ("RANGE_N(k MOD 7 BETWEEN 1, 5, *)", "1 6", "7 NULL"),
        ("(COLUMN, RANGE_N(k BETWEEN 1 AND 2, NO RANGE) ADD 5)", "3", "NULL"),
        ("CASE_N(k < 0, k > 5, UNKNOWN)", "-1 6 NULL", "0"),
        ("CASE_N(k < 0, NO CASE)", "0", "NULL"),
    ],
)
def test_each_form_takes_the_rows_that_teradata_takes(site, level, taken, refused):
    site.run(f"CREATE MULTISET TABLE t (k INT) PRIMARY INDEX (k) PARTITION BY {level}")
    assert {site.run(f"INS t ({value})") for value in taken.split()} == {1}
    assert {site.failure(f"INS t ({value})") for value in refused.split()} == {5728}


@pytest.mark.parametrize(
    ("ranges", "is_noted"),
    [("'2024-01-01' AND *, NO RANGE OR UNKNOWN", False), ("DATE - 9 AND DATE", True)],
)
def test_a_table_that_takes_any_row_has_no_guard(emit, session, ranges, is_noted):
    table = f"CREATE MULTISET TABLE t (d DATE) PARTITION BY RANGE_N(d BETWEEN {ranges})"
    assert "ASSERT" not in emit(f"{table};\nINS t (NULL)")
    assert ("partition-range-open" in [f.code.code for f in session.findings]) is is_noted
