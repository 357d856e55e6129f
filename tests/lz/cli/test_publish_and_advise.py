from pathlib import Path

import pytest

from pipelines.stores.advice import Need


@pytest.mark.parametrize(
    ("project", "arguments", "message"),
    [
        ("stores: {a: {bigtable: x, spanner: x/y}}", "", "give one of bigtable"),
        ("stores: {a: {spanner: x}}", "", "expected INSTANCE/DATABASE"),
        ("feeds: {f: {file: f.csv, store: a}}", "", "f names the store a, which is not under"),
        ("name: x", "", "no feed has `store: NAME`"),
        ("name: x", "--to a", "there is no store a"),
        ("name: x", "f", "the feed f has no snapshots"),
        ("name: x", "--purge-before 2024-01-01", "needs the feeds to purge"),
        ("stores: {a: {cloud_sql: b}}\nfeeds: {f: {file: f, store: a}}", "", "has no b with"),
        ("stores: {a: {bigtable: b}}\nfeeds: {f: {file: f, store: a}}", "", "needs `project`"),
    ],
)
def test_publish_names_a_mistake(lz, project, arguments, message):
    Path("lz.yaml").write_text(project)
    result = lz("publish", *arguments.split(), "--json")
    assert result.code == 2
    assert message in result.json["error"]


@pytest.mark.parametrize(
    ("needs", "store"),
    [
        ("unstructured purging", "Cloud Storage"),
        ("joins mining strong-typing", "BigQuery"),
        ("changing-schema purging lookups large", "Bigtable"),
        ("joins strong-typing lookups", "Cloud SQL"),
        ("joins strong-typing lookups large", "Spanner"),
        ("changing-schema lookups low-upkeep", "Datastore"),
    ],
)
def test_each_store_is_best_for_something(lz, needs, store):
    options = [f"--{need}" for need in needs.split()]
    assert lz("advise", *options, "--json").json["recommended"] == store


def test_needs_that_no_store_meets_are_said_to_be(lz):
    result = lz("advise", *(f"--{need.replace('_', '-')}" for need in Need))
    assert result.stdout.startswith("No store meets every need.")
    assert "say what the feed needs" in lz("advise").stderr


def test_advice_sees_a_schema_change(lz):
    for day, header in enumerate(("a", "a,b", "a,b,c"), 1):
        Path("f.csv").write_text(f"{header}\n{header}\n")
        landed = lz("land", "f.csv", "--feed=f", f"--date=2024-03-0{day}")
        assert landed.code == 0, landed.stdout + landed.stderr
    advice = lz("advise", "f", "--lookups", "--json").json
    assert advice["observed"] == {"changing_schema": "its last 3 snapshots have 3 schemas"}
    assert advice["recommended"] == "Datastore"


def test_json_documents_are_not_taken_for_settled_types(lz):
    Path("f.jsonl").write_text('{"a": 1}\n{"b": 2}\n')
    lz("land", "f.jsonl", "--feed=f", "--date=2024-03-01")
    assert list(lz("advise", "f", "--json").json["observed"]) == ["changing_schema"]
