"""Stops the native threads that read batches from Python, before the interpreter exits.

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
_IDLE_SECONDS = 0.1
_TIMEOUT_SECONDS = 10

# Not a WeakSet, which cannot be listed while another thread adds to it.
_read_natively: "set[weakref.ref[StoppableBatches]]" = set()


class StoppableBatches:
    last_native_read = -_IDLE_SECONDS

    def __init__(self, batches: Iterator[Any]) -> None:
        self._batches = batches
        self.busy = self.stopped = False

    def __iter__(self) -> "StoppableBatches":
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
            self.busy, StoppableBatches.last_native_read = False, time.monotonic()


@atexit.register
def _stop_native_readers() -> None:
    start = time.monotonic()
    if _read_natively:
        StoppableBatches.last_native_read = start
    while time.monotonic() - start < _TIMEOUT_SECONDS:
        busy = _stop_all()
        if not busy and time.monotonic() - StoppableBatches.last_native_read >= _IDLE_SECONDS:
            return
        time.sleep(0.005)


def _stop_all() -> bool:
    """Reports whether a read is still under way."""
    readers = [reader for reference in _read_natively.copy() if (reader := reference())]
    for reader in readers:
        reader.stopped = True
    return any(reader.busy for reader in readers)


os.register_at_fork(after_in_child=_read_natively.clear)  # a child has none of those threads
