"""The target's buckets: that they are there, what may be done in them, and their settings."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from google.api_core import exceptions

from landing_zone.gcs_store import storage_client
from lz_core.google_access import reaching
from pipelines.doctor.access import BRIEFLY
from pipelines.doctor.checks import Check, CheckState
from pipelines.project.targets import GcpTarget

_DELETE, _SETTINGS = "storage.objects.delete", "storage.buckets.get"
_LANDING_ROLES = {
    "storage.objects.create": "roles/storage.objectCreator",
    "storage.objects.get": "roles/storage.objectViewer",
    "storage.objects.list": "roles/storage.objectViewer",
}
# Beam reads the bucket's own resource before it stages a file.
_STAGING_ROLES = {
    **dict.fromkeys((*_LANDING_ROLES, _DELETE), "roles/storage.objectUser"),
    _SETTINGS: "roles/storage.legacyBucketReader",
}
# How the names of the places within a multi-region start.
_MULTI_REGIONS = {"eu": ("eur",), "us": ("us-", "nam")}


def check_bucket(target: GcpTarget, name: str, member: str) -> Iterator[Check]:
    subject, is_staging = f"bucket {name}", name == target.staging_bucket
    roles = _STAGING_ROLES if is_staging else _LANDING_ROLES
    bucket = storage_client(target.project).bucket(name)
    with reaching(f"gs://{name}"):
        try:
            held = set(bucket.test_iam_permissions(list(_STAGING_ROLES), **BRIEFLY))
        except exceptions.NotFound:
            fix = (
                f"gcloud storage buckets create gs://{name} --project={target.project} "
                f"--location={target.location} --uniform-bucket-level-access "
                "--public-access-prevention"
            )
            yield Check(subject, CheckState.FAILED, "does not exist", fix)
            return
        if _SETTINGS in held:
            bucket.reload(**BRIEFLY)
    lacking = [permission for permission in roles if permission not in held]
    for role in dict.fromkeys(roles[permission] for permission in lacking):
        fix = f"gcloud storage buckets add-iam-policy-binding gs://{name} --member={member}"
        detail = f"the account lacks {', '.join(p for p in lacking if roles[p] == role)}"
        state = CheckState.FAILED if name == target.bucket else CheckState.WARNING
        yield Check(subject, state, detail, f"{fix} --role={role}")
    if not lacking:
        deleting = "and deleted" if _DELETE in held else "but not purged"
        yield Check(subject, CheckState.OK, f"objects can be created, read, {deleting}")
    if _SETTINGS not in held:
        yield Check(subject, CheckState.SKIPPED, f"its settings are hidden without {_SETTINGS}")
        return
    for state, detail, fix in _settings(bucket, target, is_staging):
        yield Check(subject, state, detail, fix)


def _settings(
    bucket: Any, target: GcpTarget, is_staging: bool
) -> Iterator[tuple[CheckState, str, str]]:
    update = f"gcloud storage buckets update gs://{bucket.name}"
    deletes = any(rule["action"]["type"] == "Delete" for rule in bucket.lifecycle_rules)
    if deletes and not is_staging:
        detail = "a lifecycle rule deletes objects, so a snapshot can lose its files unrecorded"
        yield (
            CheckState.FAILED,
            detail,
            f"remove that rule ({update} --lifecycle-file), and use lz retain",
        )
    if is_staging and not deletes:
        fix = f"add a rule that deletes after 14 days ({update} --lifecycle-file)"
        yield CheckState.WARNING, "nothing clears what Dataflow leaves in it", fix
    if is_staging and bucket.retention_period:
        detail = "its retention policy keeps Dataflow from deleting temporary files"
        yield CheckState.WARNING, detail, f"{update} --clear-retention-period"
    if bucket.iam_configuration.public_access_prevention != "enforced":
        detail = "it does not itself prevent public access"
        yield CheckState.WARNING, detail, f"{update} --public-access-prevention"
    if bucket.name == target.bucket and not _is_near(bucket.location, target.location):
        detail = f"it is in {bucket.location}, and the datasets are in {target.location}"
        yield CheckState.WARNING, detail, f"use a bucket in {target.location}: transfers are billed"


def _is_near(bucket: str, datasets: str) -> bool:
    bucket, datasets = bucket.lower(), datasets.lower()
    return bucket == datasets or bucket.startswith(_MULTI_REGIONS.get(datasets, datasets))
