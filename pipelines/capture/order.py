"""The order of captures: changes, watermarks and subscriptions land date by date."""

from __future__ import annotations

import datetime as dt
from contextlib import AbstractContextManager
from dataclasses import replace

from landing_zone.history import History, newest_first
from landing_zone.manifest import feed_dates
from landing_zone.request import LandingRequest
from landing_zone.store import Store
from lz_core.errors import LzError
from pipelines.landing.publish import publish
from pipelines.landing.store import snapshot_store
from pipelines.locks import lock
from pipelines.project.feeds import Feed
from pipelines.workspace import Workspace


def has_later_capture(store: Store, request: LandingRequest) -> bool:
    last = next(newest_first(store, request.feed), None)
    return last is not None and last.business_date > request.business_date


def first_gap(workspace: Workspace, name: str, feed: Feed, day: dt.date) -> dt.date | None:
    """The first due date before `day`, and since the feed last landed, that lacks its changes."""
    store = snapshot_store(workspace)
    if History.read(store, name, day).current:
        return None
    last = next(newest_first(store, name, day), None)
    days = [each for each in feed_dates(store, name) if each < day]
    if last:
        publish(workspace, last)  # its landing may have been killed first
        days = [day - dt.timedelta(n) for n in range((day - last.business_date).days, 0, -1)]
    for each in filter(feed.is_due, days):
        history = History.read(store, name, each)
        if _has_failed_delivery(history) or (last and not (history.current or feed.optional)):
            return each
    return None


def _has_failed_delivery(history: History) -> bool:
    """Whether the date's last landing is out of balance, and no other holds its files."""
    if not history.manifests or (last := history.manifests[-1]).balanced:
        return False
    landed = {file.name for manifest in history.current for file in manifest.data_files}
    return not history.current or any(file.name not in landed for file in last.data_files)


def capture_lock(workspace: Workspace, feed: str) -> AbstractContextManager[object]:
    """Captures of a feed take turns. One that has lost its lease is caught at the commit."""
    waiting = f"{feed}: waiting for another capture of this feed to end"
    return lock(workspace, f"capture.{feed}", waiting)


def following_last(workspace: Workspace, request: LandingRequest) -> LandingRequest:
    """Tie it to the newest snapshot, which is published now if its landing was killed first."""
    last = next(newest_first(snapshot_store(workspace), request.feed), None)
    if last and last.business_date > request.business_date:
        raise LzError(
            f"{request.feed} has been captured for {last.business_date}, "
            f"so what its source gives now cannot be dated {request.business_date}"
        )
    if last:
        publish(workspace, last)
    return replace(request, follows=last.snapshot if last else "")
