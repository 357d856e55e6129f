"""Who lz is to Google Cloud, and what that account may do in the project."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import requests
from google.api_core import exceptions
from google.api_core.retry import Retry, if_transient_error
from google.auth.transport.requests import AuthorizedSession, Request

from lz_core.errors import LzError
from lz_core.google_access import credentials, emulator, reaching
from pipelines.doctor.checks import Check, CheckState
from pipelines.project.targets import GcpTarget

IAM_EMULATOR = "IAM_EMULATOR_HOST"
STORE_EMULATORS = ("STORAGE_EMULATOR_HOST", "BIGQUERY_EMULATOR_HOST")
# Someone is waiting for the answer, so a service gets seconds where real work gives it minutes.
BRIEFLY: Mapping[str, Any] = {"retry": Retry(if_transient_error, timeout=15), "timeout": 15}
ANY_MEMBER = "user:YOU"  # a person's credentials do not say whose they are


@dataclass(frozen=True, slots=True)
class _Need:
    purpose: str
    role: str
    permissions: tuple[str, ...]
    without: CheckState = CheckState.FAILED


_BIGQUERY = (
    _Need("run queries and loads", "roles/bigquery.jobUser", ("bigquery.jobs.create",)),
    _Need(
        "read large results",
        "roles/bigquery.readSessionUser",
        ("bigquery.readsessions.create", "bigquery.readsessions.getData"),
    ),
)
_DATAFLOW = _Need(
    "submit to Dataflow",
    "roles/dataflow.developer",
    ("dataflow.jobs.create", "dataflow.jobs.get", "dataflow.jobs.list", "dataflow.messages.list"),
    CheckState.WARNING,
)


def is_emulated() -> bool:
    return all(map(emulator, STORE_EMULATORS))


def signed_in_member() -> str:
    """Fetches a token, as only that shows that the credentials still work."""
    if is_emulated():
        return ANY_MEMBER
    found = credentials(next(name for name in STORE_EMULATORS if not emulator(name)))
    with reaching("the credentials gave no token"):
        found.refresh(Request())
    account = getattr(found, "service_account_email", None)
    return f"serviceAccount:{account}" if account else ANY_MEMBER


def check_permissions(target: GcpTarget, member: str) -> Iterator[Check]:
    subject = f"project {target.project}"
    needs = (*_BIGQUERY, _DATAFLOW) if target.region else _BIGQUERY
    asked = [permission for need in needs for permission in need.permissions]
    try:
        held = _held("cloudresourcemanager", f"v3/projects/{target.project}", asked)
    except LzError as error:
        yield _unasked(subject, error, "cloudresourcemanager", target)
        return
    for need in needs:
        if lacking := [each for each in need.permissions if each not in held]:
            fix = (
                f"gcloud projects add-iam-policy-binding {target.project} "
                f"--member={member} --role={need.role}"
            )
            detail = f"may not {need.purpose}: it lacks {', '.join(lacking)}"
            yield Check(subject, need.without, detail, fix)
        else:
            yield Check(subject, CheckState.OK, f"may {need.purpose}")


def check_worker_account(target: GcpTarget, member: str) -> Check:
    subject, account = "Dataflow's workers", target.dataflow.service_account
    if account is None:
        fix = "name a narrower one in targets.gcp.dataflow.service_account"
        return Check(subject, CheckState.WARNING, "run as Compute Engine's default account", fix)
    try:
        held = _held(
            "iam", f"v1/projects/-/serviceAccounts/{account}", ["iam.serviceAccounts.actAs"]
        )
    except LzError as error:
        return _unasked(subject, error, "iam", target)
    if held:
        return Check(subject, CheckState.OK, f"may be started as {account}")
    fix = (
        f"gcloud iam service-accounts add-iam-policy-binding {account} "
        f"--member={member} --role=roles/iam.serviceAccountUser"
    )
    return Check(subject, CheckState.WARNING, f"may not be started as {account}", fix)


def _held(service: str, resource: str, permissions: Sequence[str]) -> set[str]:
    if is_emulated() and not emulator(IAM_EMULATOR):
        raise LzError(f"the stores are emulators, and {IAM_EMULATOR} is not set")
    host = emulator(IAM_EMULATOR) or f"https://{service}.googleapis.com"

    def ask(session: requests.Session) -> set[str]:
        url, body = f"{host}/{resource}:testIamPermissions", {"permissions": permissions}
        reply = session.post(url, json=body, timeout=BRIEFLY["timeout"])
        if not reply.ok:
            raise exceptions.from_http_response(reply)
        return set(reply.json().get("permissions", ())) & set(permissions)

    with reaching("IAM"), AuthorizedSession(credentials(IAM_EMULATOR)) as session:
        held: set[str] = BRIEFLY["retry"](ask)(session)
    return held


def _unasked(subject: str, error: LzError, service: str, target: GcpTarget) -> Check:
    fix = f"gcloud services enable {service}.googleapis.com --project={target.project}"
    detail = f"its permissions are unknown: {error}"
    return Check(subject, CheckState.SKIPPED, detail, None if is_emulated() else fix)
