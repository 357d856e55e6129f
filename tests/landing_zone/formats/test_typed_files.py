"""JSON Lines, Parquet, Avro, xlsx, opaque bytes and gzip."""

import datetime as dt
import gzip
import io
import json
import uuid
import zipfile
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from landing_zone.formats import blocks, opaque
from lz_core.errors import DataError
from lz_core.layouts import (
    Avro,
    JsonLines,
    Opaque,
    Parquet,
    RecordLayout,
    TextFormat,
    Xlsx,
    csv_format,
)
from tests.landing_zone.reading import read, schema_of

fastavro = pytest.importorskip("fastavro", reason="needs the formats extra")
openpyxl = pytest.importorskip("openpyxl", reason="needs the formats extra")

DAY = dt.date(2025, 1, 31)
ORDERS = schema_of("id INTEGER NOT NULL, amount DECIMAL(7,2), placed DATE")
GERMAN = TextFormat(decimal_mark=",", group_mark=".", date_format="DD.MM.YYYY")


def parquet(columns, **options):
    stream = io.BytesIO()
    pq.write_table(pa.table(columns), stream, **options)
    return stream.getvalue()


def avro(fields, records, **options):
    stream = io.BytesIO()
    described = [{"name": name, "type": kind} for name, kind in fields.items()]
    fastavro.writer(
        stream, {"type": "record", "name": "r", "fields": described}, records, **options
    )
    return stream.getvalue()


def workbook(rows, formats=None, **other_sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell, number_format in (formats or {}).items():
        book.active[cell].number_format = number_format
    for title, row in other_sheets.items():
        book.create_sheet(title, 0).append(row)
    book.save(stream)
    return stream.getvalue()


def with_sheet_xml(data, old, new):
    stream = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(stream, "w") as copy:
        assert old in source.read("xl/worksheets/sheet1.xml")
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new))
    return stream.getvalue()


def types(result):
    return {column.name: str(column.type) for column in result.layout.schema.columns}


def test_json_lines_without_a_schema_keep_every_character():
    lines = ['{"a": 1.10, "a": {"b": [123456789012345678901234567890, null]}}', "[1]", '"é"']
    result = read("\ufeff" + "\r\n\n".join([*lines, '{"a": ']), RecordLayout(None, JsonLines()), 9)
    assert result.rows == [(line,) for line in lines]
    assert types(result) == {"record": "JSON"}
    assert [(each.line, each.raw) for each in result.rejects] == [(7, b'{"a": ')]


def test_json_keys_become_columns_and_a_late_key_is_not_lost():
    data = """{"ID": 1, "amount": 12345.67, "placed": "31.01.2025"}
    {"id": 2e0, "amount": "1.234,50", "Extra Key": {"n": [0.10, 1e400, true]}}"""
    result = read(data, RecordLayout(ORDERS, JsonLines(), spelling=GERMAN))
    assert result.rows == [
        (1, Decimal("12345.67"), DAY, None),
        (2, Decimal("1234.50"), None, '{"n":[0.10,1e400,true]}'),
    ]
    assert result.layout.schema.names[-1] == "extra_key"


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ('{"id": 1.5}', "more decimal places"),
        ('{"id": 1, "amount": 1.239}', "more decimal places"),
        ('{"id": true}', "not a number"),
        ('{"id": 1, "placed": "01/02/2025"}', "--date-format"),
        ('{"id": 1, "id": 2}', "repeated"),
        ('{"id": 1, "ID": 2}', "two keys"),
        ('{"id": NaN}', "not a JSON value"),
        ('{"id": 1, "placed": "\\ud800"}', "surrogate"),
        ('{"amount": 1}', "NOT NULL"),
        ("7", "not a JSON object"),
        ('{"id": ' + "[" * 600 + "]" * 600 + "}", "too deeply"),
    ],
)
def test_a_bad_json_record_is_rejected_alone(line, reason):
    result = read(f'{{"id": 7}}\n{line}\n', RecordLayout(ORDERS, JsonLines()))
    assert result.rows == [(7, None, None)]
    assert result.rejects[0].line == 2
    assert reason in result.rejects[0].reason


@pytest.mark.parametrize("indent", [None, 1])
def test_a_json_document_is_not_taken_for_lines(indent):
    with pytest.raises(DataError, match="one JSON document"):
        read(json.dumps([{"id": 1}, {"id": 2}], indent=indent), RecordLayout(None, JsonLines()))


def test_parquet_describes_itself():
    moment, token = dt.datetime(2025, 1, 31, 9, 30, tzinfo=dt.UTC), uuid.UUID(int=1)
    columns = {
        "Big": pa.array([2**64 - 1], pa.uint64()),
        "price": pa.array([Decimal("1.50")], pa.decimal256(10, 2)),
        "wide": pa.array([Decimal("9" * 50)], pa.decimal256(50, 0)),
        "at": pa.array([moment], pa.timestamp("ns", "Asia/Tokyo")),
        "kind": pa.array(["a"]).dictionary_encode(),
        "items": [[{"n": Decimal("0.10"), "on": DAY}]],
        "token": pa.array([token.bytes], pa.uuid()),
        "raw": [b"\xff"],
        "took": [dt.timedelta(hours=-25)],
        "none": [None],
    }
    result = read(parquet(columns), RecordLayout(None, Parquet()))
    items = '[{"n":0.10,"on":"2025-01-31"}]'
    exact = (2**64 - 1, Decimal("1.50"), "9" * 50)
    assert result.rows == [(*exact, moment, "a", items, str(token), b"\xff", "-1 01:00:00", None)]
    assert types(result)["big"] == "DECIMAL(20,0)"
    assert types(result)["at"] == "TIMESTAMP(6) WITH TIME ZONE"


@pytest.mark.parametrize(
    ("declared", "values", "reason"),
    [
        ("SMALLINT", [1, 40_000], "outside the range"),
        ("INTEGER", [1.0, 1.5], "more decimal places"),
        ("DECIMAL(5,2)", [Decimal("1.000"), Decimal("1.239")], "more decimal places"),
        ("FLOAT", ["1.0", "nan"], "not a finite number"),
        ("DATE", [dt.datetime(2025, 1, 1), dt.datetime(2025, 1, 1, 9)], "is not a DATE"),
        ("TIMESTAMP(0)", pa.array([0, 1], pa.timestamp("ms")), "fractional seconds"),
        ("TIMESTAMP(6)", pa.array([0, 1], pa.timestamp("ns")), "fractional seconds"),
        ("TIMESTAMP(6)", pa.array([None, 1], pa.timestamp("ms", "UTC")), "time zone"),
        ("DATE", pa.array([0, 3_000_000], pa.date32()), "is not a DATE"),
        ("VARCHAR(2)", [b"ab", b"\xff"], "not UTF-8"),
        ("VARBYTE(2)", [b"ab", b"abc"], "too many"),
    ],
)
def test_a_parquet_value_is_never_changed_to_fit(declared, values, reason):
    result = read(parquet({"v": values}), RecordLayout(schema_of(f"v {declared}"), Parquet()))
    assert result.numbers == [1]
    assert reason in result.rejects[0].reason
    assert str(result.rejects[0]).startswith("record 2, column v: ")


def test_parquet_is_read_in_ranges_of_row_groups():
    layout = RecordLayout(None, Parquet(), first_record=3, last_record=8)
    result = read(parquet({"n": range(1, 11)}, row_group_size=2), layout, 1)
    assert [row[0] for row in result.rows] == result.numbers == [3, 4, 5, 6, 7, 8]


def test_sparks_end_of_time_does_not_wrap():
    end = dt.datetime(9999, 12, 31)
    data = parquet({"until": [end]}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert read(data, RecordLayout(None, Parquet())).rows == [(end,)]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_avro_describes_itself(codec):
    fields = {
        "id": "long",
        "amount": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 7, "scale": 2}],
        "placed": {"type": "int", "logicalType": "date"},
        "tags": {"type": "map", "values": "double"},
        "either": ["int", "string"],
    }
    record = {"id": 1, "amount": Decimal("1.50"), "placed": DAY, "tags": {"a": 0.1}, "either": 7}
    data = avro(fields, [record, {**record, "id": 2**40}], codec=codec)
    found = read(data, RecordLayout(None, Avro()), 1)
    assert found.rows[0] == (1, Decimal("1.50"), DAY, '{"a":0.1}', "7")
    assert list(types(found).values()) == ["BIGINT", "DECIMAL(7,2)", "DATE", "JSON", "VARCHAR"]
    declared = read(data, RecordLayout(ORDERS, Avro()), 1)
    assert declared.rows == found.rows[:1]
    assert json.loads(declared.rejects[0].raw)["id"] == 2**40


def test_a_sheet_as_people_lay_it_out():
    rows = [
        ["Orders of January"],
        [],
        [None, "Amount", "ID", "Placed", "Zip"],
        [None, 0.1 + 0.2, 1, DAY, 1234],
        [],
        [None, "1.234,50", 2.0, "31.01.2025", "a_x000D_b"],
        [None, "Total", 2],
    ]
    data = workbook(rows, {"E4": "00000"}, notes=["Read me"])
    result = read(data, RecordLayout(ORDERS, Xlsx(), spelling=GERMAN, trailer_lines=1), 1)
    assert result.rows == [(1, Decimal("0.30"), DAY, "01234"), (2, Decimal("1234.50"), DAY, "a\rb")]
    assert (result.rejects, result.empty_rows) == ([], 1)
    with pytest.raises(DataError, match="'notes', 'Sheet' all hold data: name one with --sheet"):
        read(data, RecordLayout(None, Xlsx()))


def test_cells_that_excel_has_spoiled_are_rejected():
    rows = [["card", "n"], [1234567890123456, 1], ["#N/A", 2], ["=1+1", 3], ["=2+2", 4], [5, 5, 5]]
    data = with_sheet_xml(workbook(rows), b"<f>2+2</f><v", b"<f>2+2</f><v>4</v><x")
    result = read(data, RecordLayout(schema_of("card BIGINT, n INTEGER"), Xlsx()))
    assert result.rows == [(4, 4)]
    assert [each.line for each in result.rejects] == [2, 3, 4, 6]
    for each, cause in zip(
        result.rejects, ["15 digits", "#N/A", "formula", "no name"], strict=True
    ):
        assert cause in each.reason


def test_a_sheet_that_understates_its_size_loses_no_row():
    data = with_sheet_xml(workbook([["a", "b"], [1, DAY], [2, True]]), b'"A1:B3"', b'"A1:A1"')
    assert read(data, RecordLayout(None, Xlsx())).rows == [("1", "2025-01-31"), ("2", "true")]


@pytest.mark.parametrize(
    ("form", "data"),
    [
        (Parquet(), parquet({"n": range(99)})),
        (Avro(), avro({"n": "int"}, [{"n": n} for n in range(99)])),
        (Xlsx(), workbook([["n"], [1]])),
        (csv_format(), gzip.compress(b"n\n1\n2\n")),
    ],
    ids=["parquet", "avro", "xlsx", "gzip"],
)
def test_a_file_that_is_cut_off_is_refused(form, data):
    with pytest.raises(DataError, match="damaged"):
        read(data[:-5], RecordLayout(None, form), 1)


def test_a_workbook_under_another_name_is_recognised():
    with pytest.raises(DataError, match="--format xlsx"):
        read(workbook([["n"]]), RecordLayout(None, csv_format()))


def test_opaque_bytes_come_back_whole(monkeypatch):
    monkeypatch.setattr(opaque, "LONGEST_RECORD", 4)
    layout = RecordLayout(None, Opaque(file_name="a.png"))
    assert read(b"\x00\xff\r\n5678", layout, 1).rows == [
        ("a.png", 1, b"\x00\xff\r\n"),
        ("a.png", 2, b"5678"),
    ]
    assert read(b"", layout, 1).rows == [("a.png", 1, b"")]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp037"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_control_records_are_not_data(pack, encoding, line_end, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
    monkeypatch.setattr(blocks, "EDGE_BYTES", 32)
    lines = ["HDR,x", "a,b", *(f"{n},é" for n in range(30)), "TRL,30", ",", ""]
    layout = replace(RecordLayout(None, csv_format(), encoding), header_lines=1, trailer_lines=1)
    result = read(pack(line_end.join(lines).encode(encoding)), layout, 20)
    assert result.rows == [(str(n), "é") for n in range(30)]
