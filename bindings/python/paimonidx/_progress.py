"""The progress bar for long work."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from . import _arguments

Report: TypeAlias = Callable[[int, int], object]

_WIDTH = 30
_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


class _Bar:
    def __init__(self, label: str, delay: float) -> None:
        self._label = label
        self._due = time.monotonic() + delay
        self._drawn = False

    def draw(self, done: int, total: int) -> None:
        now = time.monotonic()
        if now < self._due and not (self._drawn and done >= total):
            return
        self._due, self._drawn = now + _REDRAW_SECONDS, True
        share = min(done / total, 1) if total else 1
        filled = "#" * int(share * _WIDTH)
        print(f"\r{self._label} [{filled:<{_WIDTH}}] {share:4.0%}", end="", file=sys.stderr, flush=True)

    def finish(self) -> None:
        if self._drawn:
            print(file=sys.stderr)


@contextmanager
def reporter(label: str, progress: Report | bool | None) -> Iterator[Report | None]:
    """Gives the function to report to: the caller's, a bar's, or none."""
    if callable(progress):
        yield progress
    elif progress is not None and not isinstance(progress, bool):
        raise _arguments.wrong_type("progress", "a function of (done, total), True, False or None", progress)
    elif progress or (progress is None and sys.stderr is not None and sys.stderr.isatty()):
        bar = _Bar(label, delay=0 if progress else _QUIET_SECONDS)
        try:
            yield bar.draw
        finally:
            bar.finish()
    else:
        yield None
