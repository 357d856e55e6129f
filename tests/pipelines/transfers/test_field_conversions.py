"""How a field's text becomes its column's value, and which text goes to the error table."""

import pytest

from tests.pipelines.transfers.site import multiload, tpt

ERRORS = "SELECT SourceSeq, ErrorCode, ErrorField FROM main.et_stock"


def load(site, columns, insert, texts):
    """Give each text to the INSERT as :name, with its record's number as :k."""
    script = multiload(f".DML LABEL i; INSERT INTO stock {insert};", "APPLY i")
    records = [f"i|{k}|{text}|" for k, text in enumerate(texts, start=1)]
    ddl = f"CREATE MULTISET TABLE stock (k INTEGER, {columns});"
    outcome = site.run(ddl, script.replace("VARCHAR(20)", "VARCHAR(40)"), records=records)
    assert outcome.code == 0, outcome.stderr


def test_numbers_round_cut_and_overflow_as_in_teradata(site):
    texts = ["-128", " 12 ", "127.95", "1.25", "1.350", "5-", " ", "", "1e1", "128", "0x1", "-"]

    load(site, "i BYTEINT, d DECIMAL(4,1)", "VALUES (:k, :name, :name)", texts)

    assert site.rows("SELECT i, d FROM main.stock") == sorted(
        ["-128|-128", "12|12", "127|128", "1|1.2", "1|1.4", "-5|-5", "0|0", "|", "10|10"]
    )
    assert site.rows(ERRORS) == ["10|2616|i", "11|2620|i", "12|2620|i"]


def test_a_format_implies_the_point_and_the_sign(site):
    columns = "own DECIMAL(6,2) FORMAT '9(4)V9(2)S', cast_ DECIMAL(6,2), phrase DECIMAL(6,2)"
    values = ":name, CAST(:name AS DECIMAL(6,2) FORMAT '99V99S'), :name (FORMAT 'Z9V99S')"

    load(site, columns, f"VALUES (:k, {values})", ["9876", "5", "-5", "987-", "1.5", "123J", "12{"])

    amounts = ["98.76", "0.05", "-0.05", "-9.87", "1.5", "-12.31", "1.2"]
    assert site.rows() == [f"{k}|{n}|{n}|{n}" for k, n in enumerate(amounts, start=1)]


def test_a_format_phrase_reads_a_date_and_values_may_name_their_columns(site):
    insert = "(d = :name (FORMAT 'DDMMYYYY'), k = :k)"

    load(site, "d DATE FORMAT 'YYYY-MM-DD'", insert, ["29022024", "29022023", "2024-02-29"])

    assert site.rows() == ["1|2024-02-29"]
    assert site.rows(ERRORS) == ["2|2666|d", "3|2666|d"]


@pytest.mark.parametrize(
    ("column", "good", "bad", "code"),
    [
        ("INTERVAL DAY(2)", "-15", ["z", "555"], 6758),
        ("INTERVAL HOUR TO SECOND(2)", " 5:30:01.25", ["5:99:00", "5"], 6758),
        ("PERIOD(DATE)", "('2020-01-01', '2021-01-01')", ["('2020-01-01', '2019-01-01')"], 9103),
        ("FLOAT", "1e300", ["1e999", "-1e999"], 2620),
    ],
)
def test_text_that_is_no_value_of_its_type_rejects_only_its_record(site, column, good, bad, code):
    load(site, f"v {column}", "VALUES (:k, :name)", [good, "", *bad])

    assert site.rows("SELECT k, v IS NULL FROM main.stock") == ["1|False", "2|True"]
    assert site.rows(ERRORS) == [f"{k}|{code}|v" for k in range(3, 3 + len(bad))]


def test_a_vardate_reads_a_day_of_the_year_and_keeps_an_early_year(site):
    field = "name VARDATE(10) FORMATIN 'YYYY-DDD' FORMATOUT 'YYYY-MM-DD'"
    table = "CREATE MULTISET TABLE stock (k INTEGER, name DATE FORMAT 'YYYY-MM-DD', n INTEGER);"

    site.run(
        table, tpt().replace("name VARCHAR(20)", field), records=["1|2025-045|", "2|0001-001|"]
    )

    assert site.rows() == ["1|2025-02-14|", "2|0001-01-01|"]
