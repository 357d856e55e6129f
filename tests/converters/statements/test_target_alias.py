"""Staging, base and view databases often use the same table names."""

import pytest

from lz_warehouse.interface import QueryError

TABLES = """
    CREATE MULTISET TABLE stg.cust (k INTEGER, cust INTEGER);
    CREATE MULTISET TABLE dw.cust (k INTEGER, n INTEGER);
    CREATE VIEW vw.cust AS SELECT k, n FROM dw.cust;
    INS stg.cust (1, 9);
    INS dw.cust (1, 0);
    INS dw.cust (2, 0)
"""


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM {0} WHERE EXISTS (SELECT 1 FROM stg.cust WHERE {0}.k = stg.cust.k)",
        "DELETE FROM {0} WHERE k IN (SELECT cust.k FROM stg.cust)",
        "DELETE FROM {0} WHERE {0}.k = stg.cust.k",
        "UPDATE {0} SET n = stg.cust.cust WHERE {0}.k = stg.cust.k",
        "MERGE INTO {0} USING stg.cust ON {0}.k = stg.cust.k WHEN MATCHED THEN UPDATE SET n = 9",
    ],
)
def test_a_change_reaches_only_the_matching_row(site, statement):
    site.run(TABLES)
    for target in ("dw.cust", "vw.cust"):
        assert site.run(statement.format(target)) == 1
        assert site.rows("SELECT k FROM dw.cust WHERE n = 0") == [("2",)]
        site.run("DEL dw.cust WHERE k = 1;\nINS dw.cust (1, 0)")


def test_a_subquery_tells_the_tables_apart(site):
    site.run(TABLES)
    missing = "NOT EXISTS (SELECT 1 FROM stg.cust WHERE stg.cust.k = dw.cust.k)"
    assert site.rows(f"SELECT k FROM dw.cust WHERE {missing}") == [("2",)]


def test_a_table_may_be_named_like_a_dataset(site):
    site.run(TABLES)
    assert site.rows("SELECT COUNT(*) FROM stg.cust dw, dw.cust") == [("2",)]
    with pytest.raises(QueryError, match="Name n not found inside dw"):
        site.googlesql("SELECT 1 FROM stg.cust AS dw, dw.n")
