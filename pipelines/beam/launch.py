"""Execute a generated pipeline, on Beam's local runner or on another."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics import MetricsFilter
from apache_beam.options.pipeline_options import PipelineOptions

from landing_zone.documents import read_document
from landing_zone.local_store import LocalStore
from landing_zone.parts import FileWork, WrittenPart
from landing_zone.store import Store
from lz_core.errors import LzError
from lz_core.progress import Progress
from pipelines.beam.graph import add_task
from pipelines.beam.tasks import BatchEncoder, BeamRunner, Shard, Task, TaskOutcome
from pipelines.beam.transforms import METRICS

# Beam's default runner would download a binary first.
RUNNER = "FnApiRunner"
FILES_IN_A_TASK = 100  # each is a branch of the graph, and Dataflow limits a graph's size
_BATCHES_IN_A_SHARD = 16


@dataclass(frozen=True, slots=True)
class LocalRunner:
    progress: Progress

    @contextmanager
    def scratch(self) -> Iterator[Store]:
        with tempfile.TemporaryDirectory(prefix="lz-beam-") as folder:
            yield LocalStore(Path(folder, "scratch"))

    def run(self, task: Task) -> TaskOutcome:
        pipeline = beam.Pipeline(options=PipelineOptions([], runner=RUNNER, no_auth=True))
        with self.scratch() as store:
            add_task(pipeline, task, store, "outcome.json")
            result = pipeline.run()
            result.wait_until_finish()
            outcome = read_document(store, "outcome.json", TaskOutcome)
        counters = result.metrics().query(MetricsFilter().with_namespace(METRICS))["counters"]
        counts = counts_text((each.key.metric.name, each.result) for each in counters)
        self.progress(f"{task.file_name} on Beam: {counts or 'no records'}")
        return outcome


def counts_text(counters: Iterable[tuple[str, int]]) -> str:
    """Each file's branch has counters of its own."""
    sums: dict[str, int] = {}
    for name, count in counters:
        sums[name] = sums.get(name, 0) + count
    return ", ".join(f"{name} {count:,}" for name, count in sorted(sums.items()))


@dataclass(frozen=True, slots=True)
class GeneratedPipeline:
    file_name: str
    source: str
    runner: BeamRunner

    def write_parts(self, files: Sequence[FileWork]) -> list[WrittenPart]:
        tasks = landing_tasks(Task(self.file_name, self.source), files)
        return [part for task in tasks for part in self.runner.run(task).parts]

    def encode(self, batches: Iterable[pa.RecordBatch], encoder: BatchEncoder) -> Iterator[bytes]:
        with self.runner.scratch() as store:
            shards = tuple(_stage(iter(batches), store))
            if not shards:
                return
            task = Task(self.file_name, self.source, encoder=encoder, shards=shards)
            if sorted(self.runner.run(task).shards) != sorted(each.encoded for each in shards):
                raise LzError(f"{self.file_name} must return each of its shards once")
            for shard in shards:
                with store.open(shard.encoded) as stream:
                    yield stream.read()


def landing_tasks(pipeline: Task, files: Sequence[FileWork]) -> Iterator[Task]:
    for start in range(0, len(files), FILES_IN_A_TASK):
        yield replace(pipeline, files=tuple(files[start : start + FILES_IN_A_TASK]))


def _stage(batches: Iterator[pa.RecordBatch], store: Store) -> Iterator[Shard]:
    for number, first in enumerate(batches):
        shard = Shard(store, f"{number}.arrows", f"{number}.bytes")
        with store.create(shard.rows) as stream, pa.ipc.new_stream(stream, first.schema) as writer:
            for batch in (first, *itertools.islice(batches, _BATCHES_IN_A_SHARD - 1)):
                writer.write_batch(batch)
        yield shard
