"""An integer that has left its type's range is never stored, wherever it comes from."""

import pytest

TABLES = """CREATE MULTISET TABLE src (k INTEGER, n INTEGER, low INTEGER, tiny BYTEINT);
INSERT INTO src VALUES (1, 2000000000, -2147483648, -128);
INSERT INTO src VALUES (1, 2000000000, 0, 0);
CREATE MULTISET TABLE tgt (k INTEGER, n INTEGER, tiny BYTEINT);
INSERT INTO tgt VALUES (1, 0, 0);
REPLACE VIEW totals AS SELECT k, SUM(n) AS total FROM src GROUP BY 1;
REPLACE VIEW doubled AS SELECT k, n * 2 AS n FROM src;
REPLACE VIEW on_doubled AS SELECT * FROM doubled;
REPLACE VIEW plain (id, amount) AS LOCKING ROW FOR ACCESS SELECT k, n FROM src;
REPLACE VIEW on_plain AS SELECT * FROM plain;
"""
INSERT = "INSERT INTO tgt (n) "
OVERFLOWS = [
    f"{INSERT} SEL total FROM totals",
    f"{INSERT} SEL n FROM on_doubled",
    f"{INSERT} SEL MAX(m) FROM doubled AS d (j, m)",
    f"{INSERT} SEL (SEL total FROM totals)",
    f"{INSERT} SEL DISTINCT t FROM (SEL n + n AS t FROM src) d",
    f"{INSERT} SEL t FROM (SEL n + n AS t FROM src GROUP BY 1) d",
    f"{INSERT} WITH c AS (SEL SUM(n) AS t FROM src) SEL t FROM c",
    f"{INSERT} WITH RECURSIVE r (i, t) AS (SEL k, n FROM src"
    " UNION ALL SEL i + 1, t + t FROM r WHERE i < 2) SEL t FROM r",
    f"{INSERT} SEL k FROM src UNION SEL total FROM totals",
    f"{INSERT} SEL k FROM (SEL k FROM src UNION SEL total FROM totals) d",
    f"{INSERT} SEL SUM(n) OVER () FROM src",
    f"{INSERT} SEL CSUM(n, k) FROM src",
    f"{INSERT} SEL LAG(n) OVER (ORDER BY k) FROM doubled",
    f"{INSERT} SEL -low FROM src",
    f"{INSERT} SEL 0 - low FROM src",
    f"{INSERT} SEL low / -1 FROM src",
    f"{INSERT} SEL BITOR(n + n, 1) FROM src",
    "INSERT INTO tgt (tiny) SEL ABS(tiny) FROM src",
    "CREATE TABLE copied AS (SEL * FROM totals) WITH DATA",
    "CREATE TABLE copied AS doubled WITH DATA",
    "UPDATE tgt FROM totals SET n = totals.total WHERE tgt.k = totals.k",
    "MERGE INTO tgt USING totals s ON tgt.k = s.k WHEN MATCHED THEN UPDATE SET n = s.total",
    "MERGE INTO tgt USING (SEL * FROM totals) s ON tgt.k = s.k + 1"
    " WHEN NOT MATCHED THEN INSERT (k, n) VALUES (s.k + 1, s.total)",
]


def test_an_overflow_is_refused_from_every_source(site):
    site.run(TABLES)
    site.log_on()  # the views are now known only by what the warehouse has recorded

    assert {each: site.failure(each) for each in OVERFLOWS} == dict.fromkeys(OVERFLOWS, 2616)
    assert site.rows("SEL n FROM tgt") == [("0",)]


def test_an_identity_stops_at_the_end_of_its_type(site):
    identity = "GENERATED ALWAYS AS IDENTITY (START WITH 127)"
    site.run(
        f"CREATE MULTISET TABLE t (id BYTEINT {identity}, n INTEGER);\nINSERT t (n) VALUES (1)"
    )

    assert site.failure("INSERT t (n) VALUES (2)") == 2616
    assert site.failure("INSERT t (n) SEL n FROM t") == 2616


@pytest.mark.parametrize(
    ("query", "is_guarded"),
    [
        ("SEL COUNT(*) FROM src", True),
        ("SEL SUM(1) FROM src", True),
        ("SEL ROW_NUMBER() OVER (ORDER BY k) FROM src", True),
        ("SEL n FROM no_ddl", True),
        ("SEL COUNT(*) MOD 7 FROM src", False),
        ("SEL amount FROM plain", False),
        ("SEL amount / 2 FROM on_plain", False),
        ("SEL k FROM on_doubled", False),
        ("SEL -tiny FROM src", False),
    ],
)
def test_a_guard_appears_only_where_the_types_prove_nothing(emit, query, is_guarded):
    assert ("lz.fit_integer" in emit(TABLES + INSERT + query)) == is_guarded
