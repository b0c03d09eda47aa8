"""A primary-key lineitem: 4 buckets, 5 overlapping runs"""

import os
import shutil
from dataclasses import replace as with_fields

import pyarrow as pa
import pyarrow.compute as pc

from interop.peers import JavaPeer

from ..datasets import LINEITEM, lineitem
from ..engines import OURS, PaimonIdx, Pypaimon, Release, Rust, sql_type
from ..model import WrongAnswerError, replace
from ..report import Target, targets
from ..workload import Job, timed

MAIN, SMALL, JAVA = "Primary key", "A fiftieth of the rows", "Paimon Java, on the same files"
WRITE, SCAN, LOOKUP, COMPACT = "Write 5 runs", "Merged scan", "One row by its key", "Full compaction"
BUCKETS, RUNS = 4, 5
DATASET = with_fields(LINEITEM, appends=RUNS)
# pypaimon merges row by row, and would take minutes over the whole table.
FIFTIETH = with_fields(DATASET, name="fiftieth-lineitem", generate=lambda scale: lineitem(scale / 50))
# The Python peers never compact, and no engine may do so before the scan.
OPTIONS = {"bucket": str(BUCKETS), "write-only": "true"}


def create(engine, schema):
    if engine.name == Rust.name:
        columns = ", ".join(f"{field.name} {sql_type(field.type)}" for field in schema)
        options = ", ".join(f"'{name}' = '{value}'" for name, value in OPTIONS.items())
        engine.sql("CREATE SCHEMA p.db")
        engine.sql(f"CREATE TABLE p.db.t ({columns}, PRIMARY KEY ({', '.join(DATASET.key)})) WITH ({options})")
    elif engine.name == Pypaimon.name:
        definition = engine.library.Schema.from_pyarrow_schema(schema, primary_keys=DATASET.key, options=OPTIONS)
        engine.catalog().create_database("db", True)
        engine.catalog().create_table("db.t", definition, False)
    else:
        engine.library.create_table(engine.path, schema, primary_key=DATASET.key, options=OPTIONS)
    engine.open()


def overlapping_runs(model):
    """Yield fifths of the shuffled rows, each with outdated versions of a fifth of the rows of the next."""
    loads = list(model.loads())
    for rows, later in zip(loads, [*loads[1:], loads[0].slice(0, 0)], strict=True):
        early = later.slice(0, later.num_rows // 5)
        payload = early[DATASET.payload]
        early = replace(early, DATASET.payload, pc.add(payload, 1).cast(payload.type))
        yield pa.concat_tables([rows, early]).combine_chunks()


def write(work, name=None):
    schema = pa.schema(field.with_nullable(field.name not in DATASET.key) for field in work.model.source.schema)
    create(work.engine, schema)
    work.record(name, [sum(timed(work.engine.append, rows.cast(schema))[0] for rows in overlapping_runs(work.model))])


def time_compactions(work, compact, runs, warm_ups=0):
    """Compact copies of the table, and check what the last one holds."""
    samples = []
    for number in range(warm_ups + runs):
        copy = PaimonIdx(work.engine.warehouse / f"copy-{number}")
        shutil.copytree(work.engine.path, copy.path)
        os.sync()
        copy.open()
        samples.append(timed(compact, copy)[0])
    work.record(COMPACT, samples[warm_ups:])
    if " 0 merged" not in copy.scan([]).explain().text:
        raise WrongAnswerError("the compaction left runs that overlap")
    work.time_reads([[]], copy.read)


def write_and_read(work):
    write(work, WRITE)
    work.record("Data on disk", [sum(work.engine.bytes_on_disk().values())], "bytes")
    work.read(LOOKUP, work.one_key(DATASET.key))
    work.read(SCAN, [[]] * 3)
    if isinstance(work.engine, PaimonIdx):
        time_compactions(work, lambda copy: copy.table.compact(full=True), runs=3)


def compact_with_java(work):
    write(work)
    java = JavaPeer(quick_start=False)
    try:
        time_compactions(work, lambda copy: java.compact(copy.path), runs=2, warm_ups=1)
    finally:
        java.close()


JOBS = [
    Job(MAIN, DATASET, write_and_read, (OURS, Release.name, Rust.name)),
    Job(SMALL, FIFTIETH, write_and_read, (OURS, Release.name, Rust.name, Pypaimon.name)),
    Job(JAVA, DATASET, compact_with_java, (OURS,)),
]


def report(results):
    def against_peers(job):
        for name, bound in ((WRITE, 1.5), (SCAN, 1.5), (LOOKUP, 10)):
            peer = results.best(job, name, [Rust.name, Pypaimon.name])
            yield Target(name, results.figure(job, name), results.figure(job, name, peer), peer or "-", at_least=bound)

    ours, javas = results.figure(MAIN, COMPACT), results.figure(JAVA, COMPACT)
    yield results.table(MAIN)
    yield results.table(SMALL)
    yield targets(MAIN, [*against_peers(MAIN), Target(COMPACT, ours, javas, "Paimon Java, warmed up", at_least=1.5)])
    yield targets(SMALL, against_peers(SMALL))
