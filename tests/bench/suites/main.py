"""Lookups, upserts, scans and index builds on shuffled TPC-H lineitem"""

import os

from .. import OUT, chart
from ..datasets import LINEITEM
from ..engines import ENGINES, OURS, WITH_RELEASE, PaimonIdx, Pypaimon, Release, Rust
from ..report import Target, targets
from ..workload import Job, Workload

MAIN = "lineitem"
ON_RUST = "On files that paimon-rust wrote"
PEERS = [name for name in ENGINES if name != OURS]
PATCH = "Upsert 100 whole rows with patch"


def whole_workload(work):
    def reopen_and_read(query):
        work.engine.open()
        return work.engine.read(query)

    work.load("Load", "Data on disk")
    work.index_keys("Scalar index build", "Composite index build")
    work.read("One order", work.one_key())
    work.read("Reopen, then one order", work.one_key(), reopen_and_read)
    work.read("One row by both columns", work.one_key(LINEITEM.key))
    work.read("1,000 orders", work.many_keys(1_000))
    work.read("Whole table", [[]] * 3)
    work.upsert("Upsert 100 rows, one column", 100, "partial")
    work.upsert("Upsert 100 whole rows", 100, size_name="Written by that upsert")
    work.upsert("Upsert 10,000 whole rows", 10_000, count=3)
    work.read("One order after the upserts", work.one_key())
    if isinstance(work.engine, PaimonIdx):
        work.upsert(PATCH, 100, count=3, strategy="patch")
    work.check_upserts()


def read_rusts_files(work):
    writer = Workload(Rust(work.engine.warehouse), work.model)
    writer.load()
    writer.index(LINEITEM.key[:1])
    work.engine.open()
    work.read("One order", work.one_key())
    work.read("Whole table", [[]] * 3)


JOBS = [
    Job(MAIN, LINEITEM, whole_workload, tuple(WITH_RELEASE)),
    Job(ON_RUST, LINEITEM, read_rusts_files, (OURS, Release.name)),
]


def report(results):
    def target(name, peers=PEERS, *, job=MAIN, their_name=None, **bound):
        peer = results.best(MAIN, their_name or name, peers)
        label = name if job == MAIN else f"{name}, on paimon-rust's files"
        theirs = results.figure(MAIN, their_name or name, peer)
        return Target(label, results.figure(job, name), theirs, peer or "-", **bound)

    rust, paimon = [Rust.name], [Rust.name, Pypaimon.name]
    yield results.table(MAIN)
    yield targets(
        "Against every peer",
        [
            target("One order", at_least=4),
            target("Reopen, then one order", at_least=2),
            target("One row by both columns", at_least=8),
            target("1,000 orders", at_least=2),
            target("One order after the upserts", at_least=5),
            target("Scalar index build", at_least=3),
            target("Composite index build", rust, at_least=20),
            target("Upsert 100 whole rows", at_least=5),
            target("Upsert 100 rows, one column", at_least=10),
            target("Upsert 10,000 whole rows", at_least=2),
            target(PATCH, rust, their_name="Upsert 100 whole rows", at_least=10),
            target("Whole table", at_most=1),
            target("Load", at_most=1),
            target("Data on disk", rust, at_most=1.25),
            target("One order", rust, job=ON_RUST, at_least=2),
            target("Whole table", rust, job=ON_RUST, at_least=2),
        ],
    )
    faster = ["Scalar index build", "Composite index build", "One order", "1,000 orders"]
    yield targets(
        "Against Paimon's own libraries",
        [*(target(name, paimon, at_least=1) for name in faster), target("Whole table", rust, at_most=1.2)],
    )
    if by_engine := {engine: figures for engine, figures in results.jobs.get(MAIN, {}).items() if engine in ENGINES}:
        file = OUT / f"main-{results.scale:g}.svg"
        title = f"TPC-H lineitem at scale {results.scale:g}: time for each operation (further left is faster)"
        file.write_text(chart.draw(title, by_engine))
        yield f"The chart is {os.path.relpath(file)}."
