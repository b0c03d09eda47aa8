"""Ctrl-C: the longest wait for KeyboardInterrupt, at moments throughout each long call"""

import os
import signal
import threading
import time

from ..datasets import LINEITEM
from ..engines import OURS
from ..model import WrongAnswerError
from ..report import Target, targets
from ..workload import Job

FIRST_DELAY, GROWTH = 0.02, 1.6


def interrupt(call, delay):
    """Returns the seconds from the signal until the call ended, or None if it ended first."""
    sent = []

    def send():
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    timer = threading.Timer(delay, send)
    timer.start()
    try:
        try:
            call()
        finally:
            timer.cancel()
            timer.join()
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]
    return None


def measure(work, table, calls):
    """Interrupts each call later and later, until it finishes."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits SIG_IGN
    for name, call in calls.items():
        before, delay, waits = table.snapshot_id, FIRST_DELAY, []
        while table.snapshot_id == before and (wait := interrupt(call, delay)) is not None:
            waits.append(wait)
            delay *= GROWTH
        if waits:
            work.record(name, [max(waits)])
    if not (verification := table.verify()):
        raise WrongAnswerError(verification.problems)


def reads(work, table):
    keys = work.model.sample(work.model.size // 6).select(LINEITEM.key)
    return {
        "Scan": lambda: table.scan().to_arrow(),
        "Count with a filter": lambda: table.scan("l_comment LIKE '%ly%e%'").count(),
        "Sorted scan": lambda: table.scan(order_by="l_comment", columns=["l_orderkey", "l_comment"]).to_arrow(),
        "Look up a sixth of the keys": lambda: table.lookup(keys),
    }


def changes(work, table, upserts):
    batch = work.model.next_upsert(work.model.size // 6)
    return {
        **{
            name: lambda options=options: table.upsert(batch, on=LINEITEM.key, **options)
            for name, options in upserts.items()
        },
        "Update": lambda: table.update({"l_shipmode": "NONE"}, "l_linenumber = 3"),
        "Delete": lambda: table.delete("l_linenumber = 4"),
        "Full compaction": lambda: table.compact(full=True),
        "Verify": table.verify,
    }


def without_key(work):
    source = work.model.source
    table = work.engine.library.create_table(work.engine.path, source.schema)
    loads = {"Append": lambda: table.append(source), "Build an index": lambda: table.build_index(LINEITEM.key)}
    upserts = {"Upsert by patch": {"strategy": "patch"}, "Upsert by move": {"strategy": "move"}}
    measure(work, table, loads | reads(work, table) | changes(work, table, upserts))


def with_key(work):
    source = work.model.source
    table = work.engine.library.create_table(work.engine.path, source.schema, primary_key=LINEITEM.key)
    loads = {"Append": lambda: table.append(source)}
    measure(work, table, loads | reads(work, table) | changes(work, table, {"Upsert": {}}))


JOBS = [Job("No primary key", LINEITEM, without_key, (OURS,)), Job("Primary key", LINEITEM, with_key, (OURS,))]


def report(results):
    limit = {"value": 0.2, "unit": "s"}
    for job in JOBS:
        figures = results.jobs.get(job.label, {}).get(OURS, {})
        yield targets(job.label, [Target(name, wait, limit, "the limit", at_most=1) for name, wait in figures.items()])
