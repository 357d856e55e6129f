"""Which values are equal, and the cause of those that are not."""

import datetime as dt
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache

import pyarrow as pa
import pytest

from balance_control.compare import engine
from balance_control.compare.columns import text_file_column
from tests.balance_control.compare.sides import causes, compared, side

UTC = dt.UTC
NAN = float("nan")
NOON = dt.datetime(2024, 3, 5, 12)
DAY = dt.date(2024, 3, 5)


@dataclass
class Text:
    """A field of a delimited file."""

    value: str | None


def dec(text, precision, scale):
    kind = pa.decimal128 if precision <= 38 else pa.decimal256
    return pa.array([Decimal(text)], kind(precision, scale))


def null(kind):
    return pa.nulls(1, kind)


def nanos(text, zone=None):
    return pa.array([text]).cast(pa.timestamp("ns")).cast(pa.timestamp("ns", zone))


CASES = [
    ("AB", "AB ", "trailing_blanks"),
    ("AB", "AB\t", "truncation"),
    ("AB", " AB", "other"),
    ("Zoë", "ZOË", "letter_case"),
    ("", null(pa.string()), "null_vs_empty"),
    ("a", null(pa.string()), "other"),
    ("", "  ", "trailing_blanks"),
    ("Amsterdam", "Amster", "truncation"),
    ("Zürich", "ZÃ¼rich", "encoding"),
    ("it\u2019s", "itâ€™s", "encoding"),
    ("Z\x1arich", "Zürich", "encoding"),
    ("Z\ufffdrich", "Zürich", "encoding"),
    ("e\u0301", "\u00e9", "encoding"),
    ("é", "è", "other"),
    ("東京", "大阪", "other"),
    ("x" * 100_000 + "a", "x" * 100_000 + "b", "other"),
    ("a\0b", "a\0c", "other"),
    (pa.array(["a"]).dictionary_encode(), pa.array(["a"], pa.large_string()), None),
    (dec("44.00", 9, 2), 44, None),
    (dec("0.07", 2, 2), dec("0.0700", 38, 4), None),
    (dec("10.00", 9, 2), dec("10.01", 9, 2), "rounding"),
    (dec("10.00", 9, 2), dec("10.02", 9, 2), "other"),
    (dec("10.00", 9, 2), dec("10.10", 9, 2), "other"),
    (dec("1.24", 9, 2), dec("1.235", 9, 3), "rounding"),
    (2, dec("1.5", 9, 1), "rounding"),
    (5, 6, "rounding"),
    (5, 7, "other"),
    (Text("5"), Text("6"), "rounding"),
    (-(2**63), 2**63 - 1, "other"),
    (pa.array([2**64 - 1], pa.uint64()), -1, "other"),
    (pa.array([7], pa.int8()), 7, None),
    (dec("9" * 38, 38, 0), dec("9" * 37 + "8", 38, 0), "rounding"),
    (dec("9" * 36 + ".99", 38, 2), dec("-" + "9" * 36 + ".99", 38, 2), "other"),
    (dec("9" * 28, 38, 0), dec("9" * 28, 38, 10), None),
    (dec("9" * 38, 38, 0), dec("1", 38, 10), "other"),
    (dec("0." + "1" * 38, 38, 38), dec("0." + "1" * 37 + "2", 38, 38), "rounding"),
    (dec("0." + "1" * 38, 38, 38), dec("0." + "1" * 38, 76, 38), None),
    (dec("0", 76, 38), 0, None),
    (dec("1" * 50, 76, 0), dec("1" * 49 + "2", 76, 0), "rounding"),
    (dec("-1", 38, 0), dec("0", 38, 0), "rounding"),
    (NAN, NAN, None),
    (NAN, null(pa.float64()), "other"),
    (0.0, -0.0, None),
    (float("inf"), 1.0, "other"),
    (0.1 + 0.2, 0.3, "rounding"),
    (10.25, 10.26, "rounding"),
    (10.25, 10.75, "other"),
    (0.1, dec("0.10", 9, 2), None),
    (1e22, dec("1" + "0" * 22, 38, 0), None),
    (2**53 + 1, float(2**53), "rounding"),
    (NAN, 1, "other"),
    (True, 1, None),
    (True, 3, "other"),
    (NOON, NOON.replace(microsecond=1), "rounding"),
    (NOON, NOON.replace(microsecond=123456), "truncation"),
    (NOON, NOON.replace(hour=17, minute=30), "time_offset"),
    (NOON, NOON.replace(minute=7), "other"),
    (NOON, NOON.replace(tzinfo=UTC), None),
    (pa.array([NOON], pa.timestamp("us", "Asia/Tokyo")), NOON.replace(tzinfo=UTC), None),
    (nanos("2024-03-05 12:00:00"), NOON, None),
    (nanos("2024-03-05 12:00:00", "UTC"), NOON, None),
    (nanos("2024-03-05 12:00:00.000000001", "UTC"), NOON.replace(tzinfo=UTC), "rounding"),
    (dt.datetime(1, 1, 1), dt.date(1, 1, 1), None),
    (dt.datetime(1, 1, 1, tzinfo=UTC), dt.datetime(1, 1, 1, 1, tzinfo=UTC), "time_offset"),
    (DAY, NOON.replace(minute=7), "truncation"),
    (DAY, dt.date(2024, 3, 6), "other"),
    (DAY, 20240305, "other"),
    (dt.time(23, 30), dt.time(0, 30), "time_offset"),
    (dt.time(1, 2, 3), pa.array([dt.time(1, 2, 3)], pa.time64("ns")), None),
    (b"\x00\xff", b"\x00\xff", None),
    (b"\x00\xff", b"\x00", "truncation"),
    (b"", null(pa.binary()), "null_vs_empty"),
    ("é", "é".encode(), None),
    (dt.timedelta(hours=25), pa.array([pa.MonthDayNano([0, 1, 3600 * 10**9])]), None),
    (dt.timedelta(hours=25), Text("0-0 0 25:0:0"), None),
    ([1, 2], [2, 1], "other"),
    (["a, b"], ["a", "b"], "other"),
    ({"a": [1.5]}, {"a": [1.5]}, None),
    (None, null(pa.date32()), None),
    (None, dec("1", 9, 2), "other"),
    ("7", 7, None),
    ("007", 7, "number_spelling"),
    ("1.500", dec("1.5", 9, 2), "number_spelling"),
    ("-12.000", -12, "number_spelling"),
    ("1.500", dec("1.5", 9, 3), None),
    ("0.500", dec("0.5", 9, 2), None),
    ("2024-03-05", DAY, None),
    (Text("007"), 7, None),
    (Text("     .50"), dec("0.5", 9, 2), None),
    (Text("-.50"), dec("-0.5", 9, 2), None),
    (Text("-0.00"), 0, None),
    (Text("12."), 12, None),
    (Text("12."), dec("12", 9, 2), None),
    (Text(" 0.07 "), dec("0.07", 2, 2), None),
    (Text("1.24"), dec("1.235", 9, 3), "rounding"),
    (Text("-"), 0, "other"),
    (Text("."), dec("0", 9, 2), "other"),
    (Text(str(2**63)), 2**63 - 1, "rounding"),
    (Text("2024-03-04 24:00:00"), NOON.replace(hour=0), "other"),
    (Text(" 12.50-"), dec("-12.5", 9, 2), None),
    (Text("+100"), 100, None),
    (Text("1.239"), dec("1.24", 9, 2), "rounding"),
    (Text("1.5"), 2, "rounding"),
    (Text("1,5"), dec("1.5", 9, 2), "other"),
    (Text("0x10"), 16, "other"),
    (Text("1_000"), 1000, "other"),
    (Text("NA"), null(pa.int64()), "other"),
    (Text("  "), null(pa.int64()), None),
    (Text("9" * 38), dec("9" * 38, 38, 0), None),
    (Text("9" * 45), dec("9" * 38, 38, 0), "other"),
    (Text(" 1.50000000000000E 002"), 150.0, None),
    (Text("1.5E-002"), dec("0.015", 9, 3), None),
    (Text("NaN"), NAN, None),
    (Text("0.10000000000000001"), 0.1, None),
    (Text("9007199254740993"), float(2**53), "rounding"),
    (Text("1e999"), float("inf"), "other"),
    (Text("TRUE"), True, None),
    (Text("2024/03/05"), DAY, None),
    (Text("2024-03-05 00:00:00"), DAY, None),
    (Text("2024-03-05 12:07:00"), DAY, "truncation"),
    (Text("24-03-05"), dt.date(24, 3, 5), "other"),
    (Text("2024-02-30"), null(pa.date32()), "other"),
    (Text("0001-01-01"), dt.date(1, 1, 1), None),
    (Text("2024-03-05T12:00:00.000000"), NOON, None),
    (Text("2024-03-05 12:00:00.0000004"), NOON, "rounding"),
    (Text("2024-03-05 17:30:00+05:30"), NOON.replace(tzinfo=UTC), None),
    (Text("2024-03-05 12:00:00.5 UTC"), NOON.replace(tzinfo=UTC, microsecond=500_000), None),
    (Text("2024-03-05 12:00:00+05:00"), NOON, "time_offset"),
    (Text("01:02:03.500000"), dt.time(1, 2, 3, 500_000), None),
    (Text("02:02:03+01:00"), dt.time(1, 2, 3), None),
    (Text("00ff"), b"\x00\xff", None),
    (Text("007"), Text("7"), "number_spelling"),
    (Text("10.00"), Text("10.01"), "rounding"),
    (Text("10.00"), Text("10.50"), "other"),
    (Text("12345"), Text("123"), "truncation"),
    (Text("2024-03-05 12:00:00"), Text("2024-03-05 13:00:00"), "time_offset"),
    (Text(""), Text(None), "null_vs_empty"),
]


def case_side(which):
    """Every case as a column of one row, so that one comparison judges them all."""
    values = {f"case_{number}": case[which] for number, case in enumerate(CASES)}
    arrays = {
        name: pa.array([value.value], pa.string())
        if isinstance(value, Text)
        else (value if isinstance(value, pa.Array) else pa.array([value]))
        for name, value in values.items()
    }
    typed = side({"id": [1], **arrays})
    columns = [
        text_file_column(column.name) if isinstance(values.get(column.name), Text) else column
        for column in typed.columns
    ]
    return replace(typed, columns=tuple(columns))


@cache
def found_causes(first):
    """The second time round, no text takes the short cut for plain columns."""
    with pytest.MonkeyPatch.context() as patch:
        if first:
            patch.setattr(engine, "with_plain_text_typed", lambda scratch, plan: plan)
        return causes(compared(case_side(first), case_side(1 - first), keys=("id",)))


@pytest.mark.parametrize("number", range(len(CASES)))
def test_the_cause_is_the_same_from_either_side(number):
    cause = CASES[number][2]
    found = [found_causes(first).get(f"case_{number}") for first in (0, 1)]
    assert found == [cause and {cause: 1}] * 2, repr(CASES[number])[:300]
