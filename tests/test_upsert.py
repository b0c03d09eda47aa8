"""Upserts, updates and deletes: which rows match, what is written, and upkeep."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import paimonidx as pi
from helpers import create, files, rows, unchanged

strategies = pytest.mark.parametrize("strategy", ["patch", "move"])
indexed = pytest.mark.parametrize("indexes", [[], [["k"]]], ids=["scanned", "indexed"])


@strategies
@indexed
def test_repeated_null_and_deleted_keys(path, strategy, indexes):
    t = create(path, {"k": [1, 1, None, 2, 3], "v": [0] * 5, "other": list("abcde")}, *indexes)
    t.delete("k = 2")
    before = t.snapshot_id
    result = t.upsert({"k": [1, None, 2, 4, 1, 4], "v": [1, 2, 3, 4, None, 6]}, on=["k"], strategy=strategy)
    assert result == pi.UpsertResult(inserted=2, updated=3, strategy=strategy, snapshot_id=before + 1)
    expected = [(1, None, "a"), (1, None, "b"), (2, 3, None), (3, 0, "e"), (4, 6, None), (None, 2, "c")]
    assert rows(t) == rows(t.scan("k > 0 OR k IS NULL", search_mode="fast")) == expected


@strategies
@indexed
def test_float_keys_match_as_in_filters_and_keep_their_bits(path, strategy, indexes):
    t = create(path, {"k": [-0.0, float("nan")], "v": [0, 0]}, *indexes)
    assert t.upsert({"k": [0.0, -float("nan")], "v": [1, 2]}, on=["k"], strategy=strategy).inserted == 0
    assert repr(rows(t)) == "[(-0.0, 1), (nan, 2)]"


@strategies
def test_binary_keys_nested_values_and_implied_partitions(path, strategy):
    data = {"p": ["a", None], "k": [b"\0", b"\0"], "tags": [[1], [2]], "v": [0, 0]}
    t = create(path, data, partition_by=["p"])
    source = {"p": [None, "b"], "k": [b"\0", b"\0"], "tags": [[3, None], []], "v": [7, 8]}
    t.upsert(source, on=["k"], update=["tags"], strategy=strategy)
    assert rows(t) == [("a", b"\0", [1], 0), ("b", b"\0", [], 8), (None, b"\0", [3, None], 0)]


def test_patch_keeps_row_ids_and_writes_only_what_changed(path):
    t = create(path, {"k": [1, 2], "a": [0, 0], "b": [0, 0]}, ["k"])
    t.append({"k": [3, 4], "a": [0, 0], "b": [0, 0]})
    before = files(path, "*.parquet"), files(path, "*.index")
    t.upsert({"k": [2, 3], "a": [0, 0], "b": [9, 0]}, on=["k"], strategy="patch")
    (written,) = files(path, "*.parquet") - before[0]
    assert pq.read_table(written).to_pydict() == {"b": [0, 9]}
    assert files(path, "*.index") == before[1]
    assert rows(t.scan("k = 2", columns=["_ROW_ID", "b"])) == [(1, 9)]


def test_auto_moves_few_rows_and_patches_many(path):
    count = 50_000
    t = create(path, {"k": range(count), "v": [0] * count, "text": [f"row {i}" for i in range(count)]}, ["k"])
    assert t.upsert({"k": [7, 9000], "v": [1, 1]}, on=["k"]).strategy == "move"
    assert t.snapshots()[-1].kind == "APPEND"
    assert t.upsert({"k": range(count), "v": [2] * count}, on=["k"]).strategy == "patch"
    t.set_options({"paimonidx.upsert.strategy": None})
    assert t.upsert({"k": [8], "v": [3]}, on=["k"]).strategy == "patch"


@strategies
def test_nothing_new_commits_nothing(path, strategy):
    t = create(path, {"k": [1], "v": [float("nan")]}, ["k"])
    with unchanged(path):
        assert t.upsert({"k": [1], "v": [float("nan")]}, on=["k"], strategy=strategy).snapshot_id == t.snapshot_id
        assert t.upsert(t.schema.empty_table(), on=["k"], strategy=strategy).updated == 0
        assert t.append(t.schema.empty_table()).rows == 0
        assert t.update({"v": 1.0}, "k = 2", strategy=strategy).rows == t.delete("k = 2").rows == 0


@strategies
def test_a_source_larger_than_memory_spills(path, strategy):
    count = 20_000
    create(path, {"k": range(count), "v": ["old"] * count, "w": range(count)}, ["k"])
    t = pi.open_table(path, options={"memory_limit": "256 kb"})
    keys = list(range(count // 2, count * 2)) * 2
    source = pa.table({"k": keys, "v": [f"new {i}" for i in range(len(keys))]}).to_reader(1000)
    result = t.upsert(source, on=["k"], strategy=strategy)
    assert (result.inserted, result.updated) == (count, count // 2)
    expected = [
        (k, "old" if k < count // 2 else f"new {k + count}", k if k < count else None) for k in range(2 * count)
    ]
    assert sorted(rows(t)) == expected


@strategies
def test_changing_an_indexed_column_indexes_it_again_in_the_same_commit(path, strategy):
    t = create(path, {"k": [1, 2, 3], "v": [10, 20, 30]}, ["k"], ["v", "k"])
    t.build_index(["v"], kind="bitmap")
    before = t.snapshot_id
    assert t.update({"v": 21}, "k = $k", params={"k": 2}, strategy=strategy).snapshot_id == before + 1
    assert [index.uncovered_rows for index in t.indexes()] == [0, 0, 0]
    for where, expected in {"v = 21": [(2, 21)], "v = 21 AND k = 2": [(2, 21)], "v = 20": []}.items():
        scan = t.scan(where, search_mode="fast")
        assert (rows(scan), scan.count()) == (expected, len(expected))


def test_writes_match_completely_under_fast_search(path):
    t = create(path, {"p": [1, 2], "k": [1, 2]}, partition_by=["p"], options={"scalar-index.search-mode": "fast"})
    t.build_index(["k"], partitions=[{"p": 1}])
    assert t.upsert({"p": [1, 2], "k": [1, 2]}, on=["k"]).inserted == 0
    assert t.delete("k > 0").rows == 2


def test_compaction_keeps_row_ids_and_indexes_and_a_full_one_drops_deleted_rows(path):
    t = create(path, {"k": [1, 2], "v": [0, 0]})
    t.append({"k": [3, 4], "v": [0, 0]})
    t.build_index(["k"])
    t.update({"v": 5}, "k = 4", strategy="patch")
    t.delete("k = 3")
    index_files = files(path, "*.index")
    assert t.compact().files == 1 and files(path, "*.index") == index_files
    everything = {"filter": "k > 0", "columns": ["_ROW_ID", "k", "v"], "search_mode": "fast"}
    assert rows(t.scan(**everything)) == [(0, 1, 0), (1, 2, 0), (3, 4, 5)]
    assert t.compact(full=True).rows == 3
    assert rows(t.scan(**everything)) == [(4, 1, 0), (5, 2, 0), (6, 4, 5)]
    with unchanged(path):
        t.compact(full=True)


@pytest.mark.parametrize(("strategy", "partitions"), [("move", 1), ("move", 3), ("patch", 1)])
def test_steady_upserts_leave_few_files(path, strategy, partitions):
    def batch(keys, v):
        return {"p": [k % partitions for k in keys], "k": keys, "v": [v] * len(keys)}

    options = {"paimonidx.upsert.strategy": strategy}
    t = create(path, batch(range(300), 0), ["k"], partition_by=["p"] if partitions > 1 else None, options=options)
    for step in range(100):
        t.upsert(batch([step, 300 + 3 * step, 301 + 3 * step, 302 + 3 * step], step + 1), on=["k"])
    (index,) = t.indexes()
    assert (index.rows, index.uncovered_rows) == (600, 0)
    assert index.files <= 13 * partitions and len(t.scan().plan().splits) <= 13 * partitions
    assert int(t.scan().explain().text.split("Data files: ")[1].split()[0]) <= 25 * partitions
    assert rows(t.scan("k IN (99, 100, 599)", columns=["k", "v"])) == [(100, 0), (599, 100), (99, 100)]


def test_overwriting_keeps_the_indexes(path):
    t = create(path, {"p": [1, 2], "k": [1, 2]}, ["k"], partition_by=["p"])
    t.append({"p": [2], "k": [3]}, mode="overwrite_partitions")
    assert rows(t.scan("k > 0", search_mode="fast")) == [(1, 1), (2, 3)]
    t.append({"p": [4], "k": [4]}, mode="overwrite")
    assert rows(t) == [(4, 4)] and [(index.rows, index.files) for index in t.indexes()] == [(1, 1)]


@pytest.mark.parametrize("strategy", ["patch", "move", "auto"])
def test_a_change_in_any_column_of_any_row_is_kept(path, strategy):
    """Rows are compared on the columns that the first few change, and only then on the rest."""
    data = {"k": list(range(40)), "a": [0] * 40, "b": [0] * 40, "c": ["x"] * 40}
    t = create(path, {name: values[:20] for name, values in data.items()})
    t.append({name: values[20:] for name, values in data.items()})
    data["a"][:30] = [1] * 30
    data["b"][25] = data["b"][35] = 2
    data["c"][9] = None
    t.upsert(data, on=["k"], strategy=strategy)
    assert rows(t) == rows(pa.table(data))


def test_rows_copied_with_another_tables_sequence_numbers_move_but_take_no_patch(path):
    """A patch carries its snapshot's id as its sequence number, so it would lose to the copied file."""
    t = create(path, {"k": [0], "v": [0]})
    for k in (1, 2, 3):
        t.append({"k": [k], "v": [0]})
    latest = json.loads((path / "snapshot" / "snapshot-4").read_text())
    shutil.rmtree(path / "snapshot")
    (path / "snapshot").mkdir()
    (path / "snapshot" / "snapshot-1").write_text(json.dumps(latest | {"id": 1}))
    t = pi.open_table(path)
    with unchanged(path), pytest.raises(pi.UnsupportedError, match=r"sequence number 4.*use the move strategy"):
        t.upsert({"k": [3], "v": [7]}, on=["k"], strategy="patch")
    assert t.upsert({"k": [3], "v": [7]}, on=["k"], strategy="auto").strategy == "move"
    assert t.update({"v": 8}, "k = 0", strategy="patch").rows == 1
    assert rows(t) == [(0, 8), (1, 0), (2, 0), (3, 7)]


def test_the_first_repeated_key_is_named_even_in_a_source_that_spills(path):
    t = pi.create_table(path, {"k": [0]}, options={"memory_limit": "64 kb"})
    source = pa.table({"k": [*range(2000), *range(1999, 4, -1)]})
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=r"\(k = 5\) in rows 5 and 3994"):
        t.upsert(source, on=["k"], duplicates="error")


@strategies
def test_matching_reads_only_the_files_that_the_index_points_to(path, strategy):
    """The lost file's statistics span every key sought."""
    t = create(path, {"k": [0, 9], "v": [0, 0]}, ["k"])
    (lost,) = files(path, "*.parquet")
    t.append({"k": [3, 4], "v": [0, 0]})
    lost.unlink()
    t = pi.open_table(path)
    assert t.upsert({"k": [3, 5], "v": [1, 1]}, on=["k"], strategy=strategy).updated == 1
    assert t.update({"v": 2}, "k = 5", strategy=strategy).rows == t.delete("k = 4").rows == 1
    assert rows(t.scan("k BETWEEN 1 AND 8")) == [(3, 1), (5, 2)]


NEARLY_EQUAL = {
    "zeros": (pa.float64(), 0.0, -0.0),
    "empty text": (pa.string(), None, ""),
    "zeros in a list": (pa.list_(pa.float32()), [0.0], [-0.0]),
    "empty list": (pa.list_(pa.int8()), [], None),
    "list boundaries": (pa.list_(pa.string()), ["ab", ""], ["a", "b"]),
    "row of nulls": (pa.struct({"x": pa.int8()}), None, {"x": None}),
    "map value": (pa.map_(pa.int8(), pa.int8()), [(1, None)], [(1, 0)]),
}


@strategies
def test_nearly_equal_values_count_as_changes(path, strategy):
    """Each row changes in one column only."""

    def data(changed):
        columns = {
            name: pa.array([new if changed and row == name else old for row in NEARLY_EQUAL], kind)
            for name, (kind, old, new) in NEARLY_EQUAL.items()
        }
        return pa.table({"k": list(NEARLY_EQUAL), **columns})

    t = create(path, data(False))
    t.upsert(data(True), on=["k"], strategy=strategy)
    assert repr(rows(t)) == repr(rows(data(True)))
