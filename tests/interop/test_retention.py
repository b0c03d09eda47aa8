"""Expiry and orphan removal, case by case beside Java's."""

import pytest

import paimonidx as pi
from history import ANY_AGE

from .model import ORDERS, assert_rows, orders
from .peers import DATA_EVOLUTION
from .support import assert_sound

LONG_CHANGELOGS = {
    "snapshot.num-retained.min": "1",
    "snapshot.num-retained.max": "2",
    "changelog.num-retained.max": "6",
}
WRITE_ONLY = {"write-only": "true"}


def ids(path, kind):
    return sorted(int(file.name.partition("-")[2]) for file in path.glob(f"{kind}/{kind}-*"))


@pytest.mark.parametrize("keep", [None, 1])
@pytest.mark.parametrize(
    ("primary_key", "options"),
    [([], {}), (["id"], {"bucket": "1"}), (["id"], {"bucket": "1", "changelog-producer": "input"})],
    ids=["append", "keyed", "producer"],
)
def test_changelogs_outlive_their_snapshots_without_a_gap(java, path, primary_key, options, keep):
    java.create(path, ORDERS, primary_key=primary_key, options=LONG_CHANGELOGS | WRITE_ONLY | options)
    for row in range(1, 5):
        java.append(path, orders([row]))
    java.retention(path, "expire")
    java.compact(path)
    for row in range(6, 8):
        java.append(path, orders([row]))

    table = pi.open_table(path)
    table.expire_snapshots(keep=keep)
    assert table.remove_orphans(older_than=ANY_AGE).files == []
    assert ids(path, "snapshot") == ([7] if keep else [6, 7])
    assert ids(path, "changelog") + ids(path, "snapshot") == [2, 3, 4, 5, 6, 7]
    assert java.stream(path, 2)["id"].to_pylist() == [2, 3, 4, 6, 7]
    assert_sound(table)

    for row in range(8, 10):
        java.append(path, orders([row]), options={"write-only": "false", "num-sorted-run.compaction-trigger": "99"})
    assert ids(path, "changelog") == [4, 5, 6, 7]
    assert java.stream(path, 4)["id"].to_pylist() == [4, 6, 7, 8, 9]


def fast_forwarded(java, path):
    """Snapshots 1 and 2 are the main branch's. 3 and 4 come from a branch, and 3 has a file that 2 and 4 lack."""
    table = pi.create_table(path, ORDERS)
    table.append(orders([1]))
    java.create_tag(path, "start", 1)
    java.create_branch(path, "work", "start")
    table.append(orders([2]))
    branch = pi.open_table(path, branch="work")
    branch.append(orders([12]))
    branch.append(orders([13]))
    branch.append(orders([14]), mode="overwrite")
    branch.expire_snapshots(keep=2)
    java.retention(path, "fast_forward", "work")
    java.retention(path, "delete_branch", "work")
    return pi.open_table(path)


@pytest.mark.parametrize("keep", [4, 3])
def test_snapshots_with_consecutive_ids_may_have_different_histories(java, path, keep):
    table = fast_forwarded(java, path)
    table.expire_snapshots(keep=keep)
    table.remove_orphans(older_than=ANY_AGE)
    for snapshot, rows in {2: [1, 2], 3: [1, 12, 13], 4: [14]}.items():
        assert_rows(pi.open_table(path, snapshot=snapshot).scan().to_arrow(), orders(rows))
    assert_rows(java.read(path, options={"scan.snapshot-id": "3"}), orders([1, 12, 13]))


def test_a_branch_may_start_from_a_tag_whose_changelog_has_expired(java, path):
    java.create(path, ORDERS, primary_key=["id"], options={"bucket": "1", "changelog-producer": "input"})
    java.append(path, orders([1]))
    java.create_tag(path, "start", 1)
    java.append(path, orders([2]))
    java.expire_snapshots(path, 1)
    java.create_branch(path, "work", "start")
    assert pi.open_table(path).remove_orphans(older_than=ANY_AGE).files == []


def test_a_plan_of_reassigned_row_ids_lives_as_long_as_its_snapshot(java, path):
    java.create(path, ORDERS, partition_by=["part"], options=DATA_EVOLUTION)
    for start in (0, 4, 8):
        java.append(path, orders(range(start, start + 4)))
    before = set(path.glob("manifest/*"))
    java.retention(path, "reassign_row_ids")
    [plan] = (file for file in set(path.glob("manifest/*")) - before if "manifest" not in file.name)

    table = pi.open_table(path)
    table.expire_snapshots(keep=1)
    assert table.remove_orphans(older_than=ANY_AGE).files == []
    assert plan.exists()
    table.append(orders([20]))
    table.expire_snapshots(keep=1)
    assert not plan.exists()
    assert_sound(table)
