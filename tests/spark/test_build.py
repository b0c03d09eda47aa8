"""Index builds on the cluster, and Paimon's own connector on the same tables."""

import itertools
import struct

import fastavro
import pytest
from pyspark import TaskContext
from pyspark.sql import functions

import paimonidx as pi
from helpers import create, files, rows, shuffled, unchanged
from paimonidx.spark import _build, build_index, register
from spark_cluster import build_with_paimon

ROWS = 3000
FOUR_WRITERS = {"sorted-index.records-per-range": 700}


def table(path, keys=None, *, partitions=1, appends=1):
    """Each append has rows of every partition, so that several interleave the row ids."""
    data = {"p": [i % partitions for i in range(ROWS)], "k": keys or shuffled(ROWS), "id": list(range(ROWS))}
    options = {"manifest.compression": "deflate"}  # which fastavro reads unaided
    t = pi.create_table(path, data, partition_by=["p"] if partitions > 1 else None, options=options)
    for start in range(0, ROWS, ROWS // appends):
        t.append({name: values[start : start + ROWS // appends] for name, values in data.items()})
    return t


def groups(path):
    """The key bounds and row count of each index file, by row range, read from the newest index manifest."""
    manifest = max(files(path, "index-manifest-*"), key=lambda file: file.stat().st_mtime_ns)
    found = {}
    with manifest.open("rb") as stream:
        for entry in fastavro.reader(stream):
            index = entry["_GLOBAL_INDEX"]
            described = (*bounds(index["_INDEX_META"]), entry["_ROW_COUNT"])
            found.setdefault((index["_ROW_RANGE_START"], index["_ROW_RANGE_END"]), []).append(described)
    return found


def bounds(meta):
    """The first and last key. Each has a length, and ends with its BIGINT fields. A file of NULLs has ()."""
    for _ in range(2):
        (size,) = struct.unpack_from("<i", meta)
        yield struct.unpack_from(f"<{size // 8}q", meta, 4 + size % 8)
        meta = meta[4 + size :]


def check(t, path, built, columns, count=ROWS):
    assert (built.rows, built.snapshot_id) == (count, t.snapshot_id)
    assert built.files == len(files(path / "index"))
    assert t.verify().problems == []
    for (first, last), members in groups(path).items():
        assert sum(size for *_, size in members) == last - first + 1
        ordered = sorted(member for member in members if member[0])
        assert all(before[1] <= after[0] for before, after in itertools.pairwise(ordered))
    for where in ("k = 7", "k IS NULL", "k BETWEEN 700 AND 1600", "k IN (0, 1, 2999)", "k = 7 AND id > 1500"):
        assert t.scan(where).explain().indexes == [columns]
        assert rows(t.scan(where)) == rows(t.scan(where, use_index=False))


CASES = {
    "one partition": {},
    "many partitions": {"partitions": 30},
    "interleaved partitions": {"partitions": 2, "appends": 3},
    "a heavily repeated key": {"keys": [k if k % 10 == 0 else 7 for k in shuffled(ROWS)]},
    "NULL keys": {"keys": [k if k % 3 == 1 else None for k in shuffled(ROWS)]},
}


@pytest.mark.parametrize("case", CASES)
def test_builds(spark, path, case):
    t = table(path, **CASES[case])
    before = t.snapshot_id
    check(t, path, build_index(spark, path, "k", options=FOUR_WRITERS), ["k"])
    assert t.snapshot_id == before + 1
    assert build_index(spark, path, "k").snapshot_id == before + 1


def test_chosen_partitions(spark, path):
    t = table(path, partitions=3)
    built = build_index(spark, path, "k", partitions=[{"p": 0}, {"p": 2}], options=FOUR_WRITERS)
    check(t, path, built, ["k"], 2000)
    assert t.scan("k >= 0 AND p = 1", search_mode="fast").explain().indexes == []


def test_a_composite_key(spark, path):
    t = table(path, [k % 11 for k in shuffled(ROWS)], partitions=2)
    check(t, path, build_index(spark, path, ["k", "id"], options=FOUR_WRITERS), ["k", "id"])


def failing_writer(attempts):
    def write_then_fail(*arguments):
        from paimonidx.spark._build import write_files

        messages = list(write_files(*arguments))
        if TaskContext.get().partitionId() == 1 and TaskContext.get().attemptNumber() < attempts:
            raise RuntimeError("the executor's disk fell out")
        yield from messages

    return write_then_fail


def test_a_task_that_fails_once_after_writing_changes_nothing(spark, path, monkeypatch):
    t = table(path)
    monkeypatch.setattr(_build, "write_files", failing_writer(1))
    check(t, path, build_index(spark, path, "k", options=FOUR_WRITERS), ["k"])


def test_a_failed_job_commits_nothing_and_removes_its_files(spark, path, monkeypatch):
    t = table(path)
    monkeypatch.setattr(_build, "write_files", failing_writer(99))
    with pytest.raises(Exception, match="disk fell out"):
        build_index(spark, path, "k", options={"sorted-index.records-per-range": 1500})
    assert (t.snapshot_id, files(path / "index")) == (1, set())


def test_each_writer_gets_a_task_of_its_own(spark):
    routes = functions.explode(functions.lit(_build.routes(37)))
    placed = spark.range(1).select(routes.alias("route")).select(functions.pmod(functions.hash("route"), 37))
    assert [partition for (partition,) in placed.collect()] == list(range(37))


def test_paimons_connector_queries_our_index(spark, path):
    t = table(path, partitions=2, appends=2)
    build_index(spark, path, "k", options=FOUR_WRITERS)
    query = f"SELECT * FROM paimon.db.{path.name} WHERE k IN (7, 1234, 2999)"
    assert sorted(map(tuple, spark.sql(query).collect())) == sorted(rows(t.scan("k IN (7, 1234, 2999)")))
    for file in files(path / "index"):
        file.unlink()
    with pytest.raises(Exception, match="btree-global-index"):
        spark.sql(query).collect()


def test_we_query_the_index_of_paimons_procedure(spark, path):
    t = create(path, {"k": shuffled(ROWS), "id": range(ROWS)})
    build_with_paimon(spark, f"db.{path.name}", ["k"], FOUR_WRITERS)
    (index,) = t.indexes()
    assert (index.rows, index.uncovered_rows) == (ROWS, 0) and index.files >= 4
    found = t.scan("k BETWEEN 700 AND 800")
    assert found.explain(analyze=True).rows_read == 101
    assert rows(found) == rows(t.scan("k BETWEEN 700 AND 800", use_index=False))
    assert t.verify().problems == []


def test_a_side_index_in_another_location(spark, path, tmp_path):
    create(path, {"id": range(ROWS), "k": shuffled(ROWS)}, primary_key=["id"])
    elsewhere = {"paimonidx.index.location": str(tmp_path / "indexes")}
    with unchanged(path):
        built = build_index(spark, path, ["k"], options=FOUR_WRITERS | elsewhere)
    t = pi.open_table(path, options=elsewhere)
    assert (built.rows, t.indexes()[0].uncovered_rows, t.verify().problems) == (ROWS, 0, []) and built.files >= 4
    register(spark)
    found = spark.read.format("paimonidx").options(filter="k = 7", **elsewhere).load(str(path))
    assert [tuple(row) for row in found.collect()] == rows(t.scan("k = 7", use_index=False))
