"""Every kind of table, with the columns id, part, n and text, in which id and part are a key."""

import os

import pyarrow as pa

import paimonidx as pi

SCHEMA = pa.schema(
    [pa.field("id", pa.int64(), False), pa.field("part", pa.int32(), False), ("n", pa.int64()), ("text", pa.string())]
)

_PLAIN = {"row-tracking.enabled": "false", "data-evolution.enabled": "false"}
_VECTORS = {"deletion-vectors.enabled": "true"}


def _keyed(**options):
    return {"primary_key": ["id", "part"], "options": {"bucket": "2"} | options}


KINDS = {
    "patch": {"options": {"paimonidx.upsert.strategy": "patch"}},
    "move": {"options": {"paimonidx.upsert.strategy": "move"}},
    "vectors": {"options": _PLAIN | _VECTORS},
    "copy-on-write": {"options": _PLAIN | {"deletion-vectors.enabled": "false"}},
    "bucketed": {"options": _PLAIN | _VECTORS | {"bucket": "2", "bucket-key": "id"}},
    "keyed": _keyed(),
    "keyed-vectors": _keyed(**_VECTORS),
    "keyed-dynamic": _keyed(bucket="-1"),
    "keyed-input": _keyed(**{"changelog-producer": "input"}),
    "keyed-lookup": _keyed(**{"changelog-producer": "lookup"}),
    "keyed-full-compaction": _keyed(**{"changelog-producer": "full-compaction"}),
}


def create_kind(path, kind, **arguments):
    return pi.create_table(path, SCHEMA, **KINDS[kind], **arguments)


def batch(*ids, n=0):
    return pa.Table.from_pylist([{"id": i, "part": i % 3, "n": n, "text": f"row {i}"} for i in ids], SCHEMA)


def kinds_to_try(*always):
    """Return these kinds, or with PAIMONIDX_SWEEP all."""
    return list(KINDS) if "PAIMONIDX_SWEEP" in os.environ else always
