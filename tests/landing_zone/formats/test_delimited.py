from dataclasses import replace

import pytest

from landing_zone.formats import blocks
from lz_core.errors import DataError
from lz_core.layouts import Delimited, MissingFields, Quoting, RecordLayout, Trim, csv_format
from tests.landing_zone.reading import read, schema_of

SCHEMA = schema_of("order_id INTEGER NOT NULL, note VARCHAR(20)")
TYPED, UNTYPED = RecordLayout(SCHEMA, csv_format()), RecordLayout(None, csv_format())
PAIR = schema_of("a VARCHAR(5), b VARCHAR(5)")

SAVED_FORMS = {
    "clean": "order_id,note\n1,a\n2,b\n",
    "no last line end": "order_id,note\n1,a\n2,b",
    "crlf and bom": "\ufefforder_id,note\r\n1,a\r\n2,b\r\n",
    "cr": "order_id,note\r1,a\r2,b\r",
    "doubled cr": "order_id,note\r\r\n1,a\r\r\n2,b\r\r\n",
    "semicolons": "sep=;\norder_id;note\n1;a\n2;b\n",
    "spaced": 'order_id, note\n1, a\n2, "b"\n',
    "spaced, but not before quotes": 'order_id, note\n1, a\n2,"b"\n',
    "tabs": "order_id\tnote\n1\ta\n2\tb\n",
    "names as typed": " Order ID |NOTE\n1|a\n2|b\n",
    "all quoted": '"order_id","note"\n"1","a"\n"2","b"\n',
    "titles": 'Orders for "January\n\norder_id,note\n1,a\n2,b\n',
    "one-word title": "Orders\norder_id,note\n1,a\n2,b\n",
    "padded title": "Orders,\n,\norder_id,note\n1,a\n2,b\n",
    "blank lines": "\norder_id,note\n\n1,a\n  \n2,b\n\n\x1a",
    "closing delimiter": "order_id,note,\n1,a,\n2,b,\n",
}


@pytest.mark.parametrize("text", SAVED_FORMS.values(), ids=SAVED_FORMS)
def test_files_as_people_save_them(text):
    typed, untyped = read(text, TYPED), read(text, UNTYPED)
    assert (typed.rows, typed.rejects) == ([(1, "a"), (2, "b")], [])
    assert (untyped.rows, untyped.rejects) == ([("1", "a"), ("2", "b")], [])
    assert untyped.layout.schema.names == ["order_id", "note"]


def test_a_column_that_the_schema_lacks_is_kept_as_text():
    result = read("More Info,order_id,note\n007,1,a\n", TYPED)
    assert (result.layout.schema.names[-1], result.rows) == ("more_info", [(1, "a", "007")])


def test_columns_match_by_name_in_any_order():
    assert read("Note,OrderId\na,1\n", TYPED).rows == [(1, "a")]


@pytest.mark.parametrize(
    ("data", "layout", "message"),
    [
        ("order_id\n1\n", TYPED, "line 1: the header lacks 'note'"),
        ("order_id,note,NOTE\n", TYPED, "repeats 'note'"),
        ("a,A\n1,2\n", UNTYPED, "repeats 'a'"),
        ("1,a\n2,b\norder_id,note\n", TYPED, "line 1 reads as a record"),
        ("1,a\n", TYPED, "--no-header"),
        ("1,2\n3,4\n", UNTYPED, "--no-header"),
        ("\n\n", TYPED, "empty"),
        ("order_id,note\n".encode("utf-16"), TYPED, "--encoding"),
        ("año,b\n1,2\n".encode("cp1252"), UNTYPED, "--encoding"),
    ],
)
def test_a_header_that_does_not_fit_names_the_cause(data, layout, message):
    with pytest.raises(DataError, match=message):
        read(data, layout)


def test_a_header_is_not_passed_over_because_the_rows_are_wider():
    result = read("a,b\nx,y,z\np,q,r\n", UNTYPED)
    assert result.layout.schema.names == ["a", "b"]
    assert [reject.line for reject in result.rejects] == [2, 3]


def test_one_column_whose_values_hold_delimiters():
    result = read('name\na;b\nc\n"d,e"\n', UNTYPED)
    assert result.rows == [("a;b",), ("c",), ("d,e",)]


def test_without_a_header_or_schema_columns_are_numbered():
    result = read("1|a\n2|b\n", RecordLayout(None, csv_format(header=False)))
    assert (result.layout.schema.names, len(result.rows)) == (["column_1", "column_2"], 2)


def test_null_differs_from_the_empty_string():
    assert read('order_id,note\n1,\n2,""\n3,NULL\n', TYPED).rows == [
        (1, None),
        (2, ""),
        (3, "NULL"),
    ]


@pytest.mark.parametrize("block_bytes", [5, 1 << 20])
@pytest.mark.parametrize("range_bytes", [None, 1, 25])
def test_rejects_have_the_physical_line(monkeypatch, block_bytes, range_bytes):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", block_bytes)
    data = b'Title\norder_id,note\n1,"a\n""b"",\r\nc"\n\n'
    data += b'x,d\n4,5" pipe\n5\n,f\n7,\xff\n8,"open\n9,"z"\n'
    result = read(data, TYPED, range_bytes)
    assert result.rows == [(1, 'a\n"b",\r\nc'), (4, '5" pipe'), (9, "z")]
    assert [(reject.line, reject.column) for reject in result.rejects] == [
        (7, "order_id"),
        (9, None),
        (10, "order_id"),
        (11, None),
        (12, None),
    ]
    assert all(data[reject.offset :].startswith(reject.raw) for reject in result.rejects)


def test_a_value_under_no_name_is_not_dropped():
    (reject,) = read("order_id,note,\n1,a,lost\n", TYPED).rejects
    assert reject.reason == "field 3 has a value but no name in the header"


def test_a_record_without_an_end_is_refused(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
    monkeypatch.setattr(blocks, "LONGEST_RECORD", 64)
    result = read('order_id,note\n1,a\n2,"' + "x\n" * 100, TYPED, range_bytes=4)
    assert result.rows == [(1, "a")]
    assert [(reject.line, reject.ends_reading) for reject in result.rejects] == [(3, True)]


@pytest.mark.parametrize(
    ("options", "text", "rows"),
    [
        ({}, '"a"|\n|\n', [('"a"', None), (None, None)]),
        ({}, "a|b\n\na|b|c\na|toolong\n", [("a", "b")]),
        ({}, "a\rb|c\n", [("a\rb", "c")]),
        ({"delimiter": "~|~"}, "a~b~|~|\n", [("a~b", "|")]),
        ({"delimiter": "¦"}, "é¦b\n", [("é", "b")]),
        ({"delimiter_escape": "\\"}, "a\\|b|c\\d\n", [("a|b", "c\\d")]),
        ({"empty_is_null": False}, "|b\n", [("", "b")]),
        ({"ignore_extra_fields": True}, "a|b|c\n", [("a", "b")]),
        ({"missing_fields": MissingFields.NULL}, "a\n", [("a", None)]),
        ({"missing_fields": MissingFields.EMPTY}, "a\n", [("a", "")]),
        ({"truncate_long_fields": True}, "a|toolong\n", [("a", "toolo")]),
        ({"trim": Trim.LEADING, "trim_character": "0"}, "0a0|00\n", [("a0", None)]),
        ({"trim": Trim.BOTH, "quoting": Quoting.OPTIONAL}, ' " a|" | b \n', [(" a|", "b")]),
        ({"quoting": Quoting.ALWAYS}, '"a"|\n"a"|b\n', [("a", None)]),
        ({"quoting": Quoting.OPTIONAL, "quote_escape": "\\"}, '"a\\"|"|b\n', [('a"|', "b")]),
        (
            {"quoting": Quoting.OPTIONAL, "quote_escape": "\\"},
            r'"a\\"|"\\\"\c"',
            [("a\\", r"\"\c")],
        ),
        ({"quoting": Quoting.OPTIONAL, "quoted_newlines": False}, '"a\nb"|c\n', [('b"', "c")]),
        (
            {"quoting": Quoting.OPTIONAL, "open_quote": "<<", "close_quote": ">>"},
            "<<a|\n>>|<b>\n",
            [("a|\n", "<b>")],
        ),
    ],
)
def test_vartext_options(options, text, rows):
    assert read(text, RecordLayout(PAIR, Delimited(**options))).rows == rows


def test_first_and_last_record_keep_the_files_numbering():
    layout = RecordLayout(PAIR, Delimited(), first_record=2, last_record=4)
    result = read("header\n2|b\nbad\n4|d\nnever read\n", layout, range_bytes=4)
    assert (result.numbers, [reject.record for reject in result.rejects]) == ([2, 4], [3])


@pytest.mark.parametrize("encoding", ["utf-16", "cp037", "cp1252", "utf-8-sig"])
def test_encodings(encoding):
    text = "order_id,note\n1,Zoë\nx,y\n"
    data = (text.replace("\n", "\x85") if encoding == "cp037" else text).encode(encoding)
    result = read(data, replace(TYPED, encoding=encoding), range_bytes=4)
    assert (result.rows, [reject.line for reject in result.rejects]) == ([(1, "Zoë")], [3])


def test_a_delimiter_byte_inside_a_wide_character_is_data():
    data = "ポ|a\n".encode("shift_jis")
    assert data.count(b"|") == 2
    assert read(data, RecordLayout(PAIR, Delimited(), "shift_jis")).rows == [("ポ", "a")]
