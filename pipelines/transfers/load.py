"""Apply landed records in one transaction, which commits only if every record is accounted for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from balance_control.events import now
from converters.loads.script import OUTCOMES, RECORD, Part
from converters.loads.specs import LoadSpec
from converters.loads.utilities import RULES, describe_error, error_code
from converters.transfer_steps import Utility
from lz_core.names import TableName
from lz_warehouse.interface import QueryError
from pipelines.transfers.context import RowCounts, TransferContext, TransferFailedError
from pipelines.transfers.inputs import Inputs
from pipelines.transfers.receipts import Measurement, Receipt, Tally, write_receipt
from pipelines.transfers.requests import (
    Requests,
    note_malformed,
    report_failures,
    withdraw_failed_requests,
)

TARGET_NOT_EMPTY = 2636
ERROR_TABLES_EXIST = 2634

# A record that feeds several statements counts once, by the worst that happened to it.
_TALLY = f"""
SELECT COUNTIF(worst = 2), COUNTIF(worst = 3), COUNTIF(worst = 1), COUNTIF(worst = 0)
FROM (
  SELECT MAX(CASE lz_outcome
    WHEN 'filtered' THEN 0 WHEN 'duplicate' THEN 1 WHEN 'applied' THEN 2 ELSE 3 END) AS worst
  FROM {OUTCOMES} GROUP BY {RECORD}
)"""
_ROWS = f"""
SELECT
  COALESCE(SUM(IF(lz_sign > 0, lz_rows, 0)), 0),
  COALESCE(SUM(IF(lz_sign = 0, lz_rows, 0)), 0),
  COALESCE(SUM(IF(lz_sign < 0, lz_rows, 0)), 0)
FROM {OUTCOMES}"""
_ERRORS = f"SELECT COUNTIF(lz_outcome = 'error'), COUNTIF(lz_outcome = 'clash') FROM {OUTCOMES}"


class _OutOfBalanceError(Exception):
    def __init__(self, receipt: Receipt) -> None:
        self.receipt = receipt


def check_targets(spec: LoadSpec, context: TransferContext) -> None:
    """Stop where the utility would, before it reads any file."""
    rules = RULES[spec.utility]
    for target in spec.targets:
        if context.count(target.sql) and rules.needs_empty_target:
            message = f"{target} must be empty for this utility to load it"
            raise TransferFailedError(message, TARGET_NOT_EMPTY)


def clear_error_tables(spec: LoadSpec, context: TransferContext, is_retry: bool) -> None:
    if RULES[spec.utility].appends_errors:
        return
    for table in spec.error_tables:
        rows = _rows_if_present(table, context)
        if rows and not is_retry:
            message = f"the error table {table} holds an earlier load's rows: drop it first"
            raise TransferFailedError(message, ERROR_TABLES_EXIST)
        if rows is not None:
            context.execute(f"DROP TABLE {table.sql}")


def drop_empty_error_tables(spec: LoadSpec, context: TransferContext) -> None:
    for table in spec.error_tables:
        if _rows_if_present(table, context) == 0:
            context.execute(f"DROP TABLE {table.sql}")


def apply_load(
    spec: LoadSpec, parts: Mapping[Part, str], inputs: Inputs, context: TransferContext
) -> Receipt:
    if spec.utility is Utility.BTEQ:
        note_malformed(Requests.of(spec, inputs), inputs, context)
    try:
        with context.transaction():
            receipt = _judge_and_apply(spec, parts, inputs, context)
            if receipt.failure:
                return receipt
            if not receipt.is_balanced:
                raise _OutOfBalanceError(receipt)
            write_receipt(context, receipt)
    except _OutOfBalanceError as error:
        return replace(error.receipt, failure="out of balance, so nothing was loaded")
    return receipt


def _judge_and_apply(
    spec: LoadSpec, parts: Mapping[Part, str], inputs: Inputs, context: TransferContext
) -> Receipt:
    receipt = Receipt(started_at=now(), snapshots=inputs.snapshots, read=inputs.read)
    if spec.utility is Utility.BTEQ:
        receipt = _judge_requests(receipt, parts[Part.JUDGE], spec, inputs, context)
    else:
        context.execute(parts[Part.JUDGE])
        receipt = replace(receipt, tally=_tally(context, errors=inputs.malformed))
    errors, clashes = context.rows(_ERRORS)[0]
    if inputs.is_sensitive and spec.error_tables and errors + clashes:
        failure = (
            "the error tables would hold a sensitive feed's values in clear, so nothing was "
            f"loaded: correct the records that fail; {_first_error(inputs, context)}"
        )
        return replace(receipt, failure=failure, tally=Tally(errors=receipt.tally.errors))
    measurements = []
    if spec.error_tables:
        logged = _growth(spec.error_tables, parts[Part.LOG], context)
        measurements.append(Measurement("error_rows", logged, errors + clashes))
    if limit := _limit_reached(spec, errors if spec.error_tables else errors + clashes, inputs):
        failure = f"{limit}, so nothing was loaded; {_first_error(inputs, context)}"
        return replace(receipt, failure=failure, tally=Tally(errors=receipt.tally.errors))
    grown = _growth(spec.targets, parts[Part.APPLY], context)
    inserted, updated, deleted = context.rows(_ROWS)[0]
    counts = RowCounts(inputs.read, inputs.malformed, inserted, updated, deleted, errors, clashes)
    measurements.append(Measurement("rows_added", grown, counts.inserted - counts.deleted))
    return replace(receipt, counts=counts, measurements=tuple(measurements))


def _judge_requests(
    receipt: Receipt, judge: str, spec: LoadSpec, inputs: Inputs, context: TransferContext
) -> Receipt:
    requests = Requests.of(spec, inputs)
    failed = withdraw_failed_requests(judge, spec, inputs, context)
    report_failures(failed, requests, inputs, context)
    refused = sum(len(requests.records(each.request)) for each in failed)
    stopped = failed[0] if failed and spec.stop_at_error else None
    unsent = requests.last_record - requests.records(stopped.request)[-1] if stopped else 0
    last_failed = bool(failed) and (
        stopped or failed[-1].request == requests.containing(requests.last_record)
    )
    last_rows = context.rows(f"SELECT lz_rows FROM {OUTCOMES} ORDER BY lz_turn DESC LIMIT 1")
    return replace(
        receipt,
        tally=_tally(context, errors=refused, filtered=unsent),
        error_code=error_code(failed[-1].error) if last_failed else 0,
        error_codes=tuple(sorted({error_code(each.error) for each in failed})),
        activity_count=last_rows[0][0] if last_rows and not last_failed else 0,
    )


def _tally(context: TransferContext, errors: int, filtered: int = 0) -> Tally:
    """The outcomes, with the records that the SQL never judged."""
    judged = Tally(*context.rows(_TALLY)[0])
    return replace(judged, errors=judged.errors + errors, filtered=judged.filtered + filtered)


def _growth(tables: Sequence[TableName], script: str, context: TransferContext) -> int:
    """Run a script, and count how many more rows the tables hold after it."""
    before = sum(context.count(table.sql) for table in tables)
    context.execute(script)
    return sum(context.count(table.sql) for table in tables) - before


def _limit_reached(spec: LoadSpec, errors: int, inputs: Inputs) -> str | None:
    if spec.error_percent is not None:
        enough = inputs.read >= (spec.error_limit or 0)
        if enough and errors * 100 > spec.error_percent * inputs.read:
            return f"{errors:,} errors in {inputs.read:,} records pass {spec.error_percent}%"
    elif spec.error_limit is not None and errors >= spec.error_limit:
        return f"the error limit of {spec.error_limit:,} was reached"
    return None


def _first_error(inputs: Inputs, context: TransferContext) -> str:
    record, error = context.rows(
        f"SELECT {RECORD}, lz_error FROM {OUTCOMES}\n"
        f"WHERE lz_outcome IN ('error', 'clash') ORDER BY {RECORD} LIMIT 1"
    )[0]
    return f"first at {inputs.place(record)}: {describe_error(error)}"


def _rows_if_present(table: TableName, context: TransferContext) -> int | None:
    try:
        return context.count(table.sql)
    except QueryError as error:
        if "Not found" in str(error):
            return None
        raise
