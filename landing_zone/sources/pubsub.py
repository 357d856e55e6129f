"""A Pub/Sub subscription as a source: windows of messages, held until settled, and their rows."""

from __future__ import annotations

import datetime as dt
import json
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import pyarrow as pa

from landing_zone.extract import RowSink
from landing_zone.formats.json_lines import read_json_objects
from landing_zone.formats.reading import Fault
from landing_zone.formats.records import Reject
from lz_core.arrow_types import arrow_schema
from lz_core.errors import LzError, require_extra
from lz_core.schema import Column, Schema
from lz_core.types import TEXT, ColumnType, TypeKind

# https://cloud.google.com/pubsub/quotas: a pull gives 1,000 messages, and a request is 512 kB.
MOST_PULLED = 1000
LONGEST_LEASE = 600  # seconds, held while a window lands
SHORT_LEASE = 120  # renewed while it fills, so that a killed capture's messages soon return
WINDOW_BYTES = 64 << 20
WINDOW_MESSAGES = 100_000
_CALL_SECONDS = 30
DATA = Column("pubsub_data", ColumnType(TypeKind.BLOB))
ENVELOPE = Schema(
    (
        Column("pubsub_message_id", TEXT, nullable=False),
        Column("pubsub_publish_time", ColumnType(TypeKind.TIMESTAMP, with_time_zone=True)),
        Column("pubsub_ordering_key", TEXT),
        Column("pubsub_attributes", ColumnType(TypeKind.JSON)),
        DATA,
    )
)
_BATCH_MESSAGES = 10_000


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    published: dt.datetime
    ordering_key: str
    attributes: dict[str, str]
    data: bytes


@dataclass(slots=True)
class Window:
    messages: dict[str, Message] = field(default_factory=dict)  # by id, as they first arrived
    ack_ids: dict[str, str] = field(default_factory=dict)  # the newest of each message
    size: int = 0
    is_last: bool = False  # the subscription fell quiet


class Subscription:
    def __init__(self, name: str) -> None:
        require_extra("google", "gcp")
        require_extra("google.pubsub_v1", "gcp")
        from google.cloud import pubsub_v1

        self.name = name
        with self._explaining():
            self._client = pubsub_v1.SubscriberClient()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._client.close()

    def check(self) -> None:
        """A pull cannot tell an empty subscription from a service that never answers."""
        from google.api_core.exceptions import PermissionDenied

        with self._explaining(), suppress(PermissionDenied):  # a subscriber need not be a viewer
            self._client.get_subscription(subscription=self.name, **_limits(_CALL_SECONDS))

    def collect(self, length: dt.timedelta, quiet: dt.timedelta) -> Window:
        """Until the time is up, the window is full, or no message has come for `quiet`."""
        window, clock = Window(), time.monotonic
        renewed = heard = clock()
        end = heard + length.total_seconds()
        while window.size < WINDOW_BYTES and len(window.messages) < WINDOW_MESSAGES:
            silence = heard + quiet.total_seconds() - clock()
            window.is_last = silence <= 0
            if window.is_last or (clock() >= end and window.messages):
                break
            wait = min(silence, _CALL_SECONDS, end - clock() if window.messages else silence)
            if received := self._pull(max(wait, 0.1)):
                self._lease([each.ack_id for each in received], SHORT_LEASE)
                _add(window, received)
                heard = clock()
            if clock() - renewed > SHORT_LEASE / 2:
                self._lease(window.ack_ids.values(), SHORT_LEASE)
                renewed = clock()
        self._lease(window.ack_ids.values(), LONGEST_LEASE)
        return window

    def acknowledge(self, window: Window) -> None:
        self._for_each(window.ack_ids.values(), self._client.acknowledge)

    def release(self, window: Window) -> None:
        """Have the messages delivered again now. Failing that, they are when the lease ends."""
        with suppress(LzError):
            self._lease(window.ack_ids.values(), 0)

    def _pull(self, seconds: float) -> list[Any]:
        from google.api_core.exceptions import DeadlineExceeded

        request = {"subscription": self.name, "max_messages": MOST_PULLED}
        with self._explaining(), suppress(DeadlineExceeded):
            reply = self._client.pull(request, **_limits(seconds))
            return list(type(reply).pb(reply).received_messages)
        return []

    def _lease(self, ack_ids: Collection[str], seconds: int) -> None:
        self._for_each(ack_ids, self._client.modify_ack_deadline, ack_deadline_seconds=seconds)

    def _for_each(self, ack_ids: Collection[str], call: Callable[..., None], **more: int) -> None:
        listed = list(ack_ids)
        with self._explaining():
            for start in range(0, len(listed), MOST_PULLED):
                some = listed[start : start + MOST_PULLED]
                call(subscription=self.name, ack_ids=some, **more, **_limits(_CALL_SECONDS))

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        from google.api_core.exceptions import GoogleAPIError
        from google.auth.exceptions import GoogleAuthError

        try:
            yield
        except (GoogleAPIError, GoogleAuthError) as error:
            raise LzError(f"{self.name}: {error}") from None


def _limits(seconds: float) -> dict[str, object]:
    from google.api_core.retry import Retry

    return {"timeout": seconds, "retry": Retry(timeout=_CALL_SECONDS)}


def _add(window: Window, received: list[Any]) -> None:
    for each in received:
        sent = each.message
        window.ack_ids[sent.message_id] = each.ack_id
        window.size += sent.ByteSize()
        published = sent.publish_time.ToDatetime(dt.UTC)
        message = Message(
            sent.message_id, published, sent.ordering_key, dict(sent.attributes), sent.data
        )
        window.messages.setdefault(message.id, message)


def message_schema(fields: Schema | None) -> Schema:
    return Schema((*(fields.columns if fields else ()), *ENVELOPE.columns))


def read_messages(messages: Sequence[Message], fields: Schema | None, sink: RowSink) -> None:
    for start in range(0, len(messages), _BATCH_MESSAGES):
        some = messages[start : start + _BATCH_MESSAGES]
        rows = pa.RecordBatch.from_pylist(list(map(_envelope, some)), arrow_schema(ENVELOPE))
        if fields:
            payloads = [message.data for message in some]
            read = read_json_objects(payloads, fields, partial(_reject, some))
            columns = [*read.rows.columns, *rows.take(read.numbers).columns]
            rows = pa.RecordBatch.from_arrays(columns, message_schema(fields).names)
            for reject in read.rejects:
                sink.reject(reject.column, reject.reason, reject.raw)
        sink.add(rows)


def _reject(messages: Sequence[Message], number: int, fault: Fault) -> Reject:
    message, (column, reason) = messages[number], fault
    return Reject(number, None, None, column, f"message {message.id}: {reason}", _raw(message))


def _envelope(message: Message) -> dict[str, object]:
    attributes = json.dumps(message.attributes, sort_keys=True, ensure_ascii=False)
    values = (message.id, message.published, message.ordering_key or None, attributes, message.data)
    return dict(zip(ENVELOPE.names, values, strict=True))


def _raw(message: Message) -> bytes:
    """A JSON object of the fields, if they can be read, and of the envelope."""
    try:
        payload = json.loads(message.data, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        payload = None
    fields = payload if isinstance(payload, dict) else {}
    return json.dumps(
        fields | _envelope(message) | {DATA.name: message.data.hex()}, default=str
    ).encode()
