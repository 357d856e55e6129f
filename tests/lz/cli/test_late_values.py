"""A variable that `lz exec` fills in gives what `lz run` gives, or is refused."""

from pathlib import Path

import pytest

TABLE = """CREATE VOLATILE MULTISET TABLE t (k INTEGER, m DECIMAL(5,2), c VARCHAR(9), d DATE)
ON COMMIT PRESERVE ROWS;
INS t (7, 1.5, '007', DATE '2025-01-31');
"""
VALUES = ["--var=N=7", "--var=X=ab", "--var=DAY=1250131", "--var=LONG=20250131120001"]


def execute(lz, script):
    Path("a.btq").write_text(script)
    assert lz("convert", "a.btq", "--out", "out").code == 0
    return lz("exec", "out/a.sql", *VALUES, "--json")


def test_a_whole_number_has_its_type(lz):
    expected = {
        "SEL x / 2 FROM (SEL ${N} AS x) q": "3",
        "SEL COALESCE(NULLIF(k, 7), ${N}) / 2 FROM t": "3",
        "SEL 'a' || TRIM(${DAY})": "a1250131",
        "SEL CAST(${DAY} AS VARCHAR(9))": "1250131",
        "SEL 'a' || (${N} + 1)": "a          8",
        "SEL d - ${N} FROM t WHERE d = ${DAY} AND c = ${N} AND k < ${LONG}": "2025-01-24",
        "SEL CAST(${DAY} AS DATE)": "2025-01-31",
        "SEL CAST(${LONG} AS BIGINT)": "20250131120001",
        "SEL TOP ${N} '${X}' || c FROM t WHERE c <> '${X}'": "ab007",
        "SEL '${X}' FROM t UNION SEL '${X}' FROM t": "ab",
        "INS t (${DAY}, ${N}, '${X}', ${DAY}); SEL m / 2 FROM t WHERE c = 'AB'": "3.5",
    }
    outcome = execute(lz, TABLE + "".join(f"{query};\n" for query in expected))
    assert [each["rows"] for each in outcome.json["results"]] == [[[v]] for v in expected.values()]
    assert lz("run", "a.btq", *VALUES, "--json").json["results"] == outcome.json["results"]


@pytest.mark.parametrize(
    ("statement", "variable"),
    [
        ("SEL 'a' || ${N}", "N"),
        ("SEL 'a' || x FROM (SEL COALESCE(${N}, 0) AS x) q", "N"),
        ("UPDATE t SET c = ${N}", "N"),
        ("SEL '${X}' FROM t UNION ALL SEL c FROM t", "X"),
        ("SEL x FROM (SEL 'a' || '${X}' AS x) q UNION ALL SEL c FROM t", "X"),
        ("SEL ${N} FROM t UNION ALL SEL k FROM t", "N"),
        ("CREATE TABLE u AS (SEL '${X}' AS x) WITH DATA", "X"),
        ("CREATE VIEW v AS SEL ${N} AS x", "N"),
        ("SEL c FROM t ORDER BY ${N}", "N"),
        ("SEL ${LONG} / 2", "LONG"),
        ("SEL TRIM(${LONG})", "LONG"),
        ("SEL k FROM t WHERE ${N} = 'x'", "N"),
    ],
)
def test_a_value_whose_size_decides_a_result_is_refused(lz, statement, variable):
    outcome = execute(lz, f"{TABLE}{statement};")
    assert outcome.code == 125
    assert f"give --var {variable}=VALUE to `lz convert`" in outcome.json["error"]


def test_a_wrapper_converts_such_a_script_when_it_runs(lz):
    Path("a.sh").write_text("bteq <<E\nSEL '$1' UNION ALL SEL 'abc';\nE\n")
    assert lz("convert", "a.sh", "--out", "out").code == 0
    assert "lz run" in Path("out/a.sh").read_text()
