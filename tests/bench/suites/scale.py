"""Scale: ten times the partitions, snapshots, columns or bytes of a value cost about ten times as much"""

import multiprocessing
import re
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..datasets import Dataset
from ..engines import OURS, PaimonIdx
from ..model import WrongAnswerError
from ..report import Target, targets
from ..workload import Job, timed

ABOUT_TEN = 15
MEMORY = "Peak memory beyond the imports"


def peak_bytes():
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024


class Run:
    """One table of one size, and the time of each step on it."""

    def __init__(self, warehouse):
        self.engine, self.seconds = PaimonIdx(warehouse), {}
        self.engine.library.live_handles()  # loads the library

    def create(self, schema, partition_by=None):
        self.engine.create(schema, partition_by)
        return self.engine.table

    def reopen(self):
        self.engine.open()
        return self.engine.table

    def step(self, name, call, expected, repeats=1):
        samples = []
        for _ in range(repeats):
            seconds, answer = timed(call)
            samples.append(seconds)
            if (answer.sort_by("id") if isinstance(answer, pa.Table) else answer) != expected:
                raise WrongAnswerError(name)
            del answer
        self.seconds[name] = statistics.median(samples)

    def use(self, data):
        """The life of a loaded table, whose ids count from 0 and whose last column is an integer."""
        table, rows, last = self.engine.table, data.num_rows, data.column_names[-1]
        self.step("Open and scan", lambda: self.reopen().scan().to_arrow(), data, 5)
        self.step("One key", lambda: self.reopen().scan("id = 1").to_arrow(), data.slice(1, 1), 5)
        changed = data.set_column(data.num_columns - 1, last, pa.array(np.full(rows, -1)))
        self.step("Upsert one row", lambda: table.upsert(changed.slice(1, 1), on="id").updated, 1)
        self.step("Upsert every row", lambda: table.upsert(changed, on="id").updated, rows)
        self.step("Delete one row", lambda: table.delete("id = 0").rows, 1)
        self.step("Full compaction", lambda: table.compact(full=True).rows > 0, True)
        self.step("Verify", lambda: table.verify().problems, [])
        self.step("Expire", lambda: table.expire_snapshots(keep=1).snapshots > 0, True)
        self.step("Look for orphans", lambda: table.remove_orphans().files, [])
        if not table.scan().to_arrow().sort_by("id").equals(changed.slice(1)):
            raise WrongAnswerError("the rows in the end")

    def load_and_use(self, data, partition_by=None):
        table = self.create(data.schema, partition_by)
        self.step("Load", lambda: table.append(data).rows, data.num_rows)
        self.step("Index build", lambda: table.build_index("id").rows, data.num_rows)
        self.use(data)


def partitions(run, count):
    ids = np.arange(2 * count)
    run.load_and_use(pa.table({"id": ids, "shop": ids // 2, "amount": ids}), ["shop"])


def snapshots(run, count):
    data = pa.table({"id": np.arange(count), "amount": np.arange(count)})
    table = run.create(data.schema)
    table.append(data.slice(0, 1))
    table.build_index("id")
    run.step("Commit them", lambda: sum(table.append(data.slice(i, 1)).rows for i in range(1, count)), count - 1)
    run.step("List them", lambda: len(run.reopen().snapshots()) >= count, True, 3)
    run.use(data)


def columns(run, count):
    rng, rows = np.random.default_rng(0), 5_000
    run.load_and_use(
        pa.table({"id": np.arange(rows), **{f"c{i}": rng.integers(0, 999, rows) for i in range(1, count)}})
    )


def patched_columns(run, count):
    """Few rows, so that what each column costs by itself shows."""
    rows = 20
    before, after = (
        pa.table({"id": np.arange(rows), **{f"c{i}": np.arange(rows) + shift for i in range(1, count)}})
        for shift in (0, 1)
    )
    table, names = run.create(before.schema), before.column_names[1:]
    run.step("Load", lambda: table.append(before).rows, rows)
    run.step("Patch every column", lambda: table.upsert(after, on="id", strategy="patch").updated, rows)
    run.step("Open and scan", lambda: run.reopen().scan().to_arrow(), after, 5)
    run.step("Update every column", lambda: table.update(dict.fromkeys(names, -1), "id < 5").rows, 5)
    run.step("Move every row", lambda: table.upsert(before, on="id", strategy="move").updated, rows)
    run.step("Full compaction", lambda: table.compact(full=True).rows > 0, True)
    run.step("Scan backwards", lambda: table.scan(columns=[*names[::-1], "id"]).to_arrow().num_rows, rows)


def values(run, size):
    rng, rows = np.random.default_rng(0), 12
    run.load_and_use(pa.table({"id": range(rows), "blob": [rng.bytes(size) for _ in range(rows)], "n": range(rows)}))


SHAPES = {
    "Partitions": (partitions, 10_000),
    "Snapshots": (snapshots, 10_000),
    "Columns": (columns, 1_000),
    "Patched columns": (patched_columns, 10_000),
    "Bytes of a value": (values, 10_000_000),
}
SIZES = {"a tenth": 0.1, "full": 1}


def measure(shape, size, warehouse):
    run = Run(warehouse)
    before = peak_bytes()
    shape(run, size)
    return run.seconds, peak_bytes() - before


def run_shape(label, work):
    shape, full = SHAPES[label]
    scale = work.model.source["scale"][0].as_py()
    for name, share in SIZES.items():
        size, warehouse = max(int(full * scale * share), 4), work.engine.warehouse / name
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            seconds, memory = pool.submit(measure, shape, size, warehouse).result()
        for step, value in seconds.items():
            work.record(f"{step}, {name}", [value])
        work.record(f"{MEMORY}, {name}", [memory], "bytes")


# Each shape makes its own rows, so the data set only carries the scale.
SCALE = Dataset("scale", lambda scale: pa.table({"id": [0], "scale": [float(scale)]}), ["id"])
JOBS = [Job(label, SCALE, partial(run_shape, label), (OURS,)) for label in SHAPES]


def report(results):
    for label, by_engine in results.jobs.items():
        figure = partial(results.figure, label)
        steps = [name.removesuffix(", full") for name in by_engine.get(OURS, {}) if name.endswith(", full")]
        yield targets(
            f"{label}: {SHAPES[label][1] * results.scale:,.0f}",
            [Target(s, figure(f"{s}, full"), figure(f"{s}, a tenth"), "a tenth", at_most=ABOUT_TEN) for s in steps],
        )
