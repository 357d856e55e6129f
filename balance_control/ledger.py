"""Append to the ledger and read it back, in GoogleSQL on any warehouse."""

from __future__ import annotations

import datetime as dt
import getpass
import os
import platform
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from decimal import Decimal
from functools import cache
from typing import Any

from balance_control.events import ControlTotal, Evidence, Process, ProcessKind, Run, Status, now
from balance_control.ledger_rows import ROWS_PER_INSERT, Row, Write, literal
from balance_control.ledger_schema import (
    CONTROL_TOTALS,
    DATASET,
    FORMAT_LABEL,
    FORMAT_VERSION,
    LAST_CREATED,
    PROCESS_HISTORY,
    RUN_CONTROL,
    ledger_ddl,
    migration,
    views_ddl,
)
from balance_control.receipts import Receipts, ReceiptStore
from lz_core.errors import DataError, LzError
from lz_warehouse.interface import Warehouse

LONGEST_MESSAGE = 2000


class Ledger:
    def __init__(self, warehouse: Warehouse, store: ReceiptStore) -> None:
        self._warehouse = warehouse
        self.receipts = Receipts(store)
        self._known_to_exist = False

    def prepare(self) -> None:
        """Create the tables and views that are not there yet."""
        if not self._exists():
            self._warehouse.run(ledger_ddl())
            self._open()

    def restore_views(self) -> None:
        self.prepare()
        self._warehouse.run(";\n".join(views_ddl()))

    def record(self, run: Run, processes: Sequence[Process] = ()) -> None:
        """Append the run and those of the processes that the ledger does not hold yet."""
        self.prepare()
        held = self._held_ids(run, processes)
        new = [process for process in processes if process.process_id not in held]
        if not new and (processes or run.run_id in held):
            return
        # One INSERT takes all the processes of a write, so that a kill leaves all or none.
        for start in range(0, len(new) or 1, ROWS_PER_INSERT):
            is_held = bool(start) or run.run_id in held
            write = _write(run, is_held, new[start : start + ROWS_PER_INSERT])
            self.receipts.begin(write.receipt)
            for statement in write.inserts():
                self._warehouse.run(statement)
            self.receipts.complete(write.write_id)

    def writes(self) -> dict[str, Write]:
        """Every row of the tables, by the write that it belongs to."""
        return self._writes("TRUE") if self._exists() else {}

    def runs(self, limit: int) -> list[Run]:
        """The latest runs, newest first."""
        rows = self.query(
            f"SELECT command, business_date, run_id, started_at FROM {DATASET}.runs "
            f"ORDER BY started_at DESC LIMIT {limit:d}"
        )
        return [Run(*row) for row in rows]

    def has_run(self, run_id: str) -> bool:
        return bool(self.query(f"SELECT 1 FROM {DATASET}.runs WHERE run_id = {literal(run_id)}"))

    def processes(
        self,
        kind: ProcessKind | None = None,
        name: str | None = None,
        run_id: str | None = None,
        since: dt.date | None = None,
    ) -> list[Process]:
        """The matching processes with their totals, oldest first.

        `since` leaves out those of earlier business dates.
        """
        wanted = {"kind": kind, "name": name, "run_id": run_id}
        tests = [f"{key} = {literal(value)}" for key, value in wanted.items() if value is not None]
        if since:
            tests.append(f"(business_date IS NULL OR business_date >= {literal(since)})")
        condition = " AND ".join(tests) or "TRUE"
        # Processes are read first: whatever is written meanwhile, theirs are complete.
        rows = self.query(
            "SELECT process_id, kind, name, status, started_at, ended_at, business_date, snapshot, "
            "supersedes, exit_code, message, revision, fingerprint, sources_fingerprint, "
            f"expected_digest, slice_fingerprint, makers_revision FROM {DATASET}.processes "
            f"WHERE {condition} ORDER BY ended_at, process_id"
        )
        totals = self._totals(condition)
        return [_process(row, totals) for row in rows]

    def query(self, sql: str) -> list[tuple[Any, ...]]:
        """The rows of a query on the ledger; none if nothing was ever recorded."""
        return self._warehouse.run(sql)[0].rows if self._exists() else []

    def _exists(self) -> bool:
        if not self._known_to_exist and self._warehouse.describe(LAST_CREATED) is not None:
            table = self._warehouse.describe(RUN_CONTROL.name)
            version = table.labels.get(FORMAT_LABEL) if table else None
            if version == "1":
                self._migrate()
            elif version != str(FORMAT_VERSION):
                raise LzError(
                    f"the ledger has format version {version}, and this lz reads version "
                    f"{FORMAT_VERSION}: upgrade lz"
                )
            self._open()
        return self._known_to_exist

    def _migrate(self) -> None:
        stored = {table.name: table for table in self._warehouse.tables(DATASET)}
        try:
            self._warehouse.run(";\n".join(migration(stored)))
        except LzError as error:
            raise LzError(
                f"the ledger has format version 1, and could not be brought to {FORMAT_VERSION}:"
                f" apply the Terraform, or run lz once as someone who may alter it ({error})"
            ) from None

    def _open(self) -> None:
        """The rows of format 1 get their receipts once, as they then stand."""
        if not self.receipts.is_open:
            earlier = self._writes("lz_version IS NULL")
            self.receipts.open_with(write.receipt for write in earlier.values())
        self._known_to_exist = True

    def _writes(self, condition: str) -> dict[str, Write]:
        """The tables are read against the order of writing, so that a process has all its rows."""
        writes: dict[str, Write] = {}
        for table in (PROCESS_HISTORY, CONTROL_TOTALS, RUN_CONTROL):
            sql = f"SELECT {', '.join(table.columns)} FROM {table.name.sql} WHERE {condition}"
            for values in self._warehouse.run(sql)[0].rows:
                row = dict(zip(table.columns, values, strict=True))
                writes.setdefault(row["write_id"], Write(row["write_id"])).rows(table).append(row)
        return writes

    def _held_ids(self, run: Run, processes: Sequence[Process]) -> set[str]:
        sql = f"SELECT run_id FROM {RUN_CONTROL.name.sql} WHERE run_id = {literal(run.run_id)}"
        if processes:
            ids = ", ".join(literal(process.process_id) for process in processes)
            sql += (
                f" UNION ALL SELECT process_id FROM {PROCESS_HISTORY.name.sql}"
                f" WHERE process_id IN ({ids})"
            )
        return {held for (held,) in self.query(sql)}

    def _totals(self, condition: str) -> dict[str, list[ControlTotal]]:
        totals = defaultdict(list)
        for process_id, measure, value, measured_by, column, expected, expected_by in self.query(
            "SELECT process_id, measure, value, measured_by, column_name, expected, expected_by "
            f"FROM {DATASET}.totals WHERE {condition} ORDER BY position"
        ):
            figure = None if expected is None else _number(expected)
            totals[process_id].append(
                ControlTotal(measure, _number(value), measured_by, column, figure, expected_by)
            )
        return totals


def _write(run: Run, is_held: bool, processes: Sequence[Process]) -> Write:
    write_id = uuid.uuid4().hex
    shared: Row = {
        "write_id": write_id,
        "recorded_at": now(),
        "operator": _operator(),
        "lz_version": _version(),
    }
    return Write(
        write_id,
        [] if is_held else [asdict(run) | shared],
        [row | shared for process in processes for row in _total_rows(process)],
        [_process_row(run, process) | shared for process in processes],
    )


def _operator() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        user = str(os.getuid())
    return os.environ.get("LZ_OPERATOR") or f"{user}@{platform.node()}"


@cache
def _version() -> str:
    from importlib.metadata import version

    return version("lz")


def _process_row(run: Run, process: Process) -> Row:
    return {
        "process_id": process.process_id,
        "run_id": run.run_id,
        "kind": process.kind,
        "name": process.name,
        "status": process.status,
        "started_at": process.started_at,
        "ended_at": process.ended_at,
        "business_date": process.business_date or run.business_date,
        "snapshot": process.snapshot,
        "supersedes": process.supersedes,
        "exit_code": process.exit_code,
        "message": process.message and process.message[:LONGEST_MESSAGE],
        "revision": process.revision,
        **asdict(process.evidence),
    }


def _total_rows(process: Process) -> Iterator[Row]:
    for position, total in enumerate(process.totals, 1):
        yield {
            "process_id": process.process_id,
            "position": position,
            "measure": total.measure,
            "column_name": total.column,
            "value": plain_digits(total.value),
            "measured_by": total.measured_by,
            "expected": None if total.expected is None else plain_digits(total.expected),
            "expected_by": total.expected_by,
            "state": total.state,
        }


def _process(row: tuple[Any, ...], totals: dict[str, list[ControlTotal]]) -> Process:
    process_id, kind, name, status, started, ended, day, snapshot, hidden, *outcome = row
    exit_code, message, revision, *evidence = outcome
    if kind not in ProcessKind.__members__.values() or status not in Status.__members__.values():
        raise DataError(f"the ledger's row {process_id} is altered: it has a {kind} that {status}")
    return Process(
        process_id,
        ProcessKind(kind),
        name,
        Status(status),
        started,
        ended,
        day,
        snapshot,
        tuple(hidden or ()),
        exit_code,
        message,
        tuple(totals.get(process_id, ())),
        revision,
        Evidence(*evidence),
    )


def plain_digits(number: int | Decimal) -> str:
    return format(Decimal(number), "f")


def _number(digits: str) -> int | Decimal:
    return Decimal(digits) if "." in digits else int(digits)
