"""What every database source does."""

import datetime as dt
from decimal import Decimal

import pytest

from landing_zone.sources.tables import ForeignKey, Relation, Selection, inner_bounds, spans_between
from lz_core.errors import LzError

ORDERS = """CREATE TABLE @orders (id BIGINT NOT NULL, code CHAR(4), note VARCHAR(20),
  amount DECIMAL(9,2), ratio FLOAT, due DATE, clock TIME(6), changed TIMESTAMP(6),
  PRIMARY KEY (id))"""


@pytest.fixture
def database(source):
    source.execute(ORDERS)
    source.insert(
        "orders",
        "9223372036854775807, 'ab', 'é:x 5% ', 0.10, 0.1, DATE '0001-01-01', "
        "TIME '23:59:59.000001', TIMESTAMP '9999-12-31 23:59:59.999999'",
        "9223372036854775806, '', '', 0.20, 1e300, DATE '2025-01-31', "
        "TIME '00:00:00', TIMESTAMP '2025-01-31 10:00:00'",
        "-5, NULL, NULL, NULL, NULL, NULL, NULL, NULL",
    )
    with source.connection.open() as database:
        yield database


def orders(database, source, **more):
    return database.describe(Relation(source.sql("@orders"), **more))


def rows(batches):
    found = (tuple(row.values()) for batch in batches for row in batch.to_pylist())
    return sorted(found, key=lambda row: row[0])


def test_values_arrive_unchanged_but_for_the_padding_of_char(database, source):
    assert rows(database.batches(Selection(orders(database, source)))) == [
        (-5, *[None] * 7),
        (
            2**63 - 2,
            "",
            "",
            Decimal("0.20"),
            1e300,
            dt.date(2025, 1, 31),
            dt.time(),
            dt.datetime(2025, 1, 31, 10),
        ),
        (
            2**63 - 1,
            "ab",
            "é:x 5% ",
            Decimal("0.10"),
            0.1,
            dt.date.min,
            dt.time(23, 59, 59, 1),
            dt.datetime.max,
        ),
    ]


def test_a_table_has_its_types_and_keys(database, source):
    source.execute(
        """CREATE TABLE @lines (order_id BIGINT NOT NULL, line SMALLINT NOT NULL,
        serial INTEGER NOT NULL, PRIMARY KEY (line, order_id), UNIQUE (serial),
        FOREIGN KEY (order_id) REFERENCES @orders (id))"""
    )
    lines = database.describe(Relation(source.sql("@LINES")))
    assert (lines.key, lines.unique_keys) == (("line", "order_id"), (("serial",),))
    assert lines.foreign_keys == (ForeignKey(("order_id",), source.sql("@orders"), ("id",)),)
    columns = orders(database, source).schema.columns
    kinds = " ".join(column.type.kind for column in columns)
    assert kinds == "BIGINT CHAR VARCHAR DECIMAL FLOAT DATE TIME TIMESTAMP"
    assert [column.nullable for column in columns[:2]] == [False, True]
    assert columns[3].type.digits == (9, 2)


def test_totals_are_exact_and_of_the_same_cut_as_the_rows(database, source):
    with database.cut(Selection(orders(database, source))) as cut:
        source.execute("INSERT INTO @orders (id, amount) VALUES (1, 7)")
        assert (cut.rows, cut.sums) == (3, {"id": 2**64 - 8, "amount": Decimal("0.30")})
        assert len(rows(typed.rows for typed in cut.batches)) == 3


def test_any_query_gives_typed_batches(database, source):
    table = database.describe(
        Relation(
            query=source.sql(
                "SELECT id, amount, code, due, 'a:b %s ?' AS mark, 2 + 3 AS five FROM @orders "
                "WHERE note LIKE '%:x%' ORDER BY id -- the end"
            )
        )
    )
    schema, batches = table.schema, database.batches(Selection(table))
    assert schema.names == ["id", "amount", "code", "due", "mark", "five"]
    assert rows(batches) == [(2**63 - 1, Decimal("0.10"), "ab", dt.date.min, "a:b %s ?", 5)]


def test_a_view_and_a_condition(database, source):
    source.execute("CREATE VIEW @paid AS SELECT id, code, amount FROM @orders WHERE amount > 0")
    view = database.describe(Relation(source.sql("@paid"), where="code = 'ab' OR id < 0 -- why"))
    assert view.key == ()
    assert rows(database.batches(Selection(view))) == [(2**63 - 1, "ab", Decimal("0.10"))]


@pytest.mark.parametrize("name", ["id", "amount", "due", "changed"])
def test_ranges_hold_each_row_once(database, source, name):
    table = orders(database, source)
    column = table.column(name)
    spans = spans_between(column, inner_bounds(*database.extremes(Selection(table), column), 3))
    found = rows(b for span in spans for b in database.batches(Selection(table, spans=[span])))
    assert [row[0] for row in found] == [-5, 2**63 - 2, 2**63 - 1]
    assert len(spans) == (1 if name == "amount" else 3)


def test_names_stay_names(source):
    name = "a :b 5%" if source.product == "teradata" else 'a :b "c" 5%'
    quoted = name.replace('"', '""')
    source.execute(f'CREATE TABLE @odd ("select" INTEGER, "{quoted}" INTEGER)')
    source.insert("odd", "1, 2")
    with source.connection.open() as database:
        table = database.describe(Relation(source.sql("@odd")))
        with database.cut(Selection(table)) as cut:
            assert cut.sums == {"select": 1, name: 2}
            assert rows(typed.rows for typed in cut.batches) == [(1, 2)]


@pytest.mark.parametrize(
    ("relation", "message"),
    [
        (Relation("absent; DROP TABLE orders"), "no table or view|does not exist"),
        (Relation(query="SELECT FROM FROM"), "(?i)syntax error"),
        (Relation(query="SELECT 1 AS a, 2 AS a"), "column 2 of the query needs a name"),
    ],
)
def test_a_mistake_is_explained(source, relation, message):
    with source.connection.open() as database, pytest.raises(LzError, match=message) as error:
        database.describe(relation)
    assert "ErrorUtil.go" not in str(error.value)
