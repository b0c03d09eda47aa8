"""Feeds batches from Python to an engine, and stops the native threads that read them before the interpreter exits.

Polars, pyarrow's scanner and so DuckDB 1 read ahead on threads of their own, even after a LIMIT is met. If one asks for
the GIL while Python is finalising, the process aborts, or hangs as the engine waits for it.
"""

import atexit
import os
import sys
import time
import weakref
from collections.abc import Iterator
from typing import Any

from .._errors import CancelledError

# A thread that has its last batch still needs the GIL to drop the reader, and nothing tells us when it has.
_QUIET_SECONDS = 0.1
_PATIENCE_SECONDS = 10

# Not a WeakSet, which cannot be listed while another thread adds to it.
_read_natively: "set[weakref.ref[Feed]]" = set()


class Feed:
    last_native_read = -_QUIET_SECONDS

    def __init__(self, batches: Iterator[Any]) -> None:
        self._batches = batches
        self.busy = self.stopped = False

    def __iter__(self) -> "Feed":
        return self

    def __next__(self) -> Any:
        if sys._getframe().f_back is not None:  # one of Python's own threads
            return next(self._batches)
        self.busy = True
        try:
            _read_natively.add(weakref.ref(self, _read_natively.discard))
            if self.stopped:
                raise CancelledError("the interpreter is exiting")
            return next(self._batches)
        finally:
            self.busy, Feed.last_native_read = False, time.monotonic()


@atexit.register
def _stop_native_readers() -> None:
    start = time.monotonic()
    if _read_natively:
        Feed.last_native_read = start
    while time.monotonic() - start < _PATIENCE_SECONDS:
        busy = _stop_all()
        if not busy and time.monotonic() - Feed.last_native_read >= _QUIET_SECONDS:
            return
        time.sleep(0.005)


def _stop_all() -> bool:
    """Reports whether a read is still under way."""
    feeds = [feed for reference in _read_natively.copy() if (feed := reference())]
    for feed in feeds:
        feed.stopped = True
    return any(feed.busy for feed in feeds)


os.register_at_fork(after_in_child=_read_natively.clear)  # a child has none of those threads
