"""Locks between the processes of a workspace: files here, and leases in the bucket on gcp.

A lease is a series of numbered objects. Whoever creates the next one holds it, and keeps it by
creating more. It ends when its holder says so, or when it has been silent for long enough.
"""

from __future__ import annotations

import datetime as dt
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import sleep

from filelock import FileLock, Timeout

from balance_control.events import now
from landing_zone.documents import create_document, read_document
from landing_zone.store import Listed, ObjectExistsError, Store
from lz_core.errors import LzError
from lz_core.progress import Progress
from pipelines.own_stores import own_store
from pipelines.workspace import Workspace

RUNNER_LOCK = "runner"  # of whoever takes a business date through its steps
HEARTBEAT_SECONDS = 30
SILENT_SECONDS = 180
_LONG_DEAD = dt.timedelta(minutes=15)  # by another machine's clock, so with a wide margin
_LONGEST_PAUSE = 10


@dataclass(frozen=True, slots=True)
class _Heartbeat:
    is_last: bool
    format_version: int = 1


class Lease:
    def __init__(self, store: Store, number: int) -> None:
        self._store, self._number, self._guard = store, number, threading.Lock()

    def renew(self, is_last: bool = False) -> None:
        with self._guard:
            try:
                create_document(self._store, _key(self._number + 1), _Heartbeat(is_last))
            except ObjectExistsError:
                raise LzError("this lz was silent too long, and another has taken over") from None
            self._number += 1


@contextmanager
def lock(workspace: Workspace, name: str, waiting: str) -> Iterator[Callable[[], None]]:
    """Hold a lock, saying `waiting` if another has it. Gives a check that it is still held."""
    if workspace.gcp:
        with lease(
            own_store(workspace.folder, workspace.gcp, f"locks/{name}"), workspace.progress, waiting
        ) as held:
            yield held.renew
        return
    file = FileLock(_lock_file(workspace, name), thread_local=False)
    try:
        file.acquire(timeout=0)
    except Timeout:
        workspace.progress(waiting)
        file.acquire()
    try:
        yield lambda: None
    finally:
        file.release()


def is_locked(workspace: Workspace, name: str) -> bool:
    if workspace.gcp:
        store = own_store(workspace.folder, workspace.gcp, f"locks/{name}")
        last = _latest(store)
        is_recent = last and now() - last.written_at < dt.timedelta(seconds=SILENT_SECONDS)
        return bool(last and is_recent and not _has_ended(store, last))
    path = _lock_file(workspace, name)
    try:
        if path.exists():
            with FileLock(path, timeout=0.1):  # another process may be looking too
                return False
    except Timeout:
        return True
    return False


def remove_lock(workspace: Workspace, name: str) -> None:
    """Of work that happens once. A bucket keeps its leases, since runners may not delete."""
    _lock_file(workspace, name).unlink(missing_ok=True)


@contextmanager
def lease(store: Store, progress: Progress, waiting: str) -> Iterator[Lease]:
    held, over = _acquire(store, progress, waiting), threading.Event()

    def beat() -> None:
        while not over.wait(HEARTBEAT_SECONDS):
            with suppress(LzError):  # the holder learns of it when it next renews
                held.renew()

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield held
    finally:
        over.set()
        heart.join()
        with suppress(LzError):
            held.renew(is_last=True)


def _acquire(store: Store, progress: Progress, waiting: str) -> Lease:
    watched, silent, pause = None, 0, 1
    while True:
        last = _latest(store)
        silent = silent if last == watched else 0
        if last is None or silent >= SILENT_SECONDS or _has_ended(store, last):
            number = int(last.key.replace("/", "")) + 1 if last else 1
            with suppress(ObjectExistsError):
                create_document(store, _key(number), _Heartbeat(is_last=False))
                return Lease(store, number)
            continue
        if watched is None:
            progress(f"{waiting}, or until it has been silent for {SILENT_SECONDS // 60} minutes")
        sleep(pause)
        watched, silent, pause = last, silent + pause, min(2 * pause, _LONGEST_PAUSE)


def _has_ended(store: Store, last: Listed) -> bool:
    is_dead = now() - last.written_at > _LONG_DEAD
    return is_dead or read_document(store, last.key, _Heartbeat).is_last


def _key(number: int) -> str:
    """In folders of 1,000, so that finding the latest stays quick."""
    return f"{number // 1000:06d}/{number % 1000:03d}"


def _latest(store: Store) -> Listed | None:
    for folder in reversed(store.folders()):
        if listed := store.inventory(f"{folder}/"):
            return max(listed, key=lambda each: each.key)
    return None


def _lock_file(workspace: Workspace, name: str) -> Path:
    return workspace.folder / "locks" / f"{name}.lock"
