"""commit_id and if_snapshot."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import paimonidx as pi
from helpers import rows, unchanged
from table_kinds import batch, create_kind

KINDS = ["patch", "copy-on-write", "keyed", "keyed-vectors"]
WRITES = {
    "append": lambda t, **how: t.append(batch(7), **how),
    "overwrite": lambda t, **how: t.append(batch(7), mode="overwrite", **how),
    "upsert": lambda t, **how: t.upsert(batch(1, 7, n=5), on=["id", "part"], **how),
    "merge": lambda t, **how: t.merge(batch(1), on=["id", "part"]).when_matched_delete().execute(**how),
    "update": lambda t, **how: t.update({"n": 9}, "id = 1", **how),
    "delete": lambda t, **how: t.delete("id = 1", **how),
}


def filled(path, kind="patch"):
    t = create_kind(path, kind)
    t.append(batch(1, 2, 3))
    return t


def as_another_engines(path, snapshot_id, **members):
    file = path / "snapshot" / f"snapshot-{snapshot_id}"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"properties": None} | members))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("verb", WRITES)
def test_a_replay_does_nothing(path, kind, verb):
    t = filled(path, kind)
    before, start = rows(t), t.snapshot_id
    assert t.last_commit_id("job") is None
    first = WRITES[verb](t, commit_id=("job", 5), if_snapshot=start)
    assert not first.skipped and "skipped" not in repr(first) and rows(t) != before
    t.upsert(batch(1, n=100), on=["id", "part"])
    with unchanged(path):
        for number in (5, 0):
            replay = WRITES[verb](pi.open_table(path), commit_id=("job", number), if_snapshot=start)
            assert replay.skipped and "skipped=True" in repr(replay) and replay.snapshot_id == t.snapshot_id
        with pytest.raises(pi.ConflictError, match=f"has changed the rows since snapshot {start}") as refusal:
            WRITES[verb](t, commit_id=("job", 6), if_snapshot=start)
    assert refusal.value.committed is False
    assert (t.last_commit_id("job"), t.last_commit_id("other")) == (5, None)
    assert not WRITES[verb](t, commit_id=("other", 0)).skipped
    assert (t.last_commit_id("job"), t.last_commit_id("other")) == (5, 0)


@pytest.mark.parametrize("kind", KINDS)
def test_a_write_that_changes_no_row_still_counts(path, kind):
    t = create_kind(path, kind)
    assert t.delete("id = 7", commit_id=("job", 1), if_snapshot=0).rows == 0
    t.append(batch(7), if_snapshot=0)
    assert t.delete("id = 7", commit_id=("job", 1)).skipped
    assert rows(t) == rows(batch(7)) and t.verify()
    with pytest.raises(pi.ConflictError):
        t.delete("id = 8", if_snapshot=0)


@pytest.mark.parametrize("kind", KINDS)
def test_if_snapshot_ignores_upkeep(path, kind):
    t = filled(path, kind)
    read_at = t.append(batch(4)).snapshot_id
    t.compact(full=True)
    t.build_index("n")
    t.delete("id = 99", commit_id=("job", 1))
    assert t.snapshot_id > read_at
    read_at = t.delete("id = 1", if_snapshot=read_at).snapshot_id
    t.delete("id = 2")
    with pytest.raises(pi.ConflictError):
        t.append(batch(5), if_snapshot=read_at)
    t.append(batch(6))
    t.expire_snapshots(keep=1)
    with pytest.raises(pi.ConflictError, match="expired"):
        t.append(batch(5), if_snapshot=read_at)


def test_rows_that_a_compaction_first_shows(path):
    t = filled(path, "keyed-vectors")
    interrupted = pi.open_table(path, options={"write-only": "true"})
    read_at = interrupted.append(batch(7), commit_id=("job", 1)).snapshot_id
    assert t.scan().count() == 3
    replay = t.append(batch(7), commit_id=("job", 1))
    assert replay.skipped and replay.snapshot_id == read_at + 1 and t.scan().count() == 4
    with pytest.raises(pi.ConflictError):
        t.delete("id = 1", if_snapshot=read_at)


@pytest.mark.parametrize("kind", KINDS)
def test_live_copies_of_a_job_land_each_batch_once(path, kind):
    create_kind(path, kind)

    def run(_):
        t = pi.open_table(path)
        return [i for i in range(8) if not t.append(batch(i), commit_id=("job", i)).skipped]

    with ThreadPoolExecutor(3) as pool:
        assert sorted(i for landed in pool.map(run, range(3)) for i in landed) == list(range(8))
    assert rows(pi.open_table(path)) == rows(batch(*range(8)))


def test_ids_outlast_restores_and_expiry(path):
    t = filled(path)
    t.append(batch(4), commit_id=("job", 3))
    t.restore(1)
    t.expire_snapshots(keep=1)
    assert pi.open_table(path).last_commit_id("job") == 3
    as_another_engines(path, t.append(batch(5)).snapshot_id, commitUser="flink", commitIdentifier=8)
    as_another_engines(path, t.append(batch(6)).snapshot_id)
    pi.open_table(path).expire_snapshots(keep=1)
    t = pi.open_table(path)
    assert [s.kind for s in t.snapshots()] == ["COMPACT"] and t.verify()
    assert (t.last_commit_id("job"), t.last_commit_id("flink")) == (3, 8)
    assert t.append(batch(4), commit_id=("job", 3)).skipped


def test_the_last_id_is_found_without_reading_the_history(path):
    t = filled(path)
    first = t.append(batch(4), commit_id=("job", 3)).snapshot_id
    last = t.append(batch(5)).snapshot_id
    assert pi.open_table(path, snapshot=1).last_commit_id("job") is None
    for snapshot_id in (1, first):
        (path / "snapshot" / f"snapshot-{snapshot_id}").write_text("damaged")
    t = pi.open_table(path)
    assert t.last_commit_id("job") == 3
    assert t.append(batch(6), commit_id=("new job", 1)).snapshot_id == last + 1


@pytest.mark.parametrize(
    ("how", "error", "mentions"),
    [
        ({"commit_id": 42}, pi.InvalidInputError, "a job's name and a number"),
        ({"commit_id": ("", 0)}, pi.InvalidInputError, "must not be empty"),
        ({"commit_id": (1, "job")}, pi.InvalidInputError, "must be a string"),
        ({"commit_id": ("job", -1)}, pi.InvalidInputError, "at least 0"),
        ({"commit_id": ("job", 2**63 - 1)}, pi.InvalidInputError, "from 0 to"),
        ({"if_snapshot": "1"}, pi.InvalidInputError, "must be an integer"),
        ({"if_snapshot": 9}, pi.NotFoundError, "latest snapshot is 1"),
    ],
)
def test_bad_conditions(path, how, error, mentions):
    t = filled(path)
    with unchanged(path), pytest.raises(error, match=mentions):
        t.append(batch(4), **how)
