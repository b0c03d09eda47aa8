"""Loads libpaimonidx and calls it. ctypes releases the GIL for each call."""

import ctypes
import functools
import json
import operator
import os
import signal
from collections.abc import Callable
from ctypes import addressof, byref, c_int64, c_void_p, sizeof
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa

from .._errors import BY_STATUS, CancelledError, PaimonIdxError
from . import abi, events, outcome

_LIBRARY = "libpaimonidx.so"

Struct = TypeVar("Struct", bound=ctypes.Structure)


def library_path() -> Path:
    if chosen := os.environ.get("PAIMONIDX_LIBRARY"):
        return Path(chosen).absolute()
    package = Path(__file__).resolve().parent.parent
    for directory in (package, package.parent.parent.parent / "build" / "out" / "lib"):
        if (directory / _LIBRARY).is_file():
            return directory / _LIBRARY
    raise PaimonIdxError(
        f"{_LIBRARY} is not in {package}: reinstall paimonidx, run `make lib` in a checkout, or set PAIMONIDX_LIBRARY"
    )


@functools.cache
def library() -> ctypes.CDLL:
    """Loads the library at its first use, so that a program may import this package and then fork."""
    path = library_path()
    try:
        loaded = ctypes.CDLL(str(path))
        version = loaded.paimonidx_abi_version()
    except (OSError, AttributeError) as error:
        raise PaimonIdxError(f"cannot load {path}: {error}") from error
    if version != abi.VERSION:
        raise PaimonIdxError(f"{path} has ABI version {version}, but this package needs {abi.VERSION}")
    loaded.paimonidx_cancel_on_sigint(ctypes.c_bool(True))
    return loaded


@functools.cache
def _function(name: str) -> tuple[Callable[..., int], tuple[None, ...]]:
    """Returns a function, and the NULL token that it takes before its error, if any."""
    signature = abi.SIGNATURES[name]
    function = library()[f"paimonidx_{name}"]
    function.argtypes = [*(abi.ARGUMENT_TYPES[code] for code in signature), c_void_p]
    return function, (None,) * signature.count("t")


@functools.cache
def _releaser(address: int) -> Callable[[int], None]:
    return abi.Release(address)


def release(owner: ctypes.Structure) -> None:
    """Calls the release callback of a struct, unless it is empty or has been moved."""
    if callback := owner.release:
        _releaser(callback)(addressof(owner))


def call(name: str, *arguments: object) -> None:
    """Calls paimonidx_<name>, logs the library's events, and raises the exception for its status."""
    if events.log.getEffectiveLevel() != _queued_level:
        _queue_events()
    try:
        _call(name, arguments)
    finally:
        if _has_events()():
            _log_events()


def _call(name: str, arguments: tuple[object, ...]) -> None:
    function, token = _function(name)
    error = abi.Error()
    try:
        if name in abi.CHANGES:
            status = _change(function, (*arguments, *token), error)
        else:
            status = function(*arguments, *token, byref(error))
        if status:
            raise _exception(status, error)
    finally:
        if error.release:
            release(error)


def _change(function: Callable[..., int], arguments: tuple[object, ...], error: abi.Error) -> int:
    """Records the outcome from error alone: a signal handler that raises as the call returns loses its status."""
    error.message = b"not called"  # every call overwrites it
    try:
        outcome.current.committed = None
        return function(*arguments, byref(error))
    finally:
        outcome.current.committed = _committed(error) if error.release else error.message is None


def _committed(error: abi.Error) -> bool | None:
    return abi.COMMITTED[library().paimonidx_error_outcome(byref(error))]


def _exception(status: int, error: abi.Error) -> BaseException:
    kind = BY_STATUS.get(status, PaimonIdxError)
    if kind is CancelledError and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        return KeyboardInterrupt()  # the handler's own was raised inside a callback, and lost there
    exception = kind(error.message.decode(errors="replace"))
    exception.committed = _committed(error)
    return exception


_queued_level: int | None = None


def _queue_events() -> None:
    """Gives the library the logger's level, so that it never makes the events below it."""
    global _queued_level
    level = events.log.getEffectiveLevel()
    _call("queue_events", (min(level, 2**31 - 1),))
    _queued_level = level


@functools.cache
def _has_events() -> Callable[[], bool]:
    """This prototype keeps the GIL, since the function only reads a flag."""
    return ctypes.PYFUNCTYPE(ctypes.c_bool)(("paimonidx_has_events", library()))


def _log_events() -> None:
    output = abi.Bytes()
    try:
        _call("take_events", (byref(output),))
        text = ctypes.string_at(output.data, output.size)
    finally:
        release(output)
    for event in json.loads(text.decode(errors="replace")):
        events.emit(event)


def sized(struct: type[Struct], **fields: object) -> Struct:
    return struct(sizeof(struct), **fields)


def call_for_bytes(name: str, *arguments: object) -> bytes:
    output = abi.Bytes()
    try:
        call(name, *arguments, byref(output))
        return ctypes.string_at(output.data, output.size)
    finally:
        release(output)


def call_for_json(name: str, *arguments: object) -> Any:
    return json.loads(call_for_bytes(name, *arguments).decode(errors="replace"))


def call_for_number(name: str, *arguments: object) -> int:
    output = c_int64()
    call(name, *arguments, byref(output))
    return output.value


def call_for_result(name: str, *arguments: object) -> abi.WriteResult:
    result = sized(abi.WriteResult)
    call(name, *arguments, byref(result))
    return result


def call_for_schema(name: str, *arguments: object) -> pa.Schema:
    output = abi.ArrowSchema()
    try:
        call(name, *arguments, byref(output))
        return pa.Schema._import_from_c(addressof(output))
    finally:
        release(output)


class Handle:
    """Receives a handle and closes it when dropped, so that no exception can come in between."""

    def __init__(self, closer: str) -> None:
        self.pointer = c_void_p()
        # Closing twice is harmless: the library never reuses a handle.
        self.close = functools.partial(_function(closer)[0], self.pointer, None)

    # This destructor runs no Python code, in which a pending KeyboardInterrupt would be raised and lost.
    __del__ = property(operator.attrgetter("close"))


# A prototype of our own: the argtypes of ctypes.pythonapi's functions are shared with every other package.
capsule_pointer: Callable[[object, bytes], int] = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
