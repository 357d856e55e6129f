import pytest

from lz_core.errors import DataError
from pipelines.models.documents import parse_document
from pipelines.models.shred import Shape

NEST = {
    "feed": "orders",
    "key": "id",
    "children": {
        "items": {
            "feed": "items",
            "on": "order_id",
            "key": "item",
            "children": {"details": {"feed": "details"}},
        }
    },
}


def test_nesting_keeps_every_child_once(land, apply, query, analyzed):
    def nest(day):
        return apply("overwrite", "dw.t", day, feed=None, nest=NEST)

    items = {"feed": "items", "columns": "order_id INT, item INT, n INT"}
    land(1, "id 1 2", feed="orders", columns="id INT")
    land(1, "order_id,item,n 1,11,5 1,10,7", **items)
    land(1, "item,note 10,wrap 10,wrap", feed="details", columns="item INT, note CHAR(4)")
    (step,) = nest(1).steps
    wraps = [{"note": "wrap"}] * 2
    nested = [
        (1, [{"item": 10, "n": 7, "details": wraps}, {"item": 11, "n": 5, "details": []}]),
        (2, []),
    ]
    assert query("SELECT id, items FROM dw.t ORDER BY id") == nested
    totals = {(each.measure, each.column): (each.value, each.expected) for each in step.totals}
    assert totals["nested", "items.details"] == (2, 2)
    assert totals["sum", "items.n"] == (12, 12)
    assert not nest(1).steps
    land(2, "order_id,item,n 1,10,7 3,12,1", **items)
    assert "rows of items have no parent (1), such as order_id=3" in nest(2).error
    land(3, "id 1 1", feed="orders", columns="id INT")
    assert "the parent has duplicate or NULL keys (1), such as id=1" in nest(3).error
    assert query("SELECT id, items FROM dw.t ORDER BY id") == nested


def test_a_rejected_parent_is_no_delete(land, apply, rows):
    nest = {"feed": "f", "key": "id", "children": {"items": {"feed": "items"}}}
    land(1, "id,n 1,5", feed="items", columns="id INT, n INT")
    for day, lines in ((1, "id,v 1,1 2,2"), (2, "id,v 1,1 2,two")):
        land(day, lines, "--max-rejects", "1", columns="id INT, v INT")
        applied = apply("merge", feed=None, nest=nest)
    assert "could be among the rejected" in applied.notes[0]
    assert rows("SELECT id, v FROM dw.merge") == "1,1 2,2"


def test_json_becomes_related_tables(lz, tmp_path, rows):
    (tmp_path / "o.jsonl").write_text(
        '{"id": 1, "to": {"city": "Leeds"}, '
        '"items": [{"price": 0.10, "tags": ["a", "b"]}, {"price": 2}]}\n'
        '{"id": 2, "row_id": "theirs", "items": [], "wide": 0.1234567890123456789012}\n'
    )
    lz("land", "o.jsonl", "--feed", "raw", "--date", "2025-01-01")
    shred = ("apply", "raw", "--pattern", "shred", "--into", "landing.o", "--json")
    assert lz(*shred).json["applied"][0]["totals"][1]["value"] == "9"
    assert rows("SELECT id, to_city, row_id_2, wide FROM landing.o") == (
        "1,Leeds,-,- 2,-,theirs,0.1234567890123456789012"
    )
    assert rows(
        "SELECT o.id, i.row_position, CAST(i.price AS STRING), t.value FROM landing.o AS o "
        "JOIN landing.o__items AS i ON i.parent_row_id = o.row_id "
        "LEFT JOIN landing.o__items_tags AS t ON t.parent_row_id = i.row_id"
    ) == "1,1,0.1,a 1,1,0.1,b 1,2,2,-"  # fmt: skip
    assert lz(*shred).json["applied"] == []


def test_an_xml_element_that_comes_to_repeat_moves_for_every_date(lz, tmp_path, rows, apply):
    for day, items in ((1, '<item unit="kg">1</item>'), (2, "<item>2</item><item>3</item>")):
        text = f'<?xml version="1.0" encoding="UTF-16"?><o xmlns="urn:x" id="é{day}">{items}</o>'
        (tmp_path / "o.xml").write_text(text, encoding="utf-16")
        landed = lz(
            "land", "o.xml", "--feed", "f", "--format", "opaque", "--date", f"2025-01-0{day}"
        )
        assert landed.code == 0, landed.stderr
        assert len(apply("shred", "landing.o").steps) == day
    joined = "landing.o AS o JOIN landing.o__item AS i ON i.parent_row_id = o.row_id"
    assert rows(f"SELECT o.id, i.value, i.unit FROM {joined}") == "é1,1,kg é2,2,- é2,3,-"


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY x "xx"><!ENTITY y "&x;&x;">]><a>&y;</a>', "entities"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "absent.txt">]><a>&x;</a>', "entities"),
        ("<a>" * 33 + "</a>" * 33, "more than 32 deep"),
        ("[" * 100_000, "more than 32 deep"),
        ('{"a":' * 40 + "1" + "}" * 40, "more than 32 deep"),
        ('{"a": 1, "a": 2}', "the key 'a' twice"),
        ("<a><b></a>", "line 1, column 8"),
        ('{"a": NaN}', "not a JSON number"),
    ],
    ids=lambda text: text[:20],
)
def test_documents_past_the_limits_are_refused(document, message):
    with pytest.raises(DataError, match=message):
        Shape().learn(parse_document(document), ())
