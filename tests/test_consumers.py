"""Consumers: their positions, and that a replica fed by one equals the table."""

import os
import random
import shutil
from collections import Counter

import pyarrow as pa
import pytest

import paimonidx as pi
from helpers import rows, unchanged
from table_kinds import KINDS, SCHEMA, batch, create_kind

SEEDS = range(12 if os.environ.get("PAIMONIDX_SWEEP") else 1)


def keyed(**options):
    return {"primary_key": ["id", "part"], "options": {"bucket": "2"} | options}


SUM = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
SHAPES = KINDS | {
    "sequence": keyed(**{"sequence.field": "n"}),
    "first-row": keyed(**{"merge-engine": "first-row"}),
    "partial-update": keyed(**{"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"}),
    "aggregation": keyed(**SUM),
    "aggregation-vectors": keyed(**SUM, **{"deletion-vectors.enabled": "true"}),
    "rare-full-compaction": keyed(**{"changelog-producer": "full-compaction", "full-compaction.delta-commits": "3"}),
    "cross-partition": {"primary_key": ["id"], "partition_by": ["part"], "options": {"bucket": "-1"}},
}
# These give the records that were written, without before images.
RECORDS = {"keyed", "keyed-dynamic", "keyed-input"}


def random_write(t, rng, shape):
    ids = rng.sample(range(40), rng.randint(1, 12))
    data = pa.Table.from_pylist(
        [
            {
                "id": i,
                "part": rng.randrange(3) if shape == "cross-partition" else i % 3,
                "n": rng.randrange(4),
                "text": rng.choice(["a", "b", None]),
            }
            for i in ids
        ],
        SCHEMA,
    )
    some = f"id IN ({', '.join(map(str, ids))})"
    changes_rows = shape not in ("first-row", "aggregation", "aggregation-vectors")
    match rng.choice(["append", "upsert", "merge", "update", "delete", "overwrite", "restore", "restore", "upkeep"]):
        case "append":
            t.append(data)
        case "upsert":
            t.upsert(data, on=t.primary_key or ["id", "part"])
        case "merge" if changes_rows and shape not in ("sequence", "partial-update"):
            merge = t.merge(data, on=t.primary_key or ["id", "part"]).when_matched_delete("source.n = 0")
            merge.when_matched_update({"n": "target.n + source.n"}).when_not_matched_insert_all().execute()
        case "merge":
            t.append(data)
        case "update" if changes_rows:
            t.update({"text": rng.choice("abc")}, some)
        case "delete" if changes_rows:
            t.delete(rng.choice([some, some, "part = 1"]))
        case "overwrite":
            by_partition = t.partition_by and shape != "cross-partition" and rng.random() < 0.5
            t.append(data, mode="overwrite_partitions" if by_partition else "overwrite")
        case "restore" if t.snapshot_id:
            t.restore(rng.choice(t.snapshots()).id)
        case "upkeep":
            t.compact(full=rng.random() < 0.5)
            if not t.primary_key:
                t.build_index("id")
            t.expire_snapshots(keep=rng.randint(1, 4))


class Replica:
    def __init__(self, key, has_before_images):
        self.key, self.has_before_images = key, has_before_images
        self.counts, self.by_key = Counter(), {}

    def apply(self, scan):
        for change in scan.to_arrow().to_pylist():
            retracts = change.pop("_ROW_KIND")[0] == "-"
            row, key = tuple(change.values()), tuple(change[name] for name in self.key)
            self.counts[row] += -1 if retracts else 1
            assert self.counts[row] >= 0 or not self.has_before_images, f"{row} is retracted, but not there"
            if retracts:
                self.by_key.pop(key, None)
            else:
                self.by_key[key] = row

    def check(self, t):
        if self.has_before_images:
            assert sorted(self.counts.elements(), key=repr) == rows(t)
        if self.key:
            assert sorted(self.by_key.values(), key=repr) == rows(t)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_replica_equals_the_table(path, shape, seed):
    rng = random.Random(f"{shape} {seed}")
    t = pi.create_table(path, SCHEMA, **{"partition_by": ["part"] * rng.randrange(2)} | SHAPES[shape])
    for _ in range(rng.choice([0, 4])):
        random_write(t, rng, shape)
    consumer, replica = t.consumer("replica"), Replica(t.primary_key, shape not in RECORDS)
    for step in range(30):
        random_write(t, rng, shape)
        if step < 29 and rng.random() < 0.5:
            continue
        if rng.random() < 0.3:  # it crashes with a poll in hand
            consumer.poll()
            consumer = pi.open_table(path).consumer("replica")
        if scan := consumer.poll():
            replica.apply(scan)
            consumer.commit()
        replica.check(t)
    assert consumer.poll() is None


def ids(scan):
    return [(row["_ROW_KIND"], row["id"]) for row in scan.to_arrow().to_pylist()]


def three_appends(path, kind="move", **arguments):
    t = create_kind(path, kind, **arguments)
    for i in (1, 2, 3):
        t.append(batch(i))
    return t


@pytest.mark.parametrize(("start", "first"), [("full", [1, 2, 3]), ("latest", []), (1, [1, 2, 3]), (3, [3]), (4, [])])
def test_where_a_consumer_starts(path, start, first):
    t = three_appends(path)
    t.consumer("c", start=start)
    t.append(batch(4))
    t.expire_snapshots(keep=1)
    consumer = pi.open_table(path).consumer("c", start="latest")
    assert ids(consumer.poll()) == ids(consumer.poll()) == [("+I", i) for i in [*first, 4]]
    t.append(batch(5))
    consumer.commit()
    consumer.commit()
    assert [(info.name, info.next_snapshot) for info in t.consumers()] == [("c", 5)]
    assert consumer.poll(filter="id > 4", columns="id").to_arrow().to_pylist() == [{"id": 5, "_ROW_KIND": "+I"}]


@pytest.mark.parametrize("kind", ["keyed", "keyed-vectors", "keyed-lookup"])
def test_net_changes_on_a_primary_key_table(path, kind):
    t = three_appends(path, kind)
    consumer, before = t.consumer("c", start="latest"), t.snapshot_id
    t.append(pa.concat_tables([batch(1, 4), batch(2, n=9)]), mode="overwrite")
    t.restore(before)
    scan = consumer.poll()
    assert ids(scan) == [("-D", 3), ("-U", 2), ("+U", 2), ("+I", 4), ("-D", 4), ("-U", 2), ("+U", 2), ("+I", 3)]
    consumer.commit()
    t.upsert(batch(1, n=5))
    scan = consumer.poll()
    assert ids(scan) == ([("+I", 1)] if kind == "keyed" else [("-U", 1), ("+U", 1)])
    assert pa.concat_tables(split.to_arrow() for split in scan.plan().splits).equals(scan.to_arrow())


def test_upkeep_is_passed_and_holds_nothing(path):
    t = three_appends(path)
    consumer = t.consumer("c", start="latest")
    with unchanged(path):
        assert consumer.poll() is None
    t.compact()
    t.build_index("id")
    assert consumer.poll() is None
    t.expire_snapshots(keep=1)
    assert len(t.snapshots()) == 1


def test_a_copy_between_tables_is_exactly_once(path):
    t, copy = three_appends(path), create_kind(path.parent / "copy", "move")

    def run(*, crashes):
        consumer = t.consumer("copy")
        consumer.commit(copy.last_commit_id("copy"))
        if scan := consumer.poll():
            copy.append(scan.to_arrow().drop_columns("_ROW_KIND"), commit_id=("copy", scan.snapshot_id))
            if not crashes:
                consumer.commit()

    for i, crashes in enumerate([True, True, False, True, False], 4):
        run(crashes=crashes)
        assert rows(copy) == rows(t)
        t.append(batch(i))


def test_a_lost_position_is_an_error(path):
    t = three_appends(path)
    consumer = t.consumer("c", start=1)
    shutil.move(path / "consumer", path / "away")
    t.expire_snapshots(keep=1)
    with pytest.raises(pi.NotFoundError, match='no consumer "c"'):
        consumer.poll()
    shutil.move(path / "away", path / "consumer")
    with pytest.raises(pi.NotFoundError, match=r"without skipping.*snapshot 1 has expired"):
        consumer.poll()
    t.delete_consumer("c")
    with unchanged(path):
        for start in (2, 5):
            with pytest.raises(pi.NotFoundError, match=f"snapshot {start} "):
                t.consumer("c", start=start)
        with pytest.raises(pi.NotFoundError):
            t.delete_consumer("c")
        for name, start in [("", "full"), ("../c", "full"), ("c", "earliest"), ("c", -1), ("c", 1.5), (7, "full")]:
            with pytest.raises(pi.InvalidInputError):
                t.consumer(name, start=start)
    assert t.consumers() == []


def test_polling_keeps_an_idle_consumer_alive(path):
    t = three_appends(path)
    t.set_options({"consumer.expiration-time": "1 h"})
    for name in ("alive", "gone"):
        t.consumer(name, start="latest")
        os.utime(path / "consumer" / f"consumer-{name}", (0, 0))
    assert t.consumer("alive").poll() is None
    t.expire_snapshots(keep=1)
    assert [info.name for info in t.consumers()] == ["alive"]


def test_changes_under_older_merge_rules_are_refused(path):
    t = pi.create_table(path, SCHEMA, **SHAPES["aggregation"])
    consumer = t.consumer("c")
    t.append(batch(1, n=2))
    t.append(batch(1, n=3))
    t.compact(full=True)
    t.set_options({"fields.n.aggregate-function": "max"})
    with pytest.raises(pi.UnsupportedError, match=r"fields\.n\.aggregate-function has changed"):
        consumer.poll()


@pytest.mark.parametrize("kind", ["patch", "copy-on-write", "keyed", "keyed-vectors"])
def test_a_repeated_first_poll_has_the_deletes_since(path, kind):
    t = create_kind(path, kind)
    t.append(batch(1, 2, 3))
    consumer, replica = t.consumer("c"), Replica(["id"], has_before_images=False)
    t.delete("id = 3")
    first = consumer.poll()
    assert rows(first.to_arrow().select(["id", "_ROW_KIND"])) == [(1, "+I"), (2, "+I")]
    replica.apply(first)
    t.delete("id = 1")
    t.compact(full=True)
    t.expire_snapshots(keep=1)
    consumer = t.consumer("c")
    replica.apply(consumer.poll())
    replica.check(t)
    consumer.commit(first.snapshot_id)
    assert rows(consumer.poll(columns="id")) == [(1, "-D")]


def test_a_first_poll_that_is_not_acknowledged_stops_a_fast_forward(path):
    t = create_kind(path, "patch")
    t.append(batch(1))
    t.create_tag("start")
    t.create_branch("b", tag="start")
    t.append(batch(2))
    assert t.consumer("c").poll().count() == 2
    with pytest.raises(pi.InvalidInputError, match='consumer "c" has read snapshot 2'):
        t.fast_forward("b")
