"""A large table is read in ranges, as one snapshot."""

import pytest

from landing_zone.history import newest_first
from landing_zone.sources import table_pieces
from lz_core.errors import LzError
from pipelines.landing.store import snapshot_store


@pytest.fixture
def pieces(monkeypatch):
    """The ranges that were read. `pieces.before(selection)` runs ahead of each."""

    class Pieces(list):
        def before(self, selection):
            pass

    read = Pieces()

    def read_piece(database, selection, *more):
        read.before(selection)
        read.append(str(selection.spans[-1]))
        return table_pieces.read_piece(database, selection, *more)

    monkeypatch.setattr("pipelines.capture.pull.read_piece", read_piece)
    return read


def fill(source):
    source.execute("CREATE TABLE @t (id INTEGER NOT NULL, mark INTEGER, PRIMARY KEY (id))")
    source.insert("t", *(f"{number}, {number}" for number in range(10, 20)))


def test_a_failed_read_resumes_and_misses_no_change_made_meanwhile(source, feed, pieces):
    def fail_at_the_last(selection):
        if selection.spans[-1].high is None:
            raise LzError("the connection broke")

    fill(source)
    t = feed(source, watermark="mark", lookback=0, range_rows=4, sessions=3)
    pieces.before = fail_at_the_last
    with pytest.raises(LzError, match="broke"):
        t.capture()
    assert sorted(pieces) == ["id below 13 or NULL", "id from 13 below 16"]
    assert list(newest_first(snapshot_store(t.workspace), "t")) == []
    del pieces.before, pieces[:]
    source.execute("UPDATE @t SET mark = 20 WHERE id = 10", "INSERT INTO @t VALUES (99, 5000)")
    assert t.pull() == [*range(10, 20), 99]
    assert pieces == ["id from 16"]
    assert t.pull() == [10]


def test_postgresql_ranges_share_one_cut(postgres, feed, pieces):
    fill(postgres)
    pieces.before = lambda selection: postgres.execute("UPDATE @t SET id = id + 100")
    assert feed(postgres, "full", range_rows=4, sessions=1).pull() == list(range(10, 20))


def test_a_lost_row_puts_the_snapshot_out_of_balance(sqlite, feed, monkeypatch):
    from landing_zone.sources import database

    fill(sqlite)
    typed_rows = database.typed_rows
    monkeypatch.setattr(database, "typed_rows", lambda rows, schema: typed_rows(rows[1:], schema))
    faults = " ".join(feed(sqlite, "full").capture().faults)
    assert "sqlite declared 10" in faults
    assert "mark sums to 135" in faults
