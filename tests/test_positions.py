"""Aligned lookups, take, sample, and chosen numbers of splits and rows, each against a full scan."""

import collections
import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import paimonidx as pi
from helpers import create, files, shuffled
from table_kinds import KINDS, batch, create_kind, kinds_to_try

SEED = 0


@pytest.fixture(
    scope="module", params=kinds_to_try("patch", "move", "copy-on-write", "bucketed", "keyed", "keyed-vectors")
)
def states(request, tmp_path_factory):
    """One table after each write of a history, which ends compacted and with deletions."""
    t = create_kind(tmp_path_factory.mktemp("positions") / "t", request.param, partition_by="part")
    found = []
    for write in (
        lambda: t.append(batch(*shuffled(300))),
        lambda: (t.upsert(batch(*range(250, 400, 2), n=1), on=["id", "part"]), t.delete("id % 7 = 0 OR id < 9")),
        lambda: (t.compact(full=True), t.build_index("n"), t.delete("id % 11 = 0")),
    ):
        write()
        # Positions must not depend on the handle: the writer's has followed each commit, and the other is new.
        found.append((pi.open_table(t.path, snapshot=t.snapshot_id), t.scan().to_arrow()))
    return found


def test_take_and_sample(states):
    rng = random.Random(SEED)
    for t, everything in states:
        count = everything.num_rows
        for positions in ([0], [count - 1], rng.choices(range(count), k=40), shuffled(count)):
            assert t.take(positions) == everything.take(positions)
        assert t.take([5, 1], columns=["text", "part"]) == everything.take([5, 1]).select(["text", "part"])
        assert t.take([]) == t.sample(0) == everything.slice(0, 0)
        with pytest.raises(pi.InvalidInputError, match=f"position {count}: the table has {count} rows"):
            t.take([0, count])
        sample = t.sample(50, seed=1)
        assert sample == t.sample(50, seed=1) != t.sample(50, seed=2) and len(set(sample["id"].to_pylist())) == 50
        assert t.sample(count + 1).sort_by("id") == everything.sort_by("id")


def test_aligned_lookups(states):
    ids = [*random.Random(SEED).choices(range(420), k=60), None, 20, 20]
    for t, everything in states:
        texts = dict(zip(everything["id"].to_pylist(), everything["text"].to_pylist(), strict=True))
        assert t.lookup({"id": ids}, columns="text", aligned=True)["text"].to_pylist() == list(map(texts.get, ids))
        found = t.lookup({"part": [2, 0], "id": [20, 20]}, aligned=True)
        found.validate(full=True)
        assert found.to_pylist() == [*batch(20).to_pylist(), dict.fromkeys(everything.column_names)]
        assert t.lookup([], aligned=True).schema == found.schema and found.schema.field("id").nullable
        with pytest.raises(pi.InvalidInputError, match="more than one row has the key at position 1"):
            t.lookup({"part": [9, 1]}, aligned=True)


def test_a_chosen_number_of_splits(states):
    for t, _ in states:
        for options in ({}, {"filter": "n = 1"}, {"filter": "n = 1", "deferred": True}, {"order_by": "id", "limit": 9}):
            scan = t.scan(**options)
            for count in (1, 4, 13):
                splits = scan.plan(splits=count).splits
                assert len(splits) == count
                assert pa.concat_tables(split.to_arrow() for split in splits).sort_by("id") == scan.to_arrow().sort_by(
                    "id"
                )


@pytest.mark.parametrize("kind", ["move", "vectors", "keyed-vectors"])
def test_splits_cut_files_evenly_and_in_order(path, kind):
    t = create_kind(path, kind)
    t.append(batch(*range(1000)))
    splits = t.scan().plan(splits=7).splits
    parts = [split.to_arrow() for split in splits]
    assert [part.num_rows for part in parts] == [143] * 6 + [142] and pa.concat_tables(parts) == t.scan().to_arrow()
    # A release that takes positions for a hint would read whole files, so it must refuse these.
    assert {json.loads(split.data)["version"] for split in splits} == {1 if kind == "move" else 3}


def test_batch_sizes(path):
    t = create(path, {"id": range(100), "tags": [[str(i)] * (i % 3) for i in range(100)]})
    for start in range(100, 400, 100):
        t.append({"id": range(start, start + 100)})
    refined = t.scan(pc.bit_wise_and(pc.field("id"), 1) == 1)
    for rows in (t.scan(), t.scan(order_by="id DESC"), t.scan().plan(splits=3).splits[1], refined, t.changes(0)):
        expected = rows.to_arrow()
        for size in (1, 7, 100, 1000):
            batches, (whole, rest) = list(rows.to_reader(batch_size=size)), divmod(expected.num_rows, size)
            assert [b.num_rows for b in batches] == [size] * whole + [rest] * (rest > 0)
            assert pa.Table.from_batches(batches) == expected
    before = pi.live_bytes()
    next(t.scan().to_reader(batch_size=7))
    assert pi.live_bytes() == before


def test_every_form_of_column(path):
    t = pi.create_table(
        path, "id INT, e VECTOR<FLOAT, 2> NOT NULL, v VARIANT, r ROW<a INT NOT NULL>, m MAP<INT, INT>, b BLOB"
    )
    t.append({"id": [1, 2], "e": [[1, 2], [3, 4]], "r": [{"a": 1}, None], "m": [{1: 2}, {}], "b": [b"one", b"two"]})
    first, second = t.scan().to_arrow().to_pylist()
    assert t.take([1, 0, 1]).to_pylist() == [second, first, second]
    found = t.lookup({"id": [2, 3, 1]}, aligned=True)
    found.validate(full=True)
    assert found.to_pylist() == [second, dict.fromkeys(first), first]
    assert t.lookup({"id": [3]}, aligned=True).to_pylist() == [dict.fromkeys(first)]


@pytest.mark.parametrize("engine", ["deduplicate", "partial-update", "aggregation"])
@pytest.mark.parametrize("keys", [[0.0, -0.0, 1.5, float("nan")], ["a", "b", "c", "d"]], ids=["floats", "text"])
def test_rows_that_only_a_merge_gives(path, engine, keys):
    options = {"bucket": 1, "merge-engine": engine, "write-only": True}
    t = create(path, {"key": keys, "n": [1, 2, 3, 4]}, primary_key="key", options=options)
    t.append({"key": keys[1:3], "n": [None, 7]})
    values = t.scan().to_arrow()["n"].to_pylist()
    assert [t.take([at])["n"][0].as_py() for at in range(len(values))] == values


@pytest.mark.parametrize("kind", ["move", "vectors", "keyed", "keyed-vectors"])
def test_cost_follows_the_rows_taken(path, kind):
    count, rng = 200_000, np.random.default_rng(SEED)
    t = pi.create_table(path, "id BIGINT, part INT, wide BYTES", **KINDS[kind])
    wide = pa.FixedSizeBinaryArray.from_buffers(pa.binary(128), count, [None, pa.py_buffer(rng.bytes(128 * count))])
    t.append({"id": np.arange(count), "part": np.zeros(count, "int32"), "wide": wide})
    t.delete("id % 1000 = 0")
    before = pi.bytes_read()
    assert t.sample(5, seed=SEED).num_rows == 5
    assert pi.bytes_read() - before < sum(file.stat().st_size for file in files(path, "*.parquet")) / 10


def test_samples_are_uniform(path):
    t = create(path, {"id": range(4)})
    pairs = collections.Counter(tuple(t.sample(2, seed=seed)["id"].to_pylist()) for seed in range(1200))
    assert len(pairs) == 12 and all(65 < times < 135 for times in pairs.values())


def test_forms_of_positions_and_mistakes(path):
    t = pi.create_table(path, {"id": "int64"})
    assert t.sample(3).num_rows == 0 and [s.to_arrow().num_rows for s in t.scan().plan(splits=2).splits] == [0, 0]
    t.append({"id": [10, 11, 12]})
    for positions in (range(1, 3), np.array([1, 2], "uint8"), pa.array([1, 2]), pa.chunked_array([[1], [2]])):
        assert t.take(positions)["id"].to_pylist() == [11, 12]
    for call, message in [
        (lambda: t.take([-1]), "no row at position -1"),
        (lambda: t.take(np.array([True, False])), "mask"),
        (lambda: t.take([1.0]), "integer"),
        (lambda: t.take([None]), "integer"),
        (lambda: t.take([2**63]), "64-bit"),
        (lambda: t.take(1), "a list or array"),
        (lambda: t.sample(-1), "at least 0"),
        (lambda: t.scan().plan(splits=0), "at least 1"),
        (lambda: t.scan().plan(splits=10**9), "from 1 to"),
        (lambda: t.scan().to_reader(batch_size=0), "at least 1"),
    ]:
        with pytest.raises(pi.InvalidInputError, match=message):
            call()
    with pytest.raises(pi.UnsupportedError, match="without a number of splits"):
        t.changes(0).plan(splits=2)
