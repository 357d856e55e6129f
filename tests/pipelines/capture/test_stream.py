"""Pub/Sub windows, on Google's emulator."""

import datetime as dt
import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest

from landing_zone.parts import read_rows
from landing_zone.policies import RetentionPolicy
from landing_zone.request import Controls, FeedKind, LandingRequest
from landing_zone.retention import FeedRetention, RetentionAction
from landing_zone.sources.pubsub import Subscription
from lz_core.errors import LzError
from lz_core.schema import Column, Schema
from lz_core.types import ColumnType, TypeKind
from pipelines.capture.stream import stream_feed
from pipelines.landing.publish import publish_partition
from pipelines.lifecycle.retain import retain
from pipelines.project.feed_sources import PubSubSource

AMOUNT = Schema((Column("amount", ColumnType(TypeKind.DECIMAL, precision=38, scale=2)),))
QUIET = "1s"


@pytest.fixture
def capture(workspace, pubsub, feed):
    def call(schema=None, day=1, **more):
        request = LandingRequest("clicks", dt.date(2025, 2, day), FeedKind.ADDITIVE, **more)
        source = PubSubSource(subscription=pubsub.subscription, quiet=QUIET)
        return list(stream_feed(workspace, request, source, schema))

    return call


def values(snapshots, column="pubsub_data"):
    batches = (b for each in snapshots for b in read_rows(each.store, each.manifest, [column]))
    return sorted(value for batch in batches for value in batch[column].to_pylist())


def test_messages_land_once_from_the_project_file(lz, tmp_path, pubsub):
    (tmp_path / "clicks.sql").write_text("CREATE TABLE clicks (amount DECIMAL(38,2));")
    settings = {"subscription": pubsub.subscription, "quiet": QUIET}
    project = {"feeds": {"clicks": {"schema": "clicks.sql", "pubsub": settings}}}
    (tmp_path / "lz.yaml").write_text(json.dumps(project))
    (sent,) = pubsub.publish(b'{\n "Amount": 12345678901234567890.12, "more": 1}', origin="web")
    assert lz("capture", "--date", "2025-02-01").code == 0
    with Subscription(pubsub.subscription) as subscription:
        assert subscription.collect(dt.timedelta(1), dt.timedelta(seconds=0.2)).messages == {}
    sql = "SELECT amount, pubsub_message_id, pubsub_attributes FROM landing.clicks"
    assert lz("query", sql, "--json").json["rows"] == [
        ["12345678901234567890.12", sent, '{"origin": "web"}']
    ]
    assert lz("verify").code == 0


def test_nothing_is_acknowledged_before_the_manifest_commits(capture, pubsub, monkeypatch):
    def full_disk(*arguments):
        raise OSError("No space left on device")

    pubsub.publish(b"\xff", b"two")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("pipelines.landing.steps.commit", full_disk)
        capture()
    assert values(capture()) == [b"two", b"\xff"]


@pytest.mark.parametrize("is_purged", [False, True])
def test_a_redelivery_is_recognised_on_a_later_date_and_an_equal_payload_is_not(
    capture, pubsub, monkeypatch, workspace, is_purged
):
    pubsub.publish(b"same")
    with monkeypatch.context() as patch:
        patch.setattr(Subscription, "acknowledge", Subscription.release)
        monkeypatch.setattr(
            "pipelines.capture.stream.now", lambda: dt.datetime.min.replace(tzinfo=dt.UTC)
        )
        patch.setattr("landing_zone.sources.pubsub.WINDOW_MESSAGES", 1)
        assert values(capture()) == [b"same"]
    monkeypatch.setattr("pipelines.capture.stream.now", lambda: dt.datetime.now(dt.UTC))
    if is_purged:
        monkeypatch.setattr(FeedRetention, "_needed", lambda self: {})  # as after a later window
        publish_partition(workspace, "clicks", dt.date(2025, 2, 1))
        retained = retain(workspace, lambda feed: RetentionPolicy(), dt.date.today(), apply=True)
        assert [step.action for step in retained.steps] == [RetentionAction.ARCHIVE]
    later = pubsub.publish(b"same")
    landed = capture(day=2, supersede=True)
    assert values(landed, "pubsub_message_id") == later
    assert landed[0].notes == ("Passed over 1 message that had landed before.",)


def test_bad_messages_stay_in_the_subscription_until_the_limit_allows_them(capture, pubsub):
    ids = pubsub.publish(b"[", {"amount": "1.239"}, b" ", b'{"amount": "1\n"}', {"amount": 1.5})
    (held,) = capture(AMOUNT)
    assert not held.balanced
    (landed,) = capture(AMOUNT, controls=Controls(4))
    assert (landed.balanced, values([landed], "amount")) == (True, [Decimal("1.5")])
    kept = {json.loads(each.raw)["pubsub_message_id"]: each for each in landed.rejects}
    assert kept.keys() == set(ids[:4])
    assert bytes.fromhex(json.loads(kept[ids[0]].raw)["pubsub_data"]) == b"["
    assert kept[ids[1]].reason.endswith("'1.239' has more decimal places than DECIMAL(38,2) holds")


def test_a_backlog_lands_in_several_windows(capture, pubsub, monkeypatch):
    monkeypatch.setattr("landing_zone.sources.pubsub.MOST_PULLED", 2)
    monkeypatch.setattr("landing_zone.sources.pubsub.WINDOW_MESSAGES", 2)
    pubsub.publish(*range(5))
    landed = capture()
    assert ([each.rows for each in landed], values(landed)) == (
        [2, 2, 1],
        [b"%d" % n for n in range(5)],
    )


def test_messages_that_wait_behind_an_ordering_key_land_too(capture, pubsub, monkeypatch):
    monkeypatch.setattr("landing_zone.sources.pubsub.MOST_PULLED", 1)
    pubsub.publish(2, ordering_key="a")
    pubsub.publish(1, ordering_key="a")
    assert [data for each in capture() for data in values([each])] == [b"2", b"1"]


def test_a_window_closes_on_time(pubsub):
    pubsub.publish(1)
    with Subscription(pubsub.subscription) as subscription:
        window = subscription.collect(dt.timedelta(seconds=0.2), quiet=dt.timedelta(hours=1))
    assert (len(window.messages), window.is_last) == (1, False)


def test_the_payload_of_a_sensitive_feed_is_encrypted(capture, pubsub, lz, tmp_path, monkeypatch):
    from landing_zone.policies import FeedPolicy, Method

    lz("keys", "create", tmp_path / "keyset.json")
    monkeypatch.setenv("LZ_KEYSET", str(tmp_path / "keyset.json"))
    pubsub.publish({"amount": 77.25})
    (landed,) = capture(AMOUNT, policy=FeedPolicy(sensitive=(("amount", Method.TOKENISE),)))
    assert landed.manifest.protected.columns == {"amount": "tokenise", "pubsub_data": "encrypt"}


def test_an_absent_subscription_is_an_error_and_not_an_empty_day(capture, pubsub):
    pubsub.subscription += "-absent"
    with pytest.raises(LzError, match=r"-absent: 404"):
        capture()


def test_captures_at_once_take_turns(capture, pubsub, monkeypatch):
    monkeypatch.setattr("landing_zone.sources.pubsub.MOST_PULLED", 1)
    monkeypatch.setattr("landing_zone.sources.pubsub.WINDOW_MESSAGES", 1)
    pubsub.publish(*range(3))
    with ThreadPoolExecutor() as pool:
        both = [pool.submit(capture), pool.submit(capture)]
    assert sorted(values(each.result()) for each in both) == [[], [b"0", b"1", b"2"]]
