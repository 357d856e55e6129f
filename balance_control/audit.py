"""Hold the ledger's rows against their receipts, and its views against their definitions."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from balance_control.ledger import Ledger
from balance_control.ledger_rows import Write
from balance_control.ledger_schema import DATASET, VIEW_COLUMNS, VIEWS
from balance_control.receipts import Receipt
from lz_core.errors import LzError
from lz_warehouse.interface import QueryError


@dataclass(frozen=True, slots=True)
class Damage:
    problem: str
    write: Write | None = None  # its rows as they now are; None for a view


def audit(ledger: Ledger) -> list[Damage]:
    """Others may append meanwhile: a write is begun before its rows, and complete after them."""
    receipts = ledger.receipts
    complete = receipts.completed()
    writes = ledger.writes()
    opening = receipts.opening() if receipts.is_open else []
    complete |= {each.write_id for each in opening}
    damages = []
    for receipt in (*opening, *receipts.begun()):
        write = writes.pop(receipt.write_id, Write(receipt.write_id))
        found = write.receipt
        is_complete = write.write_id in complete
        if found == receipt and not is_complete:  # its writer was killed at the last moment
            with suppress(LzError, OSError):  # an auditor may only read
                receipts.complete(write.write_id)
        if found == receipt or (not is_complete and _is_begun(found, receipt)):
            continue
        is_there = found.processes if receipt.processes else found.run
        what = "altered" if is_there else "removed"
        damages.append(Damage(f"the record of {receipts.subject(receipt)} was {what}", write))
    damages += [
        Damage(f"the record of {write.receipt.subject} has no receipt from lz", write)
        for write in writes.values()
    ]
    return [*damages, *_altered_views(ledger)]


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
