"""Put a task's generated pipeline into a Beam graph, which ends by storing the outcome."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import apache_beam as beam

from landing_zone.documents import create_document
from landing_zone.parts import WrittenPart
from landing_zone.store import ObjectExistsError, Store
from lz_core.errors import LzError
from pipelines.beam.tasks import Shard, Task, TaskOutcome


def add_task(pipeline: Any, task: Task, store: Store, outcome_key: str) -> None:
    build = _build_function(task)
    if task.encoder:
        branches = [pipeline | "Export" >> _Built(build, task.encoder, list(task.shards))]
    else:
        branches = [
            pipeline | f"File {number}" >> _Built(build, file.job, list(file.ranges))
            for number, file in enumerate(task.files, start=1)
        ]
    _ = (
        branches
        | "Join" >> beam.Flatten()
        | "Gather" >> beam.combiners.ToList()
        | "Hand back" >> beam.Map(lambda elements: _hand_back(elements, store, outcome_key))
    )


class _Built(beam.PTransform):  # type: ignore[misc]
    """Gives each call of `build` a place of its own, so that its labels do not clash."""

    def __init__(self, build: Callable[..., Any], *arguments: object) -> None:
        super().__init__()
        self._build, self._arguments = build, arguments

    def expand(self, start: Any) -> Any:
        return self._build(start.pipeline, *self._arguments)


def _build_function(task: Task) -> Callable[..., Any]:
    names: dict[str, Any] = {"__name__": Path(task.file_name).stem}
    try:
        exec(compile(task.source, task.file_name, "exec"), names)
    except SyntaxError as error:
        raise LzError(f"{task.file_name}:{error.lineno}: {error.msg}") from None
    except ImportError as error:
        raise LzError(f"{task.file_name}: {error}") from None
    if "build" not in names:
        raise LzError(f"{task.file_name} must define a function named build")

    def build(*arguments: object) -> Any:
        last = names["build"](*arguments)
        if not isinstance(last, beam.PCollection):
            raise LzError(f"{task.file_name}: build must return its final collection")
        return last

    return build


def _hand_back(elements: list[object], store: Store, key: str) -> None:
    parts = tuple(each for each in elements if isinstance(each, WrittenPart))
    shards = tuple(each.encoded for each in elements if isinstance(each, Shard))
    with suppress(ObjectExistsError):  # this step was retried
        create_document(store, key, TaskOutcome(parts, shards))
