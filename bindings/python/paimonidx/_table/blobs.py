"""BLOBs as files."""

import ctypes
import io
import os
from typing import Any

from .. import _native
from .._errors import InvalidInputError
from .._native import arguments
from .._native.arguments import Location
from .base import TableBase

# A small read fetches this much, since each is a request to the store.
_BUFFER_BYTES = 256 << 10


class _RawBlob(io.RawIOBase):
    def __init__(self, handle: _native.Handle, size: int) -> None:
        self._handle, self._size, self._position = handle, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        if position < 0:
            raise InvalidInputError(f"cannot seek to {position}, before the start of the BLOB")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        size = memoryview(buffer).nbytes
        memory = (ctypes.c_char * size).from_buffer(buffer)
        count = _native.call_for_number("read_blob", self._handle.pointer, self._position, memory, size)
        self._position += count
        return count

    def readall(self) -> bytes:
        """Takes one range read, where the inherited method takes one for every few kilobytes."""
        rest = bytearray(max(self._size - self._position, 0))
        self.readinto(rest)
        return bytes(rest)

    def close(self) -> None:
        self._handle.close()
        super().close()


class BlobFile(io.BufferedReader):
    """One BLOB as a seekable binary file, from Table.open_blob. size is its length."""

    def __init__(self, handle: _native.Handle, size: int) -> None:
        super().__init__(_RawBlob(handle, size), max(min(size, _BUFFER_BYTES), 1))
        self.size = size


class Blobs(TableBase):
    def open_blob(self, descriptor: bytes) -> BlobFile:
        """Opens the BLOB that a descriptor names, which scans give with blob_descriptors. Nothing is read yet.

        It must lie inside the table, or under a place in the option paimonidx.allowed-paths of open_table.

        >>> films = pi.create_table("warehouse/media.db/films", "id INT, video BLOB")
        >>> _ = films.append({"id": [1], "video": [b"a long film"]})
        >>> [row] = films.scan("id = 1", blob_descriptors=True).to_arrow().to_pylist()
        >>> with films.open_blob(row["video"]) as video:
        ...     video.seek(7), video.read(), video.size
        (7, b'film', 11)
        """
        if not isinstance(descriptor, bytes):
            raise arguments.wrong_type("descriptor", "bytes", descriptor)
        size = ctypes.c_int64()

        def open(table: ctypes.c_void_p) -> _native.Handle:
            handle = _native.Handle("close_blob")
            outputs = ctypes.byref(handle.pointer), ctypes.byref(size)
            _native.call("open_blob", table, descriptor, len(descriptor), *outputs)
            return handle

        return BlobFile(self._child(open), size.value)


def blob_descriptor(path: Location, offset: int = 0, length: int | None = None) -> bytes:
    """Returns the descriptor of a file at an absolute path or URL, or of length bytes of it from offset.

    >>> len(pi.blob_descriptor("/films/a.mp4"))
    41
    """
    start, count = arguments.integer("offset", offset), -1 if length is None else arguments.integer("length", length)
    return _native.call_for_bytes("blob_descriptor", arguments.location("path", path), start, count)
