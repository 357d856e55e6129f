"""The functions that choose one of Google Cloud's stores for a feed, and copy snapshots to it."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from lz.calls import Date, Json, Names, Result, as_date, as_names, exit_code_of, public
from lz.projects import opened, with_project_file
from pipelines.landing.store import snapshot_store
from pipelines.stores.advice import Choice, Need, observed_needs, rank_stores
from pipelines.stores.copying import Copied, CopyOptions
from pipelines.stores.publish import publish_feeds
from pipelines.workspace import Workspace


@dataclass(frozen=True)
class Advice(Result):
    """The stores, best first, and the evidence for each need that the feed's snapshots show."""

    feed: str | None
    stores: list[Choice]
    observed: dict[Need, str]

    def to_json(self) -> Json:
        stores = list(map(asdict, self.stores))
        return {"recommended": self.stores[0].store, "observed": self.observed, "stores": stores}


@public
def advise(
    feed: str | None = None,
    *,
    unstructured: bool = False,
    changing_schema: bool = False,
    strong_typing: bool = False,
    joins: bool = False,
    purging: bool = False,
    mining: bool = False,
    low_upkeep: bool = False,
    lookups: bool = False,
    large: bool = False,
    project: Workspace | None = None,
) -> Advice:
    """Rank Google Cloud's six stores for these needs, and for those that the `feed` shows."""
    given = locals()  # each need has a parameter of its name
    observed = observed_needs(snapshot_store(opened(project)), feed) if feed else {}
    return Advice(feed, rank_stores({*observed, *(n for n in Need if given[n])}), observed)


@dataclass(frozen=True)
class Publication(Result):
    """What became of each snapshot, or of a whole feed that failed."""

    snapshots: list[Copied]

    @property
    def exit_code(self) -> int:
        return exit_code_of(self.snapshots)

    def to_json(self) -> Json:
        error = "; ".join(f"{c.feed}: {c.why}" for c in self.snapshots if c.could_not_work)
        return {"snapshots": list(map(asdict, self.snapshots))} | (
            {"error": error} if error else {}
        )


@public
def publish(
    feeds: Names | None = None,
    *,
    to: str | None = None,
    date: Date | None = None,
    purge_before: Date | None = None,
    verify: bool = False,
    supersede: bool = False,
    project: Workspace | None = None,
) -> Publication:
    """Copy snapshots to Bigtable, Cloud SQL, Spanner or Datastore, and read their totals back.

    By default it takes every feed that names a store; `to` is one of the project's `stores`.
    `date` picks one date, and `purge_before` removes earlier ones there. `verify` also reads back
    what was published before, and `supersede` replaces what another workspace published.
    """
    options = CopyOptions(as_date(date), as_date(purge_before), verify, supersede)
    return Publication(publish_feeds(*with_project_file(project), as_names(feeds), to, options))
