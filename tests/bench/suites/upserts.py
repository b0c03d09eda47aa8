"""Upserts cost what the batch costs: on a larger table, and after a thousand of them"""

import statistics

from ..datasets import LINEITEM, PARTITIONED_LINEITEM
from ..engines import OURS
from ..report import Target, targets
from ..workload import Job

WHOLE, PARTITIONED, TENFOLD = "One partition", "20 partitions", "Ten times the rows"
LOOKUP, UPSERT, WRITTEN = "One order", "Upsert 100 rows", "Written by that upsert"
FIRST, TOTAL = 21, 1_000
LATER = f", after {TOTAL:,} upserts"


def begin(work):
    work.load()
    work.index_keys()
    work.read(None, work.one_key())  # The later lookups find warm caches, so these first ones must too.
    work.read(LOOKUP, work.one_key())
    work.upsert(UPSERT, 100, count=FIRST, size_name=WRITTEN)


def tenfold(work):
    begin(work)
    work.check_upserts()


def steady_upserts(work):
    begin(work)
    samples = [work.upsert_once(100) for _ in range(TOTAL - work.figures[UPSERT]["runs"])]
    work.record("Mean upsert, upkeep included", [statistics.mean(samples)])
    work.record("Slowest upsert", [max(samples)])
    work.read(LOOKUP + LATER, work.one_key())
    work.upsert(UPSERT + LATER, 100, count=FIRST)
    work.check_upserts()


JOBS = [
    Job(WHOLE, LINEITEM, steady_upserts, (OURS,)),
    Job(PARTITIONED, PARTITIONED_LINEITEM, steady_upserts, (OURS,)),
    Job(TENFOLD, LINEITEM, tenfold, (OURS,), copies=10),
]


def report(results):
    figure = results.figure
    rows = [Target(WRITTEN, figure(WHOLE, WRITTEN), {"value": 1e6, "unit": "bytes"}, "the limit", at_most=1)]
    for name, bound in ((UPSERT, 1.5), (LOOKUP, 2)):
        label = f"{name}, {TENFOLD.lower()}"
        rows.append(Target(label, figure(TENFOLD, name), figure(WHOLE, name), "the smaller table", at_most=bound))
    for job in (WHOLE, PARTITIONED):
        for name in (LOOKUP, UPSERT):
            label = f"{name}{LATER}, {job.lower()}"
            rows.append(Target(label, figure(job, name + LATER), figure(job, name), "its first time", at_most=2))
    yield from (results.table(job.label) for job in JOBS)
    yield targets("Operation", rows)
