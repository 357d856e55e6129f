import io
from dataclasses import replace
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from balance_control.balance import Balance, measure_parquet
from lz_core.arrow_types import arrow_schema
from lz_core.totals import Totals
from tests.landing_zone.reading import schema_of


def measure(type_, values, also_sum=()):
    schema, stream = schema_of(f"c {type_}"), io.BytesIO()
    pq.write_table(pa.table([values], schema=arrow_schema(schema)), stream)
    return measure_parquet(stream, schema, also_sum)


@pytest.mark.parametrize(
    ("type_", "value", "total"),
    [
        ("BIGINT", 2**63 - 1, str(30 * (2**63 - 1))),
        ("BIGINT", -(2**63), str(-30 * 2**63)),
        ("DECIMAL(18,2)", Decimal("-9999999999999999.99"), "-299999999999999999.70"),
        ("DECIMAL(38,2)", Decimal("9" * 36 + ".99"), "2" + "9" * 37 + ".70"),
        ("FLOAT", 0.1, "3.0"),
        ("VARCHAR(9)", " 0.10", "3.00"),
    ],
)
def test_sums_are_exact(type_, value, total):
    measured = measure(type_, [None, *[value] * 30], also_sum=["c"])
    assert (measured.rows, format(measured.sums["c"], "f")) == (31, total)


SOUND = Balance(
    stored=Totals(9, 77, {"amount": Decimal("1.50")}),
    rejected=1,
    read=10,
    empty_rows=0,
    written=Totals(9, 77),
    unreadable=False,
    max_rejects=1,
    declared_rows=[("trailer", 10)],
    declared_sums=[("source", "amount", Decimal("1.5"))],
)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"max_rejects": 0}, "1 rejected, over the limit of 0"),
        ({"rejected": 0}, "10 were read, but 9 landed and 0 were rejected"),
        ({"written": Totals(10, 77)}, "10 rows were written, and 9 are stored"),
        ({"written": Totals(9, 78)}, "checksum"),
        ({"declared_rows": [("trailer", 10), ("source", 0)]}, "the source declared 0"),
        ({"declared_sums": [("source", "amount", Decimal(0))]}, "amount sums to 1.50"),
        ({"declared_sums": [("source", "note", Decimal(0))]}, "note cannot be summed"),
        ({"unreadable": True, "max_rejects": None}, "damaged"),
    ],
)
def test_each_disagreement_is_a_fault(change, fault):
    assert SOUND.faults == ()
    (found,) = replace(SOUND, **change).faults
    assert fault in found
