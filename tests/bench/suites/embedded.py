"""Embedded databases: lineitem with the same two indexes in SQLite and in DuckDB"""

from ..databases import DATABASES, SQLite
from ..datasets import LINEITEM
from ..engines import OURS
from ..report import Target, targets
from ..workload import Job

JOB = "lineitem"
ROW, ORDER, THOUSAND, UPSERT = "One row by both columns", "One order", "1,000 orders", "Upsert 100 stored rows"


def look_up_and_upsert(work):
    work.load()
    work.index_keys()
    work.read(None, work.one_key())
    work.read(None, work.one_key(LINEITEM.key))
    work.read(ROW, work.one_key(LINEITEM.key))
    work.read(ORDER, work.one_key())
    work.read(THOUSAND, work.many_keys(1_000))
    work.upsert(UPSERT, 100, count=21, inserts=False)
    work.check_upserted_keys()


JOBS = [Job(JOB, LINEITEM, look_up_and_upsert, (OURS, *DATABASES))]


def report(results):
    def target(name, **bound):
        return Target(name, results.figure(JOB, name), results.figure(JOB, name, SQLite.name), SQLite.name, **bound)

    bounds = [(ROW, {"at_most": 2}), (ORDER, {"at_most": 2.5}), (THOUSAND, {"at_least": 1.5}), (UPSERT, {"at_most": 1})]
    yield results.table(JOB)
    yield targets("Embedded databases", [target(name, **bound) for name, bound in bounds])
