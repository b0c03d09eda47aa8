"""Keys that each peer writes in its own way. We may widen a probe or decline the index, but miss no row."""

import math
import struct

import pyarrow as pa
import pytest

import paimonidx as pi

from .model import assert_rows
from .peers import DATA_EVOLUTION
from .support import FAST, assert_finds, scan

NEGATIVE_NAN, OTHER_NAN = struct.unpack(">2d", bytes.fromhex("fff8000000000000 7ffc000000000000"))
ODD_FLOATS = {
    "both-zeros": [-1.0, -0.0, 0.0, -0.0, 1.0],
    "zero-first": [0.0, -0.0, 1.0],
    "negative-zero-last": [-1.0, 0.0, -0.0],
    "only-negative-zero": [-0.0],
    "nans": [-math.inf, NEGATIVE_NAN, 1.0, math.nan, OTHER_NAN, math.inf, None],
    "negative-nan": [NEGATIVE_NAN, 1.0, 2.0],
}
OPERATORS = {
    "=": lambda a, b: a == b,
    "!=": lambda a, b: a != b,
    "<": lambda a, b: a < b,
    "<=": lambda a, b: a <= b,
    ">": lambda a, b: a > b,
    ">=": lambda a, b: a >= b,
}


def rank(value):
    """Our order: the zeros are equal, and every NaN is one greatest value."""
    return (1, 0.0) if math.isnan(value) else (0, value)


def indexed_by(peer, path, keys, kind="btree"):
    data = pa.table({"id": pa.array(range(len(keys)), pa.int64()), "k": keys, "v": ["old"] * len(keys)})
    peer.create(path, data.schema, options=DATA_EVOLUTION)
    peer.append(path, data)
    peer.index(path, ["k"], kind=kind)
    return pi.open_table(path), data


@pytest.mark.parametrize("kind", ["btree", "bitmap"])
@pytest.mark.parametrize("width", [pa.float32(), pa.float64()], ids=str)
@pytest.mark.parametrize("case", ODD_FLOATS)
def test_zeros_and_nans_in_a_peers_index(peer, path, case, width, kind):
    keys = ODD_FLOATS[case]
    table, _ = indexed_by(peer, path, pa.array(keys, width), kind)
    for literal in (0.0, -0.0, 1.0, math.nan, -math.inf):
        for operator, holds in OPERATORS.items():
            expected = [i for i, key in enumerate(keys) if key is not None and holds(rank(key), rank(literal))]
            for mode in ("fast", "full"):
                found = scan(table, [("k", operator, literal)], search_mode=mode).to_arrow()
                assert sorted(found["id"].to_pylist()) == expected, f"k {operator} {literal} in {mode} search"


def test_an_upsert_matches_zeros_and_nans_through_a_peers_index(peer, path):
    table, _ = indexed_by(peer, path, pa.array([-0.0, 0.0, NEGATIVE_NAN, math.nan, 1.0]))
    result = table.upsert(pa.table({"k": [0.0, math.nan], "v": ["zero", "nan"]}), on=["k"])
    assert result.inserted == 0
    assert_rows(peer.read(path).select(["id", "v"]), {"id": range(5), "v": ["zero", "zero", "nan", "nan", "old"]})


def test_nanoseconds_in_a_peers_index(peer, path):
    nanos = [-1001, -1, 0, 1, 2, 999, 1000, 1001]
    table, data = indexed_by(peer, path, pa.array(nanos, pa.timestamp("ns")))
    for literal in nanos:
        for operator in OPERATORS:
            assert_finds(table, data, [("k", operator, literal)])
    assert_rows(table.lookup(data.select(["k"]).slice(3, 2)), data.slice(3, 2))
    result = table.upsert(pa.table({"k": pa.array([1, 3], pa.timestamp("ns")), "v": ["new", "new"]}), on=["k"])
    assert (result.updated, result.inserted) == (1, 1)


def test_java_finds_zeros_and_nans_in_our_index(java, path):
    """Java tells the zeros apart, so our files must too."""
    data = pa.table({"id": range(6), "k": [0.0, -0.0, NEGATIVE_NAN, math.nan, -math.inf, 0.0]})
    table = pi.create_table(path, data.schema)
    table.append(data)
    table.build_index(["k"])
    for literal, expected in [(0.0, [0, 5]), (-0.0, [1]), (math.nan, [2, 3]), (-math.inf, [4])]:
        found = java.read_through_index(path, [("k", "=", literal)], options=FAST)
        assert sorted(found["id"].to_pylist()) == expected
