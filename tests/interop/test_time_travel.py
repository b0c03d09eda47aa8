"""Snapshots, tags and branches that a peer made, and a peer's view of ours."""

import json
from datetime import datetime, timedelta, timezone

import pyarrow as pa
import pytest

import paimonidx as pi

from .model import ORDERS, assert_rows, orders, upserted
from .peers import DATA_EVOLUTION
from .support import assert_finds, assert_finds_through, only


def commit_time(path, snapshot):
    millis = json.loads((path / "snapshot" / f"snapshot-{snapshot}").read_text())["timeMillis"]
    return datetime.fromtimestamp(0, timezone.utc) + timedelta(milliseconds=millis)


def test_we_travel_through_a_peers_history(peer, path):
    peer.create(path, ORDERS, options=DATA_EVOLUTION)
    peer.append(path, orders(range(5)))
    peer.index(path, ["id"])
    peer.create_tag(path, "indexed", 2)
    peer.add_column(path, "later", pa.int64())
    peer.append(path, orders([5]).append_column("later", [[1]]))

    assert_finds(pi.open_table(path, snapshot=1), orders(range(5)))
    assert_finds_through(["id"], pi.open_table(path, tag="indexed"), orders(range(5)), [("id", "in", [1, 5])])
    assert pi.open_table(path, as_of=commit_time(path, 3)).snapshot_id == 3
    assert pi.open_table(path, as_of=commit_time(path, 3) - timedelta(milliseconds=1)).snapshot_id == 2
    assert pi.open_table(path).scan().count() == 6
    with pytest.raises(pi.NotFoundError, match="absent"):
        pi.open_table(path, tag="absent")


def test_a_peer_travels_through_our_history(peer, path):
    table = pi.create_table(path, ORDERS)
    first = table.append(orders(range(5))).snapshot_id
    second = table.upsert(orders([1, 5], 1), on=["id"], strategy="move").snapshot_id
    peer.create_tag(path, "second", second)
    table.delete("id < 4")
    assert_rows(peer.read(path, options={"scan.snapshot-id": str(first)}), orders(range(5)))
    assert_rows(peer.read(path, options={"scan.tag-name": "second"}), upserted(orders(range(5)), orders([1, 5], 1)))


def test_a_tag_outlives_javas_expiry(java, path):
    table = pi.create_table(path, ORDERS)
    table.append(orders(range(5)))
    java.create_tag(path, "first", 1)
    table.delete("id < 2")
    table.compact(full=True)
    java.expire_snapshots(path, keep=1)
    with pytest.raises(pi.NotFoundError):
        pi.open_table(path, snapshot=1)
    assert_finds(pi.open_table(path, tag="first"), orders(range(5)))
    assert_finds(table, orders(range(2, 5)))


@only("java", "pypaimon")
def test_branches_stay_apart(peer, path):
    peer.create(path, ORDERS, options=DATA_EVOLUTION)
    peer.append(path, orders([0, 1]))
    peer.create_tag(path, "fork", 1)
    peer.create_branch(path, "side", "fork")
    peer.append(path, orders([2]))
    peer.append(path, orders([3]), options={"branch": "side"})
    side = pi.open_table(path, branch="side")
    side.append(orders([4]))

    assert_finds(side, orders([0, 1, 3, 4]))
    assert_rows(peer.read(path, options={"branch": "side"}), orders([0, 1, 3, 4]))
    assert_finds(pi.open_table(path), orders([0, 1, 2]))
    with pytest.raises(pi.NotFoundError, match="absent"):
        pi.open_table(path, branch="absent")


def test_our_expiry_keeps_what_javas_tags_and_branches_need(java, path):
    table = pi.create_table(path, ORDERS)
    table.append(orders(range(5)))
    java.create_tag(path, "first", 1)
    java.create_branch(path, "side", "first")
    java.append(path, orders([9]), options={"branch": "side"})
    table.delete("id < 2")
    table.compact(full=True)
    table.expire_snapshots(keep=1)

    assert len(table.snapshots()) == 1
    assert_rows(java.read(path), orders(range(2, 5)))
    assert_rows(java.read(path, options={"scan.tag-name": "first"}), orders(range(5)))
    assert_rows(java.read(path, options={"branch": "side"}), orders([0, 1, 2, 3, 4, 9]))


def test_a_fallback_branch_is_refused_by_name(java, path):
    """The option adds another branch's partitions to every read, so ignoring it would lose rows."""
    java.create(path, ORDERS, partition_by=["part"])
    java.append(path, orders([0]))
    java.create_tag(path, "fork", 1)
    java.create_branch(path, "side", "fork")
    java.append(path, orders([1]), options={"branch": "side"})
    java.set_option(path, "scan.fallback-branch", "side")
    assert_rows(java.read(path), orders([0, 1]))
    with pytest.raises(pi.UnsupportedError, match=r"scan\.fallback-branch"):
        pi.open_table(path).scan().to_arrow()
