"""A DuckDB database for one comparison, which spills to a folder that is then removed.

It gets the few functions that SQL cannot express. Cheap SQL tests keep most values away from them.
"""

from __future__ import annotations

import glob
import json
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from lz_core.errors import LzError

# Each thread holds its own buffers, so the memory limit also limits the threads.
MIB_FOR_A_THREAD = 160
# The rest is for Python, Arrow and what DuckDB does not count.
DUCKDB_SHARE = 0.625
# A join that is planned to fit has little that is not counted, and each pass saved is a scan saved.
PLANNED_SHARE = 0.78
PYTHON_MIB = 224

Hashes = NDArray[np.uint64]
SINGLE_BYTE_ENCODINGS = ("latin-1", "cp1252", "iso8859-15", "cp850")
# What decoders put for a character that they do not know; Teradata's is the control SUB.
SUBSTITUTES = "\ufffd?\x1a"
_INTERVAL = re.compile(r"(-?)(\d+)-(\d+) (-?\d+) (-?)(\d+):(\d+):(\d+(?:\.\d{1,9})?)")
_ISO_INTERVAL = re.compile(
    r"P(?=.*\d)(?:(-?\d+)Y)?(?:(-?\d+)M)?(?:(-?\d+)D)?"
    r"(?:T(?:(-?\d+)H)?(?:(-?\d+)M)?(?:(-?\d+(?:\.\d{1,9})?)S)?)?"
)
SECOND = 10**9
PLAIN_DIGITS = 40


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def read_parquet(path: Path) -> str:
    """That one file, whatever its name says of wildcards or partitions."""
    return f"read_parquet({literal(glob.escape(str(path.resolve())))}, hive_partitioning = false)"


class Scratch:
    def __init__(self, connection: duckdb.DuckDBPyConnection, folder: Path, memory_mib: int):
        self._connection = connection
        self.folder = folder
        self.memory_mib = memory_mib
        self._usual_mib = int(memory_mib * DUCKDB_SHARE)
        roomy_mib = min(int(memory_mib * PLANNED_SHARE), memory_mib - PYTHON_MIB)
        self._planned_mib = max(self._usual_mib, roomy_mib)
        # What a planned join can hold, beside the scans' buffers.
        self.working_bytes = int(self._planned_mib * 0.88) << 20

    def run_planned(self, sql: str) -> None:
        """A statement that is known to need no more than `working_bytes`."""
        self.run(f"SET memory_limit = '{self._planned_mib}MiB'")
        self.run(sql)
        self.run(f"SET memory_limit = '{self._usual_mib}MiB'")

    def run(self, sql: str) -> None:
        self._connection.execute(sql)

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def row(self, query: str) -> tuple[Any, ...]:
        return self.rows(query)[0]

    def keep(self, name: str, query: str) -> None:
        """Store a query's rows as a table, which spills like everything else."""
        self.run(f"CREATE TABLE {name} AS {query}")

    def hashes(self, query: str) -> Hashes:
        (column,) = self._connection.execute(query).fetchnumpy().values()
        return np.asarray(column, np.uint64)

    def append_hashes(self, table: str, hashes: Hashes) -> None:
        if len(hashes):  # Arrow would import pandas, for nothing
            self._connection.from_arrow(pa.table({"hash": hashes})).insert_into(table)


@contextmanager
def open_scratch(parent: Path | None, memory_mib: int) -> Iterator[Scratch]:
    limit = int(memory_mib * DUCKDB_SHARE)
    if parent:
        parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="compare-", dir=parent) as folder:
        settings: dict[str, Any] = {
            "memory_limit": f"{limit}MiB",
            "threads": max(1, min(os.cpu_count() or 1, limit // MIB_FOR_A_THREAD)),
            "temp_directory": str(Path(folder, "spill")),
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "enable_external_file_cache": False,
        }
        with duckdb.connect(config=settings) as connection:
            _define_functions(connection)
            try:
                yield Scratch(connection, Path(folder), memory_mib)
            except duckdb.OutOfMemoryException as error:
                raise LzError(
                    f"the comparison needs more than {memory_mib} MiB of memory, or more disk "
                    f"space in {Path(folder).parent}: raise --memory or free some space "
                    f"({str(error).splitlines()[0]})"
                ) from None


def _define_functions(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    text, boolean = connection.sqltype("VARCHAR"), connection.sqltype("BOOLEAN")
    define = connection.create_function
    define("lz_without_exponent", without_exponent, [text], text)
    define("lz_interval_text", canonical_interval, [text], text)
    define("lz_json_text", canonical_json, [text], text)
    define("lz_within_percent", within_percent, [text, text, text], boolean)
    define("lz_is_misdecoded", is_misdecoded, [text, text], boolean)
    connection.execute(files("balance_control.compare").joinpath("values.sql").read_text("utf-8"))


def interval_text(months: int, days: int, nanoseconds: int) -> str:
    """BigQuery's spelling, with whole days taken out of the hours."""
    total = days * 86_400 * SECOND + nanoseconds
    seconds, fraction = divmod(abs(total), SECOND)
    days, clock = seconds // 86_400, f"{seconds // 3600 % 24}:{seconds // 60 % 60}:{seconds % 60}"
    clock += f".{fraction:09}".rstrip("0").rstrip(".")
    if total < 0:
        days, clock = -days, clock if clock == "0:0:0" else f"-{clock}"
    return f"{'-' * (months < 0)}{abs(months) // 12}-{abs(months) % 12} {days} {clock}"


def canonical_interval(text: str) -> str:
    """From BigQuery's spelling, or from ISO 8601's, in which PostgreSQL's arrive."""
    if parts := _INTERVAL.fullmatch(text):
        before, years, months, days, back, *clock = parts.groups()
        fields = [before + years, before + months, days, *(back + each for each in clock)]
    elif parts := _ISO_INTERVAL.fullmatch(text):
        fields = list(parts.groups("0"))
    else:
        return text
    in_years, in_months, in_days, hours, minutes = map(int, fields[:-1])
    seconds = hours * 3600 + minutes * 60 + Fraction(fields[-1])
    return interval_text(in_years * 12 + in_months, in_days, int(seconds * SECOND))


def canonical_json(text: str) -> str:
    """One spelling for each document. Text that is none, or repeats a key, stays as it is."""
    try:
        return _json_text(
            json.loads(text, parse_int=Decimal, parse_float=Decimal, object_pairs_hook=_members)
        )
    except (ValueError, RecursionError, ArithmeticError):
        return text


def _members(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key repeats")
    return members


def _json_text(value: object) -> str:
    match value:
        case dict():
            members = (f"{_json_text(key)}:{_json_text(value[key])}" for key in sorted(value))
            return "{" + ",".join(members) + "}"
        case list():
            return "[" + ",".join(map(_json_text, value)) + "]"
        case Decimal():
            number = value.normalize(Context(MAX_PREC))
            return format(number, "f" if abs(number.adjusted()) < PLAIN_DIGITS else "e")
    # Half a surrogate pair is valid JSON, and no text of DuckDB's.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def without_exponent(text: str) -> str:
    """A number such as 1.5E 002 in canonical form."""
    number = Decimal(text.replace(" ", ""))
    whole, _, fraction = format(number.copy_abs(), "f").partition(".")
    digits = f"{whole.lstrip('0')}.{fraction.rstrip('0')}".rstrip(".")
    return ("-" * number.is_signed() + digits) if digits else "0"


def within_percent(left: str, right: str, percent: str) -> bool:
    return abs(Fraction(right) - Fraction(left)) * 100 <= abs(Fraction(left)) * Fraction(percent)


def is_misdecoded(left: str, right: str) -> bool:
    """Whether one text is what the other becomes in the wrong encoding."""
    same_letters = unicodedata.normalize("NFC", left) == unicodedata.normalize("NFC", right)
    return same_letters or _garbles_to(left, right) or _garbles_to(right, left)


def _garbles_to(good: str, bad: str) -> bool:
    if good.isascii():
        return False
    if len(good) == len(bad) and all(
        was == now or (now in SUBSTITUTES and not was.isascii())
        for was, now in zip(good, bad, strict=True)
    ):
        return True
    utf8 = good.encode()
    lost = utf8.decode("ascii", "replace")
    if any(lost.replace("\ufffd", substitute) == bad for substitute in SUBSTITUTES):
        return True
    for encoding in SINGLE_BYTE_ENCODINGS:
        with suppress(UnicodeEncodeError):
            if bad == utf8.decode(encoding, "replace"):
                return True
            single = good.encode(encoding)
            if bad in (single.decode("utf-8", "replace"), single.decode("latin-1")):
                return True
    return False
