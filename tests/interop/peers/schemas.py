"""Paimon's schema JSON to and from Arrow types, independent of the library under test."""

import itertools
import json
import re
from pathlib import Path

import pyarrow as pa

DATA_EVOLUTION = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
DELETION_VECTORS = {**DATA_EVOLUTION, "deletion-vectors.enabled": "true"}

PLAIN_TYPES = {
    "BOOLEAN": pa.bool_(),
    "TINYINT": pa.int8(),
    "SMALLINT": pa.int16(),
    "INT": pa.int32(),
    "BIGINT": pa.int64(),
    "FLOAT": pa.float32(),
    "DOUBLE": pa.float64(),
    "STRING": pa.string(),
    "BYTES": pa.binary(),
    "BLOB": pa.large_binary(),
    "DATE": pa.date32(),
    "TIME(3)": pa.time32("ms"),
}
UNITS = ["s", "ms", "us", "ns"]


def paimon_fields(schema, types=None, ids=None):
    """Describe Arrow fields as Paimon does. `types` names a column's type where Arrow cannot: CHAR(4)."""
    ids = ids or itertools.count()
    types = types or {}
    return [
        {"id": next(ids), "name": f.name, "type": types.get(f.name) or paimon_type(f.type, f.nullable, ids)}
        for f in schema
    ]


def paimon_type(arrow, nullable=True, ids=None):
    suffix = "" if nullable else " NOT NULL"
    if pa.types.is_map(arrow):
        key, value = paimon_type(arrow.key_type, True, ids), paimon_type(arrow.item_type, True, ids)
        return {"type": "MAP" + suffix, "key": key, "value": value}
    if pa.types.is_list(arrow):
        return {"type": "ARRAY" + suffix, "element": paimon_type(arrow.value_type, arrow.value_field.nullable, ids)}
    if pa.types.is_struct(arrow):
        return {"type": "ROW" + suffix, "fields": paimon_fields(arrow, ids=ids)}
    if pa.types.is_decimal(arrow):
        return f"DECIMAL({arrow.precision}, {arrow.scale}){suffix}"
    if pa.types.is_timestamp(arrow):
        return f"TIMESTAMP({3 * UNITS.index(arrow.unit)}){' WITH LOCAL TIME ZONE' if arrow.tz else ''}{suffix}"
    return next(name for name, plain in PLAIN_TYPES.items() if plain == arrow) + suffix


def arrow_fields(fields):
    return [pa.field(f["name"], arrow_type(f["type"]), is_nullable(f["type"])) for f in fields]


def is_nullable(paimon):
    return not (paimon if isinstance(paimon, str) else paimon["type"]).endswith("NOT NULL")


def arrow_type(paimon):
    if isinstance(paimon, str):
        return arrow_scalar_type(paimon.removesuffix(" NOT NULL"))
    if "fields" in paimon:
        return pa.struct(arrow_fields(paimon["fields"]))
    if "key" in paimon:
        return pa.map_(arrow_type(paimon["key"]), arrow_type(paimon["value"]))
    return pa.list_(pa.field("element", arrow_type(paimon["element"]), is_nullable(paimon["element"])))


def arrow_scalar_type(text):
    numbers = [int(n) for n in re.findall(r"\d+", text)]
    match re.match(r"\w+", text).group():
        case "CHAR" | "VARCHAR":
            return pa.string()
        case "BINARY" | "VARBINARY":
            return pa.binary()
        case "VARIANT":
            return pa.string()  # JSON text, for the Java peer to parse
        case "DECIMAL":
            return pa.decimal128(*numbers)
        case "TIME":
            return pa.time32("ms")
        case "TIMESTAMP" | "TIMESTAMP_LTZ":
            return pa.timestamp(UNITS[(numbers[0] + 2) // 3], "UTC" if "LOCAL" in text or "LTZ" in text else None)
    return PLAIN_TYPES[text]


def table_schema(path, branch=None):
    """Return the newest schema of the table at `path`."""
    root = Path(path, "branch", f"branch-{branch}") if branch else Path(path)
    newest = max((root / "schema").glob("schema-*"), key=lambda file: int(file.name.removeprefix("schema-")))
    return pa.schema(arrow_fields(json.loads(newest.read_text("utf-8"))["fields"]))
