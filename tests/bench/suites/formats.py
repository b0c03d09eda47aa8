"""Other file formats: lineitem as Paimon Java writes it in ORC and in Avro, with zstd"""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pyarrow as pa
from pyarrow.orc import ORCFile

from interop.peers import JavaPeer

from ..datasets import LINEITEM, SMALL_LINEITEM
from ..engines import OURS
from ..model import WrongAnswerError
from ..report import Target, markdown, show, targets
from ..workload import Job

ORC, AVRO = "ORC", "Avro, a sixth of the rows"
SCAN, PYARROW, LOOKUP = "Whole table", "Whole table by pyarrow", "One order"


def load(work, file_format):
    """Have Java rewrite our Parquet files, and return its own."""
    engine = work.engine
    options = {"file.format": file_format, "row-tracking.enabled": "false"}
    engine.table = engine.library.create_table(engine.path, work.model.source.schema, options=options)
    for rows in work.model.loads():
        engine.append(rows)
    with closing(JavaPeer(quick_start=False)) as java:
        java.compact(engine.path)
    engine.open()
    engine.table.expire_snapshots(keep=1)
    files = sorted(engine.path.rglob("data-*"))
    if {file.suffix for file in files} != {f".{file_format}"}:
        raise WrongAnswerError(f"Java left files that are not {file_format}")
    return files


def read_with_pyarrow(files, _query):
    """pyarrow reads a file on one thread, so it is given a stripe for each core."""
    stripes = [(file, stripe) for file in files for stripe in range(ORCFile(file).nstripes)]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pa.Table.from_batches(pool.map(lambda part: ORCFile(part[0]).read_stripe(part[1]), stripes))


def measure(work, file_format):
    files = load(work, file_format)
    work.read(SCAN, [[]] * 5)
    if file_format == "orc":
        work.read(PYARROW, [[]] * 5, partial(read_with_pyarrow, files))
    work.engine.index([work.model.lead])
    work.read(LOOKUP, work.one_key())


JOBS = [
    Job(ORC, LINEITEM, partial(measure, file_format="orc"), (OURS,)),
    Job(AVRO, SMALL_LINEITEM, partial(measure, file_format="avro"), (OURS,)),
]


def report(results):
    names = [SCAN, PYARROW, LOOKUP]
    yield markdown(["", *names], [[j.label, *(show(results.figure(j.label, name)) for name in names)] for j in JOBS])
    ours, theirs = results.figure(ORC, SCAN), results.figure(ORC, PYARROW)
    yield targets(ORC, [Target(SCAN, ours, theirs, "pyarrow", at_most=1.2)])
