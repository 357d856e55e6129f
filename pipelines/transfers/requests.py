"""BTEQ's requests: packs of records, each of which succeeds or fails as a whole."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from balance_control.events import now
from converters.loads.script import ANY_EARLIER_RECORD, OUTCOMES, RECORD, REQUEST, Part, input_table
from converters.loads.specs import LoadSpec
from converters.loads.utilities import MALFORMED_RECORD, describe_error
from lz_warehouse.interface import Field, QueryError, ResultSet
from pipelines.transfers.context import TransferContext
from pipelines.transfers.inputs import Inputs
from pipelines.transfers.receipts import Receipt, write_receipt

_FAILURES_SHOWN = 10
_INPUT = input_table(1)
_FAILED = "lz_failed_requests"
_REQUESTS_BETWEEN_REPORTS = 200


@dataclass(frozen=True, slots=True)
class Requests:
    first_record: int
    last_record: int
    pack: int

    @classmethod
    def of(cls, spec: LoadSpec, inputs: Inputs) -> Requests:
        return cls(inputs.last_record - inputs.read + 1, inputs.last_record, spec.pack)

    def number(self, record: str = RECORD) -> str:
        """GoogleSQL for the request, from 0, that a record is in."""
        return f"DIV({record} - {self.first_record}, {self.pack})"

    def records(self, request: int) -> range:
        start = self.first_record + request * self.pack
        return range(start, min(start + self.pack, self.last_record + 1))

    def containing(self, record: int) -> int:
        return (record - self.first_record) // self.pack


@dataclass(frozen=True, slots=True)
class FailedRequest:
    request: int
    record: int
    error: str


def withdraw_failed_requests(
    judge: str, spec: LoadSpec, inputs: Inputs, context: TransferContext
) -> list[FailedRequest]:
    """Take failed requests out of the input, and judge the rest again until none of it fails.

    A record may clash only with one that a failed request takes back, hence the repetition.
    """
    requests = Requests.of(spec, inputs)
    known = context.count(_FAILED)
    unsent = f">= (SELECT MIN(request) FROM {_FAILED})"
    withdrawn = unsent if spec.stop_at_error else f"IN (SELECT request FROM {_FAILED})"
    while True:
        if known:
            context.execute(f"DELETE FROM {_INPUT} WHERE {requests.number()} {withdrawn}")
        context.execute(judge)
        context.execute(_certain_failures(requests, spec))
        known, before = context.count(_FAILED), known
        if known == before:
            break
    rows = context.rows(f"SELECT request, record, error FROM {_FAILED} ORDER BY request")
    return [FailedRequest(*row) for row in (rows[:1] if spec.stop_at_error else rows)]


def report_failures(
    failed: Sequence[FailedRequest], requests: Requests, inputs: Inputs, context: TransferContext
) -> None:
    for failure in failed[:_FAILURES_SHOWN]:
        size = len(requests.records(failure.request))
        pack = f"; its whole pack of {size:,} records fails" if size > 1 else ""
        cause = describe_error(failure.error)
        context.workspace.progress(f"{inputs.place(failure.record)}: {cause}{pack}")
    if len(failed) > _FAILURES_SHOWN:
        context.workspace.progress(f"{len(failed) - _FAILURES_SHOWN:,} more requests failed")


def note_malformed(requests: Requests, inputs: Inputs, context: TransferContext) -> None:
    """Start the list of failed requests. BigQuery loads no file inside a transaction."""
    context.execute(
        f"CREATE OR REPLACE TEMP TABLE {_FAILED} (request INT64, record INT64, error STRING)"
    )
    for file in inputs.files:
        if not file.landed.rejected:
            continue
        fields = [Field("record", "INT64")]
        context.session.load_temporary("lz_rejects", fields, file.landed.reject_uris)
        context.execute(
            f"INSERT INTO {_FAILED} SELECT request, MIN(record), '{MALFORMED_RECORD}'\n"
            f"FROM (SELECT {requests.number('record')} AS request, record FROM lz_rejects)\n"
            "GROUP BY request"
        )


def _certain_failures(requests: Requests, spec: LoadSpec) -> str:
    """Note the requests that fail whatever becomes of the other failing ones."""
    certain = "TRUE"
    if spec.pack > 1 or spec.several_statements:
        certain = f"""lz_rival IS NULL
  OR request = (SELECT MIN(request) FROM failures)
  OR (lz_rival <> {ANY_EARLIER_RECORD} AND (
    rival_request = request OR rival_request NOT IN (SELECT request FROM failures)))"""
    return f"""INSERT INTO {_FAILED}
WITH failures AS (
  SELECT *, {requests.number()} AS request, {requests.number("lz_rival")} AS rival_request
  FROM {OUTCOMES} WHERE lz_outcome IN ('error', 'clash')
)
SELECT request, {RECORD}, lz_error FROM failures
WHERE {certain}
QUALIFY ROW_NUMBER() OVER (PARTITION BY request ORDER BY lz_turn) = 1"""


def apply_each_request(
    spec: LoadSpec,
    parts: Mapping[Part, str],
    inputs: Inputs,
    begun: Receipt | None,
    context: TransferContext,
) -> tuple[Receipt, list[ResultSet]]:
    """For SQL that is not set-based: a transaction for each, from the last that was committed."""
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
