"""BTree and bitmap files in each of their forms, in both directions."""

import struct

import pyarrow as pa
import pytest

import paimonidx as pi

from . import samples
from .model import ORDERS, assert_rows, matching, orders, upserted
from .peers import DATA_EVOLUTION
from .support import (
    FAST,
    assert_finds,
    assert_finds_through,
    assert_peer_finds_through_index,
    assert_sound,
    each_peer_with,
    either_layout,
    only,
    scan,
)

SMALL_BLOCKS = {"btree-index.block-size": "512 b"}
FORMS = {
    "default": {},
    "bloom": {"btree-index.bloom-filter.enabled": "true"},
    "version2": {"btree-index.file-version": "2"},
    "zstd": {"btree-index.compression": "zstd"},
    "lz4": {"btree-index.compression": "lz4"},
    "lzo": {"btree-index.compression": "lzo"},
    "many-files": {"sorted-index.records-per-range": "150"},
}
PROBES = {
    "note": [[("note", "=", "order 77 v0")], [("note", "in", ["order 1 v0", "absent", "order 599 v0"])]],
    "sku": [[("sku", "=", "sku-3")], [("sku", "is null")], [("sku", ">=", "sku-2")]],
}
COMPOSITE_PROBES = [
    [("tenant", "=", 3), ("sku", "=", "sku-1")],
    [("sku", "=", "sku-1"), ("tenant", "=", 3)],
    [("tenant", "=", 3)],
    [("tenant", "=", 3), ("sku", ">", "sku-1")],
    [("tenant", "=", 3), ("sku", "is null")],
    [("tenant", "in", [1, 2]), ("sku", "in", ["sku-0", "sku-4"])],
]


def btree_versions(path):
    return {struct.unpack("<i", file.read_bytes()[-8:-4])[0] for file in path.glob("index/btree-*")}


@pytest.mark.parametrize("form", FORMS)
def test_we_read_each_form_of_btree_file(peer, path, form):
    data = orders(range(600))
    peer.create(path, ORDERS, options=DATA_EVOLUTION)
    peer.append(path, data)
    for column in PROBES:
        peer.index(path, [column], options=SMALL_BLOCKS | FORMS[form])
    assert btree_versions(path) == {2 if form == "version2" and peer.name != "pypaimon" else 1}

    table = pi.open_table(path)
    for column, probes in PROBES.items():
        for where in probes:
            assert_finds_through([column], table, data, where)
    assert_sound(table)


@each_peer_with("form", FORMS, but=[("pypaimon", "version2")])  # It misreads version 2, whoever wrote it.
def test_a_peer_reads_each_form_of_our_btree_files(peer, path, form):
    data = orders(range(600))
    table = pi.create_table(path, ORDERS, options=SMALL_BLOCKS | FORMS[form])
    table.append(data)
    for column in PROBES:
        built = table.build_index([column])
        assert (built.files > 1) == (form == "many-files")
    assert btree_versions(path) == {2 if form == "version2" else 1}
    for probes in PROBES.values():
        for where in probes:
            assert_peer_finds_through_index(peer, path, data, where)


@either_layout
def test_fast_search_finds_the_rows_we_wrote_after_the_build(peer, path, partition_by):
    table = pi.create_table(path, ORDERS, partition_by=partition_by)
    table.append(orders(range(20)))
    table.build_index(["id"])
    table.build_index(["sku"], kind="bitmap")
    for first in range(20, 80, 5):  # enough commits for index groups to merge
        table.append(orders(range(first, first + 5)))
    table.upsert(orders([7, 80], 1), on=["id"])
    data = upserted(orders(range(80)), orders([7, 80], 1))
    for where in ([("id", "in", [7, 20, 47, 79, 80])], [("id", ">", 15)], [("sku", "=", "sku-0")]):
        assert_peer_finds_through_index(peer, path, data, where)


@either_layout
def test_we_scan_and_then_index_the_rows_that_a_peer_left_uncovered(peer, path, partition_by):
    data, where = orders(range(300)), [("id", "in", [5, 295])]
    peer.create(path, ORDERS, partition_by=partition_by, options=DATA_EVOLUTION)
    peer.append(path, data.slice(0, 290))
    peer.index(path, ["id"])
    peer.append(path, data.slice(290))
    table = pi.open_table(path)
    assert_finds(table, data, where)
    assert_rows(scan(table, where, search_mode="fast").to_arrow(), orders([5]))

    assert table.build_index(["id"]).rows == 10
    assert_peer_finds_through_index(peer, path, data, where)


def test_a_peer_reads_after_we_drop_an_index(peer, path):
    data = orders(range(20))
    table = pi.create_table(path, ORDERS)
    table.append(data)
    table.build_index(["id"])
    table.build_index(["tenant"])
    table.drop_index(["id"])
    table.append(orders([20]))
    assert_rows(peer.read(path, [("id", "in", [1, 20])], options=FAST), orders([1, 20]))
    assert_peer_finds_through_index(peer, path, orders(range(21)), [("tenant", "=", 6)])


@only("java", "rust")
@either_layout
def test_we_use_a_peers_composite_index(peer, path, partition_by):
    data = orders(range(400))
    peer.create(path, ORDERS, partition_by=partition_by, options=DATA_EVOLUTION)
    peer.append(path, data)
    peer.index(path, ["tenant", "sku"], options=SMALL_BLOCKS)
    table = pi.open_table(path)
    for where in COMPOSITE_PROBES:
        assert_finds_through(["tenant", "sku"], table, data, where)
    assert_finds(table, data, [("sku", "=", "sku-1")])
    keys = {"tenant": [3, 6], "sku": ["sku-1", "absent"]}
    assert_rows(table.lookup(keys), matching(data, COMPOSITE_PROBES[0]))


@either_layout
def test_a_peer_uses_our_composite_index(peer, path, partition_by):
    data = orders(range(400))
    table = pi.create_table(path, ORDERS, partition_by=partition_by, options=SMALL_BLOCKS)
    table.append(data.slice(0, 300))
    table.build_index(["tenant", "sku"])
    table.append(data.slice(300))
    for where in COMPOSITE_PROBES:
        if peer.name == "pypaimon":  # It has no composite indexes, and must pass ours over.
            assert_rows(peer.read(path, where, options=FAST), matching(data, where))
        else:
            assert_peer_finds_through_index(peer, path, data, where)


@only("java", "rust")
@pytest.mark.parametrize("builder", ["we", "they"])
def test_composite_keys_of_every_type(peer, java, path, builder, subtests):
    names = [name for name in samples.KEY_TYPES if peer.name == "java" or not samples.has_nanoseconds(name)]
    data = samples.table(names, range(10))
    java.create(path, data.schema, types=samples.paimon_types(names), options=DATA_EVOLUTION)
    java.append(path, data)
    table = pi.open_table(path)
    for group in (names[:9], names[9:14], names[14:]):  # Nine fields need a second byte of NULL flags.
        key = [samples.column(name) for name in group]
        if builder == "we":
            table.build_index(key)
        else:
            peer.index(path, key)
        with subtests.test(key=key):
            for at in range(4):
                where = [(samples.column(name), "=", samples.TYPES[name].scalars[at]) for name in group]
                assert_finds_through(key, table, data, where)
                assert_peer_finds_through_index(peer, path, data, where)


def bitmap_data():
    # Little-endian byte order would put these integers in another order than their values.
    numbers = pa.array([-1, 1, 2, 256, 65_536, -300, None, 1] * 20, pa.int32())
    return orders(range(160)).append_column("code", numbers)


BITMAP_PROBES = {
    "sku": [[("sku", "=", "sku-3")], [("sku", "in", ["sku-0", "absent", "sku-4"])], [("sku", "is null")]],
    "code": [[("code", "=", code)] for code in (-300, -1, 1, 2, 256, 65_536)] + [[("code", "!=", 1)]],
}
BITMAP_FORMS = {
    "default": {},
    "small-blocks": {"bitmap-index.dictionary-block-size": "16 b"},
    "zstd": {"bitmap-index.compression": "zstd"},
}


@each_peer_with("form", BITMAP_FORMS, but=[("pypaimon", "zstd")])  # It builds no compressed bitmap files.
def test_we_read_a_peers_bitmap_index(peer, path, form):
    data = bitmap_data()
    peer.create(path, data.schema, options=DATA_EVOLUTION)
    peer.append(path, data)
    table = pi.open_table(path)
    for column, probes in BITMAP_PROBES.items():
        peer.index(path, [column], kind="bitmap", options=BITMAP_FORMS[form])
        for where in probes:
            assert_finds_through([column], table, data, where)
    assert_finds(table, data, [("code", ">", 1)])


@pytest.mark.parametrize("form", BITMAP_FORMS)
def test_a_peer_reads_our_bitmap_index(peer, path, form):
    data = bitmap_data()
    table = pi.create_table(path, data.schema)
    table.append(data)
    for column, probes in BITMAP_PROBES.items():
        if (peer.name, column) == ("pypaimon", "code"):
            continue  # It searches integer keys in byte order, and so misreads Java's files too.
        table.build_index([column], kind="bitmap", options=BITMAP_FORMS[form])
        for where in probes:
            assert_peer_finds_through_index(peer, path, data, where)


def test_data_and_index_files_outside_the_table(java, path, tmp_path):
    options = {
        "global-index.external-path": (tmp_path / "indexes").as_uri(),
        "data-file.external-paths": (tmp_path / "data").as_uri(),
        "data-file.external-paths.strategy": "round-robin",
    }
    data = orders(range(20))
    java.create(path, ORDERS, options=DATA_EVOLUTION | options)
    java.append(path, data)
    java.index(path, ["id"])
    assert not [*path.rglob("*.parquet"), *path.rglob("*.index")]
    assert_finds_through(["id"], pi.open_table(path), data, [("id", "in", [3, 19])])
