"""What a job's driver gives a load or export, and what it gets back."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from balance_control.events import Run
from lz_core.errors import DataError, require_extra
from lz_core.names import string_literal
from lz_warehouse.interface import QueryError, ResultSet, Session
from pipelines.workspace import Workspace

if TYPE_CHECKING:
    from pipelines.beam.launch import GeneratedPipeline
    from pipelines.beam.tasks import BeamRunner


@dataclass(frozen=True, slots=True)
class TransferContext:
    workspace: Workspace
    session: Session
    run: Run
    step_id: str  # unique within the run, and the same when the run is resumed
    read_output: Callable[[str], str]
    data_dir: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    runner: Literal["local", "beam"] | BeamRunner = "local"
    script_paths: bool = False  # files are where the script says, relative to `data_dir`

    @property
    def transfer_id(self) -> str:
        return hashlib.sha256(f"{self.run.run_id}/{self.step_id}".encode()).hexdigest()[:32]

    def beam_pipeline(self, file_name: str | None) -> GeneratedPipeline | None:
        """The step's pipeline, unless its work is to be done in this process."""
        if self.runner == "local" or file_name is None:
            return None
        require_extra("apache_beam", "beam")
        from pipelines.beam.launch import GeneratedPipeline, LocalRunner

        runner = LocalRunner(self.workspace.progress) if self.runner == "beam" else self.runner
        return GeneratedPipeline(file_name, self.read_output(file_name), runner)

    def execute(self, script: str) -> list[ResultSet]:
        return list(self.session.run(script))

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        return self.execute(query)[-1].rows

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.execute("BEGIN TRANSACTION")
        try:
            yield
        except BaseException:
            with suppress(QueryError):  # the failure may have ended the transaction itself
                self.execute("ROLLBACK TRANSACTION")
            raise
        self.execute("COMMIT TRANSACTION")

    def teradata_code(self, error: QueryError) -> int:
        return int(self.rows(f"SELECT lz.error_code({string_literal(str(error))})")[0][0])

    def count(self, rows: str) -> int:
        """The number of rows in a table, which may be followed by a WHERE clause."""
        return int(self.rows(f"SELECT COUNT(*) FROM {rows}")[0][0])


@dataclass(frozen=True, slots=True)
class RowCounts:
    """What a MultiLoad script can test afterwards, as &SYSINSCNT and the like."""

    read: int = 0
    malformed: int = 0
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    first_errors: int = 0
    second_errors: int = 0


@dataclass(frozen=True, slots=True)
class TransferResult:
    exit_code: int = 0
    error_code: int = 0  # of BTEQ's last request
    activity_count: int = 0
    error_codes: tuple[int, ...] = ()  # of all its failed requests
    message: str | None = None
    counts: RowCounts = RowCounts()
    results: tuple[ResultSet, ...] = ()  # of a SELECT that ran for each record


class TransferFailedError(DataError):
    """A failure that would stop the utility, with Teradata's error code if there is one."""

    def __init__(self, message: str, code: int | None = None) -> None:
        super().__init__(message)
        self.code = code
