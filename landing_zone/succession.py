"""The check of a new snapshot's columns and their protection against the feed's earlier ones."""

from __future__ import annotations

import datetime as dt
from dataclasses import dataclass

from landing_zone.attempt import Delivery
from landing_zone.drift import Change, ChangeKind, changes
from landing_zone.history import History, newest_first
from landing_zone.keyset import Keyset
from landing_zone.manifest import Manifest, feed_dates
from landing_zone.protection import Protection, require_sensitive_columns
from landing_zone.request import KEYS_SUFFIX, LandingRequest
from landing_zone.store import Store
from lz_core.errors import DataError, LzError
from lz_core.schema import Schema


@dataclass(frozen=True, slots=True)
class Succession:
    protection: Protection | None = None
    drift: tuple[Change, ...] = ()
    faults: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def judge_succession(store: Store, request: LandingRequest, delivery: Delivery) -> Succession:
    policy, day = request.policy, request.business_date
    if request.each_layout_lands:  # a script's layout is its own affair
        keyset = Keyset.from_environment() if policy.protects else None
        return Succession(Protection(policy, delivery.schema, keyset) if keyset else None)
    newest = before = _newest(store, request.feed)
    if newest and newest.business_date > day:
        before = _newest(store, request.feed, day)
    protection = _protection(request, delivery.schema, newest or _last_tried(store, request.feed))
    delivery.check_names(known.source_schema if (known := before or newest) else None)
    baseline = before.source_schema if before else delivery.declared_schema
    drift = tuple(changes(baseline, delivery.schema)) if baseline and not request.recycles else ()
    refused = [change for change in drift if change.is_refused(policy)]
    for change in refused:
        if policy.protects and change.kind is ChangeKind.ADDED and not policy.method(change.column):
            # Even a hidden snapshot would store it in clear.
            raise DataError(
                f"{change.column} is a new column in a feed with sensitive columns: list it "
                "under `sensitive` as tokenise, encrypt or clear, or set `drift: {added: accept}`"
            )
    faults = tuple(f"{change}, which the feed's drift policy refuses" for change in refused)
    notes = () if request.replays else _mixed_columns(protection, newest)
    return Succession(protection, drift, faults, notes)


def _newest(store: Store, feed: str, until: dt.date | None = None) -> Manifest | None:
    return next((each for each in newest_first(store, feed, until) if not each.recycles), None)


def _last_tried(store: Store, feed: str) -> Manifest | None:
    histories = (History.read(store, feed, day) for day in reversed(feed_dates(store, feed)))
    return next((history.manifests[-1] for history in histories if history.manifests), None)


def _protection(
    request: LandingRequest, schema: Schema, newest: Manifest | None
) -> Protection | None:
    policy, earlier = request.policy, newest.protected if newest else None
    for name in earlier.columns if earlier else ():
        if schema.find(name) and policy.method(name) is None:
            raise LzError(
                f"column {name} of {request.feed} has been sensitive so far, and would now land in "
                f"clear: mark it as sensitive again, or as `{name}: clear` if that is meant"
            )
    if not policy.protects:
        return None
    if not request.feed.endswith(KEYS_SUFFIX):
        require_sensitive_columns(policy, schema)
    in_use = earlier if newest and newest.balanced else None
    return Protection(policy, schema, in_use.open_keyset() if in_use else Keyset.from_environment())


def _mixed_columns(protection: Protection | None, newest: Manifest | None) -> tuple[str, ...]:
    if newest is None:
        return ()
    old, new = (
        {name.lower(): m.alike for name, m in record.columns.items()} if record else {}
        for record in (newest.protected, protection.record if protection else None)
    )
    return tuple(
        f"Earlier snapshots hold {name} as `{old.get(name, 'clear')}`, so their values will not "
        "match these until `lz replay` has rebuilt them."
        for name in sorted(old.keys() | new.keys())
        if old.get(name) != new.get(name) and newest.schema.find(name)
    )
