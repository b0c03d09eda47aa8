"""Settings and counters that all tables of the process share."""

from ctypes import c_int64

from .. import _native
from . import arguments


def set_cache_limit(size: int) -> None:
    """Bounds, in bytes, the cache of metadata and index blocks. 0 turns it off."""
    limit = arguments.integer("size", size)
    _native.call("set_cache_limit", limit)
    _native.settings["set_cache_limit"] = (limit,)


def release_memory() -> None:
    """Returns unused memory to the system now, not after the library has been idle for a while."""
    _native.call("release_memory")


def _counter(name: str) -> int:
    function = _native.library()[f"paimonidx_{name}"]
    function.restype = c_int64
    return int(function())


def bytes_read() -> int:
    """Counts the bytes that this process has read from table files."""
    return _counter("bytes_read")


def live_handles() -> int:
    """Counts the tables, scans and streams that are open, for finding leaks."""
    return _counter("live_handles")


def live_bytes() -> int:
    """Counts the bytes of results that are still in use, for finding leaks."""
    return _counter("live_bytes")
