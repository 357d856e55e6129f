"""Build and validate the jobs that a submission would start, without asking Google anything."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from balance_control.events import Run
from converters.loads.beam_pipeline import landing_pipeline_text
from converters.loads.specs import ExportSpec
from converters.transfer_steps import FileSource
from landing_zone.file_delivery import FileDelivery, SourceFile
from landing_zone.manifest import partition
from landing_zone.parts import Destination
from landing_zone.request import LandingRequest
from lz_core.layouts import Delimited, RecordLayout
from lz_core.schema import Column, Schema
from lz_core.types import TEXT
from pipelines.beam.launch import landing_tasks
from pipelines.beam.tasks import Shard, Task
from pipelines.capture.push import DropLanding
from pipelines.dataflow.plan import JobPlan, staging_store
from pipelines.dataflow.submit import Submission, file_sources
from pipelines.jobs.values import RunOptions, transfers
from pipelines.landing.land import as_requested
from pipelines.landing.schema_file import read_schema
from pipelines.landing.store import snapshot_store
from pipelines.transfers.encoding import RecordEncoder
from pipelines.transfers.files import input_files

_STAND_IN = "dry-run"  # for names that depend on what the bucket holds
_DRY_RUN_OPTIONS = ("dry_run", "no_auth")


@dataclass(frozen=True, slots=True)
class PlannedJob:
    name: str
    pipeline: str
    files: tuple[str, ...]
    ranges: int
    records: int
    transforms: int
    request: dict[str, Any]  # the Flex Template's launch, or else Beam's options


def plan_landing(submission: Submission, name: str) -> list[PlannedJob]:
    feed, site, day = submission.feed(name), submission.project.site, submission.business_date
    name = name.lower()
    schema = read_schema(feed.schema_file, site) if feed.schema_file else None
    request = LandingRequest(name, day, feed.kind, supersede=submission.again, policy=feed.policy)
    run = Run("submit", day)
    drop = DropLanding(submission.workspace, request, feed, schema, site, run)
    pipeline = Task(f"{name}.py", landing_pipeline_text(name))
    return [
        job
        for files in drop.deliveries()
        for job in _landings(submission, pipeline, name, as_requested(files, request))
    ]


def plan_job(submission: Submission, path: Path, options: RunOptions) -> list[PlannedJob]:
    job, planned = submission.job(path, options), list[PlannedJob]()
    for spec in transfers(job, options):
        if spec.pipeline_file is None:
            continue
        pipeline = Task(spec.pipeline_file, job.files[spec.pipeline_file])
        if isinstance(spec, ExportSpec):
            planned.append(_export(submission, pipeline))
        for feed, source in file_sources(spec):
            for file in _source_files(source, options, submission):
                planned += _landings(submission, pipeline, feed, [file])
    return planned


def _source_files(
    source: FileSource, options: RunOptions, submission: Submission
) -> Iterator[SourceFile]:
    layout = source.layout
    if layout.schema is None and source.fields_of:
        submission.workspace.progress(
            f"{source.path} has the fields of {source.fields_of}, which only BigQuery knows: "
            "its lines stand in for its records."
        )
        layout = RecordLayout(Schema((Column("line", TEXT),)), Delimited(ignore_extra_fields=True))
    for path in input_files(source, options.data_dir, options.script_paths):
        yield SourceFile(path, layout)
        if not source.skip_in_every_file:
            layout = replace(layout, first_record=1)


def _landings(
    submission: Submission, pipeline: Task, feed: str, files: Sequence[SourceFile]
) -> Iterator[PlannedJob]:
    delivery, day = FileDelivery(files), submission.business_date
    folder, store = f"{partition(feed, day)}{_STAND_IN}/", snapshot_store(submission.workspace)
    to = Destination(store, folder, f"{feed}/{day}/{_STAND_IN}", day, delivery.schema, None)
    work = delivery.work(to, [f"{folder}raw-{number}" for number in range(len(files))])
    return (_validated(submission, task) for task in landing_tasks(pipeline, work))


def _export(submission: Submission, pipeline: Task) -> PlannedJob:
    """Its rows and their types come from BigQuery, so one empty shard stands in for them."""
    shard = Shard(staging_store(submission.target, _STAND_IN), "0.arrows", "0.bytes")
    encoder = RecordEncoder(RecordLayout(None, Delimited()))
    return _validated(submission, replace(pipeline, encoder=encoder, shards=(shard,)))


def _validated(submission: Submission, task: Task) -> PlannedJob:
    plan = JobPlan(submission.target, task, _STAND_IN)
    job = plan.validated()
    if submission.flex:
        launch = plan.flex_request()
        request = json.loads(type(launch).to_json(launch, use_integers_for_enums=False))
    else:
        request = job.options.get_all_options(drop_default=True)
        request = {key: value for key, value in request.items() if key not in _DRY_RUN_OPTIONS}
        request["extra_packages"] = [Path(each).name for each in request["extra_packages"]]
    ranges = [each for file in task.files for each in file.ranges]
    return PlannedJob(
        plan.name,
        task.file_name,
        tuple(file.job.name for file in task.files),
        len(ranges),
        sum(each.records for each in ranges),
        len(job.proto_pipeline.components.transforms),
        request,
    )
