"""Inside the Flex Template: build a staged task's graph, hand it to Dataflow, and exit."""

from __future__ import annotations

import argparse
import pickle
from collections.abc import Sequence

import apache_beam as beam
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions

from landing_zone.gcs_store import GcsStore
from lz_core.errors import LzError
from pipelines.beam.launch import add_task
from pipelines.dataflow.package import code_digest
from pipelines.dataflow.plan import OUTCOME, TASK, WORKER_CODE


def launch(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--lz_task", required=True)
    parser.add_argument("--lz_code", required=True)
    parser.add_argument("--runner", required=True)
    own, others = parser.parse_known_args(arguments)
    if own.lz_code != code_digest():  # which also stands for the version of the task's format
        raise LzError(
            f"the image holds lz {code_digest()}, and the task is from lz {own.lz_code}: "
            "build the image again from `lz template`"
        )
    options = PipelineOptions(others, runner=own.runner, **WORKER_CODE)
    bucket, _, folder = own.lz_task.removeprefix("gs://").partition("/")
    store = GcsStore(options.view_as(GoogleCloudOptions).project, bucket, folder)
    with store.open(TASK) as stream:
        task = pickle.load(stream)
    pipeline = beam.Pipeline(options=options)
    add_task(pipeline, task, store, OUTCOME)
    pipeline.run()  # a launcher that waited for the job would time out
