"""Send a BTEQ request that is not set-based as BTEQ would: one transaction for each pack."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from balance_control.events import now
from converters.loads.record_errors import MALFORMED_RECORD
from converters.loads.script import RECORD, REQUEST, Part, input_table
from converters.loads.specs import LoadSpec
from lz_warehouse.interface import QueryError, ResultSet
from pipelines.transfers.context import TransferContext
from pipelines.transfers.inputs import Inputs
from pipelines.transfers.receipts import Receipt, write_receipt
from pipelines.transfers.requests import Requests

_REQUESTS_BETWEEN_REPORTS = 200


def apply_each_request(
    spec: LoadSpec,
    parts: Mapping[Part, str],
    inputs: Inputs,
    begun: Receipt | None,
    context: TransferContext,
) -> tuple[Receipt, list[ResultSet]]:
    """Go on from the last request that an earlier attempt committed."""
    requests = Requests.of(spec, inputs)
    start = Receipt(started_at=now(), snapshots=inputs.snapshots, read=inputs.read)
    receipt = begun or replace(start, is_complete=False)
    results: list[ResultSet] = []
    while receipt.tally.total < inputs.read and not (spec.stop_at_error and receipt.error_codes):
        number = receipt.tally.total // spec.pack
        receipt = _send(
            parts[Part.APPLY], requests.records(number), receipt, results, inputs, context
        )
        if (number + 1) % _REQUESTS_BETWEEN_REPORTS == 0:
            context.workspace.progress(f"{receipt.tally.total:,} of {inputs.read:,} records sent")
    tally = replace(receipt.tally, filtered=inputs.read - receipt.tally.total)
    receipt = replace(receipt, tally=tally, is_complete=True)
    write_receipt(context, receipt)
    return receipt, results


def _send(
    script: str,
    records: range,
    receipt: Receipt,
    results: list[ResultSet],
    inputs: Inputs,
    context: TransferContext,
) -> Receipt:
    context.execute(
        f"CREATE OR REPLACE TEMP TABLE {REQUEST} AS SELECT * FROM {input_table(1)} AS input\n"
        f"WHERE {RECORD} BETWEEN {records[0]} AND {records[-1]}"
    )
    if context.count(REQUEST) < len(records):
        return _refused(receipt, len(records), MALFORMED_RECORD)
    try:
        with context.transaction():
            *answers, activity = context.execute(script)
            tally = replace(receipt.tally, applied=receipt.tally.applied + len(records))
            count = activity.rows[0][0]
            if answers and not count:
                count = len(answers[-1].rows)
            sent = replace(receipt, tally=tally, error_code=0, activity_count=count)
            write_receipt(context, sent)
    except QueryError as error:
        code = context.teradata_code(error)
        cause = f"Teradata error {code}" if inputs.is_sensitive else error.message
        context.workspace.progress(f"{inputs.place(records[0])}: {cause}")
        return _refused(receipt, len(records), code)
    results += answers
    return sent


def _refused(receipt: Receipt, records: int, code: int) -> Receipt:
    return replace(
        receipt,
        tally=replace(receipt.tally, errors=receipt.tally.errors + records),
        error_code=code,
        error_codes=tuple(sorted({*receipt.error_codes, code})),
        activity_count=0,
    )
