"""What is particular to PostgreSQL, to SQLite, and to a database that has no adapter."""

import datetime as dt
import json
import math
from decimal import Decimal

import pytest
import sqlalchemy

from landing_zone.sources.sql_database import SqlDatabase, column_type
from landing_zone.sources.tables import Relation, Selection
from lz_core.errors import DataError, LzError
from pipelines.project.connections import Connection


def queried(database, sql):
    return database.batches(Selection(database.describe(Relation(query=sql))))


def values(batches):
    return [tuple(row.values()) for batch in batches for row in batch.to_pylist()]


def misfits(source, table):
    with source.connection.open() as database:
        described = database.describe(Relation(source.sql(table)))
        with database.cut(Selection(described)) as cut:
            return [misfit for typed in cut.batches for misfit in typed.misfits.values()]


@pytest.mark.parametrize("driver", ["psycopg", "pg8000"])
def test_postgresql_types(postgres, driver):
    pytest.importorskip(driver)
    cases = [
        (
            "timestamptz",
            "'2025-01-31 10:00:00.5-08'",
            dt.datetime(2025, 1, 31, 18, 0, 0, 500_000, dt.UTC),
        ),
        ("timetz", "'01:00:00+05:30'", dt.time(19, 30)),
        ("numeric", "1.000000000000000001", Decimal("1.000000000000000001")),
        ("money", "1234.5", Decimal("1234.50")),
        ("@positive", "3", 3),
        ("real", "0.1", 0.1),
        ("float8", "'Infinity'", math.inf),
        ("boolean", "true", True),
        ("bytea", "'\\x00ff'", b"\0\xff"),
        ("jsonb", """'{"a": 12345678901234567890.10}'""", '{"a": 12345678901234567890.10}'),
        ("uuid", f"'{'0' * 32}'", "00000000-0000-0000-0000-000000000000"),
        ("int[]", "'{1,NULL}'", "{1,NULL}"),
        ("interval", "'1 month 2 days'", "P1M2D"),
        ("point", "'(1,2)'", "(1,2)"),
        ("@mood", "'calm'", "calm"),
    ]
    types, literals, expected = zip(*cases, strict=True)
    postgres.execute(
        "CREATE DOMAIN @positive AS integer CHECK (VALUE > 0)",
        "CREATE TYPE @mood AS ENUM ('calm')",
        f"CREATE TABLE @t ({', '.join(f'c{n} {kind}' for n, kind in enumerate(types))})",
    )
    postgres.insert("t", ", ".join(literals))
    postgres.settings["url"] = postgres.settings["url"].replace("psycopg", driver)
    with postgres.connection.open() as database:
        table = database.describe(Relation(postgres.sql("@t")))
        assert values(database.batches(Selection(table))) == [expected]
        assert values(queried(database, postgres.sql("SELECT * FROM @t"))) == [expected]


def test_postgresql_values_that_no_type_holds_are_rejected_one_by_one(postgres):
    postgres.execute("CREATE TABLE @t (n numeric, d date, z timestamptz)")
    postgres.insert(
        "t",
        "'NaN', NULL, NULL",
        "1e-19, NULL, NULL",
        "1, 'infinity', NULL",
        "1, '0001-01-01 BC', NULL",
        "1, NULL, '-infinity'",
        "1, '2025-01-31', now()",
    )
    found = misfits(postgres, "@t")
    assert [misfit.columns for misfit in found] == [("n",), ("n",), ("d",), ("d",), ("z",)]
    assert json.loads(found[2].raw) == {"n": "1", "d": "infinity", "z": None}


def test_a_partial_or_computed_index_is_no_key(postgres):
    postgres.execute(
        "CREATE TABLE @t (a int NOT NULL, b text NOT NULL)",
        "CREATE UNIQUE INDEX ON @t (a) WHERE a > 0",
        "CREATE UNIQUE INDEX ON @t (a, lower(b))",
    )
    with postgres.connection.open() as database:
        assert database.describe(Relation(postgres.sql("@t"))).key == ()


def test_a_query_cannot_write(postgres):
    postgres.execute("CREATE SEQUENCE @numbers")
    with postgres.connection.open() as database, pytest.raises(LzError, match="read-only"):
        list(queried(database, f"SELECT nextval('{postgres.schema}.numbers')"))


def test_a_wrong_password_is_not_repeated(postgres, monkeypatch):
    monkeypatch.setenv("PG_PASSWORD", "tester")  # which the server's message holds, as the user
    with postgres.connection.open() as database, pytest.raises(LzError) as error:
        database.describe(Relation("t"))
    assert 'authentication failed for user "***"' in str(error.value)


def test_sqlite_values_of_another_type_are_rejected(sqlite):
    sqlite.execute("CREATE TABLE t (n INTEGER, amount DECIMAL(5,2), name VARCHAR(1), free)")
    sqlite.insert("t", "1, 2, 'long', 1", "1.5, 1, '', 2", "'', 1, '', 3", "1, 1.239, '', 4.5")
    assert [misfit.reason for misfit in misfits(sqlite, "t")] == [
        "'1.5' has more decimal places than BIGINT holds",
        "'' is not of the type BIGINT",
        "'1.239' has more decimal places than DECIMAL(5,2) holds",
    ]
    with sqlite.connection.open() as database, pytest.raises(DataError, match="column n: '1"):
        list(queried(database, "SELECT * FROM t"))


@pytest.mark.parametrize("kind", ["DECIMAL(15,2)", "DECIMAL(30,2)", "NUMERIC"])
def test_sqlite_sums_are_exact(sqlite, kind):
    sqlite.execute(f"CREATE TABLE t (amount {kind})")
    sqlite.insert("t", "0.1", "0.2", "-9999999999999.99", "1.15", "5", "NULL")
    with sqlite.connection.open() as database:
        table = database.describe(Relation("t"))
        with database.cut(Selection(table)) as cut:
            assert cut.sums == {"amount": Decimal("-9999999999993.54")}


def test_a_declared_length_is_trusted_only_where_it_bounds_the_value():
    from sqlalchemy.dialects import mysql

    declared = (mysql.VARCHAR(3), mysql.SET("a", "b"), mysql.BIGINT(unsigned=True))
    assert [str(column_type(each)) for each in declared] == [
        "VARCHAR(3)",
        "VARCHAR",
        "DECIMAL(20,0)",
    ]


def test_the_plain_adapter_serves_any_other_database(postgres):
    postgres.execute("CREATE TABLE @t (id int PRIMARY KEY, amount numeric(7,2), due date)")
    postgres.insert("t", "1, 1.10, '2025-01-31'", "2, 2.20, NULL")
    url = sqlalchemy.make_url(postgres.settings["url"]).set(password="pg-s3cret")
    with SqlDatabase(url) as database:
        table = database.describe(Relation(postgres.sql("@t")))
        with database.cut(Selection(table)) as cut:
            assert (cut.rows, cut.sums) == (2, {"id": 3, "amount": Decimal("3.30")})
        found = values(queried(database, postgres.sql("SELECT * FROM @t ORDER BY id")))
    assert found == [(1, Decimal("1.1"), dt.date(2025, 1, 31)), (2, Decimal("2.2"), None)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"url": "postgresql://u:hunter2@127.0.0.1/d"}, "URL holds a secret"),
        ({"url": "mssql+pyodbc:///?odbc_connect=UID%3Du%3BPWD%3Dhunter2"}, "URL holds a secret"),
        ({"teradata": "127.0.0.1", "password": "hunter2"}, "name it in password_env"),
        ({"teradata": "127.0.0.1", "password_env": "hunter2"}, "name of an environment variable"),
        ({"teradata": "127.0.0.1", "options": {"logdata": "hunter2"}}, "logdata is a secret"),
        ({"url": "sqlite:///a.db", "url_env": "URL"}, "give one of"),
    ],
)
def test_the_project_file_takes_no_secret(tmp_path, settings, message):
    from pipelines.project.file import read_project

    (tmp_path / "lz.yaml").write_text(json.dumps({"connections": {"edw": settings}}))
    with pytest.raises(LzError, match=message) as error:
        read_project(tmp_path / "lz.yaml")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("", "set the environment variable SOURCE_URL"),
        ("hunter2", "not of the form"),
        ("postgresql://u:a@hunter2@127.0.0.1/d", "%40"),
        ("nosuch://u:hunter2@127.0.0.1/d", "install the driver for nosuch"),
        ("sqlite:///absent.db", "there is no SQLite database at"),
    ],
)
def test_a_bad_url_is_explained_without_its_password(monkeypatch, url, message):
    monkeypatch.setenv("SOURCE_URL", url)
    with pytest.raises(LzError, match=message) as error:
        Connection(url_env="SOURCE_URL").open()
    assert "hunter2" not in str(error.value)
