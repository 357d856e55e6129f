"""A project: what its lz.yaml says."""

from __future__ import annotations

from collections import Counter
from pathlib import Path

from pydantic import Field, PrivateAttr, ValidationInfo, field_validator, model_validator

from converters.name_mapping import NameMapping
from converters.settings import SiteSettings
from pipelines.project.comparisons import TableComparison
from pipelines.project.connections import Connection
from pipelines.project.cutover import Cutover
from pipelines.project.document import read_document
from pipelines.project.feed_tables import FeedTable
from pipelines.project.feeds import Feed
from pipelines.project.jobs import ProjectJob
from pipelines.project.models import Model, Table
from pipelines.project.runbooks import Runbooks
from pipelines.project.section import Section
from pipelines.project.site import DatabaseNames, Site
from pipelines.project.stores import OtherStore
from pipelines.project.targets import Targets
from pipelines.project_folder import workspace_folder

FORMAT_VERSION = 1


class Project(Section):
    format: int = FORMAT_VERSION
    name: str = "migration"
    site_section: Site = Field(Site(), alias="site")
    names_section: DatabaseNames = Field(DatabaseNames(), alias="names")
    variables: dict[str, str] = {}  # for every job; values may hold {date}
    connections: dict[str, Connection] = {}
    stores: dict[str, OtherStore] = {}
    feeds: dict[str, Feed] = {}  # `list_feeds` adds those of the control tables
    feed_tables: tuple[FeedTable, ...] = ()
    models: dict[Table, Model] = {}  # `list_models` adds those that feeds ask for
    jobs: tuple[ProjectJob, ...] = ()
    compare: dict[str, TableComparison] = {}
    cutover: Cutover = Cutover()
    runbooks: Runbooks = {}
    targets: Targets = Targets()
    _folder: Path = PrivateAttr(Path())
    _file: Path | None = PrivateAttr(None)

    @field_validator("format")
    @classmethod
    def _is_known(cls, version: int) -> int:
        if version != FORMAT_VERSION:
            raise ValueError(f"this lz reads format {FORMAT_VERSION}: upgrade lz")
        return version

    @field_validator("feeds")
    @classmethod
    def _name_known_stores(cls, feeds: dict[str, Feed], info: ValidationInfo) -> dict[str, Feed]:
        for name, feed in feeds.items() if "stores" in info.data else ():
            if feed.store and feed.store not in info.data["stores"]:
                raise ValueError(
                    f"{name} names the store {feed.store}, which is not under `stores`"
                )
        return feeds

    @field_validator("jobs")
    @classmethod
    def _are_distinct(cls, jobs: tuple[ProjectJob, ...]) -> tuple[ProjectJob, ...]:
        for name, count in Counter(job.name or job.script for job in jobs).items():
            if count > 1:
                raise ValueError(f"{name} is listed {count} times: give each its own `name`")
        return jobs

    @field_validator("cutover")
    @classmethod
    def _waives_known_tables(cls, cutover: Cutover, info: ValidationInfo) -> Cutover:
        known = {name.lower() for name in info.data.get("compare", ())}
        for waiver in cutover.waivers if "compare" in info.data else ():
            if waiver.table.lower() not in known:
                raise ValueError(f"a waiver names {waiver.table}, which is not under `compare`")
        return cutover

    @model_validator(mode="after")
    def _keep_folder(self, info: ValidationInfo) -> Project:
        self._folder = info.context or Path()
        return self

    @property
    def folder(self) -> Path:
        return self._folder

    @property
    def file(self) -> Path | None:
        return self._file

    @property
    def site(self) -> SiteSettings:
        return self.site_section.settings

    @property
    def names(self) -> NameMapping:
        return self.names_section.mapping

    @property
    def workspace_folder(self) -> Path:
        return self.targets.local.workspace or workspace_folder(self.folder)


def read_project(path: Path) -> Project:
    project = read_document(path, Project)
    project._file = path
    return project
