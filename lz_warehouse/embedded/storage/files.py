"""The database files of one workspace: their locks, and the catalog that each holds."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from weakref import WeakValueDictionary

import duckdb
from filelock import FileLock, Timeout

from lz_core.errors import LzError, require_version
from lz_core.names import TableName
from lz_core.progress import Progress
from lz_warehouse.embedded.storage.entries import Entry, EntryKind, entry_from_json
from lz_warehouse.embedded.values import python_calls
from lz_warehouse.embedded.values.value import quote_name, quote_text

FORMAT_VERSION = 1
MAIN_FILE = "warehouse"
QUIET_WAIT = 0.5  # seconds; the ledger is often held for less

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "max_expression_depth": 10_000,
    # Sharing a subexpression would evaluate it outside the COALESCE or TRY that guards it.
    "disabled_optimizers": "common_subexpressions",
}
_ATTACHING = "(TYPE duckdb, BLOCK_SIZE 65536)"  # small blocks keep many small tables small
_HEADER_BYTES = 3 * 4096
_CATALOG = """
    BEGIN;
    CREATE TABLE {0}.lz_format AS SELECT {1} AS version;
    CREATE TABLE {0}.lz_entries (namespace VARCHAR, dataset VARCHAR, name VARCHAR, entry VARCHAR);
    CREATE TABLE {0}.lz_loads (storage VARCHAR, load_id VARCHAR, layout VARCHAR, path VARCHAR);
    COMMIT
"""
Entries = dict[tuple[EntryKind, TableName], Entry]


class DatabaseFile:
    """A DuckDB file, locked and attached for as long as any session of this process holds it."""

    def __init__(self, path: Path, connection: duckdb.DuckDBPyConnection) -> None:
        self.path = path
        self.alias = quote_name(f"file {path.stem}")
        self.entries: Entries = {}
        self._connection = connection
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        self._turn = threading.Lock()
        self._holders = 0

    def hold(self, progress: Progress, patience: float) -> None:
        """Raises filelock's Timeout if another process keeps the file for `patience` seconds."""
        with self._turn:
            if not self._holders:
                self._wait(progress, patience)
                try:
                    self._attach()
                except BaseException:
                    self._detach()
                    raise
            self._holders += 1

    def release(self) -> None:
        with self._turn:
            self._holders -= 1
            if not self._holders:
                self._detach()

    def _wait(self, progress: Progress, patience: float) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._lock.acquire(min(QUIET_WAIT, patience), poll_interval=0.01)
        except Timeout:
            if patience <= QUIET_WAIT:
                raise
            progress(f"Waiting for another lz process to finish with {self.path} ...")
            self._lock.acquire(patience - QUIET_WAIT, poll_interval=0.02)

    def _attach(self) -> None:
        run = self._connection.execute
        if self.path.exists() and self.path.stat().st_size < _HEADER_BYTES:
            self.path.unlink()  # a full disk or a kill stopped its making, before it held a row
        try:
            run(f"ATTACH {quote_text(str(self.path))} AS {self.alias} {_ATTACHING}")
        except duckdb.Error as error:
            raise LzError(f"cannot open {self.path}: {error}") from None
        try:
            [(version,)] = run(f"FROM {self.alias}.lz_format").fetchall()
        except duckdb.CatalogException:
            run(_CATALOG.format(self.alias, version := FORMAT_VERSION))
        require_version(self.path, version, FORMAT_VERSION)
        rows = run(f"SELECT entry FROM {self.alias}.lz_entries").fetchall()
        entries = (entry_from_json(text) for (text,) in rows)
        self.entries = {(entry.kind.namespace, entry.name): entry for entry in entries}

    def _detach(self) -> None:
        try:
            self._connection.execute(f"DETACH DATABASE IF EXISTS {self.alias}")
        finally:
            self._lock.release()


class Database:
    """One DuckDB instance for a folder, shared by every warehouse object of this process."""

    def __init__(self, folder: Path, shared_datasets: Sequence[str]) -> None:
        self.folder = folder
        spill = {"temp_directory": str(folder / "spill")}
        self._connection = duckdb.connect(config=_SETTINGS | spill)
        self._connection.execute("SET GLOBAL TimeZone = 'UTC'")
        self._turn = threading.Lock()
        self._calls_python = False
        self._secret_holders = 0
        self.main = self._file(MAIN_FILE)
        self.shared = {dataset: self._file(dataset) for dataset in shared_datasets}

    def _file(self, stem: str) -> DatabaseFile:
        return DatabaseFile(self.folder / f"{stem}.duckdb", self.connect())

    def connect(self) -> duckdb.DuckDBPyConnection:
        with self._turn:
            return self._connection.cursor()

    def forbid_spilling(self) -> None:
        """Until as many calls of `allow_spilling`. DuckDB cannot encrypt here what it spills."""
        with self._turn:
            self._connection.execute("SET GLOBAL max_temp_directory_size = '0KiB'")
            self._secret_holders += 1

    def allow_spilling(self) -> None:
        with self._turn:
            self._secret_holders -= 1
            if not self._secret_holders:
                self._connection.execute("RESET GLOBAL max_temp_directory_size")

    def allow_python_calls(self) -> None:
        """Left until it is needed, because DuckDB then imports numpy."""
        with self._turn:
            if not self._calls_python:
                import_module("numpy")  # DuckDB would hide why it failed
                self._connection.create_function(  # type: ignore[call-overload]
                    python_calls.BRIDGE,
                    python_calls.bridge,
                    ["INTEGER", "VARCHAR[]"],
                    "VARCHAR",
                    null_handling="special",
                )
                self._calls_python = True


_databases: WeakValueDictionary[tuple[Path, tuple[str, ...]], Database] = WeakValueDictionary()
_opening = threading.Lock()


def open_database(folder: Path, shared_datasets: Sequence[str]) -> Database:
    key = (folder.resolve(), tuple(shared_datasets))
    with _opening:
        return _databases.get(key) or _databases.setdefault(key, Database(*key))
