"""Primary-key tables: upserts, refusals, lookups, changes, upkeep and damage."""

import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import files, rows, shuffled, unchanged

SCHEMA = pa.schema({"k": pa.int64(), "n": pa.int64(), "s": pa.string()})
SUMS = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
PARTIAL = {"merge-engine": "partial-update"}


def keyed(path, options=(), schema=SCHEMA):
    return pi.create_table(path, schema, primary_key=["k"], options={"bucket": "1", **dict(options)})


def data(keys, n=1, s="a"):
    keys = list(keys)
    return {"k": keys, "n": [n] * len(keys), "s": [s] * len(keys)}


def test_an_upsert_keeps_the_columns_that_it_lacks_and_an_append_does_not(path):
    table = keyed(path)
    table.upsert(data([1, 2, 3]))
    result = table.upsert({"k": [1, 4], "n": [5, 6]})
    assert (result.updated, result.inserted) == (1, 1)
    table.upsert(data([2], 7, "ignored"), update=["n"])
    table.append({"k": [3], "n": [8]})
    assert rows(table) == [(1, 5, "a"), (2, 7, "a"), (3, 8, None), (4, 6, None)]


def test_rowkind_field_and_ignore_update_before(path):
    table = keyed(path, {"rowkind.field": "s", "ignore-update-before": "true"})
    table.upsert(data([1, 2, 3], s="+I"))
    table.upsert({"k": [1, 2, 3], "n": [2, 2, 2], "s": ["-D", "-U", "+U"]})
    assert rows(table) == [(2, 1, "+I"), (3, 2, "+U")]
    for kind in (None, "D"):
        with unchanged(path), pytest.raises(pi.InvalidInputError, match="no row kind"):
            table.upsert(data([4], s=kind))


def test_float_keys_keep_both_zeros_and_one_nan(path):
    table = keyed(path, {"bucket": "5"}, pa.schema({"k": pa.float64(), "n": pa.int64()}))
    for n in (1, 2):
        table.upsert({"k": [0.0, -0.0, float("nan"), 1.0], "n": [n] * 4})
    assert repr(rows(table)) == "[(-0.0, 2), (0.0, 2), (1.0, 2), (nan, 2)]"
    assert repr(rows(table.scan("k = 0"))) == repr(rows(table.lookup({"k": [0.0]}))) == "[(-0.0, 2), (0.0, 2)]"
    assert repr(rows(table.lookup({"k": [float("nan")]}))) == "[(nan, 2)]"


def test_a_nullable_key_has_one_null(path):
    table = keyed(path, {"bucket": "3", "primary-key.nullable": "true"})
    table.upsert(data([None, 0, 1]))
    assert table.upsert({"k": [None, 0], "n": [2, 3]}).updated == 2
    assert rows(table) == [(0, 3, "a"), (1, 1, "a"), (None, 2, "a")]
    assert rows(table.scan("k IS NULL")) == rows(table.lookup(pa.table({"k": [None, 7]}))) == [(None, 2, "a")]
    assert table.verify().problems == []


def test_runs_of_different_schemas_merge(path):
    table = keyed(path, PARTIAL)
    table.upsert(data([1, 2]))
    table.add_columns(pa.schema({"m": pa.int32()}))
    table.rename_column("s", "t")
    table.drop_column("n")
    table.upsert({"k": [2, 3], "m": [5, 6]})
    expected = [(1, "a", None), (2, "a", 5), (3, None, 6)]
    assert rows(table) == expected
    table.compact(full=True)
    assert rows(table) == expected


@pytest.mark.parametrize(
    "options",
    [
        SUMS | {"aggregation.remove-record-on-delete": "true"},
        PARTIAL | {"partial-update.remove-record-on-delete": "true"},
    ],
)
def test_a_compaction_of_the_newest_runs_does_not_undo_a_delete(path, options):
    table = keyed(path, options)
    table.upsert({"k": range(5000), "n": shuffled(5000), "s": ["old"] * 5000})
    start = table.compact(full=True).snapshot_id
    table.delete("k = 1")
    for _ in range(4):
        table.upsert({"k": [1], "n": [0]})
    assert "COMPACT" in [snapshot.kind for snapshot in table.snapshots()[start:]]
    assert rows(table.scan("k = 1")) == [(1, 0, None)]


def retract(table):
    table.upsert(data([1]) | {"_ROW_KIND": ["-D"]})


@pytest.mark.parametrize(
    ("options", "write", "error", "words"),
    [
        ({}, lambda t: t.upsert({"n": [1]}), pi.InvalidInputError, 'key column "k"'),
        ({}, lambda t: t.upsert(data([2, None])), pi.InvalidInputError, '"k"'),
        ({}, lambda t: t.upsert(data([1]), on=["n"]), pi.InvalidInputError, "primary key"),
        ({}, lambda t: t.upsert(data([1]), strategy="move"), pi.InvalidInputError, "strategy"),
        ({}, lambda t: t.upsert(data([2, 2]), duplicates="error"), pi.InvalidInputError, "k = 2"),
        ({}, lambda t: t.update({"k": 2}, "TRUE"), pi.InvalidInputError, "primary key"),
        ({"ignore-delete": "true"}, lambda t: t.delete("TRUE"), pi.UnsupportedError, "ignore-delete"),
        ({"sequence.field": "n"}, lambda t: t.update({"n": 0}, "TRUE"), pi.InvalidInputError, "sequence.field"),
        ({"merge-engine": "first-row"}, lambda t: t.delete("TRUE"), pi.UnsupportedError, "first-row"),
        ({"merge-engine": "first-row"}, retract, pi.InvalidInputError, "ignore-delete"),
        (PARTIAL, retract, pi.InvalidInputError, "remove-record-on-delete"),
        (PARTIAL, lambda t: t.update({"s": None}, "TRUE"), pi.UnsupportedError, "NULL"),
        (SUMS, lambda t: t.update({"n": 2}, "TRUE"), pi.UnsupportedError, "aggregation"),
        (SUMS, lambda t: t.delete("TRUE"), pi.UnsupportedError, "remove-record-on-delete"),
        (SUMS, lambda t: t.upsert(data([1], 2**63 - 1)), pi.InvalidInputError, "overflows"),
        (SUMS | {"fields.s.aggregate-function": "max"}, retract, pi.InvalidInputError, "ignore-retract"),
        (SUMS, lambda t: t.set_options({"changelog-producer": "lookup"}), pi.InvalidInputError, "lookup"),
    ],
)
def test_a_refused_write_leaves_nothing(path, options, write, error, words):
    table = keyed(path, options)
    table.upsert(data([1]))
    with unchanged(path), pytest.raises(error, match=words):
        write(table)


@pytest.mark.parametrize("function", ["rbm64", "hll_sketch", "theta_sketch"])
def test_functions_that_we_lack_are_refused_by_name(path, function):
    options = {"merge-engine": "aggregation", "fields.b.aggregate-function": function}
    schema = pa.schema({"k": pa.int64(), "b": pa.binary()})
    with pytest.raises(pi.UnsupportedError, match=function):
        keyed(path, options, schema)
    assert not path.exists()
    table = keyed(path, {"merge-engine": "aggregation"}, schema)
    with unchanged(path), pytest.raises(pi.UnsupportedError, match=function):
        table.set_options(options)


def test_a_partition_is_rescaled_by_an_overwrite(path):
    table = keyed(path, {"bucket": "2"})
    table.upsert(data(range(20)))
    table.set_options({"bucket": "3"})
    assert [rows(table.scan(f"k = {k}")) for k in range(20)] == [[(k, 1, "a")] for k in range(20)]
    with unchanged(path), pytest.raises(pi.InvalidInputError, match="overwrite"):
        table.upsert(data([1]))
    table.append(table.scan().to_arrow(), mode="overwrite")
    assert table.upsert(data(range(20), 2)).updated == 20
    assert table.verify().problems == []


def test_a_point_lookup_reads_a_few_pages_of_the_newest_run(path):
    table = keyed(path, {"bucket": "4", "write-only": "true"})
    for n in range(3):
        table.append({"k": range(200_000), "n": pa.repeat(n, 200_000)})
    scan = table.scan("k = 123456")
    assert rows(scan) == [(123456, 2, None)]
    explanation = scan.explain(analyze=True)
    assert "Buckets: 1 of 4" in explanation.text
    assert explanation.rows_read <= 8192
    assert explanation.pages_read <= 6


def test_keys_are_still_found_once_a_file_has_a_bloom_filter(path):
    table = keyed(path, SUMS | {"changelog-producer": "lookup"})
    table.upsert({"k": range(0, 6000, 2), "n": shuffled(3000)})
    for step in range(8):
        result = table.upsert({"k": range(step, 6000, 601), "n": [1] * 10})
        assert (result.inserted, result.updated) == (5, 5)
    assert sum(table.scan().to_arrow()["n"].to_pylist()) == sum(range(3000)) + 80


def test_changes_lie_between_two_snapshots(path):
    table = keyed(path, {"changelog-producer": "lookup"})
    first = table.upsert(data([1, 2])).snapshot_id
    second = table.update({"n": 2}, "k = 1").snapshot_id
    last = table.delete("k = 2").snapshot_id

    def changes(*between):
        return [(row["_ROW_KIND"], row["k"], row["n"]) for row in table.changes(*between).to_arrow().to_pylist()]

    assert changes(first) == [("-U", 1, 1), ("+U", 1, 2), ("-D", 2, 1)]
    assert changes(first, second) == changes(first)[:2]
    assert changes(last) == []
    assert table.changes(0).count() == 5
    mirror = keyed(path.with_name("mirror"))
    mirror.append(table.changes(0).to_arrow())
    assert rows(mirror) == rows(table)
    with pytest.raises(pi.NotFoundError):
        table.changes(0, last + 1)
    with pytest.raises(pi.InvalidInputError):
        table.changes(second, first)
    table.expire_snapshots(keep=2)
    assert changes(second) == [("-D", 2, 1)]
    with pytest.raises(pi.NotFoundError, match="expired"):
        table.changes(first)


def test_a_table_is_compacted_as_it_is_written_unless_it_is_write_only(path):
    table = keyed(path)
    for n in range(20):
        table.upsert(data(range(n, n + 30), n))
    assert table.snapshots()[-1].total_records < 5 * 49
    table.set_options({"write-only": "true"})
    start = table.snapshot_id
    assert [table.upsert(data([1])).snapshot_id for _ in range(8)] == list(range(start + 1, start + 9))
    table.compact(full=True)
    assert table.snapshots()[-1].total_records == 49


def test_delta_commits_force_a_full_compaction(path):
    table = keyed(path, {"changelog-producer": "full-compaction", "full-compaction.delta-commits": "3"})
    for n in range(6):
        table.upsert(data([1], n))
    assert [snapshot.kind for snapshot in table.snapshots()] == ["APPEND", "APPEND", "APPEND", "COMPACT"] * 2
    assert table.changes(0).to_arrow()["n"].to_pylist() == [2, 2, 5]


def test_expiry_keeps_upgraded_files_and_frees_the_rest(path):
    table = pi.create_table(path, SCHEMA, primary_key=["k"], options={"changelog-producer": "lookup"})
    table.upsert({"k": range(5000), "n": shuffled(5000)})
    upgraded = files(path, "data-*")
    table.upsert(data([1, 5000]))
    table.upsert(data([1, 5001], 2))
    before = rows(table)
    table.expire_snapshots(keep=1)
    assert upgraded < files(path, "data-*")
    assert len(files(path, "changelog-*.parquet")) == len(files(path / "index")) == 1
    assert rows(table) == before
    assert table.verify().problems == []


def test_verify_finds_keys_in_the_wrong_bucket(path):
    keyed(path, {"bucket": "4"}).upsert(data(range(20)))
    schema = json.loads((path / "schema" / "schema-0").read_text())
    schema["options"]["bucket-function.type"] = "mod"
    copy = shutil.copytree(path, path.with_name("copy"))
    (copy / "schema" / "schema-0").write_text(json.dumps(schema))
    assert "does not belong to bucket" in pi.open_table(copy).verify().problems[0]


def test_verify_finds_a_key_that_the_hash_index_lacks(path):
    table = pi.create_table(path, SCHEMA, primary_key=["k"])
    table.upsert(data([1]))
    (index,) = files(path / "index")
    index.write_bytes(bytes(4))
    assert "k = 1" in table.verify().problems[0]
    index.unlink()
    assert index.name in table.verify().problems[0]


def test_verify_finds_a_file_with_other_keys_and_a_lost_changelog(path):
    table = keyed(path, {"changelog-producer": "input"})
    table.upsert(data([1]))
    (first,) = files(path, "data-*")
    table.upsert(data([3]))
    (second,) = files(path, "data-*") - {first}
    copy = shutil.copytree(path, path.with_name("copy"))
    shutil.copy(second, copy / first.relative_to(path))
    assert "first key" in pi.open_table(copy).verify().problems[0]
    changelog = files(path, "changelog-*.parquet").pop()
    changelog.unlink()
    assert changelog.name in table.verify().problems[0]


def add_ones(table, writer):
    return sum(table.upsert(data(shuffled(30, f"{writer} {step}")[:10])).inserted for step in range(10))


def test_processes_neither_lose_a_record_nor_split_a_key(path):
    options = SUMS | {"dynamic-bucket.target-row-num": "8", "deletion-vectors.enabled": "true"}
    table = pi.create_table(path, SCHEMA, primary_key=["k"], options=options)
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        assert sum(pool.map(add_ones, [table] * 3, range(3))) == 30
    found = table.scan().to_arrow()
    assert sorted(found["k"].to_pylist()) == list(range(30))
    assert sum(found["n"].to_pylist()) == 300
    assert table.verify().problems == []


def test_a_partition_column_outside_the_key_is_not_aggregated(path):
    options = {"bucket": "1", "merge-engine": "aggregation", "fields.default-aggregate-function": "sum"}
    row = {"k": [1], "day": [1], "n": [5]}
    table = pi.create_table(path, row, partition_by=["day"], primary_key=["k"], options=options)
    table.append(row)
    table.append(row)
    assert table.scan("day = 1").to_arrow().to_pylist() == [{"k": 1, "day": 1, "n": 10}]


def test_a_late_event_revives_a_row_once_its_delete_is_dropped(path):
    table = pi.create_table(path, {"k": "int64", "at": "int64"}, primary_key="k", options={"sequence.field": "at"})
    table.append({"k": [1], "at": [5], "_ROW_KIND": ["-D"]})
    table.append({"k": [1], "at": [3]})
    assert table.scan().count() == 0
    table.compact(full=True)
    table.append({"k": [1], "at": [3]})
    assert table.scan().count() == 1
