"""The drivers against each other, so that a failure elsewhere points at paimonidx."""

import pyarrow as pa
import pytest

from . import samples
from .model import ORDERS, assert_rows, deleted, matching, orders, upserted
from .peers import DATA_EVOLUTION, DELETION_VECTORS, PeerError
from .support import only


def test_every_type_travels_to_a_peer_and_on_to_java(peer, java, path):
    names = samples.creatable_by(peer)
    data = samples.table(names, range(10))
    peer.create(path, data.schema, types=samples.paimon_types(names))
    peer.append(path, data)
    assert_rows(peer.read(path), data)
    assert_rows(java.read(path), data)


def test_a_peer_indexes_upserts_and_deletes_for_java_to_read(peer, java, path):
    peer.create(path, ORDERS, partition_by=["part"], options=DELETION_VECTORS)
    peer.append(path, orders(range(20)))
    peer.delete(path, [("id", "in", [3, 4])])
    peer.upsert(path, orders([5, 30], 1), ["id"], update=["amount", "note"])
    peer.delete(path, [("id", "=", 6)])
    data = deleted(upserted(orders(range(20)), orders([5, 30], 1)), [("id", "in", [3, 4, 6])])
    assert_rows(java.read(path), data)
    java.index(path, ["id"])
    java.compact(path)
    for where in ([("id", "in", [4, 5, 30])], [("id", ">", 2), ("id", "<=", 9), ("sku", "is not null")]):
        assert_rows(peer.read_through_index(path, where), matching(data, where))


def test_the_proof_of_index_use_can_fail(peer, path):
    peer.create(path, ORDERS, options=DATA_EVOLUTION)
    peer.append(path, orders(range(5)))
    peer.index(path, ["id"])
    assert peer.read_through_index(path, [("id", "=", 3)], row_id=True)["_ROW_ID"].to_pylist() == [3]
    with pytest.raises(AssertionError, match="used no index"):
        peer.read_through_index(path, [("amount", "=", 30)])


@pytest.mark.parametrize("bucket", ["2", "-1"])
def test_java_writes_compacts_and_streams_a_primary_key_table(java, path, bucket):
    schema = pa.schema([("k", pa.int32()), ("v", pa.string())])
    java.create(path, schema, primary_key=["k"], options={"bucket": bucket, "changelog-producer": "input"})
    java.append(path, {"k": [1, 2], "v": ["a", "b"]})
    changes = {"k": [1, 2], "v": ["a", "c"], "_ROW_KIND": ["-D", "+U"]}
    java.append(path, changes)
    java.compact(path)
    assert_rows(java.read(path), {"k": [2], "v": ["c"]})
    assert_rows(java.stream(path, 2), changes)


@only("pypaimon", "rust")
def test_a_peer_writes_a_primary_key_table_for_java_to_read(peer, java, path):
    peer.create(path, ORDERS, primary_key=["id"], options={"bucket": "2"})
    peer.append(path, orders([1, 2]))
    peer.append(path, orders([2, 3], 1))
    assert_rows(java.read(path), upserted(orders([1, 2]), orders([2, 3], 1)))


def test_a_refusal_is_an_error_and_the_peer_lives_on(peer, path):
    peer.create(path, ORDERS)
    with pytest.raises(PeerError):
        peer.create(path, ORDERS)
    assert peer.read(path).num_rows == 0
