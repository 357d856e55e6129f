"""Rank the six stores by how they meet a feed's needs."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum
from importlib.resources import files
from itertools import islice

import yaml

from landing_zone.history import newest_first
from landing_zone.manifest import schema_id_of
from landing_zone.request import checked_feed_name
from landing_zone.store import Store
from lz_core.errors import LzError
from lz_core.layouts import Opaque
from lz_core.types import TypeKind

RECENT_SNAPSHOTS = 30
MANY_SCHEMAS = 3


class Need(StrEnum):
    UNSTRUCTURED = "unstructured"
    CHANGING_SCHEMA = "changing_schema"
    STRONG_TYPING = "strong_typing"
    JOINS = "joins"
    PURGING = "purging"
    MINING = "mining"
    LOW_UPKEEP = "low_upkeep"
    LOOKUPS = "lookups"
    LARGE = "large"


class Met(StrEnum):
    WELL = "well"
    PARTLY = "partly"
    NOT = "not"


@dataclass(frozen=True, slots=True)
class Reason:
    need: Need
    met: Met
    why: str


@dataclass(frozen=True, slots=True)
class Choice:
    """A store, how to use it, and how it meets each need."""

    store: str
    use: str
    reasons: tuple[Reason, ...]

    def count(self, met: Met) -> int:
        return sum(reason.met is met for reason in self.reasons)


def rank_stores(needs: Collection[Need]) -> list[Choice]:
    """Best first: the fewest needs unmet, and then the fewest that are met only partly."""
    if not needs:
        raise LzError("say what the feed needs, as in --joins --strong-typing (see --help)")
    table = yaml.safe_load(files("pipelines.stores").joinpath("advice.yaml").read_bytes())
    choices = []
    for store, facts in table.items():
        reasons = (Reason(n, Met(facts[n][0]), facts[n][1]) for n in Need if n in needs)
        choices.append(Choice(store, facts["use"], tuple(reasons)))
    return sorted(choices, key=lambda choice: (choice.count(Met.NOT), choice.count(Met.PARTLY)))


def observed_needs(store: Store, feed: str) -> dict[Need, str]:
    """What the feed's latest snapshots show, each with its evidence."""
    recent = list(islice(newest_first(store, checked_feed_name(feed)), RECENT_SNAPSHOTS))
    if not recent:
        raise LzError(
            f"the feed {feed} has no balanced snapshots: leave it out, and give its needs"
        )
    if any(each.layout and isinstance(each.layout.format, Opaque) for each in recent[0].sources):
        return {Need.UNSTRUCTURED: "its files are landed unparsed"}
    if (schemas := len({schema_id_of(each.snapshot) for each in recent})) >= MANY_SCHEMAS:
        return {Need.CHANGING_SCHEMA: f"its last {len(recent)} snapshots have {schemas} schemas"}
    types = [column.type for column in recent[0].schema.columns]
    if any(each.kind is TypeKind.JSON for each in types):
        return {Need.CHANGING_SCHEMA: "it holds JSON documents, whose fields are not fixed"}
    if any(each.bigquery_name != "STRING" for each in types):
        return {Need.STRONG_TYPING: "its columns have settled types"}
    return {}
