import datetime as dt

import pytest

from balance_control.events import ProcessKind
from balance_control.ledger import Ledger
from landing_zone.policies import RetentionPolicy
from lz_core.names import TableName
from lz_warehouse.embedded.storage.connection import Connection
from pipelines.lifecycle.retain import retain
from tests.pipelines.killing import Killed

SCD2 = ("apply", "f", "--pattern", "scd2", "--key", "id", "--into", "dw.t", "--json")
VERSIONS = "SELECT id, v, valid_from, valid_to FROM dw.t"


def purge(workspace, before, consumers=()):
    """The reasons for which dates before that day were kept."""
    policy = RetentionPolicy(days=0, archive=False, consumers=consumers)
    steps = retain(workspace, lambda feed: policy, dt.date(2025, 1, before), apply=True).steps
    return {(s.feed, s.business_date.day): s.reason for s in steps if s.action == "keep"}


def test_the_command_keeps_the_fixed_interface(land, lz, rows, workspace):
    land(2, "ID,v 1,b 2,")
    land(1, "ID,v 1,a 2, 3,c")
    land(3, "ID,v 1,b 1,c 2,x 2,y 2,z ,n")
    outcome = lz(*SCD2)
    assert outcome.code == 1
    assert outcome.json["error"].endswith("(3), such as id=1 in 2 rows; id=2 in 3 rows; id=NULL")
    assert [(s["updated"], s["deleted"]) for s in outcome.json["applied"]] == [(0, 0), (1, 1)]
    assert rows("SELECT * FROM dw.t") == "1,a,1,2 1,b,2,- 2,-,1,- 3,c,1,2"
    recorded = workspace.ledger.processes(ProcessKind.APPLY, "dw.t")
    assert [each.status for each in recorded] == ["balanced", "balanced", "failed"]
    assert recorded[1].started_at < recorded[1].ended_at
    assert "other options" in lz(*SCD2, "--ignore", "v").json["error"]
    lz("query", "CREATE TABLE dw.theirs (id INT64)")
    for old, new, message in [
        ("id", "v", "--rebuild"),
        ("id", "absent", "which the feed f lacks; it has id, v"),
        ("scd2", "scd9", "there is no pattern scd9"),
        ("f", "g", "the feed g has no snapshots"),
        ("dw.t", "dw.theirs", "is no model's table"),
        ("dw.t", "landing.t", "lz's own"),
        ("dw.t", "dw.t; DROP", "cannot name a table"),
    ]:
        outcome = lz(*(new if word == old else word for word in SCD2))
        assert (outcome.code, message in outcome.json["error"]) == (2, True), outcome.stderr


@pytest.mark.parametrize("stopped", [(Connection, "commit"), (Ledger, "record")])
def test_a_killed_run_neither_loses_nor_doubles(stopped, land, apply, rows, workspace, monkeypatch):
    def kill(*arguments):
        raise Killed

    land(1, "id 1 2", "--kind", "additive")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(*stopped, kill)
        apply("append")
    assert rows("SELECT id FROM dw.append") == ("1 2" if Ledger in stopped else "")
    assert apply("append").is_good
    assert rows("SELECT id FROM dw.append") == "1 2"
    assert len(workspace.ledger.processes(ProcessKind.APPLY)) == 1


def test_drift_widens_and_describes_the_table(land, apply, rows, workspace, analyzed):
    keys = {"table": "dw.t", "key": "id", "owner": "Sales", "descriptions": {"n": "It's a count"}}
    land(1, "id,n,v,old 1,1,7,x 2,2,8,", columns="id INT, n INT, v INT, old CHAR(1)")
    apply("scd2", **keys)
    land(2, "id,n,v,new 1,1.5,7,y 2,2,8,", columns="id INT, n DECIMAL(5,1), v INT, new CHAR(1)")
    assert apply("scd2", **keys).is_good
    land(
        3,
        "id,n,v,new 1,1.5,seven,y 2,2,8,",
        columns="id INT, n DECIMAL(5,1), v CHAR(5), new CHAR(1)",
    )
    assert apply("scd2", **keys).is_good
    found = rows("SELECT id, CAST(n AS STRING), v, old, `new`, valid_from FROM dw.t")
    assert found == "1,1,7,x,-,1 1,1.5,7,-,y,2 1,1.5,seven,-,y,3 2,2,8,-,-,1"
    table = workspace.warehouse.describe(TableName("dw", "t"))
    assert table.description.startswith("Owner: Sales\n")
    assert table.fields[1].description.startswith("It's a count")


def test_a_rejected_record_is_no_delete_and_its_correction_joins_its_date(
    land, apply, rows, lz, tmp_path
):
    land(1, "id,v 1,1 2,2 3,3", columns="id INT, v INT")
    snapshot = land(2, "id,v 1,1 2,two", "--max-rejects", "1", columns="id INT, v INT")
    assert "could be among the rejected" in apply("scd2", "dw.t", key="id").notes[0]
    assert rows(VERSIONS) == "1,1,1,- 2,2,1,- 3,3,1,-"
    (tmp_path / "fix.csv").write_text(f"lz_snapshot,lz_record,id,v\n{snapshot},2,2,5\n")
    assert lz("rejects", "recycle", "fix.csv").code == 0
    apply("scd2", "dw.t", key="id")
    assert rows(VERSIONS) == "1,1,1,- 2,2,1,2 2,5,2,- 3,3,1,2"


def test_retention_waits_and_a_repair_needs_no_purged_snapshot(land, apply, rows, workspace, lz):
    land(1, "id,v 1,a 2,a 3,a", "--kind", "delta")
    land(2, "id,v 1,b", "--kind", "delta")
    land(2, "id 1 2", feed="f__keys")
    assert purge(workspace, 2, ("dw.t",)) == {("f", 1): "dw.t has yet to apply it"}
    apply("merge", "dw.t", key="id")
    assert rows("SELECT id, v FROM dw.t") == "1,b 2,a"
    assert purge(workspace, 2) == {}
    land(2, "id 1 3", "--supersede", feed="f__keys")
    land(2, "id,v 4,new", "--kind", "delta")  # later than the keys, which cannot know of it
    assert purge(workspace, 9)["f", 2] == "dw.t has yet to apply it"
    apply("merge", "dw.t", key="id")
    assert rows("SELECT id, v FROM dw.t") == "1,b 3,a 4,new"
    for table in ("dw.t", "dw.new"):
        assert "retention has purged f/2025-01-01" in apply("scd2", table, key="id").error
    assert rows("SELECT id, v FROM dw.t") == "1,b 3,a 4,new"
    assert "without the purged snapshots" in lz(*SCD2, "--rebuild").json["notes"][0]
    assert rows(VERSIONS) == "1,b,2,- 4,new,2,-"
    assert [each.name.name for each in workspace.warehouse.tables("lz_models")] == ["applied"]


def test_a_select_over_a_delta_filters_and_must_keep_the_key(land, apply, rows):
    land(1, "id,v,at a,1,1 b,1,1", "--kind", "delta")
    land(2, "id,v,at a,0,10 a,5,9 c,2,2", "--kind", "delta")  # text, and 10 is the later
    select = "SELECT id, CAST(v AS INT64) * 2 AS twice FROM batch WHERE v != '0'; -- live ones"
    assert apply("merge", "dw.t", key="id", order_by="at", select=select).is_good
    assert rows("SELECT id, twice FROM dw.t") == "b,2 c,4"
    failed = apply("merge", "dw.t", key="id", select="SELECT UPPER(id) AS id FROM batch")
    assert "gives other keys (2), such as id=A; id=B" in failed.error
    assert rows("SELECT id, twice FROM dw.t") == "b,2 c,4"  # until a rebuild is whole


def test_what_would_lose_a_deltas_rows_is_refused(land, apply):
    land(1, "id,n,op 1,5,U 1,7,U ,1,D", "--kind", "additive", columns="id INT, n INT, op CHAR(1)")
    for keys, message in [
        ({"select": "SELECT id, SUM(n) AS n FROM batch GROUP BY id"}, "cannot aggregate"),
        (
            {"select": "WITH b AS (SELECT * FROM batch) SELECT id, SUM(n) OVER () AS n FROM b"},
            "cannot aggregate",
        ),
        ({"deleted_when": "opp = 'D'"}, "deleted_when: Unrecognized name: opp"),
    ]:
        failed = apply("merge", key="id", **keys)
        assert message in failed.error
        assert failed.could_not_work
    lookup = "SELECT id, (SELECT MAX(x) FROM UNNEST([n, 6]) AS x) AS n FROM batch"
    failed = apply("merge", key="id", select=lookup, deleted_when="op = 'D'")
    assert failed.error.endswith("such as id=NULL")


def test_a_fact_finds_a_member_that_comes_late(land, apply, rows):
    references = {"shop": {"model": "dw.dim_shop", "columns": "shop"}}
    land(1, "code x", feed="shops")
    land(1, "id,shop 1,x 2,y 3,")
    joined = "SELECT id, code FROM dw.fact JOIN dw.dim_shop USING (shop_sk)"
    for day, expected in ((1, "1,x 2,- 3,-"), (2, "1,x 2,y 3,-")):
        if day == 2:
            land(2, "code x y", feed="shops")
        apply("dimension_scd1", "dw.dim_shop", feed="shops", key="code")
        assert apply("fact", key="id", references=references).is_good
        assert rows(joined) == expected
    numbered = apply("fact", "dw.t", key="id", references=references, select="SELECT 1 id, 2 shop")
    assert "has shop as INT64, and dw.dim_shop has code as STRING" in numbered.error


def test_a_project_adds_a_pattern_and_changes_a_model_by_one_word(land, apply, rows, tmp_path):
    template = tmp_path / "patterns" / "counted.sql"
    template.parent.mkdir()
    template.write_text(
        '{% extends "base.sql" %}\n{% do column("day", "DATE", "When.", "lz_date") %}\n'
        "{% block apply %}{{ lz.insert(rows) }}{% endblock %}",
        encoding="utf-8-sig",
    )
    land(1, "id 1")
    apply("overwrite", "dw.t")
    assert "Rebuilt" in apply("counted", "dw.t").notes[0]
    land(1, "id 2", "--supersede")  # it cannot undo a date, so it starts again
    assert apply("counted", "dw.t").is_good
    assert rows("SELECT * FROM dw.t") == "2,1"
    apply("append")
    template.with_name("append.sql").write_text(
        '{% extends "lz/append.sql" %}{% do column("who", "STRING", "Who.", "\'us\'") %}'
    )
    apply("append")
    assert rows("SELECT id, who FROM dw.append") == "2,us"
    template.with_name("broken.sql").write_text("\n{% do declare(read='x') %}")
    assert "broken.sql, line 2" in apply("broken", "dw.t").error
