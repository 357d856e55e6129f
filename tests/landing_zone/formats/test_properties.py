"""Every format reads back what it wrote, and no damage crashes a reader or loses a record."""

import datetime as dt
import io
import random
from decimal import Decimal

import pyarrow as pa
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter

from landing_zone.formats import blocks, delimited, delimited_grammar
from landing_zone.formats.writing import write_records
from lz_core.arrow_types import arrow_schema
from lz_core.errors import DataError
from lz_core.layouts import (
    Binary,
    Delimited,
    FixedWidth,
    Framing,
    Quoting,
    RecordLayout,
    TextFormat,
    csv_format,
)
from tests.landing_zone.reading import read, schema_of

SCHEMA = schema_of(
    "k BIGINT, b BYTEINT, small DECIMAL(4,4), wide DECIMAL(38,2), n NUMBER(9,3), f FLOAT, "
    "c CHAR(6), v VARCHAR(6), y VARBYTE(3), d DATE, t TIME(3), z TIMESTAMP(6) WITH TIME ZONE, "
    "i INTERVAL DAY(4) TO SECOND(3)"
)
AWKWARD = "ab é,|\"'\\<>\n\r"
MAINFRAME = {"byte_order": "big", "packed_decimals": True}
# The format, its encoding, and the characters that it can hold.
CASES = {
    "csv": (csv_format(), "utf-8", AWKWARD),
    "csv in utf-16": (csv_format(";"), "utf-16", AWKWARD),
    "vartext": (Delimited(), "latin-1", 'ab é,"'),
    "escaped": (Delimited(delimiter_escape="\\"), "cp037", "ab é|"),
    "marks": (
        Delimited(delimiter="||", quoting=Quoting.ALWAYS, open_quote="<", close_quote=">"),
        "utf-8",
        AWKWARD,
    ),
    "text": (FixedWidth(counts_characters=True), "utf-8", "ab é,|"),
    "text in ebcdic": (FixedWidth(), "cp037", "ab é,|"),
    **{
        framing: (Binary(framing=framing, indicators=True, bytes_per_character=2), "utf-8", AWKWARD)
        for framing in Framing
    },
    "ansi dates": (Binary(indicators=True, ansi_dates=True), "latin-1", AWKWARD),
    "mainframe": (Binary(indicators=True, **MAINFRAME), "cp037", AWKWARD),
}


def random_rows(chance, form, alphabet):
    def text():
        return "a" + "".join(chance.choices(alphabet, k=chance.randrange(6)))[::-1]

    def decimal(precision, scale):
        most = 10 ** chance.randint(0, precision) - 1
        return Decimal(f"{chance.choice([most, -most, chance.randint(-most, most)])}e-{scale}")

    for _ in range(30):
        moment = dt.datetime.min + (dt.datetime.max - dt.datetime.min) * chance.random()
        row = [
            chance.choice([-(2**63), 2**63 - 1, chance.getrandbits(40)]),
            chance.randint(-128, 127),
            *(decimal(4, 4), decimal(38, 2), decimal(9, 3)),
            chance.uniform(-1, 1) * 10.0 ** chance.randint(-60, 60),
            *(text()[::-1], text()[::-1], chance.randbytes(chance.randint(1, 3))),
            moment.date(),
            moment.time().replace(microsecond=moment.microsecond // 1000 * 1000),
            moment.replace(tzinfo=dt.UTC),
            f"0-0 {chance.randint(0, 9999)} {chance.randrange(24)}:0:7.250",
        ]
        never_null = (0, 6, 7) if isinstance(form, FixedWidth) else (0,)
        yield tuple(
            v if n in never_null or chance.random() > 0.2 else None for n, v in enumerate(row)
        )


def sample(name, chance):
    form, encoding, alphabet = CASES[name]
    spelling = TextFormat(decimal_mark=".", century_break=0)
    layout, stream = RecordLayout(SCHEMA, form, encoding, spelling=spelling), io.BytesIO()
    rows = list(random_rows(chance, form, alphabet))
    batch = pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=arrow_schema(SCHEMA))
    write_records([batch.slice(0, 7), batch.slice(7)], layout, stream)
    return layout, rows, stream.getvalue()


@pytest.mark.parametrize("name", CASES)
def test_round_trip(name, monkeypatch):
    for seed in range(4):
        monkeypatch.setattr(blocks, "BLOCK_BYTES", 701 if seed % 2 else 1 << 20)
        layout, rows, data = sample(name, random.Random(seed))
        result = read(data, layout, range_bytes=1500)
        assert (result.rejects, result.rows) == ([], rows)
        assert result.numbers == list(range(1, len(rows) + 1))


@pytest.mark.parametrize("name", CASES)
def test_a_damaged_file_reads_the_same_whole_and_in_ranges(name):
    chance = random.Random(name)
    layout, _, clean = sample(name, chance)
    for _ in range(15):
        data = bytearray(clean[: chance.randint(1, len(clean)) if chance.random() < 0.3 else None])
        for _ in range(chance.randint(1, 8)):
            at = chance.randrange(len(data) + 1)
            new = chance.choice([b"", b'"', b"\n", b"\xff", b"\0", chance.randbytes(2)])
            data[at : at + chance.randrange(3)] = new
        try:
            whole = read(bytes(data), layout)
        except DataError:
            continue
        assert read(bytes(data), layout, range_bytes=2000) == whole


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["a", ",", '"', '"a"', '""', "\n", "\r\n", "\r", " ", "é", "\ufeff"])),
    st.sampled_from(["a VARCHAR(9)", "a VARCHAR(9), b VARCHAR(9)"]).map(schema_of),
    st.sampled_from([Quoting.NONE, Quoting.OPTIONAL]),
    st.booleans(),
    st.booleans(),
)
def test_the_fast_path_agrees_with_the_grammar(pieces, schema, quoting, skips, extra):
    form = Delimited(
        delimiter=",", quoting=quoting, skip_empty_rows=skips, ignore_extra_fields=extra
    )
    layout = RecordLayout(schema, form)
    assume("\n" in "".join(pieces) or "\r" not in "".join(pieces))  # or else it is refused
    fast = read("".join(pieces), layout, range_bytes=6)
    with pytest.MonkeyPatch.context() as patch:
        for module in (delimited, delimited_grammar):
            patch.setattr(module, "is_plain", lambda form: False)
        assert read("".join(pieces), layout) == fast


@pytest.mark.parametrize("name", CASES)
def test_a_layout_survives_json(name):
    layout, adapter = RecordLayout(SCHEMA, *CASES[name][:2]), TypeAdapter(RecordLayout)
    assert adapter.validate_json(adapter.dump_json(layout)) == layout


def test_a_final_delimiter_stays_on_the_fast_path(monkeypatch):
    layout = RecordLayout(schema_of("a VARCHAR(9), b INTEGER"), Delimited(ignore_extra_fields=True))
    plain = read("x|1\n|2\n", layout)
    monkeypatch.delattr(delimited, "_split_with_grammar")
    assert read("x|1|\n|2|\n", layout) == plain
