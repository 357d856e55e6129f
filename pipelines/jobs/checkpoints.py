"""Checkpoints: where a job had got to, so that resuming neither doubles nor undoes a load."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass

from converters.googlesql.protocol import FORMAT_VERSION
from lz_core.errors import require_version
from lz_core.names import TableName, string_literal
from lz_warehouse.interface import Warehouse

TABLE = TableName("lz", "checkpoints").sql
HALF_DONE = "stopped after work that would be done twice if it went on"
_CREATE = (
    f"CREATE TABLE IF NOT EXISTS {TABLE}"
    " (run_id STRING, job STRING, written_at TIMESTAMP, checkpoint STRING);"
)


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A job's position, written before a load or export, or other work that leaves a trace."""

    job_id: str  # under which the loads keep their receipts
    spec: str | None  # None is the job's top
    variables: Mapping[str, int | str]
    is_passed: bool = False  # so going on from here could do something twice
    session: str | None = None  # which may outlive a process that is killed or suspended
    format: int = FORMAT_VERSION


def write_checkpoint(warehouse: Warehouse, run_id: str, job: str, checkpoint: Checkpoint) -> None:
    run, name, text = map(string_literal, (run_id, job, json.dumps(asdict(checkpoint))))
    insert = f"INSERT INTO {TABLE} VALUES ({run}, {name}, CURRENT_TIMESTAMP(), {text})"
    warehouse.run(f"{_CREATE}\n{insert}")


def last_checkpoint(warehouse: Warehouse, run_id: str, job: str) -> Checkpoint | None:
    (found,) = warehouse.run(
        f"{_CREATE}\nSELECT checkpoint FROM {TABLE}"
        f" WHERE run_id = {string_literal(run_id)} AND job = {string_literal(job)}"
        " ORDER BY written_at DESC LIMIT 1"
    )
    return _read(found.rows[0][0], job) if found.rows else None


def may_have_written(warehouse: Warehouse, run_id: str, job: str) -> bool:
    """Whether, in that run, it began a load or export or left another trace."""
    checkpoint = last_checkpoint(warehouse, run_id, job)
    return checkpoint is not None and (checkpoint.is_passed or checkpoint.spec is not None)


def _read(text: str, job: str) -> Checkpoint:
    fields = json.loads(text)
    require_version(f"the checkpoint of {job}", fields["format"], FORMAT_VERSION)
    return Checkpoint(**fields)
