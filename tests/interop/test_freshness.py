"""An index is used where it is proved fresh and nowhere else, however little history is left."""

import shutil

import pyarrow as pa
import pytest

import paimonidx as pi

from .model import ORDERS, deleted, orders, upserted
from .peers import DATA_EVOLUTION, DELETION_VECTORS
from .support import assert_finds, assert_finds_through, assert_sound

POLICY = "global-index.column-update-action"
IGNORE = {POLICY: "IGNORE"}
TENANT = [("tenant", "in", [0, 99])]


def moved(row):
    """That row, given to tenant 99."""
    return orders([row]).set_column(2, "tenant", pa.array([99], pa.int32()))


def compact_and_expire(java, path):
    java.compact(path)
    java.expire_snapshots(path, keep=1)


def stale_rows(table):
    return [index.stale_rows for index in table.indexes()]


@pytest.mark.parametrize("builder", ["we", "they"])
def test_a_changed_key_is_found_after_javas_compaction_and_an_expiry(peer, java, path, builder):
    peer.create(path, ORDERS, options=DATA_EVOLUTION)
    peer.append(path, orders(range(400)))
    table = pi.open_table(path)
    if builder == "we":
        table.build_index(["tenant"])
    else:
        peer.index(path, ["tenant"])
    if peer.name == "pypaimon":  # The only one that holds an all-column upsert to the policy.
        table.set_options(IGNORE)
    peer.upsert(path, moved(7), ["id"], update=[])
    table.set_options({POLICY: "THROW_ERROR"})
    compact_and_expire(java, path)

    data = upserted(orders(range(400)), moved(7))
    assert_finds(table, data, TENANT)
    assert_finds(table, data, [("tenant", "=", 99)])
    assert stale_rows(table) == [1]
    assert table.scan(order_by="tenant DESC", limit=1).to_arrow()["id"].to_pylist() == [7]
    (split,) = table.scan("tenant = 99", deferred=True).plan().splits
    assert split.to_arrow()["id"].to_pylist() == [7]
    table.build_index(["tenant"])
    assert_finds_through(["tenant"], table, data, [("tenant", "=", 99)])
    assert_sound(table)


@pytest.mark.parametrize("policy", ["THROW_ERROR", "DROP_PARTITION_INDEX", "IGNORE"])
def test_a_fresh_index_is_used_after_javas_compaction(java, path, policy):
    java.create(path, ORDERS, options={**DELETION_VECTORS, POLICY: policy})
    java.append(path, orders(range(200)))
    java.delete(path, [("id", "=", 14)])
    table = pi.open_table(path)
    indexes = [(["tenant"], "btree"), (["sku"], "bitmap"), (["sku", "id"], "btree")]  # `sku` has NULLs
    for columns, kind in indexes:
        table.build_index(columns, kind=kind)
    java.upsert(path, orders([7], 1), ["id"], update=["amount", "note"])
    java.append(path, orders([201]))
    compact_and_expire(java, path)

    data = deleted(upserted(orders(range(200)), orders([7], 1)), [("id", "=", 14)])
    assert stale_rows(table) == [0, 0, 0]
    assert_finds_through(["tenant"], table, data, TENANT)


def test_a_verdict_that_skipped_deleted_rows_does_not_serve_an_earlier_snapshot(java, path):
    table = pi.create_table(path, ORDERS)
    table.append(orders(range(100)))
    table.build_index(["tenant"])
    java.upsert(path, moved(7), ["id"], update=["tenant"])
    compact_and_expire(java, path)
    before = table.snapshot_id
    java.delete(path, [("id", "=", 7)])
    assert stale_rows(table) == [0]
    assert_finds(pi.open_table(path, snapshot=before), moved(7), [("tenant", "=", 99)])


def test_a_table_made_again_inherits_no_verdict(java, path):
    """The second table's files have the first one's names and sizes."""
    table = pi.create_table(path, ORDERS)
    table.append(orders(range(100)))
    table.build_index(["amount"])
    java.upsert(path, orders([7]), ["id"], update=["note"])
    compact_and_expire(java, path)
    assert stale_rows(table) == [0]

    other = path.with_name("other")
    pi.create_table(other, ORDERS).append(upserted(orders(range(100)), orders([99], 1)))
    pi.open_table(other).build_index(["amount"])
    [index], [replacement] = (list(root.glob("index/*")) for root in (path, other))
    assert index.stat().st_size == replacement.stat().st_size
    shutil.copytree(path, copy := path.with_name("copy"))
    shutil.copyfile(replacement, copy / "index" / index.name)
    shutil.rmtree(path)
    copy.rename(path)
    assert stale_rows(pi.open_table(path)) == [1]
    assert pi.open_table(path).scan("amount = 990").count() == 1


def test_an_index_that_java_built_after_a_widening_is_used_without_history(java, path):
    java.create(path, ORDERS, options=DATA_EVOLUTION)
    java.append(path, orders(range(50)))
    java.retype_column(path, "tenant", pa.int64())
    java.index(path, ["tenant"])
    java.append(path, orders([51]))
    java.expire_snapshots(path, keep=1)
    assert_finds_through(["tenant"], pi.open_table(path), java.read(path), TENANT)
