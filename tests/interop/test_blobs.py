"""BLOB columns in both directions, and the files that Java imports."""

import shutil
from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import paimonidx as pi
from helpers import files, unchanged

from .model import assert_rows, deleted, upserted
from .peers.schemas import DELETION_VECTORS
from .support import assert_sound

BLOB = pa.large_binary()
SCHEMA = pa.schema(
    {"id": pa.int32(), "image": BLOB, "part": pa.string(), "label": pa.string(), "pages": pa.list_(BLOB)}
)
COLUMNS = "id INT, image BLOB, part STRING, label STRING, pages ARRAY<BLOB>"
SMALL_FILES = {"blob.target-file-size": "100b"}


def photos(ids, version=0, label="new"):
    def row(i):
        image = None if i % 5 == 4 else b"%d.%d" % (i, version) * (i % 7 * 3)
        pages = [None, [], [b"a%d" % version, None, b""], [b"%d" % i * 9]][i % 4]
        return {"id": i, "image": image, "part": f"p{i % 2}", "label": label, "pages": pages}

    return pa.Table.from_pylist([row(i) for i in ids], SCHEMA)


def with_value(data, column, values):
    """Give some rows, by id, another value."""
    rows = [{**row, column: values.get(row["id"], row[column])} for row in data.to_pylist()]
    return pa.Table.from_pylist(rows, data.schema)


@pytest.mark.parametrize("partition_by", [[], ["part"]], ids=["whole", "partitioned"])
def test_the_peers_read_our_table_after_each_kind_of_write(java, pypaimon, rust, path, partition_by):
    table = pi.create_table(path, COLUMNS, partition_by=partition_by, options=SMALL_FILES)

    def check(expected):
        assert_rows(table.scan().to_arrow(), expected)
        for peer in (java, pypaimon, rust):
            assert_rows(peer.read(path), expected)
        assert_sound(table)
        return expected

    table.append(photos(range(20)))
    table.build_index("id")
    table.append(photos(range(20, 30)))
    data = check(photos(range(30)))
    change = photos([3, 4, 6, 22, 31], 1, "changed")
    table.upsert(change, on="id")
    data = check(upserted(data, change))
    table.update({"image": None}, "id = 1")
    table.delete("id IN (2, 25)")
    data = check(deleted(with_value(data, "image", {1: None}), [("id", "in", [2, 25])]))
    table.compact()
    check(data)
    table.compact(full=True)
    table.expire_snapshots(keep=1)
    check(data)
    assert_rows(java.read_through_index(path, [("id", "=", 6)]), photos([6], 1, "changed"))

    for version in range(2, 15):  # until their patches merge
        table.upsert(photos([version + 5], version), on="id")
        data = upserted(data, photos([version + 5], version))
    check(data)
    pi.open_table(path, options={"blob-compaction.enabled": True, "blob.target-file-size": "1mb"}).compact()
    java.expire_snapshots(path, 1)
    check(data)
    table.append(photos([7, 8]), mode="overwrite")
    check(photos([7, 8]))


def test_the_peers_read_a_column_that_we_add_and_fill_in_part(java, pypaimon, rust, path):
    table = pi.create_table(path, "id INT")
    table.append({"id": [1, 2]})
    table.append({"id": [3]})
    table.add_columns("image BLOB")
    table.update({"image": b"two"}, "id = 2")
    table.append({"id": [4], "image": [b"four"]})
    table.compact()
    for read in (java.read, pypaimon.read, rust.read, lambda _: table.scan().to_arrow()):
        assert_rows(read(path), {"id": [1, 2, 3, 4], "image": [None, b"two", None, b"four"]})


def test_we_read_and_extend_what_each_peer_appends(peer, java, path):
    java.create(path, SCHEMA, options=DELETION_VECTORS | SMALL_FILES)
    peer.append(path, photos(range(12)))
    table = pi.open_table(path)
    assert table.schema.types == SCHEMA.types
    assert_rows(table.scan().to_arrow(), photos(range(12)))
    table.upsert(photos([2, 12], 1), on="id")
    peer.append(path, photos([13]))
    peer.delete(path, [("id", "=", 3)])
    expected = deleted(upserted(photos([*range(12), 13]), photos([2, 12], 1)), [("id", "=", 3)])
    assert_rows(table.scan().to_arrow(), expected)
    assert_rows(peer.read(path), expected)
    assert_sound(table)


def test_our_patches_win_over_pypaimons_files_with_row_counts_as_sequence_numbers(java, pypaimon, rust, path):
    table, data = pi.create_table(path, COLUMNS, options=SMALL_FILES), photos(range(60))
    pypaimon.append(path, data)
    for ids in ([50, 51], [0, 20, 59], [50]):
        table.upsert(change := photos(ids, table.snapshot_id), on="id")
        assert_rows(table.scan().to_arrow(), data := upserted(data, change))
    for peer in (java, pypaimon, rust):
        assert_rows(peer.read(path), data)


def test_we_read_pypaimons_updates(pypaimon, path):
    table = pi.create_table(path, COLUMNS)
    table.append(photos(range(8)))
    pypaimon.upsert(path, photos([2, 5], 1).select(["id", "image"]), ["id"])
    changed = dict(zip([2, 5], photos([2, 5], 1)["image"].to_pylist(), strict=True))
    assert_rows(table.scan().to_arrow(), with_value(photos(range(8)), "image", changed))


def test_we_read_javas_patches_and_compactions(java, path):
    schema = pa.schema({"id": pa.int32()})
    java.create(path, schema, options=DELETION_VECTORS | SMALL_FILES)
    java.append(path, {"id": [0, 1]})
    java.add_column(path, "image", BLOB)
    data = pa.table({"id": range(12), "image": [None, None, *(b"%d" % i * 20 for i in range(2, 12))]})
    java.append(path, data[2:7])
    java.append(path, data[7:])
    table = pi.open_table(path)
    for values in ({3: b"three", 4: None, 9: b""}, {4: b"four" * 40, 5: b"five"}):
        java.patch_blobs(path, "image", values)
        assert_rows(table.scan().to_arrow(), data := with_value(data, "image", values))
    for options in ({}, {"blob-compaction.enabled": "true", "blob.target-file-size": "1mb"}):
        java.compact(path, options=options)
        assert_rows(table.scan().to_arrow(), data)
    table.update({"image": b"one"}, "id = 1")
    table.compact(full=True)
    assert_rows(java.read(path), with_value(data, "image", {1: b"one"}))
    assert_sound(table)


def test_maps_of_blobs_in_both_directions(java, path):
    keys = {"text": ["a", "é"], "number": [-7, 2**40], "raw": [b"\0", b""], "flag": [True, False]}
    data = pa.table({"id": [1, 2, 3]})
    for name, (first, second) in keys.items():
        maps = pa.array([[(first, b"x"), (second, None)], None, []], pa.map_(pa.scalar(first).type, BLOB))
        data = data.append_column(name, maps)
    java.create(path, data.schema, options=DELETION_VECTORS)
    java.append(path, data)
    table = pi.open_table(path)
    table.append(data)
    assert_rows(table.scan().to_arrow(), pa.concat_tables([data, data]))
    assert_rows(java.read(path), pa.concat_tables([data, data]))


@pytest.mark.parametrize("engine", ["deduplicate", "partial-update"])
def test_managed_blobs_of_a_primary_key_table_are_read(java, path, tmp_path, engine):
    java.create(path, SCHEMA, primary_key=["id"], options={"bucket": "2", "merge-engine": engine})
    java.append(path, photos(range(12)))
    java.append(path, with_value(photos([2, 3, 12], 1), "image", {3: None}))
    table, expected = pi.open_table(path), java.read(path)
    assert files(path, "*.managed.blob") and expected["image"].null_count in (2, 3)
    assert_rows(table.scan().to_arrow(), expected)
    assert_rows(table.scan("image IS NULL").to_arrow(), expected.filter(expected["image"].is_null()))
    assert_rows(
        table.changes(1).to_arrow().drop_columns("_ROW_KIND"), with_value(photos([2, 3, 12], 1), "image", {3: None})
    )
    [descriptor] = table.scan("id = 2", blob_descriptors=True).to_arrow()["image"].to_pylist()
    assert table.open_blob(descriptor).read() == photos([2], 1)["image"][0].as_py()
    for refused in (lambda: table.append(photos([1])), table.compact, lambda: table.scan("image = X'00'").count()):
        with unchanged(path), pytest.raises(pi.UnsupportedError, match='BLOB column "image"'):
            refused()
    java.compact(path)
    table.expire_snapshots(keep=1)
    assert table.remove_orphans(older_than=datetime.now()).files == []
    assert_rows(table.scan().to_arrow(), expected)
    assert_sound(table)

    # Its descriptors are absolute, so a copy still names the original's packs.
    copy = shutil.copytree(path, tmp_path / "copy")
    with pytest.raises(pi.UnsupportedError, match=r"paimonidx\.allowed-paths"):
        pi.open_table(copy).scan().to_arrow()
    assert_rows(pi.open_table(copy, options={"paimonidx.allowed-paths": str(path)}).scan().to_arrow(), expected)


def test_a_column_of_descriptors_in_both_directions(java, pypaimon, rust, path, tmp_path):
    film = tmp_path / "films" / "film"
    film.parent.mkdir()
    film.write_bytes(b"0123456789")
    schema = pa.schema({"id": pa.int32(), "film": BLOB})
    java.create(path, schema, options=DELETION_VECTORS | {"blob-descriptor-field": "film"})
    java.append(path, {"id": [1, 2], "film": [pi.blob_descriptor(film, 2, 3), None]})
    table = pi.open_table(path, options={"paimonidx.allowed-paths": str(film.parent)})
    table.upsert({"id": [2, 3], "film": [pi.blob_descriptor(film, 8), pi.blob_descriptor(film)]}, on="id")
    table.compact(full=True)
    for read in (java.read, pypaimon.read, rust.read, lambda _: table.scan().to_arrow()):
        assert_rows(read(path), {"id": [1, 2, 3], "film": [b"234", b"89", b"0123456789"]})


@pytest.mark.parametrize("inside", [False, True], ids=["outside", "among the table's files"])
def test_imported_files_are_read_once_allowed_and_never_removed(java, path, tmp_path, inside):
    data = pa.table({"id": [1, 2, 3], "v": ["a", "b", None], "day": [7, 7, 7]})
    java.create(path, data.schema, partition_by=["day"])
    java.append(path, {"id": [9], "v": ["own"], "day": [8]})
    lake = path / "day=7" / "bucket-0" if inside else tmp_path / "lake"
    lake.mkdir(parents=True)
    pq.write_table(data.drop_columns("day"), lake / "part-0.parquet")
    java.import_files(path, lake, "day=7")
    expected = java.read(path)
    assert expected.num_rows == 4
    if not inside:
        assert pi.open_table(path).scan("day = 8").to_arrow().num_rows == 1
        with pytest.raises(pi.UnsupportedError, match=r"part-0\.parquet.*paimonidx\.allowed-paths"):
            pi.open_table(path).scan().to_arrow()

    table = pi.open_table(path, options={"paimonidx.allowed-paths": str(lake)})
    table.build_index("id")
    assert_rows(table.scan().to_arrow(), expected)
    assert_rows(pa.concat_tables(split.to_arrow() for split in table.scan().plan().splits), expected)
    assert_sound(table)
    with unchanged(lake):
        assert table.remove_orphans(older_than=datetime.now()).files == []
    table.delete("id = 2")
    with pytest.raises(pi.UnsupportedError, match="imported file"):
        table.restore(2)
    table.expire_snapshots(keep=1)
    assert (lake / "part-0.parquet").exists()
    assert_rows(java.read(path), deleted(expected, [("id", "=", 2)]))
