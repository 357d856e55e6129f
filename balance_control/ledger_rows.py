"""The rows of one write to the ledger, as GoogleSQL and as a receipt."""

from __future__ import annotations

import datetime as dt
import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from balance_control.ledger_schema import CONTROL_TOTALS, PROCESS_HISTORY, RUN_CONTROL, LedgerTable
from balance_control.receipts import Receipt
from lz_core.names import string_literal
from lz_core.wording import first_few

# BigQuery takes 1,024k characters in a query. This keeps an INSERT far below that.
ROWS_PER_INSERT = 250
_DIGEST_LENGTH = 32  # three of them fit in a file's name
_SUBJECTS_NAMED = 3

Value = str | int | dt.date | Sequence[str] | None
Row = dict[str, Value]  # by column


@dataclass(frozen=True, slots=True)
class Write:
    write_id: str
    runs: list[Row] = field(default_factory=list)
    totals: list[Row] = field(default_factory=list)
    processes: list[Row] = field(default_factory=list)

    def rows(self, table: LedgerTable) -> list[Row]:
        if table is RUN_CONTROL:
            return self.runs
        return self.totals if table is CONTROL_TOTALS else self.processes

    def inserts(self) -> Iterator[str]:
        """A process goes last: its row publishes its totals and its snapshot."""
        for table in (RUN_CONTROL, CONTROL_TOTALS, PROCESS_HISTORY):
            rows = self.rows(table)
            for start in range(0, len(rows), ROWS_PER_INSERT):
                values = ",\n".join(
                    f"({', '.join(literal(row[name]) for name in table.columns)})"
                    for row in rows[start : start + ROWS_PER_INSERT]
                )
                yield f"INSERT INTO {table.name.sql} ({', '.join(table.columns)}) VALUES\n{values}"

    @property
    def receipt(self) -> Receipt:
        digests = _digest(self.runs), _digest(self.totals), _digest(self.processes)
        return Receipt(self.write_id, *digests, self._subject)

    @property
    def _subject(self) -> str:
        named = [
            f"the {row['kind']} {row['name']}{_of_date(row)} ({row['status']})"
            for row in self.processes
        ] or [f"a run of lz {row['command']}{_of_date(row)}" for row in self.runs]
        return first_few(named, _SUBJECTS_NAMED) or "control totals"


def literal(value: Value) -> str:
    match value:
        case None:
            return "NULL"
        case str():
            return string_literal(value)
        case int():
            return str(value)
        case dt.datetime():
            return f"TIMESTAMP '{value.astimezone(dt.UTC).isoformat(sep=' ')}'"
        case dt.date():
            return f"DATE '{value.isoformat()}'"
        case _:
            return f"ARRAY<STRING>[{', '.join(map(literal, value))}]"


def _digest(rows: Sequence[Row]) -> str:
    """A repeated row, an empty column and the order of rows make no difference."""
    lines = {
        " ".join(f"{name}={literal(row[name])}" for name in sorted(row) if _is_given(row[name]))
        for row in rows
    }
    text = "\n".join(sorted(lines)).encode(errors="backslashreplace")
    return hashlib.sha256(text).hexdigest()[:_DIGEST_LENGTH] if rows else ""


def _is_given(value: Value) -> bool:
    """BigQuery gives a NULL array back as an empty one."""
    return value not in (None, (), [])


def _of_date(row: Row) -> str:
    return f" of {row['business_date']}" if row["business_date"] else ""
