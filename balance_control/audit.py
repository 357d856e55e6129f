"""Hold the ledger's rows against their receipts, and its views against their definitions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from uuid import uuid4

from balance_control.events import Process, ProcessKind, Run, Status, now
from balance_control.ledger import Ledger
from balance_control.ledger_schema import DATASET, VIEW_COLUMNS, VIEWS
from balance_control.receipts import Receipt, Write
from lz_core.errors import LzError
from lz_warehouse.interface import QueryError

_NAME = "ledger"


@dataclass(frozen=True, slots=True)
class Damage:
    problem: str
    write: Write | None = None  # its rows as they now are; None for a view
    acceptance: str | None = None  # who accepted it, when and why

    def __str__(self) -> str:
        return f"{self.problem} ({self.acceptance})" if self.acceptance else self.problem


def recorded_audit(ledger: Ledger, run: Run) -> list[Damage]:
    """The same damage to rows is recorded once, so that what is validated afterwards counts."""
    damages = audit(ledger)
    if damages:
        states = sorted(each.write.receipt.key if each.write else uuid4().hex for each in damages)
        identity = f"audit-{sha256(' '.join(states).encode()).hexdigest()}"
        message = "; ".join(each.problem for each in damages)
        failure = Process.failed(ProcessKind.AUDIT, _NAME, now(), message)
        ledger.record(run, [replace(failure, process_id=identity)])
    return damages


def accept_damage(ledger: Ledger, reason: str) -> None:
    """Put on record that the rows stay as they now are, and define the views again."""
    if not reason.strip():
        raise LzError("give the reason for accepting the ledger's damage")
    run = Run("verify")
    if any(each.write is None for each in recorded_audit(ledger, run)):
        ledger.restore_views()
    accepted = [
        Process(
            ProcessKind.AUDIT,
            _NAME,
            Status.SUCCEEDED,
            now(),
            message=reason,
            revision=each.write.receipt.key,
        )
        for each in recorded_audit(ledger, run)
        if each.write and not each.acceptance
    ]
    if accepted:
        ledger.record(run, accepted)


def audit(ledger: Ledger) -> list[Damage]:
    """Others may append meanwhile: a write is begun before its rows, and complete after them."""
    receipts = ledger.receipts
    complete = receipts.completed()
    writes = ledger.writes()
    opening = receipts.opening() if receipts.is_open else []
    complete |= {each.write_id for each in opening}
    damages = []
    acceptances: dict[object, str] = {}
    for receipt in (*opening, *receipts.begun()):
        write = writes.pop(receipt.write_id, Write(receipt.write_id))
        found = write.receipt
        is_complete = write.write_id in complete
        if found == receipt and not is_complete:  # its writer was killed at the last moment
            with suppress(LzError, OSError):  # an auditor may only read
                receipts.complete(write.write_id)
        if found == receipt:
            acceptances.update(_acceptances(write))
        if found == receipt or (not is_complete and _is_begun(found, receipt)):
            continue
        is_there = found.processes if receipt.processes else found.run
        what = "altered" if is_there else "removed"
        damages.append(Damage(f"the record of {receipts.subject(receipt)} was {what}", write))
    damages += [
        Damage(f"the record of {write.receipt.subject} has no receipt from lz", write)
        for write in writes.values()
    ]
    damages = [
        replace(each, acceptance=acceptances.get(each.write.receipt.key))
        for each in damages
        if each.write
    ]
    return [*damages, *_altered_views(ledger)]


def _acceptances(write: Write) -> Iterator[tuple[object, str]]:
    """Each is of one state of one write, so a further change to those rows shows again."""
    for row in write.processes:
        if row["kind"] == ProcessKind.AUDIT and row["status"] == Status.SUCCEEDED:
            when = f"{row['recorded_at']:%Y-%m-%d}"
            yield row["revision"], f"accepted by {row['operator']} on {when}: {row['message']}"


def _is_begun(found: Receipt, receipt: Receipt) -> bool:
    """Whether these are the first rows of that write. Totals without a process show nowhere."""
    return not found.processes and found.run in ("", receipt.run)


def _altered_views(ledger: Ledger) -> Iterator[Damage]:
    tests = []
    for name, definition in VIEWS.items():
        stored, defined = (
            f"SELECT {', '.join(VIEW_COLUMNS[name])} FROM {source}"
            for source in (f"{DATASET}.{name}", f"({definition})")
        )
        tests.append(
            f"SELECT '{name}' FROM UNNEST([1]) WHERE EXISTS ({stored} EXCEPT DISTINCT {defined})"
            f" OR EXISTS ({defined} EXCEPT DISTINCT {stored})"
        )
    try:
        altered = ledger.query(" UNION ALL ".join(tests))
    except QueryError as error:
        yield Damage(f"its views cannot be read as lz defined them: {error.message}")
        return
    for (name,) in altered:
        yield Damage(f"the view {DATASET}.{name} does not show what its tables hold")
