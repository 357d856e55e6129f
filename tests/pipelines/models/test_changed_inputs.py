"""A model follows all that decides its rows: templates, missing changes and deleted keys."""

import pytest

from pipelines.project.models import Assembly

LABELLED = '{% extends "lz/scd2.sql" %}{% do column("label", "STRING", "A label.", VALUE) %}'


@pytest.mark.parametrize(
    ("word", "files"),
    [
        ("own", {"own.sql": '{% extends "mid.sql" %}', "mid.sql": '{% extends "edited.sql" %}'}),
        ("own", {"own.sql": '{% extends "edit" ~ "ed.sql" %}'}),
        (
            "own",
            {"own.sql": '{% extends "parts/a.j2" %}', "parts/a.j2": '{% extends "edited.sql" %}'},
        ),
    ],
)
def test_an_edit_to_a_template_that_another_uses_rebuilds(land, apply, rows, tmp_path, word, files):
    folder = tmp_path / "patterns"
    (folder / "parts").mkdir(parents=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    land(1, "id 1")
    for label in ("old", "new"):
        (folder / "edited.sql").write_text(LABELLED.replace("VALUE", f"\"'{label}'\""))
        assert apply(word, "dw.t", key="id").is_good
        assert rows("SELECT label FROM dw.t") == label


@pytest.mark.parametrize(
    "text",
    [
        '{% include "own.sql" %}',
        "{{" + "(" * 900 + "}}",
        "{% for a in b %}" * 30 + "{% endfor %}" * 30,
    ],
    ids=["itself", "brackets", "loops"],
)
def test_an_over_nested_template_is_named(land, apply, tmp_path, text):
    (tmp_path / "patterns").mkdir()
    (tmp_path / "patterns" / "own.sql").write_text(text)
    land(1, "id 1")
    error = apply("own", key="id").error
    assert "own.sql" in error and "nested too deeply" in error


@pytest.mark.parametrize("pattern", ["merge", "scd2"])
def test_changes_wait_for_an_earlier_date_that_is_out_of_balance(
    land, land_text, apply, rows, pattern
):
    land(1, "id,v 1,a", "--kind", "delta")
    short = land_text("id,v\n2,b\n", "--kind", "delta", "--expect-rows", "2", date="2025-01-02")
    assert short.code == 1
    land(3, "id,v 4,d", "--kind", "delta")
    assert "those of 2025-01-02 are out of balance" in apply(pattern, "dw.t", key="id").error
    assert rows("SELECT id FROM dw.t") == "1"
    land(2, "id,v 2,b 3,c", "--kind", "delta")
    assert apply(pattern, "dw.t", key="id").is_good
    assert rows("SELECT id FROM dw.t") == "1 2 3 4"


@pytest.mark.parametrize("way_on", ["skipped", "full"])
def test_a_date_that_is_skipped_or_made_up_for_holds_nothing_back(
    land, land_text, apply, tmp_path, way_on
):
    if way_on == "skipped":
        feed = "{file: f.csv, kind: delta, skip_dates: [2025-01-02]}"
        (tmp_path / "lz.yaml").write_text(f"feeds:\n  f: {feed}\n")
    land_text("id\n2\n", "--kind", "delta", "--expect-rows", "2", date="2025-01-02")
    land(3, "id 3", "--kind", "full" if way_on == "full" else "delta")
    assert apply("merge", key="id").error is None


@pytest.mark.parametrize(
    ("key", "columns", "ids"),
    [
        ("id", "id DECIMAL(5,2)", ["1.50", "2", "3"]),
        ("id,n", "id VARCHAR(9), n INT", ["a|b,1", "a,2", "a,3"]),
    ],
)
def test_assembling_drops_a_record_that_the_keys_lack(land, apply, rows, key, columns, ids):
    kept, deleted, later = ids
    delta = {"columns": f"{columns}, v VARCHAR(9)"}
    assembly = Assembly(facts="dw.facts", properties={"v": "STRING"})

    def assembled():
        assert apply("facts", key=key.split(",")).is_good
        assert apply("merge", feed=None, assemble=assembly).error is None
        return rows("SELECT v FROM dw.merge")

    land(1, f"{key},v {kept},kept {deleted},deleted", "--kind", "delta", **delta)
    assert assembled() == "deleted kept"
    land(2, f"{key} {kept}", feed="f__keys", columns=columns)
    land(2, f"{key},v {later},later", "--kind", "delta", **delta)
    assert assembled() == "kept later"


@pytest.mark.parametrize("pattern", ["merge", "scd2", "overwrite"])
@pytest.mark.parametrize("feed", ["f", "f__keys"])
def test_a_full_snapshot_of_rejects_alone_deletes_nothing(
    land, land_text, apply, rows, pattern, feed
):
    land(1, "id 1 2", columns="id INTEGER")
    assert apply(pattern, "dw.t", key="id").is_good
    before = rows("SELECT * FROM dw.t")
    rejected = land_text(
        "id\n1x\n2x\n", "--max-rejects", 9, columns="id INTEGER", date="2025-01-02", feed=feed
    )
    assert rejected.json["rejected"] == 2
    apply(pattern, "dw.t", key="id")
    assert rows("SELECT * FROM dw.t") == before
    land(3, "id 1", columns="id INTEGER")
    assert apply(pattern, "dw.t", key="id").is_good
