"""A feed's consumers, who apply its snapshots to tables, and what retention keeps for them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from landing_zone.history import newest_first
from landing_zone.policies import RetentionPolicy
from landing_zone.request import KEYS_SUFFIX, keys_feed
from lz_core.names import TableName, string_literal
from pipelines.landing.contract import Contracts
from pipelines.landing.store import snapshot_store
from pipelines.landing.view import DATASET as LANDING
from pipelines.models.journal import SHREDDED, read_entries, read_journal
from pipelines.models.project_models import feed_readers
from pipelines.workspace import Workspace


def unapplied_snapshots(
    workspace: Workspace, feed: str, named: Collection[str] = ()
) -> dict[str, str]:
    """Each visible snapshot that a consumer has yet to apply, or to apply again, with who that is.

    A consumer is one that is named, or that has applied this feed and still exists.
    """
    rows = feed.removesuffix(KEYS_SUFFIX)
    recorded: dict[str, set[str]] = defaultdict(set, {name.lower(): set() for name in named})
    for each in workspace.ledger.applications(rows):
        recorded[each.name.lower()].update([str(each.snapshot)] if each.status.is_good else [])
    entries = read_entries(workspace.warehouse, f"feed = {string_literal(rows)}")
    models, awaited = {entry.table for entry in entries}, dict[str, str]()
    visible = (
        workspace.ledger.current_snapshots(rows, keys_feed(rows)) if recorded or models else {}
    )
    for name in sorted(recorded.keys() | models):
        done = _applied(workspace, name, rows) if name in models else _shredded(workspace, name)
        if done is None and name in models and name not in map(str.lower, named):
            continue
        done = done or (set() if name in models else recorded[name])
        # A model goes back to the first date that it lacks, and redoes every later one.
        first = min(
            (day for snapshot, day in visible.items() if snapshot not in done), default=None
        )
        awaited |= {snapshot: name for snapshot, day in visible.items() if first and day >= first}
    return {name: who for name, who in awaited.items() if name.startswith(f"{feed}/")}


def _applied(workspace: Workspace, table: str, feed: str) -> set[str] | None:
    """None if the table has been dropped, or made anew from something else."""
    applied = read_journal(workspace.warehouse, TableName.parse(table)).applied.values()
    own = [entry for entry in applied if entry.definition.feed == feed]
    return {snapshot for entry in own for snapshot in entry.inputs} if own else None


def _shredded(workspace: Workspace, table: str) -> set[str] | None:
    dataset, _, feed = table.partition(".")
    if dataset != LANDING:
        return None
    landed = newest_first(snapshot_store(workspace), feed)
    return {snapshot for each in landed for snapshot in each.state.get(SHREDDED, "").split()}


def retention_policies(
    workspace: Workspace, days: int | None = None
) -> Callable[[str], RetentionPolicy]:
    """The models that read a feed are among its consumers. `days` overrides every feed's own."""
    contracts, project = Contracts(workspace), workspace.project
    readers = feed_readers(workspace, project) if project else {}

    def policy_of(name: str) -> RetentionPolicy:
        policy = contracts.of(name).policies.retention.policy
        models = readers.get(name.removesuffix(KEYS_SUFFIX), ())
        policy = replace(policy, consumers=(*policy.consumers, *models))
        return policy if days is None else replace(policy, days=days)

    return policy_of
