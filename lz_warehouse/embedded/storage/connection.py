"""A session's connection: the files that it holds, and its transaction."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import duckdb
from filelock import Timeout

from lz_core.errors import LzError
from lz_core.progress import Progress
from lz_warehouse.embedded.errors import CONCURRENT_UPDATE, translated_error, unsupported
from lz_warehouse.embedded.storage.files import Database, DatabaseFile
from lz_warehouse.embedded.values import python_calls
from lz_warehouse.embedded.values.value import is_random
from lz_warehouse.interface import QueryError


class Connection:
    def __init__(self, database: Database, progress: Progress, patience: float) -> None:
        self.database = database
        self._progress, self._patience = progress, patience
        self._cursor = database.connect()
        self._held: list[DatabaseFile] = []
        # An error aborts DuckDB's transaction and not BigQuery's, so its writes are kept to redo.
        self._journal: list[str] | None = None
        self._aborted = self._holds_secrets = False
        self._streaming: tuple[Any, deque[Any]] | None = None

    @property
    def in_transaction(self) -> bool:
        return self._journal is not None

    def hold(self, file: DatabaseFile) -> None:
        """The main file is held until the session ends, and a shared one while it is in use.

        Nobody waits for a file while holding a shared one, so two processes cannot deadlock.
        """
        if file in self._held:
            return
        shared = [each for each in self._held if each is not self.database.main]
        if shared and self._try_to_hold(file):
            return
        if shared and self.in_transaction:
            raise QueryError(f"{CONCURRENT_UPDATE}: another process is using {file.path}")
        self.release_shared()
        try:
            file.hold(self._progress, self._patience)
        except Timeout:
            raise LzError(
                f"another lz process has been using {file.path} for {self._patience:g} s: "
                "try again when it has finished"
            ) from None
        self._held.append(file)
        for each in shared:
            self.hold(each)

    def _try_to_hold(self, file: DatabaseFile) -> bool:
        try:
            file.hold(self._progress, 0)
        except Timeout:
            return False
        self._held.append(file)
        return True

    def release_shared(self) -> None:
        if not self.in_transaction and not self._streaming:
            for file in [each for each in self._held if each is not self.database.main]:
                self._held.remove(file)
                file.release()

    def keep_in_memory(self) -> None:
        """Until the session ends, work that does not fit in memory fails, and is not spilled."""
        if not self._holds_secrets:
            with self.reporting(""):
                self.database.forbid_spilling()
            self._holds_secrets = True

    def close(self) -> None:
        if self._streaming:
            self._streaming[1].append(LzError("the session ended before its rows were read"))
            self._streaming = None
        self._cursor.close()
        while self._held:
            self._held.pop().release()
        if self._holds_secrets:
            self._holds_secrets = False
            self.database.allow_spilling()

    @contextmanager
    def reporting(self, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
        """The cursor on which to run `sql`, with its errors in BigQuery's words."""
        self._set_stream_aside()
        if python_calls.BRIDGE in sql:
            self.database.allow_python_calls()
        try:
            yield self._cursor
        except duckdb.Error as error:
            if self.in_transaction and not self._aborted:
                self._abandon()
                self._aborted = True
            raise translated_error(error) from None
        finally:
            python_calls.raise_uncatchable()

    def read(self, sql: str) -> list[tuple[Any, ...]]:
        with self.reporting(sql) as cursor:
            return cursor.execute(sql).fetchall()

    def stream(self, sql: str, batch_rows: int) -> Iterator[Any]:
        """Arrow batches. Another statement would cut them short, so it first buffers the rest."""
        with self.reporting(sql) as cursor:
            reader = cursor.sql(sql).to_arrow_reader(batch_rows)
        buffered: deque[Any] = deque()
        self._streaming = reader, buffered

        def batches() -> Iterator[Any]:
            while self._streaming and self._streaming[0] is reader:
                batch = self._next_batch(reader)
                if batch is not None:
                    yield batch
            self.release_shared()
            for each in buffered:
                if isinstance(each, Exception):
                    raise each
                yield each

        return batches()

    def _next_batch(self, reader: Any) -> Any:
        try:
            return reader.read_next_batch()
        except StopIteration:
            self._streaming = None
            return None
        except (OSError, ValueError, MemoryError, duckdb.Error) as error:  # Arrow wraps DuckDB's
            self._streaming = None
            raise translated_error(error) from None
        finally:
            python_calls.raise_uncatchable()

    def _set_stream_aside(self) -> None:
        while self._streaming:
            reader, buffered = self._streaming
            try:
                buffered.extend(filter(None, [self._next_batch(reader)]))
            except LzError as error:
                buffered.append(error)

    def write(self, sql: str) -> int:
        """Run a change, and count the rows that it touched."""
        self.resume()
        rows = self.read(sql)
        if self._journal is not None:
            self._journal.append(sql)
        return int(rows[0][0]) if rows else 0

    def resume(self) -> None:
        """Bring back what the transaction had written before an error."""
        if not self._aborted or self._journal is None:
            return
        if any(map(is_random, self._journal)):
            raise unsupported("going on after an error in a transaction that wrote random values")
        self._aborted = False
        for sql in ("BEGIN", *self._journal):
            self.read(sql)

    def begin(self) -> None:
        self.database.allow_python_calls()  # a transaction sees no function made after its start
        self.read("BEGIN")
        self._journal = []

    def commit(self) -> None:
        self.resume()
        self._journal = None
        self.read("COMMIT")

    def rollback(self) -> None:
        self._abandon()
        self._journal, self._aborted = None, False

    def _abandon(self) -> None:
        with suppress(duckdb.TransactionException):  # there is none left to roll back
            self._cursor.execute("ROLLBACK")

    def write_all(self, statements: Sequence[str]) -> None:
        """All of the changes or none, inside a transaction too."""
        script = "; ".join(statements)
        if self.in_transaction:
            self.write(script)
            return
        try:
            self.read(f"BEGIN; {script}; COMMIT")
        except BaseException:
            self._abandon()
            raise
