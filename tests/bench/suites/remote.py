"""Object storage: lineitem on an S3 that delays each request by 20 ms"""

import contextlib
import subprocess
import urllib.request

from .. import BUILD
from ..datasets import LINEITEM
from ..engines import OURS, Lance, PaimonIdx
from ..report import Target, targets
from ..workload import Job, Workload, timed

JOB = "lineitem on S3"
ONE, HUNDRED, UPSERT, WHOLE = "One order", "100 orders", "Upsert 100 stored rows", "Whole table"
CACHED, LOCAL = "One order, from the disk cache", "One order, on the local disk"
REQUESTS, BYTES = ": requests", ": bytes"


@contextlib.contextmanager
def slow_s3(*flags):
    """Yields the endpoint."""
    with subprocess.Popen([BUILD / "bin" / "slows3", *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        yield f"http://127.0.0.1:{int(server.stdout.readline())}"


def move_to(engine, endpoint):
    engine.location = "s3://bench/db.db/t"
    options = {"endpoint": endpoint, "access_key_id": "bench", "secret_access_key": "bench", "region": "us-east-1"}
    engine.storage_options = options | ({"allow_http": "true"} if engine.name == Lance.name else {})


def measure(work, endpoint, name, calls):
    """Times each call, and counts what the server sees of it. Returns the results."""

    def counts():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{endpoint}/counts") as reply:
            return [int(number) for number in reply.read().split()]

    samples, results = [], []
    for call in calls:
        before = counts()
        seconds, result = timed(call)
        samples.append([seconds, *(after - start for after, start in zip(counts(), before, strict=True))])
        results.append(result)
    columns = zip(*samples, strict=True)
    for (suffix, unit), column in zip([("", "s"), (REQUESTS, "requests"), (BYTES, "bytes")], columns, strict=True):
        work.record(name + suffix, column, unit)
    return results


def read(work, endpoint, name, queries):
    answers = measure(work, endpoint, name, [lambda query=query: work.engine.read(query) for query in queries])
    work.model.check(queries, answers)


def from_the_cache(work, endpoint):
    """One handle fills the cache, and another, with nothing in memory, is timed."""
    engine, queries = work.engine, work.one_key()
    options = {"paimonidx.cache.dir": str(engine.warehouse / "cache"), "paimonidx.max-staleness": "1 h"}
    engine.open(options=options)
    warm_ups = work.one_key(count=100)
    for query in [[], *warm_ups, *queries]:
        engine.read(query)
    engine.library.release_memory()
    engine.open(options=options)
    work.read(None, warm_ups)
    read(work, endpoint, CACHED, queries)
    work.read(CACHED, queries)  # counting between the calls leaves the processor cold

    local = Workload(PaimonIdx(engine.warehouse), work.model)
    local.load()
    local.index_keys()
    local.read(None, warm_ups)
    work.read(LOCAL, queries, local.engine.read)
    engine.open()


def on_s3(work):
    with slow_s3() as endpoint:
        move_to(work.engine, endpoint)
        work.load()
        work.index(LINEITEM.key[: 2 if work.engine.index_columns > 1 else 1])
        work.engine.open()
        for query in work.one_key(count=40):
            work.engine.read(query)
        read(work, endpoint, ONE, work.one_key(count=41))
        read(work, endpoint, HUNDRED, work.many_keys(100))
        read(work, endpoint, WHOLE, [[]] * 2)
        if work.engine.name == OURS:
            from_the_cache(work, endpoint)
        batches = [work.model.next_upsert(100, inserts=False) for _ in range(9)]
        measure(work, endpoint, UPSERT, [lambda rows=rows: work.engine.upsert(rows, LINEITEM.key) for rows in batches])
        work.check_upserts()


JOBS = [Job(JOB, LINEITEM, on_s3, (OURS, Lance.name))]


def report(results):
    def target(name, **bound):
        return Target(name, results.figure(JOB, name), results.figure(JOB, name, Lance.name), Lance.name, **bound)

    def most_requests(name, count):
        limit = {"value": count, "unit": "requests"}
        return Target(name + REQUESTS, results.figure(JOB, name + REQUESTS), limit, "the limit", at_most=1)

    yield results.table(JOB)
    yield targets(
        "Object storage",
        [
            *(target(ONE + suffix, at_most=1) for suffix in ("", REQUESTS, BYTES)),
            target(HUNDRED, at_least=2),
            target(HUNDRED + BYTES, at_most=0.5),
            target(UPSERT, at_most=1),
            most_requests(UPSERT, 100),
            target(WHOLE, at_most=1),
            target(WHOLE + REQUESTS, at_most=2),
            Target(CACHED, results.figure(JOB, CACHED), results.figure(JOB, LOCAL), "the local disk", at_most=2),
            most_requests(CACHED, 0),
        ],
    )
