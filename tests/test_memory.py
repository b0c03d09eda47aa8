"""What memory_limit bounds, and that spill files go however a call ends."""

import contextlib
import os
import resource
import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import paimonidx as pi
import peak_memory
from helpers import create, unchanged

ROWS = 200_000
DATA = pa.table({"k": np.random.default_rng(0).permutation(ROWS), "v": np.arange(ROWS)})
CRAMPED = {"memory_limit": "4 MB"}


@pytest.fixture
def spill(tmp_path, monkeypatch):
    """Counts the open files of the spill directory, in which no file may keep a name."""
    directory = tmp_path / "spill"
    directory.mkdir()
    monkeypatch.setenv("TMPDIR", str(directory))

    def open_files():
        links = []
        for descriptor in Path("/proc/self/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                links.append(os.readlink(descriptor))
        return sum(link.startswith(str(directory)) for link in links)

    yield open_files
    assert (open_files(), list(directory.iterdir())) == (0, [])


def build(t, look):
    return t.build_index("k", progress=lambda done, total: look())


def upsert(t, look):
    def batches():
        for batch in DATA.set_column(1, "v", DATA["k"]).to_batches(ROWS // 10):
            look()
            yield batch

    return t.upsert(pa.RecordBatchReader.from_batches(DATA.schema, batches()), on="k")


def write_index(t, look):
    plan = t.plan_index("k")
    blocks = pa.concat_tables(task.to_arrow() for task in plan.tasks)

    def batches():
        for batch in blocks.to_batches(20):
            look()
            yield batch

    return t.commit_index(plan, [plan.write(pa.RecordBatchReader.from_batches(blocks.schema, batches()))])


def order(t, look):
    for _ in t.scan(order_by="k").to_reader():
        look()


operations = pytest.mark.parametrize("operation", [build, upsert, write_index, order])


@operations
@pytest.mark.parametrize("options", [CRAMPED, None], ids=["cramped", "roomy"])
def test_work_spills_only_past_the_limit(path, spill, operation, options):
    create(path, DATA)
    t, seen = pi.open_table(path, options=options), []
    operation(t, lambda: seen.append(spill()))
    assert any(seen) == (options is not None)
    if operation is not order:
        assert (t.scan("k = v").count() if operation is upsert else t.indexes()[0].rows) == ROWS
    assert t.verify().problems == []


@pytest.mark.parametrize("primary_key", [None, ["v"]])
def test_a_spilled_order_is_the_same_ties_included(path, spill, primary_key):
    draw, count = np.random.default_rng(1), 30_000
    data = {
        "v": np.arange(count),
        "x": pa.array([0.0, -0.0, float("nan"), None, 1.5, -2.0]).take(draw.integers(0, 6, count)),
        "s": pa.array(draw.integers(0, 5000, count), mask=draw.random(count) < 0.1).cast(pa.string()),
        "tags": [[v] * (v % 3) for v in range(count)],
    }
    roomy = create(path, data, primary_key=primary_key)
    cramped = pi.open_table(path, options={"memory_limit": "256 kb"})
    for order_by in ("v", "v DESC", "x", "s DESC NULLS FIRST, x DESC"):
        for limit in (None, 200_000):
            ours, theirs = (t.scan(columns=["tags", "v"], order_by=order_by, limit=limit) for t in (cramped, roomy))
            assert ours.to_arrow() == theirs.to_arrow(), order_by


@operations
@pytest.mark.parametrize("ending", [RuntimeError, KeyboardInterrupt])
def test_a_failure_or_ctrl_c_leaves_no_spill_file(path, spill, operation, ending):
    def end_once_spilled():
        if spill() and ending is RuntimeError:
            raise RuntimeError("the cable came loose")
        if spill():
            os.kill(os.getpid(), signal.SIGINT)

    create(path, DATA)
    with unchanged(path), pytest.raises((ending, pi.InvalidInputError)) as caught:
        operation(pi.open_table(path, options=CRAMPED), end_once_spilled)
    assert ending in (caught.type, type(caught.value.__cause__))


@operations
def test_a_full_spill_disk_is_named(path, spill, operation):
    """A limit on the size of files fails a write half way, as a full disk does."""
    create(path, DATA)
    t, limits = pi.open_table(path, options=CRAMPED), resource.getrlimit(resource.RLIMIT_FSIZE)
    with unchanged(path), pytest.raises(pi.StorageError, match=r"cannot spill .* to .*/spill\b.*free space"):
        try:
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 18, limits[1]))
            operation(t, lambda: None)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("append", "append"),
        ("append a dictionary", "partitioned"),
        ("update", "append"),
        ("update", "keyed"),
        ("upsert one key", "append"),
        ("order by text", "append"),
    ],
)
def test_wide_values_take_at_most_twice_the_limit(path, name, kind):
    """The cheap cases. `make test-memory` has them all."""
    assert peak_memory.measure(path, name, kind) <= 2 * peak_memory.LIMIT


@pytest.mark.parametrize(("primary_key", "strategy"), [(None, "patch"), (None, "move"), (["k"], None)])
def test_wide_changes_give_the_same_rows_under_a_low_limit(tmp_path, primary_key, strategy):
    """The changes of one file exceed the limit, a key repeats, rows are deleted, and the wide values lie together."""
    draw, count = np.random.default_rng(2), 5_000
    keys = np.concatenate([draw.integers(0, count + 100, 2_000), np.full(300, 7)]).tolist()
    changes = pa.table(
        {
            "k": keys,
            "s": pa.array([None if i % 9 == 0 else str(i % 50) * 2_000 for i in range(len(keys))]).dictionary_encode(),
            "tags": [[str(i) * 100] * (i % 3) for i in range(len(keys))],
        }
    )
    results = []
    for name, options in [("roomy", None), ("cramped", {"memory_limit": "2 MB"})]:
        data = {"k": np.arange(count), "s": [""] * count, "tags": [["t"]] * count, "n": np.arange(count)}
        create(tmp_path / name, data, primary_key=primary_key)
        t = pi.open_table(tmp_path / name, options=options)
        t.delete("k IN (0, 100, 4999)")
        upserted = t.upsert(changes, on="k", strategy=strategy)
        updated = t.update({"s": "w" * 30_000}, "k BETWEEN 50 AND 250", strategy=strategy)
        rows = t.scan().to_arrow().sort_by("k")
        t.compact(full=True)
        assert t.scan(order_by="k").to_arrow() == rows
        assert t.verify().problems == []
        results.append((upserted.inserted, upserted.updated, updated.rows, rows))
    assert results[0] == results[1]


def test_errors_name_their_rows_in_data_that_exceeds_the_limit(path):
    create(path, {"k": [1], "s": [""]})
    t, wide = pi.open_table(path, options={"memory_limit": "2 MB"}), ["x" * 10_000] * 1_000
    with pytest.raises(pi.InvalidInputError, match=r"\(k = 5\) in rows 1 and 3 "):
        t.upsert({"k": [4, 5, 6] + [5] * 997, "s": wide}, on="k", duplicates="error")
    with pytest.raises(pi.InvalidInputError, match="row 999"):
        t.append({"k": [1.0] * 999 + [0.5], "s": wide})
