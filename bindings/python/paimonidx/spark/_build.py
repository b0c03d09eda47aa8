"""The steps of an index build as one Spark job."""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator

import pyarrow as pa
from pyspark.sql import SparkSession

from .._distributed import IndexPlan, IndexTask
from .._errors import ConflictError, InvalidInputError, NotFoundError, PaimonIdxError
from .._native.arguments import Location, Names, Options
from .._results import WriteResult
from .._table import IndexKind, Table, Values, open_table
from ._source import INDEX_LOCATION

Batches = Iterator[pa.RecordBatch]

# Up to this many tasks are spread over the cluster's cores as they are. More go in small partitions.
_FEW_TASKS, _TASKS_PER_PARTITION = 256, 16


def build_index(
    spark: SparkSession,
    path: Location | Table,
    columns: Names,
    *,
    kind: IndexKind = "btree",
    partitions: Iterable[Values] | None = None,
    options: Options | None = None,
    storage_options: Options | None = None,
) -> WriteResult:
    """Does what Table.build_index does, on the executors, and commits once.

    options may also have paimonidx.index.location. path may be an open Table instead, such as a catalog's, which
    has its own. The storage options or the catalog's, credentials included, travel to the executors with the job.
    """
    of_build = dict(options or {})
    of_table = {INDEX_LOCATION: of_build.pop(INDEX_LOCATION)} if INDEX_LOCATION in of_build else None
    if not isinstance(path, Table):
        table = open_table(path, options=of_table, storage_options=storage_options)
    elif of_table:
        raise InvalidInputError(f"give {INDEX_LOCATION} when opening the table, not to its build")
    else:
        table, storage_options = path, {**(path._opened_with["storage_options"] or {}), **(storage_options or {})}
    plan = table.plan_index(columns, kind=kind, partitions=partitions, options=of_build)
    messages = None
    try:
        messages = _run(spark, plan, dict(storage_options or {})) if plan.tasks else []
        return table.commit_index(plan, messages)
    except BaseException as error:
        # Any other failure of a commit may leave its outcome in doubt, and so its files in use.
        refused = isinstance(error, ConflictError | InvalidInputError | NotFoundError) and error.committed is False
        if messages is None or refused:
            with contextlib.suppress(PaimonIdxError):
                table.abort_index(plan)
        raise


def _run(spark: SparkSession, plan: IndexPlan, storage_options: Options) -> list[str]:
    tasks = spark.createDataFrame(pa.table({"task": [task.text for task in plan.tasks]}))
    if len(plan.tasks) > _FEW_TASKS:
        tasks = tasks.repartition(len(plan.tasks) // _TASKS_PER_PARTITION)
    read = functools.partial(read_blocks, routes(plan.writers), storage_options)
    written = (
        tasks.mapInArrow(read, "route int, key binary, block binary")
        .repartition(plan.writers, "route")
        .sortWithinPartitions("key")
        .mapInArrow(functools.partial(write_files, plan, storage_options), "message string")
    )
    return [row.message for row in written.collect()]


def read_blocks(route_of_writer: list[int], storage_options: Options, batches: Batches) -> Batches:
    lookup = pa.array(route_of_writer, pa.int32())
    for batch in batches:
        for text in batch["task"].to_pylist():
            for blocks in IndexTask(str(text), storage_options).to_reader():
                columns = [lookup.take(blocks["writer"]), blocks["key"], blocks["block"]]
                yield pa.RecordBatch.from_arrays(columns, ["route", "key", "block"])


def write_files(plan: IndexPlan, storage_options: Options, batches: Batches) -> Batches:
    if (first := next(batches, None)) is not None:
        blocks = pa.RecordBatchReader.from_batches(first.schema, itertools.chain([first], batches))
        yield pa.RecordBatch.from_pydict({"message": [plan.with_storage_options(storage_options).write(blocks)]})


def routes(writers: int) -> list[int]:
    """Returns for each writer a number that Spark hashes to the partition of that writer.

    The plan has the bounds of the key ranges already. repartitionByRange would find its own by reading every key
    twice. Were Spark to hash otherwise, writers would only share tasks.
    """
    found: dict[int, int] = {}
    numbers = itertools.count()
    while len(found) < writers:
        number = next(numbers)
        found.setdefault(_spark_hash(number) % writers, number)
    return [found[writer] for writer in range(writers)]


def _spark_hash(number: int) -> int:
    """MurmurHash3 of one 32-bit word, with Spark's seed."""
    mask = 0xFFFFFFFF

    def rotated(word: int, bits: int) -> int:
        return (word << bits | word >> 32 - bits) & mask

    state = 42 ^ (rotated(number * 0xCC9E2D51 & mask, 15) * 0x1B873593 & mask)
    state = (rotated(state, 13) * 5 + 0xE6546B64 & mask) ^ 4
    state = (state ^ state >> 16) * 0x85EBCA6B & mask
    state = (state ^ state >> 13) * 0xC2B2AE35 & mask
    state ^= state >> 16
    return state - (state >> 31 << 32)
