"""Dataflow's API: find a job by its name, launch a template, and read a job's state."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import requests
from google.api_core import exceptions
from google.api_core.retry import Retry, if_exception_type
from google.auth.exceptions import TransportError
from google.cloud import dataflow_v1beta3 as api

from lz_core.google_access import credentials, emulator, reaching

EMULATOR = "DATAFLOW_EMULATOR_HOST"
# After one of these, nobody knows whether the request took effect.
PASSING_FAILURES = (
    exceptions.TooManyRequests,
    exceptions.ServerError,
    requests.ConnectionError,
    requests.Timeout,
    requests.exceptions.ChunkedEncodingError,
    TransportError,
)
RETRY = Retry(if_exception_type(*PASSING_FAILURES), initial=1, maximum=60, timeout=900)
# In any other state a job may still finish: so also in one that Google adds later.
_ENDS = ("DONE", "FAILED", "CANCELLED", "UPDATED", "DRAINED")
_SECONDS = 120


@dataclass(frozen=True, slots=True)
class DataflowJob:
    id: str
    state: str  # without JOB_STATE_
    replaced_by: str = ""

    @classmethod
    def of(cls, reply: Any) -> DataflowJob:
        with warnings.catch_warnings(action="ignore"):  # of a state that the library lacks
            state = getattr(reply.current_state, "name", "UNKNOWN")
        return cls(reply.id, state.removeprefix("JOB_STATE_"), reply.replaced_by_job_id)

    @property
    def has_ended(self) -> bool:
        return self.state in _ENDS


class DataflowService:
    def __init__(self, project: str, region: str, retry: Retry = RETRY) -> None:
        self._where = {"project_id": project, "location": region}
        self._retry = retry
        self._call = {"retry": retry, "timeout": _SECONDS}
        endpoint = emulator(EMULATOR)
        self._connection = {
            "credentials": credentials(EMULATOR),
            "transport": "rest",
            "client_options": {"api_endpoint": endpoint} if endpoint else None,
        }
        self._jobs = api.JobsV1Beta3Client(**self._connection)

    @property
    def beam_options(self) -> Mapping[str, object]:
        """Beam speaks plain REST only to an address that has the word localhost."""
        endpoint = emulator(EMULATOR)
        if endpoint is None:
            return {}
        return {"no_auth": True, "dataflow_endpoint": endpoint.replace("127.0.0.1", "localhost")}

    def check(self) -> None:
        with reaching("Dataflow"):
            self._jobs.list_jobs({**self._where, "page_size": 1}, **self._call)

    def named(self, name: str) -> list[DataflowJob]:
        request = {**self._where, "name": name, "filter": "ALL"}
        with reaching("Dataflow"):
            # A page after the first is asked for while the list is read.
            found = self._retry(self._every_job)(request)
        return [DataflowJob.of(each) for each in found if each.name == name]

    def job(self, job_id: str) -> DataflowJob:
        request = {**self._where, "job_id": job_id, "view": "JOB_VIEW_SUMMARY"}
        # A job that was just created can be unknown for a moment.
        until_found = Retry(if_exception_type(exceptions.NotFound), timeout=60)
        with reaching("Dataflow"):
            return DataflowJob.of(until_found(self._jobs.get_job)(request, **self._call))

    def launch(self, request: Any) -> DataflowJob:
        """Sent once: the request has no id by which Dataflow could tell a repeat."""
        client = api.FlexTemplatesServiceClient(**self._connection)
        return DataflowJob.of(
            client.launch_flex_template(request, retry=None, timeout=_SECONDS).job
        )

    def errors(self, job_id: str) -> list[str]:
        """The last line of each error, which in a traceback names the cause."""
        client = api.MessagesV1Beta3Client(**self._connection)
        request = {**self._where, "job_id": job_id, "minimum_importance": "JOB_MESSAGE_ERROR"}
        with reaching("Dataflow"):
            page = client.list_job_messages(request, **self._call).job_messages
        texts = (each.message_text.strip() for each in page)
        return list(dict.fromkeys(text.splitlines()[-1] for text in texts if text))

    def counters(self, job_id: str, namespace: str) -> list[tuple[str, int]]:
        """The committed values, which leave out bundles that failed."""
        client = api.MetricsV1Beta3Client(**self._connection)
        with reaching("Dataflow"):
            reply = client.get_job_metrics({**self._where, "job_id": job_id}, **self._call)
        return [
            (each.name.name, int(each.scalar))
            for each in reply.metrics
            if each.name.context.get("namespace") == namespace
            and each.name.context.get("tentative") != "true"
            and each.scalar is not None
        ]

    def _every_job(self, request: Mapping[str, str]) -> list[Any]:
        return list(self._jobs.list_jobs(request, retry=None, timeout=_SECONDS))
