"""A fingerprint shows a change to any value, and not the order of the rows."""

from pathlib import Path

import pytest

from balance_control.audit import audit
from balance_control.fingerprint import fingerprint, slice_fingerprints
from lz_core.names import TableName
from tests.servers.google_cloud.analysis import analyzer_problems

VALUES = {
    "whole": ("1", "2"),
    "ratio": ("0.1", "0.10000000000000002"),
    "amount": ("NUMERIC '1.000000001'", "NUMERIC '1'"),
    "wide": ("BIGNUMERIC '1e-38'", "BIGNUMERIC '0'"),
    "word": ("''", "CAST(NULL AS STRING)"),
    "raw": (r"b'\xff'", r"b'\xfe'"),
    "moment": ("TIMESTAMP '2025-01-31 00:00:00.000001'", "TIMESTAMP '2025-01-31'"),
    "span": ("INTERVAL 1 DAY", "INTERVAL 2 DAY"),
    "period": ("RANGE<DATE> '[2025-01-01, 2025-02-01)'", "RANGE<DATE> '[2025-01-01, NULL)'"),
    "document": ("JSON '[1]'", "JSON '[2]'"),
    "list": ("[1, 2]", "[2, 1]"),
    "pair": ("STRUCT(1 AS a)", "STRUCT(2 AS a)"),
}


def row(changed=None):
    return "SELECT " + ", ".join(
        f"{two[name == changed]} AS {name}" for name, two in VALUES.items()
    )


@pytest.mark.parametrize("target", ["workspace", "gcp_workspace"])
def test_each_type_counts(request, target):
    warehouse = request.getfixturevalue(target).warehouse
    warehouse.run(f"CREATE TABLE s.t AS {row()}")
    fields = warehouse.describe(TableName("s", "t")).fields

    def of(*rows):
        return fingerprint(warehouse, f"({' UNION ALL '.join(rows)})", fields)

    assert fingerprint(warehouse, "s.t", fields) == of(row())
    assert len({of(row(name)) for name in (None, *VALUES)}) == len(VALUES) + 1
    assert of(row(), row("word")) == of(row("word"), row())


def test_googles_analyzer_accepts_the_fingerprint_and_the_audit(gcp_workspace, bigquery):
    warehouse = gcp_workspace.warehouse
    warehouse.run(Path(__file__).with_name("ledger_format_1.sql").read_text())
    warehouse.run(f"CREATE TABLE s.t AS {row()}")
    fields = warehouse.describe(TableName("s", "t")).fields
    slices = slice_fingerprints(warehouse, "s.t", fields, "CAST(lz_row.whole AS STRING)", "12")
    assert slices["1"] == fingerprint(warehouse, "s.t", fields) != slices["2"]
    assert (audit(gcp_workspace.ledger), analyzer_problems(bigquery.statements)) == ([], [])
