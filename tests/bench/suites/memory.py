"""Bounded memory: an index build under a 512 MB limit, and one of ten times the rows"""

import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.compute as pc

from ..datasets import MILLION, Dataset, shuffled_ids
from ..engines import OURS
from ..model import WrongAnswerError
from ..report import Target, targets
from ..workload import Job

SMALL, TENFOLD = "Under 512 MB", "Under 512 MB, ten times the rows"
KEYS = {"BIGINT key": ["id"], "STRING key": ["name"], "Composite key": ["amount", "id"]}

# The peak is that of a whole process, Python and pyarrow included. getrusage would give this one's, if higher.
BUILD = """
import json, re, sys, time, paimonidx
table = paimonidx.open_table(sys.argv[1], options={"memory_limit": "512 MB"})
start = time.perf_counter()
table.build_index(sys.argv[2:])
seconds = time.perf_counter() - start
print(json.dumps([seconds, 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])]))
"""


def customers(scale):
    ids = pa.array(shuffled_ids(6 * MILLION * scale))
    names = pc.binary_join_element_wise("customer", pc.utf8_lpad(ids.cast(pa.string()), 12, "0"), "-")
    return pa.table({"id": ids, "name": names, "amount": ids.to_numpy() * 7919 % 100_000})


CUSTOMERS = Dataset("customers", customers, ["id"])


def check_index(work, columns):
    """Looks some rows up through the table's only index."""
    table = work.engine.table
    for row in work.model.sample(20).to_pylist():
        scan = work.engine.scan([(name, "=", row[name]) for name in columns], search_mode="fast")
        if scan.explain().indexes != [columns] or row not in scan.to_arrow().to_pylist():
            raise WrongAnswerError(f"the index on {columns} does not find {row}")
    if [index.rows for index in table.indexes()] != [work.model.size]:
        raise WrongAnswerError(f"{table.indexes()} for {work.model.size} rows")


def run(work):
    work.load()
    for name, columns in KEYS.items():
        samples = []
        while len(samples) < 5 and sum(seconds for seconds, _ in samples) < 10:
            command = [sys.executable, "-c", BUILD, work.engine.path, *columns]
            samples.append(json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout))
            check_index(work, columns)
            work.engine.table.drop_index(columns)
        work.record(f"{name}, build", [seconds for seconds, _ in samples])
        work.record(f"{name}, peak resident memory", [max(peak for _, peak in samples)], "bytes")


JOBS = [Job(SMALL, CUSTOMERS, run, (OURS,)), Job(TENFOLD, CUSTOMERS, run, (OURS,), copies=10)]


def report(results):
    figure, rows = results.figure, []
    for name in KEYS:
        peak, build = f"{name}, peak resident memory", f"{name}, build"
        rows.append(Target(peak, figure(TENFOLD, peak), {"value": 800e6, "unit": "bytes"}, "the bound", at_most=1))
        rows.append(Target(build, figure(TENFOLD, build), figure(SMALL, build), "the smaller table", at_most=15))
    yield from (results.table(job.label) for job in JOBS)
    yield targets(TENFOLD, rows)
