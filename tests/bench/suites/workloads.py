"""Other shapes of table and of use, on about a million rows"""

import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

from .. import datasets
from ..engines import ENGINES, OURS, Pypaimon
from ..report import markdown, show
from ..workload import BUDGET_SECONDS, Job, timed

THREADS = 4


def by_key(work):
    work.load("Load", "Data on disk")
    work.index_keys("Index build")
    work.read("One key", work.one_key())
    if work.dataset.partition_by:
        work.read("One key and its partition", work.one_key([*work.dataset.key, *work.dataset.partition_by]))
    work.read("1,000 keys", work.many_keys(1_000))
    work.read("Whole table", [[]] * 3)
    work.upsert("Upsert 100 whole rows", 100)
    work.check_upserts()


def time_ranges(work):
    work.load("Load", "Data on disk")
    work.index(["tenant", "ts"] if work.engine.index_columns > 1 else ["tenant"], "Index build")
    for name, span in (("an hour", timedelta(hours=1)), ("a day", timedelta(days=1))):
        starts = work.model.sample(100).select(["tenant", "ts"]).to_pylist()
        queries = [[("tenant", "=", s["tenant"]), ("ts", ">=", s["ts"]), ("ts", "<", s["ts"] + span)] for s in starts]
        work.read(f"One tenant, {name}", queries)
    work.read("One tenant, all time", work.one_key(["tenant"], 30))


def every_column_changes(work):
    work.load()
    work.index_keys()
    work.upsert("Upsert 100 rows", 100, "everything", size_name="Written by that upsert")
    work.upsert("Upsert 10,000 rows", 10_000, "everything", count=3)
    work.check_upserts()


def first_call(engine_name, warehouse, method, arguments):
    """Import an engine, open its table and make one call. Return the time, the peak memory and the answer."""
    start = time.perf_counter()
    engine = ENGINES[engine_name](warehouse)
    engine.open()
    answer = getattr(engine, method)(*arguments)
    seconds = time.perf_counter() - start
    # getrusage would report the parent's peak, which a child inherits.
    peak = int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) * 1024
    return seconds, peak, answer


def in_fresh_process(work, method, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(first_call, work.engine.name, work.engine.warehouse, method, arguments).result()


def fresh_processes(work):
    work.load()
    if work.engine.index_columns:
        work.record("Peak memory, index build", [in_fresh_process(work, "index", [work.model.lead])[1]], "bytes")
    for name, queries in (("one order", work.one_key(count=5)), ("1,000 orders", work.many_keys(1_000, 1))):
        seconds, peaks, answers = zip(*(in_fresh_process(work, "read", query) for query in queries), strict=True)
        work.model.check(queries, answers)
        work.record(f"Import, open and read {name}", seconds)
        work.record(f"Peak memory, {name}", peaks, "bytes")
    _, peak, _ = in_fresh_process(work, "upsert", work.model.next_upsert(10_000), work.dataset.key)
    work.record("Peak memory, upsert of 10,000 rows", [peak], "bytes")
    work.engine.open()
    work.check_upserts()


def threads(work):
    def look_up(queries, deadline):
        return [(query, work.engine.read(query)) for query in queries if time.perf_counter() < deadline]

    def run_threads(shares):
        deadline = time.perf_counter() + BUDGET_SECONDS
        with ThreadPoolExecutor(len(shares)) as pool:
            return [pair for pairs in pool.map(look_up, shares, [deadline] * len(shares)) for pair in pairs]

    work.load()
    work.index_keys()
    work.read(None, work.one_key(count=50))
    work.engine.tune(work.one_key(count=1)[0])
    for count in (1, THREADS):
        queries = work.one_key(count=4_000)
        seconds, answered = timed(run_threads, [queries[at::count] for at in range(count)])
        work.model.check(*zip(*answered, strict=True))
        work.record(f"Lookups from {count} thread{'s' * (count > 1)}", [len(answered) / seconds], "a second")


COMPARED = tuple(name for name in ENGINES if name != Pypaimon.name)
JOBS = [
    Job("String keys", datasets.STRING_KEYS, by_key, COMPARED),
    Job("UUID keys", datasets.UUID_KEYS, by_key, COMPARED),
    Job("Time-ordered events", datasets.EVENTS, time_ranges, COMPARED),
    Job("200 columns", datasets.WIDE, by_key, COMPARED),
    Job("1,000 partitions", datasets.MANY_PARTITIONS, by_key, COMPARED),
    Job("Every column changes", datasets.SMALL_LINEITEM, every_column_changes, COMPARED),
    Job("A fresh process", datasets.SMALL_LINEITEM, fresh_processes, COMPARED),
    Job("Threads", datasets.SMALL_LINEITEM, threads, COMPARED),
]


def losses(results):
    for job, by_engine in results.jobs.items():
        for name, ours in by_engine.get(OURS, {}).items():
            measured = {engine: figures[name] for engine, figures in by_engine.items() if name in figures}
            pick = max if ours["unit"] == "a second" else min
            winner = pick(measured, key=lambda engine, measured=measured: measured[engine]["value"])
            if winner != OURS:
                yield [f"{job}: {name}", show(ours), winner, show(measured[winner])]


def report(results):
    yield (
        "pypaimon is left out: it is the slowest in the main suite, and would take most of the time.\n"
        "The 200 columns have a fifth of the rows. Lance has no partitions, so its table is not partitioned."
    )
    yield from (results.table(job) for job in results.jobs)
    if lost := list(losses(results)):
        yield markdown(["Where a peer wins", OURS, "Peer", "Its figure"], lost)
