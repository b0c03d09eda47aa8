"""Listing, dropping and compacting partitions, and the dry run of expiry."""

import os
import random

import pyarrow as pa
import pytest

import paimonidx as pi
from table_kinds import KINDS, batch, create_kind

every_kind = pytest.mark.parametrize("kind", KINDS)


def filled(path, kind):
    table = create_kind(path, kind, partition_by=["part"])
    table.append(batch(*range(6)))
    table.append(batch(*range(6, 12)))
    return table


def ids(table, where=None):
    return table.scan(where).to_arrow()["id"].to_pylist()


def paths(table, part):
    return {file["path"] for file in table.files().to_pylist() if file["part"] == part}


@every_kind
def test_listings_add_up(path, kind):
    table = filled(path, kind)
    table.delete("id = 4")
    if table.primary_key:
        table.compact(full=True)
    partitions, files, sizes = table.partitions(), table.files(), table.sizes()
    assert partitions.column_names == ["part", "rows", "files", "bytes"]
    assert (partitions["part"].to_pylist(), partitions["rows"].to_pylist()) == ([0, 1, 2], [4, 3, 4])
    assert files["bytes"].to_pylist() == [os.path.getsize(file) for file in files["path"].to_pylist()]
    assert sum(files["rows"].to_pylist()) - sum(files["deleted_rows"].to_pylist()) == 11
    assert (sizes.partitions, sizes.files) == (3, len(files))
    assert sizes.bytes == sum(files["bytes"].to_pylist()) == sum(partitions["bytes"].to_pylist())


def test_listings_of_odd_tables(path):
    table = pi.create_table(path, pa.schema([("rows", pa.string()), ("n", pa.int64())]), partition_by=["rows"])
    assert (len(table.files()), table.partitions().column_names) == (0, ["rows", "_rows", "files", "bytes"])
    table.append({"rows": ["a", None], "n": [1, 2]})
    assert table.drop_partitions([{"rows": None}]).rows == 1
    assert table.partitions()["rows"].to_pylist() == ["a"]


@every_kind
def test_a_drop_opens_no_data_file(path, kind):
    table = filled(path, kind)
    table.build_index("text")
    for file in paths(table, 0) | paths(table, 2):
        os.remove(file)
    data = set(path.rglob("*.parquet"))
    result = pi.open_table(path).drop_partitions([{"part": 0}, {"part": 2}, {"part": 9}])
    assert (result.rows, set(path.rglob("*.parquet"))) == (8, data)
    assert sorted(ids(table)) == [1, 4, 7, 10]
    assert (ids(table, "text = 'row 4'"), ids(table, "text = 'row 3'")) == ([4], [])
    assert table.drop_partitions([]).snapshot_id == result.snapshot_id


@pytest.mark.parametrize("partitions", [None, [{}], [{"id": 1}], "part=1"])
def test_a_vague_drop_is_refused(path, partitions):
    table = filled(path, "move")
    with pytest.raises(pi.InvalidInputError):
        table.drop_partitions(partitions)
    assert table.scan().count() == 12


@every_kind
def test_a_compaction_keeps_to_its_partitions(path, kind):
    table = filled(path, kind)
    table.update({"n": 1}, "id < 3")
    before = [paths(table, part) for part in range(3)]
    table.compact(full=True, partitions=[{"part": 1}])
    assert [paths(table, 0), paths(table, 2)] == before[::2]
    assert len(paths(table, 1)) == len({os.path.dirname(file) for file in before[1]})
    assert sorted(ids(table)) == list(range(12))


@every_kind
def test_order_by_clusters_or_is_refused(path, kind):
    table = filled(path, kind)
    table.build_index("text")
    table.delete("id = 4")
    if "bucket" in KINDS[kind]["options"]:
        with pytest.raises(pi.UnsupportedError, match="order_by"):
            table.compact(order_by="n")
        return
    assert table.compact(order_by="n, id DESC").rows == 11
    assert (ids(table, "part = 1"), ids(table, "text = 'row 7'")) == ([10, 7, 1], [7])
    assert table.verify().problems == []


def test_clustering_beyond_the_memory_limit(path):
    keys = random.Random(1).sample(range(200_000), 200_000)
    rows = {"id": keys, "text": [f"{key:0100}" for key in keys]}
    pi.create_table(path, rows, options={"target-file-row-num": "50000"}).append(rows)
    table = pi.open_table(path, options={"memory_limit": "16 mb"})
    assert table.compact(order_by="id").files == 4
    assert ids(table) == sorted(keys)


def test_blobs_follow_their_rows(path):
    schema = pa.schema([("id", pa.int64()), ("image", pa.large_binary())])
    table = pi.create_table(path, schema, options={"blob-field": "image"})
    table.append({"id": [3, 1], "image": [b"3", b"old"]})
    table.append({"id": [4, 2, 0], "image": [b"4", None, b"0"]})
    table.update({"image": b"1"}, "id = 1")
    table.delete("id = 4")
    table.compact(order_by="id")
    assert table.scan().to_arrow().to_pydict() == {"id": [0, 1, 2, 3], "image": [b"0", b"1", None, b"3"]}
    assert table.verify().problems == []


@pytest.mark.parametrize("kind", ["move", "keyed-input"])
@pytest.mark.parametrize("options", [{}, {"changelog.num-retained.max": "12", "snapshot.num-retained.max": "10"}])
def test_a_dry_run_of_expiry_counts_the_same(path, kind, options):
    table = filled(path, kind)
    table.set_options(options | {"owner": "ops"})
    table.build_index("text")
    table.compact(full=True)
    table.append(batch(12))
    files = set(path.rglob("*"))
    planned = table.expire_snapshots(keep=1, dry_run=True)
    assert set(path.rglob("*")) == files
    assert planned.snapshots > 0
    assert planned == table.expire_snapshots(keep=1)
