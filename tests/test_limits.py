"""Each stated limit leaves ample room. Past it, the refusal names the limit and nothing is written."""

import functools

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create, rows, unchanged

MIB = 1 << 20


@pytest.fixture
def table(path):
    return create(path, {"id": [1, 2], "text": ["a", "b"]})


def test_filter_length(table):
    assert table.scan("id = 1".ljust(MIB)).count() == 1
    with pytest.raises(pi.InvalidInputError, match="the limit is 67108864") as refusal:
        table.scan("id = 1".ljust(64 * MIB + 1))
    assert len(str(refusal.value)) < 500


def test_filter_depth(table):
    assert table.scan("(" * 10_000 + "id = 1" + ")" * 10_000).count() == 1
    for opener in ("(", "NOT "):
        with pytest.raises(pi.InvalidInputError, match="more than 10000 levels") as refusal:
            table.scan(opener * 1_000_000 + "id = 1")
        assert len(str(refusal.value)) < 500


def test_parameter_count(table):
    assert table.scan("id IN $ids", params={"ids": range(2, 200_000)}).count() == 1
    with pytest.raises(pi.InvalidInputError, match="100000"):
        table.scan("id = $p0", params={f"p{i}": i for i in range(100_001)})


def nested(depth, wrap):
    """A column whose innermost value is at that depth."""
    return pa.table({"deep": functools.reduce(lambda inner, _: wrap(inner), range(depth - 1), pa.array([7]))})


@pytest.mark.parametrize(
    "wrap",
    [lambda inner: pa.ListArray.from_arrays([0, 1], inner), lambda inner: pa.StructArray.from_arrays([inner], ["f"])],
    ids=["list", "struct"],
)
def test_schema_depth(path, wrap):
    with pytest.raises(pi.InvalidInputError, match=r'"deep.*nested more than 100 deep'):
        pi.create_table(path, nested(101, wrap).schema)
    assert not path.exists()
    # pyarrow itself imports nothing deeper than this.
    data = nested(62, wrap)
    assert create(path, data).scan().to_arrow().to_pylist() == data.to_pylist()
    deepest = pi.create_table(path.with_name("deepest"), nested(100, wrap).schema)
    deepest.append(nested(100, wrap))
    assert deepest.scan().count() == 1 and deepest.verify().problems == []


def test_key_size(table, path):
    table.build_index("text")
    longest = "x" * (16 * MIB - 8)
    table.append({"id": [3], "text": [longest]})
    assert rows(table.scan("text = $t", params={"t": longest}, columns=["id"], search_mode="fast")) == [(3,)]
    with unchanged(path), pytest.raises(pi.InvalidInputError, match="the limit is 16 MiB"):
        table.append({"id": [4], "text": [longest + "x" * 9]})


@pytest.mark.parametrize(
    ("kind", "option"), [("btree", "btree-index.block-size"), ("bitmap", "bitmap-index.dictionary-block-size")]
)
def test_block_size(table, path, kind, option):
    with unchanged(path), pytest.raises(pi.InvalidInputError, match="from 1 b to 256 mb"):
        table.build_index("id", kind=kind, options={option: "257 mb"})
    assert table.build_index("id", kind=kind, options={option: "256 mb"}).rows == 2


def test_partition_values_stay_values(path):
    values = ["../../outside", "/", "..", "a/../b", "%2E%2E%2F", "a\\b", "nul\0", "x" * 253, "日本 語"]
    table = create(path, {"p": values, "id": range(len(values))}, ["id"], partition_by="p")
    assert {file.parent.parent.parent for file in path.parent.parent.rglob("*.parquet")} == {path}
    for number, value in enumerate(values):
        assert rows(table.scan("p = $p", params={"p": value})) == [(value, number)]
    with unchanged(path), pytest.raises(pi.InvalidInputError, match="the limit is 255"):
        table.append({"p": ["fine", "x" * 254], "id": [0, 0]})
