"""Spark: our index build and Paimon's procedure, on one cluster and one table"""

import subprocess

from .. import BUILD
from ..engines import OURS
from ..report import Target, targets
from ..workload import Job
from .memory import CUSTOMERS, check_index

JOB, COPIES = "Two executors of one core", 4
OUR_BUILD, PROCEDURE = "paimonidx.spark.build_index", "create_global_index"
TASKS = 4  # for both, since by default either would give a table of this size to one task


def run(work):
    work.load()
    table, warehouse = work.engine.table, work.engine.warehouse
    warm_up = work.engine.library.create_table(warehouse / "db.db" / "warm_up", table.schema)
    warm_up.append(work.model.sample(work.model.size // 25))

    command = [BUILD / "venv-spark" / "bin" / "python", "-m", "bench.spark_driver", warehouse]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as driver:

        def build(builder, name, rows):
            print(builder, name, "id", max(rows // TASKS, 1), file=driver.stdin, flush=True)
            return float(driver.stdout.readline())

        for builder in (OUR_BUILD, PROCEDURE):
            build(builder, "warm_up", warm_up.scan().count())
            warm_up.drop_index("id")
        samples = {OUR_BUILD: [], PROCEDURE: []}
        for builder in (OUR_BUILD, PROCEDURE, OUR_BUILD, OUR_BUILD):
            before = work.engine.bytes_on_disk()
            samples[builder].append(build(builder, "t", work.model.size))
            check_index(work, ["id"])
            table.drop_index("id")
            written = sum(size for file, size in work.engine.bytes_on_disk().items() if file not in before)
            work.record(f"{builder}, written", [written], "bytes")
    for builder, seconds in samples.items():
        work.record(builder, seconds)


JOBS = [Job(JOB, CUSTOMERS, run, (OURS,), copies=COPIES)]


def report(results):
    yield results.table(JOB)
    ours, theirs = results.figure(JOB, OUR_BUILD), results.figure(JOB, PROCEDURE)
    yield targets("Operation", [Target("Index a BIGINT key", ours, theirs, PROCEDURE, at_least=2)])
