"""Columns that a peer added, dropped, renamed or widened, and columns that we added."""

import re
from decimal import Decimal

import pyarrow as pa
import pytest

import paimonidx as pi

from .model import ORDERS, assert_rows, orders
from .peers import DATA_EVOLUTION
from .support import assert_finds, assert_finds_through, assert_peer_finds_through_index, only

either_kind = pytest.mark.parametrize("options", [DATA_EVOLUTION, {}], ids=["data-evolution", "plain"])


@either_kind
def test_added_dropped_and_renamed_columns(peer, path, options):
    peer.create(path, pa.schema([("id", pa.int64()), ("a", pa.int64()), ("b", pa.string())]), options=options)
    peer.append(path, {"id": [1], "a": [10], "b": ["dropped"]})
    table = pi.open_table(path)
    peer.drop_column(path, "b")
    peer.rename_column(path, "a", "renamed")
    peer.add_column(path, "b", pa.string())  # The old name does not revive the old values,
    peer.add_column(path, "a", pa.int64())  # nor take those of the renamed column.
    peer.append(path, {"id": [2], "renamed": [20], "b": ["new"], "a": [200]})
    table.append({"id": [3], "renamed": [30], "b": ["ours"], "a": [300]})

    data = pa.table({"id": [1, 2, 3], "renamed": [10, 20, 30], "b": [None, "new", "ours"], "a": [None, 200, 300]})
    assert table.schema.names == data.column_names
    for where in ([], [("renamed", "=", 10)], [("a", "=", 10)], [("b", "=", "dropped")], [("b", "is null")]):
        assert_finds(table, data, where)
    assert_rows(peer.read(path), data)


WIDENINGS = {
    "tiny": (pa.int8(), -100, pa.int32(), -100, 1_000),
    "whole": (pa.int32(), -5, pa.int64(), -5, 2**40),
    "to_double": (pa.int32(), 7, pa.float64(), 7.0, 0.5),
    "single": (pa.float32(), 0.25, pa.float64(), 0.25, 0.1),
    "price": (pa.decimal128(5, 2), Decimal("-1.29"), pa.decimal128(20, 4), Decimal("-1.2900"), Decimal("1.2345")),
    "moment": (pa.timestamp("ms"), 1_001, pa.timestamp("us"), 1_001_000, 5),
}


@either_kind
def test_widened_columns(peer, path, options):
    old = pa.table({name: pa.array([w[1]], w[0]) for name, w in WIDENINGS.items()})
    data = pa.table({name: pa.array(w[3:], w[2]) for name, w in WIDENINGS.items()})
    peer.create(path, old.schema, options=options)
    peer.append(path, old)
    for field in data.schema:
        peer.retype_column(path, field.name, field.type)
    peer.append(path, data.slice(1))

    table = pi.open_table(path)
    assert table.schema.types == data.schema.types
    assert_finds(table, data)
    for name, widening in WIDENINGS.items():
        assert_finds(table, data, [(name, "=", widening[3])])


@only("java", "pypaimon")
@either_kind
def test_changes_inside_a_row(peer, path, options):
    old = pa.struct([("x", pa.int32()), ("y", pa.string()), ("gone", pa.string())])
    peer.create(path, pa.schema([("id", pa.int64()), ("r", old)]), options=options)
    peer.append(path, {"id": [1, 2], "r": pa.array([{"x": 1, "y": "a", "gone": "g"}, None], old)})
    peer.retype_column(path, "r.x", pa.int64())
    peer.rename_column(path, "r.y", "z")
    peer.drop_column(path, "r.gone")
    peer.add_column(path, "r.gone", pa.string())
    table = pi.open_table(path)
    table.append({"id": [3], "r": [{"x": 2**40, "z": "b", "gone": "back"}]})

    data = {"id": [1, 2, 3], "r": [{"x": 1, "z": "a", "gone": None}, None, {"x": 2**40, "z": "b", "gone": "back"}]}
    assert_rows(table.scan().to_arrow(), data)
    assert_rows(peer.read(path), data)


def test_an_index_follows_its_column_through_a_rename_and_is_left_alone_after_a_widening(java, path):
    java.create(path, ORDERS, options={**DATA_EVOLUTION, "global-index.column-update-action": "IGNORE"})
    java.append(path, orders(range(50)))
    table = pi.open_table(path)
    for column in ("id", "tenant", "sku"):
        table.build_index([column])
    java.rename_column(path, "id", "key")
    java.retype_column(path, "tenant", pa.int64())
    java.drop_column(path, "sku")

    data = java.read(path)
    table.append(data.slice(0, 1))
    data = pa.concat_tables([data, data.slice(0, 1)])
    assert_finds_through(["key"], table, data, [("key", "in", [0, 9])])
    assert_finds(table, data, [("tenant", "=", 0)])


def test_a_peer_reads_and_writes_the_columns_and_options_that_we_added(peer, path):
    table = pi.create_table(path, pa.schema([("id", pa.int64()), ("r", pa.struct([("x", pa.int64())]))]))
    table.append({"id": [1, 2], "r": [{"x": 1}, {"x": 2}]})
    table.build_index(["id"])
    table.add_columns(pa.schema([("score", pa.float64()), ("tags", pa.list_(pa.string()))]))
    table.set_options({"file.compression": "snappy"})
    table.upsert({"id": [2], "score": [0.5], "tags": [["a"]]}, on=["id"], strategy="patch")
    peer.add_column(path, "theirs", pa.int64())
    peer.append(path, {"id": [3], "r": [{"x": 3}], "score": [1.5], "tags": [["b"]], "theirs": [7]})

    data = pa.table(
        {
            "id": [1, 2, 3],
            "r": [{"x": 1}, {"x": 2}, {"x": 3}],
            "score": [None, 0.5, 1.5],
            "tags": [None, ["a"], ["b"]],
            "theirs": [None, None, 7],
        }
    )
    assert_finds(table, data)
    assert_rows(peer.read(path), data)
    assert_peer_finds_through_index(peer, path, data, [("id", "=", 2)])
    assert table.options["file.compression"] == "snappy"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (pa.array([10, 9, -1, None]), pa.string()),
        (pa.array(["10", "9", "-1", None]), pa.int64()),
        (pa.array([2**40 + 7, 9, None]), pa.int32()),
        (pa.array([1.75, -2.5, None]), pa.int64()),
        (pa.array([Decimal("1.25"), Decimal("-1.35")]), pa.decimal128(5, 1)),
        (pa.array([-1, 19_723], pa.date32()), pa.timestamp("us")),
        (pa.array([-1, 1_999], pa.timestamp("us")), pa.timestamp("ms")),
    ],
    ids=lambda case: str(getattr(case, "type", case)),
)
def test_other_type_changes_read_as_in_java_or_are_refused(java, path, old, new):
    java.create(path, pa.schema([("v", old.type)]), options=DATA_EVOLUTION)
    java.append(path, {"v": old})
    java.retype_column(path, "v", new)
    data, table = java.read(path), pi.open_table(path)
    try:
        table.scan().to_arrow()
    except pi.UnsupportedError as refusal:
        assert re.search(r"\bv\b", str(refusal))
    else:
        assert_finds(table, data)
        for value in data["v"].drop_null():
            assert_finds(table, data, [("v", "=", value)])
