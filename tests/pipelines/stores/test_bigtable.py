import datetime as dt
from collections import Counter
from pathlib import Path

import pytest

from balance_control.events import now
from pipelines.project.file import read_project
from pipelines.stores.publish import open_bigtable

pytestmark = pytest.mark.parametrize("store", ["bigtable"], indirect=True)


@pytest.fixture
def instance(store):
    with open_bigtable(read_project(Path("lz.yaml")), "bigtable") as opened:
        yield opened


def age_rule(instance, feed):
    path = f"projects/{instance.project}/instances/{instance.name}/tables/landing_{feed}"
    return instance.admin_client.get_table(name=path).column_families["lz"].gc_rule.max_age


def test_keys_spread_and_a_null_takes_no_cell(store, instance):
    store.land([(number, None, "") for number in range(32)])
    store.publish()
    table = instance.data_client.get_table(instance.name, f"landing_{store.feed}")
    from google.cloud.bigtable.data import ReadRowsQuery

    rows = table.read_rows(ReadRowsQuery())
    assert list(Counter(row.row_key[:1] for row in rows).values()) == [2] * 16
    assert [cell.qualifier for cell in rows[0].cells] == [b"id", b"lz_record", b"note"]


def test_a_mark_expires_before_its_cells_can(store, instance, monkeypatch):
    old, newest = (store.land([(1, None, "a")], day) for day in (1, 2))
    store.publish()
    assert age_rule(instance, store.feed) == dt.timedelta(92)
    store.configure(retention=5)
    assert store.publish() == ["present", "present"]
    assert age_rule(instance, store.feed) == dt.timedelta(7)
    store.configure(retention=90)  # too late for cells that the shorter rule may have taken
    monkeypatch.setattr("pipelines.stores.copying.now", lambda: now() + dt.timedelta(6))
    assert store.publish() == ["removed", "published"]
    assert store.last[0]["why"] == "expired"
    assert store.publish() == ["present"]
    assert (store.whole(), store.rows(old)) == ([newest.snapshot], [])


def test_facts_come_back_unchanged_and_once(store, instance):
    from landing_zone.sinks.bigtable import BigtableFacts, Fact

    times = [dt.datetime(year, 1, 1, microsecond=1, tzinfo=dt.UTC) for year in (1, 9999)]
    given = [
        Fact(record, name, value, time)
        for record in ("", "a#1", "é")
        for name, value in (("a.b", ""), ("a.b\0", "9" * 38), ("axb", "😀"), ("é", "\0"))
        for time in times
    ]
    facts = BigtableFacts(instance, store.feed)
    facts.write(given * 2)
    facts.write(given)
    assert Counter(facts.read()) == Counter(given)
    assert list(facts.read(["a#1", "none"], ["a.b", "é"])) == [*given[8:10], *given[14:16]]
    assert list(facts.read([])) == list(facts.read(properties=[])) == []
    facts.remove(given[1:])
    assert list(facts.read()) == given[:1]
