"""Small operations on whole columns, shared by loading and printing."""

from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute

# pyarrow makes its kernels at run time, and the type of a column is known only then.
pc: Any = pyarrow.compute
Column: TypeAlias = Any
Type: TypeAlias = Any


def is_number(kind: Type) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def first(mask: Column) -> int | None:
    """Returns the position of the first true value."""
    return int(pc.index(mask, True).as_py()) if mask.true_count else None


def matches(text: Column, pattern: str) -> Column:
    """Tests whole values against an RE2 pattern."""
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def null_where(mask: Column, values: Column) -> Column:
    return pc.if_else(mask, pa.scalar(None, values.type), values) if mask.true_count else values


def joined(*parts: Column) -> Column:
    """Concatenates columns and constants, row by row."""
    return pc.binary_join_element_wise(*parts, "")


def characters(text: Column) -> bytes:
    """Returns the bytes of all values end to end, which is the quickest way to rule a character out."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return b""
    bounds = memoryview(offsets).cast("B")[: 4 * (text.offset + len(text) + 1)].cast("i")
    return bytes(data[bounds[text.offset] : bounds[-1]])


def one_value(data: Any) -> Column:
    """Views bytes as a binary column of one value, without a copy."""
    offsets = pa.array([0, len(data)], pa.int64()).buffers()[1]
    buffers: Any = [None, offsets, pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), 1, buffers)
