"""Startup: what importing paimonidx adds to importing pyarrow, and what the first calls cost"""

import json
import os
import subprocess
import sys

from ..datasets import EVENTS
from ..engines import OURS
from ..report import Target, targets
from ..workload import Job

JOB, IMPORT = "A fresh process", "Then import paimonidx"
PROCESSES = 21

PROGRAM = f"""
import sys, time
marks = [("", time.perf_counter())]
import pyarrow
marks.append(("Import pyarrow", time.perf_counter()))
import paimonidx
marks.append(({IMPORT!r}, time.perf_counter()))
table = paimonidx.open_table(sys.argv[1])
marks.append(("Load the library and open a table", time.perf_counter()))
rows = table.scan("id = 7").to_arrow()
marks.append(("First lookup", time.perf_counter()))
assert rows["id"].to_pylist() == [7]
import json
print(json.dumps({{name: end - start for (_, start), (name, end) in zip(marks, marks[1:])}}))
"""


def run(work):
    work.load()
    work.index_keys()
    command = [sys.executable, "-c", PROGRAM, work.engine.path]
    # The first process compiles the bytecode, as installing a wheel does.
    environment = {
        **os.environ,
        "PYTHONDONTWRITEBYTECODE": "",
        "PYTHONPYCACHEPREFIX": f"{work.engine.warehouse}/bytecode",
    }
    _, *runs = (json.loads(subprocess.check_output(command, env=environment)) for _ in range(1 + PROCESSES))
    for step in runs[0]:
        work.record(step, [seconds[step] for seconds in runs])


JOBS = [Job(JOB, EVENTS, run, (OURS,))]


def report(results):
    yield results.table(JOB)
    limit = {"value": 0.05, "unit": "s"}
    yield targets("Step", [Target(IMPORT, results.figure(JOB, IMPORT), limit, "the limit", at_most=1)])
