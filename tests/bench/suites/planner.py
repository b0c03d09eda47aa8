"""The planner: an index never makes a scan slower, and long IN lists plan in linear time"""

from functools import partial

import numpy as np
import pyarrow as pa

from ..datasets import LINEITEM
from ..engines import OURS
from ..report import Target, targets
from ..workload import Job, timed

JOB = "Planner"
SHARES = {f"{share * 100:g}% of the rows": share for share in (1e-5, 1e-4, 1e-3, 0.01, 0.03, 0.1, 0.3, 1)}
LISTS = {"IN list": [], "IN list and a second key column": [("l_linenumber", "=", 1)]}


def sweep(work, keys):
    def key_range(share):
        rows = max(1, int(share * len(keys)))
        first = int(work.model.rng.integers(len(keys) - rows + 1))
        return [("l_orderkey", ">=", int(keys[first])), ("l_orderkey", "<", int(keys[first + rows - 1]) + 1)]

    queries = {name: [key_range(share) for _ in range(8 if share < 0.1 else 4)] for name, share in SHARES.items()}
    work.read(None, work.many_keys(1_000, 1))  # Neither side should pay for first use of the files.
    for name, drawn in {"One row": work.one_key(LINEITEM.key, 8), **queries}.items():
        samples = {True: [], False: []}
        for turn, query in enumerate(drawn):  # The two take turns to go first, so drift favours neither.
            for use_index in (turn % 2 == 0, turn % 2 == 1):
                samples[use_index] += work.time_reads([query], partial(work.engine.read, use_index=use_index))
        work.record(f"{name}, with indexes", samples[True])
        work.record(f"{name}, without", samples[False])


def plan_lists(work, keys):
    def plan(query):
        return work.engine.scan(query).plan()

    # Not every value is an order's key, so a small table gets lists of the full length too.
    span = max(int(keys[-1]), 1_000_000)
    for name, more in LISTS.items():
        for size in (10_000, 100_000):
            samples = []
            for _ in range(5):
                query = [("l_orderkey", "in", work.model.rng.choice(span, size, replace=False).tolist()), *more]
                seconds, planned = timed(plan, query)
                samples.append(seconds)
                found = [split.to_arrow() for split in planned.splits]
                work.model.check([query], [pa.concat_tables(found) if found else pa.table({})])
            work.record(f"{name}, {size:,} values", samples)


def run(work):
    work.load()
    work.index_keys()
    keys = np.sort(work.model.source["l_orderkey"].to_numpy())
    sweep(work, keys)
    plan_lists(work, keys)


JOBS = [Job(JOB, LINEITEM, run, (OURS,))]


def report(results):
    figure = partial(results.figure, JOB)
    yield targets(
        "Scan",
        [
            Target(name, figure(f"{name}, with indexes"), figure(f"{name}, without"), "use_index=False", at_most=1.2)
            for name in ["One row", *SHARES]
        ],
    )
    yield targets(
        "Planning 100,000 values",
        [
            Target(name, figure(f"{name}, 100,000 values"), figure(f"{name}, 10,000 values"), "10,000", at_most=15)
            for name in LISTS
        ],
    )
