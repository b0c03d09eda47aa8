"""The progress bar for long work."""

import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from .._native import arguments

Report: TypeAlias = Callable[[int, int], object]

_WIDTH = 30
_QUIET_SECONDS = 0.5
_REDRAW_SECONDS = 0.1


def _may_draw() -> bool:
    """Only the main thread draws, so that bars do not overwrite each other."""
    try:
        on_terminal = sys.stderr.isatty()
    except (AttributeError, ValueError):  # absent or closed
        return False
    return (
        on_terminal
        and threading.current_thread() is threading.main_thread()
        and os.environ.get("PAIMONIDX_PROGRESS") != "0"
    )


def _redraw(line: str) -> None:
    print(f"\r{line}", end="", file=sys.stderr, flush=True)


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
        _redraw(f"{self._label} [{filled:<{_WIDTH}}] {share:4.0%}")

    def finish(self) -> None:
        if self._drawn:
            print(file=sys.stderr)


@contextmanager
def reporter(label: str, progress: Report | bool | None) -> Iterator[Report | None]:
    """Gives the function to report to: the caller's, a bar's, or none."""
    if callable(progress):
        yield progress
    elif progress is not None and not isinstance(progress, bool):
        raise arguments.wrong_type("progress", "a function of (done, total), True, False or None", progress)
    elif progress or (progress is None and _may_draw()):
        bar = _Bar(label, delay=0 if progress else _QUIET_SECONDS)
        try:
            yield bar.draw
        finally:
            bar.finish()
    else:
        yield None


def _animate(label: str, done: threading.Event) -> None:
    start, line = time.monotonic(), ""
    for step in itertools.count():
        if done.wait(_REDRAW_SECONDS if step else _QUIET_SECONDS):
            break
        marker = " " * (step % (_WIDTH - 2)) + "###"
        line = f"{label} [{marker:<{_WIDTH}}] {time.monotonic() - start:.0f} s"
        _redraw(line)
    if line:
        _redraw(" " * len(line) + "\r")


@contextmanager
def stopwatch(label: str) -> Iterator[None]:
    """For work of unknown size: on a terminal, shows a moving bar and the time taken, and erases them at the end."""
    if not _may_draw():
        yield
        return
    done = threading.Event()
    thread = threading.Thread(target=_animate, args=(label, done), name="paimonidx progress", daemon=True)
    try:
        thread.start()
        yield
    finally:
        done.set()
        if thread.is_alive():
            thread.join()
