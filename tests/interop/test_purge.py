"""After a purge no file holds an erased value, and Java reads what is left."""

import json
import shutil
import struct
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pyarrow as pa
import pytest

import paimonidx as pi
from erased import holders
from table_kinds import KINDS

from .peers import DATA_EVOLUTION

# Every value that is to go has this text. It sorts first, so it is a minimum wherever it lies.
GONE = "ERASED"
SCHEMA = pa.schema(
    [
        pa.field("id", pa.string(), False),
        pa.field("part", pa.string(), False),
        ("text", pa.string()),
        ("extra", pa.string()),
    ]
)
EVERYWHERE = {
    "file-index.bitmap.columns": "text",
    "file-index.bloom-filter.columns": "id",
    "file-index.bloom-filter.id.items": "100",
    "changelog.num-retained.min": "50",
}


def row(key, part="a", text=None):
    return {"id": key, "part": part, "text": text or f"text of {key}", "extra": f"{GONE} extra"}


def rows(*items):
    return pa.Table.from_pylist(list(items), SCHEMA)


def by_id(table):
    return table.sort_by("id").to_pylist()


def assert_purged(java, table, path, *others):
    before = by_id(table.scan().to_arrow())
    assert holders(GONE, path)
    table.purge()
    assert holders(GONE, path, *others) == []
    assert len(table.snapshots()) == 1
    assert table.verify().problems == []
    assert by_id(table.scan().to_arrow()) == before == by_id(java.read(path))


@pytest.mark.parametrize("kind", KINDS)
def test_no_file_holds_an_erased_value(java, path, kind):
    shape = KINDS[kind] | {"options": KINDS[kind]["options"] | EVERYWHERE}
    table = pi.create_table(path, SCHEMA, partition_by=["part"], **shape)
    table.append(rows(*(row(f"k{i}", "ab"[i % 2]) for i in range(20)), row(f"{GONE}1")), commit_id=("job", 7))
    for column in ("id", "text", "extra"):
        table.build_index(column)
    table.build_index("text", kind="bitmap")
    table.append(rows(row(f"{GONE}2", "b"), row("p", GONE), row("changed", text=GONE), row("alone", "c")))
    table.create_tag("held")
    table.upsert({"id": ["changed"], "part": ["a"], "text": ["new"]}, on=["id", "part"])
    table.delete(f"id LIKE '{GONE}%'")
    table.drop_partitions([{"part": GONE}])
    table.drop_column("extra")
    table.delete_tag("held")
    some = next(path.glob("part=a/*/*.parquet"))
    shutil.copy(some, some.with_name("data-orphan.parquet"))
    (path / "snapshot" / ".snapshot-9.tmp").write_text(GONE)

    planned = table.purge(dry_run=True)
    assert (planned.snapshots, planned.orphans) == (len(table.snapshots()), 2)
    assert planned.files > 0
    assert_purged(java, table, path)
    assert table.scan().count() == 22
    assert table.last_commit_id("job") == 7
    assert [(index.usable, index.uncovered_rows) for index in table.indexes()] == [(True, 0)] * 3
    assert holders("text of k3", path)

    files = table.files()
    assert table.purge().files == 0
    assert table.files() == files
    java.append(path, {"id": ["later"], "part": ["d"], "text": ["x"]})
    assert table.upsert({"id": ["k3"], "part": ["b"], "text": ["again"]}, on=["id", "part"]).updated == 1


def test_a_side_index_is_purged_wherever_it_lies(java, path, tmp_path):
    table = pi.create_table(
        path,
        SCHEMA,
        primary_key=["id"],
        options={"bucket": "1", "deletion-vectors.enabled": "true", "pk-btree.index.columns": "text"},
    )
    elsewhere = pi.open_table(path, options={"paimonidx.index.location": str(tmp_path / "index")})
    table.append(rows(row("k"), row(GONE)).drop_columns("extra"))
    table.compact(full=True)
    for handle in (table, elsewhere):
        handle.build_index(["text", "id"])
    table.delete(f"id = '{GONE}'")
    assert holders(GONE, tmp_path / "index")
    assert_purged(java, elsewhere, path, tmp_path / "index")


def test_a_hash_index_forgets_deleted_keys(path):
    table = pi.create_table(path, SCHEMA, primary_key=["id"], options={"bucket": "-1"})

    def hashes():
        return {value for file in path.glob("index/*") for (value,) in struct.iter_unpack(">i", file.read_bytes())}

    table.append(rows(row("a"), row("b")))
    kept = hashes()
    table.append(rows(row(GONE)))
    table.delete(f"id = '{GONE}'")
    assert len(hashes()) == 3
    table.purge()
    assert hashes() == kept
    table.delete("id > ''")
    table.purge()
    assert hashes() == set()


def test_blobs_are_purged(java, path):
    schema = pa.schema([("id", pa.int64()), ("image", pa.large_binary()), ("scan", pa.large_binary())])
    table = pi.create_table(path, schema, options={"blob-field": "image,scan"})
    gone = GONE.encode()
    table.append({"id": [1, 2], "image": [b"one", gone], "scan": [gone, gone]})
    table.append({"id": [3, 4], "image": [gone, b"four"], "scan": [gone, None]})
    table.delete("id = 2")
    table.update({"image": b"three"}, "id = 3")
    java.drop_column(path, "scan")
    assert_purged(java, table, path)
    assert table.scan(order_by="id").to_arrow()["image"].to_pylist() == [b"one", b"three", b"four"]


def test_what_java_left_in_an_index_is_purged(java, path):
    java.create(path, SCHEMA, options=DATA_EVOLUTION | {"global-index.column-update-action": "IGNORE"})
    java.append(path, rows(row("a", text=GONE), row("b")).drop_columns("extra"))
    java.index(path, ["text"])
    java.upsert(path, {"id": ["a"], "text": ["new"]}, ["id"], update=["text"])
    java.compact(path)
    (path / "statistics").mkdir()
    (path / "statistics" / "stat-0").write_text(json.dumps({"colStats": {"text": {"min": GONE}}}))
    latest = path / "snapshot" / f"snapshot-{pi.open_table(path).snapshot_id}"
    latest.write_text(json.dumps(json.loads(latest.read_text()) | {"statistics": "stat-0", "properties": {"k": GONE}}))
    table = pi.open_table(path)
    assert_purged(java, table, path)
    assert [index.rows for index in table.indexes()] == [2]


@pytest.mark.parametrize(
    "options",
    [
        {"bucket": "-1"},
        {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true", "bucket": "1"},
        {"merge-engine": "aggregation", "aggregation.remove-record-on-delete": "true", "bucket": "1"},
        {"write-only": "true", "bucket": "1"},
    ],
    ids=["cross-partition", "partial-update", "aggregation", "write-only"],
)
def test_other_primary_key_tables(java, path, options):
    key = ["id"] if options["bucket"] == "-1" else ["id", "part"]
    table = pi.create_table(path, SCHEMA, primary_key=key, partition_by=["part"], options=options)
    table.append(rows(row("a", text=GONE), row(GONE), row("b", "b"), row(f"{GONE}2", GONE)))
    table.append(rows(row("a"), row("b")))
    table.delete(f"id LIKE '{GONE}%'")
    table.drop_column("extra")
    assert_purged(java, table, path)


@pytest.mark.parametrize("kind", ["move", "copy-on-write", "keyed-dynamic"])
def test_running_writes_lose_no_row(path, kind):
    table, written = pi.create_table(path, SCHEMA, **KINDS[kind]), []
    table.append(rows(row("first")))
    table.build_index("text")

    def write():
        for i in range(25):
            try:
                table.append(rows(row(f"k{i}")))
                written.append(f"k{i}")
            except pi.PaimonIdxError as error:
                assert error.committed is False

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not writing.done():
            pi.open_table(path).purge()
        writing.result()
    table.maintain()
    assert sorted(pi.open_table(path).scan().to_arrow()["id"].to_pylist()) == sorted(["first", *written])
    assert table.verify().problems == []


def test_it_names_what_stops_it(path):
    table = pi.create_table(path, SCHEMA)
    table.append(rows(row("a")))
    table.create_tag("v1")
    table.create_branch("trial", tag="v1")
    table.consumer("mirror")
    found = table.purge(dry_run=True)
    assert (found.tags, found.branches, found.consumers) == (["v1"], ["trial"], ["mirror"])
    with pytest.raises(pi.InvalidInputError, match='tag "v1", branch "trial", consumer "mirror"') as refusal:
        table.purge()
    assert refusal.value.committed is False
    assert table.snapshot_id == 1


def test_it_does_not_guess_about_the_files_of_a_streaming_job(java, path):
    table = pi.create_table(path, SCHEMA)
    java.call("commit_once", path, data=rows(row("a")), user="flink", identifier=3)
    unfinished = path / "bucket-0" / "data-unfinished.parquet"
    unfinished.write_text("x")
    with pytest.raises(pi.InvalidInputError, match='job "flink"'):
        table.purge()
    table.purge(older_than=timedelta(hours=1))
    assert unfinished.exists()
    assert table.last_commit_id("flink") == 3
