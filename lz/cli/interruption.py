"""Make Ctrl-C end a command, also while DuckDB is too busy to let Python hear of it."""

from __future__ import annotations

import os
import signal
import socket
import threading
import time
from collections.abc import Callable

INTERRUPTED = 130
PATIENCE_SECONDS = 3.0
# Enough to cancel a job on Google Cloud. DuckDB may hear the signal and still not stop.
TIDYING_SECONDS = 12.0

heard = threading.Event()  # libraries raise errors of their own in place of KeyboardInterrupt


def watch_for_ctrl_c(report: Callable[[], None]) -> None:
    """Ending at once is as safe as being killed: whatever is not committed is not there."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.signal(signal.SIGINT, _hear)
    signal.set_wakeup_fd(sender.detach())
    threading.Thread(target=_watch, args=(receiver, report), daemon=True).start()


def _hear(number: int, frame: object) -> None:
    heard.set()
    raise KeyboardInterrupt


def _watch(receiver: socket.socket, report: Callable[[], None]) -> None:
    while numbers := receiver.recv(64):
        is_ours = signal.SIGINT in numbers and signal.getsignal(signal.SIGINT) is _hear
        if is_ours:
            if heard.wait(PATIENCE_SECONDS):
                time.sleep(TIDYING_SECONDS)
            report()
            os._exit(INTERRUPTED)
