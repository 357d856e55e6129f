import datetime as dt
import random
from decimal import Decimal
from functools import cache

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from landing_zone.formats.casts import cast_text, read_value
from lz_core.layouts import TextFormat
from tests.landing_zone.reading import schema_of


@cache
def column(type_):
    return schema_of(f"c {type_}").columns[0]


def cast(type_, text, **spelling):
    values, reasons = cast_text(pa.array([text, None]), column(type_), TextFormat(**spelling))
    assert values[1].as_py() is None
    return values[0].as_py(), reasons.get(0)


@pytest.mark.parametrize(
    ("type_", "text", "value"),
    [
        ("INTEGER", " +007 ", 7),
        ("INTEGER", "815.", 815),
        ("INTEGER", "5.0", 5),
        ("INTEGER", "", None),
        ("BYTEINT", "-128", -128),
        ("BIGINT", "9223372036854775807", 2**63 - 1),
        ("DECIMAL(5,2)", ".4", Decimal("0.40")),
        ("DECIMAL(5,2)", "-999.9900", Decimal("-999.99")),
        ("DECIMAL(5,2)", "7.25-", Decimal("-7.25")),
        ("DATE FORMAT 'MM/DD/YYYY'", "1/2/2024", dt.date(2024, 1, 2)),
        ("TIME(2) FORMAT 'HH:MI:SS.S(2)BT'", "1:02:03.5 PM", dt.time(13, 2, 3, 500_000)),
        ("DECIMAL(9,6)", "1E-05", Decimal("0.00001")),
        ("DECIMAL(38,0)", "9" * 38, Decimal("9" * 38)),
        ("DECIMAL(38,38)", "." + "9" * 38, Decimal("." + "9" * 38)),
        ("FLOAT", "1.50000000000000E 002", 150.0),
        ("CHAR(2)", "AB   ", "AB"),
        ("CHAR(3)", " A\t", " A\t"),
        ("VARCHAR(2)", "é€", "é€"),
        ("VARCHAR(4)", "NA ", "NA "),
        ("BYTE(2)", "0a", b"\n\0"),
        ("DATE", "2024-02-29", dt.date(2024, 2, 29)),
        ("DATE", "2024/2/9 00:00:00", dt.date(2024, 2, 9)),
        ("DATE FORMAT 'DD/MM/YYYY'", "01/02/2024", dt.date(2024, 2, 1)),
        ("DATE FORMAT 'DDMMMYYYY'", "01feb2024", dt.date(2024, 2, 1)),
        ("DATE FORMAT 'YYYY-DD-MM'", "2024-01-02", dt.date(2024, 2, 1)),
        ("DATE FORMAT 'YY/MM/DD'", "2024-01-02", dt.date(2024, 1, 2)),
        ("TIME(1)", "9:05:00.50", dt.time(9, 5, 0, 500_000)),
        ("TIME WITH TIME ZONE", "01:00:00+05:00", dt.time(20)),
        ("TIMESTAMP(0)", "2024-01-02T03:04:05", dt.datetime(2024, 1, 2, 3, 4, 5)),
        (
            "TIMESTAMP WITH TIME ZONE",
            "2024-01-02 03:00:00+05:00",
            dt.datetime(2024, 1, 1, 22, tzinfo=dt.UTC),
        ),
        ("INTERVAL YEAR TO MONTH", "-1-06", "-1-6 0 0:0:0"),
        ("INTERVAL DAY TO SECOND", "-2 03:04:05.5", "0-0 -2 -3:4:5.500"),
        ("INTERVAL MINUTE(4)", "1501", "0-0 0 25:1:0"),
        ("PERIOD(DATE)", "('2024-01-01', '2024-02-01')", "[2024-01-01, 2024-02-01)"),
    ],
)
def test_reads(type_, text, value):
    assert cast(type_, text) == (value, None)


@pytest.mark.parametrize(
    ("type_", "text", "reason"),
    [
        ("INTEGER", "1.5", "more decimal places"),
        ("INTEGER", "0xFFFFFFFF", "not a number"),
        ("INTEGER", "NA", "not a number"),
        ("INTEGER", "1_000", "not a number"),
        ("INTEGER", "٣", "not a"),
        ("INTEGER", "1.000", "--group-mark"),
        ("INTEGER", "2147483648", "outside the range"),
        ("BYTEINT", "128", "outside the range"),
        ("BIGINT", "9" * 5000, "too large"),
        ("BIGINT", "1.23457E+11", "may have dropped digits"),
        ("DECIMAL(5,2)", "1.239", "more decimal places"),
        ("DECIMAL(5,2)", "12345", "too large"),
        ("DECIMAL(5,2)", "1,5", "--decimal-mark"),
        ("DECIMAL(5,2)", "-1-", "not a number"),
        ("DECIMAL(5,2)", "-", "not a number"),
        ("DECIMAL(38,2)", "9" * 38, "too large"),
        ("DECIMAL(38,0)", str(2**128 + 5), "too large"),
        ("FLOAT", "nan", "not a finite"),
        ("FLOAT", "1e999", "outside the range"),
        ("FLOAT", "1e-999", "outside the range"),
        ("VARCHAR(2)", "ab ", "3 characters"),
        ("CHAR(2)", "abc", "3 characters"),
        ("VARBYTE(1)", "0102", "2 bytes"),
        ("DATE", "24-01-02", "--date-format"),
        ("DATE", "01/02/2024", "--date-format"),
        ("DATE", "2023-02-29", "exists"),
        ("DATE", "0000-01-01", "exists"),
        ("DATE", "2024-01-02 10:00:00", "YYYY-MM-DD"),
        ("DATE FORMAT 'DD/MM/YYYY'", "12/31/2024", "FORMAT 'DD/MM/YYYY'"),
        ("TIME", "24:00:00", "exists"),
        ("TIMESTAMP", "2024-01-02 03:04:05+05:00", "would lose"),
        ("TIMESTAMP", "2024-01-02 23:59:60", "exists"),
        ("TIMESTAMP", "2024-01-02 03:04:05.1234567", "fractional seconds"),
        ("TIMESTAMP(0)", "2024-01-02 03:04:05.5", "fractional seconds"),
        ("TIMESTAMP WITH TIME ZONE", "2024-01-02 03:04:05", "no time zone"),
        ("TIMESTAMP WITH TIME ZONE", "0001-01-01 00:00:00+05:00", "outside the years"),
        ("INTERVAL HOUR TO MINUTE", "1:60", "not an INTERVAL"),
        ("PERIOD(DATE)", "('2024-01-01', '2024-01-01')", "does not end after"),
    ],
)
def test_refuses(type_, text, reason):
    value, found = cast(type_, text)
    assert value is None
    assert reason in found


def test_declared_spellings():
    german = {"decimal_mark": ",", "group_mark": "."}
    assert cast("DECIMAL(9,2)", "-1.234,50", **german) == (Decimal("-1234.50"), None)
    assert cast("DECIMAL(9,3)", "1.234", **german) == (Decimal(1234), None)
    assert cast("DECIMAL(9,2)", "1.23", **german)[0] is None
    assert cast("DECIMAL(9,2)", "12,34", group_mark=",")[0] is None
    assert cast("DATE", "31.01.25", date_format="DD.MM.YY", century_break=30) == (
        dt.date(2025, 1, 31),
        None,
    )
    assert (
        cast("INTEGER", "?", null_text="?") == cast("CHAR(1)", "?", null_text="?") == (None, None)
    )


NUMBERS = st.from_regex(r"[-+ ]{0,2}[0-9]{0,42}[.,]?[0-9]{0,4}0{0,3}", fullmatch=True) | st.text(
    "0123456789.-+xeE/ ", max_size=6
)
MOMENTS = st.from_regex(
    r"(0000|0001|2024|9999)-[01][0-2]-[0-3][019]([ T][0-2][034]:[056]9:[056]0(\.[05]{1,7})?"
    r"(Z|[+-][01][05]:[036]0)?)?",
    fullmatch=True,
)


@settings(max_examples=100)
@given(NUMBERS | MOMENTS)
def test_arrows_casts_agree_with_the_definition(text):
    types = ["SMALLINT", "BIGINT", "DECIMAL(5,2)", "DECIMAL(38,0)", "DECIMAL(38,30)", "FLOAT"]
    for type_ in (*types, "DATE", "TIMESTAMP(2)", "TIMESTAMP WITH TIME ZONE"):
        try:
            expected = read_value(text, column(type_), TextFormat()), False
        except ValueError:
            expected = None, True
        value, reason = cast(type_, text)
        assert (value, bool(reason)) == expected, type_


@pytest.mark.parametrize(("precision", "scale"), [(15, 0), (15, 2), (38, 6), (4, 4)])
def test_short_decimals_keep_every_digit(precision, scale):
    chance, type_ = random.Random(1), f"DECIMAL({precision},{scale})"
    digits = min(precision, 13 - scale)
    numbers = [
        Decimal(chance.randrange(1 - 10**digits, 10**digits)).scaleb(-scale) for _ in range(5000)
    ]
    texts = pa.array(["0", None, *(f"{number:f}" for number in numbers)])[1:]
    assert cast_text(texts, column(type_))[0].to_pylist() == [None, *numbers]
    assert "more decimal places" in cast(type_, f"0.{'0' * scale}1")[1]


@pytest.mark.parametrize("declared", ["INTEGER", "DECIMAL(7,2)", "FLOAT"])
@pytest.mark.parametrize("marks", [(",", "."), (",", None), (".", ","), (",", " ")])
def test_declared_marks_read_alike_in_bulk_and_one_by_one(declared, marks):
    column = schema_of(f"v {declared}").columns[0]
    spelling = TextFormat(decimal_mark=marks[0], group_mark=marks[1])
    for text in ("1.234", "1,234", "-1.234,50", "1,234.50", "1 234", "1.23", "0.123", "1,000", "7"):
        try:
            expected = read_value(text, column, spelling)
        except ValueError:
            expected = None
        assert cast_text(pa.array([text, None]), column, spelling)[0].to_pylist() == [
            expected,
            None,
        ]
