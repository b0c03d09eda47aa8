"""The JSON names of splits, index plans, tasks and messages, version 1.

Reading each other's documents does not pin these: a reader ignores a name that it does not know, and Go's ignores case.
"""

import json
import shutil

import pytest

from . import calls
from .tables import KINDS, Table, by_id

DATA_FILE = """Partition Bucket TotalBuckets Name Size Rows MinKey MaxKey KeyStats ValueStats MinSequence MaxSequence
    SchemaID Level ExtraFiles CreatedMillis DeleteRows EmbeddedIndex Source StatsColumns ExternalPath FirstRowID
    WriteColumns ColumnSequences"""
INDEX_FILE = "Partition Bucket Type Name Size Rows ExternalPath Deletions Global"
RANGE, STATS, PARTITION = "Start End", "Min Max Nulls", "Values Bytes Key"

# The members of each object, by its place. A schema and options are Paimon's own, and a task holds a whole split.
NAMES = {
    "split": "version root branch schema files deletions rows indexes columns filter order limit changes",
    "split.files": DATA_FILE,
    "split.files.Partition": PARTITION,
    "split.files.Partition.Values": "Hi Lo Bytes Null",
    "split.files.KeyStats": STATS,
    "split.files.ValueStats": STATS,
    "split.deletions": INDEX_FILE,
    "split.deletions.Partition": PARTITION,
    "split.deletions.Partition.Values": "Lo",
    "split.deletions.Deletions": "DataFile Offset Length Cardinality",
    "split.rows": RANGE,
    "split.indexes": "files stale",
    "split.indexes.files": INDEX_FILE,
    "split.indexes.files.Partition": PARTITION,
    "split.indexes.files.Partition.Values": "Lo",
    "split.indexes.files.Global": "Rows Fields Meta Source",
    "split.indexes.files.Global.Rows": RANGE,
    "split.indexes.stale": RANGE,
    "split.order": "column descending nulls_first",
    "plan": "id root branch schema snapshot manifest_list kind fields options slices",
    "plan.slices": "rows from writer",
    "plan.slices.rows": RANGE,
    "task": "plan slices split",
    "task.slices": "rows from writer",
    "task.slices.rows": RANGE,
    "message": "plan slices",
    "message.slices": "slice files",
    "message.slices.files": "name size rows meta",
}
VERSION_1 = {f"{place}.{name}" for place, names in NAMES.items() for name in names.split()}
PARTITIONS = [{"id": 1, "number": -5, "text": "a/b é"}, {"id": 2, "number": None, "text": None}]


def names(value, place):
    if isinstance(value, list):
        for item in value:
            yield from names(item, place)
    elif isinstance(value, dict):
        for name, member in value.items():
            yield f"{place}.{name}"
            if name not in ("schema", "options"):
                yield from names(member, "split" if name == "split" else f"{place}.{name}")


@pytest.fixture(scope="module")
def keyed(tmp_path_factory, release):
    table = Table(release, tmp_path_factory.mktemp("keyed") / "db.db" / "t", KINDS["deduplicate, input changelog"])
    table.write_round(release)
    return table


@pytest.fixture(scope="module")
def stale(tmp_path_factory, release):
    """A table with a branch, whose status index has missed an update, as if another engine had made it."""
    database = tmp_path_factory.mktemp("stale") / "db.db"
    table = Table(release, database / "original", KINDS["data evolution, partitioned"])
    table.write_round(release)
    before = json.loads((table.path / "snapshot" / f"snapshot-{table.snapshot}").read_text())
    table.change(release, "set_options", {"write-only": True})
    table.update(release, "patch")
    # No process has cached the copy's snapshots.
    table.path = shutil.copytree(table.path, database / "t")
    latest = table.path / "snapshot" / f"snapshot-{table.snapshot}"
    latest.write_text(json.dumps(json.loads(latest.read_text()) | {"indexManifest": before["indexManifest"]}))
    for directory in ("schema", "snapshot"):
        shutil.copytree(table.path / directory, table.path / "branch" / "branch-b" / directory)
    return table


@pytest.fixture(scope="module")
def partitioned(tmp_path_factory, release):
    path = tmp_path_factory.mktemp("partitioned") / "db.db" / "t"
    release(calls.create, path, {"id": "int64", "number": "int64", "text": "string"}, partition_by=["number", "text"])
    release(calls.change, path, "append", PARTITIONS)
    return path


@pytest.fixture
def tables(stale, keyed, partitioned):
    return stale, keyed, partitioned


def documents(build, stale, keyed, partitioned):
    """Yields the kind, the version and the JSON of documents that between them have every member."""
    for data in [
        *build(calls.splits, stale.path, version={"branch": "b"}, filter="status = 'void'", deferred=True),
        *build(calls.splits, stale.path, order_by="amount", limit=3),
        *build(calls.splits, partitioned),
        *build(calls.splits, keyed.path, changes=keyed.checkpoint[0]),
    ]:
        split = json.loads(data)
        yield "split", split["version"], split
    job = build(calls.plan_index, stale.path, ["price"])
    messages = [build(calls.write_index, job, build(calls.read_task, task).sort_by("key")) for task in job["tasks"]]
    for text in [job["plan"], *job["tasks"], *messages]:
        header, body = text.split("\n", 1)
        kind, version, _ = header.removeprefix("paimonidx-index-").split()
        yield kind, int(version), json.loads(body)


def names_and_versions(build, tables):
    found = list(documents(build, *tables))
    return {name for kind, _, body in found for name in names(body, kind)}, {version for _, version, _ in found}


def test_the_list_is_the_releases(release, tables):
    assert names_and_versions(release, tables) == (VERSION_1, {1})


def test_today_writes_every_name_and_the_same_version(today, tables):
    written, versions = names_and_versions(today, tables)
    assert (VERSION_1 - written, versions) == (set(), {1})


@pytest.mark.parametrize("direction", ["release to today", "today to release"])
def test_a_split_keeps_its_branch_and_its_stale_ranges(direction, stale, request):
    planner, reader = map(request.getfixturevalue, direction.split(" to "))
    splits = planner(calls.splits, stale.path, version={"branch": "b"}, filter="status = 'void'", deferred=True)
    assert by_id(reader(calls.read_splits, splits)) == stale.expected(lambda row: row["status"] == "void")


@pytest.mark.parametrize("direction", ["release to today", "today to release"])
def test_a_split_keeps_its_partition_values(direction, partitioned, request):
    planner, reader = map(request.getfixturevalue, direction.split(" to "))
    assert by_id(reader(calls.read_splits, planner(calls.splits, partitioned))) == PARTITIONS
