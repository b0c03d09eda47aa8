"""Arrow values as plain JSON: what the Java peer is sent, and what the tests compare.

A timestamp is nanoseconds, a time milliseconds and a date days. Floats and decimals are text, so
that NaN equals NaN and the zeros differ. Bytes are hex, a map is a list of pairs, a row an object.
"""

import json
from decimal import Decimal

import pyarrow as pa

NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def rows(table):
    """Return a table's rows in a fixed order, whatever its row order, column order and Arrow layouts."""
    return sorted(encode_table(table.select(sorted(table.column_names))), key=json.dumps)


def encode_table(table):
    columns = [[encode(value) for value in column] for column in table.columns]
    return [dict(zip(table.column_names, row, strict=True)) for row in zip(*columns, strict=True)]


def decode_table(records, schema):
    return pa.table([pa.array([decode(r[f.name], f.type) for r in records], f.type) for f in schema], schema=schema)


def encode(scalar):
    if not scalar.is_valid:
        return None
    kind = scalar.type
    if pa.types.is_timestamp(kind):
        return scalar.value * NANOS[kind.unit]
    if pa.types.is_time(kind):
        return scalar.value * NANOS[kind.unit] // NANOS["ms"]
    if pa.types.is_date32(kind):
        return scalar.value
    if pa.types.is_map(kind):
        return [[encode(entry[0]), encode(entry[1])] for entry in scalar.values]
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return [encode(element) for element in scalar.values]
    if pa.types.is_struct(kind):
        return {field.name: encode(scalar[field.name]) for field in kind}
    match value := scalar.as_py():
        case float():
            return json.dumps(value)
        case Decimal():
            return format(value, "f")
        case bytes():
            return value.hex()
    return value


def decode(value, kind):
    if value is None:
        return None
    if pa.types.is_timestamp(kind):
        return value // NANOS[kind.unit]
    if pa.types.is_floating(kind):
        return float(value)
    if pa.types.is_decimal(kind):
        return Decimal(value)
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return bytes.fromhex(value)
    if pa.types.is_map(kind):
        return [(decode(k, kind.key_type), decode(v, kind.item_type)) for k, v in value]
    if pa.types.is_list(kind):
        return [decode(element, kind.value_type) for element in value]
    if pa.types.is_struct(kind):
        return {field.name: decode(value[field.name], field.type) for field in kind}
    return value
