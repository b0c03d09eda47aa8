"""Converts columns of cells to the table's types."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeAlias

import pyarrow as pa

from ..._input.variants import is_variant
from ..kernels import Column, Type, is_number, null_where, pc
from ..terminal import quoted
from .cells import BadValueError, Names, Style, WholeColumn, present, refuse
from .json_text import DECODER, cell
from .numbers import Numbers
from .times import Times

Convert: TypeAlias = Callable[[Column], Column]

_TRUE = ["true", "t", "yes", "y", "on", "1", "1.0"]
_FALSE = ["false", "f", "no", "n", "off", "0", "0.0"]


def with_nulls(text: Column, style: Style) -> Column:
    """Applies --null."""
    return null_where(pc.is_in(text, pa.array(style.null, pa.string())), text) if style.null else text


def as_loaded(field: Type) -> Type:
    """Returns a column with the type that its text converts to: JSON for a VARIANT, and a list for a VECTOR."""
    kind = field.type
    if is_variant(field):
        kind = pa.string()
    elif pa.types.is_struct(kind):
        kind = pa.struct(map(as_loaded, kind))
    elif pa.types.is_map(kind):
        kind = pa.map_(kind.key_field, as_loaded(kind.item_field))
    elif pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        kind = pa.list_(as_loaded(kind.value_field))
    return field.with_type(kind)


def converter(field: Type, style: Style, whole_column: WholeColumn) -> Convert:
    """Returns a function for the successive blocks of one column. Cells that are not text pass through."""
    from_text = _from_text(field.type, style, whole_column)

    def convert(values: Column) -> Column:
        if pa.types.is_string(values.type):
            values = from_text(with_nulls(values, style))
        if not field.nullable and values.null_count:
            refuse(values.is_null(), "is missing, but the column is NOT NULL")
        return values

    return convert


def _from_text(kind: Type, style: Style, whole_column: WholeColumn) -> Convert:
    if is_number(kind):
        return Numbers(kind, style, whole_column)
    if pa.types.is_temporal(kind):
        return Times(kind, style, whole_column)
    if pa.types.is_boolean(kind):
        return _booleans
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return _binaries
    if pa.types.is_nested(kind):
        return partial(_nested, kind, replace(style, decimal=".", grouping=False, null=()))
    return _nothing if pa.types.is_null(kind) else lambda text: text


def _nothing(text: Column) -> Column:
    refuse(present(text).is_valid(), "is for a column of a type that paimonidx cannot write")
    return pa.nulls(len(text))


def _booleans(text: Column) -> Column:
    text = present(text)
    position = pc.index_in(pc.ascii_lower(text), pa.array(_TRUE + _FALSE))
    refuse(pc.and_(position.is_null(), text.is_valid()), "is not a BOOLEAN, such as true, false, yes, no, 1 or 0")
    return pc.less(position, len(_TRUE))


def _binaries(text: Column) -> Column:
    r"""Reads \x00ff as hexadecimal, as PostgreSQL does, and other text as its UTF-8 bytes."""
    values = []
    for row, value in enumerate(text.to_pylist()):
        try:
            values.append(None if not value else bytes.fromhex(value[2:]) if value[:2] == "\\x" else value.encode())
        except ValueError:
            raise BadValueError(row, "is not pairs of hexadecimal digits after \\x") from None
    return pa.array(values, pa.binary())


def _decoded(text: Column, shape: type) -> Iterator[Any]:
    for row, value in enumerate(present(text).to_pylist()):
        try:
            decoded = None if value is None else DECODER.decode(value)
            (cell(decoded) or "").encode()
        except (ValueError, RecursionError) as error:
            raise BadValueError(row, f"is not valid JSON: {error}") from None
        if not (decoded is None or isinstance(decoded, shape)):
            raise BadValueError(row, f"is not a JSON {'array' if shape is list else 'object'}")
        yield decoded


def _members(field: Type, style: Style, items: list[Any], offsets: list[int]) -> Column:
    """Converts the members of all rows as one column. Row i has those from offsets[i] on."""
    text = pa.array(map(partial(cell, variant=is_variant(field)), items), pa.string())
    try:
        return converter(field, style, lambda: iter([present(text)]))(text)
    except BadValueError as bad:
        shown = quoted(cell(items[bad.row]) or "null")
        raise BadValueError(bisect_right(offsets, bad.row) - 1, f"holds {shown}, which {bad.reason}") from None


def _nested(kind: Type, style: Style, text: Column) -> Column:
    """ARRAY, MAP and ROW values are JSON."""
    rows = list(_decoded(text, list if pa.types.is_list(kind) else dict))
    if pa.types.is_struct(kind):
        return _structs(kind, style, rows)
    offsets = [0, *accumulate(len(row or ()) for row in rows)]
    items = [item for row in rows for item in row or ()]
    if pa.types.is_list(kind):
        child = _members(kind.value_field, style, items, offsets)
    else:
        keys = _members(kind.key_field, style, items, offsets)
        values = _members(kind.item_field, style, [item for row in rows if row for item in row.values()], offsets)
        child = pa.StructArray.from_arrays([keys, values], fields=[kind.key_field, kind.item_field])
    validity = pa.array([row is not None for row in rows], pa.bool_()).buffers()[1]
    buffers: Any = [validity, pa.array(offsets, pa.int32()).buffers()[1]]
    return pa.Array.from_buffers(kind, len(rows), buffers, children=[child])


def _structs(kind: Type, style: Style, rows: list[Any]) -> Column:
    names = Names(pa.schema(kind))
    objects = []
    for number, row in enumerate(rows):
        if row is not None:
            objects.append({names.find(key): item for key, item in row.items()})
            if None in objects[-1] or len(objects[-1]) < len(row):
                raise BadValueError(number, f"must have just the members {', '.join(quoted(f.name) for f in kind)}")
    offsets = [0, *accumulate(int(row is not None) for row in rows)]
    children = [_members(field, style, [row.get(field.name) for row in objects], offsets) for field in kind]
    positions = pa.array([None if row is None else offsets[number] for number, row in enumerate(rows)], pa.int64())
    return pa.StructArray.from_arrays(children, fields=list(kind)).take(positions)
