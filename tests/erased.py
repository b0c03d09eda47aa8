"""Looks for values in every file under a directory, compressed or not."""

import base64
import json
import re

import pyarrow as pa
import pyarrow.parquet as parquet

ZSTD = b"\x28\xb5\x2f\xfd"


def _frames(data):
    """Parquet pages, Avro blocks and index blocks are all Zstandard frames."""
    for found in re.finditer(re.escape(ZSTD), data):
        yield pa.CompressedInputStream(
            pa.BufferReader(data[found.start() : _frame_end(data, found.start())]), "zstd"
        ).read()


def _frame_end(data, at):
    flags = data[at + 4]
    single = flags >> 5 & 1
    at += 5 + (1 - single) + (0, 1, 2, 4)[flags & 3] + (single, 2, 4, 8)[flags >> 6]
    while True:
        head = int.from_bytes(data[at : at + 3], "little")
        at += 3 + (1 if head >> 1 & 3 == 1 else head >> 3)
        if head & 1:
            return at + (flags & 4)


def contents(file):
    data = file.read_bytes()
    parts = [data, *_frames(data)]
    if file.suffix == ".parquet":  # an encoding may split a value
        parts.append(json.dumps(parquet.ParquetFile(file).read().to_pylist(), default=str).encode())
    for text in re.findall(rb'"((?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)"', data):
        parts.append(base64.b64decode(text))
    return b"\0".join(parts)


def holders(text, *directories):
    """Return the paths that have the text in their names or their contents."""
    return sorted(
        str(path)
        for directory in directories
        for path in directory.rglob("*")
        if text in path.name or (path.is_file() and text.encode() in contents(path))
    )
