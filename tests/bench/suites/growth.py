"""Where a cost could grow with the table: new keys, partitions, rows and bytes on disk"""

import pyarrow as pa

from .. import datasets
from ..datasets import LINEITEM
from ..engines import OURS, Lance, Rust
from ..report import Target, targets
from ..workload import Job, timed
from . import scale, upserts, workloads

DYNAMIC, FIXED, NEW_KEY = "Default primary key", "Fixed buckets", "One new key"
PARTITIONS, AMONG, SMALL, TENFOLD = "1,000 partitions", "Many partitions", "lineitem", upserts.TENFOLD
UUIDS, DISK, LOOKUP = "UUID keys", "Data on disk", "One key among {:,}"


def new_keys(options):
    def run(work):
        engine = work.engine
        engine.table = engine.library.create_table(
            engine.path, work.model.source.schema, primary_key=LINEITEM.key, options=options
        )
        for rows in work.model.loads():
            engine.append(rows)
        engine.table.compact(full=True)
        batches = [work.model.next_upsert(1, updates=False) for _ in range(21)]
        work.record(NEW_KEY, [timed(engine.upsert, rows, LINEITEM.key)[0] for rows in batches])
        work.check_upserted_keys()

    return run


def among_partitions(work):
    for count in (1_000, 10_000):
        run, ids = scale.Run(work.engine.warehouse / str(count)), pa.array(range(2 * count))
        data = pa.table({"id": ids, "shop": [i // 2 for i in range(2 * count)], "amount": ids})
        table = run.create(data.schema, ["shop"])
        table.append(data)
        table.build_index("id")
        run.step("open", lambda table=table: table.scan("id = 1").to_arrow(), data.slice(1, 1), 51)
        run.step("reopened", lambda run=run: run.reopen().scan("id = 1").to_arrow(), data.slice(1, 1), 11)
        work.record(LOOKUP.format(count), [run.seconds["open"]])
        work.record(LOOKUP.format(count) + ", reopened", [run.seconds["reopened"]])


def on_disk(work):
    work.load(None, DISK)


JOBS = [
    Job(DYNAMIC, LINEITEM, new_keys({}), (OURS,)),
    Job(FIXED, LINEITEM, new_keys({"bucket": 4}), (OURS,)),
    Job(PARTITIONS, datasets.MANY_PARTITIONS, workloads.by_key, (OURS, Lance.name)),
    Job(AMONG, scale.SCALE, among_partitions, (OURS,)),
    Job(SMALL, LINEITEM, upserts.tenfold, (OURS,)),
    Job(TENFOLD, LINEITEM, upserts.tenfold, (OURS,), copies=10),
    Job(f"{DISK}: lineitem", LINEITEM, on_disk, (OURS, Rust.name)),
    Job(f"{DISK}: {UUIDS}", datasets.UUID_KEYS, on_disk, (OURS, Rust.name)),
]


def report(results):
    figure = results.figure
    rows = [Target(NEW_KEY, figure(DYNAMIC, NEW_KEY), figure(FIXED, NEW_KEY), FIXED.lower(), at_most=3)]
    for name in ("Upsert 100 whole rows", "1,000 keys"):
        ours, theirs = figure(PARTITIONS, name), figure(PARTITIONS, name, Lance.name)
        rows.append(Target(f"{PARTITIONS}: {name}", ours, theirs, Lance.name, at_most=1))
    for suffix in ("", ", reopened"):
        many, few = (LOOKUP.format(count) + suffix for count in (10_000, 1_000))
        rows.append(Target(many, figure(AMONG, many), figure(AMONG, few), "among 1,000", at_most=5))
    for name in (upserts.LOOKUP, upserts.UPSERT):
        rows.append(Target(f"{TENFOLD}: {name}", figure(TENFOLD, name), figure(SMALL, name), SMALL, at_most=1.5))
    for job, bound in ((f"{DISK}: lineitem", 1.1), (f"{DISK}: {UUIDS}", 1.25)):
        rows.append(Target(job, figure(job, DISK), figure(job, DISK, Rust.name), Rust.name, at_most=bound))
    yield targets("Growth", rows)
