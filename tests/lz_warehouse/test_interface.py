"""What every warehouse must do, whatever its backend."""

import datetime as dt
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from landing_zone.store import LocalStore
from lz_core.names import TableName
from lz_core.progress import silent
from lz_warehouse.embedded import EmbeddedWarehouse
from lz_warehouse.interface import (
    LOAD_COLUMN,
    Field,
    Interval,
    NotSupportedError,
    QueryError,
    Range,
    RoutineInfo,
)
from pipelines.google_cloud import bigquery_warehouse, bucket_store

PARTS = TableName("landing", "parts")
LOAD = Field(LOAD_COLUMN, "STRING")
ID, AMOUNT = Field("id", "INT64"), Field("amount", "NUMERIC(5, 2)")


@pytest.fixture
def parquet(request, warehouse, tmp_path):
    """Write a load's file where the warehouse can read it."""
    store = LocalStore(tmp_path)
    if not isinstance(warehouse, EmbeddedWarehouse):
        target = request.getfixturevalue("gcp")
        store = bucket_store(target, target.bucket, "files")

    def write(load, **columns):
        key, table = f"dt=2024-01-01/{load}/a[1].parquet", pa.table(columns)
        with store.create(key) as stream:
            pq.write_table(table.append_column(LOAD.name, [[load] * len(table)]), stream)
        return store.uri(key)

    return write


@pytest.fixture
def on_external_tables(gcp):
    return bigquery_warehouse(gcp.model_copy(update={"landing_tables": "external"}), silent)


def test_a_result_has_bigquery_names_and_types(warehouse):
    [result] = warehouse.run("SELECT 1, NUMERIC '1.50' AS a, [DATE '2024-01-02'] AS a")
    assert result.fields == (
        Field("f0_", "INT64"),
        Field("a", "NUMERIC"),
        Field("a_1", "ARRAY<DATE>"),
    )
    assert result.rows == [(1, Decimal("1.5"), [dt.date(2024, 1, 2)])]


def test_describe_gives_what_the_ddl_declared(warehouse):
    warehouse.run(
        "CREATE TABLE d.t (a NUMERIC(9, 2) NOT NULL OPTIONS (description = 'A')) "
        "OPTIONS (description = 'T', labels = [('k', 'v')]); CREATE VIEW d.v AS SELECT a FROM d.t"
    )
    table = warehouse.describe(TableName("d", "t"))
    assert table.fields == (Field("a", "NUMERIC(9, 2)", False, "A"),)
    assert (table.description, table.labels) == ("T", {"k": "v"})
    assert [(t.name.name, t.is_view) for t in warehouse.tables("d")] == [("t", False), ("v", True)]
    assert warehouse.describe(TableName("d", "T")) is None


def test_a_session_keeps_variables_temporary_tables_and_its_transaction(warehouse):
    warehouse.run("CREATE TABLE d.t (a INT64)")
    with warehouse.session() as session:
        list(session.run("DECLARE x DEFAULT 2; CREATE TEMP TABLE s AS SELECT 3 AS a"))
        list(session.run("BEGIN TRANSACTION; INSERT d.t SELECT a * x FROM s"))
        assert warehouse.run("SELECT a FROM d.t")[0].rows == []
        list(session.run("COMMIT TRANSACTION"))
    assert warehouse.run("SELECT a FROM d.t")[0].rows == [(6,)]
    with pytest.raises(QueryError, match="must be qualified with a dataset"):
        warehouse.run("SELECT * FROM s")


def test_results_before_an_error_are_delivered_and_the_error_has_its_line(warehouse):
    with warehouse.session() as session:
        results = session.run("SELECT 1;\n\nSELECT 1 / 0")
        assert next(results).rows == [(1,)]
        with pytest.raises(QueryError, match="division by zero") as failure:
            next(results)
    assert failure.value.line == 3


def test_a_pinned_date_reaches_views_functions_and_procedures_and_leaves_them_unpinned(warehouse):
    day = dt.date(2020, 2, 29)
    with warehouse.session(dt.date(2001, 1, 1)) as session:
        made = session.run(
            "CREATE VIEW d.v (today) AS SELECT CURRENT_DATE -- today\n;"
            "CREATE VIEW d.outer_v AS SELECT v.today FROM d.v;"
            "CREATE FUNCTION d.ago(days INT64) RETURNS DATE AS (CURRENT_DATE('UTC') - days);"
            "CREATE PROCEDURE d.p(n INT64, OUT day DATE) BEGIN "
            "  IF n > 0 THEN SET day = CASE WHEN TRUE THEN d.ago(n) END; END IF; "
            "END; SELECT *, 'CURRENT_DATE' AS text FROM d.outer_v"
        )
        assert next(made).rows == [(dt.date(2001, 1, 1), "CURRENT_DATE")]
    with warehouse.session(day) as session:
        [result] = session.run(
            "DECLARE x DATE DEFAULT CURRENT_DATE; DECLARE y DATE; CALL d.p(1, y);"
            "EXECUTE IMMEDIATE 'SELECT GREATEST(today, CURRENT_DATE) FROM d.v' INTO x;"
            "SELECT x, y, outer_v.today, w.today, current_date() FROM d.outer_v, d.v w"
        )
    assert result.rows == [(day, dt.date(2020, 2, 28), day, day, day)]
    [result] = warehouse.run("SELECT today = CURRENT_DATE, d.ago(0) = today FROM d.outer_v")
    assert result.rows == [(True, True)]
    assert (len(warehouse.tables()), len(warehouse.routines())) == (2, 2)


def test_a_pinned_date_reaches_a_view_named_with_blanks_around_the_dot(warehouse):
    day = dt.date(2020, 2, 29)
    list(warehouse.run("CREATE VIEW d.v AS SELECT CURRENT_DATE AS today"))
    with warehouse.session(day) as session:
        [result] = session.run(
            "CREATE VIEW d . w AS SELECT today FROM d\n.v;"
            "SELECT v.today, w.today FROM d . v, `d`. `w`"
        )
    assert result.rows == [(day, day)]


@pytest.mark.parametrize("built", ["'SELECT today FROM d.' || 'v'", "'SELECT CURRENT' || '_DATE'"])
def test_a_statement_built_at_run_time_has_the_pinned_date_or_fails(warehouse, built):
    day = dt.date(2020, 2, 29)
    warehouse.run("CREATE VIEW d.v AS SELECT CURRENT_DATE AS today")
    with warehouse.session(day) as session:
        assert next(session.run("EXECUTE IMMEDIATE 'SELECT ' || '1'")).rows == [(1,)]
        with suppress(NotSupportedError):
            assert next(session.run(f"EXECUTE IMMEDIATE {built}")).rows == [(day,)]


def test_a_session_counts_the_statements_that_changed_something_lasting(warehouse):
    with warehouse.session() as session:
        list(session.run("CREATE TEMP TABLE t (a INT64); INSERT t VALUES (1); SELECT * FROM t"))
        assert session.changes == 0
        with pytest.raises(QueryError):
            list(
                session.run(
                    "CREATE TABLE d.t (a INT64); EXECUTE IMMEDIATE 'INSERT INTO d.t VALUES (1)';"
                    "DELETE FROM d.t WHERE TRUE; BEGIN TRANSACTION; INSERT d.t VALUES (2);"
                    "ROLLBACK; BEGIN TRANSACTION; INSERT d.t VALUES (3); SELECT DIV(1, 0)"
                )
            )
        assert session.changes == 3


def test_a_default_has_the_pinned_date_or_is_refused(warehouse):
    day = dt.date(2020, 2, 29)
    warehouse.run("CREATE TABLE d.t (a INT64, day DATE DEFAULT CURRENT_DATE())")
    with warehouse.session(day) as session:
        list(session.run("INSERT d.t (a, day) VALUES (1, CURRENT_DATE)"))
        with suppress(NotSupportedError):
            list(session.run("INSERT d.t (a) VALUES (2)"))
    assert warehouse.run("SELECT DISTINCT day FROM d.t")[0].rows == [(day,)]


def test_only_select_statements_give_results_in_the_order_that_they_ran(warehouse):
    results = warehouse.run(
        "DECLARE x DEFAULT (SELECT 1); CREATE PROCEDURE d.p() BEGIN SELECT 'p'; END;"
        "FOR r IN (SELECT n FROM UNNEST(GENERATE_ARRAY(1, 11)) AS n ORDER BY n) DO SELECT r.n; "
        "END FOR; EXECUTE IMMEDIATE 'SELECT 7' INTO x;"
        "IF EXISTS (SELECT 1) THEN CALL d.p(); END IF;"
        "BEGIN SELECT 1 / 0; EXCEPTION WHEN ERROR THEN SELECT x; END"
    )
    assert [result.rows[0][0] for result in results] == [*range(1, 12), "p", 7]


def test_an_unhandled_error_ends_the_transaction_and_names_the_line_of_the_call(warehouse):
    warehouse.run(
        "CREATE TABLE d.t (a INT64); CREATE PROCEDURE d.p() BEGIN\nSELECT ERROR('no');\nEND"
    )
    with warehouse.session() as session:
        list(session.run("BEGIN TRANSACTION; INSERT d.t VALUES (1)"))
        with pytest.raises(QueryError) as failure:
            list(session.run("SELECT 1;\n\n\nCALL d.p()"))
        assert (failure.value.message, failure.value.line) == ("no", 4)
        assert next(session.run("BEGIN TRANSACTION; SELECT * FROM d.t; COMMIT")).rows == []


def test_every_type_of_value_arrives_exactly(rows):
    values = {
        "-9223372036854775808": -(2**63),
        "BIGNUMERIC '-1e-38'": Decimal("-1e-38"),
        "CAST('-inf' AS FLOAT64)": float("-inf"),
        "FALSE": False,
        "b'\\xff'": b"\xff",
        "TIMESTAMP '9999-12-31 23:59:59.999999'": dt.datetime.max.replace(tzinfo=dt.UTC),
        "DATETIME '0001-01-01 00:00:00'": dt.datetime.min,
        "TIME '01:02:03.000004'": dt.time(1, 2, 3, 4),
        "INTERVAL '-1-2 3 -25:0:0.5' YEAR TO SECOND": Interval(-14, 3, -90_000_500_000),
        "RANGE(DATE '2024-01-02', NULL)": Range(dt.date(2024, 1, 2), None),
        "STRUCT([1] AS a, CAST(NULL AS STRING) AS b)": {"a": [1], "b": None},
        "JSON 'null'": "null",
    }
    assert rows(f"SELECT {', '.join(values)}") == [tuple(values.values())]


def test_routines_are_listed_with_their_descriptions(warehouse):
    warehouse.run("CREATE FUNCTION d.f() AS (1) OPTIONS (description = 'F')")
    assert warehouse.routines() == [RoutineInfo(TableName("d", "f"), "F")]
    assert warehouse.tables("absent") == []


@pytest.mark.parametrize(
    "warehouse", ["embedded", "on_bigquery", "on_external_tables"], indirect=True
)
def test_parquet_is_added_once_by_name_and_can_be_taken_out(warehouse, rows, parquet):
    first = parquet("first", id=[1], amount=pa.array([Decimal("1.25")], pa.decimal128(5, 2)))
    second = parquet("second", dt=[dt.datetime(2024, 1, 2, 3)], id=pa.array([2], "int32"))
    for _ in range(2):
        warehouse.add_parquet(PARTS, [LOAD, ID, AMOUNT], [first], "first")
    warehouse.add_parquet(PARTS, [Field("dt", "DATETIME"), ID, LOAD], [second], "second")
    assert rows("SELECT * FROM landing.parts ORDER BY id") == [
        ("first", 1, Decimal("1.25"), None),
        ("second", 2, None, dt.datetime(2024, 1, 2, 3)),
    ]
    with pytest.raises(QueryError, match="changed type"):
        warehouse.add_parquet(PARTS, [LOAD, Field("id", "STRING")], [first], "third")
    for load, left in (("first", [(2,)]), ("second", [])):
        warehouse.remove_parquet(PARTS, load)
        assert rows("SELECT id FROM landing.parts") == left
    warehouse.add_parquet(PARTS, [LOAD, ID, AMOUNT], [first], "first")
    assert rows("SELECT id FROM landing.parts") == [(1,)]


@pytest.mark.parametrize("warehouse", ["embedded"], indirect=True)
def test_the_embedded_warehouse_widens_decimals(warehouse, rows, parquet):
    warehouse.add_parquet(PARTS, [AMOUNT], [parquet("a", amount=[Decimal("1.25")])], "a")
    wider = [Field("amount", "NUMERIC(8, 3)")]
    warehouse.add_parquet(PARTS, wider, [parquet("b", amount=[Decimal("12345.678")])], "b")
    assert rows("SELECT SUM(amount) FROM landing.parts") == [(Decimal("12346.928"),)]


def test_a_temporary_table_takes_some_columns_of_parquet_or_no_file(warehouse, parquet):
    instant = dt.datetime(2024, 1, 2, 3, tzinfo=dt.UTC)
    path = parquet("a", other=["x"], seen=[instant])
    with warehouse.session() as session:
        session.load_temporary("input", [Field("seen", "TIMESTAMP")], [path])
        assert next(session.run("SELECT * FROM input")).rows == [(instant,)]
        session.load_temporary("input", [ID], [])
        assert next(session.run("SELECT id FROM input")).rows == []


def test_a_stream_has_exact_arrow_types(warehouse):
    query = (
        "SELECT BIGNUMERIC '1' / 4 AS b, NUMERIC '1.5' AS n, "
        "[STRUCT(TIMESTAMP '2024-01-02' AS t)] AS s"
    )
    with warehouse.session() as session:
        table = session.stream(query).read_all()
    assert table.schema.types[:2] == [pa.decimal256(76, 38), pa.decimal128(38, 9)]
    moment = dt.datetime(2024, 1, 2, tzinfo=dt.UTC)
    assert table.to_pylist() == [{"b": Decimal("0.25"), "n": Decimal("1.5"), "s": [{"t": moment}]}]


def test_a_stream_survives_other_statements_and_reports_a_late_error(warehouse):
    size = 400_000 if isinstance(warehouse, EmbeddedWarehouse) else 3000  # over a batch
    series = f"FROM UNNEST(GENERATE_ARRAY(1, {size})) AS n"
    with warehouse.session() as session:
        reader = session.stream(f"SELECT n {series}")
        count = reader.read_next_batch().num_rows
        list(session.run("SELECT 1"))
        assert count + reader.read_all().num_rows == size
        with pytest.raises(QueryError, match="late"):
            session.stream(f"SELECT IF(n = {size - 1}, ERROR('late'), n) {series}").read_all()
