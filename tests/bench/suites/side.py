"""The side index: lineitem by l_partkey, on tables that cannot have a global index"""

from dataclasses import replace as with_fields
from functools import partial

import pyarrow as pa

from ..datasets import LINEITEM, lineitem
from ..engines import OURS, PAIMON_OPTIONS, Rust
from ..model import WrongAnswerError
from ..report import Target, markdown, show, targets
from ..workload import Job, timed

COLUMN = ["l_partkey"]
BUILD, LOOKUP, SCAN = "Build", "Lookup", "Without the index"
EVOLVING, KEYED, VECTORS = "Our data-evolution table", "Primary key", "Primary key, deletion vectors"
GLOBAL, SIDE, SMALL = "paimon-rust's files, global", "paimon-rust's files, side", "A tenth of those rows, side"
TENTH = with_fields(LINEITEM, name="tenth-lineitem", generate=lambda scale: lineitem(scale / 10))


def measure(work):
    engine, builds = work.engine, []
    for turn in range(3):
        if turn:
            engine.table.drop_index(COLUMN)
        builds.append(timed(engine.index, COLUMN)[0])
    work.record(BUILD, builds)
    queries = work.one_key(COLUMN)
    explained = engine.scan(queries[0]).explain()
    if explained.indexes != [COLUMN] or explained.uncovered_rows:
        raise WrongAnswerError(f"the index does not serve the lookup:\n{explained}")
    work.read(LOOKUP, queries)
    work.read(SCAN, queries[:3], partial(engine.read, use_index=False))


def on_our_files(work, key=(), options=None):
    schema = pa.schema(field.with_nullable(field.name not in key) for field in work.model.source.schema)
    work.engine.library.create_table(work.engine.path, schema, primary_key=list(key) or None, options=options)
    work.engine.open()
    for rows in work.model.loads():
        work.engine.append(rows.cast(schema))
    measure(work)


def on_rust_files(work, options):
    rust = Rust(work.engine.warehouse)
    rust.create(work.model.source.schema, [], options)
    for rows in work.model.loads():
        rust.append(rows)
    work.engine.open()
    measure(work)


PLAIN = {"bucket": "-1"}
RUNS = [
    (EVOLVING, LINEITEM, on_our_files),
    (KEYED, LINEITEM, partial(on_our_files, key=LINEITEM.key)),
    (VECTORS, LINEITEM, partial(on_our_files, key=LINEITEM.key, options={"deletion-vectors.enabled": "true"})),
    (GLOBAL, LINEITEM, partial(on_rust_files, options=PAIMON_OPTIONS)),
    (SIDE, LINEITEM, partial(on_rust_files, options=PLAIN)),
    (SMALL, TENTH, partial(on_rust_files, options=PLAIN)),
]
JOBS = [Job(label, dataset, run, (OURS,)) for label, dataset, run in RUNS]


def report(results):
    def target(name, job, against, at_most):
        figure, other = results.figure(job, name), results.figure(against, name)
        return Target(f"{name}: {job}", figure, other, against, at_most=at_most)

    names = [BUILD, LOOKUP, SCAN]
    yield markdown(["", *names], [[j.label, *(show(results.figure(j.label, name)) for name in names)] for j in JOBS])
    yield targets(
        "Side index",
        [
            target(LOOKUP, KEYED, EVOLVING, 5),
            target(LOOKUP, VECTORS, EVOLVING, 5),
            target(LOOKUP, SIDE, GLOBAL, 1.3),
            target(BUILD, SIDE, GLOBAL, 1.5),
            target(LOOKUP, SIDE, SMALL, 2),
        ],
    )
