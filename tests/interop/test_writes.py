"""Upserts, updates, deletes and compaction beside the peers' own."""

import contextlib
import fcntl
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import files, unchanged

from .model import ORDERS, assert_rows, deleted, orders, upserted
from .peers import DATA_EVOLUTION, DELETION_VECTORS, PeerError
from .support import (
    assert_finds,
    assert_finds_through,
    assert_peer_finds_through_index,
    assert_sound,
    delete,
    each_peer_with,
    either_layout,
    either_strategy,
    scan,
)

IGNORE = {"global-index.column-update-action": "IGNORE"}
PAYLOAD = ["amount", "note"]


def indexed_orders(path, **options):
    """Create a table of 60 rows in two commits, with an index on `id`."""
    table = pi.create_table(path, ORDERS, **options)
    table.append(orders(range(30)))
    table.append(orders(range(30, 60)))
    table.build_index(["id"])
    return table, orders(range(60))


def with_value(data, row_id, column, value):
    values = [value if row["id"] == row_id else row[column] for row in data.to_pylist()]
    return data.set_column(data.column_names.index(column), column, pa.array(values, data[column].type))


def assert_peer_agrees(peer, path, data):
    assert_rows(peer.read(path), data)
    assert_peer_finds_through_index(peer, path, data, [("id", "in", list(range(100)))])
    assert_peer_finds_through_index(peer, path, data, [("id", "in", list(range(0, 100, 3)))])


@either_layout
@each_peer_with("bitmap64", ["false", "true"], but=[("pypaimon", "true")])  # It reads 32-bit vectors only.
def test_a_peer_reads_after_each_kind_of_write(peer, path, partition_by, bitmap64):
    table, data = indexed_orders(path, partition_by=partition_by, options={"deletion-vectors.bitmap64": bitmap64})
    for version, strategy in enumerate(["patch", "move", "patch", "move"], 1):
        source = orders([3, 30 + version, 60 + version], version)
        table.upsert(source, on=["id"], strategy=strategy)
        data = upserted(data, source)
        assert_peer_agrees(peer, path, data)
    delete(table, [("tenant", "=", 2)])
    data = deleted(data, [("tenant", "=", 2)])
    assert_peer_agrees(peer, path, data)
    for full in (False, True):
        table.compact(full=full)
        assert_peer_agrees(peer, path, data)


def test_a_peer_reads_after_many_small_upserts_and_their_upkeep(peer, path):
    table, data = indexed_orders(path, partition_by=["part"])
    for version in range(1, 41):
        source = orders([version, 99 - version], version)
        table.upsert(source, on=["id"], strategy="move")
        data = upserted(data, source)
    assert_peer_agrees(peer, path, data)


@either_layout
@either_strategy
def test_we_read_and_write_after_a_peers_upsert_and_delete(peer, path, partition_by, strategy):
    table, data = indexed_orders(path, partition_by=partition_by)
    peer.upsert(path, orders([3, 33, 70], 1), ["id"], update=PAYLOAD)
    peer.delete(path, [("id", "in", [4, 33])])
    data = deleted(upserted(data, orders([3, 33, 70], 1)), [("id", "in", [4, 33])])
    assert_finds_through(["id"], table, data, [("id", "in", [3, 4, 5, 33])])
    assert_finds(table, data, [("id", "=", 70)])

    source = orders([3, 4, 70], 2)
    result = table.upsert(source, on=["id"], strategy=strategy)
    assert (result.updated, result.inserted) == (2, 1)
    assert_rows(peer.read(path), upserted(data, source))
    assert_sound(table)


@either_layout
def test_our_index_stays_in_use_after_javas_compaction(java, path, partition_by):
    table, data = indexed_orders(path, partition_by=partition_by)
    for version, strategy in enumerate(["patch", "move"], 1):
        source = orders([version, 40 + version, 60 + version], version)
        table.upsert(source, on=["id"], strategy=strategy)
        data = upserted(data, source)
    java.compact(path)
    assert_finds_through(["id"], table, data, [("id", "in", [1, 2, 41, 42, 62])])
    assert_sound(table)
    table.upsert(orders([2, 5], 3), on=["id"], strategy="move")
    assert_peer_agrees(java, path, upserted(data, orders([2, 5], 3)))


def assert_changed_key_is_found(table, data):
    """Row 7 has gone from tenant 0 to tenant 99 behind the back of the index on `tenant`."""
    for tenant in (0, 99):
        assert_finds(table, data, [("tenant", "=", tenant)])
    result = table.upsert({"tenant": pa.array([99], pa.int32()), "note": ["found"]}, on=["tenant"], strategy="patch")
    assert (result.updated, result.inserted) == (1, 0)
    table.build_index(["tenant"])
    assert_finds_through(["tenant"], table, with_value(data, 7, "note", "found"), [("tenant", "in", [0, 99])])
    assert_sound(table)


@pytest.mark.parametrize("builder", ["we", "they"])
def test_a_peers_key_change_under_ignore(peer, path, builder):
    peer.create(path, ORDERS, options=DATA_EVOLUTION | IGNORE)
    peer.append(path, orders(range(400)))
    table = pi.open_table(path)
    if builder == "we":
        table.build_index(["tenant"])
    else:
        peer.index(path, ["tenant"])
    peer.upsert(path, {"id": [7], "tenant": [99]}, ["id"])
    assert_changed_key_is_found(table, with_value(orders(range(400)), 7, "tenant", 99))


@pytest.mark.parametrize("builder", ["we", "they"])
def test_rusts_all_column_upsert_slips_a_key_change_past_the_default_policy(rust, path, builder):
    rust.create(path, ORDERS, options=DATA_EVOLUTION)
    rust.append(path, orders(range(400)))
    table = pi.open_table(path)
    if builder == "we":
        table.build_index(["tenant"])
    else:
        rust.index(path, ["tenant"])
    rust.upsert(path, with_value(orders([7]), 7, "tenant", 99), ["id"], update=[])
    assert_changed_key_is_found(table, with_value(orders(range(400)), 7, "tenant", 99))


@pytest.mark.parametrize("expire", [False, True], ids=["with-history", "expired"])
def test_a_key_change_stays_visible_through_javas_compaction(java, path, expire):
    table = pi.create_table(path, ORDERS, options=IGNORE)
    table.append(orders(range(400)))
    table.build_index(["tenant"])
    java.upsert(path, {"id": [7], "tenant": [99]}, ["id"])
    java.compact(path)
    if expire:
        java.expire_snapshots(path, keep=1)
    assert_changed_key_is_found(table, with_value(orders(range(400)), 7, "tenant", 99))


def test_only_the_range_with_a_changed_key_is_scanned(peer, path):
    table = pi.create_table(path, ORDERS, partition_by=["part"], options=IGNORE)
    table.append(orders(range(2_000)))
    table.build_index(["amount"])
    peer.upsert(path, {"id": [2, 7], "part": ["p0", "p1"], "note": ["payload", "payload"]}, ["id"])
    assert scan(table, [("amount", "=", 70)], search_mode="fast").count() == 1
    assert scan(table, [("amount", "=", 70)]).explain().uncovered_rows == 0
    peer.upsert(path, {"id": [7], "part": ["p1"], "amount": [71]}, ["id"])
    found = scan(table, [("amount", "in", [20, 71])])
    assert sorted(found.to_arrow()["id"].to_pylist()) == [2, 7]
    assert 0 < found.explain().uncovered_rows <= 1_000


@either_layout
@pytest.mark.parametrize("earlier_delete", [False, True], ids=["first-vector", "replaced-vector"])
@pytest.mark.parametrize("write", ["move", "patch", "delete"])
def test_javas_compaction_planned_before_our_write_cannot_undo_it(java, path, partition_by, earlier_delete, write):
    java.create(path, ORDERS, partition_by=partition_by, options=DELETION_VECTORS)
    java.append(path, orders(range(30)))
    java.append(path, orders(range(30, 60)))
    java.upsert(path, orders([0, 1, 30, 31]), ["id"], update=PAYLOAD)  # column files, so that there is work
    table, data = pi.open_table(path), orders(range(60))
    table.build_index(["id"])
    if earlier_delete:
        delete(table, [("id", "in", [9, 39])])
        data = deleted(data, [("id", "in", [9, 39])])

    java.plan_compaction(path)
    if write == "delete":
        delete(table, [("id", "in", [3, 34])])
        data = deleted(data, [("id", "in", [3, 34])])
    else:
        table.upsert(orders([3, 34], 1), on=["id"], strategy=write)
        data = upserted(data, orders([3, 34], 1))
    with contextlib.suppress(PeerError):  # It may fail. What it must not do is revive the old rows.
        java.commit_compaction(path)

    assert_finds(table, data)
    assert_peer_agrees(java, path, data)


def test_javas_stream_sees_the_rows_that_we_move_and_insert(java, path):
    table, _ = indexed_orders(path)
    source = orders([3, 70], 1)
    snapshot = table.upsert(source, on=["id"], strategy="move").snapshot_id
    assert_rows(java.stream(path, snapshot), source.append_column("_ROW_KIND", [["+I", "+I"]]))


def test_a_build_refreshes_a_composite_whose_second_column_changed(java, path):
    table = pi.create_table(path, ORDERS, partition_by=["part"], options=IGNORE)
    table.append(orders(range(20)))
    table.build_index(["tenant", "amount"])
    java.upsert(path, {"id": [7], "part": ["p1"], "amount": [71]}, ["id"])
    assert table.indexes()[0].stale_rows == table.build_index(["tenant", "amount"]).rows == 10
    assert scan(table, [("tenant", "=", 0), ("amount", "=", 71)], search_mode="fast").count() == 1


def test_key_bounds_prune_only_the_covered_rows_of_a_split(java, path):
    table, _ = indexed_orders(path)
    java.append(path, orders([70]))
    java.compact(path)
    (split,) = table.scan("id = 70", deferred=True).plan().splits
    assert_rows(split.to_arrow(), orders([70]))


def overtaken(path, ours, theirs):
    """Runs `theirs` after `ours` has read the table and before it commits, which it does under the table's lock."""
    before, lock = files(path), os.open(path, os.O_RDONLY)
    with ThreadPoolExecutor(1) as pool:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            write = pool.submit(ours)
            while files(path) == before and not write.done():
                time.sleep(0.002)
            theirs()
            assert not write.done()
        finally:
            os.close(lock)
        write.result()


OUR_ROWS, THEIR_ROWS = orders([3, 70], 1), orders([3, 4, 70], 2)
# Each write, and what it does to the rows.
OUR_WRITES = {
    "patch": (lambda t: t.upsert(OUR_ROWS, on=["id"], strategy="patch"), lambda data: upserted(data, OUR_ROWS)),
    "move": (lambda t: t.upsert(OUR_ROWS, on=["id"], strategy="move"), lambda data: upserted(data, OUR_ROWS)),
    "delete": (lambda t: t.delete("id IN (5, 70)"), lambda data: deleted(data, [("id", "in", [5, 70])])),
    "build": (lambda t: t.build_index(["amount"]), lambda data: data),
    "compact": (lambda t: t.compact(), lambda data: data),
}
THEIR_WRITES = {
    "append": (lambda peer, path: peer.append(path, orders([70], 2)), lambda data: upserted(data, orders([70], 2))),
    "upsert": (
        lambda peer, path: peer.upsert(path, THEIR_ROWS, ["id"], update=PAYLOAD),
        lambda data: upserted(data, THEIR_ROWS),
    ),
    "delete": (lambda peer, path: peer.delete(path, [("id", "=", 3)]), lambda data: deleted(data, [("id", "=", 3)])),
    "build": (lambda peer, path: peer.index(path, ["amount"]), lambda data: data),
    "compact": (lambda peer, path: peer.compact(path), lambda data: data),
}


@pytest.mark.parametrize("ours", OUR_WRITES)
@pytest.mark.parametrize(
    ("peer", "theirs"),
    [("rust", "append"), ("rust", "upsert"), ("pypaimon", "delete"), ("java", "build"), ("java", "compact")],
    indirect=["peer"],
)
def test_a_write_that_a_peer_overtakes_counts_as_the_later_one(peer, path, theirs, ours):
    table, data = indexed_orders(path, options=IGNORE)
    (our_write, our_effect), (their_write, their_effect) = OUR_WRITES[ours], THEIR_WRITES[theirs]
    overtaken(path, lambda: our_write(table), lambda: their_write(peer, path))
    data = our_effect(their_effect(data))
    assert_rows(peer.read(path), data)
    assert_finds(table, data, [("id", "in", [3, 4, 5, 70])])
    assert_finds(table, data, [("amount", "in", [30, 31, 32, 42, 701, 702])])
    assert_sound(table)


def test_a_conflict_is_raised_only_once_the_retries_are_spent(rust, path):
    table, _ = indexed_orders(path, options=IGNORE | {"commit.max-retries": "2", "commit.min-retry-wait": "1 ms"})
    changes = []

    def change_a_key(done, total):
        if done == total:
            changes.append(len(changes) + 1)
            rust.upsert(path, orders([3], changes[-1]), ["id"], update=PAYLOAD)

    with pytest.raises(pi.ConflictError, match="after 3 tries"):
        table.build_index(["amount"], progress=change_a_key)
    assert changes == [1, 2, 3]
    assert [index.columns for index in table.indexes()] == [["id"]] and len(files(path, "*.index")) == 1


def test_writes_beside_a_column_that_we_cannot_read_leave_it_as_it_is(java, path):
    data = pa.table({"id": [1, 2], "v": [0, 0], "odd": pa.nulls(2, pa.large_binary())})
    java.create(path, data.schema, options=DELETION_VECTORS | {"blob-view-field": "odd"})
    java.append(path, data)
    table = pi.open_table(path)
    table.build_index(["id"])
    for refused in (table.scan().to_arrow, table.compact, lambda: table.update({"v": 1}, "id = 1", strategy="move")):
        with unchanged(path), pytest.raises(pi.UnsupportedError, match="blob-view-field"):
            refused()
    with unchanged(path), pytest.raises(pi.UnsupportedError, match='cannot write column "odd"'):
        table.append({"id": [3]})
    assert table.upsert({"id": [1], "v": [7]}, on=["id"], strategy="auto").strategy == "patch"
    table.delete("id = 2")
    assert_rows(table.scan(columns=["id", "v"]).to_arrow(), {"id": [1], "v": [7]})
    assert_rows(java.read_through_index(path, [("id", ">", 0)]), {"id": [1], "v": [7], "odd": [None]})
    assert_sound(table)
