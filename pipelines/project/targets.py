"""The sections `targets` and `stores`: where a project runs, and where it publishes feeds."""

from __future__ import annotations

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ByteSize, Field, model_validator

from pipelines.project.section import ProjectPath, Section, like

_ID = r"[a-z][a-z0-9_-]*"
ProjectId = Annotated[str, like(r"[a-z][a-z0-9-]{4,28}[a-z0-9]", "a project id, as in my-project")]
Place = Annotated[str, like(r"[A-Za-z][A-Za-z0-9-]+", "a location, as in EU or europe-west2")]
Bucket = Annotated[
    str,
    BeforeValidator(lambda name: str(name).removeprefix("gs://").removesuffix("/")),
    like(r"[a-z0-9][a-z0-9._-]{1,220}[a-z0-9]", "a bucket's name, without a folder"),
]
Account = Annotated[str, like(r"[\w.-]+@[\w.-]+", "a service account's email address")]
Image = Annotated[str, like(r"[\w.:-]+/[\w./:@-]+", "an image, as in HOST/PROJECT/REPO/lz:TAG")]
LabelKey = Annotated[str, like(r"[a-z][a-z0-9_-]{0,62}", "a label's key, as in cost_centre")]
LabelValue = Annotated[str, like(r"[a-z0-9_-]{0,63}", "small letters, digits, _ and -")]


class LocalTarget(Section):
    """The settings of the local target."""

    workspace: ProjectPath | None = None
    """The folder for snapshots, warehouse, ledger and reports, by default `.lz` beside this file.
    `--workspace` and `LZ_WORKSPACE` come first."""


class DataflowSettings(Section):
    """The settings of the Dataflow jobs that `lz submit` starts."""

    service_account: Account | None = None
    """The workers' account, by default Compute Engine's."""
    image: Image | None = None
    """The container of the workers and the Flex Template, built from what `lz template` writes."""
    subnetwork: str | None = None
    """The subnetwork in which the workers run."""
    private_ips: bool = False
    """Whether workers go without public addresses. They then cannot install packages, and need
    `image`."""
    machine_type: str | None = None
    """The workers' machine type, by default Dataflow's choice."""
    max_workers: int = Field(default=20, ge=1, le=1000)
    """The most workers that a job may have."""
    kms_key: str | None = None
    """A customer-managed key for the job's disks and state."""

    @model_validator(mode="after")
    def _can_install(self) -> DataflowSettings:
        if self.private_ips and not self.image:
            raise ValueError("workers with private_ips cannot install packages: give an `image`")
        return self


class GcpTarget(Section):
    """The project and buckets on Google Cloud."""

    project: ProjectId
    """The project that holds the datasets and pays for the jobs."""
    location: Place
    """The location of the jobs and of every dataset. BigQuery must be able to load from `bucket`
    there."""
    bucket: Bucket
    """The bucket for snapshots (`snapshots/`), the ledger's receipts (`receipts/`) and leases
    (`locks/`). No lifecycle rule may delete the first two."""
    archive_bucket: Bucket | None = None
    """The bucket to which `lz retain` archives, under `archive/`. By default it is `bucket`."""
    staging_bucket: Bucket | None = None
    """The bucket for Dataflow's temporary files. It must be a bucket of its own."""
    region: Place | None = None
    """The region in which Dataflow runs."""
    dataflow: DataflowSettings = DataflowSettings()
    """The settings of Dataflow's workers."""
    landing_tables: Literal["loaded", "external"] = "loaded"
    """Whether snapshots are loaded into BigQuery, or read from the bucket as external tables.
    Choose before the first landing."""
    maximum_bytes_billed: ByteSize = Field(ByteSize(1 << 40), gt=0)
    """The cap on each query or script. BigQuery fails a job that would pass it."""
    labels: dict[LabelKey, LabelValue] = {}
    """The labels that are put on every BigQuery job, beside `tool: lz`."""

    @model_validator(mode="after")
    def _stages_elsewhere(self) -> GcpTarget:
        if self.staging_bucket and self.staging_bucket in (self.bucket, self.archive_bucket):
            raise ValueError("staging_bucket must be a bucket of its own: its files are deleted")
        return self


class Targets(Section):
    """The places where a project runs. `--target` chooses one."""

    local: LocalTarget = LocalTarget()
    """This machine, with the embedded warehouse."""
    gcp: GcpTarget | None = None
    """Google Cloud, for `--target gcp`."""


class OtherStore(Section):
    """A place for copies of feeds. Give one of the first four keys."""

    bigtable: Annotated[str, like(_ID, "an instance's id")] | None = None
    """The id of a Bigtable instance."""
    cloud_sql: str | None = None
    """The entry of `connections` that reaches a Cloud SQL for PostgreSQL database."""
    spanner: Annotated[str, like(f"{_ID}/{_ID}", "INSTANCE/DATABASE")] | None = None
    """A Spanner database of the GoogleSQL dialect, as `INSTANCE/DATABASE`."""
    datastore: Annotated[str, like(rf"{_ID}|\(default\)", "a database or (default)")] | None = None
    """A Datastore database, or `(default)`."""
    project: ProjectId | None = None
    """The store's Google Cloud project, by default that of `targets.gcp`."""
    namespace: str | None = None
    """The Datastore namespace, or an existing PostgreSQL schema."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(map(bool, (self.bigtable, self.cloud_sql, self.spanner, self.datastore))) != 1:
            raise ValueError("give one of bigtable, cloud_sql, spanner and datastore")
        if self.namespace and not (self.cloud_sql or self.datastore):
            raise ValueError("namespace is for cloud_sql and datastore")
        return self
