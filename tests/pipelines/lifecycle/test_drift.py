import pytest

from landing_zone.policies import changes
from tests.landing_zone.reading import schema_of


@pytest.mark.parametrize(
    ("before", "after", "kind"),
    [
        ("SMALLINT", "INTEGER", "widened"),
        ("INTEGER", "DECIMAL(10,0)", "widened"),
        ("INTEGER", "DECIMAL(9,0)", "narrowed"),
        ("DECIMAL(7,2)", "DECIMAL(7,3)", "retyped"),
        ("CHAR(4)", "VARCHAR(4)", "widened"),
        ("VARCHAR(9)", "VARCHAR(8)", "narrowed"),
        ("DATE", "TIMESTAMP(0)", "widened"),
        ("TIMESTAMP(6)", "TIMESTAMP(0)", "narrowed"),
        ("TIMESTAMP", "TIMESTAMP WITH TIME ZONE", "retyped"),
        ("INTEGER NOT NULL", "INTEGER", "widened"),
        ("BIGINT", "FLOAT", "retyped"),
    ],
)
def test_a_change_of_type_is_named(before, after, kind):
    (change,) = changes(schema_of(f"a {before}, b DATE"), schema_of(f"B DATE, A {after}"))
    assert change.kind == kind


def test_drift_is_recorded_or_refused_and_nothing_is_lost(land_text, lz, query, tmp_path):
    (tmp_path / "lz.yaml").write_text("feeds:\n  f: {file: in.csv, drift: {added: refuse}}\n")
    land_text("id,code\n300,A\n", columns="id INTEGER, code CHAR(1)")
    narrowed = land_text("id\n2\n", columns="id BYTEINT", date="2025-02-01")
    assert [change["kind"] for change in narrowed.json["drift"]] == ["narrowed", "dropped"]
    added = land_text("id,city\n3,Oslo\n", columns="id BYTEINT", date="2025-02-02")
    assert added.json["faults"] == ["column city was added, which the feed's drift policy refuses"]
    assert query("SELECT id, code FROM landing.f ORDER BY id") == [(2, None), (300, "A")]
    assert lz("replay", added.json["snapshot"]).code == 0
    assert land_text("id,city\n4,Rome\n", columns="id BYTEINT", date="2025-02-03").code == 0
    messages = query("SELECT message FROM balance_control.processes ORDER BY ended_at")
    assert messages[1] == (
        "column id was narrowed from INTEGER to BYTEINT; column code was dropped",
    )


def test_a_file_may_lack_a_declared_column_only_by_policy(land_text):
    columns = "id INTEGER, code CHAR(1)"
    assert "lacks 'code'" in land_text("id\n1\n", columns=columns).json["error"]
    (change,) = land_text("id\n1\n", "--drift", "accept", columns=columns).json["drift"]
    assert (change["column"], change["kind"]) == ("code", "dropped")
