"""The peers read what random histories, restores and expiry leave, and we maintain what they wrote."""

import pytest

import paimonidx as pi
from history import ANY_AGE, INDEXES, SWEEP, History, as_sql, passes

from .model import ORDERS, assert_rows, deleted, orders, upserted
from .peers import DELETION_VECTORS, PeerError
from .support import FAST, RUST_BUILD, assert_finds, assert_peer_finds_through_index, assert_sound, either_layout, only

EVERY_ID = [("id", "in", list(range(60)))]


@pytest.mark.parametrize("seed", range(SWEEP))
@pytest.mark.parametrize("partitioned", [False, True], ids=["whole", "partitioned"])
def test_every_peer_reads_a_random_history(java, pypaimon, rust, path, partitioned, seed):
    history = History(path, f"peers {partitioned} {seed}", partitioned=partitioned)
    for _ in range(2):
        for _ in range(25):
            history.step()
        history.append()
        # The peers' fast search skips what a partial build or drop left uncovered.
        for columns, kind in INDEXES:
            history.table.build_index(list(columns), kind=kind)
        history.upsert()
        filters = [history.index_filter(columns) for columns, _ in INDEXES]
        for peer in (java, pypaimon, rust):
            history.assert_found(peer.read(path))
            for where in filters:
                history.assert_found(peer.read(path, where, options=FAST), where)


def peer_step(history, peer):
    """Has a peer change the table at random, indexed columns included, and mirrors that in the model."""
    draw, path = history.random, history.table.path
    step = draw.choice(["append", "upsert", "upsert", "delete", "index", "compact" if peer.name == "java" else "index"])
    if step == "append":
        rows = history.some_rows()
        peer.append(path, history.as_table(rows))
        history.rows += rows
    elif step == "upsert":
        key = ["id", *history.partition_by]
        others = [column for column in history.columns if column not in key]
        distinct = {tuple(row[column] for column in key): row for row in history.upsert_source(key, others)}
        source, update = list(distinct.values()), draw.sample(others, draw.randint(1, 2))
        peer.upsert(path, history.as_table(source), key, update=update)
        history.merge(source, key, update)
    elif step == "delete":
        where = [history.condition("id", ["=", "in"])]
        peer.delete(path, where)
        history.rows = [row for row in history.rows if not passes(row, where)]
    elif step == "index":
        columns, kind = draw.choice([index for index in INDEXES if len(index[0]) == 1 or peer.name != "pypaimon"])
        peer.index(path, list(columns), kind=kind, options=RUST_BUILD if peer.name == "rust" else {})
    else:
        try:
            peer.compact(path)
        except PeerError as error:
            if "nothing to compact" not in str(error):
                raise
    return f"{peer.name} {step}"


@pytest.mark.parametrize("seed", range(SWEEP))
@pytest.mark.parametrize("partitioned", [False, True], ids=["whole", "partitioned"])
def test_we_read_a_history_that_the_peers_write_with_us(java, pypaimon, rust, path, partitioned, seed):
    options = {"global-index.column-update-action": "IGNORE"}
    history = History(path, f"shared {partitioned} {seed}", partitioned=partitioned, options=options)
    table = history.table
    history.append(sizes=[40])
    for columns, kind in INDEXES[:2]:
        table.build_index(list(columns), kind=kind)
    for _ in range(30):
        writer = history.random.choice([None, None, java, pypaimon, rust])
        print(peer_step(history, writer) if writer else history.step())
        history.assert_found(table.scan().to_arrow())
        for index in table.indexes():
            where = history.index_filter(index.columns)
            for deferred in (False, True):
                history.assert_found(table.scan(as_sql(where), deferred=deferred).to_arrow(), where)
    for columns, kind in INDEXES:
        table.build_index(list(columns), kind=kind)
        where = history.index_filter(columns)
        history.assert_found(java.read(path, where, options=FAST), where)
    assert_sound(table)


def restored(path, **options):
    """Returns a table whose last commit undid a change of every kind, and its rows."""
    table = pi.create_table(path, ORDERS, **options)
    table.append(orders(range(40)))
    table.build_index(["id"])
    table.upsert(orders([1, 2], 1), on=["id"], strategy="patch")
    table.delete("id = 3")
    good = table.snapshot_id
    table.update({"id": 59}, "id = 4", strategy="patch")
    table.upsert(orders([5, 50], 2), on=["id"], strategy="move")
    table.compact(full=True)
    table.restore(good)
    return table, deleted(upserted(orders(range(40)), orders([1, 2], 1)), [("id", "=", 3)])


@either_layout
def test_a_peer_reads_and_continues_a_restored_table(peer, path, partition_by):
    table, data = restored(path, partition_by=partition_by)
    assert_rows(peer.read(path), data)
    assert_peer_finds_through_index(peer, path, data, EVERY_ID)
    for version, strategy in enumerate(["patch", "move"], 3):
        table.upsert(orders([2, 3, 4, 50], version), on=["id"], strategy=strategy)
        data = upserted(data, orders([2, 3, 4, 50], version))
        assert_peer_finds_through_index(peer, path, data, EVERY_ID)
    peer.upsert(path, orders([1, 55], 5), ["id"], update=["amount", "note"])
    assert_finds(table, upserted(data, orders([1, 55], 5)), EVERY_ID)
    assert_sound(table)


def test_a_restore_survives_javas_expiry_one_snapshot_at_a_time(java, path):
    table, data = restored(path)
    for keep in range(len(table.snapshots()) - 1, 0, -1):
        java.expire_snapshots(path, keep)
    assert len(table.snapshots()) == 1
    assert_sound(table)
    assert_peer_finds_through_index(java, path, data, EVERY_ID)


def test_a_peers_stale_index_is_reported_and_not_restored(peer, path):
    peer.create(path, ORDERS, options={**DELETION_VECTORS, "global-index.column-update-action": "IGNORE"})
    peer.append(path, orders(range(20)))
    peer.index(path, ["amount"], options={"deletion-vectors.enabled": "false"} if peer.name == "rust" else {})
    peer.upsert(path, orders([7], 1), ["id"], update=["amount", "note"])
    table = pi.open_table(path)
    [problem] = table.verify().problems
    assert "is stale" in problem
    stale = table.snapshot_id
    table.append(orders([30]), mode="overwrite")
    table.restore(stale)
    assert_peer_finds_through_index(peer, path, orders([7], 1), [("amount", "=", 71)])
    assert_sound(table)


@only("java", "pypaimon")
def test_expiry_spares_a_peers_branches_and_tags(peer, path):
    table = pi.create_table(path, ORDERS)
    table.append(orders(range(10)))
    peer.create_tag(path, "start", 1)
    peer.create_branch(path, "work", "start")
    table.delete_tag("start")
    branch = pi.open_table(path, branch="work")
    branch.append(orders([20]), mode="overwrite")
    branch.create_tag("kept")
    branch.append(orders([21]), mode="overwrite")
    table.append(orders([30]), mode="overwrite")

    assert table.expire_snapshots(keep=1).snapshots == 1
    assert_rows(pi.open_table(path, branch="work", snapshot=1).scan().to_arrow(), orders(range(10)))
    assert branch.expire_snapshots(keep=1).snapshots == 2
    table.remove_orphans(older_than=ANY_AGE)
    assert_rows(peer.read(path), orders([30]))
    assert_rows(peer.read(path, options={"branch": "work"}), orders([21]))
    assert_rows(pi.open_table(path, branch="work", tag="kept").scan().to_arrow(), orders([20]))
    assert_sound(table)
    assert_sound(branch)


def test_expiry_keeps_what_java_keeps(java, tmp_path):
    """With sidecars, file indexes and a compaction, both leave the same kinds of files."""
    options = {"file-index.bloom-filter.columns": "sku", "file-index.in-manifest-threshold": "1 b"}
    left = []
    for name in ("ours", "theirs"):
        path = tmp_path / "db.db" / name
        java.create(path, ORDERS, options={**options, "manifest.sidecar.enabled": "true"})
        for start in (0, 10, 20):
            java.append(path, orders(range(start, start + 10)))
        java.compact(path)
        java.append(path, orders([40]))
        if name == "ours":
            pi.open_table(path).expire_snapshots(keep=1)
            assert pi.open_table(path).remove_orphans(older_than=ANY_AGE).files == []
        else:
            java.expire_snapshots(path, 1)
        assert_rows(java.read(path), orders([*range(30), 40]))
        left.append(sorted((file.parent.name, file.suffix) for file in path.rglob("*") if file.is_file()))
    assert left[0] == left[1]
    assert {("bucket-0", ".index"), ("manifest", ".sidecar")} <= set(left[0])


def test_a_primary_key_table_is_restored_and_expired(java, path):
    java.create(path, ORDERS, primary_key=["id"], options={"bucket": "2", "changelog-producer": "input"})
    java.append(path, orders(range(10)))
    java.compact(path)  # moves the files up a level under the same names
    table = pi.open_table(path)
    table.expire_snapshots(keep=1)
    assert not list(path.rglob("changelog-*"))
    java.append(path, orders([1], 1))
    good = table.snapshot_id
    java.append(path, orders([1, 2], 2))
    java.compact(path)
    table.restore(good)
    table.expire_snapshots(keep=1)
    java.append(path, orders([3], 3))
    assert_rows(java.read(path), upserted(upserted(orders(range(10)), orders([1], 1)), orders([3], 3)))
    assert table.remove_orphans(older_than=ANY_AGE).files == []
    assert_sound(table)
