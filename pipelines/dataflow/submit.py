"""Submit a feed's landing or a converted job. Doing so twice loads once."""

from __future__ import annotations

import datetime as dt
import itertools
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from balance_control.events import ProcessKind, Run, Status
from converters.loads.beam_pipeline import landing_pipeline_text
from converters.loads.specs import LoadSpec, Spec
from converters.transfer_steps import FileSource
from landing_zone.attempt import identity_of
from landing_zone.file_delivery import digest_of
from landing_zone.history import find_snapshot
from landing_zone.request import feed_name
from lz_core.errors import LzError
from pipelines.beam.launch import GeneratedPipeline
from pipelines.capture.due_feeds import Capture, Captured, CaptureOptions
from pipelines.dataflow.plan import require_dataflow
from pipelines.dataflow.runner import DataflowRunner, FollowedJob
from pipelines.feeds.feed_list import list_feeds
from pipelines.jobs.execute import Show, run_jobs
from pipelines.jobs.outputs import read_output
from pipelines.jobs.values import RunnableJob, RunOptions, RunResult, transfers
from pipelines.landing.store import snapshot_store
from pipelines.locks import lock
from pipelines.project.feeds import Feed
from pipelines.project.file import Project
from pipelines.project.targets import GcpTarget
from pipelines.transfers.context import TransferFailedError
from pipelines.transfers.files import input_files
from pipelines.transfers.inputs import input_feed
from pipelines.workspace import Workspace


@dataclass(frozen=True, slots=True)
class Submitted:
    jobs: tuple[FollowedJob, ...]  # none, if the work had been done before
    result: Captured | RunResult


@dataclass(frozen=True, slots=True)
class Submission:
    workspace: Workspace
    project: Project
    target: GcpTarget
    business_date: dt.date
    flex: bool = False
    again: bool = False  # supersede the feed's snapshots, or start a new run of the job

    def __post_init__(self) -> None:
        require_dataflow(self.target, self.flex)

    def feed(self, name: str) -> Feed:
        listed = list_feeds(self.workspace, self.project)
        feed = listed.find(name)
        if feed is None:
            known = ", ".join(listed.feeds) or "none"
            raise LzError(f"the project has no feed {name}; it has {known}")
        if feed.file is None:
            raise LzError(f"Dataflow lands files, and {name} has none: use `lz capture`")
        if feed.policy.protects:
            raise LzError(
                f"{name} has sensitive columns, whose clear values and key stay on this machine: "
                "use `lz capture --target gcp`"
            )
        if not feed.enabled:
            raise LzError(f"the feed {name} is not enabled")
        return feed

    def job(self, path: Path, options: RunOptions) -> RunnableJob:
        """Named from the project's folder, so that it is one job however its path is typed."""
        job = read_output(path, options)
        pipelines = [spec.pipeline_file for spec in transfers(job, options) if spec.pipeline_file]
        if not pipelines:
            raise LzError(f"{path} has no Beam pipeline: run it with `lz exec --target gcp`")
        if missing := set(pipelines) - job.files.keys():
            raise LzError(f"{Path(job.name).with_name(min(missing))} is not there: convert again")
        name = os.path.relpath(Path(job.name).resolve(), self.project.folder.resolve())
        return replace(job, name=Path(name).as_posix())

    def land(self, name: str) -> Submitted:
        self.feed(name)
        name, run = name.lower(), Run("submit", self.business_date)
        runner = DataflowRunner(self.workspace, self.target, run, self.flex)
        pipeline = GeneratedPipeline(f"{name}.py", landing_pipeline_text(name), runner)
        options = CaptureOptions([name], True, self.again, pipeline.write_parts)
        capture = Capture(self.workspace, self.project, options)
        captured = capture.of_feed(name, self.business_date, run)
        return Submitted(tuple(runner.jobs), captured)

    def execute(self, path: Path, options: RunOptions, show: Show) -> Submitted:
        job, day = self.job(path, options), self.business_date
        identity = identity_of(job.name, str(day), json.dumps(sorted(options.variables.items())))
        waiting = "Waiting for another lz submit of this job to end"
        with lock(self.workspace, f"submit-{identity[:32]}", waiting) as check_lock:
            run = Run("submit", day, self._run_id(identity))
            self._refuse_new_input(job, options, run)
            runner = DataflowRunner(self.workspace, self.target, run, self.flex, check_lock)
            resuming = replace(options, runner=runner, resume=True, business_date=day)
            result = run_jobs(self.workspace, [job], resuming, run, show)
        return Submitted(tuple(runner.jobs), result)

    def _run_id(self, identity: str) -> str:
        """A job, date and variables have one run, and one more for each `again`."""
        ids = (identity_of(identity, str(number))[:32] for number in itertools.count())
        latest = next(ids)
        if not self.workspace.ledger.has_run(latest):
            return latest
        while self.workspace.ledger.has_run(following := next(ids)):
            latest = following
        return following if self.again else latest

    def _refuse_new_input(self, job: RunnableJob, options: RunOptions, run: Run) -> None:
        """A load that is done is passed over, which must not hide that its file is another now."""
        store, loaded = snapshot_store(self.workspace), dict[str, set[str | None]]()
        for load in self.workspace.ledger.processes(ProcessKind.LOAD, run_id=run.run_id):
            for snapshot in (load.snapshot or "").split(","):
                if snapshot and load.status is Status.BALANCED:
                    manifest = find_snapshot(store, snapshot)
                    digests = loaded.setdefault(manifest.feed, set())
                    digests.update(source.digest for source in manifest.data_files)
        for spec in transfers(job, options):
            for feed, source in file_sources(spec):
                with suppress(TransferFailedError):  # a file that has been cleared away
                    for path in input_files(source, options.data_dir, options.script_paths):
                        if feed in loaded and digest_of(path) not in loaded[feed]:
                            raise LzError(
                                f"{job.name} has loaded other bytes than {path} for "
                                f"{run.business_date}: give --again to run it anew"
                            )


def file_sources(spec: Spec) -> Iterator[tuple[str, FileSource]]:
    """Each with the feed in which it lands."""
    for number, source in enumerate(spec.sources if isinstance(spec, LoadSpec) else (), start=1):
        if isinstance(source, FileSource):
            yield feed_name(input_feed(spec.name, number)), source
