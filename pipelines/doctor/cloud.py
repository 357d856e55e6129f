"""Every check of the target gcp, the credentials first: without them the rest cannot be made."""

from __future__ import annotations

from collections.abc import Iterator

from lz_core.errors import LzError, require_extra
from lz_core.google_access import SIGN_IN, SignInError, emulator
from pipelines.doctor import access
from pipelines.doctor.buckets import check_bucket
from pipelines.doctor.checks import Check, CheckState, guarded
from pipelines.doctor.datasets import check_datasets
from pipelines.project.file import Project
from pipelines.project.targets import GcpTarget
from pipelines.workspace import Workspace

_NETWORK = "see that this machine reaches googleapis.com, through HTTPS_PROXY if need be"


def check_cloud(workspace: Workspace, project: Project, target: GcpTarget) -> Iterator[Check]:
    try:
        member = access.signed_in_member()
    except LzError as error:
        cause, fix = (error.cause, SIGN_IN) if isinstance(error, SignInError) else (error, None)
        yield Check("credentials", CheckState.FAILED, str(cause), fix)
        yield Check("Google Cloud", CheckState.SKIPPED, "nothing can be asked without credentials")
        return
    who = "a person's" if member == access.ANY_MEMBER else member.partition(":")[2]
    yield Check(
        "credentials", CheckState.OK, "emulators need none" if access.is_emulated() else who
    )
    yield from guarded("permissions", access.check_permissions(target, member), _NETWORK)
    names = filter(None, (target.bucket, target.archive_bucket, target.staging_bucket))
    for name in dict.fromkeys(names):
        yield from guarded(f"bucket {name}", check_bucket(target, name, member), _NETWORK)
    yield from guarded("BigQuery", check_datasets(workspace, project, target, member), _NETWORK)
    yield from guarded("Dataflow", _dataflow(target, member), _NETWORK)


def _dataflow(target: GcpTarget, member: str) -> Iterator[Check]:
    """Only `lz submit` needs it, so what is missing is a warning."""
    if not (target.region and target.staging_bucket):
        fix = "for `lz submit`, give region and staging_bucket under targets.gcp"
        yield Check("Dataflow", CheckState.SKIPPED, "is not set up", fix)
        return
    try:
        require_extra("apache_beam", "beam")
    except LzError as error:
        yield Check("Dataflow", CheckState.WARNING, "Beam is not installed", str(error))
        return
    from pipelines.dataflow.service import EMULATOR, DataflowService

    if access.is_emulated() and not emulator(EMULATOR):
        yield Check(
            "Dataflow", CheckState.SKIPPED, f"the stores are emulators, and {EMULATOR} is not set"
        )
        return
    try:
        DataflowService(target.project, target.region, access.BRIEFLY["retry"]).check()
    except LzError as error:
        fix = (
            f"gcloud services enable dataflow.googleapis.com --project={target.project}, "
            "and see that targets.gcp.region is one of Dataflow's"
        )
        yield Check("Dataflow", CheckState.WARNING, str(error), fix)
    else:
        yield Check("Dataflow", CheckState.OK, f"answers in {target.region}")
    yield access.check_worker_account(target, member)
