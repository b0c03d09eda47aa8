"""A distributed index build can change hands between the release and today's code at every stage."""

import itertools
import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from helpers import files

from . import calls
from .tables import FILTERS, INDEXES, Kind, Table, by_id

SEVERAL_WRITERS = {"sorted-index.records-per-range": 50}


@pytest.fixture(scope="module")
def original(tmp_path_factory, release):
    table = Table(release, tmp_path_factory.mktemp("builds") / "db.db" / "t", Kind(partitioned=True))
    table.write_round(release)
    return table


@pytest.fixture
def table(original, path):
    """Copies the table to path, and returns its model."""
    shutil.copytree(original.path, path)
    return original


def write(job, readers, writers):
    """Returns the messages. Each of readers reads every task, as a retry would, and writers share the blocks."""
    assert job["writers"] > 1
    blocks = pa.concat_tables(build(calls.read_task, task) for task in job["tasks"] for build in readers)
    shares = [blocks.filter(pc.field("writer") == writer).sort_by("key") for writer in range(job["writers"])]
    return [build(calls.write_index, job, share) for share, build in zip(shares, itertools.cycle(writers))]


def check_index(build, table, path, columns):
    served = [(where, holds) for where, holds, index in FILTERS if index == columns]
    assert served
    for where, holds in served:
        assert build(calls.indexes_used, path, filter=where) == ([columns], 0)
        assert by_id(build(calls.read, path, filter=where)) == table.expected(holds)
    assert build(calls.problems, path) == []


@pytest.mark.parametrize(("columns", "kind"), INDEXES, ids=["btree", "composite", "bitmap"])
@pytest.mark.parametrize(
    "stages",  # who plans, reads, writes and commits
    [
        "release today today today",
        "release release today today",
        "release release release today",
        "release both both today",
        "today release release release",
        "today today release release",
        "today today today release",
        "today both both release",
        "old_package old_package old_package old_package",
    ],
)
def test_a_build_changes_hands(stages, columns, kind, table, path, release, today, old_package):
    builds = {"release": [release], "today": [today], "both": [release, today], "old_package": [old_package]}
    [planner], readers, writers, [committer] = (builds[name] for name in stages.split())
    job = planner(calls.plan_index, path, columns, kind=kind, options=SEVERAL_WRITERS)
    assert committer(calls.commit_index, path, job, write(job, readers, writers)) == len(table.rows)
    for build in (release, today):
        check_index(build, table, path, columns)


def test_today_finishes_a_pickled_plan(table, path, release, today):
    pickled = release(calls.pickle_index_plan, path, ["id"])
    assert today(calls.finish_pickled_index_plan, path, pickled) == len(table.rows)
    check_index(today, table, path, ["id"])


def test_today_aborts_the_releases_build(table, path, release, today):
    before = files(path)
    job = release(calls.plan_index, path, ["id"], options=SEVERAL_WRITERS)
    write(job, [release], [release])
    assert files(path) > before
    today(calls.abort_index, path, job)
    assert files(path) == before
