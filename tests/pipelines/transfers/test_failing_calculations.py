"""A calculation that fails for one record rejects that record, and the others are loaded."""

import pytest

from tests.pipelines.transfers.site import INSERT, bteq, fastload, multiload, tpt

N, X, DAY = (
    "CAST(:name AS BIGINT)",
    "CAST(:name AS FLOAT)",
    "CAST(:name AS DATE FORMAT 'YYYY-MM-DD')",
)
# The column's type, its value, a field for which that works, one for which it fails, and the code.
CALCULATIONS = [
    ("FLOAT", f"LN({N})", "1", "0", 2607),
    ("FLOAT", f"LOG({X})", "1", "-1", 2605),
    ("FLOAT", f"SQRT({X})", "4", "-4", 2603),
    ("FLOAT", f"EXP({X})", "1", "1000", 2616),
    ("FLOAT", f"ACOS({X})", "1", "2", 9134),
    ("FLOAT", f"POWER({X}, 0.5)", "4", "-4", 2622),
    ("FLOAT", f"{X} ** -1", "4", "0", 2622),
    ("FLOAT", f"1e300 / {X}", "4", "1e-300", 2616),
    ("FLOAT", f"7 MOD {X}", "4", "0", 2618),
    ("FLOAT", f"DEGREES({X})", "4", "1e308", 2616),
    ("INTEGER", f"7 / {N}", "4", "0", 2618),
    ("INTEGER", "ABS(CAST(:name AS INTEGER))", "-4", "-2147483648", 2616),
    ("INTEGER", f"WIDTH_BUCKET(1, 0, {N}, 2)", "4", "0", 2618),
    ("BIGINT", f"-{N}", "4", "-9223372036854775808", 2616),
    ("BIGINT", f"ROUND({N}, -1)", "4", "9223372036854775807", 2616),
    ("DECIMAL(9,2)", "7.5 / CAST(:name AS DECIMAL(9,2))", "4", "0", 2618),
    ("DECIMAL(9,2)", X, "4", "1e300", 2616),
    ("DATE", f"DATE '2024-01-31' + {N}", "4", "9999999", 2665),
    ("DATE", f"ADD_MONTHS(DATE '2024-01-31', {N})", "4", "999999", 2665),
    ("DATE", f"OADD_MONTHS(DATE '2024-01-31', {N})", "4", "999999", 2665),
    ("DATE", f"{DAY} + INTERVAL '1' YEAR", "2024-01-31", "9999-12-31", 2665),
    ("DATE", f"NEXT_DAY({DAY}, 'MON')", "2024-01-31", "9999-12-31", 2665),
    ("DATE", f"ROUND({DAY}, 'YEAR')", "2024-01-31", "9999-12-31", 2665),
    ("DATE", f"TD_WEEK_END({DAY})", "2024-01-31", "9999-12-31", 2665),
    ("DATE", f"NEXT({DAY})", "2024-01-31", "9999-12-31", 2665),
    ("PERIOD(DATE)", f"PERIOD(DATE '2024-01-01', {DAY})", "2024-01-31", "2023-12-31", 9103),
    ("TIMESTAMP", f"TO_TIMESTAMP({N})", "4", "999999999999", 2665),
    ("INTERVAL DAY(4)", f"CAST({N} AS INTERVAL DAY(4))", "4", "99999999", 7453),
    ("VARCHAR(9)", f"SUBSTR('abc', 1, {N})", "2", "-1", 2663),
    ("VARCHAR(9)", f"LEFT('abc', {N})", "2", "-1", 9134),
    ("VARCHAR(9)", f"LPAD('abc', {N}, '0')", "5", "-1", 9134),
    ("VARCHAR(9)", f"CHR({N})", "65", "-1", 9134),
    ("INTEGER", f"INSTR('abc', 'b', 1, {N})", "1", "0", 9134),
    ("VARCHAR(9)", f"REGEXP_SUBSTR('abc', 'b', {N})", "1", "0", 9134),
    ("VARCHAR(9)", "REGEXP_REPLACE('abc', :name, 'x')", "b", "(", 9134),
    ("JSON(99)", ":name", "[1]", "[1", 7548),
]


def scripts(types, values):
    """Each record has its number, and then a field for each value, which knows it as :name."""
    columns = ", ".join(f"c{n} {type_}" for n, type_ in enumerate(types))
    fields = "".join(f".FIELD f{n} * VARCHAR(30);\n" for n in range(len(types)))
    listed = ", ".join(value.replace(":name", f":f{n}") for n, value in enumerate(values))
    script = multiload(f"{fields}.DML LABEL i; INSERT stock VALUES (:k, {listed});", "APPLY i")
    return f"CREATE MULTISET TABLE stock (k INTEGER, {columns});", script


def load(site, types, values, records):
    lines = [f"i|{k}|||{'|'.join(record)}" for k, record in enumerate(records)]
    outcome = site.run(*scripts(types, values), records=lines)
    assert outcome.code == 0, outcome.stderr


def test_each_calculation_rejects_its_own_record(site):
    types, values, good, bad, codes = zip(*CALCULATIONS, strict=True)
    faulty = [(*good[:n], text, *good[n + 1 :]) for n, text in enumerate(bad)]

    load(site, types, values, [good, [""] * len(good), *faulty])

    assert site.rows("SELECT ErrorField, ErrorCode FROM main.et_stock") == sorted(
        f"c{n}|{code}" for n, code in enumerate(codes)
    )
    filled = " + ".join(f"IF(c{n} IS NULL, 0, 1)" for n in range(len(good)))
    assert site.rows(f"SELECT k, {filled} FROM main.stock") == [f"0|{len(good)}", "1|0"]


def test_the_analyzer_accepts_every_calculation(site):
    pytest.importorskip("zetasql")
    types, values, *_ = zip(*CALCULATIONS, strict=True)
    paths = [site.folder / "ddl.btq", site.folder / "load.mld"]
    for path, script in zip(paths, scripts(types, values), strict=True):
        path.write_text(script)

    outcome = site.lz("convert", *paths, "--out", site.folder / "out", "--check")

    assert outcome.code == 0, outcome.stdout + outcome.stderr


def test_a_calculation_that_is_not_reached_rejects_nothing(site):
    values = [
        f"CASE WHEN {N} = 0 THEN 7 WHEN LN({N}) > 0 THEN 8 END",
        f"COALESCE(NULLIF({N}, 1), 9 / {N})",
    ]

    load(site, ["INTEGER"] * 2, values, [("0", "0"), ("5", "1"), ("-1", "1")])

    assert site.rows() == ["0|7|0", "1|8|9"]
    assert site.rows("SELECT SourceSeq, ErrorCode FROM main.et_stock") == ["3|2607"]


def test_a_check_that_cannot_be_calculated_is_not_passed(site):
    types = ["INTEGER CHECK (LN(c0) >= 0)", "INTEGER CHECK (9 / c1 > 0)"]

    load(site, types, [":name"] * 2, [("1", "1"), ("", ""), ("0", "1"), ("1", "0")])

    assert site.rows() == ["0|1|1", "1||"]
    assert site.rows("SELECT SourceSeq, ErrorCode FROM main.et_stock") == ["3|5317", "4|5317"]


TABLE = "CREATE MULTISET TABLE stock (k INTEGER, name VARCHAR(5), n INTEGER);"
ROOT = INSERT.replace(":n)", "SQRT(:n))")


@pytest.mark.parametrize(
    ("script", "prefix"),
    [
        (fastload(insert=ROOT), ""),
        (tpt().replace(INSERT, ROOT), ""),
        (tpt(operator="STREAM").replace(INSERT, ROOT), ""),
        (multiload(f".DML LABEL i; {ROOT}", "APPLY i", begin="LOAD ERRORTABLE stock_et"), "i|"),
        (bteq(ROOT), ""),
    ],
    ids=["FastLoad", "TPT Load", "TPT Stream", "TPump", "BTEQ"],
)
def test_every_utility_goes_on(site, script, prefix):
    site.run(TABLE, script, records=[prefix + each for each in ("1|a|4", "2|b|-4", "3|c|9")])

    assert site.rows() == ["1|a|2", "3|c|3"]
    assert site.tally() == (3, 2, 1, 0, 0)


@pytest.mark.parametrize(
    "script",
    [
        fastload(insert=INSERT.replace(":n)", "ratio(:n))")),
        bteq("INSERT INTO stock (n) SELECT ratio(:n) FROM (SELECT 1 AS one) d;"),
    ],
    ids=["load", "request"],
)
def test_a_message_names_no_line_of_generated_sql(site, script):
    function = (
        "CREATE FUNCTION ratio (n INTEGER) RETURNS INTEGER LANGUAGE SQL CONTAINS SQL"
        " DETERMINISTIC COLLATION INVOKER INLINE TYPE 1 RETURN 1 / n;"
    )

    outcome = site.run(TABLE, function, script, records=["1|a|0"])

    assert "division by zero" in outcome.stderr
    assert "(line " not in outcome.stderr


def test_a_bad_argument_has_the_same_code_outside_a_load(site):
    codes = {"SQRT(-1)": 2603, "LOG(0)": 2605, "LN(0)": 2607, "POWER(-4, 0.5)": 2622}

    shown = site.run("".join(f"SEL {value};\n" for value in codes)).stderr

    for line, code in enumerate(codes.values(), start=1):
        assert f"line {line}: Failure {code}" in shown
