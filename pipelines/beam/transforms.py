"""The transforms that generated pipelines are made of. They work on Arrow batches, not rows.

A retried bundle writes under new names, and only what the pipeline returns is committed, so
every record counts exactly once.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.metrics import Metrics

from landing_zone.formats.records import FileRange
from landing_zone.parts import PartJob, read_rejects, write_part
from landing_zone.store import ObjectExistsError
from pipelines.beam.tasks import BatchEncoder, Shard

METRICS = "lz"
BAD_RECORDS = "bad_records"


class SpreadRanges(beam.PTransform):  # type: ignore[misc]
    """Hand a file's ranges to the workers. Each range starts and ends between two records."""

    def __init__(self, ranges: Iterable[FileRange]) -> None:
        super().__init__()
        self._ranges = list(ranges)

    def expand(self, pipeline: Any) -> Any:
        return pipeline | beam.Create(self._ranges, reshuffle=True)


class LandRecords(beam.PTransform):  # type: ignore[misc]
    """Read and check ranges, and write them as Parquet. Outputs `parts` and `bad_records`."""

    def __init__(self, job: PartJob) -> None:
        super().__init__()
        self._job = job

    def expand(self, ranges: Any) -> Any:
        return ranges | beam.FlatMap(_land_range, self._job).with_outputs(BAD_RECORDS, main="parts")


class CountBadRecords(beam.PTransform):  # type: ignore[misc]
    """Count bad records by the field at fault. Their bytes are kept in the snapshot."""

    def expand(self, bad_records: Any) -> Any:
        return bad_records | beam.Map(
            lambda reject: Metrics.counter(METRICS, f"bad_{reject.column or 'record'}").inc()
        )


class EncodeRows(beam.PTransform):  # type: ignore[misc]
    """Write each shard's rows in the export's format."""

    def __init__(self, encoder: BatchEncoder) -> None:
        super().__init__()
        self._encoder = encoder

    def expand(self, shards: Any) -> Any:
        return shards | beam.Map(_encode_shard, self._encoder)


def _land_range(file_range: FileRange, job: PartJob) -> Iterator[object]:
    part = write_part(job, file_range)
    Metrics.counter(METRICS, "ranges").inc()
    Metrics.counter(METRICS, "landed").inc(part.rows)
    Metrics.counter(METRICS, "rejected").inc(part.rejected)
    yield part
    for reject in read_rejects(job.destination.store, [part.rejects] if part.rejects else []):
        yield beam.pvalue.TaggedOutput(BAD_RECORDS, reject)


def _encode_shard(shard: Shard, encoder: BatchEncoder) -> Shard:
    with (
        suppress(ObjectExistsError),  # an earlier try of this bundle wrote the same bytes
        shard.store.open(shard.rows) as rows,
        shard.store.create(shard.encoded) as output,
    ):
        for batch in pa.ipc.open_stream(rows):
            output.write(encoder.encode(batch))
            Metrics.counter(METRICS, "exported").inc(batch.num_rows)
    return shard
