"""Many threads read and write one table object, dropping streams half read. Nothing leaks, and no read is torn.

`make torture` runs this for minutes, on a library with the race detector and cgocheck2.
"""

import gc
import os
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

import paimonidx as pi
from helpers import create

SECONDS = float(os.environ.get("PAIMONIDX_SOAK_SECONDS", "3"))
THREADS, WRITERS, ROWS, SAMPLES = 16, 3, 20_000, 30


def write(table, rng):
    """Gives two rows opposite values, so that every snapshot sums to zero."""
    first, value = 2 * rng.randrange(ROWS // 2), rng.randrange(1000)
    table.upsert({"id": [first, first + 1], "v": [value, -value]}, on="id", strategy=rng.choice(["patch", "move"]))
    if rng.random() < 0.05:
        table.compact(full=rng.random() < 0.5)


def read_all(table, rng):
    found = table.scan(columns=["v"]).to_arrow()
    assert (found.num_rows, pc.sum(found["v"]).as_py()) == (ROWS, 0)


def look_up(table, rng):
    first = 2 * rng.randrange(ROWS // 2)
    one, other = table.lookup({"id": [first, first + 1]})["v"].to_pylist()
    assert one == -other


def drop_half_read(table, rng):
    reader = table.scan().to_reader()
    batch = reader.read_next_batch()
    if rng.random() < 0.5:
        reader.close()
    del reader
    assert batch.num_rows < ROWS and batch["text"][0].as_py() == f"row {batch['id'][0]}"


def drop_unread(table, rng):
    table.scan("id > 5").__arrow_c_stream__()


def work(table, thread, deadline):
    rng, calls = random.Random(thread), 0
    choices = [write] if thread < WRITERS else [read_all, look_up, drop_half_read, drop_half_read, drop_unread]
    while not calls or time.monotonic() < deadline:
        rng.choice(choices)(table, rng)
        calls += 1
    return calls


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_soak(path):
    gc.collect()
    before = pi.live_handles(), pi.live_bytes(), len(os.listdir("/proc/self/fd"))
    data = pa.table({"id": range(ROWS), "v": [0] * ROWS, "text": [f"row {i}" for i in range(ROWS)]})
    create(path, data, ["id"]).close()
    table = pi.open_table(path, options={"memory_limit": "2 MB"})  # so that a stream has many batches
    deadline, resident = time.monotonic() + SECONDS, []
    with ThreadPoolExecutor(THREADS) as pool:
        workers = [pool.submit(work, table, thread, deadline) for thread in range(THREADS)]
        for _ in range(SAMPLES):
            time.sleep(SECONDS / SAMPLES)
            resident.append(resident_bytes())
        calls = [worker.result() for worker in workers]
    assert table.verify().problems == []
    table.close()
    gc.collect()
    assert (pi.live_handles(), pi.live_bytes()) == before[:2]
    assert len(os.listdir("/proc/self/fd")) <= before[2] + 2  # Go's poller may have started.

    print(f"{sum(calls[:WRITERS])} writes, {sum(calls[WRITERS:])} reads, resident MiB {[r >> 20 for r in resident]}")
    if SECONDS >= 60:  # Until then the heap and the pools are still growing to their working size.
        middle, last = statistics.median(resident[SAMPLES // 3 : -SAMPLES // 3]), statistics.median(resident[-5:])
        assert last < 1.15 * middle
