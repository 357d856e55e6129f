"""Records are split into facts, and typed tables are assembled from those."""

import datetime as dt
import json
import random
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

import pytest

from lz_core.errors import LzError
from pipelines.lifecycle.consumers import unapplied_snapshots
from pipelines.models.facts import tables
from pipelines.project.file import read_project
from tests.servers.google_cloud.analysis import analyzer_problems

SPLIT = "apply", "events", "--pattern", "facts", "--into", "dw.facts", "--key", "id"
KEYS = ["a", "A", "a.b", "b", "", "$", "$value", "x[0]", "é", 'q"', "{date}", "a b", "\0", "#text"]
TEXTS = ["", " ", "007", "12", "null", "true", "2025-02-30", "it's\n\\", "😀", "\0", "1e5"]
NUMBERS = ["0", "-12", "1.50", "9223372036854775808", "0.1000000000000000055511", "1e400", "2E-7"]
COLUMNS = {
    "STRING": lambda r: r.choice(TEXTS),
    "BOOL": lambda r: r.random() < 0.5,
    "INT64": lambda r: r.choice([-(2**63), 2**63 - 1, r.randrange(-99, 99)]),
    "NUMERIC": lambda r: Decimal(r.randrange(-(10**20), 10**20)).scaleb(-9),
    "BIGNUMERIC": lambda r: Decimal(r.randrange(10**25)).scaleb(-20),
    "FLOAT64": lambda r: r.uniform(-1, 1) * 10.0 ** r.randrange(-30, 30),
    "DATE": lambda r: dt.date.fromordinal(r.randrange(1, 3_652_060)),
    "TIME": lambda r: dt.time(r.randrange(24), 5, 9, r.choice([0, 123456])),
    "DATETIME": lambda r: dt.datetime(r.randrange(1, 9999), 2, 28, 23, 59, 59, r.randrange(999)),
    "TIMESTAMP": lambda r: dt.datetime(
        2025, 1, 1, tzinfo=dt.timezone(dt.timedelta(minutes=r.choice([0, -480, 345])))
    ),
}


def as_json(node):
    if isinstance(node, dict):
        return "{" + ",".join(f"{json.dumps(k)}:{as_json(v)}" for k, v in node.items()) + "}"
    if isinstance(node, list):
        return "[" + ",".join(map(as_json, node)) + "]"
    if isinstance(node, Decimal):
        return format(node, "f" if -30 < node.adjusted() < 30 else "e")
    return json.dumps(node, default=lambda m: m.isoformat())


def land(lz, day, records, *options):
    Path("events.jsonl").write_text("".join(as_json(each) + "\n" for each in records))
    landed = lz("land", "events.jsonl", "--feed", "events", "--date", f"2025-01-0{day}", *options)
    assert landed.code == 0, landed.stderr


def rows(workspace, sql):
    return workspace.warehouse.run(sql)[-1].rows


def any_node(r, depth):
    kind = r.randrange(6 if depth else 4)
    if kind == 4:
        return [any_node(r, depth - 1) for _ in range(r.randrange(4))]
    if kind == 5:
        return {key: any_node(r, depth - 1) for key in r.sample(KEYS, r.randrange(5))}
    return [r.choice(TEXTS), Decimal(r.choice(NUMBERS)), r.random() < 0.5, None][kind]


def filled(outline, path, values):
    """A record from its outline, as the manual describes it. Each value is used once."""
    if isinstance(outline, list):
        return [filled(each, f"{path}[{n}]", values) for n, each in enumerate(outline)]
    if isinstance(outline, dict):
        return {key: filled(each, path + step(path, key), values) for key, each in outline.items()}
    if outline is None:
        return None
    text = values.pop(path or "$value")
    return text if outline == "" else json.loads(text) if outline is False else Decimal(text)


def step(path, key):
    if key and not any(each in '.[]"$' or each < " " for each in key):
        return "." * bool(path) + key
    return f"[{json.dumps(key, ensure_ascii=False)}]"


def kinds(node):
    """Python takes True for 1, and dictionaries in any order for equal."""
    if isinstance(node, dict):
        return [(key, kinds(each)) for key, each in node.items()]
    return tuple(map(kinds, node)) if isinstance(node, list) else (type(node), node)


def rebuilt(facts):
    versions = defaultdict(dict)
    for record_id, name, value, time in facts:
        assert name not in versions[time, record_id]
        versions[time, record_id][name] = value
    records = [filled(json.loads(v.pop("$")), "", v) for _, v in sorted(versions.items())]
    assert not any(versions.values())
    return records


@pytest.fixture(params=["warehouse", "bigtable"])
def project(request, lz):
    """Writes an lz.yaml whose facts are in either store, and gives a reader of them."""
    store = {"store": "wide"} if request.param == "bigtable" else {}
    stores = {"wide": request.getfixturevalue("bigtable")} if store else {}

    def write(key=(), **models):
        facts = {"pattern": "facts", "feed": "events", "key": list(key), **store}
        models = {f"dw.{name}": model for name, model in {**models, "facts": facts}.items()}
        Path("lz.yaml").write_text(json.dumps({"stores": stores, "models": models}))

    def read():
        if not store:
            return rows(request.getfixturevalue("workspace"), "SELECT * FROM dw.facts")
        from pipelines.models.facts.splitting import open_facts

        with open_facts(read_project(Path("lz.yaml")), "wide", "dw.facts") as facts:
            return [(f.record_id, f.property, f.value, f.time) for f in facts.read()]

    write.facts = read
    return write


def run_models(lz):
    outcome = lz("model", "run")
    assert outcome.code == 0, outcome.stderr


def test_any_records_come_back_from_their_facts_unchanged(lz, project):
    r = random.Random(10)
    records = [any_node(r, 4) for _ in range(400)]
    land(lz, 1, [{"first": Decimal(1)}, *records])
    project()
    run_models(lz)
    assert kinds(rebuilt(project.facts())) == kinds([{"first": Decimal(1)}, *records])


def test_assembling_gives_back_the_latest_version_of_each_record(lz, workspace, project):
    r, latest = random.Random(11), {}
    properties = {f"v.{name}": name for name in COLUMNS}
    project(
        ["id"],
        typed={"pattern": "merge", "assemble": {"facts": "dw.facts", "properties": properties}},
    )
    for day in (2, 1):
        records = [
            {
                "id": r.randrange(60),
                "v": {
                    n: r.choice([make(r)] * 4 + [None])
                    for n, make in COLUMNS.items()
                    if r.random() < 0.9
                },
            }
            for _ in range(100)
        ]
        land(lz, day, records, "--kind", "delta")
        latest = {str(each["id"]): each["v"] for each in records} | latest
    run_models(lz)
    found = rows(workspace, "SELECT * EXCEPT (lz_business_date) FROM dw.typed")
    assert {id_: values for id_, *values in found} == {
        id_: list(map(values.get, COLUMNS)) for id_, values in latest.items()
    }


def test_a_repaired_date_replaces_only_its_own_facts(lz, workspace, project):
    project(["id"])
    land(lz, 1, [{"id": "a", "wrong": "x"}, {"id": "b"}])
    land(lz, 2, [{"id": "c"}])
    run_models(lz)
    land(lz, 1, [{"id": "a"}], "--supersede")
    assert unapplied_snapshots(workspace, "events")
    run_models(lz)
    assert rebuilt(project.facts()) == [{"id": "a"}, {"id": "c"}]
    assert unapplied_snapshots(workspace, "events") == {}
    assert "Nothing new" in lz("model", "run").stdout


def test_a_date_that_stopped_halfway_in_bigtable_is_not_assembled(lz, bigtable, monkeypatch):
    model = {"pattern": "facts", "feed": "events", "key": "id", "store": "wide"}
    Path("lz.yaml").write_text(
        json.dumps({"stores": {"wide": bigtable}, "models": {"dw.halted": model}})
    )
    land(lz, 1, [{"id": 1, "a": 1}, {"id": 2, "a": 2}, {"a": "has no id"}])
    monkeypatch.setattr("pipelines.models.facts.splitting._BATCH_FACTS", 2)
    assert "record 3: it has no value for the key id" in lz("model", "run").stderr
    assemble = "assemble", "dw.halted", "a=INT64", "--into", "dw.t"
    assert "are not all written" in lz(*assemble).stderr
    land(lz, 1, [{"id": 3, "a": 3}], "--supersede")
    run_models(lz)
    assert lz(*assemble).code == 0
    assert lz("query", "SELECT record_id, a FROM dw.t", "--json").json["rows"] == [["3", "3"]]


def test_a_value_is_kept_as_every_type_that_it_fits_and_no_other(lz, workspace):
    values = ["12", "007", "1.5", "1.0000000001", "9223372036854775808", "1e-05", "True"]
    land(lz, 1, [{"id": "x", "v": [*values, "2025-02-28", "2025-02-30", None]}])
    assert lz(*SPLIT).code == 0
    query = "SELECT CAST(value AS STRING) FROM dw.facts__{} ORDER BY property"
    assert {
        name: [value for (value,) in rows(workspace, query.format(name))]
        for name in ("int64", "numeric", "bignumeric", "float64", "bool", "date", "timestamp")
    } == {
        "int64": ["12"],
        "numeric": ["12", "1.5", "9223372036854775808"],
        "bignumeric": ["12", "1.5", "1.0000000001", "9223372036854775808"],
        "float64": ["12", "1.5", "1.0000000001", "1e-05"],
        "bool": ["true"],
        "date": ["2025-02-28"],
        "timestamp": [],
    }


def test_a_new_property_needs_no_migration_and_a_full_snapshot_deletes(lz, workspace):
    assemble = "assemble", "dw.facts", "--into", "dw.t", "--pattern", "scd2", "a=INT64"
    for day, records in enumerate(
        [[{"id": 1, "a": 1}, {"id": 2}], [{"id": 1, "a": 1, "b": "x"}]], 1
    ):
        land(lz, day, records)
        assert (lz(*SPLIT).code, lz(*assemble).code) == (0, 0)
    assert lz(*assemble, "b=bee STRING").code == 0
    found = rows(workspace, "SELECT record_id, a, bee, valid_to IS NULL FROM dw.t ORDER BY 1, 4")
    assert found == [("1", 1, None, False), ("1", 1, "x", True), ("2", None, None, False)]


def test_a_property_can_order_the_versions(lz, workspace):
    land(lz, 1, [{"id": 1, "n": 10}, {"id": 1, "n": 9}], "--kind", "additive")
    lz(*SPLIT)
    assert lz("assemble", "dw.facts", "n=INT64", "--latest-by", "n", "--into", "dw.t").code == 0
    assert rows(workspace, "SELECT n FROM dw.t") == [(10,)]


def test_a_value_that_does_not_fit_stops_the_assembly(lz):
    land(lz, 1, [{"id": 1, "zip": "01234"}, {"id": 2, "zip": [5]}, {"id": 3, "zip": 5}])
    lz(*SPLIT)
    outcome = lz("assemble", "dw.facts", "zip=INT64", "--into", "dw.t")
    assert outcome.code == 1
    assert "record 1, zip is no INT64: 01234; record 2, zip has parts: zip[0]" in outcome.stderr


def test_a_lost_value_rolls_the_date_back(lz, workspace, monkeypatch):
    land(lz, 1, [{"id": 1, "a": "x"}])
    stage = tables.stage
    monkeypatch.setattr(tables, "stage", lambda w, s, facts: stage(w, s, list(facts)[:-1]))
    outcome = lz(*SPLIT)
    assert (outcome.code, "do not add up" in outcome.stderr) == (1, True)
    assert rows(workspace, "SELECT * FROM dw.facts") == []


def test_flat_rows_are_records_too_and_other_tables_are_safe(lz, workspace):
    Path("events.csv").write_text("id,a,b\n1,x,\n")
    lz("land", "events.csv", "--feed", "events", "--date", "2025-01-01")
    workspace.warehouse.run("CREATE TABLE dw.facts__date (mine INT64)")
    assert "dw.facts__date exists, and holds no facts" in lz(*SPLIT).stderr
    workspace.warehouse.run("DROP TABLE dw.facts__date")
    assert lz(*SPLIT).code == 0
    assert rebuilt(rows(workspace, "SELECT * FROM dw.facts")) == [{"id": "1", "a": "x", "b": None}]
    assert "--rebuild" in lz(*SPLIT, "--key", "a").stderr
    assert lz(*SPLIT, "--key", "a", "--rebuild").code == 0
    assert rows(workspace, "SELECT DISTINCT record_id FROM dw.facts") == [("1|x",)]


@pytest.mark.parametrize(
    ("properties", "message"),
    [({"a": "TEXT"}, "must be one of"), ({"a.b": "DATE", "a_b": "DATE"}, "give it a name")],
)
def test_mistaken_properties_are_named(tmp_path, properties, message):
    model = {"pattern": "merge", "assemble": {"facts": "dw.f", "properties": properties}}
    (tmp_path / "lz.yaml").write_text(json.dumps({"models": {"dw.t": model}}))
    with pytest.raises(LzError, match=message):
        read_project(tmp_path / "lz.yaml")


def test_googles_analyzer_accepts_the_sql(lz, gcp_yaml, bigquery, monkeypatch):
    Path("lz.yaml").write_text(gcp_yaml)
    monkeypatch.setenv("LZ_TARGET", "gcp")
    land(lz, 1, [{"id": 1, "INT64": 5}])
    assert lz(*SPLIT).code == 0
    wanted = (f"{name}={name}" for name in COLUMNS)
    assert lz("assemble", "dw.facts", *wanted, "--latest-by", "DATE", "--into", "dw.t").code == 0
    assert lz("query", "SELECT int64 FROM dw.t", "--json").json["rows"] == [["5"]]
    assert analyzer_problems(bigquery.statements) == []
