"""Formats the values of a column as text or as JSON, in forms that the loaders read back exactly."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal
from typing import Any

import pyarrow as pa

from .._input.variants import is_variant
from .kernels import Column, Type, characters, joined, matches, null_where, pc
from .terminal import CONTROLS, printable

_CONTROL = re.compile(f"[{CONTROLS}]")


def _rewrite(text: Column, pattern: str, rewrite: Callable[[str], str]) -> Column:
    """Applies a Python function to just the values that hold the pattern."""
    chosen = pc.match_substring_regex(text, pattern).fill_null(False)
    if not chosen.true_count:
        return text
    return pc.replace_with_mask(text, chosen, pa.array(map(rewrite, text.filter(chosen).to_pylist()), pa.string()))


def without_controls(text: Column) -> Column:
    return _rewrite(text, f"[{CONTROLS}]", printable)


def as_text(values: Column) -> Column:
    """NULL stays NULL."""
    kind = values.type
    if pa.types.is_nested(kind):
        return null_where(values.is_null(), as_json(values))
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return pa.array([None if value is None else f"\\x{value.hex()}" for value in values.to_pylist()], pa.string())
    if pa.types.is_timestamp(kind) and kind.tz:
        return joined(as_text(values.view(pa.timestamp(kind.unit))), "Z")
    text = values.cast(pa.string())
    if pa.types.is_floating(kind):
        text = pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), joined(text, ".0"), text)
        if b"n" in characters(text):
            text = pc.replace_substring(pc.replace_substring(text, "nan", "NaN"), "inf", "Infinity")
    elif pa.types.is_decimal(kind) and b"E" in characters(text):
        text = _rewrite(text, "E", lambda number: f"{Decimal(number):f}")
    elif pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        whole_seconds = pc.ascii_rtrim(text, "0")
        text = pc.if_else(pc.ends_with(whole_seconds, "."), pc.ascii_rtrim(whole_seconds, "."), text)
    return text


def _controls_escaped(json_text: str) -> str:
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text)


def _escaped(text: str) -> str:
    return _controls_escaped(json.dumps(text, ensure_ascii=False)[1:-1])


def _json_string(text: Column) -> Column:
    return joined('"', _rewrite(text, f'["\\\\{CONTROLS}]', _escaped), '"')


def _member_json(field: Type, values: Column) -> Column:
    if is_variant(field) and pa.types.is_string(field.type):
        return _rewrite(values, f"[{CONTROLS}]", _controls_escaped).fill_null("null")
    return as_json(values)


def json_objects(fields: Iterable[Type], columns: Sequence[Column]) -> Column:
    parts: list[Any] = []
    for field, values in zip(fields, columns, strict=True):
        parts += [f'{"," if parts else "{"}"{_escaped(field.name)}":', _member_json(field, values)]
    return joined(*parts, "}")


def _collect(lists: Column, items: Column, brackets: str) -> Column:
    return joined(brackets[0], pc.binary_join(pa.ListArray.from_arrays(lists.offsets, items), ","), brackets[1])


def as_json(values: Column) -> Column:
    """NULL becomes the text null. JSON has no NaN or infinity, so these become strings."""
    kind = values.type
    if pa.types.is_struct(kind):
        text = json_objects(kind, values.flatten())
    elif pa.types.is_map(kind):
        keys, items = values.values.flatten()
        text = _collect(values, joined(_json_string(as_text(keys)), ":", _member_json(kind.item_field, items)), "{}")
    elif pa.types.is_list(kind):
        text = _collect(values, _member_json(kind.value_field, values.values), "[]")
    elif pa.types.is_fixed_size_list(kind):
        text = as_json(values.cast(pa.list_(kind.value_type)))
    elif pa.types.is_floating(kind):
        text = as_text(values)
        text = pc.if_else(matches(text, "NaN|-?Infinity"), joined('"', text, '"'), text)
    elif pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_boolean(kind):
        text = as_text(values)
    else:
        text = _json_string(as_text(values))
    return pc.if_else(values.is_null(), "null", text) if values.null_count else text
