"""Land a Pub/Sub subscription, a window at a time. Nothing is acknowledged before it is safe."""

from __future__ import annotations

import datetime as dt
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from balance_control.events import Run, now
from landing_zone.extract import Extract, Piece, PieceEnd, RowSink, read_attachment
from landing_zone.history import History, newest_first
from landing_zone.manifest import Manifest
from landing_zone.policies import Method
from landing_zone.request import Declared, FeedKind, LandingRequest
from landing_zone.sources.pubsub import (
    DATA,
    Message,
    Subscription,
    Window,
    message_schema,
    read_messages,
)
from landing_zone.store import Store
from lz_core.errors import LzError
from lz_core.schema import Schema
from lz_core.wording import counted
from pipelines.capture.order import capture_lock, following_last
from pipelines.landing.land import land_extract
from pipelines.landing.landed import Landed
from pipelines.landing.store import snapshot_store
from pipelines.project.feed_sources import PubSubSource
from pipelines.workspace import Workspace

_CLOCK_SKEW = dt.timedelta(days=1)


def stream_feed(
    workspace: Workspace,
    request: LandingRequest,
    source: PubSubSource,
    schema: Schema | None = None,
    run: Run | None = None,
) -> Iterator[Landed]:
    """Ends when the subscription is quiet, or has caught up with the time of the call.

    `schema` names the fields to take from messages that are JSON objects.
    """
    request = _checked(request)
    with (
        capture_lock(workspace, request.feed),
        Subscription(source.subscription) as subscription,
    ):
        following_last(workspace, request)
        until = now() + source.listen
        subscription.check()
        while True:
            window = subscription.collect(source.window, source.quiet)
            try:
                landed = _land(workspace, request, subscription.name, window, schema, run)
            except BaseException:
                subscription.release(window)
                raise
            if landed and not landed.balanced:
                subscription.release(window)
                note = "The messages were not acknowledged, so the next capture reads them again."
                yield replace(landed, notes=(*landed.notes, note))
                return
            subscription.acknowledge(window)
            yield from filter(None, [landed])
            if now() >= until and _has_caught_up(window, until):
                return


def _has_caught_up(window: Window, until: dt.datetime) -> bool:
    messages = window.messages.values()
    # Messages with an ordering key are held back until those before them are acknowledged.
    is_drained = window.is_last and not any(message.ordering_key for message in messages)
    return is_drained or all(message.published >= until for message in messages)


def _checked(request: LandingRequest) -> LandingRequest:
    if request.kind is FeedKind.FULL:
        raise LzError("a window is never the whole of a feed: make it additive or delta")
    policy = request.policy
    if policy.protects and not policy.is_sensitive(DATA.name):  # it holds every field
        policy = replace(policy, sensitive=(*policy.sensitive, (DATA.name, Method.ENCRYPT)))
    # Acknowledged messages never come again, so no window may take another's place.
    return replace(request, policy=policy, supersede=False)


def _land(
    workspace: Workspace,
    request: LandingRequest,
    subscription: str,
    window: Window,
    fields: Schema | None,
    run: Run | None,
) -> Landed | None:
    if window.messages:
        request = following_last(workspace, request)
    messages = _unlanded(snapshot_store(workspace), request.feed, window)
    if not messages:
        return None
    extract = Extract(
        subscription,
        message_schema(fields),
        [Piece("", partial(_read, messages, fields))],
        identity=" ".join(sorted(message.id for message in messages)),
    )
    landed = land_extract(workspace, extract, request, run)
    if again := len(window.messages) - len(messages):
        note = f"Passed over {counted(again, 'message')} that had landed before."
        return replace(landed, notes=(*landed.notes, note))
    return landed


def _read(messages: Sequence[Message], fields: Schema | None, sink: RowSink) -> PieceEnd:
    read_messages(messages, fields, sink)
    state = {
        "first_published": str(messages[0].published),
        "last_published": str(messages[-1].published),
    }
    ids = "\n".join(message.id for message in messages)
    return PieceEnd(Declared("subscription", len(messages)), state, ids.encode())


def _unlanded(store: Store, feed: str, window: Window) -> list[Message]:
    """In order of publication. Only a snapshot that spans a message's time can hold it."""
    messages = dict(window.messages)
    if not messages:
        return []
    times = [message.published for message in messages.values()]
    first, last = min(times), max(times)
    for manifest in newest_first(store, feed):
        if manifest.ended_at + _CLOCK_SKEW < first:
            break
        if not manifest.is_of_messages:
            continue
        start, end = (
            dt.datetime.fromisoformat(manifest.state[f"{e}_published"]) for e in ("first", "last")
        )
        if start <= last and first <= end and not _has_lost_ids(store, manifest):
            for landed in read_attachment(store, manifest).decode().split():
                messages.pop(landed, None)
    return sorted(messages.values(), key=lambda message: message.published)


def _has_lost_ids(store: Store, manifest: Manifest) -> bool:
    """lz 0.1 purged them with the messages."""
    purged = History.read(store, manifest.feed, manifest.business_date).purged
    return manifest.snapshot in purged and not all(store.keys(f.key) for f in manifest.attachments)
