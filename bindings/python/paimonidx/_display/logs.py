"""Reports to the "paimonidx" logger. While it is off, nothing is measured, planned or formatted for it."""

import functools
import logging
import time
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

from .._native.events import log as _log
from .._native.outcome import reports_outcome
from . import progress

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

is_enabled = _log.isEnabledFor


def logged(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Logs the result and duration of a method of Table, and gives its exceptions their outcome."""
    return reports_outcome(_timed(method))


def _timed(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    @functools.wraps(method)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if not is_enabled(logging.INFO):
            return method(*arguments, **options)
        table: Any = arguments[0]
        path, start = table.path, time.perf_counter()
        result = method(*arguments, **options)
        _log.info("%s on %s took %.1f ms: %s", method.__name__, path, _millis_since(start), result)
        return result

    return run


def long_running(method: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Does what logged does, and shows on a terminal that the method is still at work."""
    inner = _timed(method)

    @reports_outcome
    @functools.wraps(method)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        with progress.stopwatch(method.__name__):
            return inner(*arguments, **options)

    return run


def log_plan(scan: Any) -> None:
    """Plans a scan that is about to be read. The scan keeps that plan."""
    start = time.perf_counter()
    plan = scan.explain()
    _log.debug("planned a scan in %.1f ms:\n%s", _millis_since(start), plan.text)


def _millis_since(start: float) -> float:
    return (time.perf_counter() - start) * 1000
