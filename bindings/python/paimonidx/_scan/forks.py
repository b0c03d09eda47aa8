"""Carries scans into forked children. Each is saved just before a fork, so that one which sees none pays nothing."""

import contextlib
import functools
import os
import weakref
from collections.abc import Callable
from ctypes import byref

from .. import _native
from .._errors import PaimonIdxError
from .._native import Handle

# Not a WeakKeyDictionary, which cannot be listed while another thread adds to it.
_scans: "dict[weakref.ref[Handle], Callable[[], Handle]]" = {}
_forget = _scans.__delitem__  # runs no Python code, in which a KeyboardInterrupt would be lost


def carry(scan: Handle, table: Handle) -> None:
    assert table.reopen is not None
    _scans[weakref.ref(scan, _forget)] = table.reopen


def _save_all() -> None:
    for reference, reopen_table in _scans.copy().items():
        if (scan := reference()) and scan.reopen is None:
            with contextlib.suppress(PaimonIdxError):  # a child that uses it is told to make it again
                scan.reopen = functools.partial(
                    _restore, reopen_table, _native.call_for_bytes("save_scan", scan.pointer)
                )


def _restore(reopen_table: Callable[[], Handle], saved: bytes) -> Handle:
    table, scan = reopen_table(), Handle("close_scan")
    _native.call("restore_scan", table.pointer, saved, byref(scan.pointer))
    return scan


os.register_at_fork(before=_save_all)
