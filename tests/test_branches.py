"""Branches of a table that is opened by path. tests/interop has them beside Java, and tests/catalogs by name."""

from datetime import datetime

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import create, rows, unchanged
from table_kinds import KINDS, batch, create_kind

LATER = datetime(2100, 1, 1)


def fork(table, name="b"):
    table.create_tag(f"start of {name}")
    table.create_branch(name, tag=f"start of {name}")
    return pi.open_table(table.path, branch=name)


@pytest.fixture
def table(path):
    return create(path, {"id": [1, 2]})


def test_create_list_and_delete(path, table):
    table.create_tag("first")
    table.append({"id": [3]})
    table.add_columns({"later": "int8"})
    table.expire_snapshots(keep=1)
    table.create_branch("old", tag="first")
    table.create_branch("blank é%41")
    old, blank = (pi.open_table(path, branch=name) for name in ("old", "blank é%41"))
    assert table.branches() == old.branches() == ["blank é%41", "old"]
    assert (rows(old), old.tags(), old.snapshot_id) == ([(1,), (2,)], {"first": 1}, 1)
    assert (rows(blank), blank.schema.names) == ([], ["id", "later"])

    old.append({"id": [9]})
    assert rows(fork(old, "nested")) == rows(old)
    assert table.remove_orphans(older_than=LATER).files == []
    for name in ("old", "nested"):
        blank.delete_branch(name)
    assert table.remove_orphans(older_than=LATER).files
    assert (table.branches(), table.scan().count(), table.verify().ok) == (["blank é%41"], 3, True)
    with pytest.raises(pi.NotFoundError, match='no branch "old"'):
        old.append({"id": [10]})
    assert table.branches() == ["blank é%41"]


def test_bad_input_changes_nothing(path, table):
    branch = fork(table)
    table.create_branch("blank")
    pinned = pi.open_table(path, snapshot=1)
    with unchanged(path):
        for name in ("main", "", " ", "123", "a/b", "..", "a$b"):
            with pytest.raises(pi.InvalidInputError, match="name"):
                table.create_branch(name)
        for call, kind, message in [
            (lambda: table.create_branch("b"), pi.AlreadyExistsError, 'already has a branch "b"'),
            (lambda: table.create_branch("c", tag="absent"), pi.NotFoundError, 'no tag "absent"'),
            (lambda: pinned.create_branch("c"), pi.InvalidInputError, "starts empty"),
            (lambda: table.delete_branch("main"), pi.InvalidInputError, "drop the table"),
            (lambda: table.delete_branch("../snapshot"), pi.InvalidInputError, "cannot name a branch"),
            (lambda: table.delete_branch("absent"), pi.NotFoundError, 'no branch "absent"'),
            (lambda: table.fast_forward("absent"), pi.NotFoundError, 'no branch "absent"'),
            (lambda: table.fast_forward("blank"), pi.InvalidInputError, "no snapshot"),
            (lambda: branch.fast_forward("main"), pi.InvalidInputError, "open main"),
            (lambda: branch.fast_forward("b"), pi.InvalidInputError, "open main"),
            (lambda: pinned.fast_forward("b"), pi.InvalidInputError, "read-only"),
        ]:
            with pytest.raises(kind, match=message) as caught:
                call()
            assert caught.value.committed is False


@pytest.mark.parametrize("kind", ["patch", "move", "vectors", "keyed", "keyed-dynamic", "keyed-lookup"])
def test_a_warm_handle_follows_a_fast_forward(path, kind):
    main = create_kind(path, kind)
    main.append(batch(*range(6)))
    main.build_index("n")
    branch, warm = fork(main), pi.open_table(path)
    key = {} if "primary_key" in KINDS[kind] else {"on": "id"}
    # The same ids of snapshots, schemas, columns and rows come to stand for other things.
    for table, n, column in ((main, 1, "x"), (branch, 2, "y")):
        table.add_columns({column: "int64"})
        table.upsert(batch(1, 5 + n, n=n).append_column(column, [[n, n]]), **key)
        table.build_index(column)
        table.set_options({"owner": column})
    assert warm.scan("n = 1 AND x = 1").count() == 2

    main.fast_forward("b")
    for table in (warm, main):
        assert (rows(table), table.options) == (rows(branch), branch.options)
        assert table.snapshots()[-1] == branch.snapshots()[-1]
        for condition, ids in (("n = 1", []), ("n = 2", [1, 7]), ("y = 2", [1, 7]), ("y = 1", [])):
            assert rows(table.scan(condition, columns=["id"], search_mode="fast")) == [(i,) for i in ids]
    warm.upsert(batch(7, 8, n=3), **key)
    main.delete_branch("b")
    main.expire_snapshots(keep=1)
    main.remove_orphans(older_than=LATER)
    assert rows(main.scan("n = 3", columns=["id"], search_mode="fast")) == [(7,), (8,)]
    assert (main.scan().count(), main.verify().problems) == (8, [])


@pytest.mark.parametrize(("theirs", "keep"), [(1, 9), (4, 9), (3, 1), (4, 1)])
def test_the_history_after_a_fast_forward(table, theirs, keep):
    table.create_tag("before")
    table.append({"id": [3]})
    branch = fork(table)
    table.append({"id": range(100, 200)})
    table.append({"id": [200]})
    table.create_tag("after")
    for i in range(theirs):
        branch.append({"id": [10 + i]})
    branch.create_tag("theirs")
    branch.expire_snapshots(keep=keep)
    for _ in range(2):
        table.fast_forward("b")
        assert [s.id for s in table.snapshots()] == ([2 + theirs] if keep == 1 else list(range(1, 3 + theirs)))
        older = {"after": 4} if keep == 1 else {}
        assert table.tags() == {"before": 1, "start of b": 2, "theirs": 2 + theirs} | older
        assert (rows(table), table.verify().problems) == (rows(branch), [])


def test_what_a_fast_forward_would_leave_wrong_stops_it(path, table):
    branch = fork(table)
    table.add_columns({"ours": "int8"})
    table.append({"id": [3]})
    table.create_tag("altered")
    branch.append({"id": [4]})
    branch.append({"id": [5]})
    (consumer := path / "consumer" / "consumer-job").parent.mkdir()
    consumer.write_text('{"nextSnapshot": 3}')
    with unchanged(path), pytest.raises(pi.InvalidInputError, match=r'consumer "job".*miss changes'):
        table.fast_forward("b")
    consumer.unlink()
    branch.expire_snapshots(keep=1)
    with unchanged(path), pytest.raises(pi.InvalidInputError, match='tag "altered" needs a schema'):
        table.fast_forward("b")


def test_a_consumer_that_is_behind_the_fork_stays(path, table):
    fork(table).append({"id": [4]})
    (consumer := path / "consumer" / "consumer-job").parent.mkdir()
    consumer.write_text('{"nextSnapshot": 2}')
    table.fast_forward("b")
    assert consumer.exists() and table.snapshot_id == 2


def test_an_index_plan_does_not_outlive_its_snapshot(table):
    fork(table).append({"id": [4]})
    table.append({"id": [3]})
    plan = table.plan_index("id")
    message = plan.write(pa.concat_tables(task.to_arrow() for task in plan.tasks).sort_by("key"))
    table.fast_forward("b")
    with pytest.raises(pi.InvalidInputError, match="plan"):
        table.commit_index(plan, [message])
    assert table.indexes() == []
