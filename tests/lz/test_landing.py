from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

import lz

DAY = "2025-01-31"
SENSITIVE = "feeds: {people: {file: people.csv, sensitive: [email]}}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LZ_KEYSET", raising=False)
    Path("t.ddl").write_text("CREATE TABLE t (id INTEGER, amount DECIMAL(9,2), day DATE);")


def test_a_file_lands_in_its_format_and_a_replay_corrects_it():
    Path("t.txt").write_text("1;1,50;31.01.2025\n")
    given = lz.FormatOptions(delimiter="semicolon", header=False, decimal_mark=",")
    first = lz.land("t.txt", feed="t", date=DAY, schema="t.ddl", format=given)
    assert (first.exit_code, [each.column for each in first.rejects]) == (1, ["day"])
    with pytest.raises(lz.LzError, match="cannot change `delimiter`"):
        lz.replay(first.snapshot, format=given)
    second = lz.replay(first.snapshot, format=lz.FormatOptions(date_format="DD.MM.YYYY"))
    assert (second.exit_code, second.to_json()["sums"]["amount"]) == (0, "1.50")


def test_a_frame_is_held_against_the_sources_totals():
    frame = pd.DataFrame({"amount": [Decimal("1.50"), Decimal("2.25")]})
    assert not lz.land(frame, feed="t", date=DAY, expect_sum={"amount": "3.70"}).balanced
    assert lz.land(frame, feed="t", date=DAY, expect_rows=2, expect_sum={"amount": "3.75"}).balanced


@pytest.mark.parametrize("source", ["people.csv", pd.DataFrame({"email": ["a@b.c"]})])
def test_a_sensitive_feed_needs_its_keyset(source):
    Path("lz.yaml").write_text(SENSITIVE)
    Path("people.csv").write_text("email\na@b.c\n")
    with pytest.raises(lz.LzError, match="LZ_KEYSET"):
        lz.land(source, feed="people", date=DAY)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("missing.csv", {}, "missing.csv"),
        ([], {}, "no file"),
        (["t.ddl", "t.ddl"], {}, "named twice"),
        ("t.ddl", {"format": "orc"}, "'orc' is not a format"),
        ("t.ddl", {"kind": "all"}, "kind is 'all': expected full"),
        ("t.ddl", {"max_rejects": -1}, "negative"),
        (pd.DataFrame({"a": [1]}), {"trailer_record": "T|{rows}"}, "only to files"),
    ],
)
def test_a_mistake_is_an_error_that_names_it(source, options, message):
    with pytest.raises(lz.LzError, match=message):
        lz.land(source, feed="t", date=DAY, **options)
