"""What statements and loads ask of the translator, beyond the rows of a query."""

import pytest

from converters.session import Parameter
from converters.settings import SiteSettings
from converters.sql.grammar.parser import TeradataParser, parse_expression
from converters.sql.support import definitions, support_statements
from converters.sql.translator import Translator
from converters.sql.values import varchar
from lz_core.names import TableName
from lz_core.schema import Column
from tests.converters.sql.fixture_files import new_session, translate


def column(type_text, **attributes):
    return Column("target", TeradataParser(type_text).data_type(), **attributes)


def assigned(text, target, session=None, lenient=False):
    session = session or new_session()
    session.parameters["field"] = Parameter("src.field", Column("field", varchar(20)))
    translator = Translator(session, 1, lenient)
    scope = translator.row_scope(session.find_table(TableName("main", "trees")).schema)
    value = translator.assign(translator.value(parse_expression(text), scope), target)
    return value.sql, translator.take_failure()


def codes(session):
    return [finding.code.code for finding in session.findings]


@pytest.mark.parametrize(
    ("expression", "type_"),
    [
        ("n / 2", "INTEGER"),
        ("a * a", "DECIMAL(14,4)"),
        ("a + a", "DECIMAL(8,2)"),
        ("a / n", "DECIMAL(15,2)"),
        ("SUM(a)", "DECIMAL(15,2)"),
        ("AVG(a)", "FLOAT"),
        ("200", "SMALLINT"),
        ("s || n", "VARCHAR(21)"),
        ("SUBSTR(s, 2, 3)", "VARCHAR(3)"),
        ("CASE WHEN k = 1 THEN c END", "CHAR(6)"),
        ("(ts - ts) DAY(4) TO SECOND(0)", "INTERVAL DAY(4) TO SECOND(0)"),
        ("NULL", "INTEGER"),
    ],
)
def test_outputs_have_teradatas_types(expression, type_):
    assert str(translate(f"SELECT {expression} FROM trees").schema.columns[0].type) == type_


@pytest.mark.parametrize(
    ("text", "target", "sql"),
    [
        ("n", column("INTEGER"), "n"),
        ("a", column("DECIMAL(9,2)"), "a"),
        ("s", column("VARCHAR(10)"), "s"),
        ("c", column("CHAR(8)"), "c"),
        ("c", column("VARCHAR(8)"), "RPAD(c, 6)"),
        ("s", column("CHAR(3)", uppercase=True), "lz.upper(RTRIM(LEFT(s, 3), ' '))"),
        ("n", column("SMALLINT"), "lz.fit_smallint(n)"),
        ("'2.345'", column("DECIMAL(4,2)"), "NUMERIC '2.34'"),
        ("'05.03.2024'", column("DATE", format="DD.MM.YYYY"), "DATE '2024-03-05'"),
        (":field", column("DATE", format="DD.MM.YYYY"), "lz.to_date(src.field, '%d.%m.%Y')"),
        ("NULL", column("DATE"), "CAST(NULL AS DATE)"),
    ],
)
def test_assignment_adds_only_what_the_types_call_for(text, target, sql):
    assert assigned(text, target) == (sql, None)


def test_ansi_mode_refuses_to_cut_text():
    session = new_session(SiteSettings(session_mode="ansi"))
    assert assigned("s", column("VARCHAR(3)"), session)[0] == "lz.fit_text(s, 3)"
    assert assigned("'abc  '", column("VARCHAR(3)"), session)[0] == "'abc'"
    assert "Teradata error 3996" in assigned("'abcd'", column("VARCHAR(3)"), session)[0]


def test_a_lenient_failure_belongs_to_the_branch_that_is_taken():
    text = "CASE WHEN k = 1 THEN 6 / n ELSE 0 END"
    sql, failure = assigned(text, column("INTEGER"), lenient=True)
    assert sql == "CASE WHEN k = 1 THEN SAFE.DIV(6, n) ELSE 0 END"
    assert failure == "CASE WHEN k = 1 THEN IF(n = 0, 2618, NULL) ELSE NULL END"


def test_conversion_into_columns_comes_after_distinct():
    query = translate("SELECT DISTINCT a FROM trees", into=[column("BIGINT")])
    assert query.sql == (
        "SELECT CAST(TRUNC(q.a) AS INT64) AS target\n"
        "FROM (\n  SELECT DISTINCT trees.a\n  FROM main.trees\n) AS q"
    )


def test_an_unnamed_expression_has_teradatas_heading():
    columns = translate("SELECT COUNT(*), MAX(n) + 1, SUM(a) AS total FROM trees").columns
    assert [output.heading for output in columns] == ["Count(*)", "(Maximum(n)+1)", "total"]


def test_without_ddl_a_name_that_is_used_before_its_alias_is_a_column():
    assert translate("SELECT id AS old, new_id AS id FROM absent").sql.startswith(
        "SELECT id AS old,"
    )


def test_outputs_know_the_columns_that_feed_them():
    query = translate(
        """WITH w AS (SELECT n + k AS total, s FROM trees WHERE a > 0)
        SELECT total * 2 AS twice, twice + 1, s FROM w UNION ALL SELECT 1, 2, s FROM others"""
    )
    fed = [sorted(f"{table.name}.{name}" for table, name in out.sources) for out in query.columns]
    assert fed == [["trees.k", "trees.n"], ["trees.k", "trees.n"], ["others.s", "trees.s"]]


def test_variables_survive_in_names_literals_and_expressions():
    session = new_session()
    source = (
        "SELECT x_${Col}, ${Extra} FROM ${DB}_stg.t_${Day} "
        "WHERE d = DATE '${Run}' AND r LIKE 'a${Re}%' AND n > ${Min}"
    )
    assert translate(source, session).sql == (
        "SELECT `x_${Col}`, ${Extra}\n"
        "FROM `${DB}_stg`.`t_${Day}` AS t_v_Day\n"
        "WHERE d = DATE '${Run}'\n"
        "  AND lz.upper(r) LIKE lz.upper(REPLACE('a${Re}%', '\\\\', '\\\\\\\\'))\n"
        "  AND n > ${Min}"
    )
    assert set(codes(session)) == {"untyped-table", "untyped-variable"}


def test_a_table_without_ddl_is_translated_whole_under_a_finding():
    session = new_session()
    source = """SELECT u.*, amt / 2 AS half, d (FORMAT 'YYYYMMDD') (CHAR(8)) AS day_text
        FROM absent u
        WHERE half > 1 AND city = 'Rome' AND d > '2024-01-01' AND d < DATE - 1 ORDER BY 1"""
    query = translate(source, session)
    assert query.sql == (
        "SELECT u.*, amt / 2 AS half, FORMAT_DATE('%E4Y%m%d', CAST(d AS DATE)) AS day_text\n"
        "FROM main.absent AS u\n"
        "WHERE amt / 2 > 1\n"
        "  AND UPPER(RTRIM(city, ' ')) = 'ROME'\n"
        "  AND d > '2024-01-01'\n"
        "  AND d < CURRENT_DATE() - 1\n"
        "ORDER BY 1"
    )
    assert (query.schema, codes(session)) == (None, ["untyped-table"])


@pytest.mark.parametrize(("tie", "noted"), [("=", []), ("<", ["correlated-subquery"])])
def test_a_subquery_that_bigquery_may_refuse_is_noted(tie, noted):
    session = new_session()
    translate(f"SELECT (SELECT MAX(n) FROM others o WHERE o.k {tie} t.k) FROM trees t", session)
    assert codes(session) == noted


def test_support_functions_come_after_those_they_call():
    assert support_statements([]) == []
    assert support_statements(["to_number"])[1:] == [
        definitions()[name] for name in ("number_digits", "try_to_number", "to_number")
    ]


@pytest.mark.parametrize(
    ("expression", "reported"),
    [
        ("CAST(n AS NUMBER) / 3", True),
        ("CAST(a AS NUMBER) * a", True),
        ("CAST(n AS NUMBER(38)) + a", True),
        ("AVG(CAST(a AS NUMBER(7,2)))", True),
        ("SUM(CAST(a AS NUMBER))", True),
        ("MEDIAN(CAST(a AS NUMBER))", True),
        ("CAST(f AS NUMBER)", True),
        ("CAST(s AS NUMBER)", True),
        ("CAST('1e-50' AS NUMBER)", True),
        ("TO_NUMBER(s)", True),
        ("MONTHS_BETWEEN(d, d)", True),
        ("CAST(n AS NUMBER)", False),
        ("CAST(a AS NUMBER(7,2)) * a", False),
        ("SUM(CAST(a AS NUMBER(7,2)))", False),
        ("a / 3", False),
    ],
)
def test_a_number_that_may_round_differently_is_reported(expression, reported):
    session = new_session()
    translate(f"SELECT {expression} FROM trees", session)
    assert set(codes(session)) == ({"number-precision"} if reported else set())
