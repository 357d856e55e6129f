import csv
import json
from dataclasses import replace
from decimal import Decimal
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from balance_control.compare.options import Filter, Level, Tolerance
from balance_control.events import ControlTotal, Process, ProcessKind, Status, now
from balance_control.report.report import Report, feed_stage
from balance_control.report.writing import write_report
from balance_control.visible import quoted
from tests.balance_control.compare.sides import compared

MARKUP = "<script>alert(1)</script>"
FORMULA = "=HYPERLINK(1)"


@pytest.fixture(scope="module")
def different():
    left = {"id": [1, 2, 3, 4], MARKUP: [MARKUP, FORMULA, "Oslo", "x"]}
    right = {"id": [1, 2, 3, 5], MARKUP: ["a\x01", "b", "Oslo  ", "x"]}
    return compared(left, right, keys=("id",))


@pytest.fixture(scope="module")
def equal():
    return compared({"id": [1]}, {"id": [1]})


@pytest.fixture
def written(tmp_path):
    def write(suffix, comparisons, title="Report", **extras):
        path = tmp_path / "new" / f"report{suffix}"
        write_report(path, Report(title, comparisons, **extras))
        return path.read_text(encoding="utf-8-sig")

    return write


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html.partition("</head>")[2])
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def landing(status, value=9):
    total = ControlTotal("sum", Decimal(value), "landed", "salary", Decimal(9), "trailer")
    message = f"the sum is {value}"
    return Process(
        ProcessKind.LANDING, "feed", status, now(), message=message, totals=(total,), process_id="p"
    )


def test_the_page_stands_alone_with_the_verdict_first_and_values_as_text(different, written):
    page = Page(written(".html", [different], title=MARKUP, notes=["Planted."]))
    assert page.text.startswith(f"{MARKUP} The sides differ")
    assert "script" not in page.tags
    assert all(link.startswith("#") for link in page.links)
    assert "Oslo··" in page.text
    assert "Planted." in page.text


def test_a_feed_that_the_warehouse_shows_otherwise_fails_every_format(equal, written):
    counts = {"landed": 3, "rejected": 1}
    totals = (
        ControlTotal("read", 4, "landing", None, 4, "trailer"),
        *(ControlTotal(measure, count, "check") for measure, count in counts.items()),
    )
    process = replace(landing(Status.BALANCED), totals=totals)
    whole, short = ([feed_stage(process, {None: rows})] for rows in (3, 2))
    text = Page(written(".html", [equal], chain=whole)).text
    assert "rows 433 ✓ declared by the trailer, 1 rejected" in text
    assert "1 step failed or did not balance" in written(".html", [equal], chain=short)
    assert not json.loads(written(".json", [equal], chain=short))["passed"]
    assert "<failure" in written(".xml", [equal], chain=short)
    assert "feed,,chain,,out_of_balance" in written(".csv", [equal], chain=short)


def test_a_step_out_of_balance_decides_the_verdict(equal, written):
    assert "Every compared row is equal" in written(".html", [equal])
    steps = [landing(Status.OUT_OF_BALANCE, 1234)]
    text = Page(written(".html", [equal], processes=steps)).text
    assert "1 step failed or did not balance" in text
    assert "sum of salary 9 trailer ≠ 1,234 landed" in text
    assert not json.loads(written(".json", [equal], processes=steps))["passed"]


def test_totals_alone_are_not_called_equal_rows(written):
    text = Page(written(".html", [compared({"a": [1]}, {"a": [1]}, level=Level.TOTALS)])).text
    assert "not all rows were compared" in text
    assert "Rows equal" not in text


def test_junit_fails_what_differs(different, equal, written):
    suite = ElementTree.fromstring(written(".xml", [different, equal]))[0]
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite[0][0].get("message") == different.summary


def test_csv_disarms_formulas_and_pandas_keeps_the_values(different, written):
    rows = list(csv.DictReader(written(".csv", [different]).splitlines()))
    assert f"'{FORMULA}" in [row["left"] for row in rows]
    frame = different.to_pandas()
    assert FORMULA in frame["left"].tolist()
    assert frame["kind"].tolist() == [row["kind"] for row in rows]


def test_no_format_holds_a_masked_value(written):
    left = {"name": ["Secret", "Secret2", "Secret3"], "salary": [77001, 77002, 77003]}
    right = {"name": ["Secret", "Secret2", "Secret4"], "salary": [77000, 77900, 77004]}
    found = compared(
        left,
        right,
        keys=("name",),
        group_by=("name",),
        filters=(Filter.parse("name != Secret9"),),
        tolerances=(Tolerance.parse("salary", "1"),),
        sensitive=("NAME", "salary"),
    )
    steps = [landing(Status.OUT_OF_BALANCE, 77005)]
    for suffix in (".html", ".json", ".xml", ".csv"):
        text = written(suffix, [found], processes=steps).replace(",", "")
        assert "(masked)" in text
        assert not any(secret in text for secret in ("Secret", "7700", "7790", "231006"))


@pytest.mark.parametrize(
    ("value", "other", "shown"),
    [
        (" a b ", None, "'·a b·'"),
        ("a  b", "a b", "'a ·b'"),
        ("a\u00a0b\t", None, "'a\\u00a0b\\t'"),
        ("e\u0301", "é", "'e\\u0301'"),
        ("x" * 500 + "y", "x" * 501, "'…" + "x" * 119 + "y'"),
        (None, "", "NULL"),
    ],
)
def test_invisible_differences_are_made_visible(value, other, shown):
    assert quoted(value, other) == shown
