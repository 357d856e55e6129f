"""Open the stores that a project names, and publish its feeds to them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from balance_control.events import Run
from landing_zone.manifest import feed_dates
from landing_zone.request import KEYS_SUFFIX, checked_feed_name
from landing_zone.sinks.interface import Sink
from lz_core.errors import LzError, require_extra
from lz_core.google_access import require_client
from pipelines.feeds.feed_list import list_feeds
from pipelines.landing.store import snapshot_store
from pipelines.project.feeds import PolicyKeys
from pipelines.project.file import Project
from pipelines.project.targets import OtherStore
from pipelines.stores.copying import Copied, CopyOptions, CopyOutcome, StoreCopy
from pipelines.workspace import Workspace

if TYPE_CHECKING:
    from landing_zone.sinks.bigtable import Instance


def publish_feeds(
    workspace: Workspace,
    project: Project,
    feeds: Sequence[str],
    to: str | None,
    options: CopyOptions,
) -> list[Copied]:
    """Without `feeds`, all that name a store, or that name `to`. A failing one stops no other."""
    listed, run = list_feeds(workspace, project), Run("publish", options.day)
    if to:
        _store(project, to)
    names = [checked_feed_name(name) for name in feeds]
    for name in names:
        if not feed_dates(snapshot_store(workspace), name):
            raise LzError(f"the feed {name} has no snapshots")
    copied = []
    if not names:
        if options.purge_before:
            raise LzError("--purge-before needs the feeds to purge: name them")
        names = [name for name, f in listed.feeds.items() if f.store and to in (None, f.store)]
        copied = [Copied(n, "", CopyOutcome.FAILED, why=why) for n, why in listed.errors.items()]
        if not (names or copied):
            raise LzError(f"no feed has `store: {to or 'NAME'}`: add that, or name a feed and --to")
    for name in dict.fromkeys(names):
        feed = listed.find(name) or listed.find(name.removesuffix(KEYS_SUFFIX))
        store = to or (feed.store if feed else None)
        if store is None:
            raise LzError(f"the feed {name} names no store: give it `store`, or use --to")
        try:
            with open_sink(project, store) as sink:
                days = (feed or PolicyKeys()).retention.days
                for each in StoreCopy(workspace, sink, store, name, days, run, options).update():
                    copied.append(each)
        except LzError as error:
            copied.append(Copied(name, store, CopyOutcome.FAILED, why=str(error)))
    return copied


def open_sink(project: Project, name: str) -> AbstractContextManager[Sink]:
    store = _store(project, name)
    if store.cloud_sql:
        require_extra("sqlalchemy", "cloud-sql")
        require_extra("psycopg", "cloud-sql")
        from landing_zone.sinks.cloud_sql import open_cloud_sql

        connection = project.connections.get(store.cloud_sql)
        if connection is None or connection.teradata:
            raise LzError(f"`connections` has no {store.cloud_sql} with a PostgreSQL URL")
        return open_cloud_sql(connection.sql_url(), store.namespace)
    if store.spanner:
        require_client("google.cloud.spanner")
        from landing_zone.sinks.spanner import open_spanner

        return open_spanner(_project_id(project, name), *store.spanner.split("/"))
    if store.datastore:
        require_client("google.cloud.datastore")
        from landing_zone.sinks.datastore import open_datastore

        return open_datastore(_project_id(project, name), store.datastore, store.namespace)
    return _bigtable_sink(project, name)


def open_bigtable(project: Project, name: str) -> AbstractContextManager[Instance]:
    instance = _store(project, name).bigtable
    if instance is None:
        raise LzError(f"the store {name} is not a Bigtable")
    require_client("google.cloud.bigtable")
    from landing_zone.sinks.bigtable import open_instance

    return open_instance(_project_id(project, name), instance)


@contextmanager
def _bigtable_sink(project: Project, name: str) -> Iterator[Sink]:
    with open_bigtable(project, name) as instance:
        from landing_zone.sinks.bigtable import Bigtable

        yield Bigtable(instance)


def _store(project: Project, name: str) -> OtherStore:
    if name not in project.stores:
        known = ", ".join(project.stores) or "none"
        raise LzError(f"there is no store {name} under `stores`, which has {known}")
    return project.stores[name]


def _project_id(project: Project, name: str) -> str:
    gcp = project.targets.gcp
    if found := project.stores[name].project or (gcp and gcp.project):
        return found
    raise LzError(f"the store {name} needs `project`, since there is no targets.gcp")
