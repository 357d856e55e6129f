"""BigQuery's datasets and ledger. Writing is tried by dry runs, which change and cost nothing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from google.api_core import exceptions
from google.cloud import bigquery

from balance_control import ledger_schema
from lz_core.google_access import reaching, service_message
from lz_core.names import TableName
from lz_warehouse.bigquery.jobs import bigquery_client
from pipelines.doctor.access import BRIEFLY
from pipelines.doctor.checks import Check, CheckState, guarded
from pipelines.landing import view as landing_view
from pipelines.models import journal
from pipelines.project.file import Project
from pipelines.project.targets import GcpTarget
from pipelines.transfers import receipts
from pipelines.workspace import Workspace


def check_datasets(
    workspace: Workspace, project: Project, target: GcpTarget, member: str
) -> Iterator[Check]:
    client = bigquery_client(target.project)
    if refusal := _refusal(client, target, "SELECT 1"):
        fix = (
            f"gcloud services enable bigquery.googleapis.com --project={target.project}, "
            "and grant roles/bigquery.jobUser there"
        )
        yield Check("BigQuery", CheckState.FAILED, refusal, fix)
        return
    for name in _needed(project):
        fix = "run `lz doctor` again when BigQuery answers"
        yield from guarded(f"dataset {name}", _dataset(client, target, name, member), fix)
    yield from guarded("ledger", _ledger(workspace), "see the dataset balance_control above")


def _needed(project: Project) -> list[str]:
    names = [landing_view.DATASET, landing_view.PARTS_DATASET, ledger_schema.DATASET]
    if project.jobs:
        names += [str(receipts.TABLE.dataset), project.names.dataset(None)]
        names += project.names.databases.values()
    if project.models:
        names += [journal.DATASET, *(table.rpartition(".")[0] for table in project.models)]
    return list(dict.fromkeys(names))


def _dataset(client: Any, target: GcpTarget, name: str, member: str) -> Iterator[Check]:
    subject, full = f"dataset {name}", name if "." in name else f"{target.project}.{name}"
    grant = f'GRANT `roles/bigquery.dataEditor` ON SCHEMA `{full}` TO "{member}"'
    with reaching("BigQuery"):
        try:
            location = client.get_dataset(full, **BRIEFLY).location
        except exceptions.NotFound:
            location = None
        except exceptions.Forbidden as error:
            yield Check(subject, CheckState.FAILED, service_message(error), f"in BigQuery: {grant}")
            return
    if location is None:
        if _refusal(client, target, f"CREATE SCHEMA IF NOT EXISTS `{name}`"):
            fix = f"bq mk --dataset --location={target.location} {full.replace('.', ':')}"
            yield Check(subject, CheckState.FAILED, "is missing, and lz may not create it", fix)
        else:
            yield Check(subject, CheckState.OK, "will be created on first use")
    elif location.lower() != target.location.lower():
        fix = "correct targets.gcp.location, or create the dataset anew there: none can be moved"
        yield Check(subject, CheckState.FAILED, f"is in {location}, not {target.location}", fix)
    elif refusal := _refusal(client, target, _trial_write(client, target, name)):
        yield Check(subject, CheckState.FAILED, refusal, f"in BigQuery: {grant}")
    else:
        yield Check(subject, CheckState.OK, f"is in {location}, and can be written")


def _trial_write(client: Any, target: GcpTarget, dataset: str) -> str:
    """Whoever writes to a ledger that is there need not be able to create tables."""
    history = ledger_schema.PROCESS_HISTORY.name
    if dataset == history.dataset:
        with reaching("BigQuery"), suppress(exceptions.NotFound):
            client.get_table(f"{target.project}.{history}", **BRIEFLY)
            return f"INSERT INTO {history.sql} SELECT * FROM {history.sql} WHERE FALSE"
    return f"CREATE TABLE IF NOT EXISTS {TableName(dataset, 'lz_doctor').sql} (trial INT64)"


def _refusal(client: Any, target: GcpTarget, sql: str) -> str | None:
    config = bigquery.QueryJobConfig(dry_run=True)
    with reaching("BigQuery"):
        try:
            client.query(sql, config, location=target.location, job_retry=None, **BRIEFLY)
        except (exceptions.Forbidden, exceptions.NotFound, exceptions.BadRequest) as error:
            return service_message(error)
    return None


def _ledger(workspace: Workspace) -> Iterator[Check]:
    latest = workspace.ledger.runs(1)
    detail = f"its last run began on {latest[0].started_at:%Y-%m-%d}" if latest else "is empty"
    yield Check("ledger", CheckState.OK, detail)
