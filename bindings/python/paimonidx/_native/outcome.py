"""Tells every exception that ends a change whether the change was committed.

The library's errors say so themselves. But Python raises KeyboardInterrupt at any point after the signal, also when
the library has already returned with success, so the outcome is kept until the public function has returned.
"""

import functools
import sys
import threading
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from .._errors import PaimonIdxError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_NOTES = {True: "was committed; do not repeat it", None: "may have been committed; check before repeating it"}


class _Change(threading.local):
    committed: bool | None = False


current = _Change()


def reports_outcome(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorates a public function that changes a table."""

    @functools.wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        outer = current.committed  # a data source or a callback may itself write
        try:
            current.committed = False
            return function(*arguments, **options)
        except BaseException as error:
            _mark(error, function.__name__, current.committed)
            raise
        finally:
            current.committed = outer

    return run


def _mark(error: BaseException, name: str, committed: bool | None) -> None:
    ours = isinstance(error, PaimonIdxError)
    if committed is False and not ours and isinstance(error, Exception):
        return  # the caller's own exception, with nothing to warn of
    vars(error)["committed"] = committed
    if committed is not False and not ours and sys.version_info >= (3, 11):
        vars(error).setdefault("__notes__", []).append(f"paimonidx: the {name} {_NOTES[committed]}")
