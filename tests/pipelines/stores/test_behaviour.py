"""One suite for every store. LZ_TEST_STORES points it at real ones."""

import datetime as dt
from decimal import Decimal

import pytest

from balance_control.events import ProcessKind, Status
from landing_zone.sinks.interface import Sink
from lz_core.errors import LzError
from lz_core.types import TEXT, ColumnType, TypeKind
from tests.pipelines.stores.conftest import ORDERS

ROWS = [(1, Decimal("10.50"), "a"), (2, Decimal("-0.01"), ""), (3, None, None)]
OTHER_ROWS = [(7, Decimal("1.00"), "b")]
FIRST, LAST = dt.datetime.min, dt.datetime.max
SQL_STORES = ("cloud_sql", "spanner")
INF = float("inf")


def decimal(precision, scale):
    return ColumnType(TypeKind.DECIMAL, precision=precision, scale=scale)


# Each column's type, and three values that a store might round, cut or confuse with NULL.
AWKWARD = {
    "id": (ColumnType(TypeKind.BIGINT), -(2**63), 0, 2**63 - 1),
    "wide": (decimal(38, 0), *map(Decimal, ("9" * 38, "-" + "9" * 38, "0"))),
    "fine": (decimal(38, 38), *map(Decimal, ("0." + "9" * 38, "1E-38", "0E-38"))),
    "money": (decimal(38, 9), *map(Decimal, ("9" * 29 + "." + "9" * 9, "-1E-9", "0E-9"))),
    "odd": (ColumnType(TypeKind.FLOAT), float("nan"), INF, -INF),
    "float": (ColumnType(TypeKind.FLOAT), 0.1 + 0.2, 5e-324, 1.7976931348623157e308),
    "zero": (ColumnType(TypeKind.FLOAT), 0.0, -0.0, 1.0),
    "flag": (ColumnType(TypeKind.BOOLEAN), True, False, True),
    "day": (ColumnType(TypeKind.DATE), FIRST.date(), LAST.date(), dt.date(1582, 10, 10)),
    "time": (ColumnType(TypeKind.TIME), FIRST.time(), LAST.time(), dt.time(0, 0, 0, 1)),
    "local": (ColumnType(TypeKind.TIMESTAMP), FIRST, LAST, dt.datetime(2024, 3, 31, 2, 30)),
    "instant": (
        ColumnType(TypeKind.TIMESTAMP, with_time_zone=True),
        *(t.replace(tzinfo=dt.UTC) for t in (FIRST, LAST, dt.datetime(1969, 12, 31, 1, 1, 1, 1))),
    ),
    "select": (TEXT, "", " '\"`\\N\t\r\n%s @p 😀 ", "é" * 300_000),
    "bytes": (ColumnType(TypeKind.BLOB), b"", b"YWJj", bytes(range(256)) * 100),
    "json": (ColumnType(TypeKind.JSON), '{"b": 1.10, "a": 1, "a": 2}', "null", "1e400"),
    **dict.fromkeys(("Order #", "order %", "xmin", "__key__", "1st", "größe"), (TEXT, *"abc")),
    "n" * 200 + "a": (TEXT, *"abc"),
    "n" * 200 + "b": (TEXT, *"xyz"),
}


def history(store):
    return store.workspace.ledger.processes(ProcessKind.PUBLICATION)


def stop_at(monkeypatch, store, method, call=1):
    """The call takes effect, and then the connection is lost."""
    with store.open() as sink:
        kind, calls = type(sink), []
    real = getattr(kind, method)

    def stopping(*arguments):
        real(*arguments)
        calls.append(arguments)
        if len(calls) == call:
            raise LzError("the connection was lost")

    monkeypatch.setattr(kind, method, stopping)


def test_no_value_is_rounded_or_cut(store):
    columns = {name: values[0] for name, values in AWKWARD.items()}
    rows = list(zip(*(values[1:] for values in AWKWARD.values()), strict=True))
    rows.insert(2, (5, *[None] * (len(columns) - 1)))
    manifest = store.land(rows, columns=columns)
    assert store.publish() == ["published"]
    for found, expected in zip(store.rows(manifest), rows, strict=True):
        assert list(map(str, found)) == list(map(str, expected))


def test_totals_are_read_back_and_a_changed_copy_is_written_anew(store):
    manifest = store.land([*ROWS, (None, None, None), *ROWS])
    assert store.publish() == ["published"]
    assert store.publish() == ["present"]
    (process,) = history(store)
    assert (process.snapshot, process.status) == (manifest.snapshot, Status.BALANCED)
    assert [(t.measure, t.column, t.value, t.state) for t in process.totals] == [
        ("rows", None, 7, "balanced"),
        ("checksum", None, manifest.totals.checksum, "balanced"),
        ("sum", "id", 12, "balanced"),
        ("sum", "amount", Decimal("20.98"), "balanced"),
    ]
    with store.open() as sink:
        sink.prepare(store.feed, 90)
        sink._create(manifest)
        sink._insert(manifest, {99: (None, None, "stray")})
    assert store.publish("--verify", code=1) == ["out_of_balance"]
    assert store.last[0]["why"] == "the row count is 8, not 7; the row checksum differs"
    assert (store.whole(), history(store)[-1].status) == ([], Status.OUT_OF_BALANCE)
    assert store.publish() == ["published"]


def test_a_stopped_replacement_hides_nothing_and_doubles_nothing(store, monkeypatch):
    monkeypatch.setattr("landing_zone.sinks.interface.BATCH_ROWS", 2)
    old = store.land(OTHER_ROWS)
    store.publish()
    new = store.land(ROWS, columns={**ORDERS, "id": decimal(9, 0)}, supersede=True)
    stop_at(monkeypatch, store, "_insert")
    assert store.publish(code=2) == ["failed"]
    assert (store.whole(), store.rows(new)) == ([old.snapshot], ROWS[:2])
    if store.name in SQL_STORES:
        assert store.query("SELECT id FROM @") == [(7,)]
    stop_at(monkeypatch, store, "set_marks", call=2)
    store.publish(code=2)
    assert (store.whole(), store.rows(old)) == ([new.snapshot], OTHER_ROWS)
    if store.name in SQL_STORES:
        assert store.query("SELECT id FROM @") == [(1,), (2,), (3,)]
    assert store.publish() == ["removed", "present"]
    assert (store.rows(new), store.rows(old)) == (ROWS, [])


def test_large_rows_pass_in_pages_and_a_purge_by_date_lasts(store, monkeypatch):
    if store.name == "bigtable":
        monkeypatch.setattr("landing_zone.sinks.bigtable.PAGE_ROWS", 2)
    rows = [(number, None, "x" * (900_000 if number < 6 else 1)) for number in range(40)]
    first, empty = store.land(rows), store.land([], day=2)
    assert store.publish() == ["published", "published"]
    assert store.rows(first) == rows
    assert store.publish("--purge-before=2024-03-02") == ["removed", "present"]
    assert store.publish() == ["present"]
    assert (store.whole(), store.rows(first)) == ([empty.snapshot], [])


def test_columns_may_come_go_and_change_type(store):
    store.land(ROWS)
    changed = {"id": decimal(20, 0), "amount": TEXT, "added": ColumnType(TypeKind.DATE)}
    row = (Decimal(10**19), "n/a", dt.date(2024, 3, 2))
    manifest = store.land([row], day=2, columns=changed)
    assert store.publish() == ["published", "published"]
    assert store.rows(manifest) == [row]
    if store.name in SQL_STORES:
        assert store.query("SELECT id, amount, added, note FROM @ WHERE id > 1") == [
            (2, "-0.01", None, ""),
            (3, None, None, None),
            (*row, None),
        ]


@pytest.mark.parametrize("store", ["cloud_sql", "spanner", "datastore"], indirect=True)
def test_a_value_that_does_not_fit_is_refused(store):
    value = {"cloud_sql": "a\0b", "spanner": "x" * 2_621_441, "datastore": "é" * 530_000}
    store.land([*ROWS, (4, None, value[store.name])])
    assert store.publish(code=1) == ["refused"]
    assert store.last[0]["why"].startswith("record 4, column note: ")
    assert (store.whole(), history(store)[-1].status) == ([], Status.FAILED)


@pytest.mark.parametrize("store", ["cloud_sql"], indirect=True)
class TestWhatNoStoreDecides:
    def test_a_write_that_alters_a_value_is_never_whole(self, store, monkeypatch):
        store.land([(1, Decimal("10.55"), "a")])
        monkeypatch.setattr(
            "landing_zone.sinks.cloud_sql._type", lambda t: "text" if t.is_text else "numeric(9, 1)"
        )
        assert store.publish(code=1) == ["out_of_balance"]
        assert "the sum of amount is 10.60, not 10.55" in store.last[0]["why"]
        assert store.whole() == []

    def test_another_workspace_neither_doubles_nor_deletes(self, store, tmp_path):
        theirs, other_day = store.land(ROWS), store.land(ROWS, day=2)
        store.publish()
        store.workspace = type(store.workspace)(tmp_path / "other")
        ours = store.land(OTHER_ROWS)
        assert store.publish("--workspace=other", code=1) == ["refused"]
        assert store.whole() == [theirs.snapshot, other_day.snapshot]
        assert store.publish("--workspace=other", "--supersede") == ["published", "removed"]
        assert store.whole() == [ours.snapshot, other_day.snapshot]

    def test_a_snapshot_superseded_while_it_is_written_does_not_stay(self, store, monkeypatch):
        store.land(ROWS)
        write, newer = Sink.write, []

        def overtaken(*arguments):
            write(*arguments)
            newer[:] = newer or [store.land(OTHER_ROWS, supersede=True)]

        monkeypatch.setattr(Sink, "write", overtaken)
        assert store.publish() == ["published", "published", "removed"]
        assert store.whole() == [newer[0].snapshot]

    def test_dates_purged_before_they_were_published_stay_out(self, store):
        store.land(ROWS, kind="additive")
        kept = [store.land(rows, 2, kind="additive").snapshot for rows in (ROWS, OTHER_ROWS)]
        assert store.publish("--purge-before=2024-03-02") == ["published", "published"]
        store.land(OTHER_ROWS, kind="additive")
        assert store.publish("--verify") == ["verified", "verified"]
        assert store.whole() == sorted(kept)

    def test_holds_keep_a_date_and_retention_removes_it(self, store):
        first, held, _ = (store.land(ROWS, day) for day in (1, 2, 3))
        placed = store.lz("retain", "hold", store.feed, "--from=2024-03-02", "--reason=audit")
        assert placed.code == 0, placed.stderr
        assert store.publish("--purge-before=2024-03-03") == ["kept", "published", "published"]
        assert store.publish("--date=2024-03-01") == ["published"]
        retained = store.lz("retain", "--apply")
        assert retained.code == 0, retained.stdout + retained.stderr
        assert store.publish() == ["removed", "present", "present"]
        assert store.last[0]["why"] == "purged"
        assert (store.rows(first), store.rows(held)) == ([], ROWS)
