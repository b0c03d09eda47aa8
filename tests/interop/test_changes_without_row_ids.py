"""Upserts, updates and deletes on the append and cross-partition tables that other engines make."""

import random

import pyarrow as pa
import pytest

import paimonidx as pi

from .support import assert_sound, only

SCHEMA = pa.schema({"id": pa.int64(), "part": pa.int32(), "n": pa.int64(), "s": pa.string()})
VECTORS = {"deletion-vectors.enabled": "true"}
BUCKETS = {"bucket": "3", "bucket-key": "id"}
APPEND_TABLES = {
    "plain": ([], {}),
    "partitioned, deletion vectors": (["part"], VECTORS),
    "bucketed, partitioned": (["part"], BUCKETS),
    "bucketed, deletion vectors": ([], BUCKETS | VECTORS),
}


def rows_of(table):
    return sorted(map(tuple, (row.values() for row in table.to_pylist())), key=repr)


def as_table(rows):
    return pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in rows], SCHEMA)


def assert_has(table, rows):
    assert rows_of(table) == sorted(rows, key=repr)


@only("java")
@pytest.mark.parametrize("kind", APPEND_TABLES)
def test_random_changes_to_an_append_table(peer, path, kind):
    partition_by, options = APPEND_TABLES[kind]
    peer.create(path, SCHEMA, partition_by=partition_by, options=options)
    t, rng, model = pi.open_table(path), random.Random(kind), {}

    def new_rows(ids):
        return {i: (i, i % 2, rng.randrange(5), f"s{rng.randrange(100)}") for i in ids}

    steps = ["theirs", "ours", "index", *["upsert", "column", "update", "delete", "theirs"] * 2, "compact", "ours"]
    for number, step in enumerate(steps):
        n = rng.randrange(5)
        if step in ("theirs", "ours"):
            rows = new_rows(range(number * 100, number * 100 + 20))
            peer.append(path, as_table(rows.values())) if step == "theirs" else t.append(as_table(rows.values()))
            model |= rows
        elif step == "upsert":
            rows = new_rows([*rng.sample(sorted(model), 6), 5000 + number])
            result = t.upsert(as_table(rows.values()), on=["id"])
            assert (result.inserted, result.updated) == (1, 6)
            assert result.strategy == ("move" if VECTORS.items() <= options.items() else "rewrite")
            model |= rows
        elif step == "column":
            ids = rng.sample(sorted(model), 4)
            t.upsert({"id": ids, "part": [i % 2 for i in ids], "s": ["changed"] * 4}, on=["id"])
            model |= {i: (*model[i][:3], "changed") for i in ids}
        elif step == "update":
            t.update({"s": "updated"}, f"n = {n}")
            model |= {i: (*row[:3], "updated") for i, row in model.items() if row[2] == n}
        elif step == "delete":
            t.delete(f"n = {n}")
            model = {i: row for i, row in model.items() if row[2] != n}
        elif step == "index":
            t.build_index(["id"])
        else:
            t.compact(full=True)
        assert_has(t.scan().to_arrow(), model.values())
        assert_has(peer.read(path), model.values())
        # Java reads only the bucket that it hashes the key to.
        for i in rng.sample(sorted(model), 3):
            assert_has(peer.read(path, [("id", "=", i)]), [model[i]])
            assert_has(t.scan(f"id = {i}").to_arrow(), [model[i]])
    peer.compact(path)
    assert_has(t.scan().to_arrow(), model.values())
    assert_sound(t)


@pytest.mark.parametrize("options", [{}, BUCKETS], ids=["plain", "bucketed"])
def test_each_peer_reads_rewritten_files(peer, path, options):
    peer.create(path, SCHEMA, options=options)
    peer.append(path, as_table((i, 0, i, "old") for i in range(9)))
    t = pi.open_table(path)
    t.upsert(as_table([(1, 0, 1, "new"), (20, 0, 0, "new")]), on=["id"])
    t.delete("id BETWEEN 2 AND 7")
    assert_has(peer.read(path), [(0, 0, 0, "old"), (1, 0, 1, "new"), (8, 0, 8, "old"), (20, 0, 0, "new")])


@only("java")
def test_a_bucket_keeps_its_order(peer, path):
    peer.create(path, SCHEMA, options={"bucket": "1", "bucket-key": "id"})
    t = pi.open_table(path)
    for i in range(6):
        rows = as_table([(9 - i, 0, 2 * i, ""), (9 - i, 0, 2 * i + 1, "")])
        t.append(rows) if i % 2 else peer.append(path, rows)
        if i == 3:
            t.compact()
    assert peer.read(path)["n"].to_pylist() == list(range(12))


@only("java")
def test_another_count_of_buckets_needs_an_overwrite(peer, path):
    peer.create(path, SCHEMA, options=BUCKETS)
    rows = [(i, 0, i, "") for i in range(9)]
    peer.append(path, as_table(rows))
    peer.set_option(path, "bucket", "2")
    t = pi.open_table(path)
    for write in (lambda: t.append(as_table(rows)), lambda: t.update({"s": "x"}, "TRUE")):
        with pytest.raises(pi.InvalidInputError, match="rescale"):
            write()
    t.append(as_table(rows), mode="overwrite")
    for row in rows:
        assert_has(peer.read(path, [("id", "=", row[0])]), [row])


@only("java")
@pytest.mark.parametrize(
    "options",
    [{"changelog-producer": "input"}, VECTORS, {"merge-engine": "partial-update"}, {"merge-engine": "first-row"}],
    ids=["deduplicate", "deletion vectors", "partial-update", "first-row"],
)
@pytest.mark.parametrize("buffer", [{}, {"write-buffer-size": "1 kb"}], ids=["one load", "many loads"])
def test_a_key_has_one_row_across_partitions(peer, path, options, buffer):
    options = options | {"dynamic-bucket.target-row-num": "4"}
    peer.create(path, SCHEMA, partition_by=["part"], primary_key=["id"], options=options)
    t, rng, model = pi.open_table(path, options=buffer), random.Random(1), {}
    engine = options.get("merge-engine", "deduplicate")
    for _ in range(5):
        rows = [(rng.randrange(15), rng.randrange(3), rng.randrange(9), "s") for _ in range(12)]
        assert t.upsert(as_table(rows)).inserted == len({row[0] for row in rows} - model.keys())
        for row in rows:
            old = model.get(row[0], row)
            model[row[0]] = {"deduplicate": row, "partial-update": (*old[:2], *row[2:]), "first-row": old}[engine]
        if engine == "deduplicate":
            moved, gone = rng.sample(sorted(model), 2)
            t.upsert({"id": [moved], "part": [7]})
            t.delete(f"id = {gone}")
            model[moved] = (moved, 7, *model[moved][2:])
            del model[gone]
        assert_has(t.scan().to_arrow(), model.values())
        assert_has(peer.read(path), model.values())
    assert_sound(t)


@only("java")
def test_what_a_cross_partition_table_refuses(peer, path):
    peer.create(path, SCHEMA, partition_by=["part"], primary_key=["id"])
    t, rows = pi.open_table(path), as_table([(1, 1, 1, "a"), (1, 2, 2, "b")])
    with pytest.raises(pi.UnsupportedError, match="some partitions"):
        t.append(rows, mode="overwrite_partitions")
    with pytest.raises(pi.InvalidInputError, match="no part of"):
        t.upsert(rows, on=["id", "part"])
    t.append(rows, mode="overwrite")
    t.upsert(as_table([(1, 5, 9, "c")]), update=["n"])
    assert_has(peer.read(path), [(1, 2, 9, "b")])


def test_a_lone_retract_keeps_its_key_in_its_partition(path):
    options = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
    t = pi.create_table(path, SCHEMA.remove(3), partition_by=["part"], primary_key=["id"], options=options)
    t.append({"id": [1], "part": [1], "n": [1], "_ROW_KIND": ["-U"]})
    t.append({"id": [1], "part": [2], "n": [5]})
    assert_has(t.scan().to_arrow(), [(1, 1, 4)])
